"""The routers' other CPUs, each with the one file of "./build.sh cross"."""
import os
import re
import unittest

from stackcheck import WAYS, having
from test_guest_stacks import NO_POINTER, Stacks
from test_guests import Ptrace

slow_to_build = unittest.skipUnless(os.environ.get("TALLY_ALL_CPUS"),
                                    "its kernel takes minutes to build; give --all-cpus")


class Router(Ptrace):
    musl = True
    steps = ("supply-tally one_command-module one_command-ptrace blocking on_the_board "
             "stacks-module traced_stacks")
    builds = {"plain": [*NO_POINTER, "-fno-asynchronous-unwind-tables"]}
    least = 11  # samples of each kind of stack
    instruction = None  # that each burner has

    def test_the_module_reads_sixty_thirty_ten(self):
        self.use("one_command-module")
        self.assertSplit(self.symbols("/opt/split"), points=self.points)

    def test_lines_and_disassembly_on_the_desk(self):
        for sampler in "module", "ptrace":
            self.use(f"one_command-{sampler}")
            hottest = self.rows("-l", "-g", "/opt/split")[0]
            self.assertEqual((hottest["symbol"], hottest["file"][-7:]), ("hot_sixty", "split.c"))
            listing = self.tool("tallyannotate", "-sa", "-i", "hot_sixty",
                                f"--root={self.sysroot}", "/opt/split").stdout
            self.assertRegex(listing, r"hot_sixty.*\n(.*\n)*?.*BURN")
            self.assertRegex(listing, rf"\d+ +[\d.]+ +: *[0-9a-f]+:\t({self.instruction})\b")

    def test_stacks_with_no_tables_under_the_module(self):
        self.use("stacks-module")
        stacks = self.assertWhole("plain", [way for way in WAYS if way not in ("kernel", "vdso")],
                                  least=self.least)
        self.assertTrue(having(stacks, "through_signals", "handler", "leaf"))

    def test_stacks_with_no_tables_under_ptrace(self):
        self.use("traced_stacks")
        self.assertWhole("plain", ["libc", "edges", "recursion", "signals"], least=self.least)

    def test_names_on_the_board(self):
        printed = self.use("on_the_board")
        self.assertEqual(re.findall(r"hot_\w+", printed), ["hot_sixty", "hot_thirty", "hot_ten"])


class MipsLittleEndian(Router, Stacks):
    """Debian's own kernel."""
    kernel, instruction = "mipsel-6.1", "lw|sw|addiu"
    burn_steps = 4000000
    cpus = "-smp 1"  # QEMU 7.2 hangs when it counts MIPS instructions
    least, points = 1, 10  # as a busy host then takes most samples


@slow_to_build
class MipsBigEndian(MipsLittleEndian):
    """With 64 MB."""
    kernel = "mips-6.1"


@slow_to_build
class PowerPC(Router, Stacks):
    kernel, instruction = "powerpc-6.1", "lwz|stw|addi"


@slow_to_build
class RiscV(Router, Stacks):
    kernel, instruction = "riscv64-6.1", "l[wd]|s[wd]|addiw?"
    burn_steps = 400000
    stacks_cc = "riscv64-linux-gnu-gcc"  # musl's entry leaves no frame here
