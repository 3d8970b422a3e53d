"""Reading callgrind files: the grammar, each writer's dialect, and fresh files of valgrind and Xdebug."""
import random
import re
import shutil

import pytest
from kcachegrind import annotate_costs, run_callgrind
from support import DATA, attempt, costs, profkit, refusal, report, skip, tool

FIXTURES = DATA / "callgrind"
VALGRIND_HEADER = "version: 1\ncreator: callgrind-3.19.0\npid: 7\ncmd: ./app\n"


@pytest.fixture
def written(tmp_path):
    def write(text, name="profile"):
        (tmp_path / name).write_text(text)
        return tmp_path / name
    return write


def by_line(path):
    rows = report("top", "--by", "line", path)["rows"]
    return {(row["file"], row["line"]): row["self"] for row in rows if row["self"]}


def events(*paths):
    return {event["name"]: event for event in report("info", *paths)["events"]}


def totals(*paths):
    return {name: event["total"] for name, event in events(*paths).items()}


@pytest.mark.parametrize("positions, lines", [
    ("line", "10 5\n+2 3\n* 1\n-1 4"),
    ("instr line", "0x400 10 5\n+8 +2 3\n-4 * 1\n* -1 4"),
    ("instr bb line", "0x400 0x400 10 5\n+8 * +2 3\n-4 +4 * 1\n* * -1 4"),
    ("line", "0xa 0x5\n12-14 3\n012   1 \n11:13\t4"),
])
def test_each_position_column_counts_from_its_own_last_value(written, positions, lines):
    path = written(f"positions: {positions}\nevents: Ir\nfl=a.c\nfn=f\n{lines}\n")
    assert by_line(path) == {("a.c", 10): 5, ("a.c", 12): 4, ("a.c", 11): 4}


def test_targets_of_calls_and_jumps_leave_the_position_alone(written):
    path = written("events: Ir\nfl=a.c\nfn=f\n10 1\ncfn=g\ncalls=1 +50\n+1 9\njfi=(2) b.h\njcnd=1/2 +70\n+1\n+1 2\n"
                   "fi=(2)\n+1 4\nfn=g\n+1 9\n")
    assert by_line(path) == {("a.c", 10): 1, ("a.c", 13): 2, ("b.h", 14): 4, ("a.c", 15): 9}


def test_inlined_files_do_not_start_a_function(written):
    path = written("events: Ir\nfl=a.c\nfn=f\n1 1\nfi=b.h\n2 2\ncfn=g\ncalls=1 7\n2 8\nfe=a.c\n3 4\n"
                   "fl=b.h\nfn=g\n7 8\n")
    rows = report("top", path)["rows"]
    assert {(row["function"], row["file"], row["self"], row["inclusive"]) for row in rows} == {
        ("f", "a.c", 7, 15), ("g", "b.h", 8, 8)}


def test_only_a_digit_after_a_parenthesis_is_an_id(written):
    path = written("events: Ir\nfn=(below main)\n0 1\nfn=(4000000000000) f'2\n0 2\nfn=(4000000000000)\n0 3\n"
                   "fn=(9)\n0 7\n")
    assert costs(path) == {"(below main)": 1, "f'2": 5, "[unknown]": 7}
    assert "never defined" in profkit("info", path)


def test_a_call_with_a_count_of_zero_is_no_self_cost():
    path = FIXTURES / "pprof.callgrind"
    assert costs(path) == {"main.main": 10, "write": 30}
    assert costs(path, value="inclusive") == {"main.main": 40, "write": 30}


def test_pprof_callees_are_in_the_object_of_their_own_block():
    rows = report("top", FIXTURES / "pprof.callgrind")["rows"]
    assert {(row["function"], row["module"], row["calls"]) for row in rows} == {
        ("main.main", "app", None), ("write", "libc.so.6", None)}
    assert events(FIXTURES / "pprof.callgrind")["cpu(ms)"]["unit"] == "ms"


def test_gperftools_hits_are_samples_and_not_calls(written):
    path = written("events: Hits\n\nfl=(1) a.cc\nfn=(1) main\ncfl=(1)\ncfn=f\ncalls=9 3\n8 9\n\nfl=(1)\nfn=f\n3 9\n")
    row = next(row for row in report("top", path)["rows"] if row["function"] == "f")
    assert (row["self"], row["samples"], row["calls"]) == (9, 9, None)


def test_old_xdebug_callees_find_their_file_and_appended_runs_add_up():
    path = FIXTURES / "xdebug2.out"
    rows = report("top", path)["rows"]
    assert {(row["function"], row["file"], row["self"], row["inclusive"]) for row in rows} == {
        ("{main}", "/www/index.php", 15, 65), ("php::strlen", "php:internal", 50, 50)}
    assert costs(path, value="calls") == {"php::strlen": 2}
    assert totals(path) == {"Time": 65, "Memory": 72}
    assert "negative costs" in profkit("info", path)


def test_lsprof_gives_files_with_fi_and_after_the_callee(written):
    path = written("events: Ticks\nsummary: 9\nfi=a.py\nfn=run\n1  2\ncfn=run\ncfi=b.py\ncalls=3 5\n1 7\n\n"
                   "fi=b.py\nfn=run\n5  7\n")
    assert costs(path, key="file", value="inclusive") == {"a.py": 9, "b.py": 7}


def test_yappi_names_come_before_their_files(written):
    path = written("creator: yappi\nevents: Ticks\nfl=(1) a.py\nfl=(2) b.py\nfn=(1) f\nfn=(2) g\nfn=(1) f\n"
                   "fl=(1)\nfn=(1)\n1 2\ncfl=(2)\ncfn=(2)\ncalls=1 0\n0 7\nfl=(2)\nfn=(2)\n5 7")
    assert costs(path, key="file") == {"a.py": 2, "b.py": 7}


def test_parts_may_have_different_events(written):
    path = written("part: 1\nevents: A B\nfn=(1) f\n1 1 2\npart: 2\nevents: C A\nfn=(1)\n1 4 8\n")
    assert totals(path) == {"A": 9, "B": 2, "C": 4}


def test_derived_events_are_worked_out(written):
    path = written("event: Later = 2 * Sum - B\nevent: Sum = A + 10 B : both\nevent: Loop = Loop + A\nevents: A B\n"
                   "fn=f\n1 1 2\ncfn=g\ncalls=1 1\n1 3 4\nfn=g\n1 3 4\n")
    assert costs(path, "--event", "Sum") == {"f": 21, "g": 43}
    assert costs(path, "--event", "Later", value="inclusive") == {"f": 122, "g": 82}
    assert "Loop" in refusal("top", path, "--event", "Loop")


def test_kcachegrinds_own_derived_events_are_offered():
    path = FIXTURES / "cachegrind.out"
    assert costs(path, "--event", "L1m") == {"main": 6, "sum": 31}
    assert costs(path, "--event", "CEst") == {"main": 30 + 60 + 400, "sum": 900 + 310 + 1100}


@pytest.mark.parametrize("text, complaint", [
    ("events: Ir\nfn=f\n1 2 3\n", "line 3: there are more costs"),
    ("events: Ir\nfn=f\n1 2.5\n", "line 3: cost 1 is no whole number"),
    ("events: Ir\nfn=f\n1 18446744073709551616\n", "line 3: cost 1 is no whole number"),
    ("events: Ir\nfn=f\n1 18446744073709551615\n2 1\n", "64 bits"),
    ("events: Ir\nfn=f\n1z 2\n", "line 3: this line does not start with the position"),
    ("events: Ir\nfn=f\ncalls=1 1\n1 2\n", "line 3: no \"cfn=\""),
    ("events: Ir\nfn=f\ncfn=g\ncalls=1 1\nfn=g\n1 2\n", "line 5: the cost of the call"),
    ("events: Ir\nfn=f\n1 2\n@@@\n", "line 4: this is no header"),
    ("events: Ir Ir\nfn=f\n1 2\n", "line 1: two columns"),
    ("events:\nfn=f\n", "line 1: \"events:\" names no event"),
    ("positions: page\nevents: Ir\n", "line 1: positions can only be"),
    ("creator: x\nfn=f\n1 2\n", "line 3: a cost comes before"),
    ("# callgrind format\n", "ends before its \"events:\""),
    ("events: Ir\nfn=f\n1 2\ncfn=g\ncalls=1 1\n", "--partial"),
])
def test_damage_is_refused_with_its_line(written, text, complaint):
    assert complaint in refusal("top", written(text))


@pytest.mark.parametrize("name", ["valgrind.callgrind", "cachegrind.out", "xdebug3.out"])
def test_a_file_without_its_closing_totals_was_cut(written, name):
    text = (FIXTURES / name).read_text()
    closing = max(text.rfind("\ntotals:"), text.rfind("\nsummary:"))
    assert totals(written(text.rstrip())) == totals(FIXTURES / name)
    for end in closing + 1, closing - 2, closing + 5:
        cut = written(text[:end])
        assert "--partial" in refusal("top", cut)
        assert report("info", "--partial", cut)["partial"]


@pytest.mark.parametrize("start", ["summary: 9\n", "ob=app\n", ""])
def test_a_file_made_by_hand_under_valgrinds_header_needs_no_totals(written, start):
    assert totals(written(VALGRIND_HEADER + f"events: Ir\n{start}fn=f\n1 2\n")) == {"Ir": 2}


def test_text_after_the_last_totals_is_passed_over(written):
    whole = VALGRIND_HEADER + "events: Ir\nsummary: 2\nob=app\nfn=f\n1 2\ntotals: 2\n"
    assert totals(written(whole + "All done!\n3 tests passed\n")) == {"Ir": 2}
    assert "no header, name or cost" in refusal("top", written(whole + "All done!\n" + whole))


@pytest.mark.parametrize("caches", ["", "desc: I1 cache: 32768 B\n"])
@pytest.mark.parametrize("arguments", ["-c import a\nx=1\n12 + x\nif x: pass", "word " * 50000], ids=["lines", "long"])
def test_cachegrinds_command_may_be_anything(written, caches, arguments):
    assert totals(written(f"{caches}cmd: app {arguments}\nevents: Ir\nfl=a.c\nfn=f\n1 2\nsummary: 2\n")) == {"Ir": 2}


def test_totals_that_disagree_are_reported_and_not_believed(written):
    path = written(VALGRIND_HEADER + "events: Ir\nsummary: 99\nfn=f\n1 2\ntotals: 50\n")
    assert totals(path) == {"Ir": 2}
    done = attempt("top", "--format", "csv", path)
    assert done.returncode == 0 and "do not add up" in done.stderr


def test_a_header_without_costs_is_a_valid_capture(written):
    path = written(VALGRIND_HEADER + "events: Ir\nsummary: 0\n\ntotals: 0\n")
    assert totals(path) == {"Ir": 0}
    assert "no cost lines" in refusal("top", path)


def test_text_as_people_save_it_reads_the_same(tmp_path):
    for name in "valgrind.callgrind", "written.callgrind":
        saved = tmp_path / name
        saved.write_bytes(b"\xef\xbb\xbf" + (FIXTURES / name).read_bytes().replace(b"\n", b" \r\n\r\n").rstrip())
        assert report("top", saved)["rows"] == report("top", FIXTURES / name)["rows"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("callgrind") / "program"
    tool("gcc", "-O1", "-g", "-static", "-pthread", DATA / "programs" / "recursion.c", "-o", path)
    return path


@pytest.fixture(scope="module")
def plain(program):
    return run_callgrind(program.with_name("plain"), "--dump-instr=yes --collect-jumps=yes --cache-sim=yes", program)


def test_valgrind_costs_equal_callgrind_annotates(plain):
    assert costs(plain) == annotate_costs(plain)
    inclusive, theirs = costs(plain, value="inclusive"), annotate_costs(plain, "--inclusive=yes")
    for function in "main", "fibonacci", "is_even":
        assert inclusive[function] == theirs[function]
    calls = costs(plain, value="calls")
    assert (calls["fibonacci"], calls["fibonacci'2"]) == (2, 2 * 176)
    stated = re.search(r"^totals: (.*)", plain.read_text(), re.M)[1]
    assert [total for total in totals(plain).values()][:9] == [int(total) for total in stated.split()]


def test_the_files_of_one_valgrind_run_are_one_capture(program, tmp_path):
    folder = tmp_path / "runs"
    folder.mkdir()
    run_callgrind(folder / "callgrind.out.%p", "--separate-threads=yes --dump-before=is_even", program)
    files = sorted(folder.iterdir())
    assert len(files) >= 4 and not files[0].stat().st_size
    stated = sum(int(total) for path in files for total in re.findall(r"^totals: (\d+)", path.read_text(), re.M))
    assert totals(folder) == totals(*files) == {"Ir": stated}
    assert set(costs(folder, "--by", "thread", key="tid")) == {1, 2}

    combined = run_callgrind(tmp_path / "combined", "--separate-threads=yes --dump-before=is_even --combine-dumps=yes",
                             program)
    assert costs(combined)["fibonacci'2"] == costs(folder)["fibonacci'2"]
    assert "[unknown]" not in costs(combined)


def test_cachegrind_totals_equal_its_summary(program, tmp_path):
    tool("valgrind", "-q", "--tool=cachegrind", f"--cachegrind-out-file={tmp_path}/out", program)
    names, stated = re.findall(r"^(?:events|summary): (.*)", (tmp_path / "out").read_text(), re.M)
    assert totals(tmp_path / "out").items() >= dict(zip(names.split(), map(int, stated.split()))).items()


def test_xdebug_3_calls_and_recursion(tmp_path):
    if not shutil.which("php") or "xdebug" not in tool("php", "-m"):
        skip("php-cli and php-xdebug are not installed; run `make deps test`")
    (tmp_path / "x.php").write_text("<?php function fib($n) { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); }"
                                    "fib(10);")
    tool("php", "-d", "xdebug.mode=profile", "-d", f"xdebug.output_dir={tmp_path}", tmp_path / "x.php")
    [path] = tmp_path.glob("cachegrind.out*")
    top = report("top", path)
    rows = {row["function"]: row for row in top["rows"]}
    assert (top["event"], top["unit"]) == ("Time_(10ns)", "10ns")
    assert rows["fib"]["calls"] == 177
    assert rows["fib"]["inclusive"] == rows["fib"]["self"] < top["total"]


def long_profile(chance):
    """Megabytes of every kind of cost line, in parts of different layouts. Gives the lines and each function's cost."""
    lines, expected = ["# callgrind format"], {}
    for part, (positions, place, names) in enumerate([("line", "+1", "Ir"), ("instr line", "+4 *", "Ir Dr Dw")], 1):
        lines += [f"part: {part}", f"positions: {positions}", f"events: {names}"]
        for _ in range(12000):
            name = f"f{chance.randrange(50)}"
            lines.append(f"fn={name}")
            for _ in range(chance.randrange(1, 40)):
                cost = chance.randrange(1, 1000) if chance.randrange(2000) else 1 << 50
                rest = " 7" * chance.randrange(len(names.split()))
                line, counted = chance.choices([
                    ([f"{place} {cost}{rest}"], cost),
                    ([f"  {place} {cost:#x}{rest}\r"], cost),
                    ([f"{place} -{cost}"], 0),
                    ([f"{place} .{rest}"], 0),
                    (["cfn=leaf", f"calls=1 {place}", f"{place} {cost}"], 0),
                    (["cfn=leaf", f"rcalls=1 {place}", "", f"{place} {cost}"], 0),
                    ([f"jump=1 {place}", place], 0),
                ], [50, 1, 1, 1, 3, 1, 1])[0]
                lines += line
                expected[name] = expected.get(name, 0) + counted
    return lines, expected


@pytest.mark.threads
def test_a_long_file_gives_the_same_costs_and_errors_for_any_number_of_jobs(written):
    lines, expected = long_profile(random.Random(1))
    path = written("\n".join(lines) + "\n")
    assert path.stat().st_size > 4 << 20
    assert expected.items() <= costs(path, "--jobs", 2).items()
    for command in "top", "info":
        assert report(command, path, "--jobs", 1) == report(command, path, "--jobs", 2)
    for damage in "+4 * 1 2 3 4", "+4 * 1e", "+4":
        path = written("\n".join([*lines, "+4 * 1", damage, "+4 * 1", ""]))
        assert f"line {len(lines) + 2}:" in refusal("top", path, "--jobs", 2)
