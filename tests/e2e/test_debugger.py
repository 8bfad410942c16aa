# SPDX-License-Identifier: GPL-2.0-or-later
"""Our stacks beside gdb's backtraces, at the same stops.  TALLY_STOPS says how many of each."""
import json
import os
import platform
import re
import subprocess
import unittest

from harness import SOURCE, Case, compiled, output

STOPS = int(os.environ.get("TALLY_STOPS", 150))


def stacks_by_pid(raw):
    """From "pprof -raw": lists of a path and an address, which is None for "[cut short]"."""
    samples, locations, mappings = re.split(r"(?m)^(?:Locations|Mappings)$", raw)
    paths = dict(re.findall(r"(?m)^(\d+): \S+ (\S+)", mappings))
    places = {number: (paths[mapping], int(address, 16)) for number, address, mapping in
              re.findall(r"(?m)^ *(\d+): (0x\w+) M=(\d+) (?!\[cut short)", locations)}
    return {pid: [places.get(number) for number in numbers.split()]
            for numbers, pid in re.findall(r"(?m): ([\d ]+)\n.*\bpid:\[(\d+)\]", samples)}


@unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")
class BesideGdb(Case):
    def compare(self, *command):
        output("gdb", "-batch", "-nx", "-x", SOURCE / "tests/support/gdb_stops.py", "--args",
               *command, cwd=self.dir, env={**self.env, "STOPS": str(STOPS)},
               stderr=subprocess.STDOUT)
        theirs = json.loads((self.dir / "backtraces").read_text())
        self.replay([], "--callgraph=1024", "--separate=thread")
        self.report("--format=pprof", "-o", "profile")
        ours = stacks_by_pid(output("go", "tool", "pprof", "-raw", self.dir / "profile",
                                    stderr=subprocess.DEVNULL))
        self.assertEqual(ours.keys(), theirs.keys())
        self.assertGreater(len(ours), STOPS / 15)  # on a busy host, fewer fit in a short run
        for pid, stack in ours.items():
            frames = [frame for frame in stack if frame]
            self.assertLessEqual(len(frames), len(theirs[pid]), (frames, theirs[pid]))
            for (path, address), (their_path, their_address) in zip(frames, theirs[pid]):
                self.assertIn((path, their_address - address), [(their_path, 0), (their_path, 1)])
            if all(stack):
                self.assertEqual(len(frames), len(theirs[pid]))
        whole = sum(map(all, ours.values()))
        print(f"     {len(ours)} stops, {whole} whole, {sum(map(len, ours.values()))} frames")
        self.assertGreater(whole, 0.9 * len(ours))

    def test_python(self):
        self.compare("/usr/bin/python3", "-c", "import json, re, zlib\nwhile True: zlib.compress("
                     "re.sub(r'\\d', 'x', json.dumps({'a': list(range(99))})).encode())")

    def test_the_cxx_compiler(self):
        output("g++", "-E", "-o", self.dir / "all.ii", SOURCE / "tests/bench/workload.cc")
        self.compare(output("g++", "-print-prog-name=cc1plus").strip(), "-quiet", "-O2", "all.ii")

    def test_signals_alloca_and_realigned_frames(self):
        self.compare(compiled("stacks.c", "-O2", "-pthread"), str(STOPS // 3),
                     "libc", "plt", "signals", "edges", "alloca", "realigned")
