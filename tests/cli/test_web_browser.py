"""The SVG flame graph and the HTML report in Chromium, used with the mouse and the keyboard."""
import pytest
from chromium import chromium
from support import DATA, profkit
from web_captures import AWKWARD_NAMES, awkward_capture, folded, mostly_idle, two_processors, two_sides

pytestmark = pytest.mark.viewer

PROGRAM = """events: Ir
ob=/missing/app
fl=app.c
fn=main
1 100
cfn=parse
calls=2 3
2 900
fn=parse
3 200
4 100
cob=/missing/libz.so
cfl=z.c
cfn=inflate
calls=6 1
4 600
ob=/missing/libz.so
fl=z.c
fn=inflate
1 600
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    """Opens what a command writes. Afterwards the page must have reported nothing and fetched nothing."""
    def run(*command, to="html", **options):
        profkit(*command, "-o", tmp_path / f"out.{to}")
        return browser.open(tmp_path / f"out.{to}", **options)

    yield run
    assert browser.problems() == []


def rows(page, table):
    return page.each(f"{table} tbody tr", "[...e.cells].map(cell => cell.textContent)")


def widths(page):
    """Of the frames on screen by their labels, in percent of the first."""
    frames = page.each(".flame svg", "[e.lastChild.textContent, e.width.baseVal.value]")
    return {label: round(100 * width / frames[0][1]) for label, width in frames}


@pytest.mark.parametrize("to", ["svg", "html"])
def test_flame_graph_zooms_and_searches(show, tmp_path, to):
    source = folded(tmp_path / "in.folded", "main;parse;lex;lex 3000", "main;parse 1000", "main;emit[0] 5998",
                    "main;rare;rarer 2")
    page = show("convert", source, to=to)
    whole = {"all": 100, "main": 100, "emit[0]": 60, "parse": 40, "lex": 30}
    assert widths(page) == whole
    page.click(".flame text", "parse")
    assert widths(page) == {"all": 100, "main": 100, "parse": 100, "lex": 75}
    assert page.texts(".status") == ["parse: 4,000, 40.00%; self 1,000"]
    page.click("button", "Reset zoom")
    assert widths(page) == whole

    for query, found, marked in [("LEX", "Matched 30.0% of all", ["lex", "lex"]), ("absent(", "No match", []),
                                 ("^(parse|lex)$", "Matched 40.0% of all", ["parse", "lex", "lex"]),
                                 ("emit[0]", "Matched 60.0% of all", ["emit[0]"])]:
        page.type(".flame-controls input", query)
        assert (page.texts(".found"), page.texts(".match text")) == ([found], marked)

    page.press("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert widths(page)["parse"] == 100
    page.press("Escape")
    assert widths(page) == whole


def test_flame_graph_zooms_past_idle_time(show, tmp_path):
    page = show("convert", mostly_idle(tmp_path / "perf.data"), to="svg")
    assert widths(page)["(idle)"] == 90
    page.click("button", "Zoom past idle")
    assert widths(page) == {"all but idle": 100, "work": 100}


def test_the_report_opens_on_a_function_that_works(show, tmp_path):
    assert show("convert", mostly_idle(tmp_path / "perf.data")).texts("#function code") == ["work"]


def test_a_label_that_is_cut_ends_in_an_ellipsis(show, tmp_path):
    name = "clr.dll+0x1974c20"
    cut, = set(widths(show("convert", folded(tmp_path / "in.folded", f"{name} 5", "rest 95")))) - {"all", "rest"}
    assert cut.endswith("…") and name.startswith(cut[:-1])


def test_svg_without_scripts_is_the_same_picture(show, tmp_path):
    page = show("convert", folded(tmp_path / "in.folded", "main;a 3", "main;b 1"), to="svg", scripts=False)
    assert widths(page) == {"all": 100, "main": 100, "a": 75, "b": 25}
    assert not page.texts("input, button")


def test_clicks_lead_from_module_to_function_calls_and_source(show, tmp_path):
    (tmp_path / "callgrind.out").write_text(PROGRAM)
    (tmp_path / "app.c").write_text("start();\nparse();\nif (a < b)\n\tinflate();\n")
    page = show("convert", tmp_path / "callgrind.out", "--source", tmp_path)
    assert rows(page, "#modules") == [["libz.so", "600", "60.0%"], ["app", "400", "40.0%"]]
    page.click("#modules td button", "app")
    assert page.texts("#functions td.name") == ["parse", "main"]
    page.click("#functions a", "parse")
    assert page.texts("#function dd") == ["300 · 30.0%", "900 · 90.0%", "2"]
    assert rows(page, "#callers") == [["main", "app.c:2", "900", "90.0%", "2"]]
    assert rows(page, "#callees") == [["inflate", "app.c:4", "600", "60.0%", "6"]]
    assert rows(page, "#source")[2:] == [["200", "200", "3", "if (a < b)"], ["100", "700", "4", "        inflate();"]]
    page.click("#callees a", "inflate")
    assert "--source" in page.texts("#source h4")[0]
    page.press(*["Tab"] * 7, "Enter")  # past the module and five headings, to the first caller
    assert page.texts("#function code") == ["parse"]
    page.evaluate("new Promise(done => { addEventListener('hashchange', done); history.back(); })")
    assert page.texts("#function code") == ["inflate"]
    page.click(".flame text", "main")
    page.click(".flame-controls a")
    assert page.texts("#function code") == ["main"]

    page.click("#every-module")
    page.click("#functions th button", "Inclusive")
    assert page.texts("#functions td.name") == ["main", "parse", "inflate"]
    page.click("#functions th button", "Inclusive")
    assert page.texts("#functions td.name") == ["inflate", "parse", "main"]
    page.type("#function-search", "^ma|se$")
    assert page.texts("#functions td.name") == ["parse", "main"]
    assert "estimates" in page.texts("#flame-graph .note")[0] and "does not say when" in page.texts("#heat-map")[0]


def test_bars_switch_either_way_and_the_heat_map_reads_out(show, tmp_path):
    page = show("convert", two_processors(tmp_path / "perf.data"))

    def bars(button):
        page.click("#bar-switch button", button)
        return page.each(".segments i:not([hidden])", "e.title")

    assert bars("Modules by process") == ["server: 60.0 ms, 75.0% of server (1)",
                                          "libz.so: 20.0 ms, 25.0% of server (1)",
                                          "libz.so: 20.0 ms, 100.0% of cron (2)"]
    assert bars("Processes by module")[1:] == ["server (1): 20.0 ms, 50.0% of libz.so",
                                               "cron (2): 20.0 ms, 50.0% of libz.so"]
    assert bars("Processors by module")[-1] == "CPU 1: 20.0 ms, 50.0% of libz.so"
    assert bars("Modules by processor")[-1] == "libz.so: 20.0 ms, 100.0% of CPU 1"
    page.click("#stretch")
    assert page.each(".bar:last-child .segments", "e.clientWidth - e.lastChild.clientWidth") == [0]
    page.click(".legend a", "libz.so")
    assert page.texts("#functions td.aside") == ["libz.so"]

    page.each("canvas", "e.focus()")
    page.press("ArrowDown")
    assert page.texts("#heat-map output")[0].endswith(": 0% of the busiest cell")
    page.press(*["ArrowRight"] * 7)
    readout = page.texts("#heat-map output")[0]
    assert readout.startswith("CPU 1, ") and readout.endswith(": 100% of the busiest cell")
    assert "No names: 100.0%" in page.texts(".remarks")[0]


def test_comparison_has_verdicts_and_both_sides(show, tmp_path):
    page = show("diff", *two_sides(tmp_path))
    changes = {row[0]: row[1:] for row in rows(page, "#changes")}
    assert changes["lex"] == ["1,000", "3,000", "+2,000", "+200.0%", "suspect"]
    assert changes["old"][-1].endswith("removed")
    page.click("#changes a", "old")
    assert page.texts("#function dd") == ["0 · 0.0%", "0 · 0.0%", "1,000", "1,000"]
    page.type(".flame-controls input", "lex")
    assert page.texts(".found") == ["Matched 25.0% of base, 50.0% of new"]
    page.type("#changes input", "added")
    assert page.texts("#changes td.name") == ["fresh"]


@pytest.mark.parametrize("to", ["svg", "html"])
def test_awkward_names_stay_text(show, tmp_path, to):
    page = show("convert", awkward_capture(tmp_path), to=to)
    titles = page.texts(".flame title")
    assert all(any(title.startswith(shown) for title in titles) for shown in AWKWARD_NAMES.values())
    assert page.evaluate("document.title").startswith("<b>&]]>.data") and not page.texts("img, h1 b")
    if to == "html":
        assert set(page.texts("#functions td.name")) == set(AWKWARD_NAMES.values())
        assert {label.rsplit(" ", 1)[0] for label in page.texts(".bar > :first-child")} == set(AWKWARD_NAMES.values())


def test_theme_follows_the_system_and_the_button(show):
    page = show("convert", DATA / "gprof" / "gnu.txt", dark=True)
    assert page.each("section", "getComputedStyle(e).backgroundColor")[0] == "rgb(24, 28, 34)"
    page.click("#theme")
    assert page.each("section", "getComputedStyle(e).backgroundColor")[0] == "rgb(255, 255, 255)"
    assert page.each("meta[http-equiv]", "e.content")[0].startswith("default-src 'none'")
