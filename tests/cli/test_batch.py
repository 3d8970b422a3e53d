import csv
import json
import shutil

import pytest

from scenes import callgrind, folded, two_processes
from support import DATA, attempt, costs, profkit, refusal, report


def summary(folder):
    return {row["name"]: row for row in json.loads((folder / "summary.json").read_text())["rows"]}


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_a_bad_capture_fails_the_run_and_the_rest_finish(tmp_path):
    inputs, out = tmp_path / "in", tmp_path / "out"
    folded(inputs / "a" / "stacks", {"main;f": 3})
    whole = two_processes(inputs / "perf.data").read_bytes()
    (inputs / "cut.data").write_bytes(whole[:900])
    (inputs / "README").write_text("Captures of the nightly run.\n")
    done = attempt("batch", inputs, "-o", out, "--to", "callgrind,pprof", "--report", "top", "--format", "json")
    assert done.returncode == 2 and "cut.data: offset" in done.stderr
    assert {name: (row["status"], row["total"]) for name, row in summary(out).items()} == {
        "a/stacks": ("ok", 3),
        "cut.data": ("error", None),
        "perf.data": ("ok", 17 * 10**6),
    }
    assert files(out) == [
        f"{name}.{ending}" for name in ("a/stacks", "perf.data") for ending in ("callgrind", "pb.gz", "top.json")
    ] + ["summary.csv", "summary.json"]
    assert [row["hottest"] for row in csv.DictReader((out / "summary.csv").open())] == ["f", "", "app+0x100"]
    assert (out / "perf.data.top.json").read_text() == profkit("top", inputs / "perf.data", "--format", "json")


def test_equal_names_never_overwrite_each_other(tmp_path):
    one, two = folded(tmp_path / "x" / "run" / "p", {"a;f": 1}), folded(tmp_path / "y" / "run" / "p", {"a;f": 2})
    profkit("batch", one, two.parent, folded(tmp_path / "summary", {"a;f": 3}), "-o", tmp_path / "out", "--to", "csv")
    assert {name: row["total"] for name, row in summary(tmp_path / "out").items()} == {
        "x/run/p": 1,
        "y/run/p": 2,
        "summary~2": 3,
    }
    assert len(files(tmp_path / "out")) == 5


def test_results_never_replace_or_become_inputs(tmp_path):
    folded(tmp_path / "p", {"a;f": 1})
    for _ in range(2):
        profkit("batch", tmp_path, "-o", tmp_path / "out", "--to", "folded")
    assert list(summary(tmp_path / "out")) == ["p"]
    precious = folded(tmp_path / "p.folded", {"a;g": 9})
    assert "also an input" in attempt("batch", tmp_path / "p", precious, "-o", tmp_path, "--to", "folded").stderr
    assert costs(precious) == {"g": 9}


def test_shards_merge_to_the_result_of_one_run(tmp_path):
    for i in range(7):
        folded(tmp_path / "in" / f"p{i}", {f"main;f{i % 3}": i + 1, "main": 1})
    profkit("batch", tmp_path / "in", "-o", tmp_path / "whole", "--to", "pprof")
    for shard in (1, 2, 3):
        profkit("batch", tmp_path / "in", "-o", tmp_path / "parts", "--to", "pprof", "--shard", f"{shard}/3")
    assert report("top", tmp_path / "parts") == report("top", tmp_path / "whole")
    assert costs(tmp_path / "parts") == costs(tmp_path / "in")
    assert sum(len(json.loads(path.read_text())["rows"]) for path in (tmp_path / "parts").glob("summary-*.json")) == 7
    assert "I/N" in refusal("batch", tmp_path / "in", "-o", tmp_path / "parts", "--shard", "0/3")


def test_each_capture_is_checked_against_the_baseline_of_its_name(tmp_path):
    for name in ("steady", "slower"):
        folded(tmp_path / "old" / name, {"main;f": 1000})
    profkit("batch", tmp_path / "old", "-o", tmp_path / "base", "--to", "pprof")
    folded(tmp_path / "new" / "steady", {"main;f": 1010})
    check = ("batch", tmp_path / "new", "-o", tmp_path / "out", "--baseline", tmp_path / "base")
    assert attempt(*check).returncode == 0
    folded(tmp_path / "new" / "slower", {"main;f": 2000})
    assert attempt(*check).returncode == 3
    (tmp_path / "rules").write_text('{"budgets": [{"total": true, "max": 1500}]}')
    assert attempt(*check, "--rules", tmp_path / "rules").returncode == 1
    folded(tmp_path / "new" / "unheard-of", {"main;f": 1})
    assert attempt(*check).returncode == 2
    assert {name: row["status"] for name, row in summary(tmp_path / "out").items()} == {
        "steady": "pass",
        "slower": "inconclusive",
        "unheard-of": "error",
    }
    assert "suspect" in (tmp_path / "out" / "slower.check.txt").read_text()


@pytest.mark.threads
def test_every_format_gives_the_same_results_for_any_number_of_jobs(tmp_path):
    shutil.copytree(DATA, tmp_path / "in", ignore=shutil.ignore_patterns("gcov"))
    for jobs in (1, 4):
        attempt(
            "batch", "in", "-o", f"out{jobs}", "--to", "callgrind", "--report", "tree", "--jobs", jobs, cwd=tmp_path
        )
    assert sum(row["status"] == "ok" for row in summary(tmp_path / "out1").values()) > 20
    assert files(tmp_path / "out1") == files(tmp_path / "out4")
    for name in files(tmp_path / "out1"):
        assert (tmp_path / "out1" / name).read_bytes() == (tmp_path / "out4" / name).read_bytes(), name


@pytest.mark.parametrize("checks", [False, True])
def test_notes_name_their_capture_and_come_once(tmp_path, checks):
    path = two_processes(tmp_path / "perf.data")
    work = ("--baseline", tmp_path) if checks else ("--to", "callgrind,pprof")
    notes = attempt("batch", path, "-o", tmp_path / "out", *work).stderr.splitlines()
    assert notes and len(set(notes)) == len(notes) and all(note.startswith(f"profkit: {path}: ") for note in notes)


def test_a_call_graph_is_checked_against_its_callgrind_baseline(tmp_path):
    old = callgrind(tmp_path / "old" / "p", "fn=f\n1 40\ncfn=g\ncalls=1 1\n2 60\nfn=g\n1 60")
    profkit("batch", old, "-o", tmp_path / "base", "--to", "pprof,callgrind")
    inlined = callgrind(tmp_path / "new" / "p", "fn=f\n1 99\ncfn=g\ncalls=1 1\n2 1\nfn=g\n1 1")
    profkit("batch", inlined, "-o", tmp_path / "out", "--baseline", tmp_path / "base")
    assert "moved" in (tmp_path / "out" / "p.check.txt").read_text()
