"""Naming addresses from PDBs, beside llvm-symbolizer, and the cost of looking for PDBs that are not there."""
import random
import shutil
import sys
import uuid

from harness import FOLDER, ROOT

sys.path.append(str(ROOT / "tests" / "cli"))

import windows  # noqa: E402
from etl_writer import Etl  # noqa: E402

FUNCTIONS_PER_UNIT = 400
MARK = "unit0000"


def make_program(folder, units):
    """Compiles one unit, and makes the others by renaming its namespace in the object file."""
    folder.mkdir(exist_ok=True)
    calls = "\n".join(f"mixer.add(sink + {step});" for step in range(8))
    functions = "".join(f"unsigned work{n}(unsigned x)\n{{\nMixer<{2 * n + 3}> mixer = {{x}};\n{calls}\n"
                        "return mixer.state;\n}\n" for n in range(FUNCTIONS_PER_UNIT))
    (folder / "unit.cpp").write_text(f'#include "mix.h"\nnamespace {MARK} {{\n{functions}}}\n')
    options = ["-O2", "-g", "-gcodeview", "-ffunction-sections", "-I."]
    template = windows.compile_for("x64", folder / "unit.cpp", folder / "unit.obj", *options).read_bytes()
    objects = [windows.compile_for("x64", f"{name}.cpp", folder / f"{name}.obj", *options)
               for name in ("app", "digest")]
    for number in range(units):
        objects.append(folder / f"{number}.obj")
        objects[-1].write_bytes(template.replace(MARK.encode(), b"unit%04d" % number))
    windows.link("x64", objects, folder / "app.exe", "/debug")
    for path in objects:
        path.unlink()


def make_capture(path, image, count, share):
    """Samples at `count` addresses in the first `share` of the code, and the same addresses as text."""
    addresses = sorted(random.Random(1).sample(image.code[:int(len(image.code) * share)], count))
    path.with_suffix(".txt").write_text("".join(f"{address:#x}\n" for address in addresses))
    windows.capture(path, addresses, **image.recorded())


def make_capture_without_symbols(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(5000):
        (folder / f"other{number}.pdb").touch()
    etl = Etl()
    etl.process(0, 100, "app.exe")
    etl.thread(0, 100, 101)
    for number in range(1, 501):
        etl.image(0, 100, number << 20, 0x10000, rf"C:\m{number}.dll", pdb=(uuid.UUID(int=number), 1, f"m{number}.pdb"))
        etl.stacked_sample(10 * number, 100, 101, [(number << 20) + 0x1000])
    etl.write(folder / "trace.etl")


def run(bench):
    if not bench.has("clang", "lld-link", "llvm-readobj-19", "llvm-symbolizer-19"):
        return
    for units, count, share in [(2, 500, 1), (20, 2000, 1), (200, 2000, 0.05), (200, 20000, 1)]:
        folder = bench.input(f"pdb-{units}", lambda path: make_program(path, units))
        image = windows.Image(folder / "app.exe")
        capture = bench.input(f"pdb-{units}-{count}.etl", lambda path: make_capture(path, image, count, share))
        top = ["top", capture, "--symbols", folder]
        peer = f"llvm-symbolizer-19 --obj={image.path} --relative-address < {capture.with_suffix('.txt')}"
        title = f"{count} addresses in {share:.0%} of a {image.pdb.stat().st_size / 1e6:.0f} MB PDB"
        bench.compare(f"lines and inline frames of {title}", [*top, "--by", "line", "--inline"], peer)
        bench.compare(f"functions of {title}", top, peer + " --no-inlines")
    bench.input("pdb-none", make_capture_without_symbols)
    bench.compare("500 modules without PDBs, beside 5,000 files", ["top", FOLDER / "pdb-none" / "trace.etl"])
