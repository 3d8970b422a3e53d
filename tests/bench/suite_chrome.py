"""Writing Chrome trace JSON."""
from captures import deep, wide
from harness import FOLDER, PROFKIT


def run(bench):
    if not bench.has("perf"):
        return
    for name, needed, make in ("wide", "go", wide), ("deep", "node", deep):
        if not bench.has(needed):
            continue
        path = make(bench)
        # Each pair writes to the same kind of place: perf's text is discarded, and samply needs a file.
        discarded = ["convert", path, "--to", "chrome"]
        _, mb = bench.compare(f"convert the {name} capture to Chrome JSON, discarded", discarded,
                              ["perf", "script", "--no-inline", "-i", path], "perf script --no-inline", speed=5)
        # The deep capture's trace is a gigabyte of recursive frames, which samply's own format
        # stores once each, and writing that takes longer than all of samply's run.
        if bench.has("samply"):
            bench.compare(f"convert the {name} capture to a Chrome JSON file", ["convert", path, "-o", "chrome.json"],
                          ["samply", "import", "--save-only", "-o", "samply.json", path], "samply import",
                          speed=3 if name == "wide" else 2)
            (FOLDER / "chrome.json").unlink()
        _, least_mb = bench.measure([PROFKIT, *discarded, "--min-duration", "5ms"])
        bench.claim(f"Chrome JSON of the {name} capture: memory for all slices against those of 5 ms or more",
                    f"{mb / least_mb:.2f}x", "at most 1.1x", mb <= 1.1 * least_mb)
