"""What gcov and lcov write: JSON, listings, intermediate text and tracefiles."""
import gzip
import json
import shutil

import pytest

from gcov_support import SAMPLES, build_and_run, by_line, by_symbol, counted, details, listed
from support import attempt, refusal, report, tool

TRACEFILE = SAMPLES / "reports" / "sample.info"
TEXTS = [TRACEFILE, SAMPLES / "gcc-16" / "sample.cpp.gcov", SAMPLES / "gcc-8" / "intermediate.gcov"]
JSON = SAMPLES / "gcc-16" / "cpp.gcov.json.gz"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return build_and_run(tmp_path_factory.mktemp("coverage"), "g++", "sample.cpp")


def written(folder, content):
    path = folder / "report"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def gcov(data, folder, *options):
    return written(folder, tool("gcov", "--stdout", *options, cwd=data.parent))


@pytest.mark.parametrize("options", ["--json-format -b", "-b -c", "-b -c -a -u"])
def test_gcovs_output_gives_what_its_input_gives(data, tmp_path, options):
    path = gcov(data, tmp_path, *options.split(), data.name)
    assert counted(path) == counted(data)
    assert by_symbol(path, value="self") == by_symbol(data, value="self")


def test_lcovs_tracefile_gives_what_its_input_gives(data, tmp_path):
    tool("lcov", "-q", "--rc", "lcov_branch_coverage=1", "-c", "-d", data.parent, "-o", tmp_path / "all.info")
    assert counted(tmp_path / "all.info") == counted(data)


def test_a_listing_without_functions_says_how_to_get_them(data, tmp_path):
    path = gcov(data, tmp_path, data.name)
    assert by_line(path) == by_line(data)
    done = attempt("top", path)
    assert "[sample.cpp]" in done.stdout and "gcov with -b" in done.stdout + done.stderr


def test_percentages_of_branches_are_not_taken_for_counts(data, tmp_path):
    path = gcov(data, tmp_path, "-b", data.name)
    assert [event["name"] for event in report("info", path)["events"]] == ["executions", "untaken-branches"]
    assert details(path)["branches.hit"] == details(data)["branches.hit"]


@pytest.mark.parametrize("name", ["gcc-7/intermediate.gcov", "gcc-8/intermediate.gcov", "gcc-7/sample.cpp.gcov",
                                  "gcc-8/sample.cpp.gcov", "gcc-16/cpp.gcov.json.gz"])
def test_reports_of_other_generations(name):
    path = SAMPLES / name
    expected = listed(path.with_name("sample.cpp.gcov"))
    assert (by_line(path), by_symbol(path)) == (expected.lines, expected.calls)


def test_json_documents_in_a_row_are_summed_and_a_cut_one_needs_partial(tmp_path):
    document = gzip.decompress(JSON.read_bytes()) + b"\n"
    doubled = {place: 2 * count for place, count in by_line(JSON).items()}
    assert by_line(written(tmp_path, document * 2)) == doubled
    cut = written(tmp_path, document * 2 + document[:500])
    assert "--partial" in refusal("top", cut)
    assert by_line("--partial", cut) == doubled


def test_rounded_counts_are_read_and_said_to_be_rounded(tmp_path):
    lines = [{"line_number": 3, "count": 1.37297e+06, "unexecuted_block": False}]
    for content, count in ((json.dumps({"files": [{"file": "a.c", "lines": lines}]}), 1372970),
                           ("  -:  0:Source:a.c\n  1.2k*:  3:x();\n", 1200)):
        path = written(tmp_path, content)
        assert by_line(path) == {("a.c", 3): count}
        done = attempt("top", path)
        assert "rounded" in done.stdout + done.stderr


def test_every_kind_of_lcov_record():
    assert by_line(TRACEFILE) == {("a.js", 1): 3, ("a.js", 5): 2**40, ("a.js", 9): 0, ("a.js", 12): 1500,
                                  ("b.c", 2): 7, ("b.c", 30): 0}
    assert by_symbol(TRACEFILE, value="self") == {
        "top-level": 1503, "ease(0.5, 1)": 2**40, "unused": 0, "first": 7, "alias": 0, "[b.c]": 0}
    assert by_symbol(TRACEFILE) == {
        "top-level": 2, "ease(0.5, 1)": 4, "unused": 0, "first": 6, "alias": 1, "[b.c]": 0}
    assert details(TRACEFILE) == {"lines.found": 6, "lines.hit": 4, "functions.found": 5, "functions.hit": 4,
                                  "branches.found": 3, "branches.hit": 2}


def test_lines_are_counted_once_over_several_tracefiles(tmp_path):
    copy = written(tmp_path, TRACEFILE.read_bytes())
    assert details(TRACEFILE, copy) == details(TRACEFILE)
    assert by_line(TRACEFILE, copy)["b.c", 2] == 14


def test_coverage_of_nothing_is_valid(tmp_path):
    path = written(tmp_path, "SF:a.c\nDA:1,0\nend_of_record\n")
    assert by_line(path) == {("a.c", 1): 0}
    assert details(path) == {"lines.found": 1, "lines.hit": 0}


@pytest.mark.parametrize("path", TEXTS, ids=lambda path: path.name)
def test_text_as_people_save_it(tmp_path, path):
    saved = b"\xef\xbb\xbf\r\n" + path.read_bytes().rstrip().replace(b"\n", b"\r\n\r\n")
    assert report("top", written(tmp_path, saved))["rows"] == report("top", path)["rows"]


def test_a_cut_tracefile_needs_partial_and_loses_the_cut_number(tmp_path):
    path = written(tmp_path, "SF:a.c\nDA:1,5\nDA:2,12")
    assert "line 3" in refusal("top", path) and "--partial" in refusal("top", path)
    assert by_line("--partial", path) == {("a.c", 1): 5}


@pytest.mark.parametrize("content, place", [
    ("SF:a.c\nDA:1,many\nend_of_record\n", "line 2"),
    ("TN:\nDA:1,1\nend_of_record\n", "line 2"),
    ("TN:\n", "names no source"),
    ("  -:  0:Source:a.c\n  -:  0:Runs:1\n", "finds the sources"),
    ('{"gcc_version": "12", "files": [],}', "bad JSON"),
    ("file:a.c\nlcount:1,1\nlcount:x\n", "line 3"),
    ("  -:  0:Source:a.c\n  1x:  1:int x;\n", "line 2"),
    ('{"gcc_version": "12", "files": [{"file": "a.c", "lines": [{"count": 1}]}]}', "lacks its number"),
    ('{"gcc_version": "99", "format_version": "7", "files": []}', "version '7'"),
    ('{"gcc_version": "12", "files": [', "cut short"),
])
def test_damage_is_named(tmp_path, content, place):
    assert place in refusal("top", written(tmp_path, content))


def test_functions_of_one_name_keep_their_lines_from_their_neighbours(tmp_path):
    path = written(tmp_path, "SF:a.js\nFN:1,anonymous\nFN:5,load\nFN:9,anonymous\nFN:20,anonymous\nFNDA:2,anonymous\n"
                             "FNDA:3,anonymous\nDA:2,1\nDA:6,10\nDA:10,100\nDA:21,1000\nend_of_record\n")
    assert by_symbol(path, value="self") == {"anonymous": 1101, "load": 10}
    assert by_symbol(path, value="calls")["anonymous"] == 5


def test_the_units_in_a_folder_are_one_run_of_a_comparison(tmp_path):
    def total(*arguments):
        return sum(row["self"] for row in report("top", "-n", 0, *arguments)["rows"])

    def compared(folder):
        return sum(row["base"] for row in report("diff", "-n", 0, folder, folder)["rows"])

    build, listings = SAMPLES / "gcc-16", sorted((SAMPLES / "gcc-16").glob("*.gcov"))
    for run in "first", "second":
        (tmp_path / run).mkdir()
        for listing in listings:
            shutil.copy(listing, tmp_path / run)
    assert compared(tmp_path / "first") == compared(tmp_path) == total(*listings) > total(listings[0])
    assert compared(build) == total(build)  # and not a mean with the reports that lie in it
