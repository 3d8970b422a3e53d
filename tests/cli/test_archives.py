"""Captures inside ZIP archives and compound files."""
import random
import zipfile

import pytest

import etl_writer
from container_writer import compound_of, resource, zip_of
from etl_scenes import JIT, MS, PID, TID, busy_machine, machine
from etl_support import info, on_capture, stacks
from etl_writer import OTHER_PROVIDER, Etl
from support import refusal

CAPTURE = busy_machine(compression="lz77").to_bytes()
METADATA = b'<?xml version="1.0"?><Package><Resource Type="DiagnosticsHub.Resource.EtlFile"/></Package>'
CPU_GRAPH = '{"points": [1, 2, 3]}'.encode("utf-16")
CONTAINERS = {
    "etl.zip": zip_of({"run/Data.etl": CAPTURE, "LogFile.txt": b"Started with options;-x 1\n", "empty": b""}),
    "vspx": zip_of({"VSProfilingData\\Report.etl": CAPTURE, "symbols.bin": bytes(64)}),
    "zip diagsession": zip_of({"metadata.xml": METADATA, "1234/sc.user_aux.etl": CAPTURE}, zipfile.ZIP_STORED),
    "zip64": zip_of({"Größe.etl": CAPTURE}, zip64=True),
    "zip in zip": zip_of({"inner.etl.zip": zip_of({"Data.etl": CAPTURE})}),
    "small streams": compound_of({"metadata.xml": METADATA, "E1": resource(CPU_GRAPH), "E2": resource(CAPTURE)}),
    "stored blocks": compound_of({"\x05Properties": bytes(99), "E1": resource(busy_machine().to_bytes(), bytes)}, 512),
}


def long_capture(buffers, buffer_size):
    dice, etl = random.Random(1), machine(buffer_size=buffer_size)
    for i in range(buffers):
        etl.sample((i + 1) * MS, TID, JIT)
        etl.event((i + 1) * MS, OTHER_PROVIDER, 1, dice.randbytes(2000).ljust(buffer_size - 200, b"\0"))
    return etl.to_bytes()


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container_gives_what_its_capture_gives(name):
    assert info(CONTAINERS[name]) == info(CAPTURE)


@pytest.mark.threads
def test_a_diagsession_of_several_chunks_is_put_together():
    capture = long_capture(36, 65536)
    assert info(compound_of({"E1": resource(capture)}), "--jobs", 3) == info(capture)


def test_a_compound_file_can_list_its_table_beyond_the_header():
    assert info(compound_of({"E1": resource(CAPTURE), "filler": bytes(7_300_000)}, 512))["samples"] == 4


def test_the_files_of_an_unmerged_capture_in_one_archive_are_read_as_one():
    kernel, user = machine(mode=0), Etl(mode=0)
    kernel.sample(MS, TID, JIT)
    user.method(0, PID, JIT, 16, "Shop", "Run")
    assert stacks(zip_of({"x.kernel.etl": kernel.to_bytes(), "x.etl": user.to_bytes()})) == {"Shop.Run": 1}


def test_two_recordings_in_one_archive_are_not_added_up(monkeypatch):
    beside = zip_of({"sc.user_aux.etl": CAPTURE, "other session.etl": Etl().to_bytes()})
    assert info(beside)["samples"] == info(CAPTURE)["samples"]
    monkeypatch.setattr(etl_writer, "START_FILETIME", etl_writer.START_FILETIME + 3600 * 10**7)
    apart = zip_of({"before.etl": CAPTURE, "after.etl": busy_machine().to_bytes()})
    assert "(before.etl): it is another recording than" in on_capture(refusal, apart, "top")


def test_a_zip_of_perfview_xml_is_read():
    xml = b"""\xEF\xBB\xBF<StackWindow><StackSource><Frames><Frame ID="0">app!main</Frame></Frames>
        <Stacks><Stack ID="0" CallerID="-1" FrameID="0"/></Stacks>
        <Samples><Sample Time="1" StackID="0" Metric="1"/></Samples></StackSource></StackWindow>"""
    assert info(zip_of({"run.perfView.xml": xml})) == info(xml)
    assert "holds 2 captures" in on_capture(refusal, zip_of({"a.xml": xml, "b.xml": xml}), "top")


@pytest.mark.parametrize("container", [zip_of({}), zip_of({"notes.bin": bytes(9)}), compound_of({"Book": bytes(9)})])
def test_an_archive_without_a_capture_is_refused(container):
    assert "give one that holds an .etl file" in on_capture(refusal, container, "info")


def test_a_fault_in_a_member_names_the_member():
    assert "(run/Data.etl): offset 0x" in on_capture(refusal, zip_of({"run/Data.etl": CAPTURE[:-9]}), "top")


def test_a_cut_zip_is_an_error_until_partial_is_given():
    whole = zip_of({"Data.etl": long_capture(40, 16384)})
    cut = whole[:len(whole) * 3 // 4]
    assert "--partial" in on_capture(refusal, cut, "top")
    found = info(cut, "--partial")
    assert found["partial"] and 10 < found["samples"] < 40


def test_a_changed_byte_in_a_zip_member_is_noticed():
    whole = CONTAINERS["zip diagsession"]
    assert "ZIP archive cannot be read" in on_capture(refusal, whole.replace(b"T\0e\0s", b"B\0e\0s"), "top")


def test_a_changed_byte_in_a_diagsession_is_noticed_and_partial_keeps_what_precedes_it():
    stream = bytearray(resource(long_capture(12, 16384)))
    stream[-3000] ^= 0x10
    damaged = compound_of({"E1": bytes(stream)})
    assert "damaged block" in on_capture(refusal, damaged, "top")
    assert 0 < info(damaged, "--partial")["samples"] < 12


def test_a_chain_of_sectors_that_loops_ends():
    whole = compound_of({"E1": resource(CAPTURE)})
    on_capture(refusal, whole[:-4096] + bytes(4096), "top")


def test_archives_cannot_nest_without_end():
    nested = CAPTURE
    for _ in range(5):
        nested = zip_of({"inner": nested})
    assert "nested more than 4 deep" in on_capture(refusal, nested, "top")


@pytest.mark.unsanitized
def test_archives_together_cannot_expand_without_bound():
    inner = zip_of({"zeros.pdb": b"Microsoft C/C++ MSF 7.00" + bytes(8 << 20)})
    assert "expands past the limit" in on_capture(refusal, zip_of({str(i): inner for i in range(12)}), "top")
