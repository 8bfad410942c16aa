#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Tally beside perf, on the same real jobs.  Arguments choose among the parts and jobs.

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


def chosen_jobs():
    return [job for job in JOBS.items() if job[0] in sys.argv] or JOBS.items()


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
        counted = each("batch_write_counts*")
        judge(f"instructions a sample: {counted:.1f} until counted, of at most 130; "
              f"{each():.1f} with the writing of evicted tables", counted <= 130)


def flat():
    for name, job in chosen_jobs():
        with closing(Tally()) as tally, closing(Perf()) as perf:
            runs, reports = {tally: [], perf: []}, {tally: [], perf: []}
            for _ in range(1 + ROUNDS):
                for tool, args in (tally, ["-l"]), (perf, ["--sort", "sym"]):
                    runs[tool].append(tool.record([*job, SECONDS], 10000))
                    reports[tool].append(tool.report(*args))
            for what, costs, targets in ("collector", runs, (10, 20)), ("-l", reports, (30, 30)):
                for (which, part), target in zip(CACHES, targets):
                    row(f"{name}, {which}: {what} CPU", 1e3 * median(costs[tally][part]).cpu,
                        1e3 * median(costs[perf][part]).cpu, "ms", target)
            ours, theirs = median(runs[tally]), median(runs[perf])
            row(f"{name}: memory", ours.peak_kb / 1024, theirs.peak_kb / 1024, "MiB", 6)
            row(f"{name}: disk", ours.disk / 1024, theirs.disk / 1024, "KiB", 40)
            print(f"  {ours.samples:.0f} samples against {theirs.samples:.0f}")
            if name == "interpreter":
                tally.options = ["--resolution=flush"]
                ours = tally.record([*job, SECONDS], 10000)
                row(f"{name}: disk, --resolution=flush", ours.disk / 1024, theirs.disk / 1024,
                    "KiB", 150)


def lines():
    with closing(Tally()) as tally, closing(Perf()) as perf:
        costs = {}
        for tool, args in (tally, ["-l", "-d", "-g"]), (perf, ["--sort", "srcline"]):
            tool.record([*JOBS["interpreter"], 2], 10000)
            costs[tool] = [tool.report(*args) for _ in range(1 + ROUNDS)]
        for which, part in CACHES:
            row(f"-l -d -g, {which}: CPU", median(costs[tally][part]).cpu,
                median(costs[perf][part]).cpu, "s", 200)
        peak_mb = max(cost.peak_kb for cost in costs[tally]) * 1024 / 1e6
        judge(f"  in {peak_mb:.1f} MB, of at most 75", peak_mb <= 75)


def slowdown():
    """By its two parts, which can be measured on a noisy machine: interrupts, and the tool."""
    def interrupted(tool):
        return float(re.search(r"interrupted (\S+)", tool.said)[1])

    job = [BUILD / "tests/bench/gaps", SECONDS // 2, 20]
    with closing(Tally()) as tally, closing(Tally()) as copying, closing(Perf()) as perf:
        copying.unwind = "copy"
        ways = {"Tally": (tally, False), "perf": (perf, False), "Tally with stacks": (tally, True),
                "Tally with --unwind=copy": (copying, True), "perf with stacks": (perf, True)}
        parts, timers = {way: [] for way in ways}, []
        for _ in range(ROUNDS):
            tally.run(*job)
            alone = interrupted(tally)
            tally.run(*job, 997)
            timers.append(interrupted(tally) - alone)
            for way, (tool, stacks) in ways.items():
                run = tool.record(job, 997, stacks)
                parts[way].append((interrupted(tool) - alone, 100 * run.cpu / run.job_cpu))
    timer = statistics.median(timers)
    print(f"slowdown by a timer that does nothing: {timer:.2f}%")
    for way, values in parts.items():
        print("slowdown by {}: {:.2f}% in interrupts, and {:.2f}% in the tool".format(
            way, *map(statistics.median, zip(*values))))
    for way, most in ("Tally", timer + 0.2), ("Tally with stacks", 2):
        total = statistics.median(map(sum, parts[way]))
        judge(f"  {way}: {total:.2f}%, of at most {most:.2f}%", total <= most)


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
    for name, job in chosen_jobs():
        with closing(Tally()) as tally, closing(Perf()) as perf:
            runs = {tally: [], perf: []}
            for _ in range(ROUNDS):
                for tool, args in (tally, ["-c"]), (perf, ["--no-inline"]):
                    run = tool.record([*job, SECONDS // 2], 1000, stacks=True)
                    runs[tool].append((run, tool.report(*args).cpu))
            (ours, our_report), (theirs, their_report) = (
                (median([run for run, _ in runs[tool]]),
                 statistics.median(report for _, report in runs[tool])) for tool in runs)
            row(f"stacks, {name}: CPU to record and report", 1e3 * (ours.cpu + our_report),
                1e3 * (theirs.cpu + their_report), "ms", 40)
            print(f"  of which the reports take {1e3 * our_report:.0f} and "
                  f"{1e3 * their_report:.0f} ms")
            row(f"stacks, {name}: memory", ours.peak_kb / 1024, theirs.peak_kb / 1024, "MiB", 3)
            row(f"stacks, {name}: disk", ours.disk / 1024, theirs.disk / 1024, "KiB", 200)
            facts = tally.facts()
            whole = 100 * facts["stacks"]["whole"] / facts["recorded"]
            judge(f"  {whole:.2f}% of {facts['recorded']} stacks whole, of at least 99; "
                  f"{facts['lost']} samples lost", whole >= 99)


def main():
    if not shutil.which("perf"):
        sys.exit("perf is not installed, so there is nothing to compare with; install linux-perf")
    print(f"{'':44}{'Tally':>10}{'perf':>17}{'ratio':>13}{'target':>11}")
    parts = [instructions, flat, lines, slowdown, one_round, stacks]
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part()
    if missed:
        sys.exit(f"targets missed: {len(missed)}")


if __name__ == "__main__":
    main()
