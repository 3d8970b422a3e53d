"""Fresh recordings, against what perf itself reads in them."""
import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter

import pytest
from perf_support import build, stacks, totals
from support import attempt, costs, profkit, record, refusal, report, skip, tool, why_recording_fails

EVERY_FIELD = "-d -W -R -I --user-regs --data-page-size --code-page-size --sample-identifier --sample-cpu"
OPTIONS = {
    "plain": "-e cpu-clock",
    "frame pointers": "-e cpu-clock -g --sample-cpu",
    "no period": "-e cpu-clock -c 250000",
    "no time": "-e cpu-clock --no-timestamp --per-thread",
    "several events": "-e cpu-clock,page-faults,context-switches",
    "differing fields": "-e cpu-clock/call-graph=fp/,page-faults/period=1/",
    "leader sampling": "-e {cpu-clock,page-faults,task-clock}:S",
    "every field": f"-e cpu-clock {EVERY_FIELD}",
    "zstd": "-e cpu-clock -z --call-graph dwarf",
    "folder": "-e cpu-clock -g --threads",
    "zstd folder": "-e cpu-clock -g --threads -z",
    "build ids in maps": "-e cpu-clock --buildid-mmap",
    "tracepoint": "-e cpu-clock,sched:sched_switch --switch-events -g",
    "overwritten": "-e cpu-clock --overwrite",
    "read records": "-e cpu-clock -s -k mono",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("tasks"), "tasks.c", "-g", "-fno-omit-frame-pointer")


def recorded(folder, options, *command):
    """Not looking for BPF programs spares perf a second of waiting as it ends."""
    return record(folder / "perf.data", f"{options} --no-bpf-event", *command)


def samples_of_perf(path):
    """(tid, period, event, function, module) of each."""
    script = tool("perf", "script", "-i", path, "-G", "-F", "tid,period,event,ip,sym,dso")
    return re.findall(r"^ *(-?\d+) +(\d+) +(\S+): +\w+ (.*) \((?:.*/)?(.*)\)$", script, re.M)


def place(tid, module, function):
    return tid, module, function if function in ("main", "spin", "cpu_seconds", "in_child", "in_thread") else None


def assert_equal_to_perf(path):
    samples = samples_of_perf(path)
    counts, periods = Counter(), Counter()
    for _, period, event, _, _ in samples:
        counts[event] += 1
        periods[event] += int(period)
    ours = totals(path)
    ours.pop("off-cpu", None)
    assert ours == {event: (counts[event], periods[event]) for event in counts}

    event = next(name for name in counts if name.startswith("cpu-clock"))
    samples = [sample for sample in samples if sample[2] == event]
    ours = Counter()
    for row in report("top", "--self", "--by", "thread,function", "--event", event, path)["rows"]:
        ours[place(row["tid"] or -1, row["module"] or "[unknown]", row["function"])] += row["samples"]
    theirs = Counter(place(int(tid), module, function) for tid, _, _, function, module in samples)
    assert +ours == theirs and any(function == "spin" for _, _, function in theirs)


@pytest.mark.parametrize("name", OPTIONS)
def test_samples_by_event_thread_module_and_function_are_those_of_perf(tmp_path, program, name):
    assert_equal_to_perf(recorded(tmp_path, OPTIONS[name], program))


@pytest.mark.parametrize("options", ["", "-z"])
def test_a_pipe_stream_is_read_from_standard_input(tmp_path, program, options):
    recorded(tmp_path, "-e cpu-clock", "true")
    stream = tool("perf", "record", "-q", "--no-bpf-event", "-e", "cpu-clock", "-g", *options.split(), "-o", "-",
                  program, text=False)
    path = tmp_path / "stream"
    path.write_bytes(stream)
    assert_equal_to_perf(path)
    assert profkit("top", "-", input=stream).decode() == profkit("top", path)


@pytest.fixture(scope="module")
def usual(tmp_path_factory, program):
    return recorded(tmp_path_factory.mktemp("usual"), "-e cpu-clock -F 10000 -g --sample-cpu", program)


def test_a_forked_child_has_its_parents_code_under_its_own_pid(usual):
    (child,), (parent,) = (costs(usual, "--by", "process", "--focus", name, key="pid")
                           for name in ("in_child", "in_thread"))
    assert child != parent
    assert any(stack[-3:] == ("main", "in_child", "spin") for stack in stacks(usual))


def test_odd_thread_names_stay_whole(usual):
    assert {"DOM Worker 2", "[net 0]", "tasks"} == set(costs(usual, "--by", "thread", key="thread"))


def test_processors_add_up_to_the_total_and_are_unknown_unless_recorded(tmp_path, usual, program):
    theirs = Counter(map(int, re.findall(r"\[(\d+)\]", tool("perf", "script", "-i", usual, "-F", "cpu"))))
    assert costs(usual, "--by", "cpu", key="cpu", value="samples") == theirs
    assert "--sample-cpu" in attempt("top", "--by", "cpu", recorded(tmp_path, "-e cpu-clock", program)).stderr


def test_the_machine_and_the_command_are_told(usual, program):
    info = report("info", usual)
    assert info["command"] == str(program) and info["processes"] == 2 and info["threads"] == 4
    assert info["machine"]["os"] == f"Linux {os.uname().release}" and info["cpus"] == os.cpu_count()


def test_records_of_the_start_are_found_at_the_end(tmp_path, program):
    path = recorded(tmp_path, "-e cpu-clock -F 20000 -m 4 --tail-synthesize", program)
    modules = costs(path, "--by", "module", key="module", value="samples")
    assert modules[program.name] > 100 and modules.get(None, 0) <= 2


def test_lost_samples_are_counted_once(tmp_path, program):
    path = recorded(tmp_path, "-e cpu-clock -m 4 -F 20000 --call-graph dwarf", program)
    dump = tool("perf", "report", "-i", path, "-D")
    by_kind = [sum(map(int, re.findall(pattern, dump))) for pattern in (r" lost:(\d+)", r" lost samples :(\d+)")]
    assert report("info", path)["lost"] == max(by_kind) > 0


def test_a_killed_recording_is_read_only_with_partial(tmp_path, program):
    recorded(tmp_path, "-e cpu-clock", "true")
    path = tmp_path / "killed.data"
    command = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-g", "-m", "4", "-o", path, "--",
               "sh", "-c", f"while :; do {program}; done"]
    with subprocess.Popen(command, start_new_session=True) as recorder:
        while recorder.poll() is None and (not path.exists() or path.stat().st_size < 40000):
            time.sleep(0.01)
        os.killpg(recorder.pid, signal.SIGKILL)
    assert "unfinished" in refusal("top", path) and "--partial" in refusal("top", path)
    assert report("info", "--partial", path)["partial"] and costs(path, "--partial")["spin"]


def test_the_counts_of_perf_stat_are_said_to_be_no_samples(tmp_path):
    recorded(tmp_path, "-e cpu-clock", "true")
    tool("perf", "stat", "record", "-o", tmp_path / "stat.data", "-e", "task-clock", "true")
    assert "perf stat" in refusal("top", tmp_path / "stat.data")


@pytest.mark.parametrize("options", [
    "-e sched:sched_switch --switch-events",
    "-e context-switches/period=1/ --switch-events",
    "-e sched:sched_switch -a --switch-events",
])
def test_a_sleep_shows_under_off_cpu_and_a_spin_under_cpu_clock(tmp_path, program, options):
    if reason := why_recording_fails("-a"):
        skip(f"perf cannot watch the kernel here: {reason}")
    # Under a name of its own: a recording of the whole system also sees other tests that run the program.
    own = shutil.copy(program, tmp_path / f"nap{os.getpid()}")
    path = recorded(tmp_path, f"-e cpu-clock/period=2000000/ {options} --call-graph dwarf,2048", own, "sleep")
    waits, work = (costs(path, "--event", event, "--process", f"^{own.name}$", value="inclusive")
                   for event in ("off-cpu", "cpu-clock/period=2000000/"))
    # The timer starts just before the switch, and a busy machine is slow to let the thread run again.
    assert 250e6 < waits["doze"] < 2000e6 and "spin" not in waits
    assert 70e6 < work["spin"] < 150e6 and work.get("doze", 0) < 10e6
