"""Functions, lines and inline frames from PDBs."""
import json
import struct

import pytest

import pdb_writer as w
import windows
from support import attempt, report, tool
from windows import frames_by_address, module_of, names_by_address


@pytest.fixture
def name(tmp_path):
    """Gives the frames at offsets from 0x1000, which is where section 1 begins."""
    def frames(pdb, *offsets, size=0x100000, **options):
        pdb.write(tmp_path / "app.pdb", **options)
        addresses = [0x1000 + offset for offset in offsets]
        capture = windows.capture(tmp_path / "t.etl", addresses, size=size, pdb=(pdb.guid, pdb.age, "app.pdb"))
        found = frames_by_address(capture)
        return [" < ".join(f"{function} {file}:{line}" if line else function for function, file, line in found[address])
                for address in addresses]
    return frames


@pytest.mark.parametrize("machine", windows.TARGETS)
def test_every_byte_of_a_program_is_named_as_llvm_symbolizer_names_it(tmp_path, machine):
    image = windows.build_app(tmp_path, machine)
    lines = tool("llvm-symbolizer-19", f"--obj={image.path}", "--relative-address", "--output-style=JSON",
                 input="".join(f"{address:#x}\n" for address in image.code)).splitlines()
    expected = {address: [(frame["FunctionName"], frame["FileName"], frame["Line"])
                          for frame in json.loads(line)["Symbol"]]
                for address, line in zip(image.code, lines)}
    expected = {address: frames for address, frames in expected.items() if frames[-1][2]}  # not the padding
    image.path.unlink()
    capture = windows.capture(tmp_path / "t.etl", expected, pointer=4 if machine == "x86" else 8, **image.recorded())

    assert frames_by_address(capture) == expected
    assert names_by_address(capture) == {address: frames[-1][0] for address, frames in expected.items()}
    chains = {tuple(frame[0] for frame in frames) for frames in expected.values()}
    assert {("bits::rotate", "Mixer<7>::add", "step", "app::spin(unsigned int)"), ("local",), ("checksum",),
            ("digest(char const *)",), ("digest(unsigned int)",)} <= chains
    spin = next(row for row in report("top", capture)["rows"] if row["function"].startswith("app::spin"))
    assert (spin["symbol"], spin["file"], spin["module"]) == ("?spin@app@@YAXI@Z", r"C:\src\app.cpp", "app.exe")


@pytest.mark.parametrize("block_size, scatter", [(512, True), (1024, False), (4096, True), (32768, True)])
def test_streams_are_put_together_from_blocks_of_any_size(name, block_size, scatter):
    pdb = w.Pdb()
    names = [f"f{n}_" + "x" * (n * 37 % 1500) for n in range(200)]
    pdb.unit("a.obj", [(0, 0x1000)], [w.procedure(text, 16 * n, 16) for n, text in enumerate(names)])
    assert name(pdb, *range(0, 3200, 16), block_size=block_size, scatter=scatter) == names


@pytest.mark.parametrize("contribution_size", [28, 32])
def test_only_units_that_hold_an_address_are_read(name, contribution_size):
    pdb = w.Pdb()
    pdb.contribution_size = contribution_size
    pdb.unit("rubbish.obj", [(0, 0x100)], [b"\xFF" * 64])
    pdb.unit("b.obj", [(0x100, 0x100)], [w.procedure("sound", 0x100, 0x20, kind=0x1146), w.thunk("jump", 0x120, 6)])
    assert name(pdb, 0x11F, 0x125, 0x126) == ["sound", "jump", "app.exe+0x1126"]


def test_without_contributions_every_unit_is_read(name):
    pdb = w.Pdb()
    pdb.unit("a.obj", [], [w.procedure("a", 0, 16), w.procedure("discarded", 16, 16, section=0)])
    pdb.unit("b.obj", [], [w.procedure("b", 32, 16), w.procedure("nowhere", 16, 16, section=9)])
    assert name(pdb, 0, 16, 32) == ["a", "app.exe+0x1010", "b"]


def test_rows_of_several_files_interleave_and_hidden_lines_are_unknown(name):
    pdb = w.Pdb()
    table = w.lines(0, 64, (0, [(0, 10), (0, 11), (16, 12), (16, 13), (32, 0xFEEFEE), (40, 0xF00F00)]), (1, [(8, 70)]),
                    columns=True)
    ignored = w.part(0x800000F2, b"\x01" * 5)
    pdb.unit("a.obj", [(0, 128)], [w.procedure("f", 0, 80)], [ignored, table], ["a.c", "b.h"])
    assert name(pdb, 0, 1, 8, 16, 32, 40, 70) == ["f a.c:10", "f a.c:11", "f b.h:70", "f a.c:13", "f", "f", "f"]


def test_annotations_as_visual_cpp_writes_them(name):
    pdb = w.Pdb(sections=[(0x1000, 0x10000)])
    outer, inner = pdb.function_id("outer", "a::b"), pdb.method_id("inner", "Box<int>")
    nested = w.site(inner, [w.SET_OFFSET, 2, w.ADVANCE_WITH_LINE, w.signed(1) << 4 | 4, w.SET_LENGTH, 2], counted=True)
    site = w.site(outer, [w.ADVANCE_WITH_LENGTH, 8, 4, w.COLUMN, 3, w.ADVANCE_LINE, w.signed(-3), w.SET_FILE,
                          2 * w.FILE_ENTRY_SIZE, w.ADVANCE_WITH_LENGTH, 0x200, 0x5000], w.block(), nested)
    parts = [w.lines(0, 0x6000, (0, [(0, 1)])), w.inlinees((outer, 1, 20), (inner, 1, 40), more_files=True)]
    pdb.unit("a.obj", [(0, 0x6000)], [w.procedure("f", 0, 0x6000, w.block(), w.block(site))], parts,
             ["a.c", "b.h", "c.h"])
    assert name(pdb, 3, 4, 6, 8, 12, 0x5004, 0x5203, 0x5204) == [
        "f a.c:1", "a::b::outer b.h:20 < f a.c:1", "Box<int>::inner b.h:41 < a::b::outer b.h:20 < f a.c:1",
        "a::b::outer b.h:20 < f a.c:1", "f a.c:1", "a::b::outer c.h:17 < f a.c:1", "a::b::outer c.h:17 < f a.c:1",
        "f a.c:1"]


def test_inlined_methods_are_qualified_by_every_kind_of_class(name):
    pdb = w.Pdb()
    ids = [pdb.method_id("m", "Large", 0x1505, bytes(16) + struct.pack("<HI", 0x8004, 1 << 20)),
           pdb.method_id("m", "Union", 0x1506, bytes(10)), pdb.method_id("m", "Modern", 0x1608, bytes(20)), 0x7777]
    sites = [w.site(number, [w.ADVANCE_WITH_LENGTH, 1, at]) for at, number in enumerate(ids)]
    pdb.unit("a.obj", [(0, 16)], [w.procedure("f", 0, 16, *sites)])
    assert name(pdb, 0, 1, 2, 3) == ["Large::m < f", "Union::m < f", "Modern::m < f", "[inlined] < f"]


def test_link_time_code_generation_names_inlinees_through_other_units(name):
    pdb = w.Pdb()
    reference = 1 << 31 | 1 << 20 | 1
    imports = w.words(pdb.string_offset("other.obj"), 1, 5, pdb.string_offset(r"C:\LIB.OBJ"), 2, 0x80001001, 0x80001002)
    pdb.unit("a.obj", [(0, 16)], [w.procedure("f", 0, 16, w.site(reference, [w.ADVANCE_WITH_LENGTH, 8, 0]))],
             [w.part(0xF7, imports), w.inlinees((reference, 0, 7))], ["lib.c"])
    exports = w.words(0x80001001, pdb.function_id("wrong"), 0x80001002, pdb.function_id("right"))
    pdb.unit(r"c:\lib.obj", [], [], [w.part(0xF8, exports)])
    assert name(pdb, 0) == ["right lib.c:7 < f"]


@pytest.mark.parametrize("nested", [False, True])
def test_separated_code_belongs_to_its_procedure(name, tmp_path, nested):
    pdb = w.Pdb()
    rare, rarer = pdb.function_id("rare"), pdb.function_id("rarer")
    cold = w.separated(0x800, 16, 0, w.site(rarer, [w.ADVANCE_WITH_LENGTH, 4, 8]))
    site = w.site(rare, [w.SELECT_PIECE, 1, w.ADVANCE_WITH_LENGTH, 4, 4])
    symbols = [w.procedure("f", 0, 16, cold * nested, site), cold * (not nested), w.procedure("g", 16, 16)]
    parts = [w.lines(0, 16, (0, [(0, 1)])), w.lines(0x800, 16, (0, [(0, 9)])),
             w.inlinees((rare, 0, 30), (rarer, 0, 50))]
    pdb.unit("a.obj", [(0, 32), (0x800, 16)], symbols, parts, ["a.c"])
    assert name(pdb, 8, 16, 0x800, 0x804, 0x808) == [
        "f a.c:1", "g", "f a.c:9", "rare a.c:30 < f a.c:9", "rarer a.c:50 < f a.c:9"]
    rows = report("top", tmp_path / "t.etl")["rows"]
    assert [(row["function"], row["samples"]) for row in rows] == [("f", 4), ("g", 1)]


def test_addresses_of_a_rearranged_image_are_translated_back(name, tmp_path):
    pdb = w.Pdb(sections=[(0x4000, 0x100)])
    pdb.unit("a.obj", [(0, 0x100)], [w.procedure("split", 0, 0x40)],
             [w.lines(0, 0x40, (0, [(0, 1), (0x20, 2)]))], ["a.c"])
    pdb.publics = [w.public("Stripped", 0x40)]
    pdb.rearrange([(0x4040, 0x1000), (0x4000, 0x1010), (0, 0x1030), (0x4020, 0x1800)], [(0x1000, 0x1000)])
    assert name(pdb, 4, 0x10, 0x30, 0x804) == ["Stripped", "split a.c:1", "app.exe+0x1030", "split a.c:2"]
    assert report("top", tmp_path / "t.etl")["rows"][0]["samples"] == 2


def test_a_public_reaches_no_further_than_its_contribution(name):
    pdb = w.Pdb()
    pdb.unit("a.obj", [(0, 0x40), (0x40, 0x40)], [])
    pdb.publics = [w.public("?run@Job@@QEAAXH@Z", 0), w.public("ZwClose", 0x20), w.public("NtClose", 0x20),
                   w.public("Label", 0x20, flags=0)]
    assert name(pdb, 0x1F, 0x3F, 0x40) == ["Job::run(int)", "NtClose", "app.exe+0x1040"]


@pytest.mark.parametrize("machine, plain", [(0x14C, "cdecl"), (0x8664, "_cdecl")])
def test_c_names_lose_their_decoration(name, machine, plain):
    pdb = w.Pdb(machine=machine)
    pdb.publics = [w.public(text, at) for at, text in enumerate(["_cdecl", "_std@8", "@fast@12", "_vector@@16", "f2"])]
    assert name(pdb, *range(5)) == [plain, "std", "fast", "_vector", "f2"]


def test_folded_functions_keep_one_name_with_its_own_lines(name):
    pdb = w.Pdb()
    pdb.unit("a.obj", [(0, 16)], [w.procedure("Box<long>::size", 0, 16), w.procedure("count", 0, 16)],
             [w.lines(0, 16, (0, [(0, 5)])), w.lines(0, 16, (0, [(0, 9)]))], ["a.c"])
    pdb.publics = [w.public("?count@@YAHXZ", 0), w.public("?size@?$Box@J@@QEBAHXZ", 0)]
    assert name(pdb, 4) == ["Box<long>::size(void) const a.c:5"]


@pytest.mark.parametrize("size, second", [(0x5000, 0x3000), (0x8000, 0x6000)])
def test_precompiled_dotnet_sections_are_laid_out_to_fit_the_image(name, size, second):
    pdb = w.Pdb(sections=[(0, 0x1010 if size == 0x5000 else 0x2010), (0, 0x1800)])
    pdb.has_section_headers = False
    pdb.publics = [w.public("Data", 0), w.public("System.String.Concat(System.String)$##6000123", 0x10, section=2)]
    assert name(pdb, second - 0x1000, second - 0xFF0, size=size) == [
        f"app.exe+{second:#x}", "System.String.Concat(System.String)"]


def test_precompiled_sections_that_do_not_fit_the_image_give_no_names(name, tmp_path):
    pdb = w.Pdb()
    pdb.has_section_headers = False
    pdb.publics = [w.public("Method", 0)]
    assert name(pdb, 0, size=0x9000) == ["app.exe+0x1000"]
    assert "does not say where the image's sections lie" in module_of(tmp_path / "t.etl")["problem"]


def test_a_damaged_pdb_gives_one_message_and_no_names(tmp_path):
    pdb = w.Pdb()
    pdb.unit("a.obj", [(0, 16)], [w.procedure("f", 0, 16), b"\xFF" * 8])
    whole = w.container(pdb.streams())
    capture = windows.capture(tmp_path / "t.etl", [0x1000], pdb=(pdb.guid, 1, "app.pdb"))
    for data, flaw in [(whole, "is damaged"), (whole[:-512], "is damaged or cut short"), (b"", "is not a PDB"),
                       (b"BSJB" + whole, "is a portable PDB")]:
        (tmp_path / "app.pdb").write_bytes(data)
        done = attempt("top", capture)
        assert done.returncode == 0 and "app.exe+0x1000" in done.stdout
        assert done.stderr.count(f"app.pdb {flaw}") == 1
