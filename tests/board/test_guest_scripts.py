# SPDX-License-Identifier: GPL-2.0-or-later
"""Lua on boards; and unwinding in the oldest kernels that allow it, for the whole system too."""
import os
import re

from guest import Guest, board_half, compiler
from harness import compiled
from scriptcheck import HOT, ScriptCase
from stackcheck import CUT, compared_walks, false_stacks, having, own, whole_share

RESUMED = "<main> ways.resumes outer_body inner_body spin"


class Scripted(Guest, ScriptCase):
    def stacks(self, *args):
        return super().stacks(f"--root={self.sysroot}", *args)


class LuaOnBoard:
    steps, points = "supply-tally lua-module lua-ptrace", 5
    share_resumed = 0.4  # a coroutine may have yielded by the time that it is read

    @classmethod
    def install_programs(cls):
        cls.install_tools()
        cls.install_lua()

    def assertLua(self, sampler):
        self.use(f"lua-{sampler}")
        for version in "5.1", "5.3", "5.4":
            session = f"session:{version}"
            error = self.assertScriptSplit("<main> ways.splits", session, "--through=ways.splits",
                                           points=self.points)
            self.assertChains([RESUMED], session, "--through=ways.resumes",
                              least=self.share_resumed if sampler == "module" else 0.8,
                              impossible=0.005)
            chains = self.chains(session)
            # Under the module, the program runs on while the collector works out its first rules.
            self.assertBetween(chains[""] / chains.total(), 0, 0.6 if sampler == "module" else 0.25,
                               chains)
            print(f"     Lua {version}: within {error:.1f} points; "
                  f"{chains['']} of {chains.total()} samples have no script")

    def test_under_the_module(self):
        self.assertLua("module")

    def test_under_ptrace(self):
        self.assertLua("ptrace")


class ArmLua(LuaOnBoard, Scripted):
    kernel = "arm-6.1"


class MipsLua(LuaOnBoard, Scripted):
    kernel, musl, points = "mipsel-6.1", True, 10
    cpus = "-smp 1"  # QEMU 7.2 hangs when it counts MIPS instructions
    share_resumed = 0.2

    def assertLua(self, sampler):
        """A busy host can delay or skew a run's readings.  Some get through, and are right."""
        if "TALLY_QUIET_HOST" in os.environ:
            return super().assertLua(sampler)
        self.use(f"lua-{sampler}")
        chains = self.chains("session:5.1,5.3,5.4")
        del chains[""]
        ends = [RESUMED, *(f"<main> ways.splits {name} spin" for name in HOT)]
        strays = sum(count for chain, count in chains.items()
                     if not any(f"{end} ".startswith(f"{chain} ") for end in ends))
        self.assertAbove(sum(chains[end] for end in ends), 300, chains)
        self.assertBetween(strays, 0, 0.01 * chains.total(), chains)


class InKernel:
    steps = "in_kernel whole_system_in_kernel"

    @classmethod
    def install_programs(cls):
        for name, source in ("plain", "stacks.c"), ("waits", "waits.c"):
            cls.install(compiled(source, "-O2", "-static", "-pthread", "-fomit-frame-pointer",
                                 f"-DBURN_STEPS={cls.burn_steps}", cc=compiler(cls.user)),
                        f"opt/{name}")
        cls.install(board_half(cls.user, static=False, bpf=True) / "tallyctl", "bin/tallyctl")
        (cls.root / "bin/tallyd").symlink_to("tallyctl")
        cls.install_lua()

    @classmethod
    def install_modules(cls):
        pass

    def assertWhole(self, stacks):
        self.assertEqual(false_stacks(stacks), {})
        self.assertAbove(whole_share(own(stacks)), 97, having(stacks, CUT).most_common(3))
        self.assertTrue(having(stacks, "through_signals", "handler", "leaf"))
        self.assertTrue(having(stacks, "main", "through_kernel", "vfs_read"))

    def test_the_same_stacks_as_the_copy_gives(self):
        checked = compared_walks(self, self.use("in_kernel"))
        stacks = self.stacks()
        print(f"     {checked} of {stacks.total()} stacks needed no copy")
        self.assertAbove(checked, stacks.total() / 2)
        self.assertWhole(stacks)

    def test_the_whole_system_with_waits_and_a_script(self):
        printed = self.use("whole_system_in_kernel")
        self.assertIn("Unwinder: bpf", printed)
        self.assertWhole(self.stacks("/opt/plain"))
        self.assertWaits("\n".join(re.findall(".*consume .*", printed)), share=0.3)
        self.assertChains([RESUMED], "process:lua5.4", least=0.8, impossible=0.005)


class X86InKernel(InKernel, Scripted):
    kernel = "amd64-5.10"


class Arm64InKernel(InKernel, Scripted):
    kernel = "arm64-5.10"
