"""Each view of the wide capture, beside plain `top`."""
import captures
from harness import PROFKIT

VIEWS = [
    "info",
    "top --by module",
    "top --by class",
    "top --by process,module --matrix",
    "top --by thread,function",
    "top --by cpu",
    "top --by address",
    "top --focus runtime.mallocgc",
    "top --hide ^runtime",
    "top --rename ^cmd/compile/internal/=",
    "top --time 1..20",
    "tree",
    "tree --bottom-up",
    "cpus",
    "calls",
    "annotate",
]


def run(bench):
    if not bench.has("perf", "go"):
        return
    wide = captures.wide(bench)
    # The last two load line tables, which `top --by line` does too.
    for view in VIEWS:
        peer = "top --by line" if view in ("calls", "annotate") else "top"
        bench.compare(
            f"wide: `{view}`", [*view.split(), wide], [PROFKIT, *peer.split(), wide], f"profkit {peer}", speed=0.5
        )
