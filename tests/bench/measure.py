# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs Tally and perf on a job, and measures what each costs apart from the job."""
import collections
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("TALLY_BUILD", "build")).resolve()
SOURCE = Path(__file__).resolve().parents[2]

Cost = collections.namedtuple("Cost", "cpu peak_kb wall")
Recording = collections.namedtuple("Recording", "cpu peak_kb job_cpu all_cpu samples disk")


def peak_kb(pid):
    try:
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    except (OSError, TypeError):
        return 0


def mapped_kb(smaps):
    """What is resident, with the whole of each ring buffer."""
    return sum(int(size if "[perf_event]" in name else resident) for name, size, resident
               in re.findall(r"(?ms)^[0-9a-f]+-(.*?)^Size: +(\d+).*?^Rss: +(\d+)", smaps))


def whole_kb(pid):
    """The same for a running process, with its BPF maps and programs."""
    try:
        kb = mapped_kb(Path(f"/proc/{pid}/smaps").read_text())
        for info in Path(f"/proc/{pid}/fdinfo").iterdir():
            kb += sum(map(int, re.findall(r"memlock:\s+(\d+)", info.read_text()))) // 1024
        return kb
    except OSError:
        return 0


def anonymous_kb(pid):
    try:
        return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    except (OSError, TypeError):
        return 0


def cpu_seconds(pid):
    """By the process's own clock, whose id Linux makes from its pid."""
    return time.clock_gettime(~int(pid) << 3 | 2)


def size_of(folder):
    """Of everything but the copies of binaries."""
    return sum(path.stat().st_size for path in folder.rglob("*")
               if path.is_file() and path.suffix != ".elf")


def median(runs):
    return type(runs[0])(*map(statistics.median, zip(*runs)))


class Tool:
    """Has a home of its own, so that its first run finds no cache."""

    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="tally-bench-"))
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home),
                    "TALLY_SESSION_DIR": str(self.home / "session")}

    def close(self):
        shutil.rmtree(self.home)

    def run(self, *command, watched=None):
        """watched() gives the kB in use, from the command's pid."""
        began, peak = time.monotonic(), 0
        with open(self.home / "errors", "w+") as errors:
            child = subprocess.Popen(list(map(str, command)), env=self.env, cwd=self.home,
                                     stdout=subprocess.DEVNULL, stderr=errors)
            while True:
                pid, status, usage = os.wait4(child.pid, os.WNOHANG if watched else 0)
                if pid:
                    break
                peak = max(peak, watched(child.pid))
                time.sleep(0.05)
            child.returncode = status
            errors.seek(0)
            self.said = errors.read()
        if status:
            raise RuntimeError(f"{command[0]} failed: {self.said}")
        return Cost(usage.ru_utime + usage.ru_stime, peak, time.monotonic() - began)

    def run_alone(self, *command):
        """Started from Python, it would inherit the peak of Python's memory."""
        wall = self.run(BUILD / "tests/bench/timed", "cost", *command).wall
        _, cpu, peak = (self.home / "cost").read_text().split()
        return Cost(float(cpu), int(peak), wall)

    def record(self, job, hz, stacks=False):
        cost = self.run(*self.recorder(hz, stacks), BUILD / "tests/bench/timed", "job-cpu", *job,
                        watched=self.memory_kb)
        job_cpu = float((self.home / "job-cpu").read_text().split()[0])
        return Recording(cost.cpu - job_cpu, cost.peak_kb, job_cpu, cost.cpu, *self.outcome())


class Tally(Tool):
    """Its cache of binaries is in the session directory, which stays as perf's ~/.debug does."""

    unwind = "auto"
    options = ()

    def recorder(self, hz, stacks):
        shutil.rmtree(self.home / "session/samples", ignore_errors=True)
        return [BUILD / "tallyctl", f"--frequency={hz}", f"--callgraph={127 * stacks}",
                f"--unwind={self.unwind}", "--event=TIMER", *self.options, "--run", "--"]

    def collector(self):
        try:
            return (self.home / "session/lock").read_text().strip() or 0
        except FileNotFoundError:
            return 0

    def memory_kb(self, tallyctl):
        """The two programs share their libraries, which count once."""
        return whole_kb(self.collector()) + anonymous_kb(tallyctl)

    def collector_cost(self):
        pid = self.collector()
        return Cost(cpu_seconds(pid), peak_kb(pid), 0)

    def facts(self):
        return json.loads(subprocess.check_output([BUILD / "tallyreport", "--format=json"],
                                                  env=self.env))["samples"]

    def outcome(self):
        return self.facts()["recorded"], size_of(self.home / "session")

    def report(self, *args):
        return self.run_alone(BUILD / "tallyreport", *args)


class Perf(Tool):
    def recorder(self, hz, stacks):
        (self.home / "perf.data").unlink(missing_ok=True)
        return ["perf", "record", "-e", "cpu-clock", "-c", 10**9 // hz,
                *["--call-graph", "dwarf"] * stacks, "--"]

    def memory_kb(self, pid):
        return whole_kb(pid)

    def outcome(self):
        return (int(re.search(r"\((\d+) samples\)", self.said)[1]),
                (self.home / "perf.data").stat().st_size)

    def report(self, *args):
        return self.run_alone("perf", "report", "--stdio", *args)
