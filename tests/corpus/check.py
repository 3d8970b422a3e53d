"""Checks profkit against a corpus: folders of real files, each with an expected.tsv of file, key and value.

Usage: check.py CORPUS [FOLDER...]
"""
import functools
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROFKIT = os.environ.get("PROFKIT", "build/profkit")
# The corpus's words for events that profkit names otherwise.
EVENT_NAMES = {"gcov": {"count": "executions"}, "gprof": {"seconds": "cpu"}, "reports": {"seconds": "cpu"}}
INFO_FIELDS = {"samples", "lost", "cpus", "duration_ns"}


class Capture:
    def __init__(self, path):
        self.path = path
        self.folder = path.parent.name

    @functools.cache
    def run(self, command, *options):
        inline = ["--inline"] if self.folder == "pprof" else []
        done = subprocess.run(
            [PROFKIT, command, self.path, "--format", "json", *inline, *options], capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"status {done.returncode}: {done.stderr.strip()}")
        return json.loads(done.stdout)

    def events(self, name):
        name = EVENT_NAMES.get(self.folder, {}).get(name, name)
        return [event for event in self.run("info")["events"] if event["name"] == name]

    def samples_by(self, key, column, wanted):
        names = {e["name"] for e in self.run("info")["events"] if e["samples"] and e["name"] != "off-cpu"}
        return sum(
            row["samples"]
            for name in names
            for row in self.run("top", "--by", key, "--event", name)["rows"]
            if str(row[column]) == wanted
        )

    def function(self, name, column, *options):
        rows = [row for row in self.run("top", *options)["rows"] if name in (row["function"], row["symbol"])]
        return rows[0][column] if len(rows) == 1 else f"{len(rows)} rows"

    def sample_figure(self, kind, name):
        if kind == "event":
            return sum(event["samples"] for event in self.events(name))
        if kind == "jit":
            return self.samples_by("function", "function", name)
        return self.samples_by("process" if kind == "pid" else kind, kind, name)

    def value(self, key):
        kind, _, rest = key.partition(".")
        if not rest:
            return self.run("info")[key] if key in INFO_FIELDS else self.run("info")["details"].get(key)
        if kind == "calls":
            return self.function(rest, "calls")
        if kind == "total":
            return sum(event["total"] for event in self.events(rest)) if self.events(rest) else None
        if kind == "lines":
            return sum(rest == "found" or row["self"] > 0 for row in self.run("top", "--by", "line")["rows"])
        first, _, name = rest.partition(".")
        if kind == "samples":
            return self.sample_figure(first, name)
        if kind == "period":
            return sum(event["total"] for event in self.events(name))
        return self.function(name, kind, "--event", EVENT_NAMES.get(self.folder, {}).get(first, first))


def agrees(key, expected, found):
    if ".seconds" not in key:
        return found == int(expected)
    # To the last printed digit; a total is a sum of rounded rows.
    step = 10 ** -len(expected.partition(".")[2])
    return isinstance(found, int) and abs(found / 1e9 - float(expected)) <= step * (3 if "total" in key else 1) + 1e-9


def check_file(path, rows):
    capture, failures = Capture(path), []
    for key, expected in rows:
        try:
            found = capture.value(key)
        except RuntimeError as error:
            found = error
        if not agrees(key, expected, found):
            failures.append(f"{capture.folder}/{path.name}: {key[:100]}: expected {expected}, found {found}")
    return failures


def main():
    if len(sys.argv) < 2:
        sys.exit("usage: make corpus CORPUS=FOLDER [ONLY=perf]")
    files = {}
    for table in sorted(Path(sys.argv[1]).glob("*/expected.tsv")):
        if table.parent.name in (sys.argv[2:] or [table.parent.name]):
            for line in table.read_text().splitlines()[1:]:
                name, key, value = line.split("\t")[:3]
                files.setdefault(table.parent / name, []).append((key, value))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = [failure for found in pool.map(check_file, files, files.values()) for failure in found]
    passed = sum(map(len, files.values())) - len(failures)
    print(*failures, f"corpus: {passed} passed, {len(failures)} failed", sep="\n")
    sys.exit(1 if failures or not passed else 0)


if __name__ == "__main__":
    main()
