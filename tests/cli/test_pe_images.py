"""Names and function bounds from an executable that has no PDB."""
import re

import pytest

import pdb_writer as w
import windows
from support import attempt, tool
from windows import module_of, names_by_address


def functions_of(image):
    """The addresses of each procedure, by llvm-pdbutil."""
    text = tool("llvm-pdbutil-19", "dump", "-symbols", image.pdb)
    return {name: range(0x1000 + int(start), 0x1000 + int(start) + int(size))
            for name, start, size in re.findall(r"S_[GL]PROC32 .*`(.*)`\n.*addr = 0001:(\d+), code size = (\d+)", text)}


@pytest.mark.parametrize("machine", windows.TARGETS)
def test_an_export_names_its_own_code_and_no_other(tmp_path, machine):
    image = windows.build_app(tmp_path, machine)
    functions = functions_of(image)
    image.pdb.unlink()
    capture = windows.capture(tmp_path / "t.etl", image.code, **image.recorded())
    found = names_by_address(capture)
    names = {function: {found[address] for address in addresses} for function, addresses in functions.items()}

    assert names.pop("leaf") == {"leaf"} and names.pop("entry") == {"entry"}
    assert all(name.startswith("app.exe+0x") for name in set.union(*names.values()))
    if machine != "x86":
        assert names["local"] == {f"app.exe+{functions['local'].start:#x}"}
    module = module_of(capture)
    assert module["symbols"] == str(image.path) and module["problem"].startswith("app.pdb was not found; ")


def test_a_part_split_off_a_function_is_found_through_its_chained_unwind_data(tmp_path):
    image = windows.link("x64", [windows.compile_for("x64", "chained.s", tmp_path / "a.obj")], tmp_path / "app.exe",
                         "/export:entry")
    capture = windows.capture(tmp_path / "t.etl", [0x1004, 0x1014, 0x1024, 0x1034], size=image.size,
                              link_time=image.link_time)
    assert list(names_by_address(capture).values()) == ["entry", "app.exe+0x1010", "entry", "app.exe+0x1010"]
    assert module_of(capture)["problem"] == "it was linked without a PDB; link it with /DEBUG"


@pytest.mark.parametrize("machine", ["x64", "x86"])
def test_a_coff_symbol_table_names_every_function(tmp_path, machine):
    image = windows.build_app(tmp_path, machine, "/debug:symtab")
    capture = windows.capture(tmp_path / "t.etl", image.code, size=image.size, link_time=image.link_time)
    assert {"leaf", "entry", "checksum", "app::spin(unsigned int)", "local(unsigned int)", "digest(unsigned int)",
            "digest(char const *)"} == {name for name in names_by_address(capture).values() if "+0x" not in name}


def test_the_unwind_table_keeps_a_static_function_from_the_public_before_it(tmp_path):
    image = windows.build_app(tmp_path)
    local = functions_of(image)["local"]
    stripped = w.Pdb(guid=image.guid, age=image.age)
    stripped.publics = [w.public("entry", functions_of(image)["entry"].start - 0x1000)]
    stripped.write(image.pdb)
    capture = windows.capture(tmp_path / "t.etl", [local.start - 16, local.start + 4], **image.recorded())
    assert list(names_by_address(capture).values()) == ["entry", f"app.exe+{local.start:#x}"]


def test_an_image_cut_anywhere_does_no_harm(tmp_path):
    image = windows.build_app(tmp_path)
    image.pdb.unlink()
    whole = image.path.read_bytes()
    capture = windows.capture(tmp_path / "t.etl", image.code[::16], **image.recorded())
    for length in range(0, len(whole), 331):
        image.path.write_bytes(whole[:length])
        assert attempt("top", capture).returncode == 0
