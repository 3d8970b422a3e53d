"""The text that `perf script` prints."""
import collections
import json
import re

import pytest

from support import DATA, attempt, costs, profkit, record, refusal, report, tool

SERVER = DATA / "perf-script" / "server.txt"
PROGRAM = """#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>
static inline __attribute__((always_inline)) void count(long n) { for (volatile long i = 0; i < n; i++); }
void spin(long n) { count(n); }
void nap(void) { usleep(50000); }
void *run(void *name) { pthread_setname_np(pthread_self(), name); spin(30000000); nap(); return 0; }
int main(void) { pthread_t t; pthread_create(&t, 0, run, "DOM Worker 2"); run("tmux: [0]"); pthread_join(t, 0); }
"""
FIELDS = ["+pid", "+misc", "+addr", "+iregs", "+flags", "+insn,+insnlen", "-time", "-time,-period", "-event", "-dso",
          "-comm", "-cpu,-time,-event", "comm,ip,sym,dso", "comm,pid,tid,period,ip,sym", "event,ip,sym", "ip,sym"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perf script")
    (folder / "work.c").write_text(PROGRAM)
    tool("gcc", "-g", "-pthread", "work.c", "-o", "my work", cwd=folder)
    return folder / "my work"


@pytest.fixture(scope="module")
def data(program):
    return record(program.with_name("perf.data"), "-e cpu-clock:u -F 500 -g -d -I --sample-cpu", program)


def script(data, *options):
    return tool("perf", "script", "-i", data, *options)


@pytest.fixture(scope="module")
def leaves(data):
    """How many samples each function has, by a reading that needs no parser."""
    return collections.Counter(line.split(maxsplit=1)[1] for line in script(data, "-G", "-F", "ip,sym").splitlines())


@pytest.mark.parametrize("chains", ["--no-inline", "-G"])
@pytest.mark.parametrize("fields", FIELDS)
def test_any_choice_of_fields_gives_the_same_samples(data, leaves, fields, chains):
    done = attempt("top", "-", "--self", "--format", "json", input=script(data, chains, f"--fields={fields}"))
    assert done.returncode == 0 and "skipped" not in done.stderr, done.stderr
    found = collections.Counter()
    for row in json.loads(done.stdout)["rows"]:
        found[row["function"]] += row["samples"]
    assert found == leaves


def test_text_gives_what_the_recording_does(data):
    text = script(data, "--no-inline", "--header", "--ns", "-F", "+pid", "--show-task-events", "--show-mmap-events")
    for by, key in [("thread", "thread"), ("thread", "tid"), ("process", "pid"), ("cpu", "cpu")]:
        assert costs("-", "--by", by, key=key, input=text) == costs(data, "--by", by, key=key)
    assert {"DOM Worker 2", "tmux: [0]"} <= set(costs("-", "--by", "thread", key="thread", input=text))
    assert costs("-", value="inclusive", input=text)["run"] == costs(data, value="inclusive")["run"]
    assert costs("-", "--by", "module", key="module", input=text)["my work"] > 0


def test_real_switches_become_waits(program):
    data = record(program.with_name("sched.data"), "-e sched:sched_switch --switch-events -g", program)
    text = script(data, "--no-inline", "--ns", "--show-switch-events")
    waits = costs("-", "--event", "off-cpu", "--by", "thread", key="thread", input=text)
    assert waits["DOM Worker 2"] >= 45000000 and waits["tmux: [0]"] >= 45000000


def test_samples_weigh_their_periods():
    assert costs(SERVER, "--thread", "DOM Worker 2") == {"parse(char const*)": 900000, "inflate": 100000}
    assert costs(SERVER, "--thread", "DOM Worker 2", value="samples") == {"parse(char const*)": 1, "inflate": 2}


def test_the_twins_of_a_hybrid_cpu_are_summed_also_in_a_baseline():
    text = b"".join(b"app 5 1.000001: %d cpu_%s/cycles/P:\n\t4005d0 main (/app)\n\n" % each
                    for each in [(30, b"atom"), (70, b"core")])
    for source in (text, profkit("convert", "-", "--to", "pprof", input=text)):
        assert costs("-", input=source) == {"main": 100}
        assert costs("-", "--event", "cpu_atom/cycles/P", input=source) == {"main": 30}
        assert report("info", "-", input=source)["samples"] == 2


def test_inlined_frames_and_source_lines():
    assert costs(SERVER, "--inline")["next_token"] == 900000
    rows = report("top", SERVER, "--by", "line")["rows"]
    assert (rows[0]["file"], rows[0]["line"], rows[0]["self"]) == ("lexer.h", 14, 900000)


def test_header_losses_and_idle_time():
    info = report("info", SERVER)
    assert (info["format"], info["samples"], info["lost"], info["cpus"]) == ("perf-script", 8, 3, 2)
    assert costs(SERVER, value="inclusive")["(idle)"] == 250000


def test_both_spellings_of_a_switch_give_waits_where_they_began():
    assert costs(SERVER, "--event", "off-cpu", value="inclusive")["wait_for_work"] == 300000000


def test_a_lone_number_is_no_pid_and_no_cpu_is_made_up():
    text = "dd 29776 5.000001: cycles:\n\t4005d0 main (/bin/dd)\n"
    assert [(row["tid"], row["pid"]) for row in report("top", "-", "--by", "process,thread", input=text)["rows"]] == [
        (29776, None)]
    assert "--sample-cpu" in refusal("top", "-", "--by", "cpu", input=text)


@pytest.mark.parametrize("frame, function, module", [
    ("std::function<void (int)>::operator()(int) const+0x1d (/a b/lib (x).so)",
     "std::function<void (int)>::operator()(int) const", "lib (x).so"),
    ("f+0xffff018fd5dce000 (/tmp/old (deleted))", "f", "old"),
    ("RegExp:[(;] (/tmp/perf-7.map)", "RegExp:[(;]", "perf-7.map"),
    ("operator+ (/lib/a.so+0x1f0)", "operator+", "a.so"),
    ("[unknown] (/lib/odd).so)", "[unknown]", "odd).so"),
    ("(/lib/a.so)", "a.so+0xabc", "a.so"),
])
@pytest.mark.parametrize("layout", ["\n\t             abc ", "\nabc ", "               abc "])
def test_frames_are_split_from_the_right(layout, frame, function, module):
    row = report("top", "-", input=f"[net 0] 12/13 [001] 5.000001: 7 cycles:u:{layout}{frame}\n")["rows"][0]
    assert (row["function"], row["module"], row["self"]) == (function, module, 7)


def test_tracepoint_text_is_not_taken_for_the_frame():
    text = "\ufeff  fio 5/5 [021] 1.79154: block:rq: 9,7 R () 57 + 8 [fio] ffffffff8beead90 start ([kernel.kallsyms])"
    assert costs("-", "--event", "block:rq", input=text) == {"start": 1}


def test_text_as_people_save_it_reads_the_same():
    text = SERVER.read_text()
    for saved in (text.replace("\n", "\r\n"), text.rstrip(), text.expandtabs(), re.sub(r"\n\n", "\n", text)):
        assert costs("-", value="inclusive", input=saved) == costs(SERVER, value="inclusive")


def test_a_cut_sample_needs_partial():
    text = SERVER.read_text()
    cut = text[:text.rindex("(/") + 4]
    assert "--partial" in refusal("top", "-", input=cut)
    info = report("info", "-", "--partial", input=cut)
    assert (info["samples"], info["partial"]) == (7, True)


def test_messages_of_perf_are_skipped_and_reported():
    text = "Warning:\nProcessed 9 events and lost 1 chunks!\n\nCheck IO/CPU overload!\n\n" + SERVER.read_text()
    assert costs("-", input=text) == costs(SERVER)
    assert "line 1 is the first" in attempt("top", "-", input=text).stderr


def test_frames_that_lost_their_sample_are_refused():
    text = re.sub(r"\nswapper.*cpu-clock.*", "", SERVER.read_text())
    assert "belongs to no sample" in refusal("top", "-", input=text)


@pytest.mark.parametrize("text", [
    "          bash-1977  [000] .... 17284.993652: sys_close <-system_call_fastpath\n",
    "[    0.000000] Linux version 6.1.0: booting\n",
    "Note: add item (optional)\n                        a cafe\n",
    "MemFree:          123456 kB\nCached:          1234567 kB\n",
    "0000000000001139 T main\n0000000000001000 T _init\n",
])
def test_similar_text_is_not_taken_for_it(text):
    assert "line" not in refusal("top", "-", input=text)


def test_a_source_file_may_have_blanks_in_its_name():
    text = "app 7 1.5: 3 cycles:\n\t 401001 leaf (/app)\n  /my work/a b.c:17\n\t 401010 main (/app)\n  main.c:9\n"
    assert costs("-", "--by", "line", input=text, key="file") == {"/my work/a b.c": 3}
