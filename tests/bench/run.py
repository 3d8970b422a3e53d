"""Runs the suites named on the command line, or all of them, and prints a Markdown table."""
import importlib
import sys
from pathlib import Path

from harness import FOLDER, Bench


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    every = sorted(path.stem.removeprefix("suite_") for path in Path(__file__).parent.glob("suite_*.py"))
    bench = Bench()
    print("| Job | s | MB | Peer | Its s | Its MB | Ratio | Target |\n|---|--:|--:|---|--:|--:|--:|---|")
    for name in sys.argv[1:] or every:
        importlib.import_module(f"suite_{name}").run(bench)
    print(f"\n{len(bench.misses)} targets missed")


if __name__ == "__main__":
    main()
