#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""waits.py [ROUNDS]: what recording waits with stacks takes off pgbench's throughput, beside perf.

Each run is held against those with no tool before and after it, and each figure is a median.  The
usual script writes; the one that only reads keeps every CPU busy, and switches far more often.
"""
import glob
import os
import re
import signal
import statistics
import subprocess
import sys
import time

from measure import BUILD, Tally

TARGET, SECONDS = 5, 2
BIN = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]
USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)


def main(rounds):
    tally = Tally()
    tally.home.chmod(0o777)
    tally.env.update(PGDATA=f"{tally.home}/db", PGHOST=str(tally.home), PGDATABASE="postgres")
    options = dict(env=tally.env, cwd=tally.home, text=True)

    def run(tool, *args):
        return subprocess.run([*USER, f"{BIN}/{tool}", *args], check=True, capture_output=True,
                              **options).stdout

    def throughput(script, *recorder):
        tool = recorder and subprocess.Popen(recorder, stderr=subprocess.DEVNULL, **options)
        time.sleep(0.5)
        printed = run("pgbench", "-b", script, "-n", "-c", "4", "-T", str(SECONDS))
        if tool:
            tool.send_signal(signal.SIGINT)
            tool.wait()
        return float(re.search(r"tps = ([\d.]+)", printed)[1])

    worst = 0
    run("initdb", "--no-sync")
    run("pg_ctl", "-l", "log", "-o", f"-k {tally.home} -h ''", "start")
    try:
        run("pgbench", "-i", "-s", "4")
        pid = (tally.home / "db/postmaster.pid").read_text().split()[0]
        common = [BUILD / "tallyctl", "--callgraph=127", f"--pid={pid}", "--children"]
        tools = {"Tally": [*common, "--off-cpu"], "Tally, CPU only": common,
                 "perf": ["perf", "record", "-e", "context-switches", "-c", "1", "--call-graph",
                          "dwarf", "-o", "/dev/null", "-p", pid]}
        for script in "tpcb-like", "select-only":
            losses = {name: [] for name in tools}
            before = throughput(script)
            for _ in range(rounds):
                for name, recorder in tools.items():
                    recorded, plain = throughput(script, *recorder), throughput(script)
                    losses[name].append(100 * (1 - 2 * recorded / (before + plain)))
                    before = plain
            print(f"{script}: about {plain:.0f} transactions a second")
            for name, values in losses.items():
                print(f"  {name}: {statistics.median(values):.1f}% less, from {min(values):.1f}% "
                      f"to {max(values):.1f}%")
            worst = max(worst, statistics.median(losses["Tally"]))
    finally:
        run("pg_ctl", "stop")
        tally.close()
    return worst > TARGET


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 7))
