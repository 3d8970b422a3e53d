"""perf.data against perf and samply, and how time and memory grow with a capture."""
import os
import sys

from captures import deep, dwarf, recording, wide
from harness import PROFKIT, ROOT

sys.path.append(str(ROOT / "tests" / "cli"))
from perf_writer import PerfData  # noqa: E402

REPORT = ["perf", "report", "--stdio", "-g", "none", "--no-inline"]
SAMPLY = ["samply", "import", "--save-only", "--unstable-presymbolicate", "-o", "samply.json"]


def against_perf(bench, name, path, children=25, own=6, script=20, memory=0.5):
    convert = ["convert", path, "-o", "callgrind.out.bench"]
    bench.compare(f"perf, {name}: top", ["top", path], [*REPORT, "--children", "-i", path], "perf report --children",
                  speed=children, memory=memory)
    bench.compare(f"perf, {name}: top --self", ["top", "--self", path], [*REPORT, "--no-children", "-i", path],
                  "perf report --no-children", speed=own)
    bench.compare(f"perf, {name}: convert to callgrind", convert, ["perf", "script", "--no-inline", "-i", path],
                  "perf script", speed=script)
    return convert


def against_samply(bench, title, ours, path, speed):
    if bench.has("samply"):
        bench.compare(title, ours, [*SAMPLY, path], "samply import", speed=speed)


def write_steady(path, rounds):
    """A capture that repeats 500 stacks, 1.6 MB a round. Only the times differ from round to round."""
    data = PerfData()
    data.comm(1, "steady", time=0)
    data.mmap(1, 0x10000, 0x100000, "/missing/steady", time=0)
    start = b"".join(data.records)
    data.records = []
    for index in range(5000):
        data.sample(1, 0x10000 + index % 500, [0x20000 + 16 * depth + index % 5 for depth in range(32)], time=index + 1)
    size = len(data.records[0])
    data.round()
    records = bytearray(b"".join(data.records))
    with open(path, "wb") as file:
        file.write(data.head(len(start) + rounds * len(records)) + start)
        for number in range(rounds):
            for byte, value in enumerate(number.to_bytes(2, "little")):
                records[24 + 3 + byte:5000 * size:size] = bytes([value]) * 5000
            file.write(records)
        file.write(data.tail(file.tell()))


def growth(bench):
    sizes = [27, 270] + [2700] * bool(os.environ.get("BENCH_HUGE"))  # the last is over 4 GiB
    paths = [bench.input(f"steady-{size}.data", lambda path, size=size: write_steady(path, size)) for size in sizes]
    figures = [bench.measure([PROFKIT, "top", path]) for path in paths]
    for size, (seconds, mb), (longer_seconds, longer_mb) in zip(sizes, figures, figures[1:]):
        title = f"perf, steady load: top on {size * 16} MB against {size * 1.6:.0f} MB"
        bench.claim(f"{title}, time", f"{longer_seconds / seconds:.1f}x", "at most 12x", longer_seconds <= 12 * seconds)
        bench.claim(f"{title}, memory", f"{longer_mb / mb:.1f}x", "at most 2x", longer_mb <= 2 * mb)


def run(bench):
    growth(bench)
    if not bench.has("perf"):
        return
    for name, needed, make in ("wide", "go", wide), ("deep", "node", deep):
        if bench.has(needed):
            path = make(bench)
            against_samply(bench, f"perf, {name}: convert to callgrind", against_perf(bench, name, path), path, 3)
    if bench.has("python3-dbg"):
        for name, path in ("DWARF", dwarf(bench)), ("DWARF with -z", dwarf(bench, compressed=True)):
            bench.compare(f"perf, {name}: top", ["top", path], [*REPORT, "--children", "-i", path],
                          "perf report --children", speed=15, memory=0.25)
        # samply reads no samples from a compressed file.
        against_samply(bench, "perf, DWARF: top", ["top", dwarf(bench)], dwarf(bench), 2)
    short = recording(bench, "short.data", "-F 20000 -g", "sh -c 'for i in $(seq 10000); do /bin/true; done'")
    against_perf(bench, "10,000 short processes", short, children=2, own=2, script=2, memory=None)
    small = recording(bench, "small.data", "-g", "sh -c 'seq 300000 | sort -r | wc'")
    against_perf(bench, "small", small, children=2, own=2, script=2, memory=None)
