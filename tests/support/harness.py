"""What the end-to-end tests share: a private home and session, the tools, and test programs."""
import atexit
import collections
import contextlib
import csv
import functools
import io
import json
import math
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from stackcheck import parse_folded

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TALLY_BUILD", SOURCE / "build")).resolve()
PROGRAMS = SOURCE / "tests/programs"
UNNAMED = "(no symbols)"
RATE = 997
NOBODY = 65534

SCRATCH = Path(tempfile.mkdtemp(prefix="tally-test-")).resolve()
SCRATCH.chmod(0o755)
atexit.register(subprocess.run, ["rm", "-rf", SCRATCH])


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            raise unittest.SkipTest(f"{tool} is not installed")


def output(*command, **options):
    need(command[0])
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@functools.lru_cache(maxsize=None)
def compiled(source, *flags, name=None, cc="cc"):
    """Builds a file of tests/programs, once for each set of flags.  Tests must not change it."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH))
    folder.chmod(0o755)
    target = folder / (name or Path(source).stem)
    output(cc, "-O1", "-g", "-D_GNU_SOURCE", "-o", target, PROGRAMS / source, *flags)
    return target


def library(function):
    return compiled("plugin.c", "-shared", "-fPIC", f"-DNAME={function}", name=f"{function}.so")


def program(function, *flags):
    """A program whose one hot function lies where that of every other such program does."""
    return compiled("plugin.c", "-no-pie", "-DPROGRAM", f"-DNAME={function}", *flags, name=function)


def lives():
    return compiled("lives.c", "-pthread", "-ldl")


def symbol_addresses(path, nm="nm"):
    lines = (line.split() for line in output(nm, path).splitlines())
    return {words[2]: int(words[0], 16) for words in lines if len(words) == 3}


def file_offset(path, address):
    for line in output("readelf", "-lW", path).splitlines():
        words = line.split()
        if words[:1] == ["LOAD"] and 0 <= address - int(words[2], 16) < int(words[4], 16):
            return address - int(words[2], 16) + int(words[1], 16)
    raise ValueError(f"{address:#x} is not in {path}")


def total(rows, **wanted):
    return sum(int(row["samples"]) for row in rows
               if all(row[key] == str(value) for key, value in wanted.items()))


def by(rows, key):
    sums = collections.Counter()
    for row in rows:
        sums[row[key]] += int(row["samples"])
    return sums


def paranoia():
    try:
        return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    except OSError:
        raise unittest.SkipTest("this kernel has no perf_events")


@functools.lru_cache(maxsize=None)
def perf_refusal(whole_system):
    """Asks the kernel directly, so that a fault in Tally cannot turn into a skipped test."""
    paranoia()
    done = subprocess.run([compiled("can_perf.c"), *["all"] * whole_system],
                          stdout=subprocess.PIPE, text=True)
    return done.stdout.strip()


class OutOfTolerance(AssertionError):
    """A count of real samples is off.  This is the one failure that run.py tries again."""
    may_be_chance = True


class Case(unittest.TestCase):
    maxDiff = None
    takes_real_samples = has_stacks = False

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(dir=SCRATCH))
        self.session = self.dir / "session"
        self.env = {key: value for key, value in os.environ.items()
                    if not key.startswith(("XDG_", "TALLY_", "DEBUGINFOD_"))}
        self.env.update(HOME=str(self.dir), TALLY_SESSION_DIR=str(self.session))
        self.bin = BUILD
        self.options = {}
        self.addCleanup(subprocess.run, ["rm", "-rf", self.dir])
        self.addCleanup(self.end_collector)

    def end_collector(self):
        """A sanitizer's findings in a detached collector show only in its log."""
        if os.geteuid() == 0 and "user" not in self.options:
            os.chown(self.dir, 0, 0)  # root refuses a session below another user's folder
        self.ctl("--shutdown", f"--session-dir={self.session}", status=None)
        self.wait_until(lambda: not self.has_collector())
        log = self.session / "tallyd.log"
        if os.path.exists(log):
            self.assertNotRegex(log.read_text(errors="replace"), "Sanitizer|runtime error")

    def has_collector(self):
        """Whether one that tallyctl started still has a session in this test's folder."""
        mark = os.fsencode(f"--no-stored-settings\0--session-dir={self.dir}/")
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if mark in Path(f"/proc/{pid}/cmdline").read_bytes():
                    return True
        return False

    def need_perf(self, whole_system=False):
        self.takes_real_samples = True
        if perf_refusal(whole_system):
            self.skipTest(f"perf_event_open: {perf_refusal(whole_system)}")

    def need_bpf(self):
        self.need_perf()
        if not re.search(r"^#define HAVE_LIBBPF", (BUILD / "config.h").read_text(), re.M):
            self.skipTest("this build has no BPF")
        if refusal := output(compiled("can_perf.c"), "bpf").strip():
            self.skipTest(f"bpf: {refusal}")

    def need_root(self):
        if os.geteuid() != 0:
            self.skipTest("needs root")

    def drop_privileges(self):
        """From now on the tools run as an ordinary user."""
        if os.geteuid() == 0:
            self.bin = self.dir / "bin"
            self.bin.mkdir()
            for tool in BUILD.glob("tally*"):
                if tool.is_file():
                    shutil.copy(tool, self.bin)
            os.chown(self.dir, NOBODY, NOBODY)
            self.options = dict(user=NOBODY, group=NOBODY, extra_groups=[])

    def pretend(self, machine):
        self.env.update(PRETEND=machine,
                        LD_PRELOAD=str(compiled("pretend.c", "-shared", "-fPIC", "-ldl")),
                        ASAN_OPTIONS=self.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0")

    def popen_options(self, options):
        return {"env": self.env, "cwd": self.dir, "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE, "errors": "surrogateescape", **self.options, **options}

    def tool(self, name, *args, status=0, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([self.bin / name, *map(str, args)], timeout=300,
                              **self.popen_options(options))
        self.assertNotRegex(done.stderr or "", "Sanitizer|runtime error")
        if status is not None:
            self.assertEqual(done.returncode, status, f"{name} {args}: {done.stderr}")
        return done

    def spawn(self, *command, **options):
        """Starts a process that is ended with the test."""
        options.setdefault("stdin", subprocess.PIPE)
        child = subprocess.Popen(list(map(str, command)), **self.popen_options(options))
        self.addCleanup(child.__exit__, None, None, None)
        self.addCleanup(child.kill)
        return child

    def ctl(self, *args, **options):
        """On the host, BPF is attached only to the test's own processes."""
        words = " ".join(["", *map(str, args)]).split(" --run")[0]
        self.has_stacks |= bool(re.search(" --callgraph=[1-9]", words))  # settings are stored
        if (self.has_stacks and
                re.search(" (--start|-s\\b|--duration|--process|--cgroup)", words) and
                not re.search(" (--pid|--unwind|--replay)", words)):
            args = "--unwind=copy", *args
        return self.tool("tallyctl", *args, **options)

    def report(self, *args, **options):
        return self.tool("tallyreport", *args, **options)

    def rows(self, *args):
        text = self.report("--format=csv", *args).stdout
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def symbols(self, *args):
        return by(self.rows("-l", *args), "symbol")

    def stacks(self, *args):
        """Counts by tuples of frames, outermost first."""
        return parse_folded(self.report("--format=folded", *args).stdout)

    def share_one_cpu(self):
        """Makes the collector wait its turn with the program."""
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {min(allowed)})

    def waited(self, *args, time="off-cpu"):
        """Seconds by state."""
        sums = collections.Counter()
        for row in self.rows(f"--time={time}", "--by=state", *args):
            sums[row["state"]] += float(row["seconds"])
        return sums

    def assertWaits(self, printed, *args, share=0.05):
        """Holds the profile of waits.c against what that has printed.  Returns the worst error."""
        truths = re.findall(r"^(\w+) (\w+) (\d+\.\d+)$", printed, re.M)
        self.assertTrue(truths, printed)
        worst = 0
        for thread, function, seconds in truths:
            if function == "wall":
                found = self.waited(f"thread:{thread}", *args, time="wall")
            else:
                found = self.waited(f"thread:{thread}", f"--through={function}", *args)
            self.assertWithin(found.total(), float(seconds), share * float(seconds),
                              (thread, function, found))
            worst = max(worst, abs(found.total() / float(seconds) - 1))
        return worst

    def status(self):
        status = json.loads(self.ctl("--status", "--format=json").stdout)
        stats = status["samples"]
        causes = dict(stats["lost_by_cause"])
        self.assertEqual(causes.pop("news"), causes["sideband"])
        self.assertEqual(stats["taken"], stats["recorded"] + stats["filtered"] + stats["lost"])
        self.assertEqual(stats["lost"], sum(causes.values()))
        return status

    def kept_vdsos(self):
        return [path for path in self.session.glob("images/*.elf")
                if "soname: [linux-vdso" in output("readelf", "-d", path)]

    def freeze_collector(self):
        """Stops it, and returns the function that resumes it."""
        pid = self.status()["pid"]
        resume = functools.partial(os.kill, pid, signal.SIGCONT)
        os.kill(pid, signal.SIGSTOP)
        self.addCleanup(lambda: self.is_alive(pid) and resume())
        return resume

    def profile(self, *command, settings=(), **options):
        self.need_perf()
        return self.ctl(*settings, "--run", "--", *command, **options)

    def start(self, images, *settings, **options):
        """Samples the whole system, but records only the test's own programs."""
        self.need_perf(whole_system=True)
        listed = ",".join(str(image).replace(",", r"\,") for image in images)
        return self.ctl("--start", f"--image={listed}", *settings, **options)

    def replay(self, lines, *settings):
        """Leaves the collector running, to follow what feed() adds."""
        self.feed(lines)
        self.ctl("--start", f"--replay={self.dir / 'stream'}", *settings)
        self.ctl("--dump")

    def feed(self, lines):
        with open(self.dir / "stream", "a", errors="surrogateescape") as stream:
            stream.writelines(line + "\n" for line in lines)

    @staticmethod
    def is_alive(pid):
        try:
            return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return False

    def wait_until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), deadline, "timed out")
            time.sleep(0.01)

    def assertBetween(self, value, low, high=math.inf, detail=""):
        """For a figure that varies with the samples that were taken."""
        if not low <= value <= high:
            failure = OutOfTolerance if self.takes_real_samples else AssertionError
            raise failure(f"{value} is not between {low} and {high} {detail}")

    def assertAbove(self, value, low, detail=""):
        self.assertBetween(value, math.nextafter(low, math.inf), detail=detail)

    def assertWithin(self, value, expected, delta, detail=""):
        self.assertBetween(value, expected - delta, expected + delta, detail)

    def assertNear(self, value, expected, share=0.15):
        self.assertWithin(value, expected, expected * share)

    def assertSplit(self, symbols, points=2):
        """The profile of split.c."""
        shares = {"hot_sixty": 60, "hot_thirty": 30, "hot_ten": 10}
        hot = sum(symbols[name] for name in shares)
        self.assertEqual([name for name in symbols if name.startswith("cold")], [])
        self.assertAbove(hot, 0.9 * sum(symbols.values()), symbols)  # the rest reads the clock
        for name, share in shares.items():
            self.assertWithin(100 * symbols[name] / hot, share, points, symbols)

    def assertRefused(self, done, *phrases):
        """One message, with a cause and a remedy."""
        self.assertNotEqual(done.returncode, 0)
        self.assertEqual((done.stdout, done.stderr.count("\n")), ("", 1), done.stderr)
        self.assertIn("; ", done.stderr)
        for phrase in phrases:
            self.assertIn(str(phrase), done.stderr)


def mapped(pid, path, base=0x100000):
    """Replay records that map all of a file, so that a file offset plus base is an address."""
    return f"map {pid} {base:#x} {base + 0x10000000:#x} 0 {path}"


def hits(pid, path, counts, base=0x100000, tid=None, cpu=0, event=0):
    """Replay records for samples at the start of functions."""
    addresses = symbol_addresses(path)
    return [f"user {pid} {tid or pid} {base + file_offset(path, addresses[name]):#x} {count} "
            f"{cpu} {event}" for name, count in counts.items()]
