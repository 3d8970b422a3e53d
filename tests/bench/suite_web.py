"""The flame graph and the HTML report."""
from captures import wide
from harness import FOLDER


def run(bench):
    if not bench.has("perf", "go"):
        return
    data = wide(bench)
    for target, speed in ("svg", 12), ("html", 4):
        output = FOLDER / f"wide.{target}"
        bench.compare(f"convert the wide capture to {target}", ["convert", data, "-o", output],
                      ["perf", "script", "--no-inline", "-i", data], "perf script --no-inline", speed=speed)
        megabytes = output.stat().st_size / 1e6
        bench.claim(f"size of that {target} file", f"{megabytes:.1f} MB", "10 MB", megabytes < 10)
