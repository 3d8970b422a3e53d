"""Names of code that was made at run time."""
import struct
from pathlib import Path

import pytest

from code_capture import PID
from perf_writer import PerfData
from support import costs, need, record, report

CODE = 0x10000
SCRIPT = """function hotLoop(count) {
    let sum = 0;
    for (let i = 0; i < count; i++) sum = (sum * 31 + i) | 0;
    return sum;
}
for (let round = 0; round < 40; round++) hotLoop(1e6);
"""


def jit_capture(folder, offsets, dump=None):
    data = PerfData()
    data.mmap(PID, CODE, 0x1000, "//anon")
    if dump:
        data.mmap(PID, 0x900000, 0x1000, dump)
    for index, offset in enumerate(offsets):
        data.sample(PID, CODE + offset, period=1 << index)
    return data.save(folder / "perf.data")


def dump_record(kind, body):
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


def load(index, offset, size, name):
    return dump_record(0, struct.pack("<8xQQQQ", CODE + offset, CODE + offset, size, index) + name + bytes(1 + size))


def test_a_perf_map_names_its_ranges_and_the_newest_name_wins(tmp_path):
    (tmp_path / f"perf-{PID}.map").write_bytes(
        b"\xef\xbb\xbf10000 100 old\r\n\r\nnot a line\n0x10040 0x10 JS:*new one a.js:1\n10200 10 last")
    assert costs(jit_capture(tmp_path, [0, 0x40, 0x50, 0x100, 0x20F])) == {
        "old": 5, "JS:*new one a.js:1": 2, f"perf-{PID}.map+0x10100": 8, "last": 16}


def test_a_missing_map_is_explained(tmp_path):
    [module] = report("info", jit_capture(tmp_path, [0]))["modules"]
    assert f"perf-{PID}.map" in module["problem"] and "--perf-basic-prof" in module["problem"]


@pytest.mark.parametrize("mark, shift", [(0, 0), (0xDEADBEEF, 64)], ids=["as specified", "as V8 writes it"])
def test_a_jitdump_gives_names_and_lines_of_moved_code_up_to_a_cut_record(mark, shift, tmp_path):
    lines = struct.pack("<QQ QII5s QII2s", CODE, 2, CODE + shift, 7, 0, b"a.js", CODE + shift + 8, 9, 0, b"\xff")
    move = struct.pack("<16xQQQQ", CODE, CODE + 0x100, 16, 1)
    dump = tmp_path / f"jit-{PID}.dump"
    dump.write_bytes(struct.pack("<5I20x", 0x4A695444, 1, 40, 62, mark) + dump_record(2, lines)
                     + load(1, 0, 16, b"moved") + dump_record(4, bytes(24)) + dump_record(1, move)
                     + load(2, 0x200, 16, b"cut")[:-1])
    capture = jit_capture(tmp_path, [0, 8, 0x107, 0x108, 0x200], dump)
    assert costs(capture) == {"moved": 15, f"perf-{PID}.map+0x10200": 16}
    assert costs(capture, "--by", "line", key="line") == {7: 5, 9: 10, None: 16}


@pytest.mark.unsanitized
@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_the_hot_function_of_node_is_named(flag, tmp_path):
    need("node")
    capture = record(tmp_path / "perf.data", "-e cpu-clock -F 2000", "node", flag, "--no-turbo-inlining", "-e", SCRIPT,
                     cwd=tmp_path)
    try:
        in_jit = costs(capture, "--module", r"^perf-\d+\.map")
        assert "hotLoop" in max(in_jit, key=in_jit.get)
        if flag == "--perf-prof":
            lines = costs(capture, "--focus", "hotLoop", "--by", "line", key="line")
            assert max(lines, key=lines.get) == 3
    finally:
        for pid in costs(capture, "--by", "process", key="pid"):
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
