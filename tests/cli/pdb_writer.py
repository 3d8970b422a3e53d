"""Writes PDBs, for what lld-link does not make: OMAP, separated code, ids of other units, precompiled .NET code.

Everything lies in section 1 unless a section is given. A file id is the position of a name in the unit's `files`.
"""
import random
import struct
import uuid

MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
GUID = uuid.UUID("0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9")
NO_STREAM = 0xFFFF
FIRST_ID = 0x1000
END, SITE_END = struct.pack("<HH", 2, 0x0006), struct.pack("<HH", 2, 0x114E)
SET_OFFSET, SELECT_PIECE, ADVANCE, SET_LENGTH, SET_FILE, ADVANCE_LINE = range(1, 7)
COLUMN, ADVANCE_WITH_LINE, ADVANCE_WITH_LENGTH = 9, 11, 12
FILE_ENTRY_SIZE = 8


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def string(text):
    return text.encode() + b"\0"


def padded(data):
    return data + bytes(-len(data) % 4)


def record(kind, body):
    return struct.pack("<HH", len(padded(body)) + 2, kind) + padded(body)


def container(streams, block_size=512, scatter=True):
    """An MSF file. A stream that is None is absent."""
    def split(data):
        return [data[at:at + block_size].ljust(block_size, b"\0") for at in range(0, len(data), block_size)]

    def store(chunks, shuffled):
        order = list(range(len(chunks)))
        if shuffled:
            random.Random(1).shuffle(order)
        numbers = [len(blocks) + position for position in order]
        blocks.extend(chunk for _, chunk in sorted(zip(order, chunks)))
        return words(*numbers)

    blocks = [bytes(block_size)] * 3
    directory = words(len(streams), *(0xFFFFFFFF if stream is None else len(stream) for stream in streams))
    directory += store([chunk for stream in streams for chunk in split(stream or b"")], scatter)
    map_blocks = store(split(store(split(directory), scatter)), False)
    blocks[0] = (MAGIC + words(block_size, 1, len(blocks), len(directory), 0) + map_blocks).ljust(block_size, b"\0")
    return b"".join(blocks)


def streams_of(data):
    """The reverse of `container`, for small files."""
    block_size, _, _, size, _, map_block = struct.unpack_from("<6I", data, len(MAGIC))

    def gather(numbers, length):
        return b"".join(data[block_size * next(numbers):][:block_size] for _ in range(0, length, block_size))[:length]

    numbers = iter(memoryview(gather(iter(memoryview(data[map_block * block_size:]).cast("I")), size)).cast("I"))
    sizes = [next(numbers) for _ in range(next(numbers))]
    return [None if length == 0xFFFFFFFF else gather(numbers, length) for length in sizes]


# Symbols

def procedure(name, offset, size, *inside, kind=0x1110, section=1):
    body = struct.pack("<8IHB", 0, 0, 0, size, 0, 0, 0, offset, section, 0) + string(name)
    return record(kind, body) + b"".join(inside) + END


def thunk(name, offset, size):
    return record(0x1102, struct.pack("<4IHHB", 0, 0, 0, offset, 1, size, 0) + string(name)) + END


def separated(offset, size, parent_offset, *inside):
    return record(0x1132, struct.pack("<6IHH", 0, 0, size, 0, offset, parent_offset, 1, 1)) + b"".join(inside) + END


def block(*inside):
    return record(0x1103, bytes(19)) + b"".join(inside) + END


def signed(value):
    return abs(value) << 1 | (value < 0)


def site(inlinee, annotations, *inside, counted=False):
    def compressed(value):
        size, tag = (1, 0) if value < 0x80 else (2, 0x8000) if value < 0x4000 else (4, 0xC0000000)
        return (value | tag).to_bytes(size, "big")

    body = words(0, 0, inlinee) + words(77) * counted + b"".join(map(compressed, annotations))
    return record(0x115D if counted else 0x114D, body) + b"".join(inside) + SITE_END


def public(name, offset, section=1, flags=2):
    return record(0x110E, struct.pack("<IIH", flags, offset, section) + string(name))


# Line information

def part(kind, data):
    return words(kind, len(data)) + padded(data)


def lines(offset, size, *blocks, columns=False):
    """A block is (file id, [(offset, line), ...])."""
    data = struct.pack("<IHHI", offset, 1, columns, size)
    for file, rows in blocks:
        body = b"".join(words(at, line | 1 << 31) for at, line in rows) + b"\x05\0\x09\0" * len(rows) * columns
        data += words(file * FILE_ENTRY_SIZE, len(rows), 12 + len(body)) + body
    return part(0xF2, data)


def inlinees(*entries, more_files=False):
    """An entry is (id, file id, line)."""
    rows = (words(number, file * FILE_ENTRY_SIZE, line) + words(2, 0, 0) * more_files for number, file, line in entries)
    return part(0xF6, words(more_files) + b"".join(rows))


class Pdb:
    def __init__(self, sections=((0x1000, 0x1000),), guid=GUID, age=1, times_written=None, machine=0x8664):
        """A section is (address, size)."""
        self.sections, self.guid, self.age, self.machine = sections, guid, age, machine
        self.times_written = times_written or age
        self.has_section_headers, self.contribution_size = True, 28
        self.units, self.publics, self.types, self.ids, self.contributions = [], [], [], [], []
        self.strings, self.omap = b"\0", None

    def string_offset(self, text):
        self.strings += string(text)
        return len(self.strings) - len(string(text))

    def add_id(self, kind, body):
        self.ids.append(record(kind, body))
        return FIRST_ID + len(self.ids) - 1

    def function_id(self, name, namespace=None):
        scope = self.add_id(0x1605, words(0) + string(namespace)) if namespace else 0
        return self.add_id(0x1601, words(scope, 0) + string(name))

    def method_id(self, name, class_name, kind=0x1504, before_name=bytes(18)):
        self.types.append(record(kind, before_name + string(class_name)))
        return self.add_id(0x1602, words(FIRST_ID + len(self.types) - 1, 0) + string(name))

    def unit(self, name, code, symbols, parts=(), files=()):
        """`code` is the (offset, size) of each of its contributions."""
        self.contributions += [(offset, size, len(self.units)) for offset, size in code]
        entries = b"".join(words(self.string_offset(file), 0) for file in files)
        self.units.append((name, words(4) + b"".join(symbols), b"".join(parts) + part(0xF4, entries)))

    def rearrange(self, moves, sections):
        """A move is (where it was, where it is now); 0 is nowhere."""
        backward = sorted((now, was) for was, now in moves if now)
        self.omap = (backward, sorted(move for move in moves if move[0]), sections)

    def streams(self):
        def add(data):
            streams.append(data)
            return len(streams) - 1

        def headers(sections):
            return b"".join(struct.pack("<8sII24x", b".text", size, address) for address, size in sections)

        def numbered(records):
            return words(20040203, 56, FIRST_ID, FIRST_ID + len(records)).ljust(56, b"\0") + b"".join(records)

        streams = [None, None, numbered(self.types), None, numbered(self.ids)]
        names = string("/other") + string("/names")
        strings = add(words(0xEFFEEFFE, 1, len(self.strings)) + self.strings)
        streams[1] = words(20000404, 0, self.times_written) + self.guid.bytes_le + words(len(names)) + names
        streams[1] += words(2, 4, 1, 3, 0, 0, 0, 7, strings)

        units = b"".join(padded(struct.pack("<34xHIII16x", add(symbols + parts), len(symbols), 0, len(parts))
                                + string(name) * 2) for name, symbols, parts in self.units)
        contributions = words(0xF12EBA2D if self.contribution_size == 28 else 0xF13151E4) + b"".join(
            struct.pack("<H2xIIIH", 1, offset, size, 0x60000020, unit).ljust(self.contribution_size, b"\0")
            for offset, size, unit in sorted(self.contributions))
        sizes = [size for _, size in self.sections] + [0xFFFFFFFF]
        section_map = struct.pack("<HH", len(sizes), len(sizes)) + b"".join(bytes(16) + words(size) for size in sizes)
        slots = [NO_STREAM] * 11
        slots[5] = add(headers(self.sections))
        if self.omap:
            slots[3], slots[4] = (add(b"".join(words(*pair) for pair in table)) for table in self.omap[:2])
            slots[10], slots[5] = slots[5], add(headers(self.omap[2]))
        optional = struct.pack("<11H", *slots) * self.has_section_headers
        edit_names = b"\xEE" * 12
        streams[3] = struct.pack("<iII6H8IHH4x", -1, 19990903, self.age, NO_STREAM, 0, NO_STREAM, 0,
                                 add(b"".join(self.publics)), 0, len(units), len(contributions), len(section_map), 0, 0,
                                 0, len(optional), len(edit_names), 0, self.machine)
        streams[3] += units + contributions + section_map + edit_names + optional
        return streams

    def write(self, path, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(container(self.streams(), **options))
        return path
