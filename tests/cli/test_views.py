"""top, calls, tree, cpus, annotate, selection, merging and health."""
import os
import re
from collections import Counter

import pytest

from perf_writer import CALLCHAIN, CPU, ID, USUAL_FIELDS, Event, PerfData
from scenes import callgrind, folded, two_processes
from support import DATA, attempt, costs, profkit, record, refusal, report, tool

MS = 10**6
STACKS = {"main;parse;lex": 50, "main;parse": 10, "main;eval;eval;lex": 30, "main": 10}
GRAPH = """
    ob=/bin/app
    fl=app.c
    fn=main
    1 10
    cfn=even
    calls=2 5
    2 90
    fn=even
    5 60
    cfn=odd
    calls=7 9
    6 200
    fn=odd
    9 30
    cfn=even
    calls=5 5
    10 170
"""


@pytest.fixture
def stacks(tmp_path):
    return folded(tmp_path / "stacks", STACKS)


@pytest.fixture
def capture(tmp_path):
    return two_processes(tmp_path / "perf.data")


def rows(*args, columns):
    return [tuple(row[column] for column in columns.split()) for row in report(*args)["rows"]]


def test_top_counts_a_recursive_function_once(stacks):
    assert rows("top", stacks, columns="function self inclusive samples calls") == [
        ("lex", 80, 80, 80, None),
        ("main", 10, 100, 10, None),
        ("parse", 10, 60, 10, None),
        ("eval", 0, 30, 0, None),
    ]
    assert rows("top", stacks, "--self", "--sort", "name", columns="function inclusive") == [
        ("lex", None),
        ("main", None),
        ("parse", None),
    ]
    assert rows("top", stacks, "--sort", "inclusive", "-n", 1, columns="function") == [("main",)]


def test_top_by_two_keys_gives_the_share_of_the_module(capture):
    assert rows("top", capture, "--by", "module,process", "--self", columns="module process self module_percent") == [
        ("app", "app", 10 * MS, 100),
        ("libz.so.1", "app", 5 * MS, 71.4286),
        ("libz.so.1", "tool", 2 * MS, 28.5714),
    ]


def test_a_matrix_has_totals_both_ways(capture):
    assert report("top", capture, "--by", "module,cpu", "--matrix")["rows"] == [
        {"module": "app", "total": 10 * MS, "CPU 0": 10 * MS, "CPU 1": 0},
        {"module": "libz.so.1", "total": 7 * MS, "CPU 0": 0, "CPU 1": 7 * MS},
        {"module": "[total]", "total": 17 * MS, "CPU 0": 10 * MS, "CPU 1": 7 * MS},
    ]


def test_counters_stand_side_by_side_and_rates_need_enough_samples(tmp_path):
    data = PerfData(
        *(Event(name, 0, config, USUAL_FIELDS | ID) for config, name in enumerate(["cycles:u", "instructions:u"]))
    )
    data.mmap(1, 0x1000, 0x1000, "/nowhere/app")
    for address, count in ((0x1100, 40), (0x1200, 3)):
        for _ in range(count):
            data.sample(1, address, period=1000)
            data.sample(1, address, period=2500, event=1)
    data.save(tmp_path / "p")
    assert rows("top", tmp_path / "p", "--event", "cycles,instructions", columns="self self:instructions:u ipc") == [
        (40000, 100000, 2.5),
        (3000, 7500, None),
    ]
    text = profkit("top", tmp_path / "p")
    assert "IPC" in text and "Other events (--event): instructions:u" in text


def test_valgrind_gives_miss_rates(tmp_path):
    (tmp_path / "c").write_text("events: Ir Dr Dw D1mr D1mw Bc Bcm Bi Bim\nfn=f\n1 900 150 50 8 2 90 3 10 1\n")
    assert rows("top", tmp_path / "c", columns="cache_miss_percent branch_miss_percent") == [(5, 4)]


def test_calls_lists_both_directions(stacks):
    assert rows("calls", stacks, "--function", "^eval$", columns="relation other inclusive calls") == [
        ("caller", "main", 30, None),
        ("caller", "eval", 30, None),
        ("self", "eval", 30, None),
        ("callee", "eval", 30, None),
        ("callee", "lex", 30, None),
    ]


def test_calls_gives_counts_lines_and_cycles(tmp_path):
    path = callgrind(tmp_path / "c", GRAPH)
    assert rows("calls", path, "--function", "even", columns="relation other line calls cycle") == [
        ("caller", "odd", 10, 5, 1),
        ("caller", "main", 2, 2, None),
        ("self", "even", None, 7, 1),
        ("callee", "odd", 6, 7, 1),
    ]
    assert "odd (app) <cycle 1>" in profkit("calls", path)


def test_a_tree_marks_its_hot_path_and_obeys_limits(stacks):
    assert rows("tree", stacks, columns="depth function inclusive self hot") == [
        (0, "main", 100, 10, True),
        (1, "parse", 60, 10, True),
        (2, "lex", 50, 50, True),
        (1, "eval", 30, 0, False),
        (2, "eval", 30, 0, False),
        (3, "lex", 30, 30, False),
    ]
    assert rows("tree", stacks, "--bottom-up", "--depth", 2, "--min-share", 20, columns="depth function inclusive") == [
        (0, "lex", 80),
        (1, "parse", 50),
        (1, "eval", 30),
    ]
    assert rows("tree", stacks, "-n", 4, columns="function") == [("main",), ("parse",), ("lex",), ("eval",)]


def test_a_tree_of_a_graph_is_labelled_an_estimate(tmp_path):
    path = callgrind(tmp_path / "c", GRAPH)
    assert rows("tree", path, columns="function inclusive self") == [
        ("main", 100, 10),
        ("even", 90, 60),
        ("odd", 30, 30),
    ]
    assert "estimate" in profkit("tree", path)


@pytest.mark.parametrize("command", ["top", "calls", "tree"])
def test_a_very_deep_stack_needs_no_deep_c_stack(tmp_path, command):
    path = folded(tmp_path / "deep", {"a;b": 1, ";".join(f"f{i}" for i in range(100000)): 9})
    assert report(command, path, "-n", 3)["total"] == 10


def test_cpus_adds_up_and_claims_no_utilisation_without_whole_processors(capture):
    result = report("cpus", capture)
    assert [(row["cpu"], row["busy"], row["user"], row["utilisation_percent"]) for row in result["rows"]] == [
        (0, 10 * MS, 10 * MS, None),
        (1, 7 * MS, 7 * MS, None),
    ]
    assert result["imbalance"] == pytest.approx(10 / 8.5, abs=1e-4)
    assert [(row["name"], row["self"]) for row in result["top"] if row["cpu"] == 1 and row["kind"] == "process"] == [
        ("app (10)", 5 * MS),
        ("tool (20)", 2 * MS),
    ]
    first, second = (row["activity"] for row in result["activity"])
    assert first.rindex("█") < second.index("█")


@pytest.mark.parametrize("arguments", [["cpus"], ["top", "--by", "cpu"], ["tree", "--cpu", "0"]])
def test_a_cpu_that_was_not_recorded_is_not_cpu_0(tmp_path, arguments):
    assert "--sample-cpu" in refusal(*arguments, two_processes(tmp_path / "p", Event(fields=USUAL_FIELDS & ~CPU)))


def test_without_stacks_inclusive_cost_is_unknown(tmp_path):
    path = two_processes(tmp_path / "p", Event(fields=USUAL_FIELDS & ~CALLCHAIN))
    assert rows("top", path, "-n", 1, columns="self inclusive") == [(10 * MS, None)]
    assert "perf record -g" in refusal("tree", path)


@pytest.mark.parametrize(
    "options, total",
    [
        ("--process tool", 2),
        ("--process 10", 15),
        ("--thread 20 --thread ^app$", 17),
        ("--module libz", 7),
        ("--module nowhere/app", 10),
        ("--cpu 1", 7),
        ("--cpu 0-1,5", 17),
        ("--time 5ms..0.012", 7),
        ("--time 15ms..", 2),
        ("--time ..@1.003", 3),
        ("--focus ^tool", 2),
        ("--ignore libz", 10),
        ("--process app --cpu 1", 5),
    ],
)
def test_selection_is_the_same_in_reports_and_conversions(capture, tmp_path, options, total):
    profkit("convert", capture, "-o", tmp_path / "out.callgrind", *options.split())
    assert (
        report("tree", capture, *options.split())["total"]
        == report("top", tmp_path / "out.callgrind")["total"]
        == total * MS
    )


@pytest.mark.parametrize(
    "options, shown",
    [
        ("--process nobody", "app (10), tool (20)"),
        ("--module libq", "libz.so.1"),
        ("--cpu 7", "CPU 0, CPU 1"),
        ("--time 5..6", "lasts 16.0 ms"),
        ("--time 2..1", "no range"),
        ("--process tool --cpu 0", "leaves no sample"),
        ("--rename nothing=x", "matches no function"),
    ],
)
def test_a_selection_that_matches_nothing_shows_what_there_is(capture, options, shown):
    assert shown in refusal("top", capture, *options.split())


def test_a_selection_that_the_format_cannot_support_is_refused(stacks, tmp_path):
    assert "times were not recorded" in refusal("top", stacks, "--time", "1..2")
    assert "whole stacks" in refusal("top", callgrind(tmp_path / "c", GRAPH), "--focus", "even")


def test_hidden_frames_give_their_cost_to_callers_and_renamed_ones_merge(stacks):
    assert costs(stacks, "--hide", "lex") == {"parse": 60, "eval": 30, "main": 10}
    assert costs(stacks, "--self", "--hide", "lex|main") == {"parse": 60, "eval": 30, "(hidden)": 10}
    assert costs(stacks, "--rename", "^(parse|lex)$=front", value="inclusive") == {"main": 100, "front": 90, "eval": 30}
    assert "e_al" in costs(stacks, "--rename", "(e)v=$1_", value="inclusive")


def test_idle_time_is_shown_until_it_is_left_out(tmp_path):
    path = two_processes(tmp_path / "p", idle=3)
    assert costs(path, value="inclusive")["(idle)"] == 3 * MS
    assert "Idle: 15.0% of the total; --no-idle" in profkit("top", path)
    for name in ("p", "out.callgrind", "out.pb.gz"):
        if name != "p":
            profkit("convert", path, "-o", tmp_path / name)
        assert [report("top", tmp_path / name, *more)["total"] for more in ([], ["--no-idle"])] == [20 * MS, 17 * MS]


def test_inputs_merge_by_name_across_formats(capture, tmp_path):
    profkit("convert", capture, "-o", tmp_path / "out.callgrind")
    profkit("convert", capture, "-o", tmp_path / "out.pb.gz")
    merged = costs(capture, tmp_path / "out.callgrind", tmp_path / "out.pb.gz", value="inclusive")
    assert merged == {name: 3 * cost for name, cost in costs(capture, value="inclusive").items()}


def test_events_that_do_not_pair_are_both_named(capture, stacks):
    assert "--event cpu-clock=samples" in refusal("top", capture, stacks)
    assert report("top", capture, stacks, "--event", "cpu-clock=samples")["total"] == 17 * MS + 100


@pytest.fixture
def project(tmp_path):
    (tmp_path / "work" / ".git").mkdir(parents=True)
    return tmp_path / "work"


def source(path, mark="line"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"\t{mark} {number}\r\n" for number in range(1, 41)).encode())
    return path


def annotated(project, file, *options):
    path = callgrind(project.parent / "c", f"fl={file}\nfn=f\n5 70\n30 20\nfi=inline.h\n2 10")
    done = attempt("annotate", path, "--format", "json", "--context", 1, *options, cwd=project)
    return done.stdout, done.stderr


def test_annotate_shows_hot_lines_in_context_and_inlined_code_apart(project):
    source(project / "f.c"), source(project / "inline.h", "inlined")
    path = callgrind(project / "c", "fl=f.c\nfn=f\n5 70\n30 20\nfi=inline.h\n2 10")
    shown = report("annotate", path, "--context", 1, cwd=project)["rows"]
    assert [(row["file"], row["line"], row["self"]) for row in shown] == [
        ("f.c", 4, None),
        ("f.c", 5, 70),
        ("f.c", 6, None),
        ("f.c", 29, None),
        ("f.c", 30, 20),
        ("f.c", 31, None),
        ("inline.h", 1, None),
        ("inline.h", 2, 10),
        ("inline.h", 3, None),
    ]
    assert shown[1]["source"] == "        line 5"
    assert "inlined from inline.h" in profkit("annotate", path, cwd=project)


def test_a_source_built_elsewhere_is_found_by_its_longest_ending(project, tmp_path):
    source(tmp_path / "tree/net/util.c", "right"), source(tmp_path / "tree/disk/util.c", "wrong")
    assert "right 5" in annotated(project, r"C:\Build\Net\Util.c", "--source", tmp_path / "tree")[0]
    shown, messages = annotated(project, "/build/other/util.c", "--source", tmp_path / "tree")
    assert '"line": 5, "source": null' in shown and "several files" in messages


def test_a_capture_cannot_pull_in_a_file_from_outside(project, tmp_path):
    secret = source(tmp_path / "secret.c", "secret")
    (project / "link.c").symlink_to(secret)
    source(project / ".git" / "config", "secret")
    os.mkfifo(project / "fifo.c")
    for path in (secret, "../secret.c", "link.c", ".git/config", "fifo.c"):
        shown, messages = annotated(project, path, "--source", project)
        assert "secret 5" not in shown and '"line": 5' in shown and f"{path}: it " in messages
    assert "secret 5" in annotated(project, secret, "--source", tmp_path)[0]


def test_a_source_newer_than_its_binary_is_pointed_out(project):
    (project / "app").touch()
    os.utime(project / "app", (1, 1))
    path = callgrind(project / "c", f"ob={project}/app\nfl={source(project / 'f.c')}\nfn=f\n5 70")
    assert "newer than the binary" in attempt("annotate", path, cwd=project).stderr


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for name, option in (("whole", "-fno-omit-frame-pointer"), ("broken", "-fomit-frame-pointer")):
        tool("gcc", "-O1", "-g", option, "-pthread", DATA / "programs" / "recursion.c", "-o", folder / name)
    return folder


def test_broken_stacks_do_not_look_healthy(programs, tmp_path):
    for name in ("whole", "broken"):
        record(tmp_path / name, "-e cpu-clock -F 5000 -g", programs / name, 36)
    assert report("info", tmp_path / "whole")["health"]["broken_percent"] < 25
    assert report("info", tmp_path / "broken")["health"]["broken_percent"] > 75
    assert re.search(r"Broken stacks: .*-fno-omit-frame-pointer", profkit("top", tmp_path / "broken"))


def perf_report(path, keys, *options):
    lines = tool(
        "perf",
        "report",
        "-i",
        path,
        "--stdio",
        "-q",
        "--no-children",
        "-g",
        "none",
        "-t",
        "\t",
        "-F",
        f"sample,{keys}",
        *options,
    ).splitlines()
    return [[cell.strip() for cell in line.split("\t")] for line in lines if line.strip()]


def test_a_system_wide_recording_equals_perf_report(programs, tmp_path):
    path = record(tmp_path / "all", "-e cpu-clock -F 3000 -a -g", programs / "whole", 36)
    by_cpu = {int(cpu): int(count) for count, cpu in perf_report(path, "cpu")}
    assert costs(path, "--by", "cpu", key="cpu", value="samples") == by_cpu
    assert {row["cpu"]: row["samples"] for row in report("cpus", path)["rows"] if row["samples"]} == by_cpu
    assert 0 < report("cpus", path)["utilisation_percent"] <= 100

    # Not --comms, which keeps or drops a module's whole row by its first sample.
    theirs = Counter()
    for count, thread, module in perf_report(path, "pid,dso"):
        theirs[module] += int(count) if thread.endswith(":whole") else 0
    ours = costs(path, "--by", "process,module", "--process", "^whole$", key="module", value="samples")
    assert ours["whole"] == theirs["whole"] and ours.get("libc.so.6", 0) == theirs["libc.so.6"]

    info = report("info", path)
    start, end = (info["start_ns"] + info["duration_ns"] * part // 4 for part in (1, 3))
    clock = ",".join(f"{time // 10**9}.{time % 10**9:09}" for time in (start, end - 1))
    window = f"{start - info['start_ns']}ns..{end - info['start_ns']}ns"
    assert costs(path, "--by", "cpu", "--time", window, key="cpu", value="samples") == {
        int(cpu): int(count) for count, cpu in perf_report(path, "cpu", "--time", clock)
    }


def test_a_name_in_brackets_is_no_class_of_characters(tmp_path):
    path = two_processes(tmp_path / "p", idle=3)
    assert costs(path, "--module", "[kernel.kallsyms]", "--by", "module", key="module") == {"[kernel.kallsyms]": 3 * MS}
    assert costs(path, "--module", "[a-b]", "--by", "module", key="module")["app"] == 10 * MS


def test_text_says_when_it_is_a_sum_and_labels_an_unknown_thread(stacks, capture):
    assert "sum of 2 captures" in profkit("top", stacks, stacks) and "sum of" not in profkit("top", stacks)
    assert "[unknown]" in profkit("top", capture, stacks, "--event", "cpu-clock=samples", "--by", "thread")


def test_annotate_has_one_note_for_all_missing_sources(tmp_path):
    path = callgrind(tmp_path / "a", "".join(f"fl=/nowhere/{name}.c\nfn={name}\n1 5\n" for name in "fgh"))
    notes = attempt("annotate", path).stderr.splitlines()
    assert len(notes) == 1 and "(and 2 more): it was not found" in notes[0]
