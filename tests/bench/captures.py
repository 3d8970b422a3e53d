"""The perf recordings that several suites use. Each is made once, and the programs stay where they were run."""
from harness import FOLDER, shell

DEEP_PROGRAM = """
// Builds, folds, prints and parses random expression trees: deep stacks through generated and native code.
let seed = 1;
const random = limit => (seed = (seed * 48271) % 2147483647) % limit;
const build = depth => depth === 0 ? {value: random(100)} :
    {operator: "+-*"[random(3)], parts: [build(depth - 1), build(random(Math.min(depth, 3)))]};
const fold = (node, leaf, join) => node.parts ? join(node, node.parts.map(part => fold(part, leaf, join))) : leaf(node);
const print = tree => fold(tree, node => `${node.value}`, (node, parts) => `(${parts.join(node.operator)})`);
const weigh = tree => fold(tree, node => node.value, (node, parts) => parts.sort()[0] + parts[1]);
function parse(tokens) {
    const token = tokens.pop();
    if (token !== "(") return {value: Number(token)};
    const left = parse(tokens), operator = tokens.pop(), right = parse(tokens);
    tokens.pop();
    return {operator, parts: [left, right]};
}
while (process.cpuUsage().user < process.argv[2] * 1e6)
    for (let i = 0; i < 50; i++)
        weigh(JSON.parse(JSON.stringify(parse(print(build(20 + random(50))).match(/\\d+|./g).reverse()))));
"""

DWARF_PROGRAM = """
import ast, difflib, inspect, json, re, sys, time
source = inspect.getsource(difflib)
while time.process_time() < float(sys.argv[1]):
    text = ast.unparse(ast.parse(source))
    words = sorted(re.findall(r"\\w+", text))
    compile(text, "text", "exec")
    difflib.SequenceMatcher(None, json.loads(json.dumps(words))[::9], words[::7]).ratio()
"""


def recording(bench, name, options, command):
    return bench.input(name, lambda path: shell(f"perf record -q -e cpu-clock {options} -o {path} -- {command}"))


def program(name, text):
    (FOLDER / name).write_text(text)
    return name


def wide(bench):
    """About a million samples in hundreds of processes: Go builds its standard library."""
    return recording(bench, "wide.data", "-F 20000 -g --sample-cpu", "go build -a std")


def deep(bench):
    """About 250,000 samples with deep stacks, in Node.js. Its perf map stays in /tmp."""
    return recording(bench, "deep.data", "-F 20000 -g --sample-cpu",
                     f"node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null "
                     f"{program('deep.js', DEEP_PROGRAM)} 12")


def dwarf(bench, compressed=False):
    """About 250 MB of stack dumps from a Python that has debug information."""
    return recording(bench, "dwarf-z.data" if compressed else "dwarf.data",
                     "-F 4000 -m 2048 --call-graph dwarf" + " -z" * compressed,
                     f"python3-dbg {program('busy.py', DWARF_PROGRAM)} 7.5")
