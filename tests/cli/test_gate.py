"""diff and check."""
import json
import xml.etree.ElementTree as ElementTree

import pytest

from perf_writer import Event, PerfData
from scenes import callgrind, folded, two_processes
from support import DATA, attempt, costs, profkit, refusal, report, tool

JITTER = (0, 6, -4, 3, -5)


def flat(path, functions, module="/bin/app", file="a.c", **header):
    body = "".join(f"fn={name}\n1 {cost}\n" for name, cost in functions.items())
    return callgrind(path, f"ob={module}\nfl={file}\n{body}", **header)


def runs(folder, hot, count=5, spread=1):
    for run, jitter in enumerate(JITTER[:count]):
        folded(folder / f"run.{run}", {"main;hot": hot + jitter * spread, "main;rest": 4000 - JITTER[run - 1]})
    return folder


def verdicts(*args):
    return {row["function"]: row["verdict"] for row in report("diff", *args)["rows"]}


def check(*args):
    done = attempt("check", *args, "--format", "json")
    return done.returncode, json.loads(done.stdout)


def test_clones_hashes_and_lambdas_pair_up_and_overloads_stay_apart(tmp_path):
    base = flat(
        tmp_path / "a",
        {
            "grow.llvm.111": 100,
            "f": 100,
            "m::g::h0123456789abcdef": 7,
            "k(int)": 1,
            "k(double)": 2,
            "r": 8,
            "r'2": 1,
            "main::{lambda()#1}::operator()()": 5,
        },
        "/old/libx.so.1",
    )
    new = flat(
        tmp_path / "b",
        {
            "grow.llvm.222": 100,
            "f.isra.0": 90,
            "f.isra.0.cold": 10,
            "m::g::hfedcba9876543210": 7,
            "k(int)": 1,
            "k(double)": 2,
            "r": 9,
            "main::{lambda()#2}::operator()()": 5,
        },
        "/new/libx.so.2",
    )
    result = report("diff", base, new)
    assert len(result["rows"]) == 7 and result["unmatched_percent"] == 0
    assert all(row["base"] == row["new"] and row["verdict"] == "same" for row in result["rows"])
    assert report("diff", base, new, "--exact-names")["unmatched_percent"] == 100


def test_added_and_removed_functions_are_named_and_counted(tmp_path):
    base, new = flat(tmp_path / "a", {"kept": 80, "old": 20}), flat(tmp_path / "b", {"kept": 80, "new": 20})
    result = report("diff", base, new)
    assert {row["function"]: (row["change"], row["presence"]) for row in result["rows"]} == {
        "new": (20, "added"),
        "old": (-20, "removed"),
        "kept": (0, None),
    }
    assert result["unmatched_percent"] == 20


@pytest.mark.unsanitized
def test_two_builds_under_callgrind_pair_up_and_three_percent_is_named(tmp_path):
    for side, name, rounds in (("old", "app", 100000), ("new", "app-next", 100000), ("slow", "app", 103000)):
        (tmp_path / side).mkdir()
        (tmp_path / side / "main.c").write_text(
            f"volatile int sink;\nvoid work(void) {{ for (int i = 0; i < {rounds}; i++) sink++; }}\n"
            "int main(void) { work(); for (int i = 0; i < 400000; i++) sink++; }\n"
        )
        tool("gcc", "-g", "main.c", "-o", name, cwd=tmp_path / side)
        tool("valgrind", "--tool=callgrind", f"--callgrind-out-file=../{side}.out", f"./{name}", cwd=tmp_path / side)
    for key in ("function", "line", "module"):
        assert report("diff", tmp_path / "old.out", tmp_path / "new.out", "--by", key)["unmatched_percent"] < 0.01
    assert check(tmp_path / "new.out", "--baseline", tmp_path / "old.out")[0] == 0
    status, result = check(tmp_path / "slow.out", "--baseline", tmp_path / "old.out")
    assert status == 1 and [row["function"] for row in result["rows"] if row["verdict"] == "regressed"] == ["work"]


@pytest.mark.parametrize(
    "hot, rest, verdict, status",
    [
        (10190, 90000, "same", 0),
        (10200, 90000, "regressed", 1),
        (9000, 90000, "improved", 0),
        (10000, 91000, "same", 1),
    ],
)
def test_exact_counts_have_tight_thresholds(tmp_path, hot, rest, verdict, status):
    base, new = flat(tmp_path / "a", {"hot": 10000, "rest": 90000}), flat(tmp_path / "b", {"hot": hot, "rest": rest})
    assert verdicts(base, new)["hot"] == verdict
    assert check(new, "--baseline", base)[0] == status
    assert check(new, "--baseline", base, "--threshold", 3)[0] == 0


def test_inlining_is_a_move(tmp_path):
    caller = "ob=app\nfn=main\n1 5\ncfn=outer\ncalls=1 1\n2 100\nfn=outer\n"
    base = callgrind(tmp_path / "a", caller + "1 40\ncfn=inner\ncalls=1 1\n2 60\nfn=inner\n1 60")
    new = callgrind(tmp_path / "b", caller + "1 100")
    assert verdicts(base, new) == {"outer": "moved", "inner": "improved", "main": "same"}
    assert verdicts(base, new, "--inclusive")["outer"] == "same"
    assert check(new, "--baseline", base)[0] == 0


@pytest.mark.threads
def test_repeated_runs_give_a_verdict_and_an_interval(tmp_path):
    base, new = runs(tmp_path / "a", 1000), runs(tmp_path / "b", 1100)
    status, result = check(new, "--baseline", base)
    hot = result["rows"][0]
    assert (status, result["verdict"], result["method"]) == (1, "regression", "welch")
    # The standard error is 2.933 with 8 degrees of freedom, so the 95% interval is 6.76 either way.
    assert (hot["function"], hot["base"], hot["new"], hot["low"], hot["high"], hot["detectable"]) == (
        "hot",
        1000,
        1100,
        93,
        107,
        50,
    )
    assert verdicts(new, base) == {"hot": "improved", "rest": "same"}
    assert check(runs(tmp_path / "c", 1040), "--baseline", base)[1]["verdict"] == "pass"
    assert profkit("diff", base, new, "--jobs", 1) == profkit("diff", base, new, "--jobs", 4)


def test_a_rise_within_the_noise_is_suspect_and_says_what_would_settle_it(tmp_path):
    status, result = check(runs(tmp_path / "b", 1100, spread=15), "--baseline", runs(tmp_path / "a", 1000, spread=15))
    assert (status, result["verdict"], result["rows"][0]["verdict"]) == (3, "inconclusive", "suspect")
    assert "more runs" in result["findings"][0]["message"]


@pytest.mark.parametrize(
    "before, after, verdict", [(1000, 9000, "suspect"), (1000, 1240, "same"), (40, 70, "same"), (40, 75, "suspect")]
)
def test_one_sampled_run_a_side_is_never_a_regression(tmp_path, before, after, verdict):
    base, new = runs(tmp_path / "a", before, 1), runs(tmp_path / "b", after, 1)
    assert verdicts(base, new)["hot"] == verdict
    assert check(new / "run.0", "--baseline", base / "run.0")[0] == (3 if verdict == "suspect" else 0)


def test_one_measured_run_needs_no_sample_counts(tmp_path):
    base, new = (
        flat(tmp_path / name, {"f": cost}, event="Time", creator="a timer") for name, cost in (("a", 4), ("b", 5))
    )
    assert verdicts(base, new) == {"f": "suspect"}


def test_one_run_against_five_is_predicted(tmp_path):
    base = runs(tmp_path / "a", 1000)
    status, result = check(runs(tmp_path / "b", 1100, 1), "--baseline", base)
    assert (status, result["method"]) == (1, "prediction")
    assert check(tmp_path / "b", "--baseline", runs(tmp_path / "c", 1000, 4))[1]["method"] == "single"


def test_costs_are_absolute_unless_normalized(tmp_path):
    base, new = flat(tmp_path / "a", {"f": 300, "g": 100}), flat(tmp_path / "b", {"f": 600, "g": 200})
    assert set(verdicts(base, new).values()) == {"regressed"}
    assert [(row["base"], row["new"]) for row in report("diff", base, new, "--normalize")["rows"]] == [
        (300, 300),
        (100, 100),
    ]


@pytest.mark.parametrize("baseline", ["a", "a.pb.gz", "a.callgrind"])
def test_idle_time_is_left_out_and_cpu_time_pairs(tmp_path, baseline):
    two_processes(tmp_path / "a", idle=9)
    if baseline != "a":
        profkit("convert", tmp_path / "a", "-o", tmp_path / baseline)
    new = two_processes(tmp_path / "b", Event("task-clock:u", config=1), idle=1)
    result = report("diff", tmp_path / baseline, new, "--by", "module")
    assert result["total"]["base"] == result["total"]["new"] == 17 * 10**6 and result["unmatched_percent"] == 0


def test_the_gate_never_passes_on_nothing(tmp_path):
    base = flat(tmp_path / "a", {"f": 50_000_000})
    (tmp_path / "empty").touch()
    cut = base.read_text().replace("totals: 50000000\n", "").replace("ob=", "summary: 50000000\nob=")
    (tmp_path / "cut").write_text(cut)
    assert "empty" in refusal("check", tmp_path / "empty", "--baseline", base)
    assert "No such file" in refusal("check", base, "--baseline", tmp_path / "gone")
    assert "partial" in refusal("check", tmp_path / "cut", "--baseline", base, "--partial")
    assert "no cost" in refusal("check", flat(tmp_path / "zero", {"f": 0}), "--baseline", base)
    assert "do not pair" in refusal("check", runs(tmp_path / "runs", 9), "--baseline", base)
    assert "nothing to check against" in refusal("check", base)
    (tmp_path / "runs" / "run.9").touch()
    assert "run.9" in refusal("check", tmp_path / "runs", "--baseline", runs(tmp_path / "good", 9))
    status, result = check(flat(tmp_path / "quit", {"f": 1_500_000}), "--baseline", base)
    assert status == 3 and "more than half" in result["findings"][-1]["message"]


def test_a_comparison_is_a_callgrind_file_with_both_sides(tmp_path):
    profkit("diff", runs(tmp_path / "a", 1000), runs(tmp_path / "b", 1100), "-o", tmp_path / "diff.callgrind")
    assert [costs(tmp_path / "diff.callgrind", "--event", side)["hot"] for side in ("base", "new")] == [1000, 1100]
    assert "5,000" in tool("callgrind_annotate", "--auto=no", tmp_path / "diff.callgrind")


def with_rules(tmp_path, rules):
    (tmp_path / "rules.json").write_text(rules if isinstance(rules, str) else json.dumps(rules))
    return two_processes(tmp_path / "p"), "--rules", tmp_path / "rules.json"


@pytest.mark.parametrize(
    "rules, status",
    [
        ({"budgets": [{"total": True, "max": "17ms"}]}, 0),
        ({"budgets": [{"total": True, "max": "16.9 ms"}]}, 1),
        ({"budgets": [{"total": True, "max": 16999999}]}, 1),
        ({"budgets": [{"module": "libz", "max_percent": 42}]}, 0),
        ({"budgets": [{"module": "libz", "max_percent": 41}]}, 1),
        ({"budgets": [{"module": "^app$", "max": "12ms"}]}, 0),
        ({"budgets": [{"module": "^app$", "cost": "inclusive", "max": "12ms"}]}, 1),
        ({"budgets": [{"function": ".", "module": "tool", "max": 0}]}, 0),
        ({"health": {"max_unnamed_percent": 50}}, 1),
        ({"health": {"max_lost_percent": 0}}, 0),
    ],
)
def test_budgets_and_health_limits(tmp_path, rules, status):
    assert check(*with_rules(tmp_path, rules))[0] == status


@pytest.mark.parametrize(
    "rules, place",
    [
        ('{\n"budgets": [,]}', "line 2"),
        ({"budget": []}, "budget is no known key (did you mean budgets?)"),
        ({"budgets": [{"total": True, "max": 1}, {"total": True, "maxx": 1}]}, "budgets[1].maxx"),
        ({"budgets": [{"function": "nothing", "max": 1}]}, "budgets[0]: the pattern nothing matches no function"),
        ({"budgets": [{"function": "(", "max": 1}]}, "budgets[0].function"),
        ({"budgets": [{"total": True, "max": "2MiB"}]}, "budgets[0]: max is in bytes"),
        ({"budgets": [{"total": True, "max_increase_percent": 1}]}, "--baseline"),
        ({"budgets": [{"total": True}]}, "budgets[0] is not"),
        ({"health": {"max_lost_percent": "1"}}, "health.max_lost_percent"),
        ({"schema": 2}, "schema"),
        ({}, "no rule"),
    ],
)
def test_a_faulty_rule_is_an_error_with_its_place(tmp_path, rules, place):
    message = refusal("check", *with_rules(tmp_path, rules), "--quiet")
    assert "rules.json: " in message and place in message


def test_a_stored_rule_file_of_version_1_opens_whole_however_it_was_saved(tmp_path):
    stored = (DATA / "rules" / "version-1.json").read_text()
    base = folded(tmp_path / "a", {"main;parse;lex": 100, "main;draw": 100})
    new = folded(tmp_path / "b", {"main;parse;lex": 120, "main;draw": 100})
    for text in (stored, "\ufeff" + stored.replace("\n", "\r\n\r\n").strip()):
        (tmp_path / "règles").write_text(text)
        result = check(new, "--baseline", base, "--rules", tmp_path / "règles")[1]
        assert [finding["subject"] for finding in result["findings"]] == ["total", "parse", "lex"]
    (tmp_path / "règles").write_text(stored, encoding="utf-16")
    assert "UTF-16" in refusal("check", new, "--rules", tmp_path / "règles")


@pytest.fixture
def regression(tmp_path):
    name = "less<a&b>%0A\x01,"
    return (
        flat(tmp_path / "b", {name: 200, "g": 900}, file="src/a,b.c"),
        "--baseline",
        flat(tmp_path / "a", {name: 100, "g": 900}),
    )


def test_junit_has_a_failure_for_each_regression(regression):
    done = attempt("check", *regression, "--format", "junit")
    suite = ElementTree.fromstring(done.stdout).find("testsuite")
    assert done.returncode == 1 and suite.get("failures") == "2"
    assert [case.get("name") for case in suite if case.find("failure") is not None] == [
        "less<a&b>%0A\\x01, (app)",
        "total",
    ]


def test_github_annotations_cannot_be_broken_by_a_name(regression):
    assert attempt("check", *regression, "--format", "github").stdout.splitlines()[0] == (
        "::error file=src/a%2Cb.c,line=1,title=profkit regression::less<a&b>%250A\\x01, (app): "
        "regressed: from 100 to 200 (+100.0%25)"
    )


def test_markdown_leads_with_the_verdict_and_lists_only_what_changed(regression):
    text = attempt("check", *regression, "--format", "markdown").stdout
    assert text.startswith("### Regression. Ir: from 1,000 to 1,100") and "**regressed**" in text and "`g`" not in text


def chain(path, *names):
    """Each function costs 10 and calls the next."""
    calls = [f"cfn={name}\ncalls=1 1\n2 {10 * (len(names) - i)}\n" for i, name in enumerate(names)][1:] + [""]
    return callgrind(path, "ob=app\n" + "".join(f"fn={name}\n1 10\n{call}" for name, call in zip(names, calls)))


def test_joining_functions_leaves_the_inclusive_costs_of_others_alone(tmp_path):
    path = chain(tmp_path / "a", "0x10", "main", "f", "g", "f'2", "0x20")
    rows = report("diff", path, path, "--inclusive")["rows"]
    assert {row["function"]: row["new"] for row in rows} == {"[unknown]": 60, "main": 50, "f": 40, "g": 30}
    assert costs(path, "--rename", "^0x.*=stub", value="inclusive")["main"] == 50


def test_stacks_equal_their_own_callgrind_baseline_in_inclusive_cost(tmp_path):
    path = folded(tmp_path / "a", {"main;f.isra.0;g;f.part.0": 5, "main;h": 20})
    profkit("convert", path, "-o", tmp_path / "a.callgrind")
    assert {row["change"] for row in report("diff", tmp_path / "a.callgrind", path, "--inclusive")["rows"]} == {0}


def test_a_side_without_callers_cannot_make_a_regression_look_moved(tmp_path):
    calls = "ob=app\nfn=f\n1 {}\ncfn=g\ncalls=1 1\n2 90000\nfn=g\n1 90000"
    profkit("convert", callgrind(tmp_path / "b", calls.format(1500)), "-o", tmp_path / "b.pb.gz")
    assert verdicts(callgrind(tmp_path / "a", calls.format(1000)), tmp_path / "b.pb.gz")["f"] == "regressed"


def test_small_counts_that_agree_by_chance_prove_nothing(tmp_path):
    for side, rare in (("a", 1), ("b", 3)):
        for run in "12":
            folded(tmp_path / side / run, {"main;rare": rare, "main;rest": 300})
    assert check(tmp_path / "b", "--baseline", tmp_path / "a")[0] == 0


def test_a_function_cannot_slip_out_of_its_budget(tmp_path):
    base, rules = folded(tmp_path / "a", {"main;parse": 100}), tmp_path / "rules"
    rules.write_text('{"budgets": [{"function": "^parse$", "max": 100}]}')
    renamed = folded(tmp_path / "b", {"main;read": 110})
    assert "matches no function" in refusal("check", renamed, "--baseline", base, "--rules", rules)
    rules.write_text('{"budgets": [{"function": "^main$", "cost": "inclusive", "max": 100}]}')
    no_callers = tmp_path / "lines.info"
    no_callers.write_text("SF:a.c\nFN:1,main\nFNDA:1,main\nDA:1,5\nend_of_record\n")
    assert "callers were not recorded" in refusal("check", no_callers, "--rules", rules)


def test_a_call_graph_says_why_a_selection_leaves_no_callers(tmp_path):
    profkit("convert", two_processes(tmp_path / "a", idle=3), "-o", tmp_path / "a.callgrind")
    assert "--no-idle" in refusal("diff", tmp_path / "a.callgrind", tmp_path / "a", "--inclusive")
    assert "--module" in refusal("tree", tmp_path / "a.callgrind", "--module", "app")


@pytest.mark.parametrize("option, ending", [("--ignore", ""), ("--hide", ""), ("--rename", "=x")])
def test_a_pattern_must_match_on_one_side_at_least(tmp_path, option, ending):
    base, new = folded(tmp_path / "a", {"main;f": 9, "main;gone": 1}), folded(tmp_path / "b", {"main;f": 9})
    assert check(new, "--baseline", base, option, "gone" + ending)[0] == 0
    assert "matches no function" in refusal("check", new, "--baseline", base, option, "typo" + ending)


def test_a_comparison_mentions_lost_samples(tmp_path):
    data = PerfData(Event())
    data.sample(10, 0x1100, period=10**6)
    data.record(2, data.words([0, 3]))  # PERF_RECORD_LOST
    data.save(tmp_path / "a")
    assert "Lost: 3 " in profkit("diff", tmp_path / "a", two_processes(tmp_path / "b"))


def test_an_interval_never_allows_a_fall_below_nothing(tmp_path):
    base, new = runs(tmp_path / "a", 100, spread=15), runs(tmp_path / "b", 1, spread=0)
    assert [row["low"] for row in report("diff", base, new)["rows"] if row["function"] == "hot"] == [-100]
