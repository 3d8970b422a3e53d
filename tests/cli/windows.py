"""Builds Windows programs with clang and lld-link, and captures that sample them."""
import re
import uuid
from collections import defaultdict
from pathlib import Path

from etl_writer import Etl
from support import DATA, profkit, report, tool

SOURCES = DATA / "programs" / "windows"
TARGETS = {"x64": "x86_64", "x86": "i686", "arm64": "aarch64"}
BASE = 0x400000


def compile_for(machine, source, output, *options):
    tool("clang", f"--target={TARGETS[machine]}-pc-windows-msvc", "-fno-stack-protector", "-ffile-compilation-dir=.",
         *options, "-c", source, "-o", output, cwd=SOURCES)
    return output


class Image:
    """An executable, with what a merged capture would record about it."""

    def __init__(self, path):
        self.path, self.pdb = Path(path), Path(path).with_suffix(".pdb")
        text = tool("llvm-readobj-19", "--file-headers", "--sections", "--coff-debug-directory", path)

        def field(pattern):
            return re.search(pattern, text)[1]

        self.size, self.link_time = int(field(r"SizeOfImage: (\d+)")), int(field(r"TimeDateStamp: .*\((\w+)\)"), 16)
        start = int(field(r"VirtualAddress: (\w+)"), 16)
        self.code = range(start, start + int(field(r"VirtualSize: (\w+)"), 16))
        if "PDBGUID" in text:
            self.guid, self.age = uuid.UUID(field(r"PDBGUID: (.*)")), int(field(r"PDBAge: (\d+)"))
            self.key = store_key(self.guid, self.age)

    def recorded(self, **changes):
        """Keywords for `capture`."""
        return {"pdb": (self.guid, self.age, rf"C:\build\{self.pdb.name}"), "size": self.size,
                "link_time": self.link_time, "name": self.path.name, **changes}


def link(machine, objects, path, *options):
    tool("lld-link", f"/machine:{machine}", "/nodefaultlib", "/entry:entry", "/subsystem:console", "/Brepro",
         "/pdbaltpath:%_PDB%", r"/pdbsourcepath:C:\src", *options, f"/out:{path}", *objects)
    return Image(path)


def build_app(folder, machine="x64", *link_options):
    objects = [compile_for(machine, f"{name}.cpp", folder / f"{name}.obj", "-O2", "-g", "-gcodeview")
               for name in ("app", "digest")]
    return link(machine, objects, folder / "app.exe", *(link_options or ["/debug"]))


def store_key(guid, age):
    return f"{guid.hex.upper()}{age:X}"


def capture(path, addresses, *, name="app.exe", size=0x100000, pointer=8, **identity):
    """One sample at each address, in a thread whose id is that address."""
    etl = Etl(pointer=pointer)
    etl.interval(0, 10000)
    etl.process(0, 100, name)
    etl.image(0, 100, BASE, size, rf"\Device\HarddiskVolume4\{name}", **identity)
    for time, address in enumerate(addresses, 1):
        etl.thread(0, 100, address)
        etl.stacked_sample(10 * time, 100, address, [BASE + address])
    path.parent.mkdir(parents=True, exist_ok=True)
    return etl.write(path)


def names_by_address(path, *options, **run_options):
    """The function at each address of a `capture`, in order of address."""
    rows = report("top", path, "--by", "thread,function", *options, **run_options)["rows"]
    return dict(sorted((row["tid"], row["function"]) for row in rows))


def module_of(path, *options, **run_options):
    """What `info` says about the one module of a `capture`."""
    [module] = report("info", path, *options, **run_options)["modules"]
    return module


def frames_by_address(path):
    """The (function, file, line) of each frame at each address of a `capture`, innermost first."""
    stacks = profkit("convert", path, "--inline", "--to", "folded", "-o", "-").splitlines()
    chains = [[frame.removesuffix("_[i]") for frame in line.rpartition(" ")[0].split(";")[::-1]] for line in stacks]
    chain_of = {frozenset(chain): chain for chain in chains}
    found = defaultdict(dict)
    for row in report("top", path, "--inline", "--by", "thread,function,line")["rows"]:
        found[row["tid"]][row["function"]] = (row["function"], row["file"], row["line"])
    return {address: [frames[name] for name in chain_of[frozenset(frames)]] for address, frames in found.items()}
