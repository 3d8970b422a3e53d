"""Writing pprof and gperftools files, and asking pprof's own tool about them."""
import functools
import re
import struct

from support import tool


def varint(value):
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values):
    """Fields numbered from 1. A list repeats its field."""
    return b"".join(field(number, item) for number, value in enumerate(values, 1)
                    for item in (value if isinstance(value, list) else [value]) if item)


class Pprof:
    """Lays a file out as Go does, with the strings last. Ids are sparse."""

    def __init__(self, *types, packed=True):
        self.strings, self.ids, self.parts, self.packed = {"": 0}, {}, [], packed
        for kind in types or ["samples/count"]:
            self.add(1, message(*map(self.string, kind.split("/"))))

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add(self, number, value):
        self.parts.append(field(number, self.string(value) if isinstance(value, str) else value))
        return self

    def define(self, number, *values):
        key = (number, repr(values))
        if key not in self.ids:
            self.ids[key] = 7 * len(self.ids) + 3
            self.add(number, message(self.ids[key], *values))
        return self.ids[key]

    def mapping(self, start, limit, offset, path, build_id=""):
        return self.define(3, start, limit, offset, self.string(str(path)), self.string(build_id))

    def location(self, *lines, mapping=0, address=0):
        """Each line is (function, file, number), innermost first."""
        return self.define(4, mapping, address, [
            message(self.define(5, self.string(name), self.string(name), self.string(file)), number)
            for name, file, number in lines])

    def integers(self, number, values):
        if self.packed:
            return field(number, b"".join(map(varint, values)))
        return b"".join(field(number, value) for value in values)

    def sample(self, stack, *values, **labels):
        """The stack is `root;leaf`, or a list of locations from the leaf."""
        if isinstance(stack, str):
            stack = [self.location((name, "", 0)) for name in reversed(stack.split(";"))]
        body = self.integers(1, stack) + self.integers(2, values)
        for key, value in labels.items():
            values = [self.string(value)] if isinstance(value, str) else [0, value]
            body += field(3, message(self.string(key), *values))
        return self.add(2, body)

    def __bytes__(self):
        return b"".join(self.parts + [field(6, text.encode()) for text in self.strings])

    def save(self, path):
        path.write_bytes(bytes(self))
        return path


def cpu_profile(stacks, memory_map="", word="<Q", period=10000):
    """A gperftools CPU profile from (count, addresses from the leaf)."""
    words = [0, 3, 0, period, 0]
    for count, addresses in stacks:
        words += [count, len(addresses), *addresses]
    return b"".join(struct.pack(word, value) for value in words + [0, 1, 0]) + memory_map.encode()


def address_of(function, program):
    return int(re.search(rf"(\w+) T {function}$", tool("nm", program), re.M)[1], 16)


@functools.cache
def pprof_program():
    return tool("go", "tool", "-n", "pprof").strip()


def pprof(*args):
    return tool(pprof_program(), "-symbolize=none", *args)


def pprof_top(path, *options, unit="ns"):
    """Flat and cumulative values by function, without zeros."""
    text = pprof("-top", "-nodefraction=0", "-edgefraction=0", f"-unit={unit}", *options, path)
    text = re.sub(r" \((partial-)?inline\)", "", text)
    rows = re.findall(r"^ *(\d+)[a-zA-Z]* +\S+% +\S+% +(\d+)[a-zA-Z]* +\S+% +(.*)", text, re.M)
    return [{row[2]: int(row[column]) for row in rows if int(row[column])} for column in (0, 1)]
