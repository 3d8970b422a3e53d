"""Names in the kernel and its modules."""
from pathlib import Path

import pytest

from code_capture import PID, Program
from perf_writer import KERNEL, PerfData
from support import attempt, costs, record, report, skip, tool

TEXT, MODULE = 0xFFFFFFFF9A000000, 0xFFFFFFFFC0500000
KO_PATH = "/lib/modules/6.1/snd-wave.ko"
BUILD_ID = "ab" * 20
KALLSYMS = """\
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _stext
ffffffff81000000 T _text
ffffffff81000100 t first_alias
ffffffff81000100 T schedule
ffffffff81000180 t $x
ffffffff81000200 W weak_one
ffffffff81000300 T _etext
ffffffff81002000 D some_data
ffffffffc0001080 t wave_write\t[snd_wave]
ffffffffc0009000 t other_read\t[other]
ffffffffc0001100 d wave_table\t[snd_wave]
ffffffffc0001000 t wave_read\t[snd_wave]
"""
NAMED = {"schedule": 3, "weak_one": 4, "wave_read": 16, "wave_write": 32}


def kernel_capture(folder, addresses, build_id=BUILD_ID, text=TEXT, module_id=""):
    data = PerfData()
    data.kernel_mmap(text, 1 << 26)
    data.kernel_mmap(MODULE, 4096, KO_PATH, 0)
    for path, identity in (("[kernel.kallsyms]", build_id), (KO_PATH, module_id)):
        if identity:
            data.build_id(path, identity, KERNEL)
    for index, address in enumerate(addresses):
        data.sample(PID, address, period=1 << index, mode=KERNEL)
    return data.save(folder / "perf.data")


@pytest.fixture
def capture(tmp_path):
    (tmp_path / "symbols").mkdir()
    addresses = [TEXT + 0x100, TEXT + 0x1FF, TEXT + 0x200, TEXT + 0x300, MODULE + 0x7F, MODULE + 0x80, MODULE + 0x100]
    return kernel_capture(tmp_path, addresses)


def named(*arguments, **options):
    return {name: cost for name, cost in costs(*arguments, **options).items() if "+0x" not in name}


@pytest.mark.parametrize("text", [KALLSYMS, "\ufeff" + KALLSYMS.replace("\n", "\r\n\r\n").rstrip()],
                         ids=["plain", "as an editor saves it"])
def test_kallsyms_from_another_boot_is_moved_to_the_recorded_addresses(text, capture, tmp_path):
    (tmp_path / "symbols/kallsyms").write_bytes(text.encode())
    assert named(capture, "--symbols", tmp_path / "symbols") == NAMED


def test_kallsyms_is_found_in_the_cache_of_perf(capture, tmp_path):
    cached = tmp_path / ".debug/.build-id" / BUILD_ID[:2] / BUILD_ID[2:] / "kallsyms"
    cached.parent.mkdir(parents=True)
    cached.write_text(KALLSYMS)
    assert named(capture, env={"HOME": str(tmp_path)}) == NAMED


def test_kallsyms_beside_the_capture_is_used_only_for_its_own_boot(capture, tmp_path):
    (tmp_path / "kallsyms").write_text(KALLSYMS)
    assert named(capture) == {}
    (tmp_path / "kallsyms").write_text(KALLSYMS.replace("ffffffff81", "ffffffff9a"))
    assert named(capture) == NAMED


@pytest.mark.parametrize("build_id", [BUILD_ID, ""])
def test_the_running_kernel_does_not_name_another(build_id, tmp_path):
    capture = kernel_capture(tmp_path, [TEXT + 0x10000], build_id)
    assert named(capture) == {}
    assert "vmlinux" in report("info", capture)["modules"][0]["problem"]


def test_hidden_addresses_name_nothing(capture, tmp_path):
    (tmp_path / "symbols/kallsyms").write_text("".join("0" * 16 + line[16:] for line in KALLSYMS.splitlines(True)))
    assert named(capture, "--symbols", tmp_path / "symbols") == {}
    assert "as root" in attempt("info", capture, "--symbols", tmp_path / "symbols").stdout


def test_the_running_kernel_is_named_as_its_list_says(tmp_path):
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    address_of = {fields[2]: int(fields[0], 16) for fields in symbols}
    if not address_of.get("_text"):
        skip("kernel addresses are hidden")
    build_id = tool("perf", "buildid-list", "-k").strip()
    capture = kernel_capture(tmp_path, [address_of["schedule"] + 1], build_id, address_of["_text"])
    assert named(capture, env={"HOME": str(tmp_path)}) == {"schedule": 1}


def test_a_compressed_recording_has_no_build_ids_but_is_named_on_its_own_host(tmp_path):
    capture = record(tmp_path / "perf.data", "-z -e cpu-clock", "dd", "if=/dev/zero", "of=/dev/null", "count=100k")
    in_kernel = [row for row in report("top", capture)["rows"] if row["module"] == "[kernel.kallsyms]"]
    if not in_kernel:
        skip("the kernel cannot be sampled here")
    assert "+0x" not in in_kernel[0]["function"]


def test_vmlinux_and_ko_files_give_names(tmp_path):
    source = "void _text(void) {}\nvoid schedule(void) {}\n"
    compile_it = ["gcc", "-g", "-nostdlib", "-Wl,--build-id", "-xc", "-"]
    tool(*compile_it, "-static", "-Wl,-e,_text,-Ttext-segment=0x1000000", "-o", tmp_path / "vmlinux", input=source)
    tool(*compile_it, "-r", "-o", tmp_path / "snd-wave.ko", input=source.replace("schedule", "wave_read"))
    kernel = Program(tmp_path / "vmlinux")
    offset = kernel.symbols["schedule"].start - kernel.symbols["_text"].start
    module_id = tool("readelf", "--notes", tmp_path / "snd-wave.ko").split("Build ID:")[1].split()[0]
    capture = kernel_capture(tmp_path, [TEXT + offset, MODULE + offset], kernel.build_id, module_id=module_id)
    assert named(capture) == {"schedule": 1, "wave_read": 2}
    assert costs(capture, "--by", "line", key="line")[2] == 1
