"""Reading and writing pprof files."""
import gzip
import re

import pytest

from pprof_files import Pprof, address_of, field, message, pprof, pprof_top
from support import DATA, attempt, costs, profkit, record, refusal, report, tool

SCRIPT = DATA / "perf-script" / "server.txt"
BASELINE = DATA / "pprof" / "format-1.pb.gz"

GO_PROGRAM = """package main
import ("context"; "os"; "runtime"; "runtime/pprof")
var kept [][]byte
func mix(x uint64) uint64 { return x*x ^ x>>7 }
//go:noinline
func spin(n int) (x uint64) { for i := 0; i < n; i++ { x = mix(x + uint64(i)) }; return }
func allocate(depth int) { kept = append(kept, make([]byte, 5000)); if depth > 0 { allocate(depth - 1) } }
func main() {
    runtime.MemProfileRate = 1
    cpu, _ := os.Create("cpu.pb.gz")
    pprof.StartCPUProfile(cpu)
    pprof.Do(context.Background(), pprof.Labels("job", "a"), func(context.Context) { spin(150000000) })
    pprof.StopCPUProfile()
    allocate(9)
    runtime.GC()
    heap, _ := os.Create("heap.pb.gz")
    pprof.WriteHeapProfile(heap)
}
"""


def both_costs(*args):
    return [costs(*args, value=value) for value in ("self", "inclusive")]


def convert(source, target, *options):
    profkit("convert", source, "-o", target, *options)
    return target


def events(path):
    return {each["name"]: (each["unit"], each["samples"], each["total"]) for each in report("info", path)["events"]}


@pytest.mark.unsanitized
def test_profiles_of_a_go_program_agree_with_pprof(tmp_path):
    (tmp_path / "work.go").write_text(GO_PROGRAM)
    tool("env", f"GOCACHE={tmp_path}/cache", "CGO_ENABLED=0", "go", "run", "work.go", cwd=tmp_path)
    cpu, heap = tmp_path / "cpu.pb.gz", tmp_path / "heap.pb.gz"
    assert both_costs(cpu, "--inline") == pprof_top(cpu)
    assert both_costs(cpu) == pprof_top(cpu, "-noinlines")
    assert "main.spin" in costs(cpu)
    for event in ("alloc_space", "inuse_space"):
        assert both_costs(heap, "--inline", "--event", event) == pprof_top(heap, f"-sample_index={event}", unit="B")
    assert re.search(r"job: Total.*\n.*: a\n", pprof("-tags", convert(cpu, tmp_path / "again.pb.gz")))


@pytest.mark.parametrize("packed", [True, False])
def test_every_sample_type_is_an_event_and_the_last_is_the_default(tmp_path, packed):
    file = Pprof("samples/count", "cpu/nanoseconds", packed=packed).sample("main;f", 1, 900).sample("main;g", 2, 100)
    path = file.save(tmp_path / "a")
    assert events(path) == {"samples": ("count", 3, 3), "cpu": ("ns", 3, 1000)}
    assert report("info", path)["samples"] == 3
    assert (costs(path), costs(path, value="samples")) == ({"f": 900, "g": 100}, {"f": 1, "g": 2})
    assert costs(file.add(14, "samples").save(path)) == {"f": 1, "g": 2}


def test_samples_are_unknown_without_a_column_for_them(tmp_path):
    assert report("info", Pprof("space/bytes").sample("f", 64).save(tmp_path / "a"))["samples"] is None


def test_inlined_lines_and_mangled_names(tmp_path):
    file = Pprof()
    location = file.location(("_Z4leafi", "leaf.h", 3), ("middle", "middle.h", 20), ("outer", "main.cc", 41))
    path = file.sample([location], 5).save(tmp_path / "a")
    for path in (path, convert(path, tmp_path / "again.pb.gz")):
        assert costs(path) == {"outer": 5}
        assert both_costs(path, "--inline") == [{"leaf(int)": 5}, {"leaf(int)": 5, "middle": 5, "outer": 5}]
        rows = report("top", path, "--inline", "--by", "line")["rows"]
        assert {(row["file"], row["line"]) for row in rows} == {("leaf.h", 3), ("middle.h", 20), ("main.cc", 41)}


def test_labels_give_threads_and_processors(tmp_path):
    file = Pprof().sample("f", 1, pid=7, tid=8, thread_comm="DOM Worker 2", cpu=0).sample("f", 2, pid=7, tid="9", cpu=3)
    path = file.save(tmp_path / "a")
    assert costs(path, "--by", "thread", key="tid") == {8: 1, 9: 2}
    assert costs(path, "--by", "cpu", key="cpu") == {0: 1, 3: 2}
    assert costs(path, "--thread", "DOM Worker 2") == {"f": 1}


def test_other_labels_group_samples_in_any_order(tmp_path):
    file = Pprof().sample("f", 1, job="a", bytes=64).sample("g", 2, bytes=64, job="a").sample("f", 4, cpu="fast")
    path = file.save(tmp_path / "a")
    for path in (path, convert(path, tmp_path / "again.pb.gz")):
        groups = costs(path, "--by", "labels", key="labels")
        assert {tuple(re.findall(r"\w+=\w+", labels)): cost for labels, cost in groups.items()} == {
            ("bytes=64", "job=a"): 3, ("cpu=fast",): 4}


def test_addresses_are_named_from_the_binary(tmp_path):
    (tmp_path / "a.c").write_text("int hot(void) { return 1; }\nint main(void) { return hot(); }\n")
    tool("gcc", "-g", "-fPIE", "-pie", "a.c", cwd=tmp_path)
    hot = address_of("hot", tmp_path / "a.out")
    file = Pprof()
    mapping = file.mapping(0x555500001000, 0x555500002000, 0x1000, tmp_path / "a.out")
    file.sample([file.location(mapping=mapping, address=0x555500000000 + hot + 1)], 4)
    file.sample([file.location(address=0x1234)], 1)
    assert costs(file.save(tmp_path / "a")) == {"hot": 4, "[unknown]+0x1234": 1}


def test_drop_frames_prunes_as_pprof_does(tmp_path):
    file = Pprof().add(7, "malloc|tc_.*").add(8, "tc_kept")
    for stack, count in [("main;f;malloc;refill", 1), ("malloc;main;tc_new", 2), ("main;tc_kept", 4), ("malloc", 8)]:
        file.sample(stack, count)
    inlined = file.location(("refill", "", 1), ("tc_inline", "", 2), ("g", "", 3))
    file.sample([inlined, file.location(("main", "", 0))], 16)
    path = file.save(tmp_path / "a")
    assert costs(path, "--self", "--inline") == {"f": 1, "main": 2, "tc_kept": 4, "malloc": 8, "g": 16}
    assert both_costs(path, "--inline") == pprof_top(path, unit="count")


def test_negative_values_never_become_huge_costs(tmp_path):
    path = Pprof("alloc_space/bytes", "inuse_space/bytes").sample("f", 64, -32).save(tmp_path / "a")
    assert list(events(path)) == ["alloc_space"] and "`inuse_space` is left out" in attempt("top", path).stderr
    assert "profkit diff" in refusal("top", Pprof().sample("f", -1).save(path))


@pytest.mark.parametrize("damage, cause", [
    (lambda file: file.sample([99], 1), "location 99 is used here"),
    (lambda file: file.sample("f", 1, 2), "2 values for 1 sample types"),
    (lambda file: file.add(5, message(50, 77)), "string 77 is used here"),
    (lambda file: file.add(4, message(50, 0, 0, message(60))), "function 60 is used here"),
    (lambda file: file.add(5, message(3)), "reserved or taken"),
    (lambda file: file.add(13, "#profkit format 2"), "upgrade profkit"),
])
def test_damage_is_named(tmp_path, damage, cause):
    assert cause in refusal("top", damage(Pprof().sample("main", 1)).save(tmp_path / "a"))


def test_a_file_without_samples_says_so(tmp_path):
    assert "no samples" in refusal("top", Pprof().save(tmp_path / "a"))


def test_a_baseline_that_is_cut_between_samples_is_noticed(tmp_path):
    written = profkit("convert", "-", "--to", "pprof", "-o", "-", input=b"a;b 1\na;c 2\n")
    whole = gzip.decompress(written)
    cut = whole[:-len(field(2, message(b"12", b"3")))]
    assert "before its last sample; use --partial" in refusal("top", "-", input=cut).decode()
    assert costs("-", "--partial", input=cut) == {"b": 1}
    (tmp_path / "cut").write_bytes(cut)
    again = convert(tmp_path / "cut", tmp_path / "again.pb.gz", "--partial")
    assert report("info", again)["partial"] and "Partial" in pprof("-top", again)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return convert(SCRIPT, tmp_path_factory.mktemp("pprof") / "server.pb.gz")


def assert_same_profile(copy, source):
    for event in events(source):
        for keys in ("function", "function,line --inline", "module,process,thread,cpu --no-idle"):
            arguments = ["--event", event, "--by", *keys.split()]
            ours, theirs = (attempt("top", path, *arguments, "--format", "csv").stdout for path in (copy, source))
            assert sorted(ours.splitlines()) == sorted(theirs.splitlines())
    ours, theirs = report("info", copy), report("info", source)
    for key in ("samples", "lost", "cpus", "duration_ns", "partial", "events", "machine", "health", "modules"):
        assert ours[key] == theirs[key]
    assert report("top", copy)["event"] == report("top", source)["event"]


def test_reading_back_gives_the_same_reports(written):
    assert_same_profile(written, SCRIPT)


def test_a_stored_baseline_of_format_1_opens_whole():
    """Never write this fixture again: it stands for the files that users keep."""
    assert_same_profile(BASELINE, SCRIPT)
    assert events(BASELINE) == {"cpu-clock": ("ns", 5, 1500000), "sched:sched_switch": ("count", 2, 2),
                                "off-cpu": ("ns", 1, 300000000), "sched:sched_waking": ("count", 1, 1)}
    assert costs(BASELINE, "--no-idle") == {"parse(char const*)": 900000, "vfs_write": 250000, "inflate": 100000}
    assert costs(BASELINE, "--by", "cpu", key="cpu") == {0: 1150000, 1: 350000}


def test_writing_what_was_read_back_loses_nothing(written, tmp_path):
    assert pprof("-traces", convert(written, tmp_path / "again.pb.gz")) == pprof("-traces", written)


def test_pprof_shows_our_costs_and_labels(written):
    assert pprof_top(written) == both_costs(SCRIPT, "--inline")
    assert pprof_top(written, "-noinlines") == both_costs(SCRIPT)
    for key, value in [("thread", "DOM Worker 2"), ("cpu", "0")]:
        assert pprof_top(written, "-noinlines", f"-tagfocus={key}={value}")[0] == costs(SCRIPT, f"--{key}", value)
    assert "File: server\n" in pprof("-top", written)


def test_a_file_that_pprof_has_rewritten_keeps_its_costs(written, tmp_path):
    pprof("-proto", f"-output={tmp_path}/theirs.pb.gz", written)
    assert both_costs(tmp_path / "theirs.pb.gz") == both_costs(SCRIPT)


def test_invalid_utf8_is_repaired():
    written = profkit("convert", "-", "--to", "pprof", "-o", "-", input=b"main;caf\xc3 1\n")
    assert "caf\ufffd".encode() in gzip.decompress(written)


def test_static_functions_of_one_name_stay_two_after_the_binary_is_gone(tmp_path):
    (tmp_path / "part.c").write_text("static void work(void) { for (volatile int i = 0; i < 30000000; i++); }\n"
                                     "void NAME(void) { work(); }\n")
    (tmp_path / "main.c").write_text("void a(void), b(void);\nint main(void) { a(); b(); }\n")
    for name in "ab":
        tool("gcc", "-g", "-c", f"-DNAME={name}", "part.c", "-o", f"{name}.o", cwd=tmp_path)
    tool("gcc", "-g", "main.c", "a.o", "b.o", cwd=tmp_path)
    data = record(tmp_path / "perf.data", "-e cpu-clock:u -g", tmp_path / "a.out")
    before = report("top", data)["rows"]
    baseline = convert(data, tmp_path / "base.pb.gz")
    (tmp_path / "a.out").unlink()
    assert [row["function"] for row in before[:2]] == ["work", "work"]
    assert sorted(map(str, report("top", baseline)["rows"])) == sorted(map(str, before))


def test_a_call_graph_keeps_its_self_costs_and_formulas(tmp_path):
    graph = tmp_path / "callgrind.out"
    graph.write_text("event: Sum = Ir + 10 * Dr\nevents: Ir Dr\n"
                     "fn=main\n1 10 1\ncfn=f\ncalls=2 5\n2 30 4\nfn=f\n5 30 4\n")
    stored = convert(graph, tmp_path / "a.pb.gz")
    assert both_costs(stored, "--event", "Sum") == [{"main": 20, "f": 70}, {"main": 90, "f": 70}]
    assert events(stored) == events(graph) and "Estimated" in pprof("-top", stored)


@pytest.mark.parametrize("runs", [0, 7])
def test_lines_that_never_ran_keep_their_rows(tmp_path, runs):
    source = tmp_path / "a.info"
    source.write_text(f"SF:a.c\nFN:1,f\nFN:5,g\nFNDA:0,f\nFNDA:{runs},g\nDA:1,0\nDA:2,0\nDA:5,{runs}\n"
                      "BRDA:2,0,0,-\nBRDA:2,0,1,-\nend_of_record\n")
    stored = convert(source, tmp_path / "a.pb.gz")

    def lines(path, event):
        return {row["line"]: row["self"] for row in report("top", path, "--by", "line", "--event", event)["rows"]}

    assert lines(stored, "executions") == {1: 0, 2: 0, 5: runs}
    for event in events(source):
        assert lines(stored, event) == lines(source, event)
    assert pprof_top(stored, unit="count")[0] == costs(source)


def test_a_comparison_has_a_sample_type_for_each_side(tmp_path):
    (tmp_path / "base").write_text("main;f 5\nmain;gone 2\n")
    (tmp_path / "new").write_text("main;f 9\nmain;added 1\n")
    both = tmp_path / "both.pb.gz"
    profkit("diff", tmp_path / "base", tmp_path / "new", "-o", both)
    assert pprof_top(both, unit="count")[0] == costs(both) == {"f": 9, "added": 1}
    assert pprof_top(both, "-sample_index=base", unit="count")[0] == {"f": 5, "gone": 2}


def test_a_function_without_lines_keeps_its_row(tmp_path):
    source = tmp_path / "a.info"
    source.write_text("SF:a.c\nFN:1,f\nFN:5,g\nFNDA:3,f\nFNDA:0,g\nDA:1,3\nend_of_record\n")
    rows = report("top", convert(source, tmp_path / "a.pb.gz"))["rows"]
    assert {row["function"]: row["self"] for row in rows} == {"f": 3, "g": 0}
