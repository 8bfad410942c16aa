# SPDX-License-Identifier: GPL-2.0-or-later
"""The profiles for optimisers, put to the real clang, gcc and llvm-bolt."""
import re
import subprocess

from harness import PROGRAMS, Case, compiled, file_offset, hits, mapped, need, output
from replayed import BASE, hostile_session

SOURCE = PROGRAMS / "branchy.c"
CLANG = "-O2", "-fdebug-info-for-profiling"
ROUNDS = "100000000"


def said_by(*command):
    return output(*command, stderr=subprocess.STDOUT)


def listing(program, function, objdump="objdump"):
    """The address and the text of each instruction."""
    text = output(objdump, f"--disassemble={function}", "--no-show-raw-insn", program)
    return [(int(at, 16), line) for at, line in re.findall(r"^ *(\w+):\t(.*)", text, re.M)]


class Feedback(Case):
    def export(self, kind, *args):
        self.report(f"--format={kind}", "-o", kind, *args)
        return self.dir / kind

    def sample(self, program, counts):
        self.replay(["exec 1 branchy", mapped(1, program),
                     *(f"user 1 1 {BASE + file_offset(program, at)} {count}"
                       for at, count in counts.items())])


class Compilers(Feedback):
    def test_clang_applies_each_record_and_learns_what_is_rare(self):
        program = compiled("branchy.c", *CLANG, cc="clang")
        self.profile(program, ROUNDS)
        profile = self.export("llvm-sample", program, "--include-symbols=work")
        text = profile.read_text()
        # Two calls on one line differ by their discriminators.
        self.assertEqual(len(set(re.findall(r"^ 5\.(\d+): stir:\d+$", text, re.M))), 2, text)
        self.assertIn("inlined callee: stir", output("llvm-profdata", "show", "--sample", profile))
        remarks = said_by("clang", "-g", *CLANG, f"-fprofile-sample-use={profile}",
                          "-Rpass-analysis=sample-profile", "-S", "-emit-llvm", "-o",
                          self.dir / "code.ll", SOURCE)
        applied = re.findall(r"Applied (\d+) samples from profile \(offset: ([\d.]+)\)", remarks)
        for offset, weight in re.findall(r"^ ([235][\d.]*): (\d+)$", text, re.M):
            self.assertIn((weight, offset), applied, text)
        code = (self.dir / "code.ll").read_text()
        label = re.search(r"^(\d+):.*\n(?:.*llvm\.dbg.*\n)*.*call .*@rare", code, re.M)[1]
        first, number = re.search(
            rf"br i1 \S+ label %(?:({label}),|\d+, label %{label},).*!prof !(\d+)", code).groups()
        weights = re.search(rf'^!{number} = .*i32 (\d+), i32 (\d+)', code, re.M).groups()
        taken, passed = map(int, weights if first else weights[::-1])
        self.assertLess(100 * taken, passed)

    def test_gcc_reads_the_counts_of_its_blocks(self):
        self.profile(compiled("branchy.c", "-O2", cc="gcc"), ROUNDS)
        output("gcc", "-O2", "-g", f"-fauto-profile={self.export('gcc-afdo')}", "-Werror",
               f"-fdump-tree-optimized={self.dir / 'dump'}", "-c", "-o", self.dir / "o", SOURCE)
        dump = (self.dir / "dump").read_text()
        blocks = re.findall(r"\[count: (\d+)\]", dump)
        rare = re.search(r"\[count: (\d+)\]:\n(?:  # .*\n)*  rare \(", dump)[1]
        self.assertGreater(max(map(int, blocks)), 100 * max(int(rare), 1), dump)

    def test_a_named_program_has_none_of_its_libraries(self):
        # The library keeps the loader busy.
        program = compiled("branchy.c", "-O2", "-Wl,--no-as-needed", "-l:libstdc++.so.6")
        self.profile(program, ROUNDS, settings=["--callgraph=20", "--frequency=9973"])
        self.assertEqual(self.export("llvm-sample", program).read_text(),
                         self.export("llvm-sample", "-x", program).read_text())

    def test_threads_that_were_kept_apart_are_added_up(self):
        program = compiled("branchy.c", "-O2")
        self.profile("sh", "-c", f"{program} {ROUNDS}; {program} {ROUNDS}",
                     settings=["--separate=thread"])
        for name in "llvm-sample", "gcc-afdo", "bolt":
            self.assertEqual(self.export(name, program).read_bytes(),
                             self.export(name, "--merge=all", program).read_bytes())

    def test_a_block_shares_its_samples_on_each_architecture(self):
        """One sample where work() calls rare() weighs on that line, and none on the loop's."""
        for triple in ("x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabi",
                       "mips-linux-gnu", "powerpc-linux-gnu", "riscv64-linux-gnu"):
            program = compiled("branchy.c", "-O0", "-static", cc=f"{triple}-gcc")
            code = listing(program, "work", f"{triple}-objdump")
            call, = (i for i, (_, text) in enumerate(code) if "<rare>" in text)
            self.sample(program, {code[call][0]: 60})
            lines = dict(re.findall(r"^ (\d+)[.\d]*: ([1-9]\d*)$",
                                    self.export("llvm-sample").read_text(), re.M))
            self.assertEqual(list(lines), ["4"], triple)
            self.assertIn(int(lines["4"]), range(6000 // 8, 6000 // 2 + 1), triple)
            self.ctl("--shutdown", "--reset")
            (self.dir / "stream").unlink()

    def test_what_is_of_no_use_is_refused(self):
        program = compiled("branchy.c", "-g0")
        self.replay(["exec 1 branchy", mapped(1, program), *hits(1, program, {"work": 1}),
                     "kernel 1 1 0x1000"])
        for args, phrase in ((["--format=llvm-sample"], "build with -g"),
                             (["--format=gcc-afdo", "-o", "x"], "build with -g"),
                             (["--format=bolt"], "one program or library"),
                             (["--format=bolt", "{", "}", "{", "}"], "differential")):
            self.assertIn(phrase, self.report(*args, status=1).stderr)


class Bolt(Feedback):
    def test_it_is_what_perf2bolt_makes_of_the_same_recording(self):
        """Two local functions have one name."""
        self.need_perf()
        need("perf", "llvm-bolt-16")
        (self.dir / "twin.c").write_text(
            "static volatile int n; static __attribute__((noinline)) void work(void) "
            "{ while (++n < 50000000); } __attribute__((constructor)) void twin(void) { work(); }")
        program = compiled("branchy.c", "-O2", "-Wl,--emit-relocs", self.dir / "twin.c", cc="clang")
        options = {"cwd": self.dir, "env": self.env, "stderr": subprocess.STDOUT}
        printed = output("perf", "record", "-q", "-e", "cpu-clock:u", "-o", "perf.data", program,
                         ROUNDS, **options)
        self.ctl("--import=perf.data")
        ours = self.export("bolt", program)
        output("llvm-bolt-16", "-aggregate-only", "-nl", "-p", "perf.data", "-o", "theirs", program,
               **options)

        def counts(path):
            return sorted(re.findall(r"^1 ([a-z]+)\S* (\w+) (\d+)$", path.read_text(), re.M))

        self.assertEqual(counts(ours), counts(self.dir / "theirs"))
        functions = set(re.findall(r"^1 (\S+)", ours.read_text(), re.M))
        self.assertLessEqual({"work/1", "work/2"}, functions)
        said = output("llvm-bolt-16", program, "-o", "faster", f"-data={ours}",
                      "-reorder-blocks=ext-tsp", "-print-cfg", "-print-only=work.*", **options)
        self.assertIn(f"BOLT-INFO: {len(functions)} out of", said)
        # With their numbers the wrong way round, offsets would lie beyond the smaller.
        sizes = {name: int(size, 16) for name, size in
                 re.findall(r"All names +: (work/\d)\n(?:.*\n)*? +Size +: (\w+)", said)}
        for name, offset in re.findall(r"^1 (work/\d) (\w+)", ours.read_text(), re.M):
            self.assertLess(int(offset, 16), sizes[name])
        self.assertEqual(output(self.dir / "faster", ROUNDS), printed)

    def test_names_stay_names(self):
        hostile_session(self)
        lines = self.export("bolt").read_bytes().split(b"\n")[1:-1]
        self.assertIn(rb"1 semi;colon\ 12 0 3", lines)
        for line in lines:
            self.assertRegex(line, rb"^1 (\\.|[^\\ ])+ 0 \d+$")
