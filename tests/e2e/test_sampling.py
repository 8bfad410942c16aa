"""Real programs on the real kernel: accuracy, events and privileges."""
import glob
import os
import re
import resource

from harness import PROGRAMS, RATE, Case, by, compiled, lives, need, paranoia, total


class Accuracy(Case):
    def test_sixty_thirty_ten(self):
        split = compiled("split.c")
        self.profile(split, 2000, 5)
        self.assertSplit(self.symbols(split))

    def test_the_whole_system_as_scripts_do_it(self):
        self.need_perf(whole_system=True)
        split = compiled("split.c")
        del self.env["TALLY_SESSION_DIR"]
        self.tool("compat/ctl", "--setup", "--no-vmlinux", f"--session-dir={self.session}",
                  "--separate=cpu", f"--image={split}")
        self.tool("compat/ctl", "--start")
        self.spawn(split, 2000, 5).wait()
        self.tool("compat/ctl", "--dump")
        self.assertRegex(self.tool("compat/report", "-l", "--merge=cpu", split).stdout,
                         r"name\n.*hot_sixty\n")
        self.assertSplit(self.symbols(split))
        self.tool("compat/ctl", "--reset")
        self.assertRefused(self.report(status=1), "--dump")
        self.tool("compat/ctl", "--shutdown")

    def test_samples_are_cpu_time_times_rate(self):
        for settings, rate in ([], RATE), (["--frequency=200"], 200), (["--frequency=5000"], 5000):
            self.profile(compiled("split.c"), 1000, settings=settings)
            self.assertNear(total(self.rows()), rate, 0.1)
            achieved = re.search(r"Sampler: perf .* (\d+) Hz achieved", self.report().stdout)
            self.assertNear(int(achieved[1]), rate, 0.1)

    def test_a_compiler(self):
        need("g++")
        (self.dir / "a.cc").write_text("#include <regex>\nstd::regex r(\"a\");\n")
        self.profile("g++", "-c", "a.cc")
        self.assertEqual(os.path.basename(self.rows()[0]["image"]), "cc1plus")
        self.assertNotIn("_Z", "".join(self.symbols("*/cc1plus")))

    def test_an_interpreter(self):
        need("perl")
        self.profile("perl", "-e", "$x += $_ for 1..1e7")
        self.assertRegex(self.rows("-l")[0]["symbol"], "^Perl_")

    def test_cxx_names(self):
        self.profile(compiled("mangled.cc", f"-I{PROGRAMS}", cc="g++"))
        self.assertEqual(self.rows("-l")[0]["symbol"], "audio::Mixer<short>::blend(long)")
        self.assertEqual(self.rows("-l", "-D", "none")[0]["symbol"], "_ZN5audio5MixerIsE5blendEl")

    def test_without_privileges(self):
        if paranoia() > 2:
            self.skipTest("kernel.perf_event_paranoid keeps perf from ordinary users")
        self.drop_privileges()
        del self.env["TALLY_SESSION_DIR"]
        self.profile(compiled("split.c"), 2000, 5)
        self.assertSplit(self.symbols(compiled("split.c")))
        self.assertTrue((self.dir / ".local/state/tally/samples/current").is_dir())
        if paranoia() == 2:
            self.assertIn("blind to the kernel", self.report().stdout)

    def test_the_whole_system_needs_privileges(self):
        if paranoia() < 1:
            self.skipTest("kernel.perf_event_paranoid lets anyone sample the system")
        self.drop_privileges()
        self.assertRefused(self.ctl("--start", "--image=/bin/true", status=1), "root", "--run")
        self.assertFalse((self.dir / ".config").exists())


class Events(Case):
    def test_several_at_once(self):
        self.profile(lives(), "touches_pages",
                     settings=["-e", "page-faults:1", "--event=cpu-clock:1000000"])
        rows = self.rows("-l", lives())
        self.assertAlmostEqual(total(rows, event="page-faults", symbol="touches_pages"), 3000,
                               delta=2)
        self.assertNear(total(rows, event="cpu-clock", symbol="in_parent"), 200)
        self.assertEqual(self.report().stdout.count("\nCounted "), 2)

    def test_user_or_kernel_only(self):
        self.need_perf(whole_system=True)
        self.profile(lives(), "calls_the_kernel", settings=["--event=cpu-clock:200000:0:1:0"])
        self.assertEqual(list(by(self.rows(), "image")), ["vmlinux"])
        self.profile(lives(), "forks", settings=["--event=cpu-clock:200000:0:0:1"])
        self.assertNotIn("vmlinux", by(self.rows(), "image"))

    def test_the_default_falls_back_and_says_why(self):
        for machine, why in ("none", "no hardware counters"), ("mute", "never interrupt"):
            self.pretend(machine)
            done = self.profile(compiled("split.c"), 300)
            self.assertRegex(done.stderr, f"{why}.*CPU clock")
            self.assertNear(total(self.rows(), event="TIMER"), 300)

    def test_counters_are_used_where_they_work(self):
        self.pretend("working")
        self.assertNotIn("CPU clock", self.profile(compiled("split.c"), 500).stderr)
        self.assertNear(total(self.rows(), event="cycles"), 500)
        for name in "CPU_CLK_UNHALTED", "instructions", "r01c4", "L1D_CACHE_REFILL":
            self.profile(compiled("split.c"), 200, settings=[f"--event={name}:500000"])
            self.assertNear(total(self.rows(), event=name), 400)

    def test_a_named_event_is_never_swapped(self):
        if glob.glob("/lib/modules/*/kernel/arch/*/oprofile"):
            self.skipTest("the collector would go on to load the host's OProfile driver")
        self.pretend("none")
        for name in "cycles", "CPU_CYCLES", "r003c":
            done = self.profile("touch", "ran", settings=[f"--event={name}:100000"], status=1)
            self.assertRefused(done, name, "--list-events")
        self.assertFalse((self.dir / "ran").exists())
        self.pretend("mute")
        done = self.profile(compiled("split.c"), 100, settings=["--event=cycles:100000"])
        self.assertIn("never interrupt", done.stderr)
        self.assertRefused(self.report(status=1), "none were taken")

    def test_names_from_libpfm(self):
        self.pretend("working")
        self.env["LIBPFM_FORCE_PMU"] = "skl"
        if "UOPS_ISSUED" not in self.ctl("--list-events").stdout:
            self.skipTest("built without libpfm4, or not for x86")
        for spec in "UOPS_ISSUED:1000000:ANY", "UOPS_ISSUED:1000000:1":
            self.profile(compiled("split.c"), 200, settings=[f"--event={spec}"])
            self.assertNear(total(self.rows(), event="UOPS_ISSUED"), 200)
        self.assertRefused(self.ctl("--event=UOPS_ISSUED:1000:NO_SUCH", status=1))

    def test_overflow_is_counted(self):
        split = compiled("split.c")
        self.start([split], "--cpu-buffer-size=512", "--frequency=4000")
        resume = self.freeze_collector()
        self.spawn(split, 1000).wait()
        resume()
        self.ctl("--stop")
        stats = self.status()["samples"]
        self.assertAbove(stats["lost_by_cause"]["overflow"], 2000)
        self.assertIn(f"Note: {stats['lost_by_cause']['overflow']} samples", self.report().stdout)
        self.assertIn("were lost", self.report("-n").stderr)


class Scale(Case):
    def test_five_thousand_images_and_64_descriptors(self):
        if os.cpu_count() > 16:
            self.skipTest("the events of this many CPUs alone need more descriptors")
        code = compiled("plugin.c", "-shared", "-fPIC", "-DBURN_STEPS=5000").read_bytes()
        (self.dir / "many").mkdir()
        for n in range(5000):
            (self.dir / f"many/{n}.so").write_bytes(code)
        self.options = dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
        self.profile(lives(), "loads_many", self.dir / "many", 5000,
                     settings=["--frequency=5000", "--flush-interval=2",
                               "--cpu-buffer-size=131072"])
        rows = self.rows("-l")
        stats = self.status()["samples"]
        # A kernel may count as lost the ticks that a busy host made it miss.
        self.assertEqual((stats["lost"] - stats["lost_by_cause"]["driver"], stats["recorded"]),
                         (0, total(rows)))
        named = [row for row in rows if row["symbol"] == "plugin_work"]
        self.assertAbove(len(named), 4950)

    def test_the_loop_that_slowed_oprofile(self):
        split = compiled("split.c")
        self.start([split], "--separate=thread", "--verbose")
        for _ in range(6):
            self.spawn(lives(), "spawns", 600, "/bin/true").wait()
            self.spawn(lives(), "spawns", 20, split, 25).wait()
            self.ctl("--dump")
            self.assertIn("hot_sixty", self.report("-d", "-n", "-l", split).stdout)
            rows = self.rows()
            self.assertEqual(len(by(rows, "tid")), 20)
            self.assertEqual(total(rows), self.status()["samples"]["recorded"])
            self.ctl("--reset")
        log = (self.session / "tallyd.log").read_text()
        sizes = re.findall(r"(\d+) processes, .* (\d+) images, (\d+) contexts", log)
        first, last = (list(map(int, sizes[i])) for i in (0, -1))
        self.assertLess(last[0], first[0] + 300, log)
        self.assertTrue(last[1] <= 4 and last[2] <= 40, log)
