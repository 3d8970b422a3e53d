"""How often the gate is right on real recordings, and the speed of diff and batch."""
import json
import subprocess

import captures
from harness import FOLDER, PROFKIT, shell

# Five functions with a fifth of the time each. The first runs SLOWDOWN percent longer.
PROGRAM = """
#include <stdlib.h>
#define WORK(name) __attribute__((noipa)) unsigned long name(unsigned long x, long n) \\
    { while (n--) x = x * 6364136223846793005UL + (x >> 29); return x; }
WORK(planted) WORK(second) WORK(third) WORK(fourth) WORK(fifth)
int main(int count, char **arguments) {
    unsigned long x = 1;
    for (int round = atoi(arguments[1]); round; round--)
        x = fifth(fourth(third(second(planted(x, 10000L * (100 + SLOWDOWN)), 1000000), 1000000), 1000000), 1000000);
    return !x;
}
"""
ROUNDS = 60
TRIALS = 20


def build(bench, slowdown):
    source = captures.program("gate.c", PROGRAM)
    return bench.input(f"gate-{slowdown}", lambda path: shell(f"gcc -O2 -g -DSLOWDOWN={slowdown} {source} -o {path}"))


def record_trials(bench, folder):
    sides = {"base": build(bench, 0), "same": build(bench, 0), "slow": build(bench, 10)}
    for trial in range(TRIALS):
        for run in range(5):
            for side in list(sides)[: 3 if trial < TRIALS // 2 else 2]:
                place = folder / str(trial) / side
                shell(
                    f"mkdir -p {place} && perf record -q -e cpu-clock -F 4000 -o {place}/{run} {sides[side]} {ROUNDS}"
                )


def regressed(base, new):
    done = subprocess.run([PROFKIT, "check", new, "--baseline", base, "--format", "json"], capture_output=True)
    result = json.loads(done.stdout)
    return [row.get("function") for row in [*result["rows"], result["total"]] if row["verdict"] == "regressed"]


def run_verdicts(bench):
    folder = bench.input("gate-trials", lambda path: record_trials(bench, path))
    alarms = sum(bool(regressed(trial / "base", trial / "same")) for trial in folder.iterdir())
    found = sum("planted" in regressed(slow.parent / "base", slow) for slow in folder.glob("*/slow"))
    bench.claim("check: false regressions, five runs a side", f"{alarms} of {TRIALS}", "at most 1", alarms <= 1)
    bench.claim("check: a planted 10% is named", f"{found} of {TRIALS // 2}", "9", found >= 9)


def run_exact_verdicts(bench):
    def count(slowdown, rounds):
        line = "valgrind -q --tool=callgrind --callgrind-out-file={} {} {}"
        program = build(bench, slowdown)
        return bench.input(
            f"gate-{slowdown}-{rounds}.callgrind", lambda path: shell(line.format(path, program, rounds))
        )

    found = sum(regressed(count(0, rounds), count(3, rounds)) == ["planted"] for rounds in range(1, 6))
    bench.claim("check: a planted 3% under callgrind is named", f"{found} of 5", "5", found == 5)


def record_small(bench, folder):
    shell(
        f"mkdir -p {folder} && for i in $(seq 20); do "
        f"perf record -q -e cpu-clock -g -o {folder}/$i-0 {build(bench, 0)} 3; "
        f"for k in $(seq 24); do cp {folder}/$i-0 {folder}/$i-$k; done; done"
    )


def run(bench):
    if bench.has("valgrind"):
        run_exact_verdicts(bench)
    if not bench.has("perf", "go"):
        return
    run_verdicts(bench)
    wide, again = captures.wide(bench), captures.recording(
        bench, "wide-2.data", "-F 20000 -g --sample-cpu", "go build -a std"
    )
    bench.compare(
        "`diff`, two wide captures", ["diff", wide, again], ["perf", "diff", wide, again], "perf diff", speed=4
    )

    small = bench.input("small-captures", lambda path: record_small(bench, path))
    batch = ["batch", "-o", FOLDER / "batch-results", "--report", "top"]
    loop = f"for file in {small}/*; do perf report --stdio --children -g none --no-inline -i $file; done"
    _, many_mb = bench.compare("`batch`, 500 small captures", [*batch, small], loop, "perf report, in a loop", speed=20)
    _, few_mb = bench.measure([PROFKIT, *batch, *sorted(small.iterdir())[:50]])
    bench.claim(
        "`batch`: memory for 500 captures over that for 50",
        f"{many_mb / few_mb:.2f}x",
        "1.25x",
        many_mb <= 1.25 * few_mb,
    )
