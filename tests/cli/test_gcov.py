""".gcno and .gcda files, against each compiler's own gcov."""
import gzip
import shutil
import struct

import pytest

from gcov_support import SAMPLES, build_and_run, by_line, by_symbol, counted, details, listed
from support import attempt, profkit, refusal, report, tool

BUILDS = [
    ("gcc", "gcov", "sample.c", "-O0"),
    ("gcc", "gcov", "sample.c", "-O2"),
    ("g++", "gcov", "sample.cpp", "-O0"),
    ("g++", "gcov", "sample.cpp", "-O2"),
    ("clang", "llvm-cov gcov", "sample.c", "-O0"),
    ("clang", "llvm-cov gcov", "sample.c", "-Xclang -coverage-version=402*"),
    ("clang", "llvm-cov gcov", "sample.c", "-O2 -Xclang -coverage-version=B11*"),
    ("clang++", "llvm-cov gcov", "sample.cpp", "-O0"),
]
RECENT = SAMPLES / "gcc-16"


@pytest.fixture
def unit(tmp_path):
    """A copy of a fixture's pair, to be spoilt."""
    return [tmp_path / name for name in ("c.gcno", "c.gcda") if shutil.copy(RECENT / name, tmp_path)]


def patch(path, offset, replacement):
    data = bytearray(path.read_bytes())
    data[offset:offset + len(replacement)] = replacement
    path.write_bytes(data)


@pytest.mark.parametrize("compiler, gcov, source, options", BUILDS)
def test_lines_calls_and_branches_equal_those_of_the_compilers_own_tool(tmp_path, compiler, gcov, source, options):
    data = build_and_run(tmp_path, compiler, source, *options.split())
    tool(*gcov.split(), "-b", "-c", data.name, cwd=tmp_path)
    expected = listed(*tmp_path.glob("*.gcov"))
    assert len(expected.lines) > 10
    found = counted(data)
    found.calls.pop("__cxx_global_var_init", None)  # it begins on line 0, which llvm-cov does not list
    assert found == expected


@pytest.mark.parametrize("generation", ["gcc-7", "gcc-8", "gcc-16", "gcc-12-big-endian"])
def test_other_generations_equal_their_own_gcov(generation):
    folder = SAMPLES / generation
    assert counted(folder) == listed(*folder.glob("sample.*.gcov"))


def test_a_loop_of_ten_and_a_function_that_never_runs():
    lines = by_line(RECENT / "c.gcda")
    assert [lines["sample.c", line] for line in (9, 11, 32, 33)] == [0, 0, 11, 10]
    assert by_symbol(RECENT / "c.gcda")["never_called"] == 0


def test_instances_of_a_template_keep_their_own_counts_and_get_readable_names():
    rows = {row["function"]: row for row in report("top", RECENT / "cpp.gcda")["rows"]}
    assert (rows["long sum_to<long>(long)"]["self"], rows["int sum_to<int>(int)"]["self"]) == (29, 8)
    assert rows["int sum_to<int>(int)"]["symbol"] == "_Z6sum_toIiET_S0_"


def test_details_equal_gcovs_summary(tmp_path):
    data = build_and_run(tmp_path, "gcc", "sample.c")
    summary, found = tool("gcov", "-b", "-n", data.name, cwd=tmp_path), details(data)
    for title, what in ("Lines executed", "lines"), ("Taken at least once", "branches"):
        assert f"{title}:{found[what + '.hit'] / found[what + '.found']:.2%} of {found[what + '.found']}" in summary
    assert (found["functions.found"], found["functions.hit"]) == (6, 5)
    untaken = report("top", "--event", "untaken-branches", data)["total"]
    assert untaken == found["branches.found"] - found["branches.hit"]


def test_reports_say_that_these_are_counts():
    assert "counts, not time" in profkit("top", RECENT / "c.gcda")


def test_either_file_both_or_their_folder_give_the_same(unit):
    notes, data = unit
    (notes.parent / "c.o").write_bytes(b"\x7fELF")
    shutil.copy(RECENT / "sample.c.gcov", notes.parent)
    expected = listed(RECENT / "sample.c.gcov").lines
    for inputs in [notes], [data], [notes, data], [data, f"{notes.parent}/./c.gcno"], [notes.parent]:
        assert by_line(*inputs) == expected


def test_a_compressed_pair_is_found(unit):
    for path in unit:
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert by_line(f"{unit[1]}.gz") == by_line(RECENT / "c.gcda")


def test_counters_that_were_written_elsewhere_are_paired_by_path_and_summed(tmp_path):
    for folder, unit in ("one", "c"), ("two", "cpp"):
        for place, extension in ("build", "gcno"), ("monday/build", "gcda"), ("tuesday/build", "gcda"):
            (tmp_path / place / folder).mkdir(parents=True)
            shutil.copy(RECENT / f"{unit}.{extension}", tmp_path / place / folder / f"main.{extension}")
    assert by_line(tmp_path) == {place: 2 * count for place, count in by_line(RECENT).items()}


def test_sources_of_one_name_stay_apart_and_a_shared_header_is_summed(tmp_path):
    (tmp_path / "shared.h").write_text("static inline int one(void) { return 1; }\n")
    for compiler in "gcc", "clang":
        for name in "a", "b":
            folder = tmp_path / name
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            (folder / "main.c").write_text('#include "../shared.h"\nint main(void) { return one() - 1; }\n')
            tool(compiler, "--coverage", "main.c", "-o", "main", cwd=folder)
            tool(folder / "main", cwd=folder)
        rows = report("top", "--by", "line", tmp_path)["rows"]
        assert {row["file"]: row["self"] for row in rows} == {
            f"{tmp_path}/shared.h": 2, f"{tmp_path}/a/main.c": 1, f"{tmp_path}/b/main.c": 1}


@pytest.mark.threads
def test_many_units_give_the_same_for_any_number_of_jobs(tmp_path):
    for number in range(70):
        for extension in "gcno", "gcda":
            shutil.copy(RECENT / f"{'cpp' if number % 2 else 'c'}.{extension}", tmp_path / f"{number}.{extension}")
    assert len({profkit("convert", "--to", "callgrind", "-o", "-", "--jobs", jobs, tmp_path) for jobs in (1, 3)}) == 1
    assert by_line("--jobs", 3, tmp_path) == {place: 35 * count for place, count in by_line(RECENT).items()}


def test_notes_without_counters_are_code_that_never_ran(unit):
    notes, data = unit
    data.unlink()
    assert by_line(notes) == dict.fromkeys(listed(RECENT / "sample.c.gcov").lines, 0)
    done = attempt("top", notes)
    assert done.returncode == 0 and "no .gcda" in done.stdout + done.stderr


def test_counters_without_notes_are_refused(unit):
    unit[0].unlink()
    assert "without the .gcno" in refusal("top", unit[1])


@pytest.mark.parametrize("offset", [8, 44], ids=["stamp", "function checksum"])
def test_counters_of_another_build_are_refused(unit, offset):
    patch(unit[1], offset, b"else")
    for path in unit:
        message = refusal("top", path)
        assert "c.gcda: offset" in message and "another build" in message


@pytest.mark.parametrize("word, named", [(b"*13C", "'C31*' (GCC 23.1)"), (b"\0\1xy", "'yx??'")])
def test_an_unknown_version_is_named(unit, word, named):
    for path in unit:
        patch(path, 4, word)
    assert f"unknown gcov version {named}" in refusal("top", unit[1])


@pytest.mark.parametrize("which", [0, 1], ids=["notes", "counters"])
def test_a_cut_file_needs_partial_and_then_keeps_whole_functions(unit, which):
    whole, data = by_symbol(unit[0], value="self"), unit[which].read_bytes()
    between_functions = data.rindex(struct.pack("<I", 0x01000000) + (b"\x0c" if which else b"\x3e"))
    for length in between_functions, between_functions + 10:
        unit[which].write_bytes(data[:length])
        assert "--partial" in refusal("top", unit[0])
        kept = by_symbol("--partial", unit[0], value="self")
        assert len(kept) == len(whole) - 1 and kept.items() <= whole.items()
        assert report("info", "--partial", unit[0])["partial"]


def test_an_empty_counter_file_is_not_read_as_zeros(unit):
    unit[1].write_bytes(b"")
    assert "empty" in refusal("top", unit[0])


def test_a_loop_of_thousands_of_cases_on_one_line(tmp_path):
    cases = " ".join(f"case {n}: sink += {n}; break;" for n in range(1500))
    (tmp_path / "wide.c").write_text(
        f"int sink;\nint main(void) {{\nfor (int i = 0; i < 3000; i++) switch (i % 1500) {{ {cases} }}\nreturn 0; }}\n")
    tool("gcc", "--coverage", "wide.c", "-o", "wide", cwd=tmp_path)
    tool(tmp_path / "wide", cwd=tmp_path)
    assert by_line(tmp_path)["wide.c", 3] == 3001


@pytest.mark.parametrize("compiler, next_tag", [("gcc", 0x01410000), ("gcc", 0x01430000), ("clang", 0x01450000)])
def test_notes_that_are_cut_between_two_records_of_their_last_function_need_partial(tmp_path, compiler, next_tag):
    (tmp_path / "a.c").write_text("int sign(int n) { if (n < 0) return -1; return n > 0; }\n")
    tool(compiler, "--coverage", "-c", "a.c", cwd=tmp_path)
    notes = tmp_path / "a.gcno"
    whole = notes.read_bytes()
    notes.write_bytes(whole[:whole.rindex(next_tag.to_bytes(4, "little"))])
    assert "cut short" in refusal("info", notes)
    assert report("info", "--partial", notes)["partial"]
