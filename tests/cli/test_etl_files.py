"""The .etl file format: buffers, headers, clocks, families of files, and damage."""
import ctypes
import gzip
import random
import struct

import pytest

import etl_writer
import xca_writer
from etl_scenes import APP, JIT, MS, PID, TID, busy_machine, machine, user_stack
from etl_support import info, on_capture, samples_by, stacks, totals
from etl_writer import AT_END, CIRCULAR, CONFIGURATION, PERFINFO, Etl, wide
from support import attempt, profkit, refusal, report, skip

BUSY_STACKS = {"n100;a20;a10": 1, "n100;a20;k40;k30": 1, "n100;Shop.Cart.Total": 1, "(idle);k50": 1}
BUSY_TOTALS = {"cpu": 4_000_000, "alloc_objects": 2, "alloc_space": 160, "inuse_objects": 1, "inuse_space": 96,
               "off-cpu": 2_000_000, "dpc": 2000}


def many_samples(count=300, **options):
    etl = machine(**{"buffer_size": 1024, **options})
    for i in range(count):
        etl.stacked_sample((i + 1) * MS, PID, TID, user_stack(0x10 + i % 3), cpu=i % 2)
    return etl


def patched(data, offset, layout, value):
    return data[:offset] + struct.pack(layout, value) + data[offset + struct.calcsize(layout):]


@pytest.mark.parametrize("pointer", [4, 8])
@pytest.mark.parametrize("header", [None, "system", "compact", "classic", "instance", "event"])
def test_every_header_kind_gives_the_same_profile(header, pointer):
    etl = busy_machine(header=header, pointer=pointer)
    assert stacks(etl) == BUSY_STACKS
    assert totals(etl) == BUSY_TOTALS


@pytest.mark.parametrize("counters", [3, 0x80, 0x87])
def test_counter_values_after_a_header_are_stepped_over(counters):
    assert stacks(busy_machine(counters=counters)) == BUSY_STACKS


@pytest.mark.parametrize("compression", etl_writer.COMPRESSIONS)
def test_every_compression_gives_the_same_profile(compression):
    assert stacks(busy_machine(compression=compression, buffer_size=700)) == BUSY_STACKS
    large = many_samples(1500, compression=compression, buffer_size=1 << 20)
    large.event(5, etl_writer.OTHER_PROVIDER, 1, bytes(40_000))
    assert stacks(large) == {"n100;a10": 500, "n100;a11": 500, "n100;a12": 500}


@pytest.mark.unsanitized
@pytest.mark.parametrize("compress, name", [(xca_writer.lznt1, "lznt1"), (xca_writer.lz77, "lzxpress"),
                                            (xca_writer.huffman, "lzxpress_huffman")])
def test_libfwnt_reads_what_the_test_compressors_write(compress, name):
    try:
        expand = getattr(ctypes.CDLL("libfwnt.so.1"), f"libfwnt_{name}_decompress")
    except OSError:
        skip("libfwnt1 is not installed; run `make deps test`")
    dice = random.Random(1)
    pieces = [dice.randbytes(dice.randrange(1, 60)) for _ in range(300)]
    plain = b"".join(dice.choice(pieces) * dice.choice([1, 1, 1, 9]) for _ in range(1000))
    packed, out, size = compress(plain), ctypes.create_string_buffer(len(plain)), ctypes.c_size_t(len(plain))
    assert expand(packed, ctypes.c_size_t(len(packed)), out, ctypes.byref(size), None) == 1
    assert out.raw == plain


@pytest.mark.threads
def test_a_long_compressed_capture_is_the_same_for_any_number_of_jobs(tmp_path):
    """Its timeline is too large to keep from the first pass, so part of it is expanded twice."""
    etl = machine(compression="lz77", buffer_size=65536, cpus=3)
    for i in range(150):
        etl.stacked_sample((i + 1) * MS, PID, TID, user_stack(0x10 + i % 2), cpu=i % 3)
        etl.mark((i + 1) * MS, "x" * 50_000, cpu=i % 3)
    path = etl.write(tmp_path / "long.etl")
    assert stacks(path, "--jobs", 4) == {"n100;a10": 75, "n100;a11": 75}
    assert len({profkit("top", path, "--by", "cpu,function", "--jobs", jobs) for jobs in (1, 4)}) == 1


@pytest.mark.parametrize("clock, frequency", [(1, 2_338_446), (1, 10_000_000), (2, 10_000_000), (3, 3_400_000_000)])
def test_ticks_become_nanoseconds_by_the_stated_clock(clock, frequency):
    etl = machine(clock=clock, frequency=frequency, origin=1 << 62, duration=3600 * frequency)
    etl.switch(frequency, TID, 0)
    etl.switch(3001 * frequency + 7, 0, TID)
    assert totals(etl) == {"off-cpu": (3001 * frequency + 7) * 10 ** 9 // frequency - 10 ** 9}
    assert info(etl)["duration_ns"] == 3600 * 10 ** 9


def test_records_at_time_zero_or_after_the_end_do_not_stretch_the_capture():
    etl = machine(duration=10 * MS)
    etl.kernel(-etl.origin, 0, 64, bytes(16))
    etl.stacked_sample(2 * MS, PID, TID, [JIT])
    etl.stacked_sample(8 * MS, PID, TID, user_stack(0x10))
    etl.method(9000 * MS, PID, JIT, 16, "Late", "Rundown", AT_END)
    assert info(etl)["duration_ns"] == 10_000_000
    assert stacks(etl, "--time", "0.001..0.003") == {"Late.Rundown": 1}


def test_the_cpu_comes_from_the_buffer_in_one_byte_or_two():
    for wide_cpu, cpu in (True, 300), (False, 3):
        etl = machine(wide_cpu=wide_cpu, cpus=cpu + 1)
        etl.sample(MS, TID, APP, cpu=cpu)
        assert samples_by(etl, "cpu", by="cpu") == {cpu: 1}


def test_buffers_may_come_in_any_order_as_in_a_circular_file():
    etl = busy_machine(buffer_size=400, mode=CIRCULAR)
    assert stacks(etl.to_bytes(reorder=lambda buffers: buffers[::-1])) == BUSY_STACKS
    overwritten = patched(etl.to_bytes(), 72 + 32 + 36, "<I", 10_000)
    assert not info(overwritten)["partial"]


def test_the_first_buffer_may_hold_other_records():
    etl = machine()
    etl.beside_header = etl.kernel_record(MS, PERFINFO, 46, etl.sample_body(TID, APP + 8), 2, "perfinfo")
    assert stacks(etl) == {"a8": 1}


def test_what_is_not_understood_is_skipped_and_counted():
    etl = machine()
    etl.event(1, etl_writer.OTHER_PROVIDER, 143, bytes(60))
    etl.classic(2, etl_writer.OTHER_PROVIDER, 46, bytes(16))
    etl.kernel(3, 0x01, 10, bytes(44))
    etl.raw(4, struct.pack("<HBBHH", 21, 0, 0x90, 7, 0) + bytes(13))
    etl.kernel(5, PERFINFO, 46, etl.sample_body(TID, APP), version=77)
    etl.kernel(6, PERFINFO, 46, b"abc")
    etl.kernel(7, PERFINFO, 46, etl.sample_body(TID, APP) + b"a new field", version=3)
    found = info(etl)
    assert found["samples"] == 1 and found["details"]["records"] == 16
    assert found["skipped"] == {"records of other providers and types": 4, "records of an unknown version": 1,
                                "records too short for their type": 1}


def test_info_describes_the_machine_and_what_was_lost():
    etl = busy_machine(cpus=12, lost=7, lost_buffers=2, build=26100)
    etl.kernel(0, CONFIGURATION, 10, bytes(20) + wide("BUILD-7") + bytes(40))
    etl.kernel(0, CONFIGURATION, 35, bytes(12) + wide("Example CPU @ 3 GHz  "))
    etl.classic(0, etl_writer.SYSTEM_INFO, 32, bytes(8) + wide("26100.1") + wide("Windows Server"))
    etl.event(0, etl_writer.VISUAL_STUDIO, 1, struct.pack("<I", PID))
    found = info(etl)
    assert (found["cpus"], found["lost"], found["details"]["lost_buffers"]) == (12, 7, 2)
    assert found["command"] == "App.exe --fast"
    assert found["machine"] == {"host": "BUILD-7", "cpu": "Example CPU @ 3 GHz", "profiled process": "App.exe (100)",
                                "os": "Windows Server (10.0, build 26100, 64-bit)",
                                "recorded": "2024-01-17T21:20:00.000Z"}
    assert "lost 2 whole buffers" in on_capture(attempt, etl, "top").stderr


def test_a_capture_without_samples_says_what_it_holds():
    etl = machine()
    etl.mark(5, "start")
    assert info(etl)["samples"] == 0
    message = on_capture(refusal, etl, "top")
    assert "no CPU samples" in message and "1 marks" in message and "wpr -start CPU" in message


def test_a_capture_of_a_header_alone_reads():
    assert info(Etl())["details"]["records"] == 1


def test_a_capture_can_be_piped_in_compressed():
    assert report("info", "-", input=gzip.compress(busy_machine().to_bytes()))["samples"] == 4


def write_unmerged(folder, kernel_name, user_name, **user_options):
    kernel, user = machine(mode=0), Etl(**{"mode": 0, "origin": 5_000_000_000 + MS, **user_options})
    kernel.stacked_sample(3 * MS, PID, TID, [JIT])
    kernel.stacked_sample(5 * MS, PID, TID, [JIT])
    user.method(1 * MS, PID, JIT, 16, "Shop", "First")
    user.method(3 * MS, PID, JIT, 16, "Shop", "Second")
    return kernel.write(folder / kernel_name), user.write(folder / user_name)


@pytest.mark.parametrize("names", [("x.kernel.etl", "x.etl"), ("x.kernel.etl", "x.clrRundown.etl"),
                                   ("x.kernel.1.etl", "x.user_paged.1.etl"), ("kernel.etl", "user.etl")])
def test_the_files_of_an_unmerged_capture_are_read_as_one(tmp_path, names):
    first, second = write_unmerged(tmp_path, *names)
    assert stacks(first, second) == stacks(tmp_path) == {"Shop.First": 1, "Shop.Second": 1}


def test_files_of_different_clocks_are_not_joined(tmp_path):
    assert "xperf -merge" in refusal("top", *write_unmerged(tmp_path, "x.kernel.etl", "x.etl", frequency=2_000_000))


def test_a_part_left_beside_the_merged_capture_does_not_count_twice(tmp_path):
    busy_machine().write(tmp_path / "x.etl")
    busy_machine(mode=0).write(tmp_path / "x.kernel.etl")
    assert stacks(tmp_path) == BUSY_STACKS


def test_separate_runs_stay_separate_captures(tmp_path):
    for name, method in ("run.1.etl", "One"), ("run.2.etl", "Two"):
        etl = machine()
        etl.method(0, PID, JIT, 16, "Run", method)
        etl.sample(MS, TID, JIT)
        etl.write(tmp_path / name)
    assert stacks(*sorted(tmp_path.iterdir())) == {"Run.One": 1, "Run.Two": 1}


@pytest.mark.parametrize("compression", [None, *etl_writer.COMPRESSIONS])
def test_a_cut_file_is_an_error_until_partial_is_given(compression):
    etl = many_samples(40, compression=compression, buffer_size=4096)
    whole, counts = etl.to_bytes(), []
    last = len(whole) - len(etl.buffers()[-1])
    for length in last, last + 30, last + (len(whole) - last) * 9 // 10 if compression else last + 1000:
        message = on_capture(refusal, whole[:length], "top")
        assert f"offset {last:#x}" in message and "--partial" in message
        found = info(whole[:length], "--partial")
        assert found["partial"]
        counts.append(found["samples"])
    assert 20 == counts[0] == counts[1] < counts[2] < 40


def test_a_file_copied_while_recording_needs_partial():
    unfinished = many_samples(10, finished=False).to_bytes() + bytes(5000)
    assert "--partial" in on_capture(refusal, unfinished, "top")
    found = info(unfinished, "--partial")
    assert (found["samples"], found["duration_ns"]) == (10, None)


def test_zeros_after_the_last_buffer_are_no_damage():
    assert not info(many_samples(10).to_bytes() + bytes(5000))["partial"]


@pytest.mark.parametrize("offset, layout, value, cause", [
    (0x00, "<I", 8, "impossible size"),
    (0x00, "<I", 0, "impossible size"),
    (0x30, "<I", 2000, "impossible size"),
    (0x28, "<H", 60000, "impossible CPU"),
    (0x34, "<H", 0x60, "compressed in an unknown way"),
    (72 + 4, "<H", 4, "impossible kind or size"),
    (72 + 4, "<H", 5000, "impossible kind or size"),
    (72 + 2, "<B", 99, "impossible kind or size"),
])
def test_a_damaged_buffer_is_named_by_its_offset(offset, layout, value, cause):
    damaged = patched(many_samples().to_bytes(), 5 * 1024 + offset, layout, value)
    message = on_capture(refusal, damaged, "top")
    assert "offset 0x1400" in message and cause in message
    found = info(damaged, "--partial")
    assert found["partial"] and 0 < found["samples"] < 300


def test_compressed_data_that_falls_short_is_damage():
    etl = many_samples(10, compression="lz77")
    damaged = patched(etl.to_bytes(), len(etl.first_buffer(0, 0)) + 0x30, "<I", 60_000)
    assert "does not expand" in on_capture(refusal, damaged, "top")


def test_a_file_that_would_expand_without_bound_is_refused():
    etl = Etl(compression="lz77")
    bomb = patched(etl.buffer(b"\xFF" * 8), 0x30, "<I", 16 << 20)
    assert "expands past the limit" in on_capture(refusal, etl.to_bytes() + bomb * 50, "info")


def test_a_logfile_header_without_a_clock_is_refused():
    assert "0 Hz" in on_capture(refusal, patched(machine().to_bytes(), 72 + 32 + 256, "<Q", 0), "info")
