"""Text reports of other tools. No peer reads them all, so each is timed beside md5sum, which only touches the bytes."""
import random

FUNCTIONS = 20000


def name(number):
    return f"engine::Module{number % 97}::Table<int, long>::operation_{number}(char const*, unsigned long)"


def levels(chance, rows):
    """The depths of a tree's rows, in preorder."""
    level = 0
    for _ in range(rows):
        level = min(level + 1, 40) if chance.random() < 0.6 or level < 3 else level - chance.randrange(3)
        yield level


def gprof(chance, count):
    yield "Flat profile:\n\n  %   cumulative   self   self   total\n"
    yield " time   seconds   seconds    calls   s/call   s/call  name\n"
    for number in range(1, count + 1):
        yield f"  0.01 {number / 100:9.2f}     0.01        4     0.00     0.00  {name(number)}\n"
    yield "\nindex % time    self  children    called     name\n"
    for number in range(1, count + 1):
        def relatives(sign):
            others = (number + sign * step for step in (1, 7, 61, 509))
            return [f"{0:20.2f}    0.01       1/4           {name(n)} [{n}]\n" for n in others if 0 < n <= count]
        yield from relatives(-1)
        yield f"[{number}]     0.1    0.01    0.04       4         {name(number)} [{number}]\n"
        yield from relatives(1)
        yield "-" * 47 + "\n"


def vtune(chance, rows):
    yield "Function Stack,CPU Time:Self,Module\nTotal,0.0,[Unknown]\n"
    for level in levels(chance, rows):
        seconds = chance.choice([0, 0, chance.random()])
        yield f'{" " * level}"{name(chance.randrange(FUNCTIONS))}",{seconds:.6f},engine.so\n'


def visual_studio(chance, rows):
    yield 'Level,Function Name,Number of Calls,Elapsed Exclusive Time,Module Name,\n0,"engine.exe",0,0.00,"",\n'
    for level in levels(chance, rows):
        calls = chance.randrange(1, 10**6)
        yield f'{level},"{name(chance.randrange(FUNCTIONS))}","{calls:,}","{calls / 7:,.2f}","engine.exe",\n'


def perfview(chance, samples):
    yield "<StackWindow>\n <StackSource>\n  <Frames>\n"
    for number in range(FUNCTIONS):
        yield f'   <Frame ID="{number}">engine!{name(number).replace("<", "&lt;")}</Frame>\n'
    yield "  </Frames>\n  <Stacks>\n"
    last = {0: -1}
    for number, level in enumerate(levels(chance, samples // 2)):
        yield f'   <Stack ID="{number}" CallerID="{last[level - 1]}" FrameID="{chance.randrange(FUNCTIONS)}" />\n'
        last[level] = number
    yield "  </Stacks>\n  <Samples>\n"
    for number in range(samples):
        yield f'   <Sample ID="{number}" Time="{number}.125" StackID="{chance.randrange(samples // 2)}" />\n'
    yield "  </Samples>\n </StackSource>\n</StackWindow>\n"


def xperf(chance, samples):
    yield ("BeginHeader\nSampledProfile, TimeStamp, Process Name ( PID), ThreadID, PrgrmCtr, CPU, "
           "ThreadStartImage!Function, Image!Function, Count, SampledProfile type\n"
           "Stack, TimeStamp, ThreadID, No., Address, Image!Function\nEndHeader\n")
    stacks = [[(f"0x{n * 64:016x}", f"engine.exe!{name(n)}") for n in chance.sample(range(FUNCTIONS), 16)]
              for _ in range(5000)]
    for number in range(samples):
        time, tid, stack = number * 1000, 100 + number % 8, chance.choice(stacks)
        yield (f"         SampledProfile, {time:10},       engine.exe ( 288), {tid:10}, {stack[0][0]}, {number % 4:3}, "
               f"engine.exe!start, {stack[0][1]},     1, Unbatched\n")
        for depth, (address, frame) in enumerate(stack, 1):
            yield f"                  Stack, {time:10}, {tid:10}, {depth:3}, {address}, {frame}\n"


# The generator, its usual size, and how many times as long as md5sum it may take before it counts as a regression.
KINDS = [(gprof, 10000, 3), (vtune, 50000, 10), (visual_studio, 50000, 15), (perfview, 50000, 30), (xperf, 5000, 4)]


def run(bench):
    for generate, usual, slowdown in KINDS:
        for size in (usual, usual * 10):
            def make(path):
                with open(path, "w") as file:
                    file.writelines(generate(random.Random(size), size))
            path = bench.input(f"{generate.__name__}-{size}.txt", make)
            title = f"top, {generate.__name__.replace('_', ' ')} report of {path.stat().st_size / 1e6:.0f} MB"
            bench.compare(title, ["top", path], ["md5sum", path], speed=round(1 / slowdown, 2))
