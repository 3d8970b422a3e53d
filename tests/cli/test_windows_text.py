"""The text exports of ETW captures: PerfView XML and the xperf dumper, and those that are only recognised."""
import re

import pytest

from support import DATA, costs, refusal, report

US, MS = 10**3, 10**6
PERFVIEW = (DATA / "perfview" / "cpu.perfView.xml").read_text()
XPERF = (DATA / "xperf" / "dump.txt").read_text()
DIFFERS = "Map<int,long>::operator!="


def samples_xml(*samples):
    return f"<StackWindow><StackSource><Samples>{''.join(samples)}</Samples></StackSource></StackWindow>"


def test_perfview_cpu_stacks_give_time_by_function_module_and_thread():
    assert costs("-", input=PERFVIEW) == {DIFFERS: 2 * MS, "main": 125 * US, "ntdll!?": 2 * MS}
    assert costs("-", input=PERFVIEW, value="inclusive") == {DIFFERS: 2 * MS, "main": 2125 * US, "ntdll!?": 2 * MS}
    assert costs("-", "--by", "module", input=PERFVIEW, key="module") == {"shop": 2125 * US, "ntdll": 2 * MS}
    row, = report("top", "-", "--by", "process,thread", input=PERFVIEW)["rows"]
    assert (row["pid"], row["process"], row["tid"], row["thread"]) == (5068, "shop (x64)", 77, "Startup Thread")


def test_perfview_views_that_end_in_labels_keep_their_own_metric():
    text = samples_xml('<Sample Metric="4096">Type String\n shop!main\n</Sample>',
                       "<Sample>Type Int32\nshop!main</Sample>")
    top = report("top", "-", input=text)
    assert (top["event"], top["unit"]) == ("metric", "count")
    assert costs("-", input=text, value="inclusive") == {"Type String": 4096, "Type Int32": 1, "main": 4097}
    top = report("top", "-", input=text.replace("4096", "0.25"))
    assert (top["unit"], top["total"]) == ("thousandths", 1250)


@pytest.mark.parametrize("old, new, message", [
    ('StackID="5"', 'StackID="9"', "line 26: stack 9 is not defined"),
    ('FrameID="7"', 'FrameID="70"', "the frame of stack 5 is not defined"),
    ('ID="0" CallerID="-1"', 'ID="0" CallerID="2"', "its own caller"),
    ('<Stack ID="4"', '<Stack ID="3"', "line 19: a frame or stack has no ID of its own"),
    ('Metric="2"', 'Metric="-2"', 'Metric="-2" is no number'),
    ("</Frames>", "</Frame>", "line 13: the XML is not well formed"),
    ("<Stacks ", "<a>" * 70 + "</a>" * 70 + "<Stacks ", "nested deeper"),
])
def test_damaged_perfview_xml_is_named(old, new, message):
    assert message in refusal("top", "-", input=PERFVIEW.replace(old, new))


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "name.txt").write_text("from a file")
    declaration = f'<!DOCTYPE StackWindow [<!ENTITY name SYSTEM "{tmp_path}/name.txt">]>'
    assert "DOCTYPE" in refusal("top", "-", input=declaration + samples_xml("<Sample>&name;</Sample>"))


def test_cut_perfview_xml_needs_partial_and_keeps_its_whole_samples():
    text = PERFVIEW[:PERFVIEW.index('Time="4.500"')]
    assert "--partial" in refusal("top", "-", input=text)
    assert costs("-", "--partial", input=text) == {DIFFERS: 2 * MS, "main": 125 * US}


def test_xperf_samples_find_their_stacks_and_interval():
    kernel = "ntoskrnl.exe!0xfffff80000001000"
    assert costs("-", input=XPERF) == {"Map<int,long>::get": 500 * US, kernel: 500 * US, "KiIdleLoop": 500 * US}
    assert costs("-", "--self", input=XPERF) == costs("-", input=XPERF)
    inclusive = costs("-", input=XPERF, value="inclusive")
    assert (inclusive["main"], inclusive["save"], inclusive["(idle)"]) == (1000 * US, 500 * US, 500 * US)


def test_xperf_threads_cpus_and_lost_events():
    rows = report("top", "-", "--by", "process,thread,cpu", input=XPERF)["rows"]
    assert [(row["process"], row["pid"], row["thread"], row["cpu"], row["samples"]) for row in rows][0] == (
        "my, shop.exe", 288, "worker, first", 1, 2)
    info = report("info", "-", input=XPERF)
    assert (info["samples"], info["lost"], info["details"]["runnable_ns"]) == (3, 3, 200 * US)


def test_xperf_waits_go_to_the_stack_that_waited_and_preemption_is_no_wait():
    assert costs("-", "--event", "off-cpu", input=XPERF, value="inclusive") == {"wait": 3 * MS, "main": 3 * MS}
    assert costs("-", "--event", "off-cpu", "--self", input=XPERF) == {"wait": 3 * MS}
    assert report("info", "-", input=XPERF.replace("Waiting", "Ready"))["details"]["runnable_ns"] == 3 * MS


def test_xperf_stacks_may_come_as_one_line_for_each_half():
    text = re.sub(r"(?m)^ +Stack, +\d.*\n", "", XPERF).replace("No.,            Address,", "")
    text += "Stack, 1000, 77, ntoskrnl.exe!0xfffff80000001000, ntoskrnl.exe!Call\n"
    text += "Stack, 1000, 77, a.exe!f<x,y>, a.exe!main\n"
    inclusive = costs("-", input=text, value="inclusive")
    assert inclusive["Call"] == inclusive["f<x,y>"] == inclusive["main"] == 500 * US


def test_a_reused_thread_id_is_another_thread():
    sample = next(line for line in XPERF.splitlines() if "get,  " in line)
    text = XPERF + "T-Start, 6000, my, shop.exe ( 288), 77, 0x0, shop.exe!start\n" + sample.replace("500", "7000")
    rows = report("top", "-", "--by", "thread", input=text)["rows"]
    assert sorted(row["samples"] for row in rows if row["tid"] == 77) == [1, 2]


def test_cut_or_damaged_xperf_text_is_named():
    assert "--partial" in refusal("top", "-", input=XPERF[:XPERF.index("EndHeader")])
    assert "--partial" in refusal("top", "-", input=XPERF[:XPERF.rindex("Freq")])
    cut = XPERF[:XPERF.index("ntoskrnl.exe!0xfffff80000001000")]
    assert "line 20: the file ends inside a row" in refusal("top", "-", input=cut)
    assert report("info", "-", "--partial", input=cut)["samples"] == 2
    assert "line 18: " in refusal("top", "-", input=XPERF.replace("0x00007ff600001010", "oops", 1))


@pytest.mark.parametrize("text, tool", [
    ('<Events>\n<Event xmlns="http://schemas.microsoft.com/win/2004/08/events/event">\n', "tracerpt"),
    ("Event Name,       Type,     Event ID,   PID,   Clock-Time, Kernel(ms)\n", "tracerpt"),
    ("Process,Stack,Count,Weight (in view) (ms),% Weight\nshop.exe (12),[Root],4,4.0,1\n", "Performance Analyzer"),
    ('Process;IO Type;Size (B);Disk Service Time (\u00b5s)\nshop.exe (12);Read;512;"1,5"\n', "Performance Analyzer"),
])
def test_tables_that_hold_less_than_their_capture_ask_for_it(text, tool):
    message = refusal("top", "-", input=text)
    assert tool in message and "give the .etl itself" in message
