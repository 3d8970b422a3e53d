"""gprof's text report, against what gprof prints for a program whose calls are known."""
import re
import struct

import pytest

from support import DATA, costs, refusal, report, tool

SECOND = 10**9
GNU = (DATA / "gprof" / "gnu.txt").read_text()

PROGRAM = """
template <class A, class B> int leaf(A a, B b) { return a + b; }
int odd(int n);
int even(int n) { return leaf(n, 1L) + (n ? odd(n - 1) : 0); }
int odd(int n) { return n ? even(n - 1) : 0; }
static int down(int n) { return n ? down(n - 1) : leaf(n, 1L); }
int main() { even(20); down(5); }
"""
LEAF = "int leaf<int, long>(int, long)"
CALLS = {LEAF: 12, "even(int)": 11, "odd(int)": 10, "down(int)": 6}
TICKS = {LEAF: 1200, "even(int)": 300, "odd(int)": 200, "down(int)": 100, "main": 50}


@pytest.fixture(scope="module")
def gprof(tmp_path_factory):
    """Runs gprof on a real run, whose histogram is filled in so that it needs no processor time."""
    folder = tmp_path_factory.mktemp("gprof")
    (folder / "walk.cpp").write_text(PROGRAM)
    tool("g++", "-g", "-pg", "walk.cpp", "-o", "walk", cwd=folder)
    tool(folder / "walk", cwd=folder)
    data = bytearray((folder / "gmon.out").read_bytes())
    low, high, bins = struct.unpack_from("<QQI", data, 21)
    data[61:61 + 2 * bins] = bytes(2 * bins)
    (folder / "idle.out").write_bytes(data)
    for line in tool("nm", "-C", "--defined-only", folder / "walk").splitlines():
        address, _, name = line.split(maxsplit=2)
        if name in TICKS:
            struct.pack_into("<H", data, 61 + 2 * ((int(address, 16) + 8 - low) * bins // (high - low)), TICKS[name])
    (folder / "gmon.out").write_bytes(data)
    return lambda *options, data="gmon.out": tool("gprof", *options, "walk", data, cwd=folder)


def seconds(text, value="self", *options):
    return {name: cost / SECOND for name, cost in costs("-", *options, input=text, value=value).items()}


@pytest.mark.parametrize("options", ["", "-b", "-bq", "-bp", "-bz", "-bc", "-bl",
                                     "--inline-file-names"])
def test_every_layout_gives_the_same_times(gprof, options):
    expected = {name: ticks / 100 for name, ticks in TICKS.items()}
    assert seconds(gprof(*options.split())) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("options", ["-b", "-bq", "-bl"])
def test_calls_include_recursive_ones(gprof, options):
    assert costs("-", input=gprof(*options.split()), value="calls") == CALLS


def test_self_and_inclusive_times_are_the_printed_ones(gprof):
    text = gprof("-b")
    primary = re.findall(r"^\[\d+\] +\S+ +(\S+) +(\S+) +[\d+]* +([a-z].*?)(?: <cycle 1>)? \[\d+\]$", text, re.M)
    assert len(primary) == len(TICKS)
    assert seconds(text) == {name: float(own) for own, _, name in primary}
    assert seconds(text, "inclusive") == pytest.approx({name: float(own) + float(rest) for own, rest, name in primary})


def test_the_bsd_layout_gives_what_the_gnu_layout_does(gprof):
    assert report("top", "-", input=gprof("-T")) == report("top", "-", input=gprof("--no-demangle"))


def test_a_flat_profile_has_calls_and_no_inclusive_time(gprof):
    rows = {row["function"]: row for row in report("top", "-", input=gprof("-bp"))["rows"]}
    assert rows[LEAF]["calls"] == 12 and rows[LEAF]["inclusive"] is None


def test_an_entry_that_was_left_out_keeps_its_time_and_calls(gprof):
    text = gprof("-b", "--no-demangle", "-p", "-Q_Z4leafIilEiT_T0_")
    assert costs("-", input=text, value="calls")["_Z4leafIilEiT_T0_"] == 12
    assert seconds(text, "inclusive")["_Z4leafIilEiT_T0_"] == pytest.approx(12, rel=0.02)


def test_lines_are_kept(gprof):
    lines = costs("-", "--by", "line", input=gprof("-bl"), key="line")
    assert max(lines, key=lines.get) == 2 and set(lines) == {2, 4, 5, 6, 7}


def test_a_report_without_time_is_valid(gprof):
    assert report("info", "-", input=gprof(data="idle.out"))["events"][0]["total"] == 0


def test_saved_text_reads_like_clean_text():
    saved = "\ufeffOutput of the run:\n12 files\n" + GNU.replace("\n", " \r\n\r\n").rstrip()
    assert report("top", "-", input=saved.encode()) == report("top", "-", input=GNU)


def test_headings_may_be_translated():
    german = GNU.replace("cumulative", "kumul.").replace("self", "Selbst").replace("called", "aufgerufen")
    assert report("top", "-", input=german) == report("top", "-", input=GNU)


def test_functions_of_one_name_stay_apart():
    rows = report("top", "-", input=re.sub(r" (leaf|r)\b", " twin", GNU))["rows"]
    assert sorted(row["calls"] for row in rows if row["function"] == "twin") == [6, 11]


def test_counts_that_overflow_their_column_and_scaled_cycles():
    text = ("  %      cycles     cycles    calls     /call      /call  name\n     (K)   (K)\n"
            "100.00  15200.01   15200.01 28978396190  0.15  0.40  copy(char*, int)\n")
    top = report("top", "-", input=text)
    assert (top["event"], top["total"], top["rows"][0]["calls"]) == ("cycles", 15200010, 28978396190)


def test_a_freebsd_row_with_time_and_no_calls():
    text = "  %   cumulative   self   self   total\n100.0  0.47  0.47  0  100.00%   .mcount (13)\n"
    assert seconds(text) == {".mcount": 0.47}


@pytest.mark.parametrize("end", ["  leaf\n", "50.08      0.02", "[4]     50.0", "leaf [4]\n"])
def test_a_cut_report_needs_partial(end):
    text = GNU[:GNU.index(end) + len(end)]
    assert "--partial" in refusal("top", "-", input=text)
    assert report("info", "-", "--partial", input=text)["partial"]
    assert seconds(text, "self", "--partial")["leaf"] == 0.01


def test_a_damaged_row_and_a_second_report_are_named():
    assert "line 6: \"50.08      0.0x" in refusal("top", "-", input=GNU.replace("0.01", "0.0x", 2))
    assert "a second report" in refusal("top", "-", input=GNU + GNU)


def test_an_idle_function_needs_no_entry():
    text = ("index % time self children called name\n[1] 100.0 0.25 0.00 1 run [1]\n"
            "   0.00 0.00 3/3 idle [40]\n----------\n")
    assert costs("-", input=text, value="calls") == {"run": 1, "idle": 3}
    assert "--partial" in refusal("top", "-", input=text.replace("[40]", "[2]"))
    assert "--partial" in refusal("top", "-", input=text.replace("0.00 0.00", "0.10 0.00"))


def test_many_rounded_rows_add_up_to_the_last_cumulative_figure():
    rows = [f"0.25 {1 + (i + 1) // 2 / 100:.2f} 0.01 small{i}\n" for i in range(1, 201)]  # half a tick each
    found = seconds("% cumulative self self total\n50.00 1.00 1.00 large\n" + "".join(rows))
    assert sum(found.values()) == pytest.approx(2, abs=0.02)
    assert found.pop("large") == 1 and set(found.values()) == {0.01, 0.005}
