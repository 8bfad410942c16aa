"""The ptrace sampler, on processes that the tests start themselves."""
import os
import shutil
import signal
import sys
import time
from pathlib import Path

from harness import RATE, Case, by, compiled, library, lives, program, total

PTRACE = ["--sampler=ptrace"]


def stat(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()


def state(pid):
    return stat(pid)[0]


def user_ticks(pid):
    return int(stat(pid)[11])


class Seized(Case):
    takes_real_samples = True

    def trace(self, *command, settings=(), **options):
        return self.ctl(*PTRACE, *settings, "--run", "--", *command, **options)

    def attach(self, child, *settings):
        ctl = self.spawn(self.bin / "tallyctl", *PTRACE, f"--pid={child.pid}", *settings)
        self.wait_until(lambda: self.status()["state"] == "running")
        return ctl

    def test_a_static_program_without_privileges(self):
        self.drop_privileges()
        self.trace(compiled("split.c", "-static", "-DBURN_STEPS=4000000"), 2000)
        symbols = self.symbols()
        self.assertNear(symbols.total(), 2 * RATE, 0.05)
        # On a busy machine, stops favour the burners' looks at the clock.
        self.assertBetween(symbols.pop("clock_gettime", 0), 0, RATE / 2)
        self.assertSplit(symbols)

    def test_threads_forks_execs_and_libraries(self):
        for arguments, expected in [
                (["forks"], {"in_parent": 200, "in_child": 200}),
                (["execs_from_thread", program("after"), 200], {"in_thread": 200, "after": 200}),
                (["first_thread_exits"], {"in_thread": 400}),
                (["swaps_libraries", library("one"), library("two")], {"one": 200, "two": 200})]:
            self.trace(lives(), *arguments)
            symbols = self.symbols()
            for name, count in expected.items():
                self.assertNear(symbols[name], count, 0.4)

    def test_a_library_that_is_replaced_and_loaded_again(self):
        path = self.dir / "plugin.so"
        for replace in "cp", "install":
            shutil.copy(library("one"), path)
            self.trace(lives(), "reloads", path, f"{replace} {library('two')} {path}")
            for name in "one", "two":
                self.assertNear(self.symbols()[name], 200, 0.4)

    def test_threads_that_come_and_go_lose_no_time(self):
        self.trace(lives(), "threads_in_turn")
        self.assertAbove(total(self.rows()), 0.4 * RATE * 0.95)

    def test_a_user_in_many_groups_gets_signals(self):
        self.need_root()
        script = ("import os, select, signal; "
                  "signal.signal(signal.SIGCHLD, lambda *_: os._exit(7)); "
                  "os.fork() or os.execlp('sleep', 'sleep', '0.2'); select.epoll().poll(5)")
        self.trace(sys.executable, "-c", script, extra_groups=range(10**9, 10**9 + 1000), status=7)

    def test_sleep_weighs_nothing(self):
        self.trace("sh", "-c", f"sleep 0.5; {program('awake')} 200; exit 3", status=3)
        self.assertNear(total(self.rows()), 200, 0.2)

    def test_bursts_are_not_charged_to_the_sleep_after_them(self):
        one_cpu = {min(os.sched_getaffinity(0))}
        self.trace(compiled("awkward.c", "-pthread"), "bursty", 300,
                   preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
        symbols = self.symbols()
        self.assertNear(sum(symbols.values()), 300)
        self.assertBetween(sum(count for name, count in symbols.items() if "sleep" in name), 0, 30)

    def test_system_calls_behave_as_they_do_alone(self):
        done = self.trace(compiled("blocking.c", "-pthread"), "all", 400,
                          settings=["--frequency=5000"])
        self.assertEqual(len(done.stdout.split()), 7)
        self.assertAbove(total(self.rows()), 5000)

    def test_attaching_and_leaving_disturb_no_server(self):
        def has_both_threads():
            self.ctl("--dump")
            return len(by(self.rows(), "tid")) == 2

        server = self.spawn(compiled("blocking.c", "-pthread"), "serves")
        for _ in range(3):
            ctl = self.attach(server, "--separate=thread")
            self.wait_until(lambda: self.status()["samples"]["recorded"] > 50)
            self.wait_until(has_both_threads)
            self.ctl("--shutdown")
            ctl.wait()
        self.assertEqual(server.communicate(), ("serves\n", ""))

    def test_job_control(self):
        def progress():
            return self.status()["samples"]["taken"], user_ticks(child.pid)

        def stands_still():
            before = progress()
            time.sleep(0.2)
            return progress() == before and state(child.pid) in "tT"

        child = self.spawn(program("steady"), 600000)
        self.attach(child)
        child.send_signal(signal.SIGSTOP)
        self.wait_until(stands_still)
        self.assertTrue(stands_still())
        taken, _ = progress()
        child.send_signal(signal.SIGCONT)
        self.wait_until(lambda: progress()[0] > taken + 50)

    def test_killing_the_collector_leaves_nothing_stopped(self):
        child = self.spawn(program("steady"), 600000)
        for _ in range(15):
            ctl = self.attach(child, "--frequency=10000")
            os.kill(self.status()["pid"], signal.SIGKILL)
            self.assertEqual(ctl.wait(), 1)
            ticks = user_ticks(child.pid)
            self.wait_until(lambda: user_ticks(child.pid) > ticks + 1)
            self.assertEqual(state(child.pid), "R")

    def test_not_the_whole_system(self):
        self.assertRefused(self.ctl(*PTRACE, "--start", status=1), "--run")
        self.assertRefused(self.trace("true", settings=["-e", "page-faults"], status=1), "timer")


class AsOnLinux2632(Seized):
    """Without PTRACE_SEIZE and PTRACE_GETREGSET."""

    def setUp(self):
        super().setUp()
        self.pretend("2.6.32")

    def test_perf_gives_way_as_it_cannot_follow_one_process(self):
        self.assertRegex(self.profile("true").stderr,
                         "using the ptrace sampler.*cannot follow one process")


class Choice(Case):
    def test_a_kernel_that_cannot_resume_a_process_is_found_out(self):
        self.pretend("no-resume")
        self.assertRegex(self.ctl("--check").stdout, "ptrace +does not work: .*resume")
        self.assertIn("resume", self.ctl(*PTRACE, "--run", "--", "true", status=1).stderr)

    def test_auto_says_what_it_took_and_why(self):
        self.drop_privileges()
        self.pretend("absent")
        done = self.ctl("--run", "--", program("busy"), 100)
        self.assertRegex(done.stderr, "using the ptrace sampler. Not perf: .*no perf_events.*Not "
                                      "module: .*Not oprofile: ")
        self.assertIn("Sampler: ptrace", self.report().stdout)
        again = self.ctl("--append", "--repeat=2", "--run", "--", program("busy"), 10)
        self.assertEqual(again.stderr.count("using the ptrace sampler"), 1, again.stderr)
        self.assertRegex(self.ctl("--init").stderr, "using the ptrace sampler.*Not module: ")
        advice = self.ctl("--check").stdout
        self.assertRegex(advice, "perf +does not work: .*no perf_events")
        self.assertRegex(advice, "Next: tallyctl --run .* ptrace")
