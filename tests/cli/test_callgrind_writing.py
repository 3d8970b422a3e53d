"""Writing callgrind files: what viewers show of them, and what reading them back gives."""
import random
import re
from collections import Counter

import pytest
from code_capture import LOAD_ADDRESS, PID, Program
from kcachegrind import Graph, annotate_costs, annotate_rows, loader_messages, real, run_callgrind
from support import DATA, costs, profkit, record, refusal, report, tool

FIXTURES = DATA / "callgrind"
PROGRAM = DATA / "programs" / "recursion.c"


def converted(source, folder, *options, name="out.callgrind"):
    profkit("convert", source, "-o", folder / name, *options)
    return folder / name


def from_stacks(stacks, folder):
    (folder / "in.folded").write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    return converted(folder / "in.folded", folder)


def from_text(text, folder):
    (folder / "in").write_bytes(text if isinstance(text, bytes) else text.encode())
    return converted(folder / "in", folder)


def naive_costs(stacks):
    self_cost, inclusive = Counter(), Counter()
    for stack, count in stacks.items():
        frames = stack.split(";")
        self_cost[frames[-1]] += count
        inclusive.update(dict.fromkeys(frames, count))
    return dict(self_cost), dict(inclusive)


def assert_exact_everywhere(stacks, folder):
    path = from_stacks(stacks, folder)
    self_cost, inclusive = naive_costs(stacks)
    total = sum(stacks.values())
    assert f"\nsummary: {total}\n" in path.read_text()
    graph = Graph(path)
    assert dict(+graph.self_cost) == costs(path) == self_cost
    for shown in graph.inclusive(), annotate_costs(path, "--inclusive=yes"):
        assert real(shown) == inclusive
        assert shown["(all)"] == max(shown.values()) == total
    assert costs(path, value="inclusive") == inclusive


def rows(path, *options):
    return sorted(report("top", path, *options)["rows"], key=repr)


@pytest.mark.parametrize("stacks", [
    {"main;f;f;f;f;f": 1, "main": 9},
    {"main;a;b;a;b;c": 1},
    {"main;f": 3, "f": 7},
    {"main;a;b": 1, "main;b;a": 1},
    {"f;f": 2},
    {"a;b": 2, "b;a": 3},
], ids=["direct", "mutual", "broken", "both orders", "recursive root", "cycle of roots"])
def test_inclusive_costs_are_exact_in_viewers(stacks, tmp_path):
    assert_exact_everywhere(stacks, tmp_path)


@pytest.mark.parametrize("seed", range(6))
def test_random_recursive_stacks_give_the_naive_costs(seed, tmp_path):
    chance = random.Random(seed)
    names = [f"f{i}" for i in range(3 + seed * seed * 3)]
    stacks = {";".join(chance.choices(names, k=chance.randint(1, 12))): chance.randint(1, 10 ** chance.randint(0, 9))
              for _ in range(150)}
    assert_exact_everywhere(stacks, tmp_path)


def test_the_lightest_call_of_a_cycle_gets_the_stubs(tmp_path):
    path = from_stacks({"main;b;c;a": 1, "main;a;b;c": 100, "main;c;a": 1}, tmp_path)
    calls = {ends: cost for ends, (_, cost) in Graph(path).calls.items() if "'" in "".join(ends)}
    assert calls == {("c", "a'cycle"): 2, ("c'caller", "a"): 2, ("(all)", "c'caller"): 0}


def test_reading_back_shows_no_root_no_stubs_and_no_calls(tmp_path):
    path = from_stacks({"main;a;b": 1, "main;b;a": 2}, tmp_path)
    assert {(row["function"], row["samples"], row["calls"]) for row in rows(path)} == {
        ("main", 0, None), ("a", 2, None), ("b", 1, None)}
    assert rows(converted(path, tmp_path, name="again.callgrind")) == rows(path)


def test_functions_named_like_the_root_and_the_stubs_stay_themselves(tmp_path):
    stacks = {"(all);a;b": 1, "b;a;a'cycle;b'cycle": 2, "a'caller;b'caller;???": 4, "(1) x;(2)": 8}
    path = from_stacks(stacks, tmp_path)
    assert rows(path) == rows(tmp_path / "in.folded")
    Graph(path).inclusive()


COLLIDING = """events: Ir
ob=/bin/app
fl=/one/util.c
fn=init
1 1
fl=/two/util.c
fn=init
1 8
ob=/lib/libx.so
fn=init
1 4
ob=/other/libx.so
fn=init
1 2
"""


def test_functions_that_viewers_would_merge_get_names_of_their_own(tmp_path):
    path = from_text(COLLIDING, tmp_path)
    assert Graph(path).self_cost == {"init": 8, "init [libx.so]": 4, "init [libx.so] #2": 2, "init #2": 1}
    assert sorted(annotate_rows(path, "--inclusive=yes").values()) == [1, 2, 4, 8, 15]
    assert rows(path) == rows(tmp_path / "in")


def test_names_with_any_bytes_stay_on_their_line_and_read_back(tmp_path):
    path = from_text(b"events: a%41\nob=/x\x1b.so\nfl=\xff.c\n"
                     b"fn=a\rb\x01\xc3 100%25\n1 1\nfn=a\rb\x01\xc4 100%25\n1 2\n", tmp_path)
    assert all(line.isprintable() for line in path.read_bytes().decode().split("\n"))
    assert rows(path) == rows(tmp_path / "in")
    assert report("top", path)["event"] == "a%41"


INLINING = """positions: instr line
events: cpu(ms)
fl=main.c
fn=main
0x10 9 1
cfn=f
calls=0 0 0
0x14 10 3
cfn=f
calls=0 0 0
0x18 20 7
fn=f
0x40 30 4
fi=vector.h
0x44 5 6
"""


def test_calls_stay_on_their_lines(tmp_path):
    call_lines = Graph(from_text(INLINING, tmp_path)).call_lines
    assert (call_lines["main", 10, "f"], call_lines["main", 20, "f"]) == (3, 7)


def test_inlined_lines_do_not_count_twice_in_callgrind_annotate(tmp_path):
    path = from_text(INLINING, tmp_path)
    assert annotate_costs(path, "--inclusive=yes") == {"(all)": 11, "main": 11, "f": 10}
    assert annotate_rows(path)["vector.h", "f"] == 6
    assert rows(path, "--by", "line") == rows(tmp_path / "in", "--by", "line")


@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.iterdir()))
def test_a_graph_reads_back_unchanged(name, tmp_path):
    path = converted(FIXTURES / name, tmp_path)
    events = report("info", FIXTURES / name)["events"]
    assert report("info", path)["events"] == events
    for event in events[:2]:
        assert rows(path, "--event", event["name"]) == rows(FIXTURES / name, "--event", event["name"])


def test_formulas_and_uncounted_calls_read_back(tmp_path):
    source = FIXTURES / "valgrind.callgrind"
    path = converted(source, tmp_path)
    assert costs(path, "--event", "Accesses") == {"main": 11, "is_even": 60, "is_odd": 30, "write": 30}
    assert costs(path, value="calls") == {"is_even": 6, "is_odd": 5}
    assert Graph(path).calls["main", "is_even"] == [1, 400]


def test_a_functions_calls_to_itself_do_not_inflate_it(tmp_path):
    path = converted(FIXTURES / "xdebug3.out", tmp_path)
    assert annotate_costs(path, "--inclusive=yes") == {"(all)": 300, "{main}": 300, "walk": 100}


def test_coverage_keeps_entry_counts_and_lines_that_never_ran(tmp_path):
    path = from_text("SF:a.c\nFN:1,used\nFN:5,unused\nFNDA:3,used\nFNDA:0,unused\n"
                     "DA:1,3\nDA:2,30\nDA:5,0\nend_of_record\n", tmp_path)
    assert Graph(path).calls["(all)", "used"] == [3, 33]
    for key in "function", "line":
        assert rows(path, "--by", key) == rows(tmp_path / "in", "--by", key)


def test_a_stored_baseline_opens_whole():
    """Files that users keep must stay readable: never write this fixture again."""
    path = FIXTURES / "written.callgrind"
    info = report("info", path)
    assert (info["samples"], info["lost"], info["partial"]) == (10, 2, True)
    assert [(event["name"], event["unit"], event["samples"], event["total"]) for event in info["events"]] == [
        ("cpu-clock", "ns", 10, 10000)]
    assert {(row["function"], row["symbol"], row["module"], row["self"], row["inclusive"], row["samples"])
            for row in rows(path)} == {
        ("main", "main", "app", 1000, 8000, 1),
        ("parse(int)", "_Z5parsei", "app", 2000, 7000, 2),
        ("expand(int)", "_Z6expandi", "app", 4000, 6000, 4),
        ("init", "init", "app", 1000, 1000, 1),
        ("init", "init", "libz.so.1", 2000, 2000, 2)}
    assert costs(path, "--by", "line", key="line") == {9: 1000, 21: 2000, 31: 3000, 5: 1000, 3: 1000, 4: 2000}


def test_every_cut_of_our_own_file_is_refused(tmp_path):
    text = converted(FIXTURES / "valgrind.callgrind", tmp_path).read_bytes()
    for end in [*range(20, len(text), 53), len(text) - 2, len(text) - 5]:
        refusal("top", "-", input=text[:end], text=False)


def test_our_own_file_is_refused_when_changed_or_newer(tmp_path):
    text = from_stacks({"main;f": 31}, tmp_path).read_text()
    assert "do not add up" in refusal("top", "-", input=text.replace("\n0 31\n", "\n0 30\n"))
    assert "use a newer profkit" in refusal("top", "-", input=text.replace("#: format 1", "#: format 2"))


def test_the_partial_mark_survives(tmp_path):
    (tmp_path / "cut").write_text((FIXTURES / "valgrind.callgrind").read_text().split("totals:")[0])
    assert report("info", converted(tmp_path / "cut", tmp_path, "--partial"))["partial"]


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """A valgrind run of two threads, with true recursion."""
    folder = tmp_path_factory.mktemp("counted")
    tool("gcc", "-O1", "-g", "-static", "-pthread", PROGRAM, "-o", folder / "program")
    options = "--separate-recs=1 --separate-threads=yes --combine-dumps=yes --dump-instr=yes"
    return run_callgrind(folder / "run", options, folder / "program")


def test_a_part_for_each_thread_reads_back_and_none_may_be_missing(counted, tmp_path):
    path = converted(counted, tmp_path, "--split", "thread", "--instructions")
    for key in "thread,function", "line", "address":
        assert rows(path, "--by", key) == rows(counted, "--by", key)
    assert "parts are missing" in refusal("top", "-", input=path.read_text().split("part: 2")[0])


@pytest.mark.parametrize("linking", ["-no-pie", "-fuse-ld=lld"])
def test_instructions_have_the_addresses_that_a_disassembler_shows(linking, tmp_path):
    (tmp_path / "calls.c").write_text("typedef int (*call)(); call one, many[99]; int leaf() { return 1; }"
                                      "int calls(call f, call *p, long i) { return leaf() + one() + f() + p[0]()"
                                      " + p[1]() + p[50]() + p[i]() + many[i + 1](); } int main() {}")
    tool("gcc", "-O1", "-fno-inline", linking, tmp_path / "calls.c", "-o", tmp_path / "calls")
    program = Program(tmp_path / "calls")
    listing = tool("objdump", "--disassemble=calls", "--no-show-raw-insn", program.path)
    code = [(int(address, 16), name) for address, name in re.findall(r"^ +(\w+):\t(\w+)", listing, re.M)]
    returns = {start: after for (start, name), (after, _) in zip(code, code[1:]) if name in ("call", "bl", "blr")}
    leaf, data = program.symbols["leaf"].start, program.mapped()
    for address in returns.values():
        data.sample(PID, LOAD_ADDRESS + leaf, [LOAD_ADDRESS + address])
    text = converted(data.save(tmp_path / "perf.data"), tmp_path, "--instructions").read_text()
    assert f"\n{leaf:#x} 0 " in text and len(returns) >= 7
    assert {int(site, 16) for site in re.findall(fr"^calls=\d+ {leaf:#x} 0\n(\w+)", text, re.M)} == set(returns)


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampled")
    tool("gcc", "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", PROGRAM, "-o", folder / "program")
    return record(folder / "perf.data", "-e cpu-clock -e page-faults -F 4000 -g --sample-cpu", folder / "program", "32")


def test_a_perf_recording_reads_back_with_every_cost(sampled, tmp_path):
    path = converted(sampled, tmp_path)
    assert report("info", path)["events"] == report("info", sampled)["events"]
    for event in "cpu-clock", "page-faults":
        assert rows(path, "--event", event) == rows(sampled, "--event", event)
    inclusive = costs(sampled, value="inclusive")
    assert Graph(path).inclusive()["fibonacci"] == inclusive["fibonacci"]
    assert annotate_costs(path, "--inclusive=yes")["fibonacci"] == inclusive["fibonacci"]
    by_cpu = converted(sampled, tmp_path, "--split", "cpu", name="cpus.callgrind")
    assert rows(by_cpu, "--by", "cpu,function") == rows(sampled, "--by", "cpu,function")


@pytest.mark.viewer
def test_kcachegrind_loads_our_files_without_a_message(counted, tmp_path):
    assert loader_messages(converted(counted, tmp_path, "--split", "thread", "--instructions")) == []
    assert loader_messages(converted(FIXTURES / "written.callgrind", tmp_path)) == []


@pytest.mark.parametrize("command", ["./app 10", "./link-to-it"])
def test_the_main_module_is_found_and_kept(command, tmp_path):
    path = from_text((FIXTURES / "valgrind.callgrind").read_text().replace("./app 10", command), tmp_path)
    text = converted(path, tmp_path, name="again.callgrind").read_text()
    assert text.count("#: main\n") == 1 and "#: main\nob=(1) /src/app\n" in text
