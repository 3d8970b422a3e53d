"""Captures with a sample at chosen addresses, so that naming can be checked on every byte of a program."""
import re

from perf_writer import PerfData
from support import tool

PID = 4000000
LOAD_ADDRESS = 0x7F0000000000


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

    def mapped(self, path=None, with_id=True):
        """A capture without samples, in which it is mapped as the loader does it: from the start of a page."""
        slack, data = self.offset % 4096, PerfData()
        data.mmap(PID, LOAD_ADDRESS + self.address - slack, self.size + slack, path or self.path, self.offset - slack,
                  build_id=self.build_id if with_id else None)
        return data

    def capture(self, output, addresses, **options):
        data = self.mapped(**options)
        for address in addresses:
            data.sample(PID, LOAD_ADDRESS + address, period=weight_of(address))
        return data.save(output)
