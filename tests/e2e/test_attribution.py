"""Real processes that make it hard to say whose a sample is."""
import os
import shutil

from harness import UNNAMED, Case, by, compiled, library, lives, program, total

SPELL = 200  # the samples in one spell of lives.c


class Ways:
    """Each is tried on one command, on the whole system, and as an old kernel would report it."""

    def test_fork(self):
        symbols = self.run_lives("forks")
        self.assertNear(symbols["in_parent"], SPELL)
        self.assertNear(symbols["in_child"], SPELL)

    def test_exec_from_a_thread(self):
        symbols = self.run_lives("execs_from_thread", program("after_exec"), SPELL)
        self.assertNear(symbols["in_thread"], SPELL)
        self.assertNear(symbols["after_exec"], SPELL)

    def test_the_first_thread_exits_first(self):
        self.assertNear(self.run_lives("first_thread_exits")["in_thread"], 2 * SPELL)

    def test_a_mapping_is_split(self):
        symbols = self.run_lives("splits_its_text")
        self.assertNear(symbols["in_parent"], SPELL)
        self.assertNear(symbols["in_child"], SPELL)

    def run_lives(self, *arguments):
        self.record(lives(), *arguments)
        symbols = self.symbols()
        self.assertNotIn("never_runs", symbols)
        return symbols


class TimedWays(Ways):
    def test_a_library_is_replaced_at_one_address(self):
        symbols = self.run_lives("swaps_libraries", library("one"), library("two"))
        self.assertEqual(len(set(self.printed.split())), 1, "they were not at one address")
        self.assertNear(symbols["one"], SPELL)
        self.assertNear(symbols["two"], SPELL)

    def test_a_pid_is_reused(self):
        symbols = self.run_lives("reuses_a_pid", program("one"), program("two"))
        self.assertNear(symbols["one"], SPELL, 0.25)
        self.assertNear(symbols["two"], SPELL, 0.25)

    def test_processes_that_live_a_millisecond(self):
        brief = program("brief", "-DBURN_STEPS=25000")
        self.record(lives(), "spawns", 300, brief, 1, settings=["--frequency=5000"])
        self.assertNear(self.symbols()["brief"], 1500, 0.25)
        self.assertEqual(self.status()["samples"]["unattributed"], 0)

    def test_anonymous_code_even_when_moved(self):
        self.record(lives(), "makes_code")
        regions = [row for row in self.rows("-l") if row["image"].startswith("anon (tgid:")]
        self.assertEqual([(row["app"], row["symbol"]) for row in regions],
                         [(str(lives()), UNNAMED)] * 2)
        self.assertNear(total(regions), 4 * SPELL)

    def test_the_vdso(self):
        self.record(lives(), "reads_the_clock")
        self.assertAbove(by(self.rows(), "image")["[vdso]"], SPELL / 4)
        self.assertEqual(len(self.kept_vdsos()), 1)


class OneCommand(TimedWays, Case):
    def record(self, *command, settings=()):
        done = self.profile(*command, settings=settings, status=None)
        self.printed = done.stdout
        if done.returncode == 77:
            self.skipTest("cannot choose pids here")
        self.assertEqual(done.returncode, 0, done.stderr)


class WholeSystem(TimedWays, Case):
    def record(self, *command, settings=()):
        self.start([word for word in command if os.path.isabs(str(word))], *settings)
        child = self.spawn(*command)
        self.printed = child.communicate()[0]
        if child.returncode == 77:
            self.skipTest("cannot choose pids here")
        self.ctl("--shutdown")

    def test_processes_older_than_the_collector(self):
        for way in "threads", "first_thread_exits":
            child = self.spawn(lives(), way)
            child.stdout.readline()
            self.start([lives()], "--reset")
            child.communicate()
            self.ctl("--shutdown")
            self.assertNear(self.symbols()["in_thread"], 2 * SPELL)

    def test_mappings_are_read_again_after_lost_news(self):
        self.start([library("one"), library("two")])
        child = self.spawn(lives(), "swaps_unseen", library("one"), library("two"))

        def advance():
            child.stdin.write("\n")
            child.stdin.flush()
            self.assertIn("0x", child.stdout.readline())
            child.stdout.readline()

        child.stdout.readline()
        resume = self.freeze_collector()
        advance()
        resume()
        self.assertGreater(self.status()["samples"]["resyncs"], 0)
        advance()
        self.ctl("--shutdown")
        symbols = self.symbols()
        self.assertNotIn("one", symbols)
        self.assertAbove(symbols["two"], SPELL * 0.8)

    def test_a_file_rewritten_before_it_was_read_gets_no_names(self):
        path = self.dir / "tool"
        shutil.copy(program("one"), path)
        self.start([path])
        resume = self.freeze_collector()
        self.spawn(path, 100).wait()
        self.spawn("sleep", 0.05).wait()
        shutil.copy(program("two"), path)
        resume()
        self.ctl("--shutdown")
        self.assertEqual(list(self.symbols("-x")), [UNNAMED])
        self.assertIn("changed or gone", self.report("-l").stderr)


class OldKernel(Ways, Case):
    def record(self, *command):
        self.pretend("2.6.34")
        self.profile(*command)


class RunningProcess(Case):
    def test_its_old_and_new_threads_until_it_exits(self):
        self.need_perf()
        bystander = self.spawn(compiled("split.c"), 2000)
        child = self.spawn(lives(), "threads")
        child.stdout.readline()
        ctl = self.spawn(self.bin / "tallyctl", f"--pid={child.pid}", "--separate=thread")
        self.wait_until(lambda: self.status()["state"] == "running")
        child.communicate()
        self.assertEqual(ctl.wait(), 0)
        bystander.kill()
        rows = self.rows("-l")
        self.assertEqual(list(by(rows, "tgid")), [str(child.pid)])
        self.assertEqual(len([row for row in rows if row["symbol"] == "in_thread"]), 2)
        self.assertNear(total(rows, symbol="in_thread"), 2 * SPELL)
        self.assertNear(total(rows, symbol="in_parent", tid=child.pid), SPELL)

    def test_for_a_duration(self):
        self.need_perf()
        child = self.spawn(program("steady"), 60000)
        self.ctl(f"--pid={child.pid}", "--duration=0.5")
        self.assertIsNone(child.poll())
        self.assertIn(self.symbols()["steady"], range(50, 700))
        self.assertEqual(self.status()["state"], "stopped")
