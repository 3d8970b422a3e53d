"""How samples of an ETW capture get their stacks and their weights."""
import collections
import random
import struct

import pytest

from etl_scenes import APP, MS, NTDLL, PID, TID, kernel_base, machine, user_stack
from etl_support import info, on_capture, samples_by, stacks, totals
from etl_writer import PERFINFO, Etl
from support import attempt

KERNEL = kernel_base(Etl())
KERNEL_HALF, USER_HALF = [KERNEL + 0x30, KERNEL + 0x41], [APP + 0x21, NTDLL + 0x101]


def stack_counts(etl):
    details = info(etl)["details"]
    return [details[name] for name in ("samples_with_stack", "samples_with_user_frames", "stack_frames")]


def test_one_user_half_serves_a_whole_system_call_and_an_orphan_borrows_none():
    etl = machine()
    etl.stacked_sample(1 * MS, PID, TID, [KERNEL + 0x10])
    etl.stacked_sample(2 * MS, PID, TID, [KERNEL + 0x20])
    etl.stack(1 * MS, PID, TID, USER_HALF, delay=2 * MS, cpu=1)
    etl.stacked_sample(4 * MS, PID, TID, [KERNEL + 0x30])
    etl.stacked_sample(5 * MS, PID, TID, user_stack(0x50))
    assert stacks(etl) == {"n100;a20;k10": 1, "n100;a20;k20": 1, "k30": 1, "n100;a50": 1}
    found = info(etl)
    assert found["details"]["samples_orphaned"] == 1 and found["health"]["broken_percent"] == 25


def test_a_user_half_may_bear_the_time_of_an_event_that_is_no_sample():
    etl = machine()
    etl.stacked_sample(MS, PID, TID, KERNEL_HALF)
    etl.stack(MS + 77, PID, TID, [KERNEL + 0x99])
    etl.stack(MS + 77, PID, TID, USER_HALF, delay=14_000 * MS)
    assert stacks(etl) == {"n100;a20;k40;k30": 1}
    assert stack_counts(etl) == [1, 1, 4]


@pytest.mark.parametrize("options", [(), ("--time", "0..9")])
def test_any_number_of_samples_can_wait_for_a_user_half(options):
    etl = machine()
    for i in range(600):
        etl.stacked_sample((i + 1) * MS, PID, TID, [KERNEL + i % 3])
    etl.stack(MS, PID, TID, USER_HALF, delay=700 * MS)
    assert stacks(etl, *options) == {"n100;a20;k0": 200, "n100;a20;k1": 200, "n100;a20;k2": 200}
    assert stack_counts(etl) == [600, 600, 1800]


def test_a_whole_stack_is_for_its_owner_alone():
    etl = machine()
    etl.stacked_sample(1 * MS, PID, TID, [KERNEL + 0x10])
    etl.stacked_sample(2 * MS, PID, TID, KERNEL_HALF + USER_HALF)
    assert stacks(etl) == {"k10": 1, "n100;a20;k40;k30": 1}


def test_the_halves_may_come_in_either_order():
    etl = machine()
    etl.sample(MS, TID, KERNEL_HALF[0])
    etl.stack(MS, PID, TID, USER_HALF)
    etl.stack(MS, PID, TID, KERNEL_HALF, delay=2)
    assert stacks(etl) == {"n100;a20;k40;k30": 1}


def test_a_user_half_keeps_the_kernel_frames_in_its_middle():
    etl = machine()
    etl.stacked_sample(MS, PID, TID, [APP + 0x10, KERNEL + 0x51, *USER_HALF])
    assert stacks(etl) == {"n100;a20;k50;a10": 1}


def test_the_sampled_address_leads_a_stack_that_lacks_it():
    etl = machine()
    for time, ip in (MS, KERNEL + 0x10), (2 * MS, APP + 0x10):
        etl.sample(time, TID, ip)
        etl.stack(time, PID, TID, USER_HALF)
    etl.sample(3 * MS, TID, APP + 0x77)
    assert stacks(etl) == {"n100;a20;k10": 1, "n100;a20;a10": 1, "a77": 1}
    assert stack_counts(etl) == [2, 2, 4]


def test_idle_cpus_sampled_at_one_time_keep_their_own_stacks():
    etl = machine()
    for cpu in 0, 1:
        etl.stacked_sample(MS, 0, 0, [KERNEL + 0x10, KERNEL + 0x21 + cpu], cpu=cpu)
    assert stacks(etl, "--cpu", 1) == {"(idle);k21;k10": 1}
    assert stacks(etl, "--cpu", 0) == {"(idle);k20;k10": 1}


def test_interrupts_on_an_idle_cpu_are_not_idle():
    etl = machine()
    for i in range(100):
        etl.sample((i + 1) * MS, 0, KERNEL + 0x10, dpc=i == 40, isr=i == 41)
    assert stacks(etl) == {"(idle);k10": 98, "k10": 2}
    assert info(etl)["details"]["samples_active"] == 2


def test_a_stack_at_the_very_time_of_its_sample_may_lie_in_an_earlier_buffer():
    etl = machine()
    etl.stack(MS, PID, TID, user_stack(0x10), delay=0)
    etl.sample(MS, TID, APP + 0x10, cpu=1)
    assert stacks(etl) == {"n100;a10": 1}


def test_a_key_means_its_next_definition():
    etl = machine()
    for i, caller in enumerate([0x20, 0x30, 0x40]):
        time = (i + 1) * MS
        etl.sample(time, TID, APP + 0x10)
        etl.stack_key(time, PID, TID, 0xA0)
        # It is evicted in the same tick as it is used again.
        etl.define_key(time + MS + 1, 0xA0, user_stack(0x10, caller), rundown=i == 2)
    assert stacks(etl) == {"n100;a20;a10": 1, "n100;a30;a10": 1, "n100;a40;a10": 1}


def test_a_key_that_is_undefined_or_bound_to_the_wrong_half_has_no_frames():
    etl = machine()
    for key in 1, 2:
        etl.sample(key * MS, TID, APP + 0x10)
        etl.stack_key(key * MS, PID, TID, key)
    etl.define_key(9 * MS, 2, KERNEL_HALF)
    assert stacks(etl) == {"a10": 2}
    assert stack_counts(etl) == [2, 0, 0]
    assert info(etl)["skipped"] == {"stack keys without a definition": 2}


def test_a_stack_that_does_not_end_in_ntdll_is_broken():
    etl = machine()
    etl.thread(0, 4, 8)
    etl.stacked_sample(1 * MS, 4, 8, KERNEL_HALF)
    etl.stacked_sample(2 * MS, PID, TID, user_stack(0x10))
    etl.stacked_sample(3 * MS, PID, TID, [APP + 0x10, APP + 0x21])
    etl.stacked_sample(4 * MS, PID, TID, [APP + 0x10] * 192)
    health = info(etl)["health"]
    assert (health["broken_percent"], health["truncated_percent"]) == (50, 25)


def test_a_32_bit_process_ends_in_either_ntdll():
    etl = machine()
    etl.image(0, PID, 0x76000000, 0x1000, r"\Device\HarddiskVolume3\Windows\SysWOW64\NTDLL.DLL")
    etl.stacked_sample(MS, PID, TID, [APP + 0x10, 0x76000011])
    assert stacks(etl) == {"n10;a10": 1}
    assert info(etl)["health"]["broken_percent"] == 0


@pytest.mark.parametrize("item, layout", [(5, "<Q2I"), (6, "<Q2Q")])
def test_a_relogged_sample_carries_its_own_stack(item, layout):
    etl = machine()
    etl.event(MS, "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc", 0, etl.sample_body(TID, APP + 0x10), opcode=46, flags=0x100,
              items=[(1, bytes(16)), (item, struct.pack(layout, 0, *user_stack(0x10)))])
    assert stacks(etl) == {"n100;a10": 1}


@pytest.mark.parametrize("seed", range(4))
def test_random_threads_get_the_stacks_that_they_had(seed):
    dice, etl, expected, time = random.Random(seed), machine(cpus=4, buffer_size=600), collections.Counter(), 0
    for tid in range(200, 204):
        etl.thread(0, PID, tid)
    for _ in range(300):
        tid, call, in_kernel = dice.randrange(200, 204), dice.randrange(1, 9), dice.choice([0, 0, 1, 3, 40])
        times = [time := time + dice.randrange(5, 50) for _ in range(in_kernel or 1)]
        for at in times:
            ip = KERNEL + dice.randrange(4) if in_kernel else APP + call + 1
            etl.sample(at, tid, ip, cpu=dice.randrange(4))
            if in_kernel:
                etl.stack(at, PID, tid, [ip], cpu=dice.randrange(4))
            expected[f"n100;a{call};k{ip - KERNEL}" if in_kernel else f"n100;a{call + 1}"] += 1
        owner, key = dice.choice(times), dice.randrange(3)
        etl.stack_key(owner, PID, tid, key, delay=time + 2 - owner, cpu=dice.randrange(4))
        etl.define_key(time + 3, key, [APP + call + 1, NTDLL + 0x101], cpu=dice.randrange(4))
    assert stacks(etl) == expected


def test_samples_weigh_the_interval_of_their_time():
    etl = Etl()
    etl.sample(1, TID, APP)
    etl.interval(2, 1221)
    etl.sample(3, TID, APP, count=300)
    etl.interval(4, 5000, 72, old=1221)
    etl.sample(5, TID, APP)
    etl.interval(6, 5000, 74)
    assert totals(etl) == {"cpu": 301 * 122_100 + 500_000}
    assert (info(etl)["samples"], info(etl)["details"]["sample_interval_ns"]) == (3, 122_100)


def test_the_interval_can_be_known_from_its_being_restored():
    etl = Etl()
    etl.sample(1, TID, APP)
    etl.interval(9, 10_000, 72, old=2500)
    assert totals(etl) == {"cpu": 250_000}


def test_an_interval_that_is_not_stated_is_assumed_aloud():
    etl = Etl()
    etl.sample(1, TID, APP)
    assert totals(etl) == {"cpu": 1_000_000}
    assert "does not state its sampling interval" in on_capture(attempt, etl, "top").stderr


def test_each_hardware_counter_is_an_event():
    etl = machine()
    etl.interval(0, 65536, source=25, name="LLCMisses")
    etl.interval(0, 4096, source=11)
    for i, source in enumerate([25, 25, 11, 200]):
        etl.counter_sample((i + 1) * MS, TID, APP + 0x10, source)
        etl.stack((i + 1) * MS, PID, TID, user_stack(0x10, 0x20))
    assert totals(etl) == {"LLCMisses": 131072, "BranchMispredictions": 4096, "counter-200": 1}
    assert stacks(etl, "--event", "LLCMisses", unit=65536) == {"n100;a20;a10": 2}


@pytest.mark.parametrize("pointer", [4, 8])
def test_a_batch_holds_several_samples(pointer):
    etl = machine(pointer=pointer)
    etl.kernel(MS, PERFINFO, 55, etl.words(2) + etl.sample_body(TID, APP + 1) + etl.sample_body(TID, APP + 2))
    assert samples_by(etl, "address", by="address") == {"0x1": 1, "0x2": 1}
