"""Readable Visual C++ names, beside llvm-undname."""
import re

import pdb_writer as w
import windows
from support import tool

BRIEF = ["--no-calling-convention", "--no-return-type", "--no-access-specifier", "--no-member-type",
         "--no-variable-type"]


def demangled(folder, symbols):
    pdb = w.Pdb()
    pdb.publics = [w.public(symbol, at) for at, symbol in enumerate(symbols)]
    pdb.write(folder / "app.pdb")
    addresses = range(0x1000, 0x1000 + len(symbols))
    capture = windows.capture(folder / "t.etl", addresses, pdb=(w.GUID, 1, "app.pdb"))
    return list(windows.names_by_address(capture).values())


def undname(symbols, *options):
    return tool("llvm-undname-19", *options, input="\n".join(symbols) + "\n").splitlines()[1::3]


def host_library_options():
    """Lets clang compile the host's C++ headers for Windows, which gives the symbols of real templates."""
    search = tool("sh", "-c", "clang -x c++ -E -v /dev/null 2>&1")
    return ["-std=c++17", "-w", "-fno-ms-compatibility", "-fgnuc-version=4.2.1", "-U_MSC_VER", "-D_GNU_SOURCE",
            *(f"-isystem{folder}" for folder in re.findall(r"^ (/\S+)$", search, re.MULTILINE))]


def test_compiled_symbols_read_as_in_llvm_undname(tmp_path):
    compiled = windows.compile_for("x64", "names.cpp", tmp_path / "names.obj", *host_library_options())
    symbols = [name for name in tool("llvm-nm-19", "-j", compiled).split() if re.match(r"\?(?!\?_[CR]|\?@)", name)]
    assert len(symbols) > 300
    forms = zip(symbols, demangled(tmp_path, symbols), undname(symbols, *BRIEF), undname(symbols), strict=True)
    for symbol, ours, brief, full in forms:
        # The brief form also strips types inside templates, so that different functions would share a name.
        is_table = symbol.startswith(("??_7", "??_8"))
        has_inner_function = is_table or re.search(r"\$\$A|P[68]|\$[1EHIJ]\?", symbol)
        assert ours == brief or (has_inner_function and ours.removeprefix("[thunk]: ") in full), symbol


def test_symbols_that_only_visual_cpp_makes(tmp_path):
    symbols = ["?dtor$0@?0???0Job@@QEAA@XZ@4HA", "??R<lambda_9f3c>@@QEBA@H@Z", "??_EJob@@W7EAAPEAXI@Z",
               "?run@Job@@$R4BA@7PPPPPPPM@A@EAAXXZ", "?run@Job@@$$J0YAXXZ", "?n@?1??c_function@@9@4HA",
               "??__E?count@Job@@2HA@@YAXXZ", "??__MJob@@QEBA_NAEBV0@@Z", "??__LJob@@QEAAXXZ", "?f@@YAX_Q@Z"]
    assert demangled(tmp_path, symbols) == undname(symbols, *BRIEF)


def test_symbols_of_32_bit_code(tmp_path):
    symbols = ["?run@Job@@QAEXPBDAAH@Z", "?wait@@YGHP6GXPAX@Z0@Z", "?get@@YIP8Job@@AEXXZPQ1@H@Z", "??_9Job@@$B3AE",
               "??_GJob@@UAEPAXI@Z", "?run@Job@@$4PPPPPPPM@A@AEXXZ"]
    assert demangled(tmp_path, symbols) == undname(symbols, *BRIEF)


def test_templates_over_different_function_types_stay_apart(tmp_path):
    assert demangled(tmp_path, ["??$f@$$A6AHD@Z@@YAXXZ", "??$f@$$A6AXD@Z@@YAXXZ"]) == [
        "f<int __cdecl(char)>(void)", "f<void __cdecl(char)>(void)"]


def test_what_cannot_be_read_stays_as_it_is(tmp_path):
    whole = "?find@?$Map@HPEAVJob@@@app@@QEBAPEAVJob@@AEBH@Z"
    doubling = "H"
    for _ in range(60):
        doubling = f"V?$a@{doubling}V1@@@"
    symbols = [whole[:length] for length in range(1, len(whole))]
    symbols += [whole + "X", "??@0123456789abcdef0123456789abcdef@", "?f@9@YAXXZ", "?f@@YAX" + "PEA" * 20000 + "H@Z",
                f"?f@@YAX{doubling}@Z"]
    assert demangled(tmp_path, symbols) == symbols
