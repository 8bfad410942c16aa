# SPDX-License-Identifier: GPL-2.0-or-later
"""Waits on kernels without perf_events, and what of perf's may not be tried on the host."""
import os
import re

from guest import Guest, compiler
from harness import compiled, total
from stackcheck import having


class Waiting(Guest):
    @classmethod
    def install_programs(cls):
        cls.install(compiled("waits.c", "-static", "-pthread", f"-DBURN_STEPS={cls.burn_steps}",
                             cc=compiler(cls.user)), "opt/waits", "-s")
        cls.install_tools()


class KnownWaits:
    ways, share = ("sleeps", "locks", "pipes", "syncs", "crowds"), 0.1

    @classmethod
    def setUpClass(cls):
        cls.steps = " waits-".join(["supply-tally deadlock-module", *cls.ways])
        super().setUpClass()

    def test_known_waits(self):
        for way in self.ways:
            worst = self.assertWaits(self.use(f"waits-{way}"), share=self.share)
            print(f"     {way}: within {worst:.1%}")
            if way == "crowds":
                states = self.waited("thread:a,b,c,d")
                self.assertAbove(states["runnable"], 0.95 * states.total())

    def test_a_deadlock(self):
        self.use("deadlock-module")
        self.assertWithin(self.waited("--through=take_lock")["sleeping"], 2, 2 * self.share + 0.3)


class ArmWaits(KnownWaits, Waiting):
    kernel = "arm-6.1"


class MipsWaits(KnownWaits, Waiting):
    kernel, musl, burn_steps = "mipsel-6.1", True, 400000
    cpus = "-smp 1"  # QEMU 7.2 hangs when it counts MIPS instructions

    # A busy host can leave a second between two glances.  So unless it is to be taken for a quiet
    # one, each thread has only one kind of wait.
    if "TALLY_QUIET_HOST" not in os.environ:
        ways, share = ("pipes",), 0.5


class PerfAsRoot(Waiting):
    kernel, steps = "amd64-6.1", "tracepoints whole_system_waits"

    def test_tracepoints_with_stacks(self):
        printed = self.use("tracepoints")
        self.assertRegex(printed, "(?s)mount -t tracefs.*sys_enter_nothing: there is none")
        calls = "event:syscalls:sys_enter_clock_nanosleep"
        self.assertEqual(total(self.rows(calls)), 8)
        stacks = self.stacks(f"--root={self.sysroot}", calls)
        self.assertEqual([having(stacks, name).total() for name in ("long_nap", "short_nap")],
                         [4, 4])
        self.assertAbove(total(self.rows("event:sched:sched_switch")), 7)

    def test_the_whole_system(self):
        printed = self.use("whole_system_waits")
        self.assertWaits("\n".join(re.findall(".*consume .*", printed)), share=0.3)
        self.assertIn("kthreadd", [row["process"]
                                   for row in self.rows("--time=off-cpu", "--by=process")])
