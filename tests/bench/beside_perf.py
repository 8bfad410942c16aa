#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Tally beside perf, on the same real jobs.  Arguments choose among the parts.

It fails if any target is missed.
"""
import os
import re
import shutil
import statistics
import sys
from contextlib import closing

from measure import BUILD, SOURCE, Perf, Tally, median

ROUNDS = 3
SECONDS = int(os.environ.get("TALLY_BENCH_SECONDS", 20))


def repeated(command):
    """For as many seconds as its argument says."""
    return ["bash", "-c", f"while ((SECONDS < $0)); do {command}; done"]


WORK = """import json, re, sys, time
while time.process_time() < float(sys.argv[1]):
    text = json.dumps({str(n): [n, n / 3] for n in range(5000)})
    sorted(re.findall(r"\\d+", text)), sum(len(key) for key in json.loads(text))"""
COMPILE = f"g++ -O2 -c -o /dev/null {SOURCE}/tests/bench/workload.cc"
JOBS = {"interpreter": ["python3-dbg", "-c", WORK], "compiler": repeated(COMPILE),
        "storm": repeated("ls / | wc -l; /bin/true")}
CACHES = ("first", slice(0, 1)), ("cached", slice(1, None))


missed = []


def judge(line, met):
    print(line, "" if met else "MISSED", flush=True)
    if not met:
        missed.append(line)


def row(measure, ours, theirs, unit, target):
    ratio = theirs / ours
    judge(f"{measure:44}{ours:10.4g} {unit:6}{theirs:10.4g} {unit:6} 1/{ratio:<8.4g}1/{target:<5}",
          ratio >= target)


def instructions():
    def each(*left_out):
        tally.run("sh", "-c", f"valgrind --tool=callgrind $* {BUILD}/tests/bench/ring count >&2",
                  "sh", *(f"--toggle-collect={name}" for name in ("measured_drain", *left_out)))
        return (max(map(int, re.findall(r"Collected : (\d+)", tally.said))) /
                int(re.search(r"(\d+) samples", tally.said)[1]))

    with closing(Tally()) as tally:
        counted = each("evict*")
        judge(f"instructions a sample: {counted:.1f} until counted, of at most 130; "
              f"{each():.1f} with the writing of evicted tables", counted <= 130)


def flat():
    for name, job in JOBS.items():
        with closing(Tally()) as tally, closing(Perf()) as perf:
            runs, reports = {tally: [], perf: []}, {tally: [], perf: []}
            for _ in range(1 + ROUNDS):
                for tool, args in (tally, ["-l"]), (perf, ["--sort", "sym"]):
                    runs[tool].append(tool.record([*job, SECONDS], 10000))
                    reports[tool].append(tool.report(*args))
            for which, part in CACHES:
                for what, costs in ("collector", runs), ("-l", reports):
                    row(f"{name}, {which}: {what} CPU", 1e3 * median(costs[tally][part]).cpu,
                        1e3 * median(costs[perf][part]).cpu, "ms", 10)
            tally.keeps_session = True
            again = median([tally.record([*job, SECONDS], 10000) for _ in range(ROUNDS)])
            row(f"{name}, same directory: collector CPU", 1e3 * again.cpu,
                1e3 * median(runs[perf][1:]).cpu, "ms", 10)
            ours, theirs = median(runs[tally]), median(runs[perf])
            row(f"{name}: collector memory", ours.peak_kb / 1024, theirs.peak_kb / 1024, "MiB", 6)
            row(f"{name}: disk", ours.disk / 1024, theirs.disk / 1024, "KiB", 50)
            print(f"  {ours.samples:.0f} samples against {theirs.samples:.0f}")


def lines():
    with closing(Tally()) as tally, closing(Perf()) as perf:
        costs = {}
        for tool, args in (tally, ["-l", "-d", "-g"]), (perf, ["--sort", "srcline"]):
            tool.record([*JOBS["interpreter"], 2], 10000)
            costs[tool] = [tool.report(*args) for _ in range(1 + ROUNDS)]
        for which, part in CACHES:
            row(f"-l -d -g, {which}: CPU", median(costs[tally][part]).cpu,
                median(costs[perf][part]).cpu, "s", 50)
        peak_mb = max(cost.peak_kb for cost in costs[tally]) * 1024 / 1e6
        judge(f"  in {peak_mb:.1f} MB, of at most 75", peak_mb <= 75)


def slowdown():
    """All CPU time for a fixed job, against that of the job alone just before."""
    with closing(Tally()) as tally, closing(Perf()) as perf:
        ratios = {tally: [], perf: []}
        for _ in range(3 * ROUNDS):
            alone = tally.run_alone(*COMPILE.split()).cpu
            for tool in ratios:
                ratios[tool].append(100 * (tool.record(COMPILE.split(), 997).all_cpu / alone - 1))
        for tool, values in ratios.items():
            print(f"slowdown under {type(tool).__name__}: {statistics.median(values):+.1f}% of "
                  f"{alone:.1f} s (from {min(values):+.1f} to {max(values):+.1f})")


def interruptions():
    """The two parts of a slowdown that can be measured on a noisy machine."""
    def share(tool):
        return float(re.search(r"interrupted (\S+)", tool.said)[1])

    job = [BUILD / "tests/bench/gaps", SECONDS // 2]
    with closing(Tally()) as tally, closing(Perf()) as perf:
        parts = {tally: [], perf: []}
        for _ in range(1 + ROUNDS):
            tally.run(*job)
            alone = share(tally)
            for tool in parts:
                run = tool.record(job, 997)
                parts[tool].append((share(tool) - alone, 100 * run.cpu / run.job_cpu))
        for tool, values in parts.items():
            print("under {}, {:.2f}% more goes to interrupts, and {:.2f}% to the tool".format(
                type(tool).__name__, *map(statistics.median, zip(*values[1:]))))
        ours, theirs = (statistics.median(map(sum, parts[tool][1:])) for tool in (tally, perf))
        judge(f"  together {ours:.2f}%, of at most perf's {theirs:.2f}%", ours <= theirs)


def one_round():
    """Dump, report and reset, with the collector's share."""
    with closing(Tally()) as tally:
        program = shutil.copy(shutil.which("python3-dbg"), tally.home)
        ctl, costs = BUILD / "tallyctl", []
        tally.run(ctl, "--start", f"--image={program}", "--separate=lib,kernel")
        try:
            for _ in range(1 + ROUNDS):
                tally.run(program, "-c", WORK, 1)
                before = tally.collector_cost().cpu
                tools = [tally.run_alone(ctl, "--dump"), tally.report("-l"),
                         tally.run_alone(ctl, "--reset")]
                costs.append(sum(cost.cpu for cost in tools) + tally.collector_cost().cpu - before)
        finally:
            tally.run(ctl, "--shutdown")
        for which, part in CACHES:
            spent_ms = 1e3 * statistics.median(costs[part])
            judge(f"one round, {which}: {spent_ms:.1f} ms, of at most 50", spent_ms <= 50)


def stacks():
    for name in "interpreter", "compiler":
        with closing(Tally()) as tally, closing(Perf()) as perf:
            runs = {tally: [], perf: []}
            for _ in range(1 + ROUNDS):
                for tool, args in (tally, ["-c"]), (perf, ["--no-inline"]):
                    run = tool.record([*JOBS[name], SECONDS // 2], 1000, stacks=True)
                    runs[tool].append(run._replace(cpu=run.cpu + tool.report(*args).cpu))
            for which, part in CACHES:
                ours, theirs = median(runs[tally][part]), median(runs[perf][part])
                row(f"stacks, {name}, {which}: CPU a sample", 1e6 * ours.cpu / ours.samples,
                    1e6 * theirs.cpu / theirs.samples, "us", 10)
            row(f"stacks, {name}: disk a sample", ours.disk / ours.samples,
                theirs.disk / theirs.samples, "B", 200)
            facts = tally.facts()
            whole = 100 * facts["stacks"]["whole"] / facts["recorded"]
            judge(f"  {whole:.2f}% of {facts['recorded']} stacks whole, of at least 99; "
                  f"{facts['lost']} samples lost", whole >= 99)


def main():
    if not shutil.which("perf"):
        sys.exit("perf is not installed, so there is nothing to compare with; install linux-perf")
    print(f"{'':44}{'Tally':>10}{'perf':>17}{'ratio':>13}{'target':>11}")
    for part in instructions, flat, lines, slowdown, interruptions, one_round, stacks:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
    if missed:
        sys.exit(f"targets missed: {len(missed)}")


if __name__ == "__main__":
    main()
