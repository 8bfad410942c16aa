# SPDX-License-Identifier: GPL-2.0-or-later
"""Names and stacks of Go, of Java, and of code that is made at run time."""
import functools
import os
import platform
import re
import shutil
import unittest
from collections import Counter
from pathlib import Path

from harness import PROGRAMS, RATE, SCRATCH, UNNAMED, Case, by, compiled, need, output, total
from stackcheck import CUT, having, whole_share

DEEP = ["--callgraph=127", "--frequency=2000"]
STRIP = "-ldflags=-s -w"
x86_only = unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")


@functools.lru_cache(maxsize=None)
def go_server(*flags):
    path = SCRATCH / re.sub(r"\W", "", "server" + "".join(flags))
    output("go", "build", *flags, "-o", path, PROGRAMS / "server.go",
           env={**os.environ, "GOCACHE": str(SCRATCH / "go"), "GO111MODULE": "off"})
    return path


class Go(Case):
    def test_names_and_lines_after_stripping(self):
        source = (PROGRAMS / "server.go").read_text().splitlines()
        hot = next(n for n, line in enumerate(source, 1) if "the hot line" in line)
        self.profile(go_server(STRIP))
        self.assertNotIn(UNNAMED, self.symbols(f"image:{go_server(STRIP)}"))
        rows = self.rows("-d", "-g", "-i", "main.compute")
        self.assertEqual({Path(row["file"]).name for row in rows}, {"server.go"})
        self.assertAbove(total(rows, line=hot) + total(rows, line=hot - 1), 0.95 * total(rows))

    @x86_only
    def test_a_goroutine_is_whole_and_has_no_other_caller(self):
        for flags, settings in [([], []), ([STRIP], []), ([], ["--unwind=fp"])]:
            with self.subTest(flags=flags, settings=settings):
                self.profile(go_server(*flags), settings=DEEP + settings)
                stacks = self.stacks(f"image:{go_server(*flags)}")
                self.assertRegex(";".join(having(stacks, "main.compute").most_common(1)[0][0]),
                                 r"^runtime.goexit[.\w]*;(main.main.\w+;)?main.serve;main.compute$")
                switched = having(stacks, "runtime.(*mheap).allocSpan")
                self.assertAbove(having(switched, "main.allocate").total(), 0.9 * switched.total())
                self.assertAbove(whole_share(stacks), 97, having(stacks, CUT).most_common(3))


@x86_only
class Generated(Case):
    def run_way(self, way, *settings):
        program = compiled("generated.c", "-fno-omit-frame-pointer")
        pid = self.profile(program, way, settings=settings).stdout.strip()
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)

    def test_in_a_memfd_with_and_without_privileges(self):
        for _ in range(2):
            self.run_way("memfd")
            self.assertNear(self.symbols()["count down"], 300)
            output("rm", "-r", self.session)
            self.options or self.drop_privileges()

    def test_a_forked_child_has_its_parents_names(self):
        self.run_way("forked")
        self.assertNear(self.symbols()["count down"], 300)
        self.run_way("diverged")
        self.assertNotIn("count down", self.symbols())

    def test_a_differential_pairs_functions_by_name(self):
        self.run_way("forked")
        self.run_way("memfd")
        listing = self.report("-l", "{", "session:previous", "}", "{", "}").stdout
        self.assertRegex(listing, r"(?m)^\d+ +[\d.]+ +[-+]?\d.* count down$")
        self.assertEqual(listing.count("count down"), 1)

    def test_a_trampoline_hides_no_caller(self):
        self.run_way("trampoline", *DEEP)
        self.assertRegex(";".join(self.stacks().most_common(1)[0][0]),
                         r"^_start;.*;main;trampoline;\[[^;]*\];called;leaf$")

    def test_text_in_anonymous_memory_keeps_its_names_only_if_it_is_the_same(self):
        for way in "moved_text", "remapped_text":
            self.run_way(way)
            self.assertNear(self.symbols()["movable"], 1200)
            self.assertNotIn("mremap", self.report().stdout)
        self.run_way("other_text")
        self.assertNotIn("movable", self.symbols())

    def test_moved_text_of_a_program_that_is_filtered_out_is_not_kept(self):
        program = shutil.copy(compiled("generated.c"), self.dir)
        self.profile("sh", "-c", f"{program} moved_text; rm {program}",
                     settings=["--image=/bin/sh"])
        self.assertEqual([path for path in self.session.glob("images/*.elf")
                          if b"remapped_text" in path.read_bytes()], [])

    def test_the_jitdump_of_node(self):
        need("node")
        script = ("function hotLoop(){let s=0;for(let i=0;i<1e7;i++)s=(s+i)|0;return s}"
                  "for(const end=Date.now()+600;Date.now()<end;)hotLoop()")
        self.profile("node", "--perf-prof", "--no-turbo-inlining", "-e", script)
        for dump in self.dir.glob("jit-*.dump"):
            dump.unlink()
        self.assertIn("hotLoop", self.symbols().most_common(1)[0][0])

    def test_lines_from_the_jitdump_of_node(self):
        need("node")
        (self.dir / "hot.js").write_text(
            "function hotLoop() {\n let s = 0;\n for (let i = 0; i < 1e7; i++)\n"
            "  s = (s + i) | 0;\n return s;\n}\n"
            "for (const end = Date.now() + 600; Date.now() < end;) hotLoop();\n")
        self.profile("node", "--perf-prof", "--no-turbo-inlining", "hot.js")
        rows = [row for row in self.rows("-d", "-g") if "hotLoop" in row["symbol"]]
        in_loop = [row for row in rows
                   if row["file"].endswith("hot.js") and row["line"] in ("3", "4")]
        self.assertAbove(total(in_loop), max(100, 0.8 * total(rows)), by(rows, "line"))

    def test_code_that_replaces_code_or_moves(self):
        self.profile(compiled("jitdump.c"))
        rows = self.rows("-d", "-g")
        self.assertNear(total(rows, symbol="earlier", file="script.x", line=11), 0.6 * RATE, 0.25)
        self.assertNear(total(rows, symbol="later", file="script.x", line=22), RATE, 0.25)


class Java(Case):
    def stacks_of(self, *options):
        need("java", "javac")
        output("javac", "-d", self.dir, PROGRAMS / "Busy.java")
        self.profile("java", "-XX:-UsePerfData", *options, "Busy", settings=DEEP)
        stacks = Counter({stack: count for stack, count in self.stacks().items()
                          if stack[-1].startswith("[anon")})
        self.assertAbove(stacks.total(), 200)
        return stacks

    def test_stacks_are_whole_only_with_frame_pointers(self):
        self.assertEqual(whole_share(self.stacks_of()), 0)
        self.assertIn("run java with -XX:+PreserveFramePointer", self.report().stdout)
        self.assertAbove(whole_share(self.stacks_of("-XX:+PreserveFramePointer")), 95)
        self.assertNotIn("PreserveFramePointer", self.report().stdout)
