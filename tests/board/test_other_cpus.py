"""The routers' other CPUs, each with the one file of "./build.sh cross"."""
import os
import re
import unittest

from guest import Guest
from test_guests import Ptrace

slow_to_build = unittest.skipUnless(os.environ.get("TALLY_ALL_CPUS"),
                                    "its kernel takes minutes to build; give --all-cpus")


class Router(Ptrace):
    musl = True
    steps = "supply-tally one_command-module one_command-ptrace blocking on_the_board"
    instruction = None  # that each burner has

    def test_the_module_reads_sixty_thirty_ten(self):
        self.use("one_command-module")
        self.assertSplit(self.symbols("/opt/split"), points=3)

    def test_lines_and_disassembly_on_the_desk(self):
        for sampler in "module", "ptrace":
            self.use(f"one_command-{sampler}")
            hottest = self.rows("-l", "-g", "/opt/split")[0]
            self.assertEqual((hottest["symbol"], hottest["file"][-7:]), ("hot_sixty", "split.c"))
            listing = self.tool("tallyannotate", "-sa", "-i", "hot_sixty",
                                f"--root={self.sysroot}", "/opt/split").stdout
            self.assertRegex(listing, r"hot_sixty.*\n(.*\n)*?.*BURN")
            self.assertRegex(listing, rf"\d+ +[\d.]+ +: *[0-9a-f]+:\t({self.instruction})\b")

    def test_names_on_the_board(self):
        printed = self.use("on_the_board")
        self.assertEqual(re.findall(r"hot_\w+", printed), ["hot_sixty", "hot_thirty", "hot_ten"])


class MipsLittleEndian(Router, Guest):
    """Debian's own kernel."""
    kernel, instruction = "mipsel-6.1", "lw|sw|addiu"
    burn_steps = 4000000
    cpus = "-smp 1"  # QEMU 7.2 hangs when it counts MIPS instructions


@slow_to_build
class MipsBigEndian(MipsLittleEndian):
    """With 64 MB."""
    kernel = "mips-6.1"


@slow_to_build
class PowerPC(Router, Guest):
    kernel, instruction = "powerpc-6.1", "lwz|stw|addi"


@slow_to_build
class RiscV(Router, Guest):
    kernel, instruction = "riscv64-6.1", "l[wd]|s[wd]|addiw?"
    burn_steps = 400000
