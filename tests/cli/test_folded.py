"""Reading and writing folded stacks."""
import collections
import random

import pytest

from pprof_files import Pprof
from support import DATA, attempt, costs, profkit, refusal, report

SERVER = DATA / "folded" / "server.folded"


def folded(*args, **options):
    return profkit("convert", *args, "--to", "folded", "-o", "-", **options)


def test_counts_are_samples_and_recursion_counts_once():
    text = "main;f;f;f;f;f 1\nmain 9\nmain;a;b;a;b;c 1\nmain 1\n"
    assert costs("-", input=text) == {"main": 10, "f": 1, "c": 1}
    assert costs("-", value="inclusive", input=text) == {"main": 12, "f": 1, "a": 1, "b": 1, "c": 1}
    info = report("info", "-", input=text)
    assert (info["format"], info["samples"], info["events"][0]["name"]) == ("folded", 12, "samples")


def test_marks_give_modules_and_inlined_calls():
    modules = costs(SERVER, "--by", "module", key="module")
    assert (modules["[kernel.kallsyms]"], modules["[jit]"]) == (7, 30)
    assert costs(SERVER)["Router.dispatch"] == 30
    inlined = costs(SERVER, "--inline")
    assert (inlined["Router.dispatch"], inlined["String.hashCode"]) == (18, 12)


def test_names_keep_their_blanks_and_numbers():
    text = "DOM Worker 2;operator new(unsigned long) 3\n[net 0];stage 2 4\n"
    assert costs("-", input=text) == {"operator new(unsigned long)": 3, "stage 2": 4}


@pytest.mark.parametrize("text", ["main 5", "f(int, long) 5\n", "\ufeffa;main 2\r\n\r\n# note\r\n  main\t3.0 "])
def test_short_and_hand_saved_files_are_recognised(text):
    assert sum(costs("-", input=text).values()) == 5


def test_a_stack_longer_than_the_probe_sees_is_recognised():
    assert costs("-", input="recurse;" * 20000 + "leaf 2\n") == {"leaf": 2}


def test_fractional_counts_are_not_rounded_away():
    top = report("top", "-", input="main;f 0.25\nmain 2\n")
    assert (top["unit"], top["total"]) == ("millionths", 2250000)


def test_differential_files_have_two_events():
    text = "main;f 1 30\nmain;g 2 40\n"
    assert costs("-", input=text) == {"f": 30, "g": 40}
    assert costs("-", "--event", "before", input=text) == {"f": 1, "g": 2}


@pytest.mark.parametrize("text", [
    "hello world 42\n", "Page 1\nPage 2\n", "1 2\n3 4\n", "name;count\nmain;3\n", "MemTotal: 123\nMemFree: 45\n",
    "It was late; the clock struck 12\nand the year was 1984\n", "int a;b;\nreturn 0\n", "x = 1\ny = 2\n",
    "#define A 1\n#define B 2\n", "nr_free 12\nnr_dirty 0\n", "version 2\nThis file holds notes.\n",
])
def test_other_text_is_not_taken_for_stacks(text):
    assert "line" not in refusal("top", "-", input=text)


def test_a_bad_line_is_named():
    assert "line 3: it is not a stack and a count" in refusal("top", "-", input="a;b 1\na;c 2\na;d -3\na;e 4\n")


def test_a_cut_file_needs_partial():
    text = "a;b 1\na;c 2\na;"
    assert "--partial" in refusal("top", "-", input=text)
    info = report("info", "-", "--partial", input=text)
    assert (info["samples"], info["partial"]) == (3, True)


def test_a_total_beyond_64_bits_is_refused():
    assert "64 bits" in refusal("top", "-", input=f"a;b {2**64 - 2}\na;c 5\n")


def test_output_is_merged_and_sorted():
    assert folded("-", input="b;y 1\na;z_[k] 2\nb;y 3\na 4\na;x_[j] 5\n") == "a 4\na;x_[j] 5\na;z_[k] 2\nb;y 4\n"


def test_deep_stacks_that_differ_only_near_the_leaf_are_merged_and_sorted():
    rng = random.Random(2)
    stacks = [("main",) * rng.randint(20, 70) + tuple(rng.choices("abc", k=rng.randint(0, 3))) for _ in range(3000)]
    expected = "".join(f"{';'.join(stack)} {count}\n" for stack, count in sorted(collections.Counter(stacks).items()))
    assert folded("-", input="".join(f"{';'.join(stack)} 1\n" for stack in stacks)) == expected


def test_output_holds_the_chosen_event(tmp_path):
    path = Pprof("objects/count", "space/bytes").sample("main;f", 2, 64).save(tmp_path / "heap.pb")
    assert (folded(path), folded(path, "--event", "objects")) == ("main;f 64\n", "main;f 2\n")


def test_odd_names_stay_one_frame_on_one_line(tmp_path):
    file = Pprof()
    file.sample([file.location((name, "", 0)) for name in ["<[u8; 4]>::hash", "two\nlines"]], 3)
    text = folded(file.save(tmp_path / "odd.pb"))
    assert text.count(";") == 1 and text.count("\n") == 1
    assert costs("-", input=text) == {"<[u8; 4]>::hash": 3}


def test_a_round_trip_changes_no_cost():
    rng = random.Random(1)
    names = [f"f{i}(int, char){rng.choice(['', '_[k]', '_[j]', '_[i]'])}" for i in range(30)]
    text = "".join(f"{';'.join(rng.choices(names, k=rng.randint(1, 9)))} {rng.randint(1, 99)}\n" for _ in range(500))
    for options in ([], ["--inline"]):
        again = folded("-", *options, input=text)
        for value in ("self", "inclusive"):
            assert costs("-", value=value, input=again) == costs("-", *options, value=value, input=text)


def test_a_call_graph_becomes_stacks_with_its_self_costs():
    graph = "events: Ir\nfn=main\n1 10\ncfn=f\ncalls=2 5\n2 30\nfn=f\n5 30\n"
    done = attempt("convert", "-", "--to", "folded", "-o", "-", input=graph)
    assert done.stdout == "main 10\nmain;f 30\n" and "estimate" in done.stderr


def test_a_profile_without_cost_is_refused_rather_than_written_empty():
    never_ran = "SF:a.c\nFN:1,f\nFNDA:0,f\nDA:1,0\nend_of_record\n"
    assert "`executions` is 0" in refusal("convert", "-", "--to", "folded", "-o", "-", "-q", input=never_ran)
