"""What the tests of perf.data share."""
from collections import Counter

from perf_writer import PerfData
from support import ROOT, profkit, report, tool

PROGRAMS = ROOT / "tests" / "cli" / "programs"
APP, KERNEL_TEXT = 0x400000, 0xFFFFFFFF81000000


def build(folder, source, *options, compiler="gcc"):
    program = folder / source.split(".")[0]
    tool(compiler, "-pthread", *options, PROGRAMS / source, "-o", program)
    return program


def with_app(*events, **options):
    """A recording in which process 7 runs /missing/app, mapped at APP, on a kernel at KERNEL_TEXT."""
    data = PerfData(*events, **options)
    data.kernel_mmap(KERNEL_TEXT, 0x100000)
    data.comm(7, "app", time=0)
    data.mmap(7, APP, 0x10000, "/missing/app", time=0)
    return data


def stacks(path, *options):
    """Cost by stack, each a tuple of names from the root."""
    found = Counter()
    for line in profkit("convert", path, "--to", "folded", "-o", "-", *options).splitlines():
        frames, cost = line.rsplit(" ", 1)
        found[tuple(frames.replace("_[k]", "").split(";"))] += int(cost)
    return found


def totals(path, *options):
    """(samples, cost) of each event that has any."""
    return {event["name"]: (event["samples"], event["total"])
            for event in report("info", path, *options)["events"] if event["samples"]}
