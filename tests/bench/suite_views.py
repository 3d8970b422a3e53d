"""Each view of the wide capture, beside plain `top`."""
import captures
from harness import PROFKIT

VIEWS = """info, top --by module, top --by class, top --by process,module --matrix, top --by thread,function,
    top --by cpu, top --by address, top --focus runtime.mallocgc, top --hide ^runtime,
    top --rename ^cmd/compile/internal/=, top --time 1..20, tree, tree --bottom-up, calls, cpus"""


def beside(bench, name, path, view, plain):
    peer = [PROFKIT, *plain.split(), path]
    bench.compare(f"{name}: `{view}`", [*view.split(), path], peer, f"profkit {plain}", speed=0.5)


def run(bench):
    if bench.has("perf", "go"):
        for view in " ".join(VIEWS.split()).split(", "):
            beside(bench, "wide", captures.wide(bench), view, "top")
    # Go's own programs have no line tables.
    if bench.has("perf", "python3-dbg"):
        beside(bench, "DWARF", captures.dwarf(bench), "annotate", "top --by line")
