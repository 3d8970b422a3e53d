"""Building programs for coverage, and reading what the compilers' own tools say about them."""
import collections
import re
import shutil
from pathlib import Path

from support import DATA, report, tool

SAMPLES = DATA / "gcov"
Counts = collections.namedtuple("Counts", "lines calls branches")


def build_and_run(folder, compiler, source, *options):
    """Leaves the source, unit.gcno and unit.gcda in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(SAMPLES / source, folder)
    tool(compiler, "-w", "--coverage", *options, "-c", source, "-o", "unit.o", cwd=folder)
    tool(compiler, "--coverage", *options, "unit.o", "-o", "program", cwd=folder)
    tool(folder / "program", cwd=folder)
    return folder / "unit.gcda"


def listed(*listings):
    """The counts in listings of `gcov -b -c`: by file name and line, and by symbol."""
    counts = Counts({}, collections.Counter(), collections.Counter())
    for listing in listings:
        for text in Path(listing).read_text(errors="replace").split("\n"):
            if found := re.match(r" *-: *0:Source:(.*)", text):
                name = Path(found[1]).name
            elif found := re.match(r" *(\d+|#####|=====)\*?: *(\d+):", text):
                place = name, int(found[2])
                counts.lines.setdefault(place, int(found[1]) if found[1].isdigit() else 0)
            elif found := re.match(r"function (\S+) called (\d+)", text):
                counts.calls[found[1]] += int(found[2])
            elif found := re.match(r"branch +\d+ taken (\d+)", text):
                counts.branches[place] += int(found[1])
    return Counts(counts.lines, dict(counts.calls), dict(+counts.branches))


def by_line(*args):
    rows = report("top", "--by", "line", *args)["rows"]
    lines = {(Path(row["file"]).name, row["line"]): row["self"] for row in rows}
    assert len(lines) == len(rows)
    return lines


def by_symbol(*args, value="calls"):
    """A column of `top`, with its zeros. Functions of one name are added."""
    sums = collections.Counter()
    for row in report("top", *args)["rows"]:
        sums[row["symbol"]] += row[value]
    return dict(sums)


def counted(*args):
    """The same as `listed`, from profkit."""
    branches = {place: count for place, count in by_line("--event", "branches", *args).items() if count}
    return Counts(by_line(*args), by_symbol(*args), branches)


def details(*args):
    return report("info", *args)["details"]
