"""Context switches, interrupts and heap events of an ETW capture."""
import pytest

from etl_scenes import APP, MS, NTDLL, PID, TID, kernel_base, machine, user_stack
from etl_support import info, on_capture, samples_by, stacks, totals
from etl_writer import READY, Etl
from support import profkit, refusal, report

KERNEL, HEAP = kernel_base(Etl()), 0x900


@pytest.mark.parametrize("version", [2, 4, 5])
def test_waiting_is_charged_to_the_stack_with_which_the_thread_resumes(version):
    etl = machine()
    for left, resumed, place in (1, 4, 0x10), (5, 12, 0x20):
        etl.switch(left * MS, TID, 0, version=version)
        etl.switch(resumed * MS, 0, TID, version=version)
        etl.stack(resumed * MS, PID, TID, [KERNEL + place])
    etl.stack(4 * MS, PID, TID, [APP + 0x21, NTDLL + 0x101], delay=20 * MS)
    assert stacks(etl, "--event", "off-cpu") == {"n100;a20;k10": 3, "n100;a20;k20": 7}
    assert info(etl)["samples"] == 0 and info(etl)["details"]["cswitches"] == 4
    assert "--event off-cpu" in on_capture(refusal, etl, "top")


def test_time_spent_ready_to_run_is_counted_apart():
    etl = machine()
    etl.switch(1 * MS, TID, 555, READY)
    etl.switch(3 * MS, 777, TID, cpu=1)
    etl.switch(4 * MS, TID, 0, cpu=1)
    etl.ready(9 * MS, TID)
    etl.switch(10 * MS, 0, TID)
    assert totals(etl) == {"off-cpu": 6_000_000}
    assert info(etl)["details"]["runnable_ns"] == 3_000_000


@pytest.mark.parametrize("build, reasons", [(7601, 37), (19041, 40), (22621, 42), (26100, 43)])
def test_compact_switches_are_put_back_in_time_order(build, reasons):
    etl, waits = machine(build=build), reasons - 1
    etl.compact_switches(90 * MS, [(1 * MS, 0, 0), (2 * MS, TID, waits), (30 * MS, 0, 0)])
    etl.compact_switches(95 * MS, [(50 * MS, TID, waits)])
    etl.compact_switches(99 * MS, [(3 * MS, 555, waits), (4 * MS, 0, 0), (5 * MS, TID, reasons + READY)], cpu=1)
    assert totals(etl) == {"off-cpu": 2_000_000}
    assert (info(etl)["details"]["cswitches"], info(etl)["details"]["runnable_ns"]) == (7, 25_000_000)


def test_dpcs_and_isrs_are_timed_by_routine_and_cpu():
    etl = machine()
    for i, kind in enumerate([66, 68, 69, 67, 50]):
        etl.interrupt(i * MS, i * MS + 10, KERNEL + 0x10, kind, cpu=1)
    assert totals(etl) == {"dpc": 3000, "isr": 2000}
    assert samples_by(etl, "cpu", "module", by="cpu,module", args=["--event", "dpc"]) == {(1, "ntoskrnl.exe"): 3}


@pytest.mark.parametrize("sampled_ms, is_known", [(100, True), (10, False)])
def test_samples_give_utilisation_only_if_they_cover_all_cpus(sampled_ms, is_known):
    etl = machine(duration=100 * MS)
    for i in range(sampled_ms):
        etl.sample(i * MS, TID, APP)
        etl.sample(i * MS, 0, KERNEL, cpu=1)
    assert ("Used" in on_capture(profkit, etl, "cpus")) == is_known


def heap_stacks(etl, event):
    return stacks(etl, "--event", event, unit=1)


@pytest.mark.parametrize("pointer", [4, 8])
def test_heap_events_give_what_was_allocated_and_what_is_in_use(pointer):
    etl = machine()
    for i, (size, place) in enumerate([(100, 0x10), (200, 0x10), (50, 0x20)]):
        etl.heap(i * 10, PID, TID, "alloc", HEAP, size, 0x5000 + i * 0x1000, frames=user_stack(place), pointer=pointer)
    etl.heap(40, PID, 102, "free", HEAP, 0x5000, pointer=pointer)
    etl.heap(50, PID, TID, "free", HEAP, 0x9000, pointer=pointer)
    etl.heap(60, 200, 201, "free", HEAP, 0x6000, pointer=pointer)
    assert heap_stacks(etl, "alloc_space") == {"n100;a10": 300, "n100;a20": 50}
    assert heap_stacks(etl, "alloc_objects") == {"n100;a10": 2, "n100;a20": 1}
    assert heap_stacks(etl, "inuse_space") == {"n100;a10": 200, "n100;a20": 50}
    assert heap_stacks(etl, "inuse_objects") == {"n100;a10": 1, "n100;a20": 1}
    assert info(etl)["details"]["frees_of_unknown_blocks"] == 2
    assert on_capture(report, etl, "top")["event"] == "alloc_space"


@pytest.mark.parametrize("steps", ["alloc free realloc", "realloc alloc free", "realloc"])
def test_a_reallocation_that_moves_its_block_counts_once(steps):
    etl = machine()
    etl.heap(0, PID, TID, "alloc", HEAP, 100, 0x5000, frames=user_stack(0x10))
    values = {"alloc": (300, 0x6000), "free": (0x5000,), "realloc": (0x6000, 0x5000, 300, 100)}
    for i, step in enumerate(steps.split(), 1):
        etl.heap(i * 10, PID, TID, step, HEAP, *values[step], frames=user_stack(0x20))
    assert heap_stacks(etl, "alloc_space") == {"n100;a10": 100, "n100;a20": 300}
    assert heap_stacks(etl, "inuse_space") == {"n100;a20": 300}


def test_destroying_a_heap_frees_its_blocks_and_no_others():
    etl = machine()
    etl.heap(10, PID, TID, "alloc", HEAP, 1, 0x5000)
    etl.heap(20, PID, TID, "alloc", HEAP + 1, 20, 0x6000)
    etl.heap(30, PID, TID, "destroy", HEAP)
    etl.heap(40, PID, TID, "alloc", HEAP, 300, 0x7000)
    assert totals(etl) == {"alloc_objects": 3, "alloc_space": 321, "inuse_objects": 2, "inuse_space": 320}
