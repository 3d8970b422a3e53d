"""The Chrome trace export: its slices against the samples, and against what DevTools keeps of them."""
import gzip
import json
import random
import re
import struct
from collections import Counter, defaultdict

import pytest

from etl_scenes import MS, PID, TID, busy_machine, machine, user_stack
from perf_writer import CPU, ID, KERNEL, TID as WITH_TID, USUAL_FIELDS, Event, PerfData, padded, terminated
from support import DATA, ROOT, attempt, costs, profkit, refusal, skip, tool

ENGINE = ROOT / "build" / "devtools" / "node_modules" / "@paulirish" / "trace_engine"
NUDGE = 2**-11
WITH_ID = USUAL_FIELDS | ID
CODE, START = 0x10000, 1_700_000_000 * 10**9


class Trace:
    """Parses strictly, and checks what every viewer needs. `tracks` has (depth, name, start, length) by name."""

    def __init__(self, raw):
        self.document = json.loads(raw.decode(), parse_constant=pytest.fail)
        self.records = self.document["traceEvents"]
        assert "cat" not in self.records[0]
        self.processes = {r["pid"]: r["args"]["name"] for r in self.of("M") if r["name"] == "process_name"}
        threads = [r for r in self.of("M") if r["name"] == "thread_name"]
        self.threads = {(r["pid"], r["tid"]): r["args"]["name"] for r in threads}
        assert len({tid for _, tid in self.threads}) == len(threads)
        assert all(0 < pid < 2**31 and 0 < tid < 2**31 and name for (pid, tid), name in self.threads.items())
        assert all(tid == pid or tid not in self.processes for pid, tid in self.threads)
        self.slices, open_until = defaultdict(list), defaultdict(list)
        for record in self.of("X"):
            key, start, length = (record["pid"], record["tid"]), record["ts"], record["dur"]
            ends, earlier = open_until[key], self.slices[key]
            assert start >= (earlier[-1][2] if earlier else 0) and length > 0 and (start + length) % 0.125 == 0
            assert start % 0.125 in (0, NUDGE)
            while ends and ends[-1][0] <= start:
                # speedscope loses its place if a deeper slice of the same name ends at this very time.
                assert ends.pop() != (start, record["name"]) or not ends or ends[-1][0] > start
            assert not ends or start + length <= ends[-1][0]
            earlier.append((len(ends), record["name"], start, length))
            ends.append((start + length, record["name"]))
        self.tracks = {self.threads[key]: [(depth, name, start - start % 0.125, length + start % 0.125)
                                           for depth, name, start, length in slices]
                       for key, slices in self.slices.items()}

    def of(self, phase):
        return [record for record in self.records if record["ph"] == phase]

    def self_times(self, track):
        """By stack."""
        times, stack = Counter(), ()
        for depth, name, _, length in self.tracks[track]:
            stack = (*stack[:depth], name)
            times[stack] += length
            times[stack[:-1]] -= length
        return +times


def export(*args, **options):
    return Trace(profkit("convert", "--to", "chrome", *args, text=False, **options))


def notes(*args, **options):
    return attempt("convert", "--to", "chrome", "-o", "/dev/null", *args, **options).stderr


class Run(PerfData):
    """A stack is a string with a letter for each function, outermost first. Times are microseconds."""

    def __init__(self, *events):
        super().__init__(*events)
        for letter in range(ord("a"), ord("z") + 1):
            self.function(chr(letter), chr(letter))
        self.comm(7, "app", time=0)

    def function(self, letter, name):
        symbol = self.pack("QIHH", CODE + 16 * ord(letter), 16, 1, 0) + padded(terminated(name))
        self.record(17, symbol, time=0)

    def at(self, time, stack, length=10, pid=7, **options):
        leaf, *callers = (CODE + 16 * ord(letter) + 4 for letter in reversed(stack))
        self.sample(pid, leaf, callers, round(length * 1000), KERNEL, time=START + round(time * 1000), **options)

    def turn(self, time, pid, out, **options):
        self.switch(pid, out, time=START + time * 1000, **options)

    def export(self, *args):
        return export("-", *args, input=self.as_file())


def run_of(*samples, events=()):
    run = Run(*events)
    for sample in samples:
        run.at(*sample)
    return run


def test_neighbours_share_slices_and_a_gap_closes_them():
    trace = run_of((0, "mf"), (10, "mf"), (20, "mgf"), (30, "m"), (100, "mf")).export()
    assert trace.tracks["app"] == [(0, "m", 0, 40), (1, "f", 0, 20), (1, "g", 20, 10), (2, "f", 20, 10),
                                   (0, "m", 100, 10), (1, "f", 100, 10)]
    assert trace.threads[7, 7] == trace.processes[7] == "app"
    assert trace.document["otherData"]["origin_ns"] == str(START)


def test_jitter_neither_splits_a_slice_nor_changes_its_length():
    assert run_of((0, "m"), (13, "m"), (19, "m"), (21, "m"), (41, "m")).export().tracks["app"] == [(0, "m", 0, 50)]


def test_a_slice_starts_a_nudge_after_a_deeper_one_of_its_name():
    slices = run_of((0, "mgf"), (10, "mfh"), (20, "mg")).export().slices[7, 7]
    assert slices[3:] == [(1, "f", 10 + NUDGE, 10 - NUDGE), (2, "h", 10 + NUDGE, 10 - NUDGE), (1, "g", 20, 10)]


def random_run(seed):
    rng, run, weights = random.Random(seed), Run(), defaultdict(Counter)
    for tid in 8, 9, 10:
        run.comm(7, f"worker {tid}", tid, time=0)
        tick, stack = rng.randrange(50), "m"
        for _ in range(300):
            tick += rng.choice([1] * 8 + [2, 30])
            stack = stack[:rng.randint(0, 8)] + "".join(rng.choices("fgh", k=rng.randint(0, 3))) or "m"
            run.at(tick * 10.125 + rng.uniform(0, 9), stack, 10.125, tid=tid, cpu=tid)
            weights[f"worker {tid}"][tuple(stack)] += 10.125
    return run, weights


@pytest.mark.parametrize("seed", range(5))
def test_slices_nest_and_each_stack_lasts_as_long_as_its_samples_weigh(seed):
    run, weights = random_run(seed)
    trace = run.export()
    for track, expected in weights.items():
        assert trace.self_times(track) == expected
    assert trace.self_times("CPU 8") == {("app: worker 8 (8)",): 300 * 10.125}


def test_samples_are_put_in_time_order():
    text = "".join(f"app 7 {time}: 1000 cpu-clock:\n\t1 {name} (/app)\n\n"
                   for time, name in [("1.000002", "c"), ("1.000000", "a"), ("1.000001", "b")])
    assert export("-", input=text.encode()).tracks["app"] == [(0, "a", 0, 1), (0, "b", 1, 1), (0, "c", 2, 1)]


def test_samples_that_overlap_are_cut_and_a_note_says_so():
    run = run_of(*((time, "fg"[time % 2]) for time in range(20)))
    assert sum(run.export().self_times("app").values()) == 49
    assert b"76% less than their weight" in notes("-", input=run.as_file())


def test_a_processor_shows_what_ran_there():
    run = Run()
    run.comm(9, "other", time=0)
    for time, pid, cpu in (0, 7, 0), (0, 9, 1), (10, 7, 0), (10, 0, 1), (20, 9, 0), (20, 7, 1):
        run.at(time, "m", pid=pid, cpu=cpu)
    tracks = run.export().tracks
    assert tracks["CPU 0"] == [(0, "app (7)", 0, 20), (0, "other (9)", 20, 10)]
    assert tracks["CPU 1"] == [(0, "other (9)", 0, 10), (0, "app (7)", 20, 10)]


def test_there_is_no_processor_track_if_the_cpu_was_not_recorded():
    assert list(run_of((0, "m"), events=[Event(fields=USUAL_FIELDS & ~CPU)]).export().tracks) == ["app"]


def test_the_counter_gives_the_number_of_busy_processors():
    run = Run()
    for time in range(0, 4000, 10):
        run.at(time, "m")
        run.at(time, "m", pid=9 if time < 2000 else 0, cpu=1)
    points = run.export().of("C")
    assert {point["name"] for point in points} == {"CPUs in use"}
    assert all(point["args"]["value"] == pytest.approx(2, rel=0.06) for point in points if point["ts"] < 1700)
    assert all(point["args"]["value"] == pytest.approx(1, rel=0.06) for point in points[:-1] if point["ts"] > 2000)
    assert points[-1]["args"]["value"] == 0 and points[-1]["ts"] == pytest.approx(4000, abs=1)


def test_idle_and_unknown_threads_are_kept_apart_by_processor():
    for events, pid, names, root in ((), 0, "swapper (0)", ("(idle)",)), \
                                    ([Event(fields=USUAL_FIELDS & ~WITH_TID)], 7, "[unknown]", ()):
        run = Run(*events)
        run.at(0, "f", pid=pid, cpu=0)
        run.at(1, "g", pid=pid, cpu=1)
        trace = run.export()
        assert trace.self_times(f"{names} [CPU 0]") == {(*root, "f"): 10}
        assert trace.self_times(f"{names} [CPU 1]") == {(*root, "g"): 10}


def test_a_number_that_is_used_again_gets_a_track_of_its_own():
    run = run_of((0, "f"))
    run.fork(1, 7, time=START + 50_000)
    run.comm(7, "later", time=START + 60_000)
    run.at(100, "g")
    run.at(100, "h", pid=10_000_000)
    trace = run.export()
    assert trace.tracks["app"] == [(0, "f", 0, 10)] and trace.tracks["later (7)"] == [(0, "g", 100, 10)]
    assert {"app", "later (7)"} < set(trace.processes.values())


def two_events():
    run = Run(Event("cycles", type=0, fields=WITH_ID), Event("page-faults", config=2, fields=WITH_ID))
    for time, stack, weight in (0, "mf", 1), (10, "mf", 9e6), (25, "mg", 5), (35, "mg", 5), (500, "m", 5):
        run.at(time, stack, weight)
    run.at(600, "mh", event=1)
    return run


def test_a_sample_that_weighs_no_time_lasts_until_the_next():
    trace = two_events().export()
    assert trace.tracks["app"] == [(0, "m", 0, 45), (1, "f", 0, 25), (1, "g", 25, 20), (0, "m", 500, 10)]
    assert trace.of("C")[0]["name"] == "cycles per second"


def test_each_event_has_its_own_tracks():
    assert two_events().export().self_times("app (7) [page-faults]") == {("m", "h"): 1000}
    assert set(two_events().export("--event", "page-faults").tracks) == {"app", "CPU 0"}


def test_the_twins_of_a_hybrid_cpu_are_drawn_once():
    run = Run(*(Event(f"cpu_{kind}/cycles/", type=0, fields=WITH_ID) for kind in ("core", "atom")))
    run.at(0, "f")
    run.at(10, "f", event=1)
    assert run.export().tracks == {"app": [(0, "f", 0, 20)], "CPU 0": [(0, "app (7)", 0, 20)]}


def test_switches_give_the_schedule():
    run = run_of((0, "m"))
    run.turn(0, 7, out=False)
    run.turn(25, 7, out=True, preempted=True)
    run.turn(40, 7, out=False, cpu=1)
    run.turn(45, 7, out=True, cpu=1)
    run.turn(70, 7, out=False)
    run.turn(71, 7, out=True)
    tracks = run.export().tracks
    assert tracks["app (7) [schedule]"] == [(0, "running on CPU 0", 0, 25), (0, "preempted", 25, 15),
                                            (0, "running on CPU 1", 40, 5), (0, "running on CPU 0", 70, 1)]
    assert tracks["CPU 1"] == [(0, "app (7)", 40, 5)]
    assert [slice[2:] for slice in tracks["app (7) [off-cpu]"]] == [(45, 25)]


def test_a_wait_is_shown_with_its_stack():
    trace = export("-", input=busy_machine().to_bytes())
    assert trace.tracks["worker (101) [off-cpu]"] == [(0, "ntdll.dll+0x100", 4000, 2000),
                                                      (1, "app.exe+0x60", 4000, 2000)]


def test_waits_without_times_are_laid_out_beside_the_timeline():
    run = Run(Event(fields=WITH_ID), Event("offcpu-time", config=10, fields=WITH_ID))
    run.at(0, "m")
    run.sample(7, 1, period=5000, time=2**64 - 2**32, event=1)
    tracks = run.export().tracks
    assert tracks["app"] == [(0, "m", 0, 10)]
    assert [slice[2:] for slice in tracks["offcpu-time (synthetic layout)"]] == [(0, 5)]


def crossing_markers():
    etl = machine()
    etl.stacked_sample(1 * MS, PID, TID, user_stack(0x10))
    for time, name, opcode in (1, "Outer", 1), (2, "Inner", 1), (3, "Inner", 2), (4, "Late", 1), (5, "Outer", 2), \
                              (6, "Late", 2), (7, "Paint", 0):
        etl.tracelogging(time * MS, "Shop", name, [("id", b"\x08", struct.pack("<I", time))], opcode=opcode, pid=PID,
                         tid=TID)
    return etl.to_bytes()


def test_markers_nest_where_they_can_and_float_where_they_cross():
    trace = export("-", input=crossing_markers())
    assert trace.tracks["worker (101) [markers]"] == [(0, "Shop/Outer", 1000, 4000), (1, "Shop/Inner", 2000, 1000)]
    (begin,), (end,), (instant,) = trace.of("b"), trace.of("e"), trace.of("I")
    assert (begin["name"], begin["id"], begin["ts"], end["ts"]) == (end["name"], end["id"], 4000, 6000)
    assert (instant["ts"], instant["args"]) == (7000, {"detail": "id=7"})


def test_markers_alone_make_a_trace():
    trace = export(DATA / "etw" / "markers.etl")
    assert trace.tracks == {"worker (101) [markers]": [(0, "Shop/Load", 4000, 3000)]} and len(trace.of("I")) == 4


def test_a_stack_that_is_too_deep_keeps_both_ends():
    run = run_of((0, "m" + "r" * 700 + "f"))
    assert run.export().self_times("app") == {("m", *"r" * 499, "(frames left out)", *"r" * 9, "f"): 10}
    assert b"511 slices at most" in notes("-", input=run.as_file())
    for depth in 511, 512:
        names = [record["name"] for record in export("-", input=b"r;" * (depth - 1) + b"f 1\n").of("X")]
        assert len(names) == 511 and ("(frames left out)" in names) == (depth > 511)


def test_costs_without_times_get_a_layout_that_is_labelled_synthetic():
    folded = b"main;f 2\nmain;g;f 5\nmain 1\n"
    trace = export("-", input=folded)
    assert trace.tracks == {"samples (synthetic layout, 1 us = 1)": [(0, "main", 0, 8), (1, "g", 0, 5), (2, "f", 0, 5),
                                                                     (1, "f", 5, 2)]}
    assert b"synthetic layout" in notes("-", input=folded)


def test_a_call_graph_keeps_its_self_costs():
    path = DATA / "callgrind" / "valgrind.callgrind"
    times = Counter()
    for stack, time in export(path).self_times("Ir (synthetic layout, 1 us = 1, estimated from calls)").items():
        times[stack[-1]] += time
    assert times == costs(path)


def test_huge_costs_are_scaled_to_stay_exact_in_a_double():
    trace = export("-", input=f"main;f {9 * 10**18}\nmain;g {10**18}\n".encode())
    times = trace.self_times("samples (synthetic layout, 1 us = 1,000,000,000)")
    assert times == {("main", "f"): 9e9, ("main", "g"): 1e9}


def test_a_capture_too_long_for_exact_times_is_refused():
    run = run_of((0, "f"), (27 * 86400 * 10**6, "g"))
    assert b"keep a part with --time" in refusal("convert", "-", "--to", "chrome", input=run.as_file())
    assert run.export("--time", "2332800..").tracks["app"] == [(0, "g", 0, 10)]


def test_any_name_stays_text():
    run = Run()
    run.comm(7, "größe".encode()[:3], time=0)
    names = [b'a"b', b"C:\\new\\table", b"\x01\n\x7f", b"</script>", b"\xff\xed\xa0\x80"]
    for index, name in enumerate(names):
        run.function(chr(ord("A") + index), name)
        run.at(10 * index, chr(ord("A") + index))
    assert [name for _, name, _, _ in run.export().tracks["gr\ufffd"]] == [n.decode(errors="replace") for n in names]


def test_min_duration_leaves_out_shorter_slices():
    run = run_of((0, "mf"), (10, "mf"), (20, "mg"))
    assert run.export("--min-duration", "20us").tracks["app"] == [(0, "m", 0, 30), (1, "f", 0, 20)]
    assert b"lower --min-duration" in refusal("convert", "-", "--to", "chrome", "--min-duration", "1s",
                                              input=run.as_file())


def test_a_trace_too_large_for_viewers_gets_a_note_with_a_cure_that_works():
    run = run_of(*((10 * index, "mA"[:1 + index % 2]) for index in range(1, 9600)))
    run.function("A", "long" * 15000)
    cure = re.search(rb"viewers .* --time .* --min-duration (\w+) .*\.gz", notes("-", input=run.as_file()))
    assert run.export("--min-duration", cure[1].decode()).tracks["app"] == [(0, "m", 0, 95990)]


def test_the_name_chooses_the_format_and_compression(tmp_path):
    profkit("convert", DATA / "etw" / "plain.etl", "-o", tmp_path / "out.json.gz")
    assert "worker" in Trace(gzip.decompress((tmp_path / "out.json.gz").read_bytes())).tracks


@pytest.mark.viewer
def test_devtools_keeps_every_slice(tmp_path):
    if not ENGINE.exists():
        skip("the DevTools trace engine is not installed; run .ci/install-trace-engine")
    known = "".join((ENGINE / f"models/trace/types/TraceEvents.{ending}").read_text() for ending in ("js", "d.ts"))
    chromes_names = sorted(set(re.findall(r"""['"]([A-Za-z][\w:.]+)['"]""", known)))
    assert "Paint" in chromes_names
    inputs = [random_run(0)[0].as_file(), two_events().as_file(), run_of((0, "r" * 700)).as_file(),
              busy_machine().to_bytes(), crossing_markers(), (DATA / "callgrind" / "valgrind.callgrind").read_bytes(),
              "".join(f"main;{name} 1\n" for name in chromes_names).encode()]
    paths = [tmp_path / f"{index}.json" for index in range(len(inputs))]
    for path, content in zip(paths, inputs):
        profkit("convert", "-", "-o", path, input=content)
    lines = tool("node", ROOT / "tests" / "viewers" / "devtools" / "slices.mjs", ENGINE, *paths).splitlines()
    for path, line in zip(paths, lines, strict=True):
        trace, threads = Trace(path.read_bytes()), [thread for thread in json.loads(line) if thread["slices"]]
        kept = {(thread["pid"], thread["tid"]): list(map(tuple, thread["slices"])) for thread in threads}
        assert kept == trace.slices
        assert all(thread["name"] == trace.threads[thread["pid"], thread["tid"]] for thread in threads)
