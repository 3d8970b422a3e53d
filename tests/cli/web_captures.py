"""Inputs for the tests of the flame graph and the HTML report."""
from perf_writer import KERNEL, PerfData

# How each must read in the page.
AWKWARD_NAMES = {
    b"</script><script>alert(1)</script>": "</script><script>alert(1)</script>",
    b"<!--<script>]]>&amp;{{data}}": "<!--<script>]]>&amp;{{data}}",
    b"\"quoted\", 'twice' \\": "\"quoted\", 'twice' \\",
    b"<img src=x onerror=alert(1)>": "<img src=x onerror=alert(1)>",
    b"two\nlines\x01\x1b[31m": "two\\x0alines\\x01\\x1b[31m",
    b"bad\xff\xc3 \xe2\x80\xae\xef\xbf\xbf": "bad\ufffd\ufffd \\u202e\\uffff",
}


def folded(path, *lines):
    path.write_text("".join(line + "\n" for line in lines))
    return path


def two_sides(folder):
    return (folded(folder / "base.folded", "main;lex 1000", "main;emit 2000", "main;old 1000"),
            folded(folder / "new.folded", "main;lex 3000", "main;emit 2000", "main;fresh 1000"))


def awkward_capture(folder):
    """Each awkward name is that of a function, and of the process in which it runs. The file's name is one too."""
    data = PerfData()
    for index, name in enumerate(AWKWARD_NAMES):
        address = 0xFFFFFFFFC0000000 + index * 0x1000
        data.comm(index + 1, name)
        data.ksymbol(address, 0x100, name)
        data.sample(index + 1, address, mode=KERNEL)
    data.save(folder / "<b>&]]>.data")
    return folder / "<b>&]]>.data"


def mostly_idle(path):
    data = PerfData()
    for pid, name, period in (0, "default_idle", 900), (1, "work", 100):
        address = 0xFFFFFFFFC0000000 + pid * 0x1000
        data.ksymbol(address, 0x100, name)
        data.sample(pid, address, mode=KERNEL, period=period)
    data.save(path)
    return path


def two_processors(path):
    """For 80 ms `server` is busy on CPU 0, a quarter of that in libz.so; `cron` has CPU 1 for the last 20 ms."""
    data = PerfData()
    for pid, name in (1, "server"), (2, "cron"):
        data.comm(pid, name)
        data.mmap(pid, 0x10000, 0x1000, f"/missing/{name}")
        data.mmap(pid, 0x20000, 0x1000, "/missing/libz.so")
    for ms in range(80):
        when = {"period": 10**6, "time": (ms + 1) * 10**6}
        data.sample(1, 0x10010 if ms % 4 else 0x20010, **when)
        if ms >= 60:
            data.sample(2, 0x20010, cpu=1, **when)
    data.save(path)
    return path
