"""Each format by each command and output, on a small input, a usual one and one ten times larger."""
import os

from grid_formats import FORMATS
from harness import PROFKIT, ROOT

REPORTS = ["info", "top", "calls", "tree", "cpus", "annotate", "diff", "check", "batch"]
EXPORTS = ["callgrind", "chrome", "csv", "pprof", "folded", "svg", "dot", "html"]
SCALES = {"small": 10, "usual": 100, "large": 1000}
MOST_GROWTH = 12
# A few kB of each format, with no symbols to read.
TINY = """perf/tasks.data perf-script/server.txt etw/plain.etl etw/capture.etl.zip callgrind/valgrind.callgrind
    pprof/service.pb gperftools-cpu/server.prof gperftools-heap/sampled.heap gcov/gcc-16/c.gcda
    gcov/gcc-16/cpp.gcov.json.gz gcov/gcc-16/sample.c.gcov gcov/reports/sample.info folded/server.folded
    gprof/gnu.txt vtune/top-down.csv visual-studio/sampled.csv perfview/cpu.perfView.xml xperf/dump.txt""".split()
MOST_MS_FOR_TINY = 10


def arguments(job, path):
    exe = ["--exe", path.parent / "program"] if path.name == "gmon.out" else []
    words = {
        "diff": [job, path],
        "check": [job, "--baseline", path],
        "batch": [job, "-o", "batch-grid", "--report", "top"],
    }.get(job, ["convert", "--to", job] if job in EXPORTS else [job])
    return [*words, *exe, "-q", path]


def size_of(path):
    return sum(file.stat().st_size for file in path.glob("*.gc*")) if path.is_dir() else path.stat().st_size


def time_job(bench, name, job, paths, peer_for):
    seconds = {}
    for size, path in paths.items():
        peer_name, peer = peer_for(job, path) if peer_for else (None, None)
        seconds[size], _ = bench.compare(f"{name}, {size}: {job}", arguments(job, path), peer, peer_name, budget=0.3)
    allowed = MOST_GROWTH * max(size_of(paths["large"]) / size_of(paths["usual"]) / 10, 1)
    growth = seconds["large"] / seconds["usual"]
    bench.claim(f"{name}, large against usual: {job}", f"{growth:.1f}x", f"at most {allowed:.0f}x", growth <= allowed)


def run(bench):
    for name in TINY:
        ms = 1000 * bench.measure([PROFKIT, "top", ROOT / "tests" / "data" / name])[0]
        bench.claim(f"tiny {name}: top", f"{ms:.1f} ms", f"at most {MOST_MS_FOR_TINY} ms", ms <= MOST_MS_FOR_TINY)
    if not bench.has("perf", "node", "go", "valgrind", "lcov"):
        return
    for name, (make, peer_for, lacking) in FORMATS.items():
        if not name.startswith(os.environ.get("GRID_FORMAT", "")):
            continue
        paths = {size: make(bench, scale) for size, scale in SCALES.items()}
        for job in REPORTS + EXPORTS:
            if job not in lacking.split():
                time_job(bench, name, job, paths, peer_for)
