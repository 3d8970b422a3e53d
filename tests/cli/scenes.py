"""Small captures with known costs, and a terminal to show them on."""
import fcntl
import os
import pty
import struct
import subprocess
import termios

from perf_writer import KERNEL, Event, PerfData
from support import PROFKIT


def folded(path, stacks):
    """`stacks` maps "main;f" to its count."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    return path


def callgrind(path, body, event="Ir", creator="callgrind-3.19.0"):
    """A file as valgrind writes it, with `body` between the header and the closing totals."""
    lines = body.strip().splitlines()
    total = sum(
        int(line.split()[1])
        for before, line in zip(["", *lines], lines)
        if line.strip()[:1].isdigit() and "calls=" not in before
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "\n".join(line.strip() for line in lines)
    path.write_text(f"# callgrind format\nversion: 1\ncreator: {creator}\nevents: {event}\n{text}\ntotals: {total}\n")
    return path


def two_processes(path, event=None, idle=0):
    """`app` (10 ms in its own code on CPU 0, 5 ms in libz on CPU 1) and `tool` (2 ms in libz on CPU 1), over 16 ms."""
    data = PerfData(event or Event())
    data.kernel_mmap(0xFFFFFFFF81000000, 0x100000)
    for pid, name in ((10, "app"), (20, "tool")):
        data.comm(pid, name)
        data.mmap(pid, 0x1000, 0x1000, f"/nowhere/{name}")
        data.mmap(pid, 0x8000, 0x1000, "/nowhere/libz.so.1")
    places = [(10, 0x1100, 0)] * 10 + [(10, 0x8100, 1)] * 5 + [(20, 0x8100, 1)] * 2
    for step, (pid, address, cpu) in enumerate(places):
        data.sample(pid, address, callers=[0x1205], period=10**6, cpu=cpu, time=10**9 + step * 10**6)
    for step in range(idle):
        data.sample(0, 0xFFFFFFFF81000100, period=10**6, mode=KERNEL, cpu=1, time=10**9 + step * 10**6)
    data.save(path)
    return path


def on_terminal(*args, width=80, env=None):
    """What profkit writes to a terminal of that width."""
    ours, its = pty.openpty()
    fcntl.ioctl(its, termios.TIOCSWINSZ, struct.pack("HHHH", 24, width, 0, 0))
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **(env or {})}
    with subprocess.Popen([PROFKIT, *map(str, args)], stdout=its, stderr=its, env=env):
        os.close(its)
        chunks = []
        try:
            while chunk := os.read(ours, 65536):
                chunks.append(chunk)
        except OSError:  # the other end has closed
            pass
    os.close(ours)
    return b"".join(chunks).decode().replace("\r\n", "\n")
