#!/usr/bin/env python3
"""Does anything grow faster than the data?  Each kind is replayed at two sizes."""
import random
import subprocess
import sys
from contextlib import closing

from measure import BUILD, Tally, median

TARGET = 11  # for ten times the data
PROGRAM = ["exec 1 x", "map 1 0x100000 0x10000000 0 /bench/program"]


def images(n):
    for i in range(200 * n):
        yield f"map 1 0x100000 0x200000 0 /bench/program{i}"
        yield from (f"user 1 1 {0x100000 + 4 * at:#x}" for at in range(100))


def addresses(n):
    return (f"user 1 1 {0x100000 + 4 * at:#x}" for at in range(100000 * n))


def stacks(n):
    chance = random.Random(1)
    for _ in range(10000 * n):
        yield "user-callers " + " ".join(hex(0x100004 + 8 * chance.randrange(8)) for _ in range(12))
        yield "user 1 1 0x100000"


def threads(n):
    for pid in range(2, 20000 * n):
        yield from (f"fork 1 1 {pid} {pid}", f"user {pid} {pid} 0x100000", f"exit {pid}")


def windows(n):
    return (f"user 1 1 {0x100000 + 4 * at:#x}" for at in range(100 * n))


def measure(kind, n):
    with closing(Tally()) as tally:
        def ctl(*args):
            subprocess.run([BUILD / "tallyctl", *args], env=tally.env, check=True,
                           stderr=subprocess.DEVNULL)

        settings = {stacks: ["--callgraph=32"], threads: ["--separate=thread"]}.get(kind, [])
        with open(tally.home / "stream", "w") as stream:
            print(*PROGRAM, sep="\n", file=stream, flush=True)
            ctl("--start", f"--replay={stream.name}", *settings)
            for line in kind(n):
                print(line, file=stream, flush=kind is windows)
                if kind is windows:
                    ctl("--dump")
        ctl("--dump")
        collector = tally.collector_cost()
        ctl("--shutdown")
        args = {stacks: "--format=folded", windows: "--timeline"}.get(kind, "-d --format=csv")
        report = median([tally.report(*args.split()) for _ in range(3)])
        return collector.cpu, collector.peak_kb, report.cpu, report.peak_kb


def main():
    print("Growth at ten times the data: collector CPU, memory; report CPU, memory")
    worst = 0
    for kind in images, addresses, stacks, threads, windows:
        ratios = [large / small for small, large in zip(measure(kind, 1), measure(kind, 10))]
        print(f"{kind.__name__:12}", *(f"{ratio:8.1f}" for ratio in ratios), flush=True)
        worst = max(worst, *ratios)
    return worst > TARGET


if __name__ == "__main__":
    sys.exit(main())
