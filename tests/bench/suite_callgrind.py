"""Reading callgrind files, beside callgrind_annotate."""
from harness import shell

# With a function for each chain of callers, the file grows with the variety of what Python does.
WORKLOADS = {
    "small": ("", "pass"),
    "large": ("--dump-instr=yes --separate-callers=6",
              "import argparse, asyncio, decimal, json, unittest, xml.dom.minidom"),
}
FIBONACCI = "function fib($n) { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); } fib(27);"


def valgrind_run(options, code):
    return lambda path: shell(f"valgrind -q --tool=callgrind {options} --callgrind-out-file={path}"
                              f" /usr/bin/python3 -c '{code}'")


def xdebug_run(path):
    shell(f"php -d xdebug.mode=profile -d xdebug.use_compression=0 -d xdebug.output_dir={path.parent}"
          f" -d xdebug.profiler_output_name={path.name} -r '{FIBONACCI}'")


def run(bench):
    if not bench.has("valgrind", "callgrind_annotate"):
        return
    small, large = (bench.input(f"{name}.callgrind", valgrind_run(*work)) for name, work in WORKLOADS.items())
    bench.compare("`top`, small callgrind file", ["top", small], ["callgrind_annotate", "--auto=no", small], speed=20)
    peer = ["callgrind_annotate", "--auto=no", large]
    size = f"{large.stat().st_size / 1e6:.0f} MB"
    bench.compare(f"`top`, {size} callgrind file", ["top", large], peer, speed=150, memory=0.25)
    bench.compare("`top --by line`, the same", ["top", "--by", "line", large], peer)
    bench.compare("`convert` to callgrind, the same", ["convert", large, "-o", "out.callgrind"], peer)
    if bench.has("php"):
        calls = bench.input("xdebug.callgrind", xdebug_run)
        bench.compare("`top`, Xdebug file", ["top", calls], ["callgrind_annotate", "--auto=no", calls], speed=20)
