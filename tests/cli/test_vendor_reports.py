"""VTune and Visual Studio exports, as the tools write them and as spreadsheets save them again."""
import csv
import io
import random
import re

import pytest

from support import DATA, costs, profkit, refusal, report

MS = 10**6
GET = "Map<int, long>::get"
HOTSPOTS, TOP_DOWN, GPROF_CC = (DATA / "vtune" / name for name in ("hotspots.csv", "top-down.csv", "gprof-cc.txt"))
INSTRUMENTED, SAMPLED, FUNCTIONS = (DATA / "visual-studio" / f"{name}.csv"
                                    for name in ("instrumented", "sampled", "functions"))


def test_hotspots_give_self_cost_for_each_summable_column():
    top = report("top", HOTSPOTS)
    assert (top["event"], top["unit"], top["total"]) == ("cpu", "ns", 1206996828000)
    assert [(row["function"], row["module"], row["file"], row["self"], row["inclusive"]) for row in top["rows"]] == [
        ("shade", "render", "shade.cpp", 1204611828000, None), (GET, "render", "map.h", 2250 * MS, None),
        ("shade", "render", "shade.cpp", 125 * MS, None), ("func@0x18e20", "libgomp.so.1", None, 10 * MS, None)]
    assert [event["name"] for event in report("info", HOTSPOTS)["events"]] == ["cpu", "Instructions Retired"]
    assert costs(HOTSPOTS, "--event", "Instructions Retired") == {"shade": 20662505000, GET: 1500}


def test_aligned_text_reads_like_csv():
    assert costs(DATA / "vtune" / "hotspots.txt") == {"shade": 1560 * MS, GET: 2370 * MS}


def test_hardware_events_and_other_groupings():
    text = "Thread\tHardware Event Count:INST_RETIRED.ANY (M)\tProcess\tPID\nworker (TID: 9)\t12\tshop\t7\n"
    assert costs("-", "--by", "thread", input=text, key="tid") == {9: 12000000}
    text = "Source File,Source Line,CPU Time\na.c,7,0.5\na.c,9,0.25\n"
    assert costs("-", "--by", "line", input=text, key="line") == {7: 500 * MS, 9: 250 * MS}


def test_callers_in_a_bottom_up_view_are_not_added():
    text = "Function / Call Stack,CPU Time\nhash,3.5\n walk,3.0\n main,0.5\nmain,1\n"
    assert costs("-", input=text) == {"hash": 3500 * MS, "main": 1000 * MS}


def test_top_down_gives_stacks_and_counts_recursion_once():
    assert costs(TOP_DOWN) == {"main": 250 * MS, GET: 1500 * MS, "hash": 1500 * MS, "walk": 750 * MS}
    assert costs(TOP_DOWN, value="inclusive") == {
        "main": 4000 * MS, GET: 2000 * MS, "hash": 1500 * MS, "walk": 1750 * MS}


@pytest.mark.parametrize("line_end", ["\\g<0>", "\n", "\\g<0>\n"])
def test_gprof_cc_gives_the_printed_costs_and_no_pseudo_entries(line_end):
    text = re.sub(" *\n", line_end, GPROF_CC.read_text())
    assert costs("-", input=text) == {"main": 250 * MS, "even": 750 * MS, "odd": 1000 * MS, "hash": 2000 * MS}
    assert costs("-", input=text, value="inclusive") == {
        "main": 4000 * MS, "even": 3750 * MS, "odd": 3000 * MS, "hash": 2000 * MS}


def test_the_index_of_gprof_cc_needs_no_title():
    untitled = GPROF_CC.read_text().replace("Index by function name", "")
    assert report("top", "-", input=untitled) == report("top", GPROF_CC)


def test_an_instrumented_tree_gets_times_from_shares_and_averages():
    main, price, round_ = "Shop.Main()", "Shop.Price(int32,bool)", "Money.Round()"
    assert costs(INSTRUMENTED) == {main: 2000 * MS, price: 8000 * MS, round_: 10000 * MS}
    assert costs(INSTRUMENTED, value="inclusive") == {main: 20000 * MS, price: 13000 * MS, round_: 10000 * MS}
    assert costs(INSTRUMENTED, value="calls") == {main: 1, price: 2000, round_: 5000000}
    assert costs(INSTRUMENTED, "--by", "module", key="module") == {"shop.exe": 10000 * MS, "money.dll": 10000 * MS}
    assert costs(INSTRUMENTED, "--by", "process", key="process") == {"Shop.exe": 20000 * MS}


@pytest.mark.parametrize("path", [SAMPLED, FUNCTIONS])
def test_a_sampled_tree_and_its_function_summary_agree(path):
    assert costs(path) == costs(path, value="samples") == {"main": 500, "price<int,bool>": 4000, "round": 3500}
    assert costs(path, value="inclusive") == {"main": 8000, "price<int,bool>": 6000, "round": 3500}


def test_a_copied_tree_keeps_the_cost_of_folded_rows():
    text = ("Function Name\tTotal CPU [unit, %]\tSelf CPU [unit, %]\tModule\n"
            " + shop (PID: 12)\t900 (100.00%)\t0 (0.00%)\tMultiple modules\n"
            "| + main\t900 (100.00%)\t100 (11.11%)\tshop\n|| + price\t800 (88.89%)\t300 (33.33%)\tshop\n")
    assert costs("-", input=text) == {"main": 100 * MS, "price": 300 * MS, "(not in the report)": 500 * MS}
    assert costs("-", input=text, value="inclusive")["price"] == 800 * MS


def test_callers_and_callees_count_each_function_once_and_in_ticks():
    text = ("Type,Function Name,Elapsed Inclusive Time,Elapsed Exclusive Time,"
            "Time Exclusive Probe Overhead,Number of Calls,\n"
            "Root,main,900,100,5,1,\nCallee,price,800,800,5,4,\nRoot,price,800,800,5,4,\nCaller,main,800,800,5,4,\n")
    assert report("top", "-", input=text)["event"] == "ticks"
    assert costs("-", input=text) == {"main": 100, "price": 800}
    assert costs("-", input=text, value="calls") == {"main": 1, "price": 4}


def resave(text, chance):
    """The text as some spreadsheet in some locale might save it."""
    mark, group = chance.choice([(".", ","), (".", ""), (",", "."), (",", "\u202f"), (",", ""), (".", "'")])

    def localise(cell):
        if not re.fullmatch(r"[\d,]+(\.\d+)?", cell):
            return cell
        whole, point, fraction = cell.replace(",", "").partition(".")
        return f"{int(whole):,}".replace(",", group) + (point and mark) + fraction

    rows = [[localise(cell) for cell in row] for row in csv.reader(io.StringIO(text))]
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    rows.insert(chance.randrange(1, len(rows)), [""] * width)
    rows = [["Results, week 12"], []] * chance.randrange(2) + rows + [["checked by the build"] + [""] * (width - 1)]
    saved = io.StringIO()
    quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(saved, delimiter=chance.choice(",;\t"), quoting=quoting).writerows(rows)
    return (chance.choice(["", "\ufeff"]) + saved.getvalue().removesuffix(chance.choice(["", "\r\n"]))).encode()


@pytest.mark.parametrize("path", [HOTSPOTS, TOP_DOWN, INSTRUMENTED, SAMPLED, FUNCTIONS], ids=lambda path: path.name)
def test_whatever_a_spreadsheet_saves_gives_the_same_result(path):
    expected, chance = report("top", path), random.Random(path.name)
    for _ in range(12):
        saved = resave(path.read_text(), chance)
        assert report("top", "-", input=saved) == expected, saved.decode()


def test_a_column_that_was_added_amid_the_cells_of_a_split_row_is_refused():
    def with_notes(place):
        saved = io.StringIO()
        rows = [(row + [""] * 3)[:6] for row in csv.reader(io.StringIO(TOP_DOWN.read_text()))]
        csv.writer(saved).writerows(row[:place] + ["Notes"] + row[place:] for row in rows)
        return saved.getvalue()

    assert 'line 4: a spreadsheet split this row\'s name' in refusal("top", "-", input=with_notes(4))
    assert report("top", "-", input=with_notes(6)) == report("top", TOP_DOWN)


def test_columns_are_found_by_name_and_an_added_sum_is_left_out():
    assert costs("-", input="module;cpu time;FUNCTION\nshop;1,5E-01;price\n;0,15;Total\n") == {"price": 150 * MS}


@pytest.mark.parametrize("rows, message", [
    ("a;1.234\nb;2\n", 'line 2: "1.234" under "CPU Time" could have a decimal mark or a thousands separator'),
    ("a;0.016612\nb;17.611.828\n", 'line 3: "17.611.828" under "CPU Time" does not fit the decimal mark "." of line 2'),
    ("a;17.611.828\nb;0.016612\n", 'line 2: "17.611.828" under "CPU Time" does not fit the decimal mark "." of line 3'),
    ("a;01. Mai\n", 'line 2: "01. Mai" under "CPU Time" is no time'),
    ("a;12.5%\n", 'line 2: "12.5%" under "CPU Time" is no time'),
    ("a;1e30\n", 'line 2: "1e30" under "CPU Time" is no time'),
    ("a;-0.5\n", "is a negative time"),
    ("a;0;5\n", "line 2: the row has 3 cells under 2 headings"),
])
def test_a_doubtful_number_is_named(rows, message):
    assert message in refusal("top", "-", input="Function;CPU Time\n" + rows)


def test_a_later_row_settles_the_decimal_mark():
    assert costs("-", input="Function;CPU Time\na;1.234\nb;0,5\n")["a"] == 1234000 * MS
    assert costs("-", input="Function;CPU Time\na;1.234\nb;0.5\n")["a"] == 1234 * MS


def test_each_column_may_have_its_own_mark_and_a_count_is_whole():
    text = "Function;CPU Time;Wait Time;Loads\na;1,250;1.250;1,500\nb;0,5;0.5;2.500.000\n"
    assert costs("-", input=text)["a"] == costs("-", "--event", "Wait Time", input=text)["a"] == 1250 * MS
    assert costs("-", "--event", "Loads", input=text) == {"a": 1500, "b": 2500000}
    assert '"8,000" under "Loads" could have' in refusal("top", "-", input=text.replace("1,500", "8,000"))
    assert '"1,5" under "Loads" is no count' in refusal("top", "-", input=text.replace("1,500", "1,5"))


def test_lines_may_end_in_cr_and_a_comment_may_span_lines():
    text = b'Function,Comment,CPU Time\ra,"slow,\rsee below",0.5\rb,,0.25\r'
    assert costs("-", input=text) == costs("-", input=text.replace(b"\r", b"\n")) == {"a": 500 * MS, "b": 250 * MS}


def test_a_tree_that_lost_its_shape_is_refused():
    assert "line 3: the row is not indented" in refusal("top", "-", input=re.sub("(?m)^ +", "", TOP_DOWN.read_text()))
    assert "line 4: the row has no caller" in refusal("top", "-", input=re.sub('2,"price.*\n', "", SAMPLED.read_text()))
    assert "CPU Time:Self" in refusal("top", "-", input="Function Stack,CPU Time:Total\nTotal,100\n")


def test_a_tree_that_unfolds_past_the_limit_is_refused():
    text = "Level,Function Name,Exclusive Samples\n" + "".join(f"{level},f,1\n" for level in range(7000))
    assert "too deep" in refusal("top", "-", "--self", input=text)


@pytest.mark.parametrize("path, end", [(HOTSPOTS, "get\",2.2"), (SAMPLED, '3,"rou'), (GPROF_CC, "[3]    75.0")])
def test_a_cut_export_needs_partial(path, end):
    text = path.read_text()
    text = text[:text.index(end) + len(end)]
    assert "--partial" in refusal("top", "-", input=text)
    assert report("info", "-", "--partial", input=text)["partial"]


@pytest.mark.parametrize("path", [TOP_DOWN, GPROF_CC, INSTRUMENTED, SAMPLED], ids=lambda path: path.name)
def test_a_conversion_to_callgrind_keeps_self_costs(path, tmp_path):
    profkit("convert", path, "-o", tmp_path / "callgrind.out")
    assert costs(tmp_path / "callgrind.out") == costs(path)
