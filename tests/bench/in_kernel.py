#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""in_kernel.py [SECONDS]: memory and slowdown with stacks at 997 Hz, by each way and by perf.

Memory is the most that is resident, with ring buffers and all of BPF.  A slowdown is the time that
more interrupts take from a job that spins 20 calls deep, plus the tool's own CPU time.
"""
import re
import statistics
import sys
from contextlib import ExitStack, closing

from beside_perf import JOBS
from measure import BUILD, Perf, Tally

ROUNDS = 3


def interrupted(tool):
    return float(re.search(r"interrupted (\S+)", tool.said)[1])


def main(seconds):
    with ExitStack() as stack:
        tools = {name: stack.enter_context(closing(kind()))
                 for name, kind in (("bpf", Tally), ("copy", Tally), ("perf", Perf))}
        tools["bpf"].unwind, tools["copy"].unwind = "bpf", "copy"
        for tool in tools.values():
            tool.record(["ls", "-R", "/usr/share"], 997, stacks=True)  # fills its caches
        met = True
        for name, job in JOBS.items():
            runs = {way: tool.record([*job, seconds], 997, stacks=True)
                    for way, tool in tools.items()}
            print(f"{name}:", *(f"{way} {run.peak_kb / 1024:.1f} MiB and {1e3 * run.cpu:.0f} ms;"
                                for way, run in runs.items()), flush=True)
            for way in "bpf", "copy":
                facts = tools[way].facts()
                print(f"  {way}: {100 * facts['stacks']['whole'] / facts['recorded']:.2f}% whole, "
                      f"{facts['lost']} lost")
            met &= 3 * runs["bpf"].peak_kb < runs["perf"].peak_kb
        job, parts = [BUILD / "tests/bench/gaps", seconds, 20], {way: [] for way in tools}
        for _ in range(ROUNDS):
            tools["bpf"].run(*job)
            alone = interrupted(tools["bpf"])
            for way, tool in tools.items():
                run = tool.record(job, 997, stacks=True)
                parts[way].append((interrupted(tool) - alone, 100 * run.cpu / run.job_cpu))
        for way, values in parts.items():
            print("{}: {:.2f}% to interrupts, and {:.2f}% to the tool".format(
                way, *map(statistics.median, zip(*values))))
        return not (met and statistics.median(map(sum, parts["bpf"])) < 2)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10))
