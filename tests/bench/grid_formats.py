"""An input of each format at any scale, and the peer that comes nearest to each job. The usual scale is 100."""
import random
import sys
import zipfile

import captures
import suite_etw
import suite_gcov
import suite_pprof
import suite_reports
from harness import PROFKIT, ROOT, shell

sys.path.append(str(ROOT / "tests" / "cli"))
pprof_files = __import__("pprof_files")

LOADED_AT, PAGE = 0x555500000000, 4096


def perf_data(bench, scale):
    script = captures.program("deep.js", captures.DEEP_PROGRAM)
    node = f"node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null {script}"
    return captures.recording(bench, f"grid-{scale}.data", "-F 10000 -g --sample-cpu", f"{node} {scale / 100}")


def perf_peer(job, path):
    report = ["perf", "report", "--stdio", "--no-inline", "-i", path]
    return {
        "info": ("perf report --sort dso", [*report, "--no-children", "-g", "none", "--sort", "dso"]),
        "top": ("perf report", [*report, "--children", "-g", "none"]),
        "calls": ("perf report -g", [*report, "--children", "-g", "caller"]),
        "tree": ("perf report -g", [*report, "--children", "-g", "caller"]),
        "cpus": ("perf report --sort cpu", [*report, "--no-children", "-g", "none", "--sort", "cpu,comm,dso,sym"]),
        "diff": ("perf diff", ["perf", "diff", path, path]),
        "check": ("perf diff", ["perf", "diff", path, path]),
        "batch": ("perf report", [*report, "--children", "-g", "none"]),
    }.get(job, ("perf script", ["perf", "script", "--no-inline", "-i", path]))


def converted(ending):
    def make(bench, scale):
        source = pprof_file(bench, scale)
        return bench.input(f"grid-{scale}.{ending}", lambda path: shell(f"{PROFKIT} convert {source} -o {path}"))

    return make


def pprof_file(bench, scale):
    return bench.input(f"stacks-{scale * 200}.pb.gz", lambda path: suite_pprof.make_pprof(path, scale * 200))


def pprof_peer(job, path):
    option = {
        "info": "-comments",
        "top": "-top",
        "calls": "-tree",
        "callgrind": "-callgrind",
        "pprof": "-proto",
        "dot": "-dot",
        "folded": "-traces",
        "csv": "-raw",
        "diff": f"-top -diff_base={path}",
    }.get(job)
    return (
        (f"pprof {option.split()[0]}", [suite_pprof.pprof_program(), *option.split(), "-symbolize=none", path])
        if option
        else (None, None)
    )


def callgrind_file(bench, scale):
    code = "import " + ", ".join(
        ["os", "json", "decimal, argparse, asyncio, unittest"][: 1 + (scale > 10) + (scale > 100)]
    )
    options = "--dump-instr=yes --separate-callers=5" if scale > 100 else "--separate-callers=1" if scale > 10 else ""
    line = f"valgrind -q --tool=callgrind {options} --callgrind-out-file={{}} /usr/bin/python3 -c '{code}'"
    return bench.input(f"grid-{scale}.callgrind", lambda path: shell(line.format(path)))


def callgrind_peer(job, path):
    tree = ["--tree=both"] if job == "calls" else []
    return (
        ("callgrind_annotate", ["callgrind_annotate", "--auto=no", *tree, path])
        if job in ("top", "calls")
        else (None, None)
    )


def perf_text(bench, scale):
    source = perf_data(bench, scale)
    return bench.input(f"grid-{scale}.txt", lambda path: shell(f"perf script --no-inline -i {source} > {path}"))


def etl_file(bench, scale):
    return bench.input(f"steady-{scale // 5}-plain.etl", lambda path: suite_etw.write_capture(path, scale // 5))


def zipped_etl(bench, scale):
    source = etl_file(bench, scale)

    def make(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(source, source.name)

    return bench.input(source.name + ".zip", make)


def gmon_file(bench, scale):
    count = scale * 20
    folder = bench.input(f"gmon-{count}", lambda path: suite_gcov.make_program(path, count, "-g -pg", 10**8 // count))
    return folder / "gmon.out"


def gmon_peer(job, path):
    return ("gprof -b", ["gprof", "-b", path.parent / "program", path]) if job in ("top", "calls") else (None, None)


def gcov_folder(bench, scale):
    functions = scale // 2 * suite_gcov.FUNCTIONS_PER_UNIT
    return bench.input(f"gcov-{scale // 2}", lambda path: suite_gcov.make_program(path, functions, "--coverage", 20))


def gcov_peer(job, path):
    return (
        ("gcov --json-format", f"mkdir -p gcov-json && cd gcov-json && exec gcov --json-format {path}/*.gcda")
        if job in ("top", "annotate", "csv")
        else (None, None)
    )


def gcov_listings(name, option):
    def make(bench, scale):
        source = gcov_folder(bench, scale)
        line = f"mkdir -p {{0}} && cd {source} && gcov {option} *.gcda && mv *.gcov* {{0}}"
        return bench.input(f"{source.name}-{name}", lambda path: shell(line.format(path)))

    return make


def lcov_file(bench, scale):
    source = gcov_folder(bench, scale)
    return bench.input(f"{source.name}.info", lambda path: shell(f"lcov -q -c -d {source} -o {path}"))


def lcov_peer(job, path):
    return ("lcov --summary", ["lcov", "--summary", path]) if job == "info" else (None, None)


def memory_map(program):
    code = next(line.split() for line in shell(f"readelf -lW {program}").splitlines() if " R E " in line)
    offset, size = int(code[1], 16), int(code[4], 16)
    start, end = LOADED_AT + offset, LOADED_AT + offset + -(-size // PAGE) * PAGE
    return f"{start:08x}-{end:08x} r-xp {offset:08x} 08:01 7 {program}\n"


def gperftools_file(encode):
    """Random stacks in a real program, which both sides then name."""
    def make(bench, scale):
        program = gmon_file(bench, 100).with_name("program")

        def write(path):
            symbols = (line.split() for line in shell(f"nm {program}").splitlines() if " T f" in line)
            addresses = [LOADED_AT + int(address, 16) + 20 for address, _, _ in symbols]
            chance = random.Random(scale)
            stacks = [chance.choices(addresses, k=chance.randrange(2, 12)) for _ in range(scale * 100)]
            path.write_bytes(encode(stacks) + memory_map(program).encode())

        return bench.input(f"grid-{scale}.{encode.__name__}", write)

    return make


def cpu_profile(stacks):
    return pprof_files.cpu_profile([(1, stack) for stack in stacks])


def heap_profile(stacks):
    def counts(objects):
        return f"{objects}: {objects * 64} [{objects}: {objects * 64}] @"

    lines = "".join(f"{counts(1)} {' '.join(map(hex, stack))}\n" for stack in stacks)
    return f"heap profile: {counts(len(stacks))} heapprofile\n{lines}\nMAPPED_LIBRARIES:\n".encode()


def gperftools_peer(job, path):
    name, command = pprof_peer(job, path)
    return name, command and [word for word in command if word != "-symbolize=none"]


def report_file(generate, usual):
    def make(bench, scale):
        size = usual * scale // 100
        return bench.input(
            f"{generate.__name__}-{size}.txt",
            lambda path: path.write_text("".join(generate(random.Random(size), size))),
        )

    return make


# The maker of its inputs, its peers, and the commands that those inputs lack the data for.
FORMATS = {
    "perf": (perf_data, perf_peer, "annotate"),
    "etl": (etl_file, None, "annotate"),
    "zipped etl": (zipped_etl, None, "annotate"),
    "callgrind": (callgrind_file, callgrind_peer, "cpus"),
    "pprof": (pprof_file, pprof_peer, "cpus annotate"),
    "gperftools CPU": (gperftools_file(cpu_profile), gperftools_peer, "cpus"),
    "gperftools heap": (gperftools_file(heap_profile), gperftools_peer, "cpus"),
    "gmon": (gmon_file, gmon_peer, "cpus"),
    "gcov": (gcov_folder, gcov_peer, "cpus calls tree"),
    "gcov JSON": (gcov_listings("json", "--json-format"), None, "cpus calls tree"),
    "gcov text": (gcov_listings("text", ""), None, "cpus calls tree"),
    "lcov": (lcov_file, lcov_peer, "cpus calls tree"),
    "folded": (converted("folded"), None, "cpus annotate"),
    "perf script": (perf_text, None, "annotate"),
    **{
        generate.__name__.replace("_", " ") + " report": (report_file(generate, usual), None, "cpus annotate")
        for generate, usual, _ in suite_reports.KINDS
    },
}
