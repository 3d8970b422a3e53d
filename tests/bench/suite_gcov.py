"""gmon.out against gprof, and build folders against gcov."""
import os
import random

from harness import shell

FUNCTIONS_PER_UNIT = 40


def function(name, callees):
    calls = "".join(f"\tif (depth)\n\t\tsum += {callee}(depth - 1);\n" for callee in callees)
    return (f"int {name}(int depth)\n{{\n\tint sum = 0;\n\tfor (int i = 0; i < turns; i++)\n"
            f"\t\tif (i % 3 && sum < 99) sum += i; else sum--;\n{calls}\treturn sum;\n}}\n")


def make_program(folder, count, options, turns):
    """Each function calls two later ones, and main calls them all."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(count)
    for first in range(0, count, FUNCTIONS_PER_UNIT):
        own = range(first, first + FUNCTIONS_PER_UNIT)
        callees = {n: [f"f{chance.randrange(n + 1, count)}" for _ in range(2) if n + 1 < count] for n in own}
        text = "extern int turns;\n" + "".join(f"int {callee}(int);\n" for n in own for callee in callees[n])
        (folder / f"u{first}.c").write_text(text + "".join(function(f"f{n}", callees[n]) for n in own))
    names = [f"f{n}" for n in range(count)]
    (folder / "main.c").write_text(
        "".join(f"int {name}(int);\n" for name in names) + f"int turns = {turns};\n"
        f"int (*all[])(int) = {{{', '.join(names)}}};\n"
        f"int main(void) {{ for (int i = 0; i < {count}; i++) all[i](2); }}\n")
    shell(f"cd {folder} && ls *.c | xargs -P {os.cpu_count()} -n 25 gcc -c {options} && "
          f"gcc {options} *.o -o program && rm -f *.o *.gcda && ./program")


def run(bench):
    # At the smallest sizes both programs spend most of their time starting.
    for count, speed in (200, 2), (2000, 2), (20000, 3):
        folder = bench.input(f"gmon-{count}", lambda path: make_program(path, count, "-g -pg", 10**8 // count))
        ours, peer = ["--exe", folder / "program", folder / "gmon.out"], [folder / "program", folder / "gmon.out"]
        bench.compare(f"gmon.out, {count:,} functions: `top -n 0`", ["top", "-n", 0, *ours], ["gprof", "-b", *peer],
                      "gprof -b", speed=speed)
        if count == 2000:
            bench.compare(f"gmon.out, {count:,} functions: `top --by line`", ["top", "--by", "line", "-n", 0, *ours],
                          ["gprof", "-b", "-l", "-p", *peer], "gprof -b -l -p")

    for units, speed in (5, 2), (50, 2), (500, 5):
        folder = bench.input(f"gcov-{units}",
                             lambda path: make_program(path, units * FUNCTIONS_PER_UNIT, "--coverage", 20))
        peer = f"mkdir -p gcov-json && cd gcov-json && exec gcov --json-format {folder}/*.gcda"
        bench.compare(f"gcov, {units} units: `top`", ["top", folder], peer, "gcov --json-format", speed=speed)
        bench.compare(f"gcov, {units} units: every line as JSON", ["top", "--by", "line", "--format", "json", folder],
                      peer, "gcov --json-format", speed=min(speed, 2))
