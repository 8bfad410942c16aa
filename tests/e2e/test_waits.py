# SPDX-License-Identifier: GPL-2.0-or-later
"""Time off the CPU: against a program's own clocks, and in every kind of report."""
import json
import os
import re
import shutil
import time

from harness import Case, compiled, lives, need, output, total

OFF_CPU = "--off-cpu", "--callgraph=64"


def program(*flags):
    return compiled("waits.c", "-pthread", *flags)


class KnownWaits(Case):
    sampler = "perf"

    def run_way(self, way, *flags, ms=1200):
        return self.profile(program(*flags), way, ms,
                            settings=[*OFF_CPU, f"--sampler={self.sampler}"]).stdout

    def test_sleeps_even_where_frames_have_pointers(self):
        self.assertWaits(self.run_way("sleeps", "-O0", ms=2000), share=0.1)
        self.assertAbove(self.waited()["sleeping"], 3.5)
        self.assertEqual({row["process"] for row in self.rows("--time=off-cpu", "--by=process")},
                         {"waits"})

    def test_a_mutex_and_a_pipe(self):
        self.assertWaits(self.run_way("locks"), share=0.1)
        self.assertWaits(self.run_way("pipes"), share=0.1)

    def test_four_threads_on_one_cpu(self):
        self.assertWaits(self.run_way("crowds"), share=0.1)
        states = self.waited("thread:a,b,c,d")
        self.assertAbove(states["runnable"], 0.95 * states.total())

    def test_preemption_is_not_charged_to_the_next_sleep(self):
        printed = self.run_way("alternates", ms=2000)
        self.assertWaits("\n".join(re.findall(".* take_turn .*", printed)), share=0.25)

    def test_long_waits_beside_a_storm_of_switches(self):
        printed = self.run_way("storms", ms=2000)
        self.assertWaits("\n".join(re.findall("sleeper .*", printed)), share=0.15)
        self.assertIn("sampled and not traced", self.report("--time=off-cpu").stdout)

    def test_the_cost_of_switching_counts_in_the_wall_time(self):
        used = float(self.run_way("rallies", ms=800))
        self.assertBetween(self.waited(time="wall")["running"], 0.92 * used, 1.3 * used)

    def test_cpu_time_counts_once_with_stacks_or_without(self):
        for stacks in 0, 64:
            settings = ["--off-cpu", f"--callgraph={stacks}", f"--sampler={self.sampler}"]
            self.profile(compiled("split.c"), 600, settings=[*settings, "--frequency=5000"])
            self.assertWithin(self.waited(time="wall")["running"], 0.6, 0.09, stacks)
            self.profile(lives(), "execs_from_thread", shutil.which("sleep"), "0.2",
                         settings=settings)
            self.assertWithin(self.waited(time="wall")["running"], 0.2, 0.07, stacks)

    def test_a_stop_is_sleep_and_a_sleeper_has_its_command(self):
        script = "sleep 0.2 & sleep 0.1; kill -STOP $!; sleep 0.8; kill -CONT $!; wait"
        self.profile("sh", "-c", script, settings=["--off-cpu", f"--sampler={self.sampler}"])
        self.assertBetween(self.waited("command:sleep 0.2")["sleeping"], 0.7)

    def exec_from_delayed_thread(self, *settings):
        """Rivals on its CPU delay a second thread, which then becomes "sleep 0.6"."""
        on_one_cpu, path = ("taskset", "-c", min(os.sched_getaffinity(0))), lives()
        self.spawn(*on_one_cpu, program(), "crowds", 800)
        self.profile(*on_one_cpu, path, "execs_from_thread", shutil.which("sleep"), "0.6",
                     settings=[*settings, f"--sampler={self.sampler}"])

    def test_a_thread_that_calls_exec(self):
        self.exec_from_delayed_thread("--off-cpu")
        self.assertBetween(self.waited("process:sleep")["sleeping"], 0.45)

    def test_its_delays_are_not_those_of_the_first_thread(self):
        self.exec_from_delayed_thread(*OFF_CPU)
        stacks = self.report("--time=off-cpu", "--format=folded", "state:runnable").stdout
        joining_us = sum(map(int, re.findall(r"(?m)^_start;.* (\d+)$", stacks)))
        self.assertBetween(joining_us, 0, 150000, stacks)

    def test_an_exec_that_sets_the_clocks_back_invents_no_time(self):
        began = time.monotonic()
        self.profile(lives(), "execs_from_younger_thread", compiled("split.c"), 150,
                     settings=["--off-cpu", f"--sampler={self.sampler}"])
        self.assertLess(self.waited().total(), 2 * (time.monotonic() - began))

    def test_the_old_number_of_a_thread_that_calls_exec_waits_no_more(self):
        self.profile(lives(), "execs_after_first_thread_exits", shutil.which("sleep"), "1.2",
                     settings=[*OFF_CPU, "--flush-interval=1", f"--sampler={self.sampler}"])
        self.assertBetween(self.waited("--through=nap_and_exec").total(), 0.15, 0.35)

    def test_brief_programs_keep_their_time(self):
        self.profile("sh", "-c", "for i in $(seq 100); do sleep 0.003; done",
                     settings=["--off-cpu", "--frequency=100", f"--sampler={self.sampler}"])
        self.assertBetween(self.waited().total() - self.waited("process:sh").total(), 0.22)

    def test_a_deadlock_counts_for_the_part_inside(self):
        self.need_perf()
        child = self.spawn(program(), "deadlocks", 1)
        child.stdout.readline()
        time.sleep(0.3)
        began = time.monotonic()
        self.ctl("--start", f"--pid={child.pid}", f"--sampler={self.sampler}", *OFF_CPU)
        for inside in 0.5, 1:
            time.sleep(0.5)
            self.ctl("--dump")
            elapsed = time.monotonic() - began
            self.assertBetween(self.waited("--through=take_lock")["sleeping"], 0.9 * inside,
                               elapsed)
        steps = self.rows("--time=off-cpu", "--timeline", "--interval=100ms")
        self.assertWithin(sorted(float(step["thread_seconds"]) for step in steps)[len(steps) // 2],
                          0.1, 0.01, steps)
        self.ctl("--stop")
        before = self.waited()
        time.sleep(0.2)
        self.ctl("--shutdown")
        self.assertEqual(self.waited(), before)
        self.assertRefused(self.report(status=1), "--time=off-cpu")


class Unprivileged(KnownWaits):
    def setUp(self):
        super().setUp()
        self.drop_privileges()

    def test_the_delay_of_a_wake_up_is_not_charged_to_the_running_code(self):
        printed = self.run_way("flickers", ms=2000)
        truth = sum(map(float, re.findall("rest_briefly (.*)", printed)))
        self.assertBetween(self.waited("--through=rest_briefly").total(), truth / 2, 1.2 * truth)


class Traced(KnownWaits):
    """Where the tests may use BPF, that adds up the waits of the first class."""

    def ctl(self, *args, **options):
        return super().ctl(*["--unwind=copy"] * ("--off-cpu" in args), *args, **options)


class Ptrace(KnownWaits):
    sampler = "ptrace"


class Churn(Case):
    def test_a_thread_that_never_wakes_among_thousands_that_end(self):
        self.profile(program(), "churns", 1000, settings=OFF_CPU)
        whole = sum(self.waited("--through=churns", time="wall").values())
        self.assertWithin(self.waited("--through=stuck")["sleeping"], whole, 0.1 * whole)

    def test_no_time_is_lost_between_tracing_and_polling(self):
        seconds = float(self.profile(program(), "swarms", 3000, settings=OFF_CPU).stdout)
        self.assertWithin(self.waited(time="wall").total(), seconds, 0.01 * seconds)

    def test_a_wait_that_ends_as_the_tracing_does(self):
        self.share_one_cpu()
        seconds = float(self.profile(program(), "stampedes", 900, settings=OFF_CPU).stdout)
        self.assertBetween(self.waited(time="wall").total(), 0.99 * seconds, 1.15 * seconds)


class Disk(Case):
    def test_fsync_is_no_sleep(self):
        """On a file system in memory, or behind a cache, nothing waits and all of these are 0."""
        printed = self.profile(program(), "syncs", 1500, settings=OFF_CPU).stdout
        truth = float(re.search(r"commit ([\d.]+)", printed)[1])
        states = self.waited("thread:committer", time="wall")
        self.assertWithin(states["disk"] + states["runnable"], truth, 0.25, states)
        self.assertBetween(states["sleeping"], 0, 0.1 + states["disk"] / 2, states)


class BlindToTheKernel(Case):
    def test_its_time_still_counts_in_the_wall_time(self):
        self.drop_privileges()
        script = ("import time; f = open('/dev/zero', 'rb', 0)\n"
                  "while time.process_time() < 1: f.read(1 << 20)")
        self.profile("/usr/bin/python3", "-c", script, settings=OFF_CPU)
        self.assertWithin(self.waited(time="wall")["running"], 1, 0.1)
        self.assertNotIn("running", self.waited())


class Reports(Case):
    def setUp(self):
        super().setUp()
        self.record(400)
        self.seconds = self.waited().total()

    def record(self, ms, *settings):
        self.profile("sh", "-c", f"{program()} crowds 100; exec {program()} sleeps {ms}",
                     settings=[*OFF_CPU, *settings])

    def off(self, *args):
        return self.report("--time=off-cpu", *args).stdout

    def test_released_commands_show_no_waits(self):
        facts = json.loads(self.report("--format=json").stdout)
        self.assertEqual(len(facts["events"]), 1)
        self.assertEqual(facts["samples"]["recorded"], facts["total"])
        self.assertEqual(set(self.rows("-l")[0]) & {"seconds", "state"}, set())
        self.assertEqual(self.report("-l").stdout, self.report("-l", "--time=cpu").stdout)
        wall = self.rows("--time=wall", "state:running")
        # CPU time that no sample saw is added to the wall time, in no known image.
        self.assertEqual(total(wall) - total(wall, image="[unknown]"),
                         facts["total"] - total(self.rows(), image="[unknown]"))
        self.assertAlmostEqual(self.waited(time="wall").total() - self.seconds,
                               sum(float(row["seconds"]) for row in wall), 3)
        self.report("--verify")

    def test_every_format_has_the_same_seconds(self):
        need("go", "callgrind_annotate")
        facts = json.loads(self.off("--format=json"))
        speedscope, = json.loads(self.off("--format=speedscope"))["profiles"]
        self.assertEqual(speedscope["unit"], "microseconds")
        self.off("--format=pprof", "-o", "pprof")
        self.off("--format=callgrind", "-o", "callgrind")
        top = output("go", "tool", "pprof", "-top", "-unit=us", self.dir / "pprof", env=self.env)
        costs = output("callgrind_annotate", self.dir / "callgrind").replace(",", "")
        for name, seconds in {
            "json": facts["seconds"],
            "csv": sum(float(row["seconds"]) for row in self.rows("-l", "--time=off-cpu")),
            "text": sum(map(float, re.findall(r"(?m)^[\d.]+", self.off("-l", "-n")))),
            "folded": self.stacks("--time=off-cpu").total() / 1e6,
            "speedscope": sum(speedscope["weights"]) / 1e6,
            "pprof": float(re.search(r"of ([\d.]+)us total", top)[1]) / 1e6,
            "callgrind": int(re.search(r"(\d+) .*PROGRAM TOTALS", costs)[1]) / 1e6,
            "svg": float(re.search(r"\(([\d.]+) seconds, 100", self.off("--format=svg"))[1]),
        }.items():
            self.assertAlmostEqual(seconds, self.seconds, delta=0.01, msg=name)
        self.assertIn('"timed": true', self.off("--format=html"))
        self.report("--archive=kept")
        self.assertEqual(self.waited("archive:kept"), self.waited())

    def test_annotation_and_differential(self):
        listing = self.tool("tallyannotate", "--source", "--time=off-cpu", program()).stdout
        self.assertWithin(float(re.search(r"([\d.]+) +[\d.]+ +:.*usleep.*3 / 16", listing)[1]),
                          0.3, 0.1)
        self.record(800)
        sides = "{", "session:previous", "}", "{}"
        nap, = [row for row in self.rows("--time=off-cpu", "--diff=time", *sides)
                if row["symbol"] == "long_nap"]
        self.assertWithin(float(nap["total_seconds"]) - float(nap["old_total_seconds"]), 0.3, 0.1)
        done = self.report("--time=wall", "--fail-over=10", "thread:sleeper", *sides, status=3)
        self.assertIn("the whole", done.stderr)


class Refusals(Case):
    def test_each_names_its_remedy(self):
        self.profile(program(), "crowds", 100)
        self.assertRefused(self.report("--time=wall", status=1), "--off-cpu")
        self.profile(program(), "crowds", 100, settings=["--off-cpu", "--event=page-faults:1"])
        self.assertIn("time on the CPU is missing", self.report("--time=wall").stdout)
        self.assertRefused(self.report("--time=idle", status=1), "off-cpu")
        self.assertRefused(self.ctl("--off-cpu=perhaps", status=1), "yes or no")
        self.assertRefused(self.ctl("--off-cpu", "--sampler=profile", "--run", "true", status=1),
                           "cannot see waits")
