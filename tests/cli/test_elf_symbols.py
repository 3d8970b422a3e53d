"""Function names from ELF files, and the search for those files."""
import lzma
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from code_capture import Program, weight_of
from support import attempt, costs, record, report, tool

SOURCES = Path(__file__).parent / "programs"
STUB_CALLER = """#include <stdio.h>
#include <stdlib.h>
int main(int n, char **v) { srand(n); puts(*v); return rand(); }"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "libaliases.so"
    tool("gcc", "-O1", "-g", "-shared", "-fPIC", "-Wl,--build-id", SOURCES / "aliases.c", "-o", path)
    return Program(path)


@pytest.fixture
def capture(library, tmp_path):
    """Samples of a static function in a library whose recorded path, elsewhere/lib app.so, is empty."""
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "captures").mkdir()
    return library.capture(tmp_path / "captures/perf.data", library.symbols["unexported"], path=recorded_path(tmp_path))


def recorded_path(folder):
    return folder / "elsewhere/lib app.so"


def names(capture, *options, **run_options):
    return set(costs(capture, *options, **run_options))


def place(source, path, *objcopy_options):
    path.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", *objcopy_options, source, path)
    return path


def perf_costs(capture):
    listing = tool("perf", "report", "-i", capture,
                   *"--stdio --no-children -g none --no-demangle -F period,sym".split())
    sums = Counter()
    for period, symbol in re.findall(r"^ *(\d+) +\[.\] (.*?) *$", listing, re.M):
        sums[symbol] += int(period)
    return sums


def test_the_choice_among_aliases_is_that_of_perf(library, tmp_path):
    text = library.sections[".text"]
    capture = library.capture(tmp_path / "perf.data", text)
    ours = costs(capture, key="symbol")
    assert {"strong", "global", "plain", "the_longer_name", "unexported"} < set(ours)
    assert {name: cost for name, cost in ours.items() if "+0x" not in name} == {
        name: cost for name, cost in perf_costs(capture).items() if not name.startswith("0x")}


@pytest.mark.parametrize("compiler", ["gcc", "clang -fuse-ld=lld", "gcc -no-pie"])
def test_a_recording_has_the_costs_that_perf_reports(compiler, tmp_path):
    source = """volatile long sink;
        __attribute__((noinline)) static void spin(long n) { while (n--) sink += n; }
        int main(void) { spin(2e7); for (long n = 1e7; n--;) sink ^= n; }"""
    tool(*compiler.split(), "-O1", "-xc", "-", "-o", tmp_path / "app", input=source)
    capture = record(tmp_path / "perf.data", "-e cpu-clock -F 5000", tmp_path / "app")
    ours, theirs = costs(capture, key="symbol"), perf_costs(capture)
    assert ours["spin"] == theirs["spin"] and ours["main"] == theirs["main"]


@pytest.mark.parametrize("compiler", [
    "gcc", "gcc -fcf-protection -Wl,-z,ibtplt", "clang -fuse-ld=lld", "i686-linux-gnu-gcc", "aarch64-linux-gnu-gcc",
    "aarch64-linux-gnu-gcc -Wl,-z,pac-plt"])
def test_stubs_have_the_names_that_objdump_gives_them(compiler, tmp_path):
    tool(*compiler.split(), "-O1", "-xc", "-", "-o", tmp_path / "app", input=STUB_CALLER)
    objdump = compiler.split()[0].replace("gcc", "objdump") if "-linux-" in compiler else "objdump"
    stubs = {name: int(address, 16)
             for address, name in re.findall(r"^(\w+) <(\w+@plt)>:", tool(objdump, "-d", tmp_path / "app"), re.M)}
    if "i686" in compiler:
        stubs.pop("__cxa_finalize@plt", None)  # in .plt.got
    assert "puts@plt" in stubs
    capture = Program(tmp_path / "app").capture(tmp_path / "perf.data", stubs.values())
    assert costs(capture) == {name: weight_of(address) for name, address in stubs.items()}


def test_a_stripped_function_is_one_row_and_no_part_of_its_neighbour(library, tmp_path):
    stripped = place(library.path, tmp_path / "lib.so", "--strip-all")
    hidden, public = library.symbols["unexported"], library.symbols["exported"]
    capture = library.capture(tmp_path / "perf.data", [*hidden, *public], path=stripped)
    offset = hidden.start - library.address + library.offset
    assert costs(capture) == {f"lib.so+{offset:#x}": sum(map(weight_of, hidden)),
                              "exported": sum(map(weight_of, public))}


def test_mini_debug_info_names_what_dynsym_lacks(library, capture, tmp_path):
    mini = place(library.path, tmp_path / "mini", "--only-keep-debug", "--strip-all", "--keep-symbol=unexported")
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    place(library.path, recorded_path(tmp_path), "--strip-all", f"--add-section=.gnu_debugdata={mini}")
    assert names(capture) == {"unexported"}


@pytest.mark.parametrize("where", [
    "symbols/lib app.so", "symbols/{recorded}", "captures/lib app.so", "symbols/.build-id/{id}.debug",
    "symbols/usr/lib/debug/.build-id/{id}.debug", "symbols/.build-id/{id}/elf", "home/.debug/.build-id/{id}/elf"])
def test_a_moved_binary_is_found(where, library, capture, tmp_path):
    by_id = f"{library.build_id[:2]}/{library.build_id[2:]}"
    (tmp_path / "symbols").mkdir()
    place(library.path, tmp_path / where.format(recorded=recorded_path(tmp_path), id=by_id))
    assert names(capture, "--symbols", tmp_path / "symbols", env={"HOME": str(tmp_path / "home")}) == {"unexported"}


def test_exe_may_have_any_name(library, capture):
    assert names(capture, "--exe", library.path) == {"unexported"}


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_debug_file_serves_without_its_binary(linker, tmp_path):
    tool("gcc", f"-fuse-ld={linker}", "-g", "-Wl,--build-id", SOURCES / "aliases.c", "-o", tmp_path / "app")
    program = Program(tmp_path / "app")
    capture = program.capture(tmp_path / "perf.data", program.symbols["unexported"])
    place(program.path, tmp_path / "app.debug", "--only-keep-debug")
    program.path.unlink()
    assert names(capture) == {"unexported"}


def test_without_build_ids_a_debug_link_is_checked_by_its_checksum(library, tmp_path):
    without_id = "--remove-section=.note.gnu.build-id"
    debug = place(library.path, tmp_path / ".debug/lib.dbg", "--only-keep-debug", without_id)
    binary = place(library.path, tmp_path / "lib.so", "--strip-all", without_id, f"--add-gnu-debuglink={debug}")
    capture = library.capture(tmp_path / "perf.data", library.symbols["unexported"], path=binary, with_id=False)
    assert names(capture) == {"unexported"}
    debug.write_bytes(debug.read_bytes() + b"changed")
    assert "unexported" not in names(capture)


def test_another_build_is_refused_in_one_message(library, capture, tmp_path):
    image = library.path.read_bytes()
    recorded_path(tmp_path).write_bytes(image.replace(bytes.fromhex(library.build_id), b"\x11" * 20))
    done = attempt("top", capture)
    assert done.returncode == 0 and "unexported" not in done.stdout and "lib app.so+0x" in done.stdout
    [message] = done.stderr.splitlines()
    assert all(part in message for part in ("lib app.so", library.build_id, "11" * 20, "--symbols"))

    shutil.copy(library.path, tmp_path / "captures/lib app.so")
    assert names(capture) == {"unexported"} and not attempt("top", capture).stderr


def test_without_a_build_id_a_binary_written_after_the_capture_is_refused(library, tmp_path):
    binary = place(library.path, tmp_path / "lib.so")
    capture = library.capture(tmp_path / "perf.data", library.symbols["unexported"], path=binary, with_id=False)
    os.utime(capture, (0, binary.stat().st_mtime - 60))
    done = attempt("top", capture)
    assert "unexported" not in done.stdout and "newer than the capture" in done.stderr
    assert names(capture, "--symbols", tmp_path) == {"unexported"}


@pytest.mark.parametrize("make", [lambda path: None, os.mkfifo, Path.mkdir, lambda path: path.write_text("#!/bin/sh")])
def test_what_is_no_binary_leaves_the_cost_under_its_module(make, library, capture, tmp_path):
    make(recorded_path(tmp_path))
    total = sum(map(weight_of, library.symbols["unexported"]))
    assert costs(capture, "--by", "module", key="module") == {"lib app.so": total}
    [module] = report("info", capture)["modules"]
    assert "--symbols" in module["problem"]


def test_a_cut_binary_does_no_harm(library, capture, tmp_path):
    image = library.path.read_bytes()
    for length in range(0, len(image), len(image) // 7):
        recorded_path(tmp_path).write_bytes(image[:length])
        assert all(name == "unexported" or name.startswith("lib app.so+0x") for name in names(capture))


def test_the_vdso_of_the_running_kernel_is_named(tmp_path):
    bounds = re.search(r"(\w+)-(\w+).*\[vdso\]", Path("/proc/self/maps").read_text()).groups()
    start, end = (int(bound, 16) for bound in bounds)
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        (tmp_path / "image").write_bytes(memory.read(end - start))
    vdso = Program(tmp_path / "image")
    address = next(code.start for name, code in vdso.symbols.items() if "_clock_getres" in name)
    capture = vdso.capture(tmp_path / "perf.data", [address], path="[vdso]")
    [name] = names(capture, env={"HOME": str(tmp_path)})
    assert name.endswith("_clock_getres")
