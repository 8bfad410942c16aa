#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""gate.py [ROUNDS]: how often --fail-over=10 cries wolf, and how often it finds a real regression.

The job is Python's, in the interpreter and in zlib.  zlib's CRC has a third of the time, and in
the slower job half as much data again.  Each round records the plain job twice and the slower one
once, five runs each, as a user's CI would.
"""
import subprocess
import sys
import time
import zlib

from measure import BUILD, Tally

JOB = """
import json, sys, zlib
rows = [{"id": i, "name": f"row {i * 7919 % 10007}"} for i in range(10000)]
data = bytes(1 << 20)
for _ in range(20):
    text = json.dumps(sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"]))
    zlib.compress(text.encode(), 1)
    for _ in range(int(sys.argv[1])):
        zlib.crc32(data)
"""


def seconds(function, *args):
    began = time.monotonic()
    function(*args)
    return time.monotonic() - began


def main(rounds):
    tally = Tally()
    job = [sys.executable, "-c", JOB]
    rest = min(seconds(tally.run, *job, 0) for _ in range(3))
    megabytes = 2 * round(rest / 80 / min(seconds(zlib.crc32, bytes(1 << 20)) for _ in range(20)))
    alarms = found = 0

    def record(name, amount):
        tally.run(BUILD / "tallyctl", "--repeat=5", "--run", "--", *job, amount)
        tally.run(BUILD / "tallyctl", f"--save={name}")

    def complaints(old, new):
        done = subprocess.run([BUILD / "tallyreport", "--diff=time", "--fail-over=10", "{",
                               f"session:{old}", "}", "{", f"session:{new}", "}"], env=tally.env,
                              capture_output=True, text=True)
        assert done.returncode in (0, 3), done.stderr
        return done.stderr if done.returncode else ""

    for i in range(rounds):
        for name, amount in ("a", megabytes), ("b", megabytes), ("c", megabytes * 3 // 2):
            record(f"{name}{i}", amount)
        wolf, slower = complaints(f"a{i}", f"b{i}"), complaints(f"b{i}", f"c{i}")
        alarms += bool(wolf)
        found += "crc32" in slower
        print(wolf, "" if "crc32" in slower else f"missed in round {i}\n", sep="", end="")
    print(f"{alarms} false alarms and {found} regressions found, in {rounds} comparisons each")
    tally.close()
    return 20 * alarms > rounds or 20 * found < 19 * rounds


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20))
