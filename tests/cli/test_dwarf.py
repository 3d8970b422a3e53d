"""Source lines and inlined calls, checked on every byte of a program against llvm-symbolizer."""
import json
import os
from collections import Counter
from pathlib import Path

import pytest

from code_capture import LOAD_ADDRESS, PID, Program, weight_of
from support import profkit, report, tool

SOURCES = Path(__file__).parent / "programs"


def build(folder, compiler):
    """From relative paths, as make would."""
    sources = [os.path.relpath(SOURCES / name, folder) for name in ("shapes.cc", "elsewhere.cc")]
    command = [*compiler.split(), "-O2", "-g", "-fno-exceptions"]
    if "-flto" not in compiler:
        tool(*command, "-c", *sources, cwd=folder)
        sources = ["shapes.o", "elsewhere.o"]
    tool(*command, *sources, "-Wl,--build-id", "-o", "app", cwd=folder)
    return Program(folder / "app")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("gcc"), "gcc")


def own_code(program):
    return sorted({address for name, code in program.symbols.items() for address in code
                   if name.startswith(("main", "_Z")) and "discarded" not in name})


def expected_of(program, binary=None):
    """Self costs by line, inclusive costs by line, and costs by chain of inlined calls."""
    addresses = own_code(program)
    answers = tool("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "-e", binary or program.path,
                   input="\n".join(map(hex, addresses)))
    own, inclusive, chains = Counter(), Counter(), Counter()
    for address, answer in zip(addresses, answers.splitlines(), strict=True):
        frames = json.loads(answer)["Symbol"]
        lines = [(frame["FileName"], frame["Line"]) for frame in frames]
        own[lines[0]] += weight_of(address)
        inclusive.update(dict.fromkeys(lines, weight_of(address)))
        chains[tuple(frame["FunctionName"] for frame in frames[-2::-1])] += weight_of(address)
    assert max(map(len, chains)) >= 2
    return with_lines(own), with_lines(inclusive), chains


def with_lines(costs):
    return {(os.path.normpath(file), line): cost for (file, line), cost in costs.items() if line and cost}


def by_line(capture, *options, value="self"):
    costs = Counter()
    for row in report("top", capture, "--by", "line", *options)["rows"]:
        if row["line"]:
            costs[os.path.normpath(row["file"]), row["line"]] += row[value]
    return with_lines(costs)


def found_in(capture, *options):
    symbols = {row["function"]: row["symbol"] for row in report("top", capture, "--inline", *options)["rows"]}
    chains = Counter()
    for line in profkit("convert", capture, "--inline", "--to", "folded", "-o", "-", *options).splitlines():
        stack, cost = line.rsplit(" ", 1)
        chains[tuple(symbols[name] for name in stack.split(";")[1:])] += int(cost)
    return by_line(capture, "--self", *options), by_line(capture, "--inline", *options, value="inclusive"), chains


def capture_of(program, folder, **options):
    return program.capture(folder / "perf.data", own_code(program), **options)


@pytest.mark.parametrize("compiler", [
    "gcc", "gcc -gdwarf-2", "gcc -gdwarf64", "gcc -flto", "gcc -m32 -nostdlib -shared -fPIC",
    "clang -fuse-ld=lld", "clang -gdwarf-4 -gsplit-dwarf"])
def test_lines_and_inlined_calls_are_those_of_llvm_symbolizer(compiler, tmp_path):
    program = build(tmp_path, compiler)
    assert found_in(capture_of(program, tmp_path)) == expected_of(program)


def test_the_lines_of_discarded_code_are_not_given_to_the_code_in_its_place(tmp_path):
    program = build(tmp_path, "gcc -ffunction-sections -Wl,--gc-sections,-z,noseparate-code")
    assert not any("discarded" in name for name in program.symbols) and program.symbols["main"].start < 4096
    lines = by_line(capture_of(program, tmp_path))
    assert sum(lines.values()) == sum(map(weight_of, own_code(program)))
    assert not any(file.endswith("shapes.cc") and line < 15 for file, line in lines)


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections_read_like_plain_ones(method, program, tmp_path):
    tool("objcopy", f"--compress-debug-sections={method}", program.path, tmp_path / "app")
    assert found_in(capture_of(program, tmp_path, path=tmp_path / "app")) == expected_of(program)


def test_what_dwz_has_moved_out_is_found_in_a_symbols_folder(program, tmp_path):
    (tmp_path / "symbols").mkdir()
    for name in ("app", "twin"):
        (tmp_path / name).write_bytes(program.path.read_bytes())
    tool("dwz", "-m", "symbols/common.debug", "-M", "/nowhere/common.debug", "app", "twin", cwd=tmp_path)
    capture = capture_of(program, tmp_path, path=tmp_path / "app")
    assert found_in(capture, "--symbols", tmp_path / "symbols") == expected_of(program)
    assert by_line(capture) == expected_of(program)[0]


def test_split_dwarf_reads_like_plain_and_keeps_its_lines_when_a_dwo_is_missing_or_a_fifo(program, tmp_path):
    capture = capture_of(build(tmp_path, "gcc -gsplit-dwarf"), tmp_path)
    expected = expected_of(program)
    assert found_in(capture) == expected
    for split in tmp_path.glob("*.dwo"):
        split.unlink()
    os.mkfifo(tmp_path / "shapes.dwo")
    assert by_line(capture, "--inline") == expected[0]


def test_a_function_is_in_the_file_that_defines_it_and_is_one_row_inlined_or_not(program, tmp_path):
    capture = capture_of(program, tmp_path)
    files = {row["function"]: Path(row["file"]).name for row in report("top", capture)["rows"]}
    assert files.pop("scaled(int)") == "shapes.h" and files.pop("elsewhere(int)") == "elsewhere.cc"
    assert set(files.values()) == {"shapes.cc"} and any("lambda" in name for name in files)
    assert [row["function"] for row in report("top", capture, "--inline")["rows"]].count("scaled(int)") == 1


@pytest.mark.threads
def test_a_batch_that_shares_a_program_gives_each_capture_the_lines_that_it_has_alone(program, tmp_path):
    captures = [program.capture(tmp_path / f"part{part}.data", own_code(program)[part::4]) for part in range(4)]
    profkit("batch", *captures, "--to", "callgrind", "--inline", "--jobs", "4", "-o", tmp_path / "out")
    for capture in captures:
        [converted] = (tmp_path / "out").glob(f"*{capture.stem}*")
        assert by_line(converted, "--self") == by_line(capture, "--self") != {}


def test_each_call_is_on_the_line_of_its_own_call_instruction(tmp_path):
    source = "void f(void) {}\nint main(void) {\nf();\nf();\nreturn 0;\n}"
    tool("gcc", "-g", "-xc", "-", "-o", tmp_path / "app", input=source)
    program = Program(tmp_path / "app")
    listing = tool("objdump", "--disassemble=main", "--no-show-raw-insn", program.path)
    code = [line.split() for line in listing.splitlines()]
    returns = [int(after[0][:-1], 16) for line, after in zip(code, code[1:]) if "<f>" in line]
    data = program.mapped()
    for address, weight in zip(returns, (3, 7), strict=True):
        data.sample(PID, LOAD_ADDRESS + program.symbols["f"].start, [LOAD_ADDRESS + address], weight)
    capture = data.save(tmp_path / "perf.data")
    assert {line: cost for (_, line), cost in by_line(capture, value="inclusive").items()} == {1: 10, 3: 3, 4: 7}
