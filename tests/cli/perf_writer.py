"""Writes perf.data files, for what cannot be recorded where the tests run.

    data = PerfData()
    data.comm(7, "app")
    data.mmap(7, 0x1000, 0x2000, "/bin/app")
    data.sample(7, 0x1100, callers=[0x1205], period=900)
    data.save(path)

Each record gets the next time unless it is given one. Records stay in the order of the calls.
"""
import struct
import subprocess
from dataclasses import dataclass

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER = (
    1 << bit for bit in range(14))
IDENTIFIER = 1 << 16
USUAL_FIELDS = IP | TID | TIME | CALLCHAIN | CPU | PERIOD
READ_TIME_ENABLED, READ_TIME_RUNNING, READ_ID, READ_GROUP, READ_LOST = (1 << bit for bit in range(5))
BRANCH_CALL_STACK, BRANCH_HARDWARE_INDEX = 1 << 11, 1 << 17
INHERIT, SAMPLE_ID_ALL, CONTEXT_SWITCH = 1, 18, 26  # bit numbers of an event's flags
KERNEL, USER, HYPERVISOR, GUEST_KERNEL = 1, 2, 3, 4  # modes
IN_KERNEL, IN_USER, USER_DEFERRED = (2**64 - marker for marker in (128, 512, 640))  # call chain markers
HOST, ARCHITECTURE, CPU_COUNT, COMMAND_LINE, EVENT_NAMES, HYBRID_TOPOLOGY = 3, 6, 7, 11, 12, 30  # features


@dataclass
class Event:
    name: str = "cpu-clock"
    type: int = 1
    config: int = 0
    fields: int = USUAL_FIELDS
    period: int = 1000
    flags: tuple = (SAMPLE_ID_ALL,)
    read_format: int = 0
    branch_type: int = 0
    registers: int = 0  # the mask of user registers
    deepest_chain: int = 0
    size: int = 128  # of the attribute


def padded(raw, multiple=8):
    return raw + bytes(-len(raw) % multiple)


def terminated(text):
    return (text if isinstance(text, bytes) else str(text).encode()) + b"\0"


class PerfData:
    def __init__(self, *events, big_endian=False, architecture="x86_64"):
        """With several events, each needs the field ID or IDENTIFIER. Event i has the id i + 1."""
        self.events = events or (Event(),)
        self.order = ">" if big_endian else "<"
        self.records = []
        self.time = 1000
        self.features = {HOST: self.string("example"), ARCHITECTURE: self.string(architecture)}
        names = [self.attribute(event)[:64] + self.pack("I", 1) + self.string(event.name) + self.pack("Q", index + 1)
                 for index, event in enumerate(self.events) if event.name]
        if names:
            self.features[EVENT_NAMES] = self.pack("II", len(names), 64) + b"".join(names)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        raw = padded(terminated(text))
        return self.pack("I", len(raw)) + raw

    def attribute(self, event):
        flags = sum(1 << (63 - bit if self.order == ">" else bit) for bit in event.flags)
        raw = self.pack("IIQQQQQ24xQQ20xH", event.type, event.size, event.config, event.period, event.fields,
                        event.read_format, flags, event.branch_type, event.registers, event.deepest_chain)
        return raw.ljust(event.size, b"\0")[:event.size]

    # --- Features

    def command_line(self, line):
        words = line.split()
        self.features[COMMAND_LINE] = self.pack("I", len(words)) + b"".join(map(self.string, words))

    def build_id(self, path, hexadecimal, mode=USER):
        identity = bytes.fromhex(hexadecimal)
        body = self.pack("i20sB3x", -1, identity, len(identity)) + padded(terminated(path))
        self.features[2] = self.features.get(2, b"") + self.framed(67, body, mode | 1 << 15)

    def tracepoints(self, system, *formats):
        """Each format is the text of a tracepoint's `format` file."""
        start = b"\x17\x08\x44tracing0.6\0" + self.pack("?BI", self.order == ">", 8, 4096)
        start += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8) + self.pack("II", 0, 1)
        texts = b"".join(self.pack("Q", len(text)) + text.encode() for text in formats)
        self.features[1] = start + terminated(system) + self.pack("I", len(formats)) + texts + bytes(16)

    # --- Records

    def framed(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def common_fields(self, order, event, pid, tid, time, cpu, more=None):
        self.time = self.time + 1000 if time is None else time or self.time
        identity = self.pack("Q", event + 1)
        values = {TID: self.pack("ii", pid, pid if tid is None else tid), CPU: self.pack("II", cpu, 0),
                  TIME: self.pack("Q", self.time if time is None else time),
                  ID: identity, STREAM_ID: identity, IDENTIFIER: identity, **(more or {})}
        return b"".join(values[field] for field in order if self.events[event].fields & field)

    def record(self, kind, body, misc=0, pid=0, tid=None, time=None, cpu=0, event=0):
        """A record of the kernel other than a sample, with its trailer."""
        trailer = self.common_fields((TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER), event, pid, tid, time, cpu)
        self.records.append(self.framed(kind, body + trailer * (SAMPLE_ID_ALL in self.events[event].flags), misc))

    def mmap(self, pid, start, length, path, offset=0, mode=USER, build_id=None, protection=5, **where):
        identity = bytes.fromhex(build_id or "")
        body = self.pack("iiQQQB3x20sII", pid, pid, start, length, offset, len(identity), identity, protection, 2)
        self.record(10, body + padded(terminated(path)), mode | bool(build_id) << 14, pid, **where)

    def kernel_mmap(self, start, length, name="[kernel.kallsyms]_text", offset=None):
        body = self.pack("iiQQQ", -1, 0, start, length, start if offset is None else offset)
        self.record(1, body + padded(terminated(name)), KERNEL, time=0)

    def comm(self, pid, name, tid=None, is_exec=False, **where):
        body = self.pack("ii", pid, pid if tid is None else tid) + padded(terminated(name))
        self.record(3, body, is_exec << 13, pid, tid, **where)

    def fork(self, parent, pid, tid=None, **where):
        self.record(7, self.pack("iiiiQ", pid, parent, tid or pid, parent, self.time), 0, pid, tid, **where)

    def switch(self, pid, out, preempted=False, **where):
        self.record(14, b"", out << 13 | preempted << 14, pid, **where)

    def ksymbol(self, start, length, name, removed=False):
        self.record(17, self.pack("QIHH", start, length, 1, removed) + padded(terminated(name)))

    def deferred_chain(self, pid, cookie, addresses, **where):
        self.record(22, self.words([cookie, len(addresses), *addresses]), USER, pid, **where)

    def round(self):
        self.records.append(self.framed(68, b""))

    def sample(self, pid, ip, callers=(), period=1000, mode=USER, chain=None, tid=None, time=None, cpu=0, event=0,
               read=(), raw=b"", branches=(), registers=(), abi=2, stack=b"", stack_room=None):
        """`callers` are return addresses, innermost first; `chain` instead gives the whole call chain, markers too.

        `read` is the field's words, `branches` are (from, to) pairs, `registers` go in the order of the event's mask.
        """
        chain = [IN_KERNEL if mode == KERNEL else IN_USER, ip, *callers] if chain is None else chain
        raw = padded(bytes(4) + raw)[4:]
        dump = padded(stack).ljust(stack_room or 0, b"\0")
        index = [0] * bool(self.events[event].branch_type & BRANCH_HARDWARE_INDEX)
        fields = {
            IP: self.words([ip]), ADDR: bytes(8), PERIOD: self.words([period]), READ: self.words(read),
            CALLCHAIN: self.words([len(chain), *chain]), RAW: self.pack("I", len(raw)) + raw,
            BRANCH_STACK: self.words([len(branches), *index, *(word for pair in branches for word in (*pair, 0))]),
            REGS_USER: self.words([abi, *registers] if registers else [0]),
            STACK_USER: self.words([len(dump)]) + (dump + self.words([len(stack)]) if dump else b""),
        }
        order = (IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD, READ, CALLCHAIN, RAW, BRANCH_STACK,
                 REGS_USER, STACK_USER)
        self.records.append(self.framed(9, self.common_fields(order, event, pid, tid, time, cpu, fields), mode))

    def compress(self, kind=81, piece_size=100):
        """Turns the records so far into pieces of one zstd frame, as records of type 81 or 83. Needs `zstd`."""
        frame = subprocess.run(["zstd", "-c"], input=b"".join(self.records), capture_output=True, check=True).stdout
        pieces = [frame[at:at + piece_size] for at in range(0, len(frame), piece_size)]
        self.records = [self.framed(kind, self.words([len(piece)]) + padded(piece) if kind == 83 else piece)
                        for piece in pieces]

    # --- Files

    def head(self, data_size):
        """Everything of a file that comes before its records."""
        entry_size = self.events[0].size + 16
        ids = self.words(range(1, len(self.events) + 1))
        entries = b"".join(self.attribute(event) + self.words([104 + 8 * index, 8])
                           for index, event in enumerate(self.events))
        bits = sum(1 << number for number in self.features)
        return (self.words([0x32454C4946524550, 104, entry_size, 104 + len(ids), len(entries),
                            104 + len(ids) + len(entries), data_size, 0, 0])
                + self.words([bits >> shift & 2**64 - 1 for shift in range(0, 256, 64)]) + ids + entries)

    def tail(self, offset):
        """The features of a file whose records end at `offset`."""
        table, sections = b"", b""
        for _, section in sorted(self.features.items()):
            table += self.words([offset + 16 * len(self.features) + len(sections), len(section)])
            sections += section
        return table + sections

    def as_file(self):
        records = b"".join(self.records)
        start = self.head(len(records)) + records
        return start + self.tail(len(start))

    def as_pipe(self):
        start = [self.words([0x32454C4946524550, 16])]
        start += [self.framed(64, self.attribute(event) + self.words([index + 1]))
                  for index, event in enumerate(self.events)]
        for number, section in sorted(self.features.items()):
            if number == 1:
                start.append(self.framed(66, self.pack("II", len(padded(section)), 0)) + padded(section))
            else:
                start.append(section if number == 2 else self.framed(80, self.words([number]) + section))
        return b"".join(start + self.records)

    def save(self, path, pipe=False):
        path.write_bytes(self.as_pipe() if pipe else self.as_file())
        return path
