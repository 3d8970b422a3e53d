"""Naming: source lines, compressed debug files and large symbol tables."""
from harness import shell

PYTHON_WORK = "import json, re; [re.findall(r'[0-9]+', json.dumps(list(range(2000)))) for _ in range({})]"
REPORT = ["perf", "report", "--stdio", "--no-children", "-i"]


def recording(bench, name, command):
    return bench.input(name, lambda path: shell(f"perf record -q -e cpu-clock -o {path} -- {command}"))


def run(bench):
    if not bench.has("perf", "python3-dbg", "node"):
        return
    # Of a tenth of a second of samples, most of our time is that of inflating the C library's debug file.
    for size, rounds, speed in (("small", 50, 50), ("usual", 1000, 50)):
        data = recording(bench, f"lines-{size}.data", f'python3-dbg -c "{PYTHON_WORK.format(rounds)}"')
        bench.compare(f"top --self --by line, python3-dbg, {size}", ["top", "--self", "--by", "line", data],
                      [*REPORT, data, "--sort", "srcline"], "perf report --sort srcline", speed=speed)
    bench.compare("top --self as JSON, with files, python3-dbg", ["top", "--self", "--format", "json", data],
                  [*REPORT, data, "--sort", "sym,srcfile"], "perf report --sort sym,srcfile", speed=10)
    data = recording(bench, "node-start.data", "node -e 0")
    bench.compare("top --self, the start of node", ["top", "--self", data], [*REPORT, data], "perf report", speed=4)
