# SPDX-License-Identifier: GPL-2.0-or-later
"""Recording stacks.  Only those of the tests' own processes are ever copied."""
import json
import os
import platform
import random
import re
import resource
import shutil
import subprocess
import unittest

from harness import PROGRAMS, Case, compiled, lives, need, output, total
from stackcheck import CUT, WAYS, false_stacks, having, own, whole_share

DEEP = ["--callgraph=127", "--frequency=2000"]
x86_only = unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")


def stacks_program(*flags, cc="cc"):
    return compiled("stacks.c", "-O2", "-pthread", *flags, cc=cc)


class Unwinding(Case):
    def assertWhole(self, stacks, ways=WAYS, share=97):
        self.assertEqual(false_stacks(stacks), {})
        for way in ways:
            marker = "in_thread" if way == "thread" else f"through_{way}"
            self.assertAbove(having(stacks, marker).total(), 10, way)
        self.assertAbove(whole_share(own(stacks)), share, having(stacks, CUT).most_common(3))

    def test_every_way_with_each_compiler_and_linker(self):
        for cc, flags in [("gcc", []), ("gcc", ["-O0", "-static"]), ("clang", ["-fuse-ld=lld"]),
                          ("gcc", ["-fuse-ld=mold", "-fno-asynchronous-unwind-tables"])]:
            with self.subTest(cc=cc, flags=flags):
                self.profile(stacks_program(*flags, cc=cc), 60, settings=DEEP)
                stacks = self.stacks()
                self.assertWhole(stacks)
                self.assertTrue(having(stacks, "through_signals", "handler", "leaf"))
                self.assertTrue(having(stacks, "ends_with_call", "never_returns", "leaf"))
                self.assertEqual(stacks.total(), total(self.rows()))

    def test_from_the_kernel_through_to_user_code(self):
        self.need_root()
        self.profile(stacks_program(), 200, "kernel", settings=DEEP)
        stack = ";".join(self.stacks().most_common(1)[0][0])
        self.assertRegex(stack, "^_start;.*main;through_kernel;.*read;.*vfs_read")

    def test_under_ptrace(self):
        self.ctl(*DEEP, "--sampler=ptrace", "--run", stacks_program(), 100)
        self.assertWhole(self.stacks(), [way for way in WAYS if way != "kernel"])

    def test_without_privileges_and_with_little_locked_memory(self):
        self.drop_privileges()
        self.profile(stacks_program(), 200, "large_frames", settings=["--callgraph=20"])
        self.assertWhole(self.stacks(), ["large_frames"])
        self.profile(stacks_program(), 200, "recursion", settings=["--callgraph=127"],
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
        self.assertWhole(self.stacks(), ["recursion"])

    def test_one_running_process_and_no_other(self):
        self.need_perf()
        self.spawn(stacks_program(), 5000, "libc")
        child = self.spawn(stacks_program(), 5000, "thread")
        self.ctl(*DEEP, f"--pid={child.pid}", "--duration=0.4")
        self.assertWhole(self.stacks(), ["thread"])
        self.assertFalse(having(self.stacks(), "through_libc"))

    def test_a_process_whose_first_thread_exits(self):
        self.need_perf()
        child = self.spawn(lives(), "first_thread_exits_late")
        child.stdout.readline()
        ctl = self.spawn(self.bin / "tallyctl", *DEEP, f"--pid={child.pid}")
        self.wait_until(lambda: self.status()["state"] == "running")
        child.communicate("\n")
        ctl.wait()
        self.assertNear(self.symbols()["in_thread"], 2000)

    def test_frame_pointers_in_the_cheap_mode_and_as_the_fallback(self):
        ways = ["recursion", "large_frames", "edges", "alloca", "plt"]
        for flags, settings in [([], ["--unwind=fp"]),
                                (["-g0", "-fno-asynchronous-unwind-tables"], [])]:
            with self.subTest(settings):
                program = stacks_program("-fno-omit-frame-pointer", *flags)
                self.profile(program, 100, *ways, settings=DEEP + settings)
                stacks = own(self.stacks())
                self.assertEqual(false_stacks(stacks), {})
                self.assertAbove(having(stacks, "main").total(), 0.95 * stacks.total())

    def test_the_cheap_mode_stops_where_frame_pointers_do(self):
        self.profile(stacks_program("-fomit-frame-pointer"), 100, "recursion",
                     settings=DEEP + ["--unwind=fp"])
        self.assertEqual(own(self.stacks()).most_common(1)[0][0], (CUT, "spin", "leaf"))

    @x86_only
    def test_what_only_looks_like_a_frame_is_not_taken_for_one(self):
        self.profile(stacks_program(), 100, "assembly", settings=DEEP)
        self.assertEqual(self.stacks().most_common(1)[0][0], (CUT, "undescribed", "spin", "leaf"))

    @x86_only
    def test_assembly_that_uses_the_red_zone_or_expressions(self):
        for cc, flag in [("gcc", "-O2"), ("gcc", "-O0"), ("gcc", "-fno-omit-frame-pointer"),
                         ("clang", "-fno-omit-frame-pointer")]:
            with self.subTest(cc=cc, flag=flag):
                self.profile(stacks_program(flag, cc=cc), 1, "red_zone", settings=DEEP)
                self.assertWhole(self.stacks(), ["red_zone"])

    def test_stacks_beyond_the_limits_are_marked_and_counted(self):
        self.profile(stacks_program(), 100, "too_large", settings=[*DEEP, "--unwind=copy"])
        self.assertEqual(self.stacks().most_common(1)[0][0],
                         (CUT, *["has_large_frame"] * 4, "spin", "leaf"))
        self.assertRegex(self.report().stdout, r"Stacks: \d\.\d+% whole")
        self.profile(stacks_program(), 100, "recursion", settings=["--callgraph=5"])
        self.assertEqual(self.stacks().most_common(1)[0][0],
                         (CUT, *["recurses"] * 3, "spin", "leaf"))
        stats = json.loads(self.report("--format=json").stdout)["samples"]
        self.assertAbove(stats["stacks"]["too_deep"], 0.9 * stats["recorded"])
        self.assertEqual(sum(stats["stacks"][key] for key in ("whole", "cut_short", "too_deep")),
                         stats["recorded"])

    def test_frame_pointers_go_on_where_the_copy_ends(self):
        framed = stacks_program("-fno-omit-frame-pointer")
        self.profile(framed, 100, "too_large", settings=DEEP)
        self.assertRegex(";".join(self.stacks().most_common(1)[0][0]),
                         "main;too_large;(has_large_frame;){5}spin;leaf$")
        self.profile(stacks_program("-O0"), 100, "signal_stack", settings=DEEP)
        stacks = having(self.stacks(), "handler", "leaf")
        self.assertEqual(false_stacks(stacks), {})
        self.assertTrue(having(stacks, "main", "through_signal_stack", "through_signals"))

    def test_a_frame_whose_pages_were_never_touched(self):
        self.profile(stacks_program("-fno-stack-clash-protection"), 600, "untouched", settings=DEEP)
        stacks = having(self.stacks(), "spin")
        self.assertEqual(false_stacks(stacks), {})
        self.assertAbove(having(stacks, "through_untouched").total(), 0.8 * stacks.total())

    def test_rules_in_a_debug_file_of_the_same_build_only(self):
        program = shutil.copy(stacks_program("-fno-asynchronous-unwind-tables"), self.dir / "tool")
        output("objcopy", "--only-keep-debug", "--compress-debug-sections", program, "tool.debug",
               cwd=self.dir)
        output("objcopy", "--strip-debug", "--add-gnu-debuglink=tool.debug", program, cwd=self.dir)
        self.profile(program, 100, "recursion", settings=DEEP)
        self.assertWhole(self.stacks(), ["recursion"])
        output("objcopy", "--remove-section=.note.gnu.build-id", "tool.debug", cwd=self.dir)
        self.profile(program, 100, "recursion", settings=DEEP)
        self.assertFalse(having(self.stacks(), "through_recursion"))

    @x86_only
    def test_after_bolt_has_moved_some_functions(self):
        output("llvm-bolt-16", stacks_program("-g0", "-Wl,--emit-relocs"),
               "-o", self.dir / "bolted", "--skip-funcs=leaf.*,recurses.*",
               stderr=subprocess.STDOUT)
        self.profile("./bolted", 100, "recursion", settings=DEEP)
        self.assertAbove(whole_share(self.stacks("image:bolted")), 97)

    def test_no_stack_memory_reaches_the_disk(self):
        secret = "the-secret-on-the-stack"
        self.profile(stacks_program(), 100, "recursion", secret,
                     settings=[*DEEP, "--context=process"])
        files = [path for path in self.session.rglob("*") if path.is_file()]
        self.assertFalse([path for path in files if secret.encode() in path.read_bytes()])
        self.assertLess((self.session / "samples/current/0000000000000001.0").stat().st_size, 4000)

    def test_a_caller_that_is_deleted_keeps_its_names(self):
        shutil.copy(stacks_program(), self.dir / "tool")
        self.profile("sh", "-c", "./tool 150 kernel; rm tool", settings=DEEP)
        self.assertTrue(having(self.stacks(), "main", "through_kernel"))


class Copying(Unwinding):
    """Where the tests may use BPF, those above do."""

    def ctl(self, *args, **options):
        return super().ctl(*["--unwind=copy"] * ("--unwind=fp" not in args), *args, **options)

    test_under_ptrace = test_without_privileges_and_with_little_locked_memory = None


class RealPrograms(Case):
    def assertReachesEntry(self, *command, image):
        need(command[0])
        self.profile(*command, settings=["--callgraph=1024"], stdout=None)
        stacks = self.stacks(image, "--merge=lib", "image-exclude:vmlinux")
        self.assertAbove(stacks.total(), 100)
        self.assertBetween(whole_share(stacks), 99, 100, having(stacks, CUT).most_common(3))

    def test_perl(self):
        self.assertReachesEntry("perl", "-e", '$n{$_ % 5000} .= "x" for 1..4e6; sort keys %n',
                                image="perl")

    def test_python(self):
        self.assertReachesEntry("/usr/bin/python3", "-c", "import json, re\nfor i in range(40000): "
                                "re.sub(r'\\d', 'x', json.dumps({'a': [i] * 9}))",
                                image="*/python3*")

    def test_xz_with_threads(self):
        numbers = random.Random(1).sample(range(10**6), 300000)
        (self.dir / "data").write_text(" ".join(map(str, numbers)))
        self.assertReachesEntry("xz", "-T2", "--block-size=700k", "data", image="xz")

    def test_the_c_compiler(self):
        self.assertReachesEntry("gcc", "-O3", "-g", "-D_GNU_SOURCE", "-c", PROGRAMS / "stacks.c",
                                PROGRAMS / "blocking.c", PROGRAMS / "lives.c", image="cc1")

    def test_generated_code(self):
        need("node")
        script = ("function inner(n){let s=0;for(let i=0;i<n;i++)s=(s*3+i)|0;return s}"
                  "function outer(){let s=0;for(let i=0;i<400;i++)s+=inner(1e6);return s}"
                  "outer();console.log(process.pid)")
        pid = self.profile("node", "--perf-basic-prof", "--no-turbo-inlining", "-e", script,
                           settings=["--callgraph=127"]).stdout.strip()
        self.addCleanup(os.remove, f"/tmp/perf-{pid}.map")
        self.assertRegex(";".join(self.stacks().most_common(1)[0][0]),
                         "^_start;.*;node::Start.*inner")


class Foreign(Case):
    """Real stacks of programs under qemu-user, replayed to this machine's collector."""

    def check(self, emulator, cc, *flags):
        need(emulator, cc)
        program = stacks_program(PROGRAMS / "snapshots.c", "-static", "-DBURN_STEPS=20000", *flags,
                                 cc=cc)
        ways = ["libc", "edges", "alloca", "realigned", "recursion", "plt"]
        base = re.search(r"LOAD +0x0+ (\S+)", output("readelf", "-lW", program))[1]
        self.replay(["exec 1 stacks", f"map 1 {base} 0x20000000 0 {program}",
                     *output(emulator, program, "150", *ways).splitlines()], "--callgraph=127")
        Unwinding.assertWhole(self, self.stacks(), ways)
        self.ctl("--shutdown")
        self.ctl("--reset")
        (self.dir / "stream").unlink()

    def test_aarch64_without_frame_pointers(self):
        self.check("qemu-aarch64", "aarch64-linux-gnu-gcc", "-fomit-frame-pointer",
                   "-mbranch-protection=standard")

    def test_arm_by_debug_frame(self):
        self.check("qemu-arm", "arm-linux-gnueabi-gcc")

    def test_arm_by_its_code_alone(self):
        self.check("qemu-arm", "arm-linux-gnueabi-gcc", "-g0", "-march=armv7-a")

    def test_thumb_by_exidx(self):
        self.check("qemu-arm", "arm-linux-gnueabi-gcc", "-g0", "-mthumb", "-funwind-tables")

    def test_thumb_2_by_its_code_alone(self):
        self.check("qemu-arm", "arm-linux-gnueabi-gcc", "-g0", "-mthumb", "-march=armv7-a+fp",
                   "-mfloat-abi=softfp")

    def test_mips_by_debug_frame(self):
        self.check("qemu-mips", "mips-linux-gnu-gcc")

    def test_mips_by_its_code_alone(self):
        self.check("qemu-mips", "mips-linux-gnu-gcc", "-g0")
        self.check("qemu-mipsel", "mipsel-linux-gnu-gcc", "-g0", "-Os", "-fno-pie", "-mplt",
                   "-mbranch-likely")

    def test_mips16(self):
        self.check("qemu-mips", "mips-linux-gnu-gcc", "-g0", "-Os", "-mips16")

    def test_powerpc(self):
        self.check("qemu-ppc", "powerpc-linux-gnu-gcc")
        self.check("qemu-ppc", "powerpc-linux-gnu-gcc", "-g0", "-fno-asynchronous-unwind-tables")

    def test_risc_v(self):
        self.check("qemu-riscv64", "riscv64-linux-gnu-gcc")
        self.check("qemu-riscv64", "riscv64-linux-gnu-gcc", "-g0",
                   "-fno-asynchronous-unwind-tables")
