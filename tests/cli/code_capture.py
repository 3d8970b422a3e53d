"""Captures with a sample at chosen addresses, so that naming can be checked on every byte of a program."""
import re
import struct

from support import tool

PID = 4000000
LOAD_ADDRESS = 0x7F0000000000
KERNEL, USER, HAS_BUILD_ID = 1, 2, 1 << 14
MMAP2, SAMPLE, ATTR = 10, 9, 64
IP_TID_CALLCHAIN_PERIOD = 0x1 | 0x2 | 0x20 | 0x100
CONTEXT = {KERNEL: 2**64 - 128, USER: 2**64 - 512}


def record_of(kind, misc, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def mapping(path, start, size, offset=0, build_id="", mode=USER):
    identity = struct.pack("<B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
    pid = PID if mode == USER else 2**32 - 1
    body = struct.pack("<IIQQQ24sII", pid, pid, start, size, offset, identity, 5, 2) + str(path).encode() + b"\0"
    return record_of(MMAP2, mode | (HAS_BUILD_ID if build_id else 0), body)


def sample(address, weight=1, callers=(), mode=USER):
    chain = [CONTEXT[mode], address, *callers]
    return record_of(SAMPLE, mode, struct.pack(f"<QIIQQ{len(chain)}Q", address, PID, PID, weight, len(chain), *chain))


def write_capture(path, *records):
    """In the format of `perf record -o -`, with the one event cpu-clock."""
    attr = struct.pack("<IIQQQ", 1, 128, 0, 1, IP_TID_CALLCHAIN_PERIOD).ljust(128, b"\0")
    path.write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + record_of(ATTR, 0, attr + bytes(8)) + b"".join(records))
    return path


def weight_of(address):
    """Uneven, so that two wrong answers do not cancel."""
    return 1 + address * 2654435761 % 9973


class Program:
    """An ELF file, as readelf sees it."""

    def __init__(self, path):
        self.path = path
        listing = tool("readelf", "-W", "--sections", "--segments", "--notes", "--symbols", path)
        self.build_id = "".join(re.findall(r"Build ID: (\w+)", listing))
        self.sections = {name: range(int(start, 16), int(start, 16) + int(size, 16))
                         for name, start, size in re.findall(r"\] (\.\S+) +PROGBITS +(\w+) \w+ (\w+)", listing)}
        self.symbols = {name: range(int(start, 16), int(start, 16) + int(size, 0))
                        for start, size, name in re.findall(r"\d+: (\w+) +(\w+) FUNC .* \d+ (\S+)", listing)}
        offset, address, size = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", listing).groups()
        self.offset, self.address, self.size = int(offset, 16), int(address, 16), int(size, 16)

    def mapping(self, path=None, with_id=True):
        """As the loader maps it: from the start of a page."""
        slack = self.offset % 4096
        return mapping(path or self.path, LOAD_ADDRESS + self.address - slack, self.size + slack, self.offset - slack,
                       self.build_id if with_id else "")

    def capture(self, output, addresses, **options):
        samples = (sample(LOAD_ADDRESS + address, weight_of(address)) for address in addresses)
        return write_capture(output, self.mapping(**options), *samples)
