"""Running profkit and the real tools from tests."""
import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
PROFKIT = os.environ.get("PROFKIT", str(ROOT / "build" / "profkit"))
SANITIZER_STATUS = 99


def attempt(*args, env=None, **options):
    """Runs profkit and gives the finished process, whatever its status. Output is text unless text=False."""
    stop = f"exitcode={SANITIZER_STATUS}"
    env = {**os.environ, "ASAN_OPTIONS": stop, "UBSAN_OPTIONS": stop, "TSAN_OPTIONS": stop, **(env or {})}
    options.setdefault("text", not isinstance(options.get("input"), bytes))
    done = subprocess.run([PROFKIT, *map(str, args)], capture_output=True, timeout=120, env=env, **options)
    assert done.returncode in (0, 1, 2, 3), done.stderr
    return done


def profkit(*args, **options):
    """Runs profkit, which must succeed, and gives its standard output."""
    done = attempt(*args, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*args, **options):
    """Runs profkit, which must fail with status 2 and one line, and gives that line."""
    done = attempt(*args, **options)
    assert done.returncode == 2 and not done.stdout, (done.stdout, done.stderr)
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def report(*args, **options):
    return json.loads(profkit(*args, "--format", "json", **options))


def costs(*args, key="function", value="self", **options):
    """A column of `top` by a key. Rows with equal keys are added, and rows without a value left out."""
    sums = {}
    for row in report("top", *args, **options)["rows"]:
        if row[value]:
            sums[row[key]] = sums.get(row[key], 0) + row[value]
    return sums


def skip(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(f"cannot skip in CI: {reason}")
    pytest.skip(reason)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            skip(f"{program} is not installed; run `make deps test`")


def tool(*args, **options):
    """Runs another program, which must succeed, and gives its standard output."""
    need(str(args[0]))
    options.setdefault("text", True)
    done = subprocess.run(list(map(str, args)), capture_output=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def why_recording_fails(*options):
    """Tries the kernel too: where only user code may be sampled, perf renames events and refuses some options."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["perf", "record", "-N", "-e", "cpu-clock:uk", "-g", "-o", f"{folder}/probe", *options, "true"]
        done = subprocess.run(command, capture_output=True, text=True)
    return " ".join(done.stderr.split())[:200] if done.returncode else None


def record(output, options, *command, **run_options):
    """Runs `perf record OPTIONS COMMAND`, or skips where that is forbidden. Leaves perf's build-id cache alone."""
    need("perf")
    options = options.split()
    privileged = ["-a"] if "-a" in options or any("sched:" in option for option in options) else []
    if reason := why_recording_fails(*privileged):
        skip(f"perf cannot record here: {reason}")
    tool("perf", "record", "-q", "-N", "-o", output, *options, "--", *command, **run_options)
    return output
