"""Stacks from registers and stack dumps: against perf on live recordings, and on snapshots of cross-compiled code."""
import functools
import os
import random
import re
import struct
from collections import Counter

import pytest
from perf_support import build, stacks
from perf_writer import IN_KERNEL, IN_USER, KERNEL, REGS_USER, STACK_USER, USUAL_FIELDS, Event, PerfData
from support import costs, need, profkit, record, report, tool

PERIOD = 200000
PAGES = 128 if os.geteuid() else 1024  # others may lock little memory
DWARF = f"-e cpu-clock:u -c {PERIOD} -m {PAGES} --no-bpf-event --call-graph dwarf,16384"


def symbols_of_perf(path):
    script = tool("perf", "script", "-i", path, "--no-inline", "--no-demangle", "--max-stack=1000", "-F", "ip,sym")
    found = Counter()
    for sample in script.strip().split("\n\n"):
        frames = [(line.split() + ["[unknown]"])[:2] for line in sample.strip().splitlines()]
        # perf ends a stack that the dump cut short with a frame that is none.
        found[tuple(plain(name) for address, name in reversed(frames) if address != "f" * 16)] += 1
    return found


def plain(symbol):
    """perf names no code of stripped files or of a newer kernel's vdso, misnames PLT stubs, and seeks a signal's
    trampoline a byte too low."""
    unnamed = re.search(r"\+0x[0-9a-f]+$|@plt$|^\[unknown\]$|^_init$|^__restore_rt$|^__vdso_", symbol)
    return "?" if unnamed else symbol.split("@")[0]


def symbols_of_ours(path):
    symbols = {row["function"]: row["symbol"] for row in report("top", path)["rows"]}
    found = Counter()
    for stack, cost in stacks(path).items():
        found[tuple(plain(symbols.get(name) or name) for name in stack)] += cost // PERIOD
    return found


@pytest.fixture(scope="module")
def signals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signals")
    return record(folder / "perf.data", DWARF, build(folder, "signals.cc", "-O2", compiler="g++"))


def agreement(path):
    """The share of samples whose frames are perf's, or go on outwards from where perf gives up."""
    theirs, ours = symbols_of_perf(path), symbols_of_ours(path)
    assert theirs.total() == ours.total() > 100
    unmatched = ours - theirs
    differing = 0
    for stack in (theirs - ours).elements():
        known = stack[1:] if stack[0] == "?" and stack[1:] else stack  # perf shows the address at which it gave up
        longer = next((mine for mine in +unmatched if mine[-len(known):] == known), None)
        unmatched[longer] -= 1
        differing += longer is None
    return 1 - differing / theirs.total()


def test_a_c_program_has_the_frames_of_perf(tmp_path):
    path = record(tmp_path / "perf.data", DWARF, build(tmp_path, "tasks.c", "-O2"), "sleep")
    assert agreement(path) >= 0.995
    assert report("info", path)["health"]["broken_percent"] < 1


def test_threads_and_signal_handlers_have_the_frames_of_perf(signals):
    assert agreement(signals) >= 0.995
    in_handler = [stack for stack in stacks(signals) if "in_handler(int)" in stack]
    assert in_handler and all("work()" in stack for stack in in_handler)
    assert all(stack in in_handler for stack in stacks(signals) if stack[-1].startswith("__vdso_clock"))


@pytest.mark.unsanitized
def test_python_has_the_frames_of_perf(tmp_path):
    script = "import json, re\nfor _ in range(40): sorted(re.findall('[0-9]+', json.dumps(list(range(9000)))))"
    assert agreement(record(tmp_path / "perf.data", DWARF, "/usr/bin/python3", "-c", script)) >= 0.995


@pytest.mark.threads
def test_unwinding_gives_the_same_for_any_number_of_threads(signals):
    outputs = {profkit("convert", signals, "--to", "callgrind", "-o", "-", "--jobs", jobs) for jobs in (1, 2, 5)}
    assert len(outputs) == 1


# --- Snapshots

MACHINES = {  # compiler, emulator, perf's name for the machine, its registers' ABI and number
    "x86-64": ("gcc", [], "x86_64", 2, 9),
    "i386": ("i686-linux-gnu-gcc", ["qemu-i386"], "x86_64", 1, 9),
    "arm64": ("aarch64-linux-gnu-gcc", ["qemu-aarch64"], "aarch64", 2, 33),
}
CHAIN = ("large_frame", "varying_frame", "leaf")
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
each_machine = pytest.mark.parametrize("machine", MACHINES)


class Snapshot:
    def __init__(self, machine, program, *arguments):
        _, emulator, self.architecture, self.abi, count = MACHINES[machine]
        need(*emulator)
        output = tool(*emulator, program, *arguments, text=False)
        self.program, self.stack = program, output[33 * 8:]
        self.registers = list(struct.unpack_from(f"<{count}Q", output))
        self.ip = self.registers[-1]
        self.segments = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", tool("readelf", "-lW", program))

    def recording(self, fields=REGS_USER | STACK_USER, registers=None, path=None):
        event = Event(fields=USUAL_FIELDS | fields, registers=registers or 2**len(self.registers) - 1)
        data = PerfData(event, architecture=self.architecture)
        for offset, address, size in self.segments:
            data.mmap(1, int(address, 16), int(size, 16), path or self.program, int(offset, 16))
        return data

    def save(self, folder, stack=None, stack_room=32768, **options):
        data = self.recording(**options)
        data.sample(1, self.ip, chain=[], registers=self.registers, abi=self.abi, stack=stack or self.stack,
                    stack_room=stack_room)
        return data.save(folder / "perf.data")


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    @functools.cache
    def program(machine, options):
        return build(tmp_path_factory.mktemp("snapshot"), "snapshot.c", "-O2", "-static",
                     "-fno-reorder-blocks-and-partition", *options, compiler=MACHINES[machine][0])
    return lambda machine, *arguments, options=(): Snapshot(machine, program(machine, options), *arguments)


def only_stack(path):
    (stack,) = stacks(path)
    return stack


def health(path):
    found = report("info", path)["health"]
    return found["broken_percent"], found["truncated_percent"]


@each_machine
@pytest.mark.parametrize("options", [(), ("-g", *NO_TABLES), ("-g", "-gz", *NO_TABLES)],
                         ids=["eh_frame", "debug_frame", "compressed_debug_frame"])
def test_a_stack_is_followed_to_the_start(tmp_path, snapshot, machine, options):
    path = snapshot(machine, options=options).save(tmp_path)
    stack = only_stack(path)
    assert stack[0] == "_start" and stack[-4:] == ("main", *CHAIN)
    assert health(path) == (0, 0)


@each_machine
def test_a_signal_frame_leads_to_the_interrupted_code(tmp_path, snapshot, machine):
    stack = only_stack(snapshot(machine, "signal").save(tmp_path))
    assert stack[0] == "_start" and stack[-4:] == ("handler", *CHAIN)
    assert stack[stack.index("main") + 1:][:2] == ("interrupted", "syscall")


@each_machine
def test_code_without_tables_is_followed_by_its_frame_pointers(tmp_path, snapshot, machine):
    options = ("-O0", "-fno-omit-frame-pointer", *NO_TABLES)
    stack = only_stack(snapshot(machine, options=options).save(tmp_path))
    assert stack[stack.index("main"):][:2] == ("main", "large_frame") and stack[-1] == "leaf"


def test_signed_return_addresses_are_stripped(tmp_path, snapshot):
    path = snapshot("arm64", options=("-mbranch-protection=pac-ret+leaf",)).save(tmp_path)
    assert only_stack(path)[-4:] == ("main", *CHAIN)


def test_the_link_register_gives_the_caller_that_an_arm64_chain_lacks(tmp_path, snapshot):
    taken = snapshot("arm64")
    outer = struct.unpack_from("<Q", taken.stack, taken.registers[29] - taken.registers[31] + 8)[0]
    data = taken.recording(REGS_USER, registers=1 << 30)
    data.sample(1, taken.ip, chain=[IN_USER, taken.ip, outer], registers=[taken.registers[30]])
    assert only_stack(data.save(tmp_path / "perf.data")) == CHAIN


def test_a_kernel_sample_gets_its_user_frames_from_the_dump(tmp_path, snapshot):
    taken = snapshot("x86-64")
    data = taken.recording()
    data.ksymbol(0x1000, 0x100, "in_kernel")
    data.sample(1, 0x1010, mode=KERNEL, chain=[IN_KERNEL, 0x1010], registers=taken.registers, stack=taken.stack)
    assert only_stack(data.save(tmp_path / "perf.data"))[-4:] == (*CHAIN, "in_kernel")


@each_machine
def test_a_stack_that_the_dump_cuts_short_is_counted_as_such(tmp_path, snapshot, machine):
    taken = snapshot(machine)
    path = taken.save(tmp_path, taken.stack[:1024], stack_room=1024)
    assert only_stack(path)[-3:] == CHAIN
    assert health(path) == (100, 100)


def test_a_rule_that_loops_ends_its_stack(tmp_path, snapshot):
    path = snapshot("x86-64", "loop").save(tmp_path)
    assert only_stack(path) == ("endless_expression", "leaf")
    assert health(path) == (100, 0)


def test_a_missing_binary_ends_the_stack_and_the_sample_counts(tmp_path, snapshot):
    path = snapshot("x86-64").save(tmp_path, path="/missing/program")
    assert costs(path, "--by", "module", key="module") == {"program": 1000}
    assert health(path)[0] == 100


@each_machine
def test_garbage_in_dumps_loses_no_sample(tmp_path, snapshot, machine):
    taken = snapshot(machine, "signal")
    data, chance = taken.recording(), random.Random(1)
    words = [taken.stack[at:at + 8] for at in range(0, len(taken.stack) - 7, 8)]
    for _ in range(200):
        stack = b"".join(chance.choice(words) if chance.random() < 0.1 else word for word in words)
        registers = [chance.choice(taken.registers) if chance.random() < 0.1 else value for value in taken.registers]
        data.sample(1, taken.ip, chain=[], registers=registers, abi=taken.abi, stack=stack)
    assert costs(data.save(tmp_path / "perf.data")) == {"leaf": 200 * 1000}
