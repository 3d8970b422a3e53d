"""Each limit of model/limits.h is met within caps on memory and processor time, and no FIFO makes profkit wait."""
import os
import resource
import struct

import pytest

import pdb_writer
import windows
from code_capture import PID, Program
from container_writer import zip_of
from etl_scenes import MS, busy_machine, machine
from etl_writer import Etl, narrow
from perf_writer import PerfData
from support import attempt, costs, profkit, refusal, tool

MIB = 1 << 20
CODE = 0x10000


def capped(run, *args, memory=256 * MIB, **options):
    def set_caps():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return run(*args, "--jobs", 2, preexec_fn=set_caps, **options)


def saved(folder, content):
    path = folder / "capture"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def jit_capture(folder, dump=None):
    data = PerfData()
    data.mmap(PID, CODE, 0x1000, "//anon")
    if dump:
        data.mmap(PID, 2 * CODE, 0x1000, dump)
    data.sample(PID, CODE)
    return data.save(folder / "perf.data")


def nested_archives():
    nested = busy_machine().to_bytes()
    for _ in range(5):
        nested = zip_of({"inner": nested})
    return nested


def etw_buffers_that_claim(size, count):
    etl = Etl(compression="lz77")
    buffer = bytearray(etl.buffer(b"\xFF" * 8))
    struct.pack_into("<I", buffer, 0x30, size)
    return etl.to_bytes() + bytes(buffer) * count


def notes_of_a_wide_block_on_many_lines():
    def words(*values):
        return struct.pack(f"<{len(values)}I", *values)

    def sized(data):
        return words(len(data)) + data

    width, source = 10000, sized(b"a.c\0")
    function = words(1, 0, 0) + sized(b"f\0") + words(0) + source + words(1, 1, width, 1)
    lines = b"".join(words(0) + source + words(line) for line in range(1, width))
    records = [(0x01000000, function), (0x01410000, words(4)), (0x01430000, words(0, 2, 1)),
               (0x01430000, words(2) + words(1, 0) * width), (0x01450000, words(2) + lines + words(0, 0))]
    return b"oncg*22B" + words(1, 0) + sized(b".\0") + words(1) + b"".join(
        words(tag) + sized(body) for tag, body in records)


REFUSED = {
    "stack depth": (lambda: "main 1\n" + "f;" * MIB + "f 1\n", "limit of 1,048,576 frames"),
    "name": (lambda: "main 1\n" + "f" * (MIB + 1) + " 1\n", "name is longer than the limit"),
    "sum of costs": (lambda: f"main;f {2**63 - 1}\n" * 3, "64 bits"),
    "events": (lambda: "events:" + "".join(f" e{n}" for n in range(4097)) + "\nfn=f\n1 1\n", "limit of 4096"),
    "archives": (nested_archives, "nested more than 4 deep"),
    "expansion": (lambda: tool("zstd", input=b"main;f 1\n" * 10**6, text=False) * 20, "expands past the limit"),
    "ETW buffer": (lambda: etw_buffers_that_claim(32 * MIB + 8, 1), "impossible size"),
    "ETW expansion": (lambda: etw_buffers_that_claim(16 * MIB, 50), "expands past the limit"),
    "XML depth": (lambda: "<StackWindow><StackSource>" + "<a>" * 100 + "</a>" * 100 + "</StackSource></StackWindow>",
                  "deeper than the limit of 64"),
    "call tree": (lambda: "Level,Function Name,Exclusive Samples\n" + "".join(f"{n},f,1\n" for n in range(7000)),
                  "too deep"),
    "gcov steps": (notes_of_a_wide_block_on_many_lines, "limit on loops and branches"),
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("limit", REFUSED)
def test_a_file_past_a_limit_is_refused(limit, tmp_path):
    make, cause = REFUSED[limit]
    assert cause in capped(refusal, "info", saved(tmp_path, make()).name, cwd=tmp_path)


@pytest.mark.unsanitized
def test_forks_cannot_pass_on_mappings_without_bound(tmp_path):
    data = PerfData()
    for index in range(1, 40000):
        data.mmap(1, index * CODE, 0x1000, "/lib")
    for child in range(2, 40000):
        data.fork(1, child)
    data.sample(2, CODE)
    assert "forks pass on more" in capped(refusal, "top", data.save(tmp_path / "perf.data"), memory=1024 * MIB)


@pytest.mark.unsanitized
def test_a_cpu_number_past_the_limit_is_unknown(tmp_path):
    data = PerfData()
    data.sample(PID, CODE, cpu=16383, period=1)
    data.sample(PID, CODE, cpu=2**31, period=2)
    assert capped(costs, data.save(tmp_path / "perf.data"), "--by", "cpu", key="cpu") == {16383: 1, None: 2}


@pytest.mark.unsanitized
def test_a_derived_event_at_the_end_of_too_long_a_chain_is_left_out(tmp_path):
    chain = "".join(f"event: d{n} = d{n - 1} + d0\n" for n in range(17, 0, -1))
    path = saved(tmp_path, chain + "events: d0\nfn=f\n1 1\n")
    assert capped(costs, path, "--event", "d16") == {"f": 17}
    assert "no event d17" in capped(refusal, "top", path, "--event", "d17")


@pytest.mark.unsanitized
def test_facts_past_the_limit_are_passed_over(tmp_path):
    written = profkit("convert", saved(tmp_path, "main;f 1\n"), "--to", "callgrind", "-o", "-")
    facts = "".join(f"#: fact name{n}=value{n}.\n" for n in range(50000))
    shown = capped(profkit, "info", saved(tmp_path, written.replace("#: parts", facts + "#: parts", 1)))
    assert "value255." in shown and "value256." not in shown


@pytest.mark.unsanitized
def test_the_text_of_a_marker_is_cut(tmp_path):
    etl = machine()
    etl.tracelogging(MS, "Shop", "Order", [("note", b"\x02", narrow("~" * 20000))])
    trace = capped(profkit, "convert", etl.write(tmp_path / "t.etl"), "--to", "chrome", "-o", "-")
    assert 4000 < trace.count("~") <= 4096


def doubling_symbol(times):
    """Each parameter is a pair of the one before it."""
    return "_Z1f1a1pIS_S_E" + "".join(f"S0_IS{n:X}_S{n:X}_E" for n in range(1, times))


@pytest.mark.unsanitized
@pytest.mark.parametrize("symbol, shown", [
    pytest.param(doubling_symbol(2), "f(a, p<a, a>, p<p<a, a>, p<a, a> >)", id="within the limits"),
    pytest.param(doubling_symbol(16), None, id="long when demangled"),
    pytest.param("_Z8200" + "f" * 8200 + "v", None, id="long"),
    pytest.param("?f@@YAX" + "PEA" * 100 + "H@Z", None, id="deep in Visual C++")])
def test_a_symbol_past_a_limit_is_shown_as_it_is(symbol, shown, tmp_path):
    assert capped(costs, public_capture(tmp_path, symbol)) == {shown or symbol: 1_000_000}


def public_capture(folder, symbol, sections=1):
    pdb = pdb_writer.Pdb(sections=[(0x1000 * (n + 1), 0x1000) for n in range(sections)])
    pdb.publics = [pdb_writer.public(symbol, 0)]
    pdb.write(folder / "app.pdb")
    return windows.capture(folder / "t.etl", [0x1000], pdb=(pdb.guid, pdb.age, "app.pdb"), size=8 * MIB)


@pytest.mark.unsanitized
@pytest.mark.parametrize("sections, name", [(1024, "entry"), (1025, "app.exe+0x1000")])
def test_a_pdb_with_too_many_sections_gives_no_names(sections, name, tmp_path):
    assert list(capped(costs, public_capture(tmp_path, "entry", sections))) == [name]


@pytest.mark.unsanitized
@pytest.mark.parametrize("depth, names", [(1000, {"outer", "inner"}), (1100, {"outer"})])
def test_a_call_inlined_in_too_deep_a_scope_counts_for_the_function_around_it(depth, names, tmp_path):
    (tmp_path / "deep.c").write_text(
        "int sink; __attribute__((always_inline)) static inline void inner(void) { sink++; }\n"
        "void outer(void) {" + "{ int unused;" * depth + "inner();" + "}" * depth + "}\n")
    tool("gcc", "-g", "-shared", "-fPIC", "deep.c", "-o", "deep.so", cwd=tmp_path)
    program = Program(tmp_path / "deep.so")
    assert set(capped(costs, program.capture(tmp_path / "perf.data", program.symbols["outer"]), "--inline")) == names


@pytest.mark.unsanitized
def test_a_source_file_past_the_limit_is_not_shown(tmp_path):
    with open(tmp_path / "huge.c", "wb") as source:
        source.truncate(64 * MIB + 1)
    path = saved(tmp_path, "events: Ir\nfl=huge.c\nfn=f\n1 70\n")
    done = capped(attempt, "annotate", path, "--format", "json", cwd=tmp_path)
    assert '"source": null' in done.stdout and "64 MiB" in done.stderr


def test_a_fifo_in_place_of_a_perf_map_or_a_jitdump_is_passed_over(tmp_path):
    dump = tmp_path / f"jit-{PID}.dump"
    os.mkfifo(dump)
    os.mkfifo(tmp_path / f"perf-{PID}.map")
    assert list(costs(jit_capture(tmp_path, dump))) == [f"perf-{PID}.map+{CODE:#x}"]


@pytest.mark.parametrize("section", [".gnu_debuglink", ".gnu_debugaltlink"])
def test_a_fifo_in_place_of_a_debug_file_is_passed_over(section, tmp_path):
    (tmp_path / "a.c").write_text("int twice(int n) { return 2 * n; }\n")
    (tmp_path / "link").write_bytes(b"a.debug\0" + bytes(range(1, 21)))
    os.mkfifo(tmp_path / "a.debug")
    tool("gcc", "-g" if "alt" in section else "-g0", "-shared", "a.c", "-o", "a.so", cwd=tmp_path)
    tool("objcopy", f"--add-section={section}=link", "a.so", cwd=tmp_path)
    program = Program(tmp_path / "a.so")
    assert list(costs(program.capture(tmp_path / "perf.data", program.symbols["twice"]), "--inline")) == ["twice"]


def test_a_fifo_in_place_of_a_windows_image_is_passed_over(tmp_path):
    os.mkfifo(tmp_path / "app.exe")
    assert list(costs(windows.capture(tmp_path / "t.etl", [0x1000]))) == ["app.exe+0x1000"]
