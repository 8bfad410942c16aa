#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Tally's static file beside Debian's perf, on a 32-bit ARM guest whose kernel has perf_events.

The guest's one CPU counts time in instructions.  The job is a fixed amount of Lua, so the time that
it takes more under a tool is all that the tool and its interrupts cost, start and end included.
"""
import re
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = str(HERE / "../board"), str(HERE / "../support")
from guest import Guest, part  # noqa: E402
from harness import BUILD, output  # noqa: E402
from measure import mapped_kb, size_of  # noqa: E402

TALLY, PERF = "tallyctl --event=TIMER", "perf record -N -e cpu-clock"
TOOLS = {"alone": "",
         "tally_flat": f"{TALLY} --frequency=1000 --run --",
         "perf_flat": f"{PERF} -c 1000000 --",
         "tally_stacks": f"{TALLY} --frequency=250 --callgraph=127 --run --",
         "perf_stacks": f"{PERF} -c 4000000 --call-graph dwarf --"}

# The job ends by copying the memory map of whichever collector watches it.
STEP = """
%s()
{
    cd "${TALLY_SESSION_DIR%%/*}"
    cat /proc/uptime
    %s sh -c 'lua5.4 /opt/workload.lua train >/dev/null
        for pid in $(pidof tallyd perf); do cat /proc/$pid/smaps; done >smaps'
    cat /proc/uptime
}
"""


def libraries_of(program, root):
    """Those that it needs, directly or not, by their names."""
    found, waiting = {}, [program]
    while waiting:
        for name in re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", waiting.pop())):
            if name not in found:
                found[name] = next(root.glob(f"**/lib/*-linux-*/{name}"))
                waiting.append(found[name])
    return found


class WithPerf(Guest):
    kernel, steps, musl = "arm-stock", " ".join(TOOLS), True
    cpus = "-icount shift=3,sleep=off -m 1024"
    complaints = "BUG:|Oops"

    @classmethod
    def install_programs(cls):
        root = part("perf-armel")
        cls.install_tools()
        cls.install_lua()
        cls.install(HERE / "workload.lua", "opt/workload.lua")
        cls.install(root / "usr/bin/perf", "usr/bin/perf")
        libraries = libraries_of(root / "usr/bin/perf", root)
        for name, path in libraries.items():
            cls.install(path, f"lib/arm-linux-gnueabi/{name}")
        cls.sizes = [sum(path.stat().st_size for path in paths) for paths in (
            [cls.root / "bin/tallyctl"], [root / "usr/bin/perf", *libraries.values()])]
        with open(cls.root / "steps.sh", "a") as steps:
            steps.writelines(STEP % tool for tool in TOOLS.items())


def main():
    WithPerf.setUpClass()
    print("to install: {} bytes for Tally, and {} for perf and its libraries".format(
        *WithPerf.sizes))
    seconds = {}
    for name in TOOLS:
        folder = WithPerf.out / name
        printed = (folder / "log").read_text(errors="replace")
        if (folder / "status").read_text() != "0\n":
            sys.exit(f"{name} failed:\n{printed[-2000:]}")
        began, ended = map(float, re.findall(r"(?m)^([\d.]+) [\d.]+$", printed))
        seconds[name] = ended - began
        disk = (size_of(folder / "session") if "tally" in name else
                sum(path.stat().st_size for path in folder.glob("perf.data")))
        print(f"{name}: {seconds[name]:.2f} s, {seconds[name] / seconds['alone'] - 1:+.1%}; "
              f"{mapped_kb((folder / 'smaps').read_text()) / 1024:.1f} MiB of memory; "
              f"{disk / 1024:.0f} KiB on disk; {printed.splitlines()[-2].strip()}")
    print(*re.findall(r"Stacks: .*", output(
        BUILD / "tallyreport", f"--session-dir={WithPerf.out}/tally_stacks/session")))


if __name__ == "__main__":
    main()
