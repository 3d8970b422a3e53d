"""Times profkit beside its peers. A suite is a file suite_NAME.py with a function run(bench)."""
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROFKIT = os.environ.get("PROFKIT", str(ROOT / "build" / "profkit"))
TOOLS = ROOT / "build" / "tests" / "bench"
FOLDER = Path(os.environ.get("BENCH_FOLDER", ROOT / "build" / "bench"))
SECONDS_PER_COMMAND = 3
FEWEST_RUNS, MOST_RUNS = 3, 15
SLOWEST_REPEATED = 4  # seconds


def shell(command, **options):
    """Runs a command line in the bench folder and gives its output."""
    done = subprocess.run(command, shell=True, cwd=FOLDER, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command}: {done.stderr[-2000:]}")
    return done.stdout


def run_once(command, prefix=()):
    arguments = ["sh", "-c", command] if isinstance(command, str) else list(map(str, command))
    start = time.perf_counter()
    done = subprocess.run(
        [*prefix, *arguments], cwd=FOLDER, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 3):
        raise RuntimeError(f"{arguments}: status {done.returncode}: {done.stderr.decode(errors='replace')[-2000:]}")
    return seconds, done.stderr


class Bench:
    def __init__(self):
        self.measured = {}
        self.misses = []

    def input(self, name, make):
        """The path of an input, made once by make(path) and kept for later runs."""
        path, stamp = FOLDER / name, FOLDER / ".made" / name
        if not stamp.exists():
            make(path)
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.touch()
        return path

    def has(self, *programs):
        missing = [program for program in programs if not shutil.which(program)]
        if missing:
            print(f"| left out: {', '.join(missing)} not found |")
        return not missing

    def measure(self, command, budget=SECONDS_PER_COMMAND):
        """Median wall seconds and peak MB of a list of arguments, or of a line for the shell."""
        key = str(command)
        if key not in self.measured:
            first, messages = run_once(command, ["/usr/bin/time", "-f", r"\n%M"])
            # The first run also warms the page cache, so it counts only for a command that is too slow to repeat.
            runs = 0 if first > SLOWEST_REPEATED else max(FEWEST_RUNS, min(MOST_RUNS, int(budget / first)))
            times = [run_once(command)[0] for _ in range(runs)] or [first]
            self.measured[key] = statistics.median(times), int(messages.split()[-1]) / 1024
        return self.measured[key]

    def compare(self, title, ours, peer=None, peer_name=None, speed=2, memory=None, most_mb=None,
                budget=SECONDS_PER_COMMAND):
        """One row. `ours` is profkit's arguments, `speed` the least ratio, `memory` the most share of the peer's."""
        seconds, mb = self.measure([PROFKIT, *ours], budget)
        cells, targets, met = ["", "", "", ""], [], not most_mb or mb <= most_mb
        if peer:
            peer_seconds, peer_mb = self.measure(peer, budget)
            name = peer_name or (peer.split()[0] if isinstance(peer, str) else Path(peer[0]).name)
            cells = [f"`{name}`", f"{peer_seconds:.3f}", f"{peer_mb:.0f}", f"{peer_seconds / seconds:.1f}x"]
            targets = [f"{speed:g}x"] + ([f"{memory:.0%} memory"] if memory else [])
            met = met and peer_seconds / seconds >= speed and (not memory or mb <= memory * peer_mb)
        targets += [f"{most_mb} MB"] if most_mb else []
        self.row([title, f"{seconds:.3f}", f"{mb:.0f}", *cells], ", ".join(targets), met)
        return seconds, mb

    def claim(self, title, figure, target, met):
        """A row for a figure that is no pair of timings."""
        self.row([title, "", "", "", "", "", figure], target, met)

    def row(self, cells, target, met):
        if not met:
            self.misses.append(cells[0])
        print("| " + " | ".join([*cells, target + ("" if met else " **missed**")]) + " |", flush=True)
