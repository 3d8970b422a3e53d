"""gmon.out, against gprof."""
import collections
import platform
import random
import re
import struct

import pytest

from support import DATA, attempt, costs, profkit, refusal, report, tool

SOURCE = DATA / "gmon" / "sample.c"
CALLS = {"spin": 5, "direct": 2, "ping": 4, "pong": 3}
ROUNDING = 0.00501  # gprof prints hundredths of a second
Gmon = collections.namedtuple("Gmon", "low high bins arcs")


def build(folder, *options, source=SOURCE, name="program"):
    tool("gcc", "-g", *options, source, "-o", folder / name)
    return folder / name


def run(program, *args):
    tool(program, *args, cwd=program.parent)
    return (program.parent / "gmon.out").rename(f"{program}.gmon")


def parse(path):
    """What glibc wrote on this machine: one histogram, then arcs."""
    data = path.read_bytes()
    low, high, count = struct.unpack_from("<QQI", data, 21)
    return Gmon(low, high, struct.unpack_from(f"<{count}H", data, 61),
                list(struct.iter_unpack("<xQQI", data[61 + 2 * count:])))


def write(path, gmon, layout="tagged", order="<", word="Q", rate=100):
    bins = struct.pack(f"{order}{len(gmon.bins)}H", *gmon.bins)
    span = struct.pack(order + 2 * word, gmon.low, gmon.high)
    if layout == "tagged":
        head = b"gmon" + struct.pack(order + "I12xB", 1, 0) + span
        head += struct.pack(order + "II15sc", len(gmon.bins), rate, b"seconds", b"s")
        arcs = [struct.pack(f"{order}B{2 * word}I", 1, *arc) for arc in gmon.arcs]
    else:
        rest = struct.pack(order + "II12x", 0x51879, rate) if layout == "4.4BSD" else b""
        head = span + struct.pack(order + "I", len(span) + 4 + len(rest) + len(bins)) + rest
        arcs = [struct.pack(order + 3 * word, *arc) for arc in gmon.arcs]
    path.write_bytes(head + bins + b"".join(arcs))
    return path


def symbols(program):
    """The start and size of each function."""
    rows = [line.split() for line in tool("nm", "-S", program).splitlines()]
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4 and row[2] in "tT"}


def filled(gmon, program, names):
    """The same with ticks in every bin of those functions."""
    chance, width = random.Random(1), (gmon.high - gmon.low) / len(gmon.bins)
    spans = [span for name, span in symbols(program).items() if name in names]
    inside = [any(0 <= gmon.low + i * width - start < size - 4 for start, size in spans) for i in range(len(gmon.bins))]
    return gmon._replace(bins=[chance.randrange(1, 900) * hot for hot in inside])


def assert_equals_gprof(program, *files):
    rows = {row["function"]: row for row in report("top", "--exe", program, *files)["rows"]}
    text = tool("gprof", "-b", program, *files)
    entries = re.findall(r"^\[\d+\] +\S+ +(\S+) +(\S+) +(?:(\d+)(?:\+(\d+))? +)?(\w+) (<cycle \d+> )?\[", text, re.M)
    assert len(entries) >= 3
    for own, children, calls, own_calls, name, cycle in entries:
        assert rows[name]["self"] / 1e9 == pytest.approx(float(own), abs=ROUNDING)
        assert rows[name]["inclusive"] / 1e9 == pytest.approx(float(own) + float(children), abs=2 * ROUNDING)
        if calls and not cycle:
            assert rows[name]["calls"] == int(calls) + int(own_calls or 0)
    return rows


def said(*args):
    done = attempt(*args)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("gmon"), "-pg")


@pytest.fixture(scope="module")
def idle(program):
    """A real run, less any tick that it happened to catch."""
    gmon = parse(run(program))
    return gmon._replace(bins=[0] * len(gmon.bins))


@pytest.fixture(scope="module")
def busy(program, idle):
    return filled(idle, program, {*CALLS, "count_down", "main"})


@pytest.mark.parametrize("options", ["-pie", "-no-pie", "-no-pie -fuse-ld=gold", "-pie -fuse-ld=lld"])
def test_a_real_run_equals_gprof(tmp_path, options):
    program = build(tmp_path, "-pg", *options.split())
    rows = assert_equals_gprof(program, run(program, 8_000_000))
    assert {name: rows[name]["calls"] for name in CALLS} == CALLS


@pytest.mark.parametrize("layout, rate", [("tagged", 100), ("tagged", 1024), ("4.4BSD", 128), ("old BSD", 100)])
def test_shared_bins_and_cycles_equal_gprof(program, busy, tmp_path, layout, rate):
    path = write(tmp_path / "profile", busy, layout, rate=rate)
    assert_equals_gprof(program, path)
    info = report("info", "--exe", program, path)
    assert (info["format"], info["samples"], info["events"][0]["unit"]) == ("gmon", sum(busy.bins), "ns")


@pytest.mark.parametrize("target, order, word", [("i686", "<", "I"), ("powerpc", ">", "I"), ("aarch64_be", ">", "Q")])
@pytest.mark.parametrize("layout", ["tagged", "4.4BSD", "old BSD"])
def test_other_word_sizes_and_byte_orders(tmp_path, target, order, word, layout):
    (tmp_path / "bare.s").write_text("".join(
        f".globl {name}\n.type {name},%function\n{name}: .zero 128\n.size {name},128\n" for name in ("_start", "leaf")))
    tool("llvm-mc", f"-triple={target}-linux-gnu", "-filetype=obj", "bare.s", "-o", "bare.o", cwd=tmp_path)
    tool("ld.lld", "-Ttext=0x10000", "bare.o", "-o", "bare", cwd=tmp_path)
    gmon = Gmon(0x10000, 0x10100, [1] * 32 + [3] * 32, [(0x10010, 0x10088, 70000)])
    rows = report("top", "--exe", tmp_path / "bare", write(tmp_path / "profile", gmon, layout, order, word))["rows"]
    assert {row["function"]: (row["self"], row["inclusive"], row["calls"] or 0) for row in rows} == {
        "leaf": (960_000_000, 960_000_000, 70000), "_start": (320_000_000, 1_280_000_000, 0)}


@pytest.mark.parametrize("machine, ticks", [("x86_64", 27), ("powerpc", 43)])
def test_recordings_of_other_machines(machine, ticks):
    program = DATA / "gmon" / machine
    rows = {row["function"]: row for row in report("top", "--exe", program, f"{program}.gmon")["rows"]}
    assert {name: rows[name]["calls"] for name in CALLS} == CALLS
    assert (rows["spin"]["samples"], rows["direct"]["inclusive"]) == (ticks, pytest.approx(ticks * 4e6, rel=0.01))


def test_files_are_summed_before_time_is_shared_among_callers(program, idle, busy, tmp_path):
    skewed = idle._replace(arcs=[(*arc[:2], 4_000_000_000 // (index + 1) ** 3) for index, arc in enumerate(idle.arcs)])
    files = [write(tmp_path / "a", busy), write(tmp_path / "b", skewed), write(tmp_path / "c", busy)]
    assert_equals_gprof(program, *files)


def test_wide_bins_are_shared_among_functions(program, busy, tmp_path):
    start = symbols(program)["spin"][0]
    wide = busy._replace(bins=[500, 900], low=start, high=start + 256)
    assert_equals_gprof(program, write(tmp_path / "wide", wide))


def test_time_goes_to_lines_as_in_gprof(program, idle, tmp_path):
    path = write(tmp_path / "profile", filled(idle, program, {"spin", "direct"}))
    expected = collections.Counter()
    text = tool("gprof", "-b", "-l", "-p", program, path)
    for seconds, line in re.findall(r"^ *\S+ +\S+ +(\S+) .*\(sample\.c:(\d+) @", text, re.M):
        expected[int(line)] += float(seconds)
    found = costs("--by", "line", "--exe", program, path, key="line")
    assert {line: cost / 1e9 for line, cost in found.items()} == pytest.approx(+expected, abs=0.03)


def test_calls_are_made_on_their_own_lines_and_their_cost_is_called_an_estimate(program, busy, tmp_path):
    path = write(tmp_path / "profile", busy)
    text = profkit("convert", "--to", "callgrind", "-o", "-", "--exe", program, path)
    (tmp_path / "callgrind.out").write_text(text)
    listing = tool("callgrind_annotate", "--auto=yes", "--threshold=100", tmp_path / "callgrind.out")
    assert re.search(r"\tspin\(\);\n.*=> \S*spin \(2x\)", listing)
    assert re.search(r"\tcount_down\(5\);\n.*=> \S*count_down \(2x\)", listing)
    assert "estimate" in said("top", "--exe", program, path)


def test_parts_that_the_optimiser_split_off_keep_their_own_time(tmp_path):
    names = ["f.part.0", "f.isra.0", "f.cold"]
    (tmp_path / "split.c").write_text("volatile int sink;\n" + "".join(
        f'static void f{i}(void) __asm__("{name}");\nstatic void f{i}(void) {{ sink++; }}\n'
        for i, name in enumerate(names)) + "int main(void) { f0(); f1(); f2(); }\n")
    program = build(tmp_path, "-pg", source=tmp_path / "split.c")
    path = write(tmp_path / "profile", filled(parse(run(program)), program, names))
    assert set(costs("--exe", program, path, key="symbol")) == set(names)
    assert costs("--exe", program, path, key="symbol", value="calls") == dict.fromkeys(names, 1)


def test_run_time_addresses_of_a_position_independent_program(program, busy, tmp_path):
    base = 0x55D0_C0DE_3000
    moved = Gmon(busy.low + base, busy.high + base, busy.bins, [(a + base, b + base, n) for a, b, n in busy.arcs])
    assert (report("top", "--exe", program, write(tmp_path / "moved", moved))["rows"] ==
            report("top", "--exe", program, write(tmp_path / "plain", busy))["rows"])


def test_too_short_a_run_is_explained_and_ranked_by_calls(program, idle, tmp_path):
    path = write(tmp_path / "profile", idle)
    assert "no time accumulated" in tool("gprof", "-b", program, path)
    assert "too short" in said("top", "--exe", program, path)
    rows = report("top", "--exe", program, path)["rows"]
    assert [row["function"] for row in rows[:4]] == ["count_down", "spin", "ping", "pong"]


def test_code_compiled_without_pg_is_explained_and_keeps_its_time(tmp_path):
    program = build(tmp_path, "-pg", source=build(tmp_path, "-c", name="plain.o"))
    path = write(tmp_path / "profile", filled(parse(run(program)), program, {"spin"}))
    assert "without -pg" in said("top", "--exe", program, path)
    assert list(costs("--exe", program, path)) == ["spin"]


@pytest.mark.parametrize("options", ["-pg -O1", "-pg -no-pie", "-O0"])
def test_another_build_lends_no_names(busy, tmp_path, options):
    other, path = build(tmp_path, *options.split()), write(tmp_path / "profile", busy)
    assert "wrong executable" in said("top", "--exe", other, path)
    rows = report("top", "--exe", other, path)["rows"]
    assert all(row["function"].startswith("program+0x") for row in rows)
    assert sum(row["samples"] for row in rows) == sum(busy.bins)


def test_a_build_of_the_same_size_with_its_functions_elsewhere_lends_no_names(tmp_path):
    parts = ["void one(void) { sink++; }", "void two(void) { sink += sink * sink; sink--; }"]
    for name, order in (("ran", parts), ("other", parts[::-1])):
        (tmp_path / "a.c").write_text("\n".join(["volatile int sink;", *order, "int main(void) { one(); two(); }"]))
        build(tmp_path, "-pg", source=tmp_path / "a.c", name=name)
    path = run(tmp_path / "ran")
    assert parse(path).high == parse(run(tmp_path / "other")).high
    assert "wrong executable" in said("top", "--exe", tmp_path / "other", path)


@pytest.mark.parametrize("options", ["-mfentry", "-mcmodel=large", "-fno-plt -fno-pie -no-pie", "-static"])
def test_each_way_of_calling_mcount_fits_its_program(tmp_path, options):
    if platform.machine() != "x86_64":
        pytest.skip("these are options for x86-64")
    program = build(tmp_path, "-pg", *options.split())
    assert costs("--exe", program, run(program), value="calls")["spin"] == CALLS["spin"]


def test_a_sum_that_gprof_wrote_fits_its_program(program, busy, tmp_path):
    tool("gprof", "-s", program, write(tmp_path / "profile", busy), cwd=tmp_path)
    assert_equals_gprof(program, tmp_path / "gmon.sum")


def test_a_stripped_program_is_named_from_its_debug_file(program, busy, tmp_path):
    (tmp_path / "debug").mkdir()
    tool("objcopy", "--only-keep-debug", program, tmp_path / "debug" / "program.debug")
    tool("strip", program, "-o", tmp_path / "program")
    path = write(tmp_path / "profile", busy)
    assert "spin" not in costs("--exe", tmp_path / "program", path)
    assert costs("--exe", tmp_path / "program", "--symbols", tmp_path / "debug", path) == costs("--exe", program, path)


def test_the_program_must_be_given_and_be_one(busy, tmp_path):
    path = write(tmp_path / "gmon.out", busy)
    assert "with --exe" in refusal("top", path)
    assert "not an ELF" in refusal("top", "--exe", SOURCE, path)
    assert "missing" in refusal("top", "--exe", tmp_path / "missing", path)


def test_a_cut_file_needs_partial(program, busy, tmp_path):
    path = write(tmp_path / "profile", busy)
    whole = costs("--exe", program, path)
    path.write_bytes(path.read_bytes()[:-3])
    assert re.search("offset 0x.*--partial", refusal("top", "--exe", program, path))
    assert costs("--partial", "--exe", program, path) == whole


def test_files_that_do_not_fit_are_refused(program, busy, tmp_path):
    def problem(*files):
        return refusal("top", "--exe", program, *files)

    good = write(tmp_path / "good", busy)
    assert "byte order" in problem(write(tmp_path / "swapped", busy, order=">"))
    assert "64-bit" in problem(write(tmp_path / "narrow", busy, word="I"))
    assert "no rate" in problem(write(tmp_path / "still", busy, rate=0))
    assert "different builds" in problem(good, write(tmp_path / "longer", busy._replace(high=busy.high + 64)))
    good.write_bytes(good.read_bytes() + b"\x07")
    assert "unknown kind of record 7" in problem(good)
