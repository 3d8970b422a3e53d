"""What the viewers of callgrind files make of one: real KCachegrind and callgrind_annotate, and KCachegrind's sums."""
import graphlib
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections import Counter, defaultdict
from pathlib import Path

from support import need, tool


def loader_messages(path):
    """Loads the file in KCachegrind, without a screen, and gives what the loader says about it.

    KCachegrind never exits, and is as silent about a file that it does not recognise as about a good one. So the copy
    that it gets ends in a bad line, and the message about that line shows that all the others have been read.
    """
    need("kcachegrind", "dbus-run-session")
    with tempfile.TemporaryDirectory() as home:
        copy = Path(home, "profile.callgrind")
        copy.write_bytes(Path(path).read_bytes() + b"\nEND-MARK\n")
        env = {**os.environ, "HOME": home, "XDG_RUNTIME_DIR": home, "QT_QPA_PLATFORM": "offscreen"}
        with subprocess.Popen(["dbus-run-session", "--", "kcachegrind", copy], env=env, start_new_session=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace") as viewer:
            deadline = threading.Timer(120, os.killpg, [viewer.pid, signal.SIGKILL])
            deadline.start()
            said = []
            for line in viewer.stdout:
                if "END-MARK" in line:
                    deadline.cancel()
                    os.killpg(viewer.pid, signal.SIGKILL)
                    return [message for message in said if message.startswith("Loading")]
                said.append(line)
            deadline.cancel()
    raise AssertionError(f"KCachegrind did not read the file to its end: {said}")


def annotate_rows(path, *options):
    """The first column of callgrind_annotate's table, by (file, function)."""
    need("callgrind_annotate")
    done = subprocess.run(["callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no", *options, path],
                          capture_output=True, text=True, errors="replace", cwd="/")
    assert done.returncode == 0 and not done.stderr, done.stderr
    rows = {}
    for line in done.stdout.split("file:function\n")[1].splitlines():
        if found := re.fullmatch(r"\s*([\d,]+|\.)(?:\s+(?:[\d,]+|\.))*  (.*?):(.*?)(?: \[([^]]*)\])?", line):
            rows[found[2], found[3]] = int(found[1].replace(",", "").replace(".", "0"))
    return rows


def annotate_costs(path, *options):
    """The same by function, without the zeros. A function has a row for each file that was inlined into it."""
    sums = Counter()
    for (_, function), cost in annotate_rows(path, *options).items():
        sums[function] += cost
    return dict(+sums)


class Graph:
    """A file that profkit wrote, summed by KCachegrind's rules, since that program prints no numbers."""

    def __init__(self, path, column=0):
        self.self_cost = Counter()
        self.calls = defaultdict(lambda: [0, 0])  # count and cost, by caller and callee
        self.call_lines = Counter()  # cost, by caller, line and callee
        names, positions, function, callee, count = {}, 1, None, None, None
        for line in Path(path).read_text().split("\n"):
            if line.startswith("positions:"):
                positions = len(line.split()) - 1
            elif found := re.fullmatch(r"(c?)fn=\((\d+)\)(?: (.*))?", line):
                name = names.setdefault(found[2], found[3])
                function, callee = (function, name) if found[1] else (name, None)
            elif line.startswith("calls="):
                count = int(line[len("calls="):].split()[0])
                assert count > 0
            elif line[:1].isdigit():
                fields = line.split()
                cost = int(fields[positions + column])
                if count:
                    self.calls[function, callee][0] += count
                    self.calls[function, callee][1] += cost
                    self.call_lines[function, int(fields[positions - 1]), callee] += cost
                else:
                    self.self_cost[function] += cost
                count = None

    def inclusive(self):
        """The sum of the calls into a function; for one that nothing calls, its own cost and that of its calls."""
        callers = defaultdict(set)
        incoming, outgoing = Counter(), Counter(self.self_cost)
        for (caller, callee), (_, cost) in self.calls.items():
            incoming[callee] += cost if caller != callee else 0
            outgoing[caller] += cost if caller != callee else 0
            callers[callee] |= {caller} - {callee}
        graphlib.TopologicalSorter(callers).prepare()  # raises if there is a cycle, where other rules would hold
        return {name: cost for name, cost in {**outgoing, **incoming}.items() if cost}


def is_made_up(function):
    return function == "(all)" or function.endswith(("'cycle", "'caller"))


def real(costs):
    """Without the root and the stubs."""
    return {function: cost for function, cost in costs.items() if not is_made_up(function)}


def run_callgrind(output, options, *command):
    tool("valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={output}", *options.split(), *command)
    return output
