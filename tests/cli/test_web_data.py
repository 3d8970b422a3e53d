"""The SVG flame graph and the HTML report as files: the still picture, the figures and the size."""
import json
import re
from xml.etree import ElementTree

import pytest
from support import DATA, profkit, report
from web_captures import AWKWARD_NAMES, awkward_capture, folded, two_sides

SVG = "{http://www.w3.org/2000/svg}"


def still(text):
    """The frames by their tooltips, as (left, level, width, colour), and the lines of text above them."""
    root = ElementTree.fromstring(text)
    frames = [(frame[0].text, (float(frame.get("x")[:-1]), int(frame.get("y")) // int(frame.get("height")),
                               float(frame.get("width")[:-1]), frame[1].get("fill")))
              for frame in root.find(f".//{SVG}g")]
    return frames, "\n".join(line.text for line in root.findall(f"{SVG}text"))


def page_data(text):
    return json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', text, re.S)[1])


def test_still_picture_puts_callees_under_their_callers_by_falling_cost(tmp_path):
    source = folded(tmp_path / "in.folded", "main;small 10", "main;large;leaf 50", "main;large 10", "other 30")
    frames, lines = still(profkit("convert", source, "--to", "svg"))
    assert {title: place[:3] for title, place in frames} == {
        "all: 100, 100.00%": (0, 0, 100), "main: 70, 70.00%": (0, 1, 70), "other: 30, 30.00%; self 30": (70, 1, 30),
        "large: 60, 60.00%; self 10": (0, 2, 60), "small: 10, 10.00%; self 10": (60, 2, 10),
        "leaf: 50, 50.00%; self 50": (0, 3, 50)}
    assert "in.folded" in lines and "Left out" not in lines and "estimates" not in lines


def test_narrow_frames_drop_the_class_from_their_label(tmp_path):
    source = folded(tmp_path / "in.folded", "some::Class::wide 90", "some::Class::narrow 5", "library.dll+0x1234 5")
    root = ElementTree.fromstring(profkit("convert", source, "--to", "svg"))
    assert {frame[2].text for frame in root.find(f".//{SVG}g")} == {"all", "some::Class::wide", "narrow",
                                                                    "library.dll+0x1234"}


def test_min_share_leaves_frames_out_and_says_so(tmp_path):
    source = folded(tmp_path / "in.folded", "main;large 970", "main;small 30")
    frames, lines = still(profkit("convert", source, "--to", "svg", "--min-share", 5))
    assert [title.split(":")[0] for title, _ in frames] == ["all", "main", "large"]
    assert "Left out: frames under 50. Their cost, 3% of the total" in lines


def test_stacks_made_from_a_graph_are_called_estimates():
    assert "estimates" in still(profkit("convert", DATA / "callgrind" / "valgrind.callgrind", "--to", "svg"))[1]


def test_comparison_shows_what_grew_came_and_vanished(tmp_path):
    frames, lines = still(profkit("diff", *two_sides(tmp_path), "--to", "svg"))

    def sides_and_colour(title):
        places = [place for each, place in frames if each == title]
        red, _, blue = bytes.fromhex(places[0][3][1:])
        return ["base" if place[0] < 40 else "new" for place in places], round((red - blue) / 100)

    assert sides_and_colour("lex: from 1,000 to 3,000, +200.0%") == (["base", "new"], 2)
    assert sides_and_colour("emit: from 2,000 to 2,000, +0.0%") == (["base", "new"], 0)
    assert sides_and_colour("old: from 1,000 to 0, removed") == (["base"], -1)
    assert sides_and_colour("fresh: from 0 to 1,000, added") == (["new"], 2)
    assert "from 4,000 to 6,000, +50.0%" in lines


def test_awkward_names_leave_the_xml_well_formed(tmp_path):
    frames, _ = still(profkit("convert", awkward_capture(tmp_path), "--to", "svg"))
    assert all(any(title.startswith(shown) for title, _ in frames) for shown in AWKWARD_NAMES.values())


@pytest.mark.parametrize("source", ["callgrind/valgrind.callgrind", "callgrind/cachegrind.out", "gprof/gnu.txt",
                                    "pprof/service.pb", "perf/tasks.data", "perf/group.data"])
def test_page_has_the_figures_of_top_and_calls(source):
    page = page_data(profkit("convert", DATA / source, "--to", "html"))
    name = {int(key): value["name"] for key, value in page["names"].items()}
    top = report("top", DATA / source)
    assert page["total"][0] == top["total"]
    assert (sorted((name[row["id"]], row["self"][0], row["inclusive"] and row["inclusive"][0])
                   for row in page["functions"])
            == sorted((row["function"], row["self"], row["inclusive"]) for row in top["rows"]))
    if "callers" in page["functions"][0]:
        assert (sorted((name[row["id"]], name[call["id"]], call["cost"][0])
                       for row in page["functions"] for call in row["callers"]["rows"])
                == sorted((row["function"], row["other"], row["inclusive"])
                          for row in report("calls", DATA / source)["rows"] if row["relation"] == "caller"))
    for bars in page["bars"]:
        assert sum(cost for cost, _ in bars["cells"]) == top["total"]


def test_source_outside_the_allowed_folders_is_not_embedded(tmp_path):
    (tmp_path / "private.c").write_text("the private line\n")
    (tmp_path / "work").mkdir()
    capture = f"events: Ir\nfl={tmp_path}/private.c\nfn=main\n1 100\n"
    options = {"input": capture, "cwd": tmp_path / "work"}
    assert "the private line" not in profkit("convert", "-", "--to", "html", **options)
    assert "the private line" in profkit("convert", "-", "--to", "html", "--source", tmp_path, **options)


def test_a_very_deep_stack_is_cut_in_the_picture_only(tmp_path):
    source = folded(tmp_path / "in.folded", ";".join(f"f{level}" for level in range(10000)) + " 7")
    page = page_data(profkit("convert", source, "--to", "html"))
    assert "below level 1000" in page["captions"][-1]
    assert [page["names"][str(row["id"])]["name"] for row in page["functions"] if row["self"][0] == 7] == ["f9999"]


@pytest.mark.unsanitized
def test_many_long_names_that_escape_badly_stay_under_ten_megabytes(tmp_path):
    source = folded(tmp_path / "in.folded", *(f"f{n % 100}{'&' * 300};g{n}{'&' * 300} {n + 1}" for n in range(4000)))
    text = profkit("convert", source, "--to", "html")
    page = page_data(text)
    assert len(text.encode()) < 10_000_000
    assert len(page["functions"]) < page["functionCount"] == 4100 and "Left out" in page["captions"][-1]


@pytest.mark.unsanitized
def test_long_names_of_cheap_frames_do_not_push_out_the_others(tmp_path):
    source = folded(tmp_path / "in.folded", *(f"main;s{n};t {120 + n % 20}" for n in range(8000)),
                    *(f"main;f{n}{'<std::vector<int>&>' * 14} {85 + n % 15}" for n in range(3750)))
    text = profkit("convert", source, "--to", "svg")
    assert "Left out: frames under 104." in text and '"s7999"' in text
