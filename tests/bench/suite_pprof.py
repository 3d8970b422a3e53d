"""Reading pprof files and `perf script` text; writing pprof files and folded stacks."""
import random
import shutil
from pathlib import Path

from captures import wide
from harness import PROFKIT, shell

FUNCTIONS = 20000


def make_pprof(path, stacks):
    """Walks down a random call graph. pprof then rewrites the file, so that it is laid out as pprof's own are."""
    rng = random.Random(stacks)
    names = [f"example.org/shop/package{i % 97}.(*Type{i % 613}).Method{i}" for i in range(min(FUNCTIONS, stacks))]
    callees = [rng.choices(range(len(names)), k=4) for _ in names]
    lines = set()
    while len(lines) < stacks:
        walk = [0]
        for _ in range(rng.randint(8, 30)):
            walk.append(rng.choice(callees[walk[-1]]))
        lines.add(";".join(map(names.__getitem__, walk)))
    text = "".join(f"{line} {rng.randint(1, 9)}\n" for line in sorted(lines))
    shell(f"{PROFKIT} convert - -o {path}.ours.pb.gz", input=text)
    shell(f"{pprof_program()} -proto -symbolize=none -output={path} {path}.ours.pb.gz && rm {path}.ours.pb.gz")


def pprof_program():
    """The built program, without the start-up of `go tool`."""
    return shutil.which("pprof") or Path(shell("CGO_ENABLED=0 go tool -n pprof").strip())


def run(bench):
    if bench.has("go"):
        for stacks, speed in [(2000, 2), (200000, 5)]:
            path = bench.input(f"stacks-{stacks}.pb.gz", lambda path: make_pprof(path, stacks))
            bench.compare(f"top, pprof file of {stacks:,} stacks", ["top", path],
                          [pprof_program(), "-top", "-symbolize=none", path], "pprof -top", speed=speed)
    if not bench.has("perf"):
        return
    data = wide(bench)
    script = ["perf", "script", "--no-inline", "-i", data]
    for target in ("folded", "pprof"):  # both sides write to standard output
        bench.compare(f"convert the wide capture to {target}", ["convert", data, "--to", target], script,
                      "perf script --no-inline", speed=12)
    text = bench.input("wide.txt", lambda path: shell(f"perf script --no-inline -i {data} | head -n 5000000 > {path}"))
    bench.compare("top, 5 million lines of perf script", ["top", text], ["md5sum", text], speed=0.5)
