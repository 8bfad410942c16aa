# SPDX-License-Identifier: GPL-2.0-or-later
"""Stacks and exact counts of calls, on real kernels."""
from guest import Guest, compiler
from harness import by, compiled
from stackcheck import CUT, WAYS, false_stacks, having, own, whole_share

COUNTED = "counted_function_with_a_name_too_long_for_the_profiler"
NO_POINTER = ["-g0", "-fomit-frame-pointer"]
ARM_BUILDS = {
    "arm": [*NO_POINTER, "-funwind-tables"],
    "thumb": [*NO_POINTER, "-funwind-tables", "-mthumb"],
    "thumb2": [*NO_POINTER, "-funwind-tables", "-mthumb", "-march=armv7-a"],
    "plain": NO_POINTER,
}


class Stacks(Guest):
    builds = {}
    stacks_cc = None  # if not the compiler of the other programs

    @classmethod
    def install_programs(cls):
        super().install_programs()
        for name, flags in cls.builds.items():
            cls.install(compiled("stacks.c", "-O2", "-static", "-pthread", "-Wl,--build-id=none",
                                 f"-DBURN_STEPS={min(cls.burn_steps, 200000)}", *flags,
                                 cc=cls.stacks_cc or compiler(cls.user)),
                        f"opt/{name}", "-s")

    def stacks(self, *args):
        return super().stacks(f"--root={self.sysroot}", *args)

    def assertWhole(self, build, ways=WAYS, share=95, least=11):
        stacks = self.stacks(f"/opt/{build}")
        self.assertEqual(false_stacks(stacks), {})
        for way in ways:
            marker = "in_thread" if way == "thread" else f"through_{way}"
            self.assertAbove(having(stacks, marker).total(), least - 1, (build, way))
        self.assertAbove(whole_share(own(stacks)), share, having(stacks, CUT).most_common(3))
        print(f"     {build}: {whole_share(stacks):.1f}% of {stacks.total()} stacks are whole")
        return stacks


class Board(Stacks):
    kernel, builds = "arm-6.1", ARM_BUILDS
    steps = ("supply-tally stacks-module traced_stacks driver_stacks calls all_calls "
             "reloaded_calls dropped_calls borrowed_tracer")

    def test_arm_and_thumb_under_the_module(self):
        self.use("stacks-module")
        for build in self.builds:
            stacks = self.assertWhole(build)
            self.assertTrue(having(stacks, "through_signals", "handler_with_info", "leaf"))
            self.assertTrue(having(stacks, "main", "through_kernel", "vfs_read"))

    def test_arm_and_thumb_under_ptrace(self):
        self.use("traced_stacks")
        for build in self.builds:
            self.assertWhole(build, ["libc", "edges", "recursion", "signals"])

    def test_from_a_driver_to_its_user(self):
        self.use("driver_stacks")
        self.assertRegex(";".join(self.stacks("/hot_one").most_common(1)[0][0]),
                         r"\[busybox\];ret_fast_syscall;.*vfs_write;.*_store;run;one_main$")

    def callers(self, *args):
        return {row["caller"]: int(row["calls_from_caller"] or row["calls"])
                for row in self.rows("--calls", *args) if row["symbol"] == COUNTED}

    def test_calls_from_two_callers_through_dump_reset_and_save(self):
        self.assertIn("as before", self.use("calls"))
        self.assertEqual(self.callers("session:first"),
                         {"": 1801, "counted_first": 1234, "counted_second": 567})
        self.assertEqual(self.callers(), {"": 33, "counted_first": 11, "counted_second": 22})
        rows = self.rows("--calls", "session:first")
        times = [float(row["total_us"]) for row in rows if row["calls"]]
        self.assertEqual((len(times), times), (3, sorted(times, reverse=True)))
        function = next(row for row in rows if row["symbol"] == COUNTED)
        self.assertEqual(function["module"], "counted")
        self.assertNear(float(function["mean_us"]), float(function["total_us"]) / 1801, 0.01)
        self.assertAbove(float(function["total_us"]) / 1000,
                         0.7 * self.symbols("session:first")["take_time"])
        self.assertRegex(self.report("--calls", "-d").stdout,
                         r"22 +from counted_second\+0x\w+ \[counted\]\n")

    def test_calls_of_all_functions(self):
        self.use("all_calls")
        self.assertEqual(self.callers(), {"": 12})
        rows = {row["symbol"]: row for row in self.rows("--calls")}
        self.assertGreater(len(rows), 200)
        top = next(name for name, _ in self.symbols().most_common() if name in rows)
        self.assertEqual(int(rows[top]["samples"]), self.symbols()[top])

    def test_a_module_that_is_loaded_again_inherits_no_calls(self):
        self.use("reloaded_calls")
        self.assertEqual(self.callers(), {"": 12, "counted_first": 5, "counted_second": 7})

    def test_dropped_events_are_counted(self):
        self.use("dropped_calls")
        callers = self.callers()
        note = f"the callers of {200000 - callers['counted_first']} calls were dropped"
        self.assertEqual(callers[""], 200000)
        self.assertIn(note, self.report("--calls").stdout)

    def test_the_tracer_is_only_borrowed(self):
        self.assertRegex(self.use("borrowed_tracer"),
                         "(?s)matches 'absent'.*its current_tracer is set.*someone else.*put back")


class UnderLockdep(Stacks):
    kernel, builds, cpus = "arm-5.10", {"arm": ARM_BUILDS["arm"]}, "-smp 2"
    steps = "supply-tally stacks-module"

    def test_the_module_on_two_cpus(self):
        self.use("stacks-module")
        # Its clock is the host's, so a busy host takes most of its samples.
        self.assertWhole("arm", share=80, least=1)


class Legacy(Stacks):
    kernel, builds = "arm-5.10", {"arm": ["-mapcs-frame", "-fno-omit-frame-pointer"]}
    steps = "supply-oprofile legacy_stacks"
    complaints = "BUG:|Oops"  # the driver itself upsets lockdep

    def test_as_far_as_the_driver_gives_them(self):
        self.use("legacy_stacks")
        stacks = self.stacks("/opt/arm")
        self.assertTrue(having(stacks, "main", "through_large_frames", "has_large_frame", "leaf"))
        self.assertTrue(having(stacks, CUT, "vfs_read"))
        self.assertNear(by(self.rows(), "app")["/opt/arm"], 200)


class Arm64(Stacks):
    kernel, builds = "arm64-6.1", {"arm": []}
    steps, burn_steps = "stacks-perf traced_stacks", 200000

    def test_under_perf(self):
        self.use("stacks-perf")
        stacks = self.assertWhole("arm")
        self.assertTrue(having(stacks, "main", "through_kernel", "vfs_read"))

    def test_under_ptrace(self):
        self.use("traced_stacks")
        self.assertWhole("arm", ["libc", "edges", "recursion", "signals"])


class Amd64(Stacks):
    kernel, builds = "amd64-6.1", {"x86": ["-fno-omit-frame-pointer"]}
    steps = "supply-tally stacks-module"

    def test_the_module_on_x86(self):
        self.use("stacks-module")
        stacks = self.stacks("/opt/x86")
        self.assertTrue(having(stacks, "main", "through_recursion", "spin", "leaf"))
        self.assertTrue(having(stacks, "vfs_read", "do_syscall_64"))
