"""Arguments, inputs and outputs, whatever the format."""
import csv
import gzip
import io
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest

from scenes import callgrind, folded, on_terminal, two_processes
from support import DATA, PROFKIT, attempt, costs, need, profkit, refusal, report, tool

COMMANDS = "info top calls tree cpus annotate convert diff check batch".split()


@pytest.fixture
def stacks(tmp_path):
    return folded(tmp_path / "in.folded", {"main;f": 3, "main": 1})


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return folded(tmp_path_factory.mktemp("large") / "large", {f"main;function_{i}": i + 1 for i in range(30000)})


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert f"  {command} " in profkit("--help")
    assert f"Usage: profkit {command}" in profkit(command, "--help")


@pytest.mark.parametrize(
    "arguments, hint",
    [
        (["tpo"], "did you mean top?"),
        (["top", "--formt", "json"], "did you mean --format?"),
        (["top", "--forma", "json"], "did you mean --format?"),
        (["top", "--format", "jsno"], "did you mean json?"),
        (["top", "--by", "modul"], "did you mean module?"),
        (["top", "--event", "sample"], "did you mean samples?"),
        (["top", "--from", "foldde"], "did you mean folded?"),
        (["convert", "--to", "calgrind"], "did you mean callgrind?"),
        (["calls", "--function", "mian"], "did you mean main?"),
        (["top", "-n", "-3"], "whole number"),
        (["top", "-o", "hot.html"], "use convert"),
        (["top", "--sort", "calls"], "calls were not counted"),
        (["check", "--significance", "95"], "chance of a false alarm"),
        (["top", "--self=yes"], "takes no value"),
        (["top", "--symbols", "/no/such/folder"], "is no folder"),
        (["top", "--focus", "("], "missing closing parenthesis"),
        (["convert", "-o", "result.bin"], "--to"),
    ],
)
def test_a_mistake_gets_a_hint(stacks, arguments, hint):
    assert hint in refusal(*arguments, stacks, cwd=stacks.parent)


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b"Dear reader,\nthis is a letter.\n", "no format"),
        ("main;f 3\n".encode("utf-16"), "UTF-16"),
        (b"\x7fELF" + bytes(60), "--exe"),
        (b"--- mutex:\ncycles/second=1000\n70 2 @ 0x4010 0x4020\n", "pprof -proto"),
        (b"heap_v2/524288\n  t*: 1: 20 [0: 0]\n", "jeprof"),
        (gzip.compress(b"main;f 3\n" * 9, mtime=0)[:-12], "--partial"),
        (b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 30, "bad gzip data"),
    ],
)
def test_a_file_that_is_no_profile_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "odd").write_bytes(content)
    message = refusal("top", tmp_path / "odd")
    assert "odd: offset 0x" in message and cause in message


def test_a_missing_file_and_a_device_are_refused(tmp_path):
    assert "No such file" in refusal("top", tmp_path / "gone")
    assert "device" in refusal("top", "/dev/zero")
    assert "holds no profile" in refusal("top", tmp_path)


@pytest.mark.parametrize("pack", ["cat", "gzip", "zstd"])
def test_compressed_files_and_streams_read_like_plain_ones(large, tmp_path, pack):
    packed = tool(pack, input=large.read_bytes(), text=False)
    twice = tmp_path / "twice"
    twice.write_bytes(packed + packed)
    total = report("top", large, "-n", 1)["total"]
    assert json.loads(profkit("top", "-", "--format", "json", "-n", 1, input=packed))["total"] == total
    assert report("top", twice, "-n", 1)["total"] == 2 * total


def test_data_that_expands_without_end_is_refused(tmp_path):
    block = tool("zstd", "-19", input=b"main;f 1\n" * 10**6, text=False)
    (tmp_path / "bomb").write_bytes(block * 5000)
    assert "limit" in refusal("top", tmp_path / "bomb")


@pytest.mark.parametrize("ending, unpack", [("gz", "gzip"), ("zst", "zstd")])
def test_an_output_is_compressed_by_its_name(large, tmp_path, ending, unpack):
    profkit("top", large, "-o", tmp_path / f"top.csv.{ending}")
    assert tool(unpack, "-dc", tmp_path / f"top.csv.{ending}") == profkit("top", large, "--format", "csv")


def test_an_output_that_is_an_input_is_refused(stacks, tmp_path):
    (tmp_path / "link.folded").symlink_to(stacks)
    assert "also an input" in refusal("convert", stacks, "-o", tmp_path / "link.folded")
    assert costs(stacks) == {"f": 3, "main": 1}


def test_a_full_disk_leaves_the_old_output(large, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("old")
    small = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))  # noqa: E731
    assert "cannot write" in refusal("convert", large, "-o", output, preexec_fn=small)
    assert os.listdir(tmp_path) == ["out.csv"] and output.read_text() == "old"
    assert "No space left" in refusal("top", large, "-o", "/dev/full")


def test_an_interrupt_leaves_the_old_output(tmp_path):
    # Few bytes of input, and some gigabytes of rows to write.
    name = "f" * 900000
    data = tmp_path / "in" / "long"
    callgrind(data, f"fn={name}\n" + "".join(f"{line} 1\n" for line in range(1, 5000)))
    output = tmp_path / "out.csv.gz"
    output.write_text("old")
    with subprocess.Popen([PROFKIT, "convert", data, "-o", output]) as process:
        while len(os.listdir(tmp_path)) < 3 and process.poll() is None:
            time.sleep(0.005)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert sorted(os.listdir(tmp_path)) == ["in", "out.csv.gz"] and output.read_text() == "old"


def test_a_replaced_output_keeps_its_link_and_permissions(stacks, tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(mode=0o640)
    link.symlink_to(real)
    profkit("top", stacks, "-o", link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640 and real.read_text().startswith("function,")


def test_a_closed_pipe_ends_quietly(large):
    with subprocess.Popen(
        [PROFKIT, "top", large, "-n", "0"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.unsanitized
def test_running_out_of_memory_is_an_error_like_any_other(tmp_path):
    many = folded(tmp_path / "many", {f"main;{'x' * 200}{i}": 1 for i in range(150000)})
    little = lambda: resource.setrlimit(resource.RLIMIT_DATA, (16 << 20, 16 << 20))  # noqa: E731
    assert "out of memory" in refusal("top", many, preexec_fn=little)


def test_progress_shows_on_a_terminal_after_a_second_and_is_erased(tmp_path):
    os.mkfifo(tmp_path / "slow")
    with subprocess.Popen(["sh", "-c", "exec >slow; sleep 1.6; echo 'main;f 3'"], cwd=tmp_path):
        shown = on_terminal("top", tmp_path / "slow", env={"NO_COLOR": "1"})
    progress, _, result = shown.rpartition("\r\x1b[K")
    assert "profkit: " in progress and result.startswith("samples: 3")


NAMES = [
    b"Map<int, long>::get",
    b'operator"" _km',
    b"=cmd|' /c calc'!A0",
    b"-[View draw]",
    b"@home",
    b"a|b`c*",
    b"</script><b>",
    b"bell\x07\x1b[31m",
    b"cut\xe2\x82",
    "caf\u00e9 \u202e".encode(),
]


@pytest.fixture
def hostile(tmp_path):
    path = tmp_path / "hostile"
    path.write_bytes(b"events: Ir\n" + b"".join(b"fn=%s\n1 %d\n" % (name, 99 - i) for i, name in enumerate(NAMES)))
    return path


def test_names_come_back_from_json(hostile):
    found = [row["function"].replace("\ufffd\ufffd", "\ufffd") for row in report("top", hostile)["rows"]]
    assert found == [name.decode(errors="replace") for name in NAMES]


@pytest.mark.parametrize("command", [["top", "--format", "csv"], ["convert", "--to", "csv"]])
def test_no_name_shifts_a_column_or_runs_as_a_formula(hostile, command):
    rows = list(csv.DictReader(io.StringIO(profkit(*command, hostile)), strict=True))
    assert all(None not in row and None not in row.values() for row in rows)
    assert [row["function"] for row in rows[:5]] == [
        "Map<int, long>::get",
        'operator"" _km',
        "'=cmd|' /c calc'!A0",
        "'-[View draw]",
        "'@home",
    ]
    assert ",@home," in "," + profkit(*command, hostile, "--raw-names").replace("\n", ",")


@pytest.mark.parametrize("format", ["text", "markdown", "csv"])
def test_no_name_reaches_a_terminal_as_a_control(hostile, format):
    text = profkit("top", hostile, "--format", format)
    assert "x1b" in text and not any(control in text for control in "\x07\x1b\u202e")


def test_names_stay_text_in_rendered_markdown(hostile):
    page = tool(
        "cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", input=profkit("top", hostile, "--format", "markdown")
    )
    assert page.count("<tr>") == len(NAMES) + 1
    assert "&lt;/script&gt;&lt;b&gt;" in page and "a|b`c*" in page and "<b>" not in page and "<em>" not in page


def test_csv_has_the_columns_of_json_and_an_excel_form(stacks):
    plain = profkit("top", stacks, "--format", "csv", text=False, env={"LC_ALL": "de_DE.UTF-8"})
    assert plain.split(b"\r\n")[0].decode().split(",") == list(report("top", stacks)["rows"][0])
    thirds = folded(stacks, {"a;f": 1, "a": 2})
    excel = profkit("top", thirds, "--excel", "--decimal-mark", ",")
    assert excel.startswith("\ufefffunction;symbol;") and ";66,6667;" in excel


def test_a_sample_is_a_row_of_csv(tmp_path):
    rows = list(csv.DictReader(io.StringIO(profkit("convert", two_processes(tmp_path / "p"), "--to", "csv"))))
    assert len(rows) == 17
    assert rows[16] == dict(
        time="16000000",
        cpu="1",
        pid="20",
        process="tool",
        tid="20",
        thread="tool",
        event="cpu-clock",
        weight="1000000",
        samples="1",
        function="libz.so.1+0x100",
        module="libz.so.1",
        file="",
        line="",
        stack="tool+0x204;libz.so.1+0x100",
    )


def test_colour_is_for_terminals_only(stacks):
    assert "\x1b[" in on_terminal("top", stacks)
    assert "\x1b[" not in on_terminal("top", stacks, env={"NO_COLOR": "1"}) + profkit("top", stacks)


def test_long_names_fit_the_terminal_and_stay_distinct(tmp_path):
    long = "std::_Rb_tree<std::pair<int, {}>, std::allocator<long> >::_M_insert_unique(std::pair<int, long> const&)"
    path = folded(tmp_path / "long", {f"main;{long.format(kind)}": 5 for kind in ("char", "short", "double")})
    lines = on_terminal("top", path, "--self", width=60, env={"NO_COLOR": "1"}).splitlines()
    names = [line[line.index("std::"):] for line in lines if "std::" in line]
    assert max(map(len, lines)) <= 60 and len(set(names)) == 3 and all("insert_unique" in name for name in names)


def test_quiet_keeps_only_errors(tmp_path):
    path = two_processes(tmp_path / "p")
    assert attempt("top", path).stderr.count("libz.so.1:") == 1
    assert attempt("top", path, "--quiet").stderr == ""


def test_the_manual_page_and_the_completion_work(tmp_path):
    need("groff")
    page = subprocess.run(
        ["groff", "-man", "-Tascii", "-ww", "-P-cbou"], input=profkit("--man-page"), text=True, capture_output=True
    )
    assert page.stderr == "" and "COMMANDS" in page.stdout and "--no-idle" in page.stdout
    script = (
        profkit("--bash-completion")
        + """
        try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _profkit profkit "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"; }
        try profkit c; try profkit tree --bo; try profkit top --by mo; try profkit top --exe ''"""
    )
    assert tool("bash", "-c", script).splitlines() == ["calls cpus convert check", "--bottom-up", "module", ""]


def test_convert_names_the_neighbours_that_kcachegrind_would_add(stacks, tmp_path):
    convert = ("convert", stacks, "-o", tmp_path / "callgrind.out.app")
    assert attempt(*convert).stderr == attempt(*convert).stderr == ""
    for name in ("callgrind.out.app2", "callgrind.out.app.old", "callgrind.out.ap"):
        (tmp_path / name).touch()
    assert "KCachegrind will add callgrind.out.app.old and 1 more" in attempt(*convert).stderr


def test_a_narrow_terminal_drops_lesser_columns_and_wraps_at_words(tmp_path):
    name = "void std::__introsort_loop<int*, long, std::less<int> >(int*, int*, long, std::less<int>)"
    body = "ob=libsomething.so.1\nfn=main\n1 5\ncfn={0}\ncalls=1000000 1\n2 {1}\nfn={0}\n1 {1}"
    base, new = (callgrind(tmp_path / str(factor), body.format(name, factor * 10**11)) for factor in (1, 2))
    capture = two_processes(tmp_path / "p")
    for command in (["top", new], ["check", new, "--baseline", base], ["top", capture, "--by", "module,process"]):
        shown = on_terminal(*command, "--quiet", env={"NO_COLOR": "1"})
        assert max(map(len, shown.splitlines())) <= 80, shown
        assert "libz.so.1" in shown if capture in command else "introsort_loop" in shown, shown


def test_coverage_in_a_folder_does_not_hide_its_recordings(tmp_path):
    unit = next((DATA / "gcov").rglob("*.gcda"))
    for path in (unit, unit.with_suffix(".gcno")):
        shutil.copy(path, tmp_path)
    two_processes(tmp_path / "perf.data")
    assert "perf.data" in refusal("top", tmp_path)
    assert report("top", tmp_path, "--from", "gcov")["event"] == "executions"


@pytest.mark.threads
@pytest.mark.parametrize("ending", ["", ".gz", ".zst"])
def test_a_long_output_is_whole_or_absent_for_any_number_of_jobs(tmp_path, ending):
    source, result = tmp_path / "long.folded", tmp_path / f"result.folded{ending}"
    lines = {f"main;{random.Random(number).randbytes(500).hex()} 1" for number in range(9000)}
    source.write_text("\n".join(lines) + "\n")
    written = set()
    for jobs in 1, 2:
        profkit("convert", source, "-o", result, "--jobs", jobs)
        written.add(result.read_bytes())
    assert len(written) == 1
    assert set(tool("zstdcat", "-f", result).splitlines()) == lines

    result.unlink()
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))  # noqa: E731
    assert "make room" in refusal("convert", source, "-o", result, "--jobs", 2, preexec_fn=limit)
    assert list(tmp_path.iterdir()) == [source]
