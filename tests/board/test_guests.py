"""The samplers on real kernels.  Every session is read on the host, as it came from the guest."""
import gzip
import lzma
import re
from collections import Counter

from guest import Guest, part
from harness import UNNAMED, by, output, total

HZ = 100  # of the ARM kernels


class Profiles:
    """What each whole-system sampler must show.  "rate" is its samples a second."""

    def test_sixty_thirty_ten(self):
        self.assertIn(f"using the {self.sampler} sampler", self.use("whole"))
        self.assertSplit(self.symbols("/opt/split"), points=3)
        self.assertNear(total(self.rows("/opt/split")), 5 * self.rate, 0.1)
        self.assertNotIn("/opt/one", by(self.rows(), "image"))
        # The legacy driver cannot place the samples of a process that has just gone.
        stats = self.facts()["samples"]
        unplaced = stats["lost_by_cause"]["driver"] if self.sampler == "oprofile" else 0
        self.assertEqual(stats["lost"], unplaced)
        self.assertBetween(unplaced, 0, 5)

    def test_one_command_with_its_orphans(self):
        self.use(f"one_command-{self.sampler}")
        images = by(self.rows(), "image")
        self.assertNotIn("/opt/one", images)
        if self.release >= (3, 4):  # before which init adopts every orphan
            self.assertNear(images["/opt/two"], 0.3 * self.rate, 0.3)
        self.assertSplit(self.symbols("/opt/split"), points=3)

    def test_processes_by_descent_and_by_name(self):
        self.use(f"by_name-{self.sampler}")
        images = by(self.rows("session:children", "lib-image:/opt/*"), "image")
        self.assertEqual(list(images), ["/opt/one"])
        self.assertEqual(list(by(self.rows("lib-image:/opt/*"), "image")), ["/opt/two"])
        self.assertNear(total(self.rows("/opt/two", "command:/opt/two 500")), self.rate / 2, 0.3)


class Drivers:
    shortfall = 0.1  # of a module's samples, which may fall while it cannot be told from another

    def assertDriverProfile(self, rows, init=True):
        self.assertEqual([row for row in rows if "cold" in row["symbol"]], [])
        for name, init_seconds in ("one", 1), ("two", 0.5):
            symbols = by([row for row in rows if row["image"] == f"/hot_{name}"], "symbol")
            expected = {"main": 1.5, "aside": 0.5, **({"init": init_seconds} if init else {})}
            for function, seconds in expected.items():
                self.assertWithin(symbols[f"{name}_{function}"] / self.rate, seconds,
                                  self.shortfall + seconds / 10, (function, symbols))

    def test_modules_in_turn_at_one_address(self):
        printed = self.use(f"drivers-{self.sampler}")
        if self.kernel != "own":  # which need not reuse an address so soon
            self.assertEqual(len(set(re.findall("Live (0x[0-9a-f]+)", printed))), 1, printed)
        self.assertDriverProfile(self.rows("-l"))

    def test_a_module_older_than_the_collector(self):
        self.use(f"old_driver-{self.sampler}")
        self.assertEqual(list(by(self.rows(), "image")), ["/hot_one"])
        self.assertEqual(self.rows("-l", "hot-one.ko")[0]["symbol"], "one_main")


class Module(Profiles, Drivers, Guest):
    kernel, sampler, rate = "arm-6.1", "module", 997
    steps = ("check-before supply-tally check-after whole one_command-module one_process-module "
             "brief awkward-periodic awkward-contended overflow drivers-module old_driver-module "
             "by_name-module killed idle clock boot_script bare_root-tally overlay_on_flash")

    def test_check_gives_the_next_step(self):
        self.assertRegex(self.use("check-before"), r"perf .*no perf_events\nmodule .*make -C")
        self.assertIn(" 1 CPU, as root", self.use("check-before"))
        self.assertRegex(self.use("check-after"), "Next: tallyctl --start .* module")

    def test_an_idle_board_writes_next_to_nothing(self):
        printed = self.use("idle")
        self.assertLess(self.figure(printed, "idle"), 3000)
        self.assertGreater(self.figure(printed, "busy"), self.figure(printed, "idle"))

    def test_flash_is_spared_under_an_overlay(self):
        printed = self.use("overlay_on_flash")
        self.assertEqual(self.figure(printed, "after"), self.figure(printed, "before"))

    def test_the_init_script(self):
        self.assertIn("not running", self.use("boot_script"))
        self.assertNear(self.symbols()["brief_one"], self.rate)

    def test_a_driver_in_gprof(self):
        self.use("drivers-module")
        out, module = self.dir / "gmon.out", self.sysroot / "opt/drivers/hot-one.ko"
        self.report("--format=gmon", "-o", out, f"--root={self.sysroot}", "hot-one.ko")
        listing = output("arm-linux-gnueabi-gprof", "-bp", "-S", f"{out}.symbols", module, out)
        self.assertEqual(float(re.search(r"([\d.]+) +one_main", listing)[1]),
                         self.symbols("hot-one.ko")["one_main"])

    def test_from_1970_to_past_2038(self):
        self.use("clock")
        wrap = "2038-01-19T03:14:08Z"
        before = by(self.rows(f"--until={wrap}", "--since=2038-01-01"), "image")
        after = by(self.rows(f"--since={wrap}"), "image")
        self.assertEqual((before["/opt/two"], after["/opt/one"]), (0, 0))
        self.assertNear(before["/opt/one"] + after["/opt/two"], 2 * self.rate)

    def test_one_process(self):
        self.use("one_process-module")
        self.assertEqual(set(self.symbols("/opt/*")) & {"brief_one", "brief_two"}, {"brief_two"})

    def test_processes_that_live_five_milliseconds(self):
        self.use("brief")
        rows = self.rows("-l")
        for name in "one", "two":
            lives = [row for row in rows if row["symbol"] == f"brief_{name}"]
            self.assertEqual((len(lives), {row["image"] for row in lives}), (100, {f"/opt/{name}"}))

    def test_periodic_work_cannot_hide(self):
        self.use("awkward-periodic")
        symbols = self.symbols()
        self.assertNear(symbols["first_half"], symbols["second_half"], 0.2)

    def test_beside_a_thread_that_holds_the_lock(self):
        self.use("awkward-contended")
        self.assertNear(self.symbols()["beside_mmap"], 1500, 0.1)
        self.assertEqual(self.facts()["samples"]["unattributed"], 0)

    def test_losses_are_exact(self):
        self.use("overflow")
        facts = self.facts()
        self.assertAbove(facts["samples"]["lost_by_cause"]["overflow"], 1000)
        self.assertNear(facts["rate"], 1000, 0.02)

    def test_a_killed_collector_unloading_and_other_users(self):
        self.assertRegex(self.use("killed"), "(?s)another collector is using.*root only")
        self.assertNear(self.symbols()["brief_two"], 300)

    def test_kernel_assembly(self):
        self.use("brief")
        vmlinux = f"--vmlinux={part(self.kernel)}/build/vmlinux"
        listing = self.tool("tallyannotate", "-a", "-m", "all", "-t", 1, vmlinux, "vmlinux").stdout
        self.assertRegex(listing, r"\d :[0-9a-f]{8}:\t(ldr|str|mov)")

    def test_names_from_compressed_files_and_from_kallsyms(self):
        self.use("drivers-module")
        one, two = (self.sysroot / f"opt/drivers/{name}.ko" for name in ("hot-one", "hot_two"))
        self.assertDriverProfile(self.rows("-l", "--root=/"), init=False)
        for ending, pack in [("gz", gzip.compress), ("xz", lzma.compress), ("zst", None)]:
            folder = self.dir / ending / "deep"
            folder.mkdir(parents=True)
            for path in one, two:
                packed = folder / f"{path.name}.{ending}"
                if pack:
                    packed.write_bytes(pack(path.read_bytes()))
                else:
                    output("zstd", "-q", path, "-o", packed)
            said = self.report("-l", "--verbose", "-p", folder.parent, "/hot_*").stderr
            self.assertEqual(said.count(f".ko.{ending}: found"), 2, said)
            self.assertDriverProfile(self.rows("-l", "--root=/", "-p", folder.parent))
        (self.dir / "hot_one.ko").write_bytes(two.read_bytes())
        self.assertIn("another build", self.report("-l", self.dir / "hot_one.ko").stderr)

    def test_module_source_and_assembly(self):
        self.use("drivers-module")
        listing = self.tool("tallyannotate", "-sa", f"--root={self.sysroot}", "hot_one").stdout
        for function in "main", "aside", "init":
            self.assertRegex(listing, rf"<one_{function}>:.*\n.*BURNER\(NAMED\({function}\)")

    def test_the_host_lends_no_names(self):
        self.use("whole")
        self.assertEqual(list(self.symbols("--root=/", "-x", "/opt/split")), [UNNAMED])
        self.assertSplit(self.symbols("--root=/", self.sysroot / "opt/split"), points=3)

    def test_small_and_cheap_in_a_bare_root_on_flash(self):
        printed = self.use("bare_root-tally")
        self.assertSplit(self.symbols("/opt/split"), points=3)
        # The first sample that falls in tally.ko costs one more reading of kallsyms.
        periods = sorted(map(int, re.findall(r"(?m)^cpu_us (\d+)", printed)))
        if "/tally" not in by(self.rows(), "image"):
            self.assertLess(periods[1], 200000)
        print(f"     collector on the board: {self.figure(printed, 'VmPeak')} kB mapped, "
              f"{periods[0] / 200000:.2f}% and {periods[1] / 200000:.2f}% of the CPU, "
              f"{self.figure(printed, 'first_cpu_us') // 1000} ms up to the first dump, "
              f"{self.figure(printed, 'flash_kb')} kB of flash in use")
        # Time is counted in instructions here, so these do not depend on the host.
        self.assertLess(self.figure(printed, "VmPeak"), 2048)
        self.assertLess(periods[0], 200000)


class Ptrace:
    points = 3  # by which a share may be off

    def test_ptrace_reads_sixty_thirty_ten(self):
        self.use("one_command-ptrace")
        symbols = self.symbols("/opt/split")
        # Stops favour the burners' looks at the clock, by a share that differs from run to run.
        work = Counter({name: n for name, n in symbols.items() if "clock_gettime" not in name})
        self.assertSplit(work, points=self.points)
        self.assertAbove(work.total(), 0.75 * symbols.total(), symbols)
        self.assertNotIn("/opt/one", by(self.rows(), "image"))

    def test_ptrace_disturbs_no_system_call(self):
        self.assertIn("reads_zeros\n", self.use("blocking"))


class NoDriver(Ptrace, Guest):
    kernel = "arm-6.1"
    steps = "one_command-ptrace blocking compressed kernel_work-profile"

    def test_a_compressed_module_that_cannot_be_loaded(self):
        self.assertRegex(self.use("compressed"),
                         r"tally.ko.gz; unpack it.*\n.*tally.ko.gz; run as root")

    def test_proc_profile_finds_the_hot_kernel_function(self):
        self.assertRegex(self.use("kernel_work-profile"),
                         r"(?s)until the next boot.*\[image\]\n[ \d.]+\w*clear_user")
        for names in [], [f"--vmlinux={part(self.kernel)}/build/vmlinux"]:
            top = self.rows("-l", *names)[0]
            self.assertRegex(top["symbol"], "clear_user")
        self.assertNear(total(self.rows()), 3 * HZ)
        self.assertIn("blind to user code, modules", self.report().stdout)


class Legacy(Profiles, Drivers, Guest):
    kernel, sampler, rate, shortfall = "arm-5.10", "oprofile", HZ, 0.45
    steps = ("supply-oprofile whole one_command-oprofile drivers-oprofile old_driver-oprofile "
             "by_name-oprofile complete deinit bare_root-oprofile")
    complaints = "BUG:|Oops"  # the driver itself upsets lockdep

    def test_a_dump_is_complete(self):
        self.use("complete")
        self.assertWithin(self.symbols()["brief_two"], 8, 1)

    def test_init_and_deinit(self):
        self.use("deinit")

    def test_in_a_root_with_no_dev(self):
        self.use("bare_root-oprofile")
        self.assertSplit(self.symbols("/opt/split"), points=3)


class Bare(Drivers, Guest):
    """No kallsyms and no high-resolution timers."""
    kernel, sampler, rate, musl = "arm-bare", "module", HZ, True
    steps = "supply-tally whole drivers-module old_driver-module kernel_work-module"

    def test_the_tick_and_saying_so(self):
        self.assertIn("sampling at the tick, 100 Hz", self.use("whole"))
        self.assertSplit(self.symbols("/opt/split"), points=3)
        self.assertIn("module (kernel tick), 100 Hz", self.report().stdout)

    def test_kernel_names_at_report_time(self):
        self.use("kernel_work-module")
        self.assertIn("give --vmlinux", self.report("-l").stderr)
        for name in "vmlinux", "System.map":
            top = self.rows("-l", f"--vmlinux={part(self.kernel)}/build/{name}")[0]
            self.assertRegex(top["symbol"], "clear_user")
        other = f"--vmlinux={part('arm-6.1')}/build/vmlinux"
        self.assertEqual(list(self.symbols(other, "vmlinux")), [UNNAMED])


class Hotplug:
    """Several CPUs cannot count instructions, so a busy host takes most of their samples."""
    cpus = "-smp 2"

    def test_cpus_come_and_go(self):
        self.use(f"hotplug-{self.sampler}")
        rows = self.rows("-l")
        self.assertEqual(total(rows, symbol="brief_two", cpu=0), 0)
        self.assertAbove(total(rows, symbol="brief_two", cpu=1), 0)


class ModuleOnTwoCpus(Hotplug, Guest):
    kernel, sampler, steps = "arm-6.1", "module", "supply-tally hotplug-module"


class ModuleUnderLockdep(Hotplug, Guest):
    kernel, sampler = "arm-5.10", "module"
    steps = "supply-tally hotplug-module awkward-contended drivers-module killed"

    def test_every_path_has_run(self):
        for step, symbol in [("awkward-contended", "beside_mmap"), ("drivers-module", "two_main"),
                             ("killed", "brief_two")]:
            self.use(step)
            self.assertIn(symbol, self.symbols())
        self.assertIn("Lock dependency validator", (self.out / "dmesg").read_text())


class Perf(Drivers, Guest):
    """Debian's own kernel, which moves itself and its modules at each boot."""
    kernel, sampler, rate, shortfall = "amd64-6.1", "perf", 997, 0.25
    steps = "drivers-perf old_driver-perf kernel_work-perf two_drivers-perf"

    def test_names_of_modules_from_kallsyms_and_from_the_cache(self):
        self.use("two_drivers-perf")
        for session in "session-first", "session":
            folder = self.out / "two_drivers-perf" / session
            symbols = self.symbols("--root=/", f"--session-dir={folder}")
            self.assertLessEqual({"one_main", "one_aside", "two_main", "two_aside"}, set(symbols))

    def test_kernel_names_under_kaslr(self):
        self.use("kernel_work-perf")
        top = self.rows("-d", "vmlinux")[0]
        self.assertRegex(top["symbol"], "clear_user")


class Cgroups(Guest):
    kernel, burn_steps = "amd64-6.1", 400000
    steps = "cgroups-perf.cgroup cgroups-perf.cgroup2 cgroups-ptrace.cgroup2"

    def test_a_unit_with_what_is_below_it(self):
        for step in self.steps.split():
            self.use(step)
            unit = "/system.slice/db.service"
            rows = self.rows("-l", "--by=cgroup", "session:unit", "lib-image:/opt/*")
            self.assertEqual({(row["image"], row["cgroup"]) for row in rows},
                             {("/opt/one", unit), ("/opt/two", f"{unit}/worker")}, step)
            self.assertBetween(total(rows, image="/opt/two"), 400, 900, step)

    def test_the_whole_system_by_cgroup(self):
        for step in self.steps.split():
            self.use(step)
            rows = self.rows("cgroup:*/db.service2", "lib-image:/opt/*")
            self.assertEqual(set(by(rows, "image")), {"/opt/split"})
            self.assertNear(total(self.rows("cgroup:*/worker", "/opt/two")), 300, 0.3)


class PerfOnTwoCpus(Hotplug, Guest):
    kernel, sampler, steps = "amd64-6.1", "perf", "hotplug-perf"


class NarrowReaderOfWideKernel(Guest):
    """A 32-bit collector, with tally.ko and with the legacy driver's 8-byte words."""
    kernel, target = "amd64-5.10", "i386"
    steps = "supply-tally timer_mode one_command-module one_command-oprofile blocking"

    def test_ptrace_leaves_a_64_bit_program_alone(self):
        self.assertRegex(self.use("blocking"), "(?s)use a 64-bit build.*reads_zeros\n")

    def test_both_drivers(self):
        for sampler in "module", "oprofile":
            self.use(f"one_command-{sampler}")
            self.assertSplit(self.symbols("/opt/split"), points=3)
            self.assertNotEqual(self.rows("-l", "vmlinux")[0]["symbol"], UNNAMED)


class Arm64(Ptrace, Guest):
    kernel, steps = "arm64-6.1", "one_command-ptrace blocking"
    burn_steps = 400000  # each call costs two stops here


class NarrowCollectorOnArm64(Guest):
    """The build for ARMv5, whose barriers for perf's buffers are calls to the kernel."""
    kernel, target, steps = "arm64-6.1", "armel", "one_command-perf"
    burn_steps = 200000

    def test_perf(self):
        self.use("one_command-perf")
        self.assertSplit(self.symbols("/opt/split"), points=3)


class I386(Ptrace, Guest):
    """Its C library sends through socketcall()."""
    kernel, user, steps = "amd64-6.1", "i386", "one_command-ptrace blocking"
