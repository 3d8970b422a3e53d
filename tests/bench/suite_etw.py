"""ETW captures against md5sum, which only reads their bytes. With CORPUS set, real captures are timed too."""
import functools
import os
import random
import sys
import zipfile
from pathlib import Path

from harness import PROFKIT, ROOT, shell

sys.path.append(str(ROOT / "tests" / "cli"))
etl_writer = __import__("etl_writer")

CPUS, THREADS, IMAGES, STACKS, KEYS = 8, 48, 40, 3000, 256
TICKS_PER_SAMPLE, PERIOD = 10_000, 20_000_000
KERNEL, FIRST_IMAGE, IMAGE_SIZE = 0xFFFFF80000000000, 0x7FF800000000, 0x100000
BUFFER_SIZE, MB = 65536, 1 << 20


def pid_of(tid):
    return 1000 + tid % 6


def rundown(etl):
    etl.interval(0, TICKS_PER_SAMPLE)
    etl.image(0, 0, KERNEL, IMAGE_SIZE, r"\SystemRoot\system32\ntoskrnl.exe")
    for tid in range(1, THREADS + 1):
        etl.thread(0, pid_of(tid), tid)
    for pid in set(map(pid_of, range(THREADS))):
        etl.process(0, pid, f"service{pid}.exe")
        for i in range(IMAGES):
            name = f"library{i}" if i else "ntdll"
            etl.image(0, pid, FIRST_IMAGE + i * IMAGE_SIZE, IMAGE_SIZE, rf"\Device\HarddiskVolume3\{name}.dll",
                      pdb=(bytes([i]) * 16, 1, f"{name}.pdb"))
    return etl


def call_tree(dice, root, size, base, span):
    stacks = [[root]]
    while len(stacks) < size:
        parent = dice.choice(stacks[-size // 10:])
        stacks.append([base + dice.randrange(span), *parent[-40:]])
    return stacks


def add_sample(etl, dice, time, cpu, tid, user, kernel):
    """Half the samples are idle. Of the rest a third are in the kernel, whose stacks go by key."""
    if dice.random() < 0.5:
        etl.sample(time, 0, KERNEL + 0x100, cpu=cpu)
    elif dice.random() < 0.33:
        key = dice.randrange(KEYS)
        etl.sample(time, tid, kernel[key][0], cpu=cpu)
        etl.stack_key(time, pid_of(tid), tid, KERNEL + key * 64, kernel=True, cpu=cpu)
        etl.stack(time, pid_of(tid), tid, user[int(key * STACKS / KEYS)], delay=dice.randrange(50, 900), cpu=cpu)
        if dice.random() < 0.1:
            etl.define_key(time + 950, KERNEL + key * 64, kernel[key], cpu=cpu)
    else:
        etl.stacked_sample(time, pid_of(tid), tid, user[int(dice.random() ** 3 * STACKS)], cpu=cpu)


@functools.cache
def period(number):
    """Two seconds of a busy machine, as plain buffers in a row. Only the times depend on the number."""
    dice, etl = random.Random(1), etl_writer.Etl(buffer_size=BUFFER_SIZE)
    etl.origin += number * PERIOD
    user = call_tree(dice, FIRST_IMAGE + 0x100, STACKS, FIRST_IMAGE, IMAGES * IMAGE_SIZE)
    kernel = call_tree(dice, KERNEL + 0x200, KEYS, KERNEL, IMAGE_SIZE)
    dice.shuffle(user)
    for cpu in range(CPUS):
        tid = cpu + 1
        for tick in range(1, PERIOD, TICKS_PER_SAMPLE):
            add_sample(etl, dice, tick + dice.randrange(50), cpu, tid, user, kernel)
            if dice.random() < 0.2:
                old, tid = tid, (tid + CPUS - 1) % THREADS + 1
                etl.switch(tick + 3000, old, tid, cpu=cpu)
                etl.stack(tick + 3000, pid_of(tid), tid, user[tid], cpu=cpu)
            if dice.random() < 0.3:
                etl.event(tick + 5000, etl_writer.RUNTIME, 10, dice.randbytes(12) + bytes(90), tid=tid, cpu=cpu)
    for key in range(KEYS):
        etl.define_key(PERIOD - 1, KERNEL + key * 64, kernel[key])
    return b"".join(etl.buffers())


def write_capture(path, megabytes, compression=None):
    """`megabytes` is the size before compression. Taken as one number, each period is the last plus a constant."""
    etl = rundown(etl_writer.Etl(cpus=CPUS, buffer_size=BUFFER_SIZE, compression=compression))
    size, opening = len(period(0)), etl.buffers()
    periods, first = -(-megabytes * MB // size), int.from_bytes(period(0), "little")
    step = int.from_bytes(period(1), "little") - first
    with open(path, "wb") as out:
        out.write(etl.first_buffer(1 + len(opening) + periods * size // BUFFER_SIZE, periods * PERIOD))
        out.writelines(opening)
        for number in range(periods):
            plain = (first + number * step).to_bytes(size, "little")
            out.writelines(compressed(etl, plain) if compression else [plain])


def compressed(etl, plain):
    for at in range(0, len(plain), BUFFER_SIZE):
        filled = int.from_bytes(plain[at + 0x30:at + 0x34], "little")
        yield etl.buffer(plain[at + etl_writer.BUFFER_HEADER:at + filled], cpu=plain[at + 0x28])


def against_md5sum(bench, title, path, **limits):
    with open(path, "rb") as file:
        file.seek(int.from_bytes(file.read(4), "little") + 0x34)
        is_compressed = file.read(1)[0] & 0x40
    title = f"{title}, {path.stat().st_size / MB:.0f} MB{', compressed' if is_compressed else ''}"
    return bench.compare(title, ["top", path], ["md5sum", path], speed=0.25 if is_compressed else 1, **limits)


def real_captures(bench, folder):
    """The captures with samples that are large enough to time."""
    for archive in sorted(folder.glob("*.etl.zip")):
        with zipfile.ZipFile(archive) as members:
            largest = max(members.infolist(), key=lambda member: member.file_size)
            if largest.file_size > 4 * MB:
                path = bench.input(archive.stem, lambda path: path.write_bytes(members.read(largest)))
                against_md5sum(bench, f"etl: top, {path.name}", path)
                bench.compare(f"etl: top, {archive.name}", ["top", archive])
    for packed in sorted(folder.glob("*.etl.zst")):
        path = bench.input(packed.stem, lambda path: shell(f"zstd -qdf '{packed}' -o '{path}'"))
        bench.compare(f"etl: info, {path.name}", ["info", path], ["md5sum", path], speed=1)


def run(bench):
    def capture(megabytes, compression=None):
        return bench.input(f"steady-{megabytes}-{compression or 'plain'}.etl",
                           lambda path: write_capture(path, megabytes, compression))

    against_md5sum(bench, "etl: top", capture(20))
    against_md5sum(bench, "etl: top", capture(24, "lz77"))
    _, usual_mb = against_md5sum(bench, "etl: top", capture(200))
    _, long_mb = against_md5sum(bench, "etl: top", capture(2048), most_mb=400)
    _, short_mb = bench.measure([PROFKIT, "top", capture(20)])
    growth = max(usual_mb / short_mb, long_mb / usual_mb)
    bench.claim("etl: memory of a capture ten times longer", f"{growth:.2f}x", "2x at most", growth <= 2)
    bench.compare("etl: convert to callgrind, 200 MB", ["convert", capture(200), "-o", "callgrind.out.etw"])
    if "CORPUS" in os.environ:
        real_captures(bench, Path(os.environ["CORPUS"]).resolve() / "etw")
