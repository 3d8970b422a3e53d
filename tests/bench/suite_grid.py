"""Each format by each command and output, on a small input, a usual one and one ten times larger.

A row times the usual input beside the peer that comes nearest to the job, and gives the other two sizes in its title.
"""
import random

import captures
import suite_etw
import suite_gcov
import suite_pprof
import suite_reports
from harness import PROFKIT, shell

REPORTS = ["info", "top", "calls", "tree", "cpus", "annotate", "diff"]
EXPORTS = ["callgrind", "chrome", "csv", "pprof", "folded", "svg", "dot", "html"]
MOST_GROWTH = 12


def perf_data(bench, scale):
    script = captures.program("deep.js", captures.DEEP_PROGRAM)
    node = f"node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null {script}"
    return captures.recording(bench, f"grid-{scale}.data", "-F 10000 -g --sample-cpu", f"{node} {scale / 100}")


def perf_peer(job, path):
    report = ["perf", "report", "--stdio", "--no-inline", "-i", path]
    return {
        "info": ("perf report --sort dso", [*report, "--no-children", "-g", "none", "--sort", "dso"]),
        "top": ("perf report", [*report, "--children", "-g", "none"]),
        "calls": ("perf report -g", [*report, "--children", "-g", "caller"]),
        "tree": ("perf report -g", [*report, "--children", "-g", "caller"]),
        "cpus": ("perf report --sort cpu", [*report, "--no-children", "-g", "none", "--sort", "cpu,comm,dso,sym"]),
        "annotate": (None, None),
        "diff": ("perf diff", ["perf", "diff", path, path]),
    }.get(job, ("perf script", ["perf", "script", "--no-inline", "-i", path]))


def converted(ending):
    def make(bench, scale):
        source = pprof_file(bench, scale)
        return bench.input(f"grid-{scale}.{ending}", lambda path: shell(f"{PROFKIT} convert {source} -o {path}"))

    return make


def pprof_file(bench, scale):
    return bench.input(f"stacks-{scale * 200}.pb.gz", lambda path: suite_pprof.make_pprof(path, scale * 200))


def pprof_peer(job, path):
    option = {
        "info": "-comments",
        "top": "-top",
        "calls": "-tree",
        "callgrind": "-callgrind",
        "pprof": "-proto",
        "dot": "-dot",
        "folded": "-traces",
        "csv": "-raw",
        "diff": f"-top -diff_base={path}",
    }.get(job)
    return (
        (f"pprof {option.split()[0]}", [suite_pprof.pprof_program(), *option.split(), "-symbolize=none", path])
        if option
        else (None, None)
    )


def callgrind_file(bench, scale):
    code = "import " + ", ".join(
        ["os", "json", "decimal, argparse, asyncio, unittest"][: 1 + (scale > 10) + (scale > 100)]
    )
    options = "--dump-instr=yes --separate-callers=5" if scale > 100 else "--separate-callers=1" if scale > 10 else ""
    line = f"valgrind -q --tool=callgrind {options} --callgrind-out-file={{}} /usr/bin/python3 -c '{code}'"
    return bench.input(f"grid-{scale}.callgrind", lambda path: shell(line.format(path)))


def callgrind_peer(job, path):
    tree = ["--tree=both"] if job == "calls" else []
    return (
        ("callgrind_annotate", ["callgrind_annotate", "--auto=no", *tree, path])
        if job in ("top", "calls")
        else (None, None)
    )


def perf_text(bench, scale):
    source = perf_data(bench, scale)
    return bench.input(f"grid-{scale}.txt", lambda path: shell(f"perf script --no-inline -i {source} > {path}"))


def etl_file(bench, scale):
    return bench.input(f"steady-{scale // 5}-plain.etl", lambda path: suite_etw.write_capture(path, scale // 5))


def gmon_file(bench, scale):
    count = scale * 20
    folder = bench.input(f"gmon-{count}", lambda path: suite_gcov.make_program(path, count, "-g -pg", 10**8 // count))
    return folder / "gmon.out"


def gmon_peer(job, path):
    return ("gprof -b", ["gprof", "-b", path.parent / "program", path]) if job in ("top", "calls") else (None, None)


def gcov_folder(bench, scale):
    functions = scale // 2 * suite_gcov.FUNCTIONS_PER_UNIT
    return bench.input(f"gcov-{scale // 2}", lambda path: suite_gcov.make_program(path, functions, "--coverage", 20))


def gcov_peer(job, path):
    return (
        ("gcov --json-format", f"mkdir -p gcov-json && cd gcov-json && exec gcov --json-format {path}/*.gcda")
        if job in ("top", "annotate", "csv")
        else (None, None)
    )


def report_file(generate, usual):
    def make(bench, scale):
        size = usual * scale // 100
        return bench.input(
            f"{generate.__name__}-{size}.txt",
            lambda path: path.write_text("".join(generate(random.Random(size), size))),
        )

    return make


# The maker of its inputs, its peers, and the commands that the format cannot support.
FORMATS = {
    "perf": (perf_data, perf_peer, "annotate"),
    "etl": (etl_file, None, "annotate"),
    "callgrind": (callgrind_file, callgrind_peer, "cpus"),
    "pprof": (pprof_file, pprof_peer, "cpus annotate"),
    "gmon": (gmon_file, gmon_peer, "cpus"),
    "gcov": (gcov_folder, gcov_peer, "cpus calls tree"),
    "folded": (converted("folded"), None, "cpus annotate"),
    "perf script": (perf_text, None, "annotate"),
    **{
        generate.__name__.replace("_", " ") + " report": (report_file(generate, usual), None, "cpus annotate")
        for generate, usual, _ in suite_reports.KINDS
    },
}


def arguments(job, path):
    exe = ["--exe", path.parent / "program"] if path.name == "gmon.out" else []
    return [*(["convert", "--to", job] if job in EXPORTS else [job]), *exe, "-q", *[path] * (2 if job == "diff" else 1)]


def size_of(path):
    return sum(file.stat().st_size for file in path.glob("*.gc??")) if path.is_dir() else path.stat().st_size


def run(bench):
    if not bench.has("perf", "node", "go", "valgrind"):
        return
    for name, (make, peer_for, unsupported) in FORMATS.items():
        small, usual, large = (make(bench, scale) for scale in (10, 100, 1000))
        allowed = MOST_GROWTH * max(size_of(large) / size_of(usual) / 10, 1)
        for job in REPORTS + EXPORTS:
            if job in unsupported.split():
                continue
            seconds = [bench.measure([PROFKIT, *arguments(job, path)], budget=0.3)[0] for path in (small, usual, large)]
            growth = seconds[2] / seconds[1]
            mark = "" if growth <= allowed else " **missed**"
            title = f"{name}: {job} (small {seconds[0] * 1000:.0f} ms, large {growth:.1f}x{mark})"
            peer_name, peer = peer_for(job, usual) if peer_for else (None, None)
            bench.compare(title, arguments(job, usual), peer, peer_name)
            bench.misses += [title] * (growth > allowed)
