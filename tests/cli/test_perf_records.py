"""The records and fields of perf.data, in files that the tests write."""
import pytest
from perf_support import APP, KERNEL_TEXT, stacks, totals, with_app
from perf_writer import (ADDR, BRANCH_CALL_STACK, BRANCH_HARDWARE_INDEX, BRANCH_STACK, CALLCHAIN, CONTEXT_SWITCH,
                         CPU_COUNT, GUEST_KERNEL, HYBRID_TOPOLOGY, ID, IDENTIFIER, IN_KERNEL, IN_USER, INHERIT, IP,
                         KERNEL, PERIOD, RAW, READ, READ_GROUP, READ_ID, READ_LOST, READ_TIME_ENABLED, SAMPLE_ID_ALL,
                         STREAM_ID, TID, USER_DEFERRED, USUAL_FIELDS, Event, PerfData, terminated)
from pprof_files import field, message
from support import attempt, costs, profkit, report

WITH_ID = USUAL_FIELDS | ID
SCHED_SWITCH = """name: sched_switch
ID: 300
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:long prev_state;\toffset:8;\tsize:8;\tsigned:1;
\tfield:char next_comm[16];\toffset:16;\tsize:16;\tsigned:0;
\tfield:pid_t next_pid;\toffset:32;\tsize:4;\tsigned:1;
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "perf.data"


def app(*offsets):
    return tuple(f"app+0x{offset:x}" for offset in offsets)


def kernel(*offsets):
    return tuple(f"[kernel.kallsyms]+0x{KERNEL_TEXT + offset:x}" for offset in offsets)


def modules(path, *options):
    return costs(path, "--by", "module", *options, key="module", value="samples")


# --- Weights and events

def test_samples_weigh_their_periods(path):
    data = with_app()
    for offset, period in (1, 900), (2, 50), (2, 50):
        data.sample(7, APP + offset, period=period)
    rows = report("top", data.save(path))["rows"]
    assert [(row["self"], row["samples"]) for row in rows] == [(900, 1), (100, 2)]


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("pipe", [False, True])
def test_events_with_differing_fields_are_told_apart_in_both_byte_orders(path, big_endian, pipe):
    data = with_app(Event(fields=USUAL_FIELDS | IDENTIFIER | ADDR | STREAM_ID, size=144),
                    Event("faults", config=2, fields=IP | TID | IDENTIFIER, period=7, size=144), big_endian=big_endian)
    data.build_id("/missing/app", "0123456789abcdef")
    data.sample(7, APP + 1, [APP + 0x21], period=5, tid=8, cpu=3)
    data.sample(7, APP + 2, event=1)
    data.save(path, pipe)
    assert totals(path) == {"cpu-clock": (1, 5), "faults": (1, 7)}
    assert stacks(path) == {app(0x20, 1): 5}
    assert [(row["tid"], row["cpu"]) for row in report("top", "--by", "thread,cpu", path)["rows"]] == [(8, 3)]
    assert report("info", path)["modules"][0]["id"] == "0123456789abcdef"


@pytest.mark.parametrize("kind, config, name", [
    (0, 1, "instructions"), (1, 2, "page-faults"), (3, 0x10000, "L1-dcache-load-misses"), (4, 0x1C0, "r1c0")])
def test_an_event_without_a_name_gets_the_generic_one(path, kind, config, name):
    data = with_app(Event("", kind, config, size=64))
    data.sample(7, APP)
    assert totals(data.save(path)) == {name: (1, 1000)}


def test_hybrid_twins_stay_apart_and_are_summed_by_default(path):
    data = with_app(Event("cpu_atom/cycles/u", 0, 8 << 32, WITH_ID), Event("cpu_core/cycles/u", 0, 4 << 32, WITH_ID),
                    Event("dummy:u", 1, 9, WITH_ID))
    data.features[CPU_COUNT] = data.pack("II", 2, 2)
    data.features[HYBRID_TOPOLOGY] = data.pack("I", 2) + b"".join(map(data.string, ["cpu_core", "0", "cpu_atom", "1"]))
    data.sample(7, APP + 1, period=10, event=0, cpu=1)
    data.sample(7, APP + 1, period=200, event=1)
    top = report("top", data.save(path))
    assert (top["event"], top["total"]) == ("cycles:u", 210)
    assert [event["name"] for event in report("info", path)["events"]] == ["cpu_atom/cycles/u", "cpu_core/cycles/u"]
    assert report("top", "--event", "cpu_core/cycles/u", path)["total"] == 200


def test_a_group_gives_each_counter_its_own_differences(path):
    layout = READ_GROUP | READ_ID | READ_TIME_ENABLED | READ_LOST
    data = with_app(*(Event(name, fields=WITH_ID | READ, read_format=layout) for name in ("leader", "member")))
    for offset, leader, member in (1, 100, 5), (2, 250, 5), (3, 300, 9):
        data.sample(7, APP + offset, read=[2, 0, leader, 1, 0, member, 2, 0])
    assert totals(data.save(path)) == {"leader": (3, 300), "member": (2, 9)}
    assert stacks(path, "--event", "member") == {app(1): 5, app(3): 4}
    assert report("info", path)["samples"] == 3


def test_inherited_counters_have_a_total_for_each_thread(path):
    data = with_app(Event(fields=USUAL_FIELDS | READ, read_format=READ_ID | READ_TIME_ENABLED,
                          flags=(SAMPLE_ID_ALL, INHERIT)))
    for tid, total in (7, 100), (8, 30), (7, 150), (8, 40):
        data.sample(7, APP, tid=tid, read=[total, 0, 1])
    assert costs(data.save(path), "--by", "thread", key="tid") == {7: 150, 8: 40}


def test_unknown_records_and_events_are_counted(path):
    data = with_app(Event(fields=IDENTIFIER | IP), Event("other", fields=IDENTIFIER | IP))
    data.sample(7, APP)
    data.records += [data.framed(9, data.words([99, APP])), data.framed(60, bytes(16)), data.framed(200, b"")]
    info = report("info", data.save(path))
    assert info["samples"] == 1 and sorted(info["skipped"].values()) == [1, 2]


# --- Tasks and maps

def test_a_child_keeps_the_maps_that_its_parent_had_at_the_fork(path):
    data = with_app()
    data.fork(7, 8)
    data.mmap(7, APP, 0x1000, "/missing/new lib.so")
    for pid, offset in (7, 0), (7, 0x1000), (8, 0):
        data.sample(pid, APP + offset)
    rows = report("top", "--by", "process,function", data.save(path))["rows"]
    assert {(row["pid"], row["function"]) for row in rows} == {(7, "new lib.so+0x0"), (7, "app+0x1000"), (8, "app+0x0")}


def test_exec_renames_a_process_and_a_reused_pid_is_another(path):
    data = with_app()
    data.fork(7, 8)
    data.sample(8, APP)
    data.comm(8, "next", is_exec=True)
    data.sample(8, APP)
    data.fork(7, 8)
    data.sample(8, APP, period=1)
    assert costs(data.save(path), "--by", "process", key="process") == {"next": 2000, "app": 1}
    assert modules(path) == {"app": 2, None: 1}


def test_the_mode_chooses_the_address_space(path):
    data = with_app()
    data.kernel_mmap(KERNEL_TEXT + 0x5000, 0x1000, "/lib/modules/6.1/i2c-algo-bit.ko.xz", 0)
    data.mmap(7, 0x9000, 0x1000, "//anon")
    data.sample(7, KERNEL_TEXT, mode=KERNEL)
    data.sample(7, KERNEL_TEXT + 0x5000, mode=KERNEL)
    data.sample(7, KERNEL_TEXT, mode=GUEST_KERNEL, chain=[])
    data.sample(7, APP, mode=KERNEL)
    data.sample(7, 0x9000)
    assert modules(data.save(path)) == {"[kernel.kallsyms]": 1, "[i2c_algo_bit]": 1, "[guest]": 1, None: 1,
                                        "perf-7.map": 1}


def test_bpf_programs_are_named_while_they_are_loaded(path):
    data = with_app()
    for name in "bpf_prog_1_first", "bpf_prog_2_second":
        data.ksymbol(0xFFFFFFFFC0000000, 0x100, name)
        data.sample(7, 0xFFFFFFFFC0000010, mode=KERNEL)
        data.ksymbol(0xFFFFFFFFC0000000, 0x100, name, removed=True)
    data.sample(7, 0xFFFFFFFFC0000010, mode=KERNEL)
    assert costs(data.save(path)) == {"bpf_prog_1_first": 1000, "bpf_prog_2_second": 1000, "[unknown]": 1000}


def test_the_idle_task_gets_its_root(path):
    data = with_app()
    data.sample(0, KERNEL_TEXT + 1, mode=KERNEL)
    assert stacks(data.save(path)) == {("(idle)", *kernel(1)): 1000}
    assert costs(path, "--by", "thread", key="thread") == {"swapper": 1000}


@pytest.mark.parametrize("line, command", [
    ("perf record -g -F 99 -o out ./app -x 1", "./app -x 1"),
    ("perf record -gF99 --call-graph dwarf --freq=9 -z -- -app", "-app"),
    ("perf record -ag -e cycles", None)])
def test_the_command_is_found_among_the_options(path, line, command):
    data = with_app()
    data.command_line(line)
    assert report("info", data.save(path))["command"] == command


# --- Call chains

def test_a_chain_runs_from_the_precise_address_through_the_kernel_into_the_program(path):
    data = with_app()
    data.sample(7, KERNEL_TEXT + 1, mode=KERNEL,
                chain=[IN_KERNEL, KERNEL_TEXT + 5, KERNEL_TEXT + 0x11, IN_USER, APP + 0x20, APP + 0x31, 0])
    data.sample(7, APP + 2, chain=[IN_KERNEL, KERNEL_TEXT + 5, IN_USER, APP + 6, APP + 0x31])
    data.sample(7, APP + 3, chain=[])
    assert set(stacks(data.save(path))) == {app(0x30, 0x20) + kernel(0x10, 1), app(0x30, 2), app(3)}


def test_a_chain_at_the_depth_limit_is_cut_short(path):
    data = with_app(Event(deepest_chain=3))
    data.sample(7, APP, [APP + 9] * 2, period=1)
    data.sample(7, APP, [APP + 9], period=3)
    assert report("info", data.save(path))["health"]["truncated_percent"] == 25


def test_branch_records_replace_the_user_part_of_a_chain(path):
    data = with_app(Event(fields=USUAL_FIELDS | BRANCH_STACK, branch_type=BRANCH_CALL_STACK | BRANCH_HARDWARE_INDEX))
    calls = [(APP + 0x20, APP), (APP + 0x30, APP + 0x1F), (0, 0)]
    data.sample(7, APP + 1, [APP + 0x999], branches=calls)
    data.sample(7, KERNEL_TEXT, mode=KERNEL, chain=[IN_KERNEL, KERNEL_TEXT, IN_USER, APP + 2], branches=calls)
    assert set(stacks(data.save(path))) == {app(0x30, 0x20, 1), app(0x30, 0x20, 2) + kernel(0)}


def test_plain_branch_history_is_no_stack(path):
    data = with_app(Event(fields=USUAL_FIELDS | BRANCH_STACK, branch_type=8))
    data.sample(7, APP + 1, [APP + 0x11], branches=[(APP + 0x20, APP)])
    assert set(stacks(data.save(path))) == {app(0x10, 1)}


def defer(data, offset, cookie, **where):
    chain = [IN_KERNEL, KERNEL_TEXT + offset, USER_DEFERRED, cookie]
    data.sample(7, KERNEL_TEXT + offset, mode=KERNEL, chain=chain, **where)


def test_a_deferred_chain_completes_the_samples_with_its_cookie(path):
    data = with_app()
    defer(data, 1, 70)
    defer(data, 2, 71)
    defer(data, 3, 71, tid=8)
    defer(data, 4, 71)
    data.deferred_chain(7, 71, [APP + 0x10, APP + 0x21])
    data.sample(7, APP + 5, chain=[USER_DEFERRED, 72])
    data.deferred_chain(7, 72, [APP + 5, APP + 0x21])
    assert stacks(data.save(path)) == dict.fromkeys(
        [kernel(1), app(0x20, 0x10) + kernel(2), kernel(3), app(0x20, 0x10) + kernel(4), app(0x20, 5)], 1000)


# --- Scheduling

def test_a_wait_gets_a_stack_that_arrives_after_it(path):
    data = with_app(Event("context-switches", config=3, flags=(SAMPLE_ID_ALL, CONTEXT_SWITCH)))
    defer(data, 1, 70)
    data.switch(7, out=True, time=10000)
    data.switch(7, out=False, time=15000)
    data.switch(7, out=True, preempted=True, time=16000)
    data.switch(7, out=False, time=16500)
    data.deferred_chain(7, 70, [APP + 0x10])
    assert stacks(data.save(path), "--event", "off-cpu") == {app(0x10) + kernel(1): 5000}
    assert report("info", path)["details"]["runnable_ns"] == 500


def switches(command_line, pipe, path, period=1):
    data = with_app(Event("", 2, 300, USUAL_FIELDS | RAW, period))
    data.tracepoints("sched", SCHED_SWITCH)
    data.command_line(command_line)
    for time, pid, state, following in (100, 7, 1, 9), (400, 9, 0x100, 7), (500, 7, 0, 9):
        data.sample(pid, APP + 1, period=1, time=time, raw=data.pack("8xq16si", state, b"other", following))
    return data.save(path, pipe)


@pytest.mark.parametrize("pipe", [False, True])
def test_the_switch_tracepoint_gives_waits_if_all_processors_were_watched(path, pipe):
    switches("perf record -a", pipe, path)
    assert totals(path) == {"sched:sched_switch": (3, 3), "off-cpu": (1, 300)}
    assert costs(path, "--by", "thread", key="thread") == {"app": 2, "other": 1}


@pytest.mark.parametrize("command_line, period", [("perf record ./app", 1), ("perf record -a -c 10", 10)])
def test_only_some_switches_give_no_waits(path, command_line, period):
    assert "off-cpu" not in totals(switches(command_line, False, path, period))
    done = attempt("info", path)
    assert "--switch-events" in done.stdout + done.stderr


@pytest.mark.parametrize("in_raw", [False, True])
def test_off_cpu_summaries_keep_out_of_the_duration(path, in_raw):
    data = with_app(Event(fields=WITH_ID), Event("offcpu-time", config=10, fields=WITH_ID | RAW * in_raw))
    data.sample(7, APP, time=1000)
    data.sample(7, APP, time=3000)
    chain = [IN_USER, APP + 1, APP + 0x21]
    if in_raw:
        raw = data.pack("ii", 7, 7) + data.words([900, 3, *chain])
        data.sample(0, 0, chain=[], event=1, time=2**64 - 2**32, raw=raw)
    else:
        data.sample(7, APP + 1, chain=chain, period=900, event=1, time=2**64 - 2**32)
    assert stacks(data.save(path), "--event", "off-cpu") == {app(0x20, 1): 900}
    assert report("info", path)["duration_ns"] == 2000


def test_other_tracepoints_are_events_and_markers_with_their_fields(path):
    data = with_app(Event("", 2, 5, USUAL_FIELDS | RAW))
    data.tracepoints("files", "name: open\nID: 5\n\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;\n"
                     "\tfield:short result;\toffset:12;\tsize:2;\tsigned:1;\n")
    data.sample(7, APP, period=1, raw=data.pack("8xIh", 4 << 16 | 14, -2) + b"/ab\0")
    assert totals(data.save(path)) == {"files:open": (1, 1)}
    assert "path=/ab result=-2" in profkit("convert", path, "--to", "chrome", "-o", "-")


def test_an_old_stream_names_events_that_share_a_config(path):
    data = PerfData(Event("", 0, 0, WITH_ID), Event("", 1, 0, WITH_ID))
    for name in "cycles:u", "cpu-clock:u":
        data.records.append(data.framed(65, data.words([0]) + terminated(name).ljust(64, b"\0")))
    data.sample(7, APP, period=3)
    data.sample(7, APP, period=5, event=1)
    assert totals(data.save(path, pipe=True)) == {"cycles:u": (1, 3), "cpu-clock:u": (1, 5)}


# --- simpleperf

def test_androids_labelled_memory_keeps_its_label(path):
    data = PerfData()
    data.features[129] = terminated("simpleperf_version") + terminated("1")
    data.mmap(7, APP, 0x1000, "[anon:dalvik-jit-code-cache]")
    data.sample(7, APP)
    assert costs(data.save(path), "--by", "module", key="module") == {"[anon:dalvik-jit-code-cache]": 1000}


@pytest.mark.parametrize("as_messages", [False, True])
def test_simpleperf_names_its_events_and_functions_itself(path, as_messages):
    data = PerfData(Event("", 0, fields=IP | TID | PERIOD | CALLCHAIN))
    data.features[129] = terminated("event_type_info") + terminated("cpu-cycles,0,0")
    if as_messages:
        entry = (field(1, b"/lib.so") + field(2, 2) + field(3, 64) + field(4, message(80, 16, b"_Z1fv"))
                 + field(4, message(96, 16, b"main")) + field(6, message(16)))
    else:
        entry = (terminated("/lib.so") + data.pack("IQI", 2, 64, 2) + data.pack("QI", 80, 16) + terminated("_Z1fv")
                 + data.pack("QI", 96, 16) + terminated("main") + data.pack("Q", 16))
    data.features[132 if as_messages else 128] = data.pack("I", len(entry)) + entry
    data.mmap(7, APP, 0x1000, "/lib.so")
    data.records.append(data.pack("IHH", 32775, 1, 8) + bytes(65536))
    data.sample(7, APP + 32, [APP + 48])
    assert stacks(data.save(path)) == {("main", "f()"): 1000} and list(totals(path)) == ["cpu-cycles"]
