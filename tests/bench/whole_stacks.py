#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""whole_stacks.py [JOB...]: the share of whole stacks on real programs, beside perf's.

Tally unwinds in its default way, and perf copies 64 kB of each stack.  perf does not say whether a
stack is whole, so one of its stacks counts if it ends in the C library's start-up code, in an
entry's name or in the first 64 bytes of a program's entry point.
"""
import collections
import functools
import glob
import os
import re
import shutil
import subprocess
import sys

from measure import SOURCE, Perf, Tally

HZ, TARGET = 499, 99.5
ENTRIES = re.compile(r"_start|_dl_start_user|_*clone3?|ret_from_fork\w*|"
                     r"__libc_start_\w*main.*|start_thread|"
                     r"runtime\.(goexit|mstart|rt0_go|mcall|morestack)\b.*")
SCRIPT = ("let n=0;for(const end=Date.now()+3000;Date.now()<end;){const a=[];"
          "for(let i=0;i<2e4;i++)a.push({k:'k'+i*7%1000,v:i});a.sort((x,y)=>x.k<y.k?-1:1);"
          "n+=JSON.parse(JSON.stringify(a)).length;"
          "if(globalThis.document){document.body.innerHTML=a.slice(0,500).map(x=>`<p>${x.k}`)"
          ".join('');n+=document.body.offsetHeight}}")


def postgresql(home):
    """The server and pgbench, over a socket in a folder of their own."""
    folder = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)
    control = f"{folder}/pg_ctl -D db -s -o '-k {home} -h \"\"' -l log"
    home.chmod(0o777)
    subprocess.run([*user, "sh", "-c", f"{folder}/initdb -N db && {control} start && "
                    f"{folder}/pgbench -h {home} -i postgres; {control} stop"], cwd=home,
                   check=True, capture_output=True)
    return [*user, "sh", "-c", f"{control} start && {folder}/pgbench -h {home} -c 2 -T 3 postgres; "
            f"{control} stop"]


def go_server(home):
    subprocess.run(["go", "build", "-o", home / "server", SOURCE / "tests/bench/http.go"],
                   env={**os.environ, "GO111MODULE": "off"}, check=True)
    return [home / "server"]


def chromium(home):
    (home / "page.html").write_text(f"<body><script>{SCRIPT}</script>")
    return ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
            "--disable-background-networking", "--disable-component-update", "--disable-sync",
            *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={home}/browser",
            "--dump-dom", home / "page.html"]


JOBS = {
    "PostgreSQL": postgresql,
    "Python": lambda _: ["/usr/bin/python3", "-c", "import json, re\nfor i in range(400000): "
                         "re.sub(r'\\d', 'x', json.dumps({'a': [i] * 9}))"],
    "Go": go_server,
    "Node": lambda _: [shutil.which("node"), "-e", SCRIPT],
    "g++": lambda _: ["g++", "-O2", "-c", SOURCE / "tests/bench/workload.cc"],
    "Chromium": chromium,
}


@functools.lru_cache(maxsize=None)
def entry_offset(path):
    headers = subprocess.run(["readelf", "-lW", path], capture_output=True, text=True).stdout
    entry = int(next(iter(re.findall(r"Entry point (\w+)", headers)), "0"), 16)
    for offset, address, size in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", headers):
        if 0 <= entry - int(address, 16) < int(size, 16):
            return entry - int(address, 16) + int(offset, 16)
    return -64


def by_tally(tally, job):
    tally.run(*tally.recorder(HZ, False)[:2], "--callgraph=1024", "--run", "--", *job)
    if os.environ.get("TALLY_SHOW_CUTS"):
        tally.report("--format=folded", "--unnamed=split", "-o", "folded")
        cuts = collections.Counter()
        for stack, count in re.findall(r"(?m)^\[cut short\];(.*) (\d+)$",
                                       (tally.home / "folded").read_text()):
            cuts[stack.split(";")[0][:100]] += int(count)
        print(*cuts.most_common(12), sep="\n")
    facts = tally.facts()
    return facts["stacks"]["whole"], facts["recorded"]


def by_perf(perf, job):
    perf.run("perf", "record", "-e", "cpu-clock", "-F", HZ // 5, "-m", "8M", "-N",
             "--call-graph", "dwarf,65528", "--", *job)
    text = subprocess.run(["perf", "script", "-F", "ip,sym,dso", "--no-inline", "--no-demangle",
                           "--max-stack=1024"], cwd=perf.home, env=perf.env, check=True,
                          capture_output=True, text=True, errors="replace").stdout
    stacks = [re.findall(r"(?m)^\s*([0-9a-f]+) (.*) \((.*)\)$", stack)
              for stack in text.split("\n\n") if stack.strip()]
    ends = [next((frame for frame in reversed(stack) if frame[2] != "[unknown]"), ("0", "", ""))
            for stack in stacks]
    return sum(bool(ENTRIES.fullmatch(name)) or 0 <= int(at, 16) - entry_offset(path) < 64
               for at, name, path in ends), len(ends)


def main():
    missed = False
    for name in sys.argv[1:] or JOBS:
        shares = []
        for tool, measure in (Tally(), by_tally), (Perf(), by_perf):
            whole, count = measure(tool, JOBS[name](tool.home))
            tool.close()
            shares += [100 * whole / count, count]
        missed |= shares[0] < TARGET
        print("{:11} {:6.2f}% of {:5} whole; perf {:6.2f}% of {:5}".format(name, *shares),
              "MISSED" * (shares[0] < TARGET), flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
