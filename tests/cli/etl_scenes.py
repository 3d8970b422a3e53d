"""A small Windows machine for ETW tests. Run as a program, it rewrites the files in tests/data/etw."""
import struct
from pathlib import Path

from container_writer import compound_of, resource, zip_of
from etl_writer import AT_END, AT_START, READY, START_FILETIME, Etl, guid_bytes, wide

PID, TID = 100, 101
APP, NTDLL, JIT, IMAGE_SIZE = 0x400000, 0x77000000, 0x2000000, 0x10000
PDB = ("01234567-89ab-cdef-0123-456789abcdef", 26, r"C:\build\App.pdb")
MS = 10_000  # ticks of the usual clock


def kernel_base(etl):
    return 0xFFFFF80000000000 if etl.pointer == 8 else 0x82800000


def machine(listed=AT_START, at=0, **options):
    """A capture in which App.exe has one thread, with nothing sampled yet."""
    etl = Etl(**options)
    etl.interval(0, 10_000)
    etl.process(at, PID, "App.exe", listed, command="App.exe --fast")
    etl.thread(at, PID, TID, listed, name="worker")
    etl.image(at, 0, kernel_base(etl), IMAGE_SIZE, r"\SystemRoot\system32\ntoskrnl.exe", listed)
    etl.image(at, PID, APP, IMAGE_SIZE, r"\Device\HarddiskVolume3\App.exe", listed, pdb=PDB, link_time=0x5F000000)
    etl.image(at, PID, NTDLL, IMAGE_SIZE, r"\Device\HarddiskVolume3\Windows\System32\ntdll.dll", listed)
    return etl


def user_stack(*offsets):
    """A complete stack of App.exe, from the offsets at which its frames are to be located."""
    return [APP + offsets[0], *(APP + offset + 1 for offset in offsets[1:]), NTDLL + 0x101]


def busy_machine(**options):
    """Has most kinds of record."""
    etl = machine(**options)
    kernel = kernel_base(etl)
    etl.stacked_sample(1 * MS, PID, TID, user_stack(0x10, 0x20))
    etl.sample(2 * MS, TID, kernel + 0x30, cpu=1)
    etl.stack_key(2 * MS, PID, TID, 0xA0, kernel=True, cpu=1)
    etl.stack(2 * MS, PID, TID, [APP + 0x21, NTDLL + 0x101], delay=50)
    etl.stacked_sample(3 * MS, PID, TID, [JIT + 4, NTDLL + 0x101])
    etl.sample(3 * MS, 0, kernel + 0x50, cpu=1)
    etl.switch(4 * MS, TID, 0)
    etl.ready(5 * MS, TID)
    etl.switch(6 * MS, 0, TID)
    etl.stack(6 * MS, PID, TID, user_stack(0x60))
    etl.compact_switches(8 * MS, [(7 * MS, 0, 0), (7 * MS + 5, 555, 42 + READY)], cpu=1)
    etl.heap(7 * MS, PID, TID, "alloc", 0x900, 64, 0x5000, frames=user_stack(0x70))
    etl.heap(7 * MS + 9, PID, TID, "realloc", 0x900, 0x5000, 0x5000, 96, 64, frames=user_stack(0x80))
    etl.interrupt(8 * MS, 8 * MS + 20, kernel + 0x90)
    etl.mark(8 * MS, "halfway")
    etl.tracelogging(9 * MS, "Shop", "Order", [("id", b"\x08", struct.pack("<I", 7)), ("by", b"\x01", wide("post"))],
                     pid=PID, tid=TID)
    etl.define_key(10 * MS, 0xA0, [kernel + 0x30, kernel + 0x41], rundown=True)
    etl.method(11 * MS, PID, JIT, 0x40, "Shop.Cart", "Total", AT_END)
    return etl


def marked_machine():
    """TraceLogging events with fields of every type and shape, and spans."""
    etl = machine(buffer_size=2048)

    def event(time, name, *fields, **options):
        etl.tracelogging(time * MS, "Shop", name, fields, **{"pid": PID, "tid": TID, **options})

    def field(name, kind, layout, *values):
        return name, bytes(kind), struct.pack(f"<{layout}", *values)

    event(1, "Numbers", field("a", [3], "b", -1), field("b", [6], "H", 65535), field("c", [9], "q", -1 << 63),
          field("d", [11], "f", 0.5), field("e", [12], "d", 3.14), field("f", [13], "I", 1), field("g", [20], "I", 255),
          field("h", [16], "Q", 4096), field("i", [0x84, 2], "B", 77), field("j", [0x84, 0x83, 0x81, 0], "B", 0))
    event(2, "Texts", ("a", b"\x01", wide("Größe")), ("b", b"\x02", b"plain\0"), field("c", [22], "H2s", 2, b"x"),
          field("d", [23], "H2s", 2, b"yz"), field("e", [14], "H2B", 2, 1, 171),
          ("f", b"\x0F", guid_bytes(PDB[0])), field("g", [17], "Q", START_FILETIME),
          field("h", [18], "8H", 2024, 2, 4, 29, 13, 5, 9, 7), field("i", [19], "8BI", 1, 1, 0, 0, 0, 0, 0, 5, 18))
    event(3, "Shapes", field("a", [0x24, 2, 0], "2B", 1, 2), field("b", [0x46], "3H", 2, 3, 4),
          field("c", [0x98, 2], ""), field("d", [4], "B", 5), field("e", [0x98, 1], ""), field("f", [4], "B", 6),
          field("g", [0x6E, 1, 0, 9], "HB", 1, 7), field("h", [31], "B", 8), items=[(6, bytes(24))])
    event(4, "Load", field("file", [4], "B", 1), opcode=1, activity=1)
    event(5, "Load", opcode=1, activity=2)
    event(7, "Load", field("ok", [13], "I", 1), opcode=2, activity=1, tid=102)
    return etl


def write_fixtures(folder):
    compact = busy_machine(compression="lz77").to_bytes()
    files = {
        "plain.etl": busy_machine(buffer_size=1024).to_bytes(),
        "markers.etl": marked_machine().to_bytes(),
        "lz77.etl": compact,
        "lznt1-32bit.etl": busy_machine(compression="lznt1", pointer=4, header="classic").to_bytes(),
        "huffman.etl": busy_machine(compression="huffman", header="event").to_bytes(),
        "capture.etl.zip": zip_of({"capture.etl": compact, "LogFile.txt": b"Started\r\n"}),
        "compound.diagsession": compound_of({"metadata.xml": b"<Package/>", "E1": resource(compact)}, 512),
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)


if __name__ == "__main__":
    write_fixtures(Path(__file__).resolve().parents[1] / "data" / "etw")
