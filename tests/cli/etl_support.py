"""Asks profkit about a capture that a test has built."""
import tempfile
from pathlib import Path

from support import profkit, report


def on_capture(run, etl, command, *args):
    """`etl` is an Etl, a file's bytes, or a path."""
    if isinstance(etl, Path):
        return run(command, etl, *args)
    with tempfile.NamedTemporaryFile(suffix=".etl") as file:
        file.write(etl if isinstance(etl, bytes) else etl.to_bytes())
        file.flush()
        return run(command, file.name, *args)


def info(etl, *args):
    return on_capture(report, etl, "info", *args)


def totals(etl, *args):
    return {event["name"]: event["total"] for event in info(etl, *args)["events"]}


def samples_by(etl, *columns, by, args=()):
    """Sample counts by one column of `top`, or by a tuple of several."""
    rows = on_capture(report, etl, "top", "--by", by, *args)["rows"]
    return {tuple(row[column] for column in columns) if len(columns) > 1 else row[columns[0]]: row["samples"]
            for row in rows if row["samples"]}


def stacks(etl, *args, unit=1_000_000):
    """Costs by stack, outermost frame first, with the usual images shortened: ntdll.dll+0x100 is n100."""
    text = on_capture(profkit, etl, "convert", "--to", "folded", "-o", "-", *args).replace("_[k]", "")
    for name, letter in ("ntdll.dll", "n"), ("app.exe", "a"), ("ntoskrnl.exe", "k"):
        text = text.replace(f"{name}+0x", letter)
    return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) / unit for line in text.splitlines()}
