"""Writes ETW captures (.etl) for tests and benchmarks.

    etl = Etl()
    etl.process(0, 100, "app.exe")
    etl.thread(0, 100, 101)
    etl.image(0, 100, 0x140000000, 0x5000, r"C:\\app.exe", pdb=(guid, age, r"C:\\app.pdb"))
    etl.stacked_sample(1000, 100, 101, [leaf, return_address])
    etl.write(path)

Times are clock ticks after the start of the capture. Frames run leaf first. Each CPU's records keep the order of their
times, and the order of the calls where times are equal. The keyword `cpu` puts any record on another CPU than 0.
"""
import struct
import uuid
from collections import defaultdict
from pathlib import Path

import xca_writer

START, END, AT_START, AT_END = 1, 2, 3, 4
PROCESS, THREAD, CONFIGURATION, PERFINFO, HEAP, IMAGE, STACK = 0x03, 0x05, 0x0B, 0x0F, 0x10, 0x14, 0x18
READY, WAITING = 1, 5
CIRCULAR, MERGED, COMPRESSED = 0x2, 0x10000, 0x4000000
GROUP_GUIDS = {
    PROCESS: "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c",
    THREAD: "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c",
    CONFIGURATION: "01853a65-418f-4f36-aefc-dc0f1d2fd235",
    PERFINFO: "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc",
    HEAP: "222962ab-6180-4b88-a825-346b75f2a24a",
    IMAGE: "2cb15d1d-5fc1-11d2-abe1-00a0c911f518",
    STACK: "def2fe46-7bd6-4b80-bd94-f57fe20d0ce3",
}
IMAGE_ID = "b3e675d7-2554-4f18-830b-2762732560de"
SYSTEM_INFO = "9b79ee91-b5fd-41c0-a243-4248e266e9d0"
RUNTIME = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"
RUNDOWN = "a669021c-c450-4609-a035-5af59af4df18"
VISUAL_STUDIO = "9e5f9046-43c6-4f62-ba13-7b19896253ff"
OTHER_PROVIDER = "11111111-2222-3333-4444-555555555555"
COMPRESSIONS = {"lznt1": (2, xca_writer.lznt1), "lz77": (3, xca_writer.lz77), "huffman": (4, xca_writer.huffman)}
START_FILETIME = 133_500_000_000_000_000
BUFFER_HEADER = 72


def wide(text):
    return text.encode("utf-16-le", "surrogatepass") + b"\0\0"


def narrow(text):
    return text.encode() + b"\0"


def guid_bytes(guid):
    """From a UUID, its text, or the 16 bytes that a file holds."""
    return guid if isinstance(guid, bytes) else uuid.UUID(str(guid)).bytes_le


def padded(data):
    return data + bytes(-len(data) % 8)


class Etl:
    """`header` forces one kind on all kernel events: system, compact, perfinfo, classic, instance or event."""

    def __init__(self, *, pointer=8, cpus=2, frequency=10_000_000, clock=1, origin=5_000_000_000, duration=None,
                 buffer_size=8192, compression=None, header=None, counters=0, mode=MERGED, build=22621, lost=0,
                 lost_buffers=0, finished=True, wide_cpu=True):
        self.pointer, self.cpus, self.frequency, self.clock, self.origin = pointer, cpus, frequency, clock, origin
        self.duration, self.buffer_size, self.compression, self.header = duration, buffer_size, compression, header
        self.counters, self.mode, self.build, self.lost, self.lost_buffers = counters, mode, build, lost, lost_buffers
        self.finished, self.wide_cpu = finished, wide_cpu
        self.records = defaultdict(list)
        self.beside_header = b""

    def words(self, *values, pointer=None):
        return struct.pack(f"<{len(values)}{'Q' if (pointer or self.pointer) == 8 else 'I'}", *values)

    # Headers

    def raw(self, time, record, cpu=0):
        self.records[cpu].append((time, padded(record)))

    def kernel_record(self, time, group, kind, payload, version, header, pid=0, tid=0, pointer=None):
        code = {"system": 1, "compact": 3, "perfinfo": 16}[header] + ((pointer or self.pointer) == 8)
        stamp = struct.pack("<Q", self.origin + time)
        rest = stamp if header == "perfinfo" else struct.pack("<II", tid, pid) + stamp + bytes(8 * (header == "system"))
        rest += b"\xCC" * 8 * ((self.counters >> 7) + (self.counters & 7)) + payload
        return struct.pack("<BBBBHBB", version, self.counters, code, 0xC0, 8 + len(rest), kind, group) + rest

    def kernel(self, time, group, kind, payload, *, version=2, header="system", cpu=0, **origin):
        header = self.header or header
        if header == "event":
            self.event(time, GROUP_GUIDS[group], 0, payload, opcode=kind, version=version, flags=0x100, cpu=cpu,
                       **origin)
        elif header in ("classic", "instance"):
            self.classic(time, GROUP_GUIDS[group], kind, payload, version=version, instance=header == "instance",
                         cpu=cpu, **origin)
        else:
            self.raw(time, self.kernel_record(time, group, kind, payload, version, header, **origin), cpu)

    def classic(self, time, guid, kind, payload, *, version=2, instance=False, pid=0, tid=0, pointer=None, cpu=0):
        code = (20 if (pointer or self.pointer) == 8 else 10) + instance
        rest = guid_bytes(guid) + bytes(32 if instance else 8) + payload
        self.raw(time, struct.pack("<HBBBBHIIQ", 24 + len(rest), code, 0xC0, kind, 0, version, tid, pid,
                                   self.origin + time) + rest, cpu)

    def event(self, time, guid, number, payload, *, version=1, opcode=0, flags=0, items=(), activity=0, pid=0, tid=0,
              pointer=None, cpu=0):
        """`items` are extended items, as (type, data)."""
        rest = b"".join(struct.pack("<HHHH", 8 + len(padded(data)), kind, i + 1 < len(items), len(data)) + padded(data)
                        for i, (kind, data) in enumerate(items)) + payload
        self.raw(time, struct.pack("<HBBHHIIQ16sHBBBBH16xQ8x", 80 + len(rest), 18 + ((pointer or self.pointer) == 8),
                                   0xC0, flags | bool(items), 0, tid, pid, self.origin + time, guid_bytes(guid), number,
                                   version, 0, 4, opcode, 0, activity) + rest, cpu)

    # Processes, threads and code

    def process(self, time, pid, name, kind=AT_START, *, command="", version=4, owner=True, **where):
        payload = self.words(0xF0000000 + pid) + struct.pack("<IIIi", pid, 4, 1, 0)
        payload += self.words(0x1AB000) * (version >= 3) + bytes(4) * (version >= 4)
        payload += self.words(0xE1000000, 0) + bytes([1, 2, 0, 0, 0, 0, 0, 5]) + b"\x15" * 8 if owner else bytes(4)
        payload += narrow(name) + wide(command) * (version >= 2) + wide("") * 2 * (version >= 4)
        self.kernel(time, PROCESS, kind, payload + bytes(8) * (version >= 5), version=version, **where)

    def thread(self, time, pid, tid, kind=AT_START, *, name=None, version=3, **where):
        payload = struct.pack("<II", *((pid, tid) if version else (tid, pid)))
        payload += self.words(1, 1, 1, 1, 1, 1, 0 if pid in (0, 4) else 0x7FFD0000) + bytes(8 if version >= 3 else 4)
        self.kernel(time, THREAD, kind, payload + (wide(name) if name else b""), version=version, **where)

    def rename_thread(self, time, pid, tid, name, **where):
        self.kernel(time, THREAD, 72, struct.pack("<II", pid, tid) + wide(name), **where)

    def image(self, time, pid, base, size, path, kind=AT_START, *, pdb=None, link_time=0, version=3, cpu=0):
        """`pdb` is (GUID, age, path), which only a merged capture has. Kernel images have pid 0."""
        if pdb:
            identity = self.words(base, size) + struct.pack("<II", 0, link_time) + wide(path.rpartition("\\")[2])
            self.classic(time, IMAGE_ID, 0, identity, pid=pid, cpu=cpu)
            debug = self.words(base) + struct.pack("<I16sI", pid, guid_bytes(pdb[0]), pdb[1]) + narrow(pdb[2])
            self.classic(time, IMAGE_ID, 36, debug, pid=pid, cpu=cpu)
        payload = self.words(base, size) + struct.pack("<I", pid) if version else self.words(base) + self.words(
            size, pointer=4)
        if version >= 2:
            payload += struct.pack("<III", 0, 0 if pdb else link_time, 0) + self.words(base) + bytes(16)
        group = PROCESS if kind == START and self.header not in ("classic", "instance", "event") else IMAGE
        self.kernel(time, group, 10 if kind == START else kind, payload + wide(path), version=version, cpu=cpu,
                    pid=4444 if version else pid)

    def method(self, time, pid, start, size, type_name, name, kind=START, *, flags=8, signature="void ()", **where):
        """A .NET method. Flags: 1 dynamic, 8 compiled just in time, 0 precompiled."""
        payload = struct.pack("<QQQIII", start, 1, start, size, 0x6000001, flags)
        self.event(time, RUNTIME if kind in (START, END) else RUNDOWN, 143 if kind in (START, AT_START) else 144,
                   payload + wide(type_name) + wide(name) + wide(signature) + bytes(2), pid=pid, **where)

    # Samples and stacks

    def interval(self, time, new, kind=73, *, old=0, source=0, name=None, **where):
        payload = struct.pack("<III", source, new, old) + (wide(name) if name else b"")
        self.kernel(time, PERFINFO, kind, payload, version=3 if name else 2, **where)

    def sample_body(self, tid, ip, count=1, dpc=False, isr=False):
        return self.words(ip) + struct.pack("<IHBB", tid, count, 8 << 3 | isr << 1 | dpc, 0)

    def sample(self, time, tid, ip, *, count=1, dpc=False, isr=False, **where):
        self.kernel(time, PERFINFO, 46, self.sample_body(tid, ip, count, dpc, isr), header="perfinfo", **where)

    def counter_sample(self, time, tid, ip, source, **where):
        payload = self.words(ip) + struct.pack("<IHH", tid, source, 0)
        self.kernel(time, PERFINFO, 47, payload, header="perfinfo", **where)

    def stack(self, time, pid, tid, frames, *, delay=1, kind=32, **where):
        """The stack, or a half of it, for the event at `time`. It is written `delay` ticks later."""
        payload = struct.pack("<QII", self.origin + time, pid, tid) + self.words(*frames)
        self.kernel(time + delay, STACK, kind, payload, header="perfinfo", **where)

    def stack_key(self, time, pid, tid, key, *, kernel=False, **where):
        self.stack(time, pid, tid, [key], kind=37 if kernel else 38, **where)

    def define_key(self, time, key, frames, *, rundown=False, **where):
        self.kernel(time, STACK, 36 if rundown else 35, self.words(key, *frames), header="perfinfo", **where)

    def stacked_sample(self, time, pid, tid, frames, *, cpu=0, **flags):
        self.sample(time, tid, frames[0], cpu=cpu, **flags)
        self.stack(time, pid, tid, frames, cpu=cpu)

    # Scheduling, heap and markers

    def switch(self, time, old, new, state=WAITING, *, version=4, **where):
        payload = struct.pack("<II4xBBBBIi", new, old, 6, 1, state, 0, 0, 0) + bytes(4) * (version >= 5)
        self.kernel(time, THREAD, 36, payload, version=version, header="perfinfo", **where)

    def compact_switches(self, time, switches, **where):
        """A batch written at `time`. A switch is (its time, old tid, packed state)."""
        tids, packets, now = sorted({tid for _, tid, _ in switches}), b"", switches[0][0]
        for at, tid, state in switches:
            delta, now, index = at - now, at, tids.index(tid)
            if not tid:
                packets += struct.pack("<H", delta << 2) if delta < 1 << 14 else struct.pack("<I", delta << 2 | 1)
            elif delta < 1 << 17:
                packets += struct.pack("<I", 2 | index << 2 | 1 << 6 | state << 9 | delta << 15)
            else:
                packets += struct.pack("<II", 3 | delta << 2, index | state << 4 | 8 << 10 | 5 << 15)
        table = struct.pack("<Q16I16x", self.origin + switches[0][0], *tids, *[0] * (16 - len(tids)))
        self.kernel(time, THREAD, 37, table + packets, header="perfinfo", **where)

    def ready(self, time, tid, **where):
        self.kernel(time, THREAD, 50, struct.pack("<I4x", tid), header="perfinfo", **where)

    def interrupt(self, entry, time, routine, kind=68, **where):
        """A DPC (66, 68, 69) or an ISR (67, 50) that ran from `entry` to `time`."""
        self.kernel(time, PERFINFO, kind, struct.pack("<Q", self.origin + entry) + self.words(routine) + bytes(4),
                    header="perfinfo", **where)

    def heap(self, time, pid, tid, action, *values, frames=None, pointer=None, cpu=0):
        """alloc: heap, size, address. realloc: heap, new and old address, new and old size. free: heap, address."""
        kind = {"create": 32, "alloc": 33, "realloc": 34, "destroy": 35, "free": 36}[action]
        payload = self.words(*values, pointer=pointer) + bytes(4) * (action != "destroy")
        self.kernel(time, HEAP, kind, payload, pid=pid, tid=tid, pointer=pointer, cpu=cpu)
        if frames:
            self.stack(time, pid, tid, frames, cpu=cpu)

    def mark(self, time, text, **where):
        self.kernel(time, PERFINFO, 34, narrow(text), **where)

    def tracelogging(self, time, provider, name, fields=(), *, items=(), **where):
        """A field is (name, the bytes of its type in the schema, the bytes of its value)."""
        def sized(data):
            return struct.pack("<H", len(data) + 2) + data

        schema = b"\x80\x00" + narrow(name) + b"".join(narrow(field) + kind for field, kind, _ in fields)
        self.event(time, OTHER_PROVIDER, 0, b"".join(value for _, _, value in fields),
                   items=[*items, (12, sized(narrow(provider))), (11, sized(schema))], **where)

    # The file

    def buffer(self, records, cpu=0, sequence=0, first=False):
        filled = BUFFER_HEADER + len(records)
        method, compress = COMPRESSIONS.get(self.compression, (0, None))
        flags = 0x20 * self.wide_cpu | 0x40 * bool(compress and not first)
        body = compress(records) if flags & 0x40 else records
        if not compress:
            body = body.ljust(self.buffer_size - BUFFER_HEADER, b"\xFF")
        return struct.pack("<I20xQ8xHHIIHH16x", BUFFER_HEADER + len(body), sequence,
                           cpu if self.wide_cpu else 0x800 | cpu, 1, method, filled, flags, 4 * first) + body

    def first_buffer(self, buffers, ticks):
        end = START_FILETIME + ticks * 10 ** 7 // self.frequency
        payload = struct.pack("<IBBHIIQIIIIIIII", self.buffer_size, 10, 0, 0x501, self.build, self.cpus,
                              end * self.finished, 156250, 0, self.mode | COMPRESSED * bool(self.compression),
                              buffers * self.finished, 1, self.pointer, self.lost,
                              self.frequency // 10 ** 6 if self.clock == 3 else 3000)
        payload += self.words(0, 0) + bytes(176)
        payload += struct.pack("<QQQII", START_FILETIME - 10 ** 10, self.frequency if self.clock == 1 else 1234567,
                               START_FILETIME, self.clock, self.lost_buffers) + wide("Test Logger") + wide("test.etl")
        return self.buffer(padded(self.kernel_record(0, 0, 0, payload, 2, "system")) + self.beside_header, first=True)

    def buffers(self):
        """All but the first, in the order in which they fill, as Windows writes them."""
        full = []
        for cpu, records in self.records.items():
            room = 0
            for time, record in sorted(records, key=lambda record: record[0]):
                if len(record) > room:
                    room = self.buffer_size - BUFFER_HEADER
                    full.append([time, cpu, []])
                full[-1][0] = time
                full[-1][2].append(record)
                room -= len(record)
        full.sort(key=lambda buffer: buffer[0])
        return [self.buffer(b"".join(records), cpu, i + 1) for i, (_, cpu, records) in enumerate(full)]

    def to_bytes(self, reorder=list):
        buffers = reorder(self.buffers())
        last = max((time for records in self.records.values() for time, _ in records), default=0)
        return self.first_buffer(len(buffers) + 1, self.duration or last + 1) + b"".join(buffers)

    def write(self, path, **options):
        Path(path).write_bytes(self.to_bytes(**options))
        return path
