#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""scripts.py [PYTHON]: what the frames of a Python job cost, and whether they agree with py-spy's.

py-spy has to be on the PATH.  Each tool watches its own run of 8 s at 997 Hz.
"""
import collections
import csv
import re
import shutil
import statistics
import subprocess
import sys
from contextlib import closing

from measure import BUILD, Tally

ROUNDS, TARGET = 3, 50
WORK = """import argparse, difflib, fractions, inspect, io, pprint, textwrap, time, tokenize
text = inspect.getsource(argparse)
lines = text.splitlines()
while time.process_time() < 8:
    tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
    pprint.pformat([token[:3] for token in tokens[:1500]])
    list(difflib.ndiff(lines[:60], lines[300:360]))
    textwrap.fill(text[:30000]), sum(fractions.Fraction(1, n) for n in range(1, 1500))
"""


def by_tally(tally, job, way):
    cost = tally.run(BUILD / "tallyctl", "--callgraph=127", f"--unwind={way}", "--event=TIMER",
                     "--run", "--", BUILD / "tests/bench/timed", "job-cpu", *job)
    rows = subprocess.check_output([BUILD / "tallyreport", "-l", "--frames=script", "--format=csv"],
                                   env=tally.env, text=True, stderr=subprocess.DEVNULL)
    counts = collections.Counter()
    for row in csv.DictReader(rows.splitlines()):
        counts[row["symbol"].split(".")[-1]] += int(row["samples"])  # py-spy does not qualify
    return cost.cpu - float((tally.home / "job-cpu").read_text().split()[0]), counts


def by_spy(tally, job):
    with subprocess.Popen(job, cwd=tally.home) as child:
        cost = tally.run("py-spy", "record", "--nonblocking", "-r", 997, "-f", "raw", "-o", "spied",
                         "-p", child.pid)
    counts = collections.Counter()
    for name, count in re.findall(r"(?m)([^;\n]+) \([^;\n]*\) (\d+)$",
                                  (tally.home / "spied").read_text()):
        counts[name] += int(count)
    return cost.cpu, counts


def main(python):
    if not shutil.which("py-spy"):
        sys.exit("py-spy is not installed, so there is nothing to compare with")
    with closing(Tally()) as tally:
        job, costs = [python, "-c", WORK], collections.defaultdict(list)
        counts = collections.defaultdict(collections.Counter)
        by_tally(tally, [python, "-c", "sum(range(10**7))"], "copy")  # fills the caches
        for _ in range(ROUNDS):
            for way in "py-spy", "bpf", "copy":
                cost, found = by_spy(tally, job) if way == "py-spy" else by_tally(tally, job, way)
                costs[way].append(cost)
                counts[way] += found
    theirs, spied = statistics.median(costs["py-spy"]), counts["py-spy"]
    top = [name for name, _ in spied.most_common(10)]
    print(f"py-spy: {theirs:.2f} s of CPU")
    for way in "bpf", "copy":
        ours, own = statistics.median(costs[way]), counts[way]
        unread = own.pop("[no script]", 0)
        apart = max(abs(own[name] / own.total() - spied[name] / spied.total()) for name in top)
        print(f"{way}: {1e3 * ours:.0f} ms, 1/{theirs / ours:.0f}; "
              f"{len(set(top) & set(dict(own.most_common(10))))} of its top ten, within "
              f"{100 * apart:.1f} points; {100 * unread / (unread + own.total()):.1f}% no script")
    return theirs / statistics.median(costs["bpf"]) < TARGET


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if sys.argv[1:] else "/usr/bin/python3"))
