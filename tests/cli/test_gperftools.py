"""CPU and heap profiles of gperftools."""
import os
import re

import pytest

from pprof_files import address_of, cpu_profile, pprof
from support import DATA, attempt, costs, refusal, report, tool

PROGRAM = """#include <stdlib.h>
#include <time.h>
void *volatile kept;
void spin(int ms) { for (clock_t end = clock() + ms * 1000; clock() < end;) for (volatile int i = 0; i < 999999; i++); }
void small(void) { for (int i = 0; i < 100; i++) kept = malloc(1000); }
void freed(void) { free(kept = malloc(70000)); }
int main(int count, char **arguments)
{
    small();
    freed();
    spin(count > 1 ? 200 : 0);
}
"""
MAP = "00400000-00410000 r-xp 00002000 08:01 77    /opt/my app/run (deleted)\n"
SAMPLED = DATA / "gperftools-heap" / "sampled.heap"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gperftools")
    (folder / "work.c").write_text(PROGRAM)
    tool("gcc", "-g", "work.c", "-o", "work", "-Wl,--no-as-needed", "-l:libtcmalloc_and_profiler.so.4", cwd=folder)
    return folder / "work"


def totals(*args, **options):
    return {event["name"]: event["total"] for event in report("info", *args, **options)["events"]}


def test_a_real_cpu_profile_has_the_counts_of_google_pprof(program):
    path = program.with_name("cpu.prof")
    tool(program, "spin", env={**os.environ, "CPUPROFILE": str(path), "CPUPROFILE_FREQUENCY": "250"})
    theirs = tool("google-pprof", "--text", program, path)
    total, spin = (int(re.search(pattern, theirs, re.M)[1]) for pattern in (r"Total: (\d+)", r"^ *(\d+) .* spin$"))
    assert totals(path) == {"samples": total, "cpu": total * 4000000}
    assert costs(path, "--event", "samples")["spin"] == spin
    assert costs(path, value="inclusive")["main"] >= spin * 4000000
    assert costs(path, "--by", "line", key="line", value="inclusive")[11] >= spin * 4000000


def test_a_real_heap_profile_has_every_allocation(program):
    tool(program, env={**os.environ, "HEAPPROFILE": str(program)})
    path = program.with_name("work.0001.heap")
    assert costs(path) == {"small": 100000}
    assert costs(path, "--event", "alloc_space") == {"small": 100000, "freed": 70000}
    assert costs(path, "--event", "alloc_objects", value="inclusive")["main"] == 101


@pytest.mark.parametrize("word", ["<Q", ">Q", "<I", ">I"])
def test_every_word_size_and_byte_order_is_read(word):
    file = cpu_profile([(2, [0x400010, 0x400101]), (3, [0x400010, 0x400010, 0x400101]), (1, [0x900000])], MAP, word)
    assert costs("-", "--event", "samples", value="inclusive", input=file) == {
        "run+0x2010": 5, "run+0x2100": 5, "[unknown]+0x900000": 1}
    assert totals("-", input=file) == {"samples": 6, "cpu": 60000000}


def test_without_a_memory_map_exe_gives_the_names(program):
    spin = address_of("spin", program)
    assert costs("-", "--exe", program, "--event", "samples", input=cpu_profile([(2, [spin + 4])])) == {"spin": 2}


def test_another_build_at_the_recorded_path_gives_no_names(program):
    spin = address_of("spin", program)
    for end, name in [(0x2000, "spin"), (0x9000, f"work+{spin:#x}")]:
        file = cpu_profile([(2, [0x500000 + spin])], f"501000-{0x500000 + end:x} r-xp 00001000 08:01 77 {program}\n")
        assert costs("-", "--event", "samples", input=file) == {name: 2}
    done = attempt("top", "-", input=file)
    assert done.stderr.count(b"another build") == 1 and b"--symbols" in done.stdout


def test_a_java_cpu_profile_names_its_frames_as_pprof_does(tmp_path):
    names = " 0x3 a.B.run (B.java:7)\n 0x4 copy (/lib/libjvm.so)\n 0x5 GC\n 0x6 a.B.run (B.java:-1)\n"
    data = bytearray(cpu_profile([(2, [3, 3, 6]), (3, [4, 3]), (7, [5])], names))
    data[16] = 1
    (tmp_path / "java.cpu").write_bytes(data)
    theirs = re.findall(r"^ +(\d+) .*% +(\S+)$", pprof("-top", "-sample_index=samples", tmp_path / "java.cpu"), re.M)
    ours = costs(tmp_path / "java.cpu", "--event", "samples")
    assert ours == {name: int(count) for count, name in theirs} == {"a.B.run": 2, "copy": 3, "GC": 7}
    assert costs(tmp_path / "java.cpu", "--event", "samples", "--by", "line", key="line")[7] == 2


def test_a_cut_cpu_profile_needs_partial():
    whole = cpu_profile([(2, [0x400010]), (3, [0x400020])], MAP)
    for length, samples in [(5 * 8 + 3 * 8 + 12, 2), (5 * 8 + 6 * 8, 5), (len(whole) - 9, 5)]:
        assert b"--partial" in refusal("top", "-", input=whole[:length])
        info = report("info", "-", "--partial", input=whole[:length])
        assert (info["samples"], info["partial"]) == (samples, True)


def test_a_run_too_short_for_a_sample_says_so():
    assert b"CPUPROFILE_FREQUENCY" in refusal("top", "-", input=cpu_profile([], MAP))


def test_a_sampled_heap_is_scaled_as_pprof_scales_it():
    rows = re.findall(r"^ +(\d+) +(\d+): ", pprof("-raw", SAMPLED), re.M)
    assert totals(SAMPLED) == {"objects": sum(int(row[0]) for row in rows), "space": sum(int(row[1]) for row in rows)}
    assert set(costs(SAMPLED, "--by", "module", key="module")) == {"server", "libz.so.1"}


def test_the_allocator_is_cut_off_sampled_stacks(tmp_path):
    (tmp_path / "a.c").write_text("void tc_malloc(void) {}\nint main(void) { tc_malloc(); }\n")
    tool("gcc", "a.c", cwd=tmp_path)
    allocator, main = (address_of(name, tmp_path / "a.out") + 2 for name in ("tc_malloc", "main"))
    text = f"heap profile: 1: 64 [1: 64] @ heap/2\n1: 64 [1: 64] @ {allocator:#x} {main:#x}\n"
    assert costs("-", "--exe", tmp_path / "a.out", "--self", input=text) == {"main": 64}


def test_a_cut_or_damaged_heap_profile_is_refused():
    text = SAMPLED.read_text()
    cut = text[:text.index("@", text.index("\n") + 80)]
    assert "--partial" in refusal("top", "-", input=cut)
    assert report("info", "-", "--partial", input=cut)["partial"]
    assert "line 2" in refusal("top", "-", input=text.replace("@ 0x", "@ 0y", 1))
    assert "line 1" in refusal("top", "-", input=text.replace("heap_v2", "heap_v9"))
