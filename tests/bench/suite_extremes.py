"""Captures of unusual shape, and of programs that nothing was tuned to."""
import captures
from harness import PROFKIT

THREADS = """
import java.util.stream.IntStream;
public class Threads {
    public static void main(String[] arguments) {
        IntStream.range(0, 2000).forEach(n -> new Thread(() ->
            IntStream.range(0, 20000).mapToObj(i -> Integer.toString(i * n)).sorted().distinct().toList()).start());
    }
}
"""
COMPILED = """
#include <map>
#include <regex>
bool f(std::map<int, std::string> m) { return std::regex_match(m[0], std::regex(m[1])); }
"""
JOBS = ["top", "tree", "calls", "convert --to callgrind", "convert --to chrome", "convert --to html"]


def deep_stacks(scale):
    return (";".join(f"f{level}" for level in range(scale * 1000)) + f";leaf{leaf} 1\n" for leaf in range(200))


def many_functions(scale):
    return (f"main;group{number // 100};function{number} {1 + number % 7}\n" for number in range(scale * 100000))


def run(bench):
    for name, generate in ("stacks 10,000 deep", deep_stacks), ("a million functions", many_functions):
        tenth, whole = (
            bench.input(f"{generate.__name__}-{scale}", lambda path: path.write_text("".join(generate(scale))))
            for scale in (1, 10)
        )
        for job in JOBS:
            before, (after, mb) = bench.measure([PROFKIT, *job.split(), tenth])[0], bench.measure(
                [PROFKIT, *job.split(), whole]
            )
            bench.row(
                [
                    f"{name}: {job}, against a tenth of that",
                    f"{after:.3f}",
                    f"{mb:.0f}",
                    "",
                    "",
                    "",
                    f"{after / before:.1f}x",
                ],
                "at most 12x",
                after <= 12 * before,
            )

    compiling = f"clang++ -O2 -g -c -o /dev/null {captures.program('compiled.cc', COMPILED)}"
    for name, needed, options, command in (
        ("clang", "clang++", "-F 3000 --call-graph dwarf", compiling),
        (
            "java",
            "java",
            "-F 10000 -g",
            f"java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
            f"{captures.program('Threads.java', THREADS)}",
        ),
        ("system-wide", "clang++", "-F 20000 -a -g", compiling),
    ):
        if bench.has("perf", needed):
            path = captures.recording(bench, f"{name}.data", options, command)
            bench.compare(
                f"perf, {name}: top",
                ["top", path],
                ["perf", "report", "--stdio", "--children", "-g", "none", "--no-inline", "-i", path],
                "perf report --children",
            )
            bench.compare(
                f"perf, {name}: convert to callgrind",
                ["convert", path, "--to", "callgrind"],
                ["perf", "script", "--no-inline", "-i", path],
                "perf script",
            )
