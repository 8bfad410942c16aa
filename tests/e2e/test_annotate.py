# SPDX-License-Identifier: GPL-2.0-or-later
"""Lines, inlined functions and tallyannotate."""
import os
import pty
import random
import re
import shutil

from harness import (BUILD, PROGRAMS, Case, by, compiled, file_offset, hits, mapped, need, output,
                     total)

TEXT = (PROGRAMS / "inlined.c").read_text().splitlines()
HOT, COLD, OUTER = (next(n for n, line in enumerate(TEXT, 1) if mark in line)
                    for mark in ("the hot line", "the cold line", "void outer"))


def counts(listing):
    """The samples beside each line of text."""
    return {line[16:]: int(line[:6].strip() or 0) for line in listing.splitlines()
            if line[14:16] == " :"}


class Lines(Case):
    def test_compilers_and_kinds_of_dwarf(self):
        for cc, *flags in [("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5", "-gz"),
                           ("gcc", "-Wl,--compress-debug-sections=zstd"), ("gcc", "-flto", "-O2"),
                           ("gcc", "-gsplit-dwarf"), ("gcc", "-gsplit-dwarf", "-gdwarf-4"),
                           ("clang", "-gdwarf-4"), ("clang", "-gdwarf-5", "-O2")]:
            with self.subTest(cc=cc, flags=flags):
                path = compiled("inlined.c", *flags, cc=cc)
                self.profile(path, 150)
                rows = self.rows("-dg", path)
                in_loop = sum(total(rows, file=PROGRAMS / "inlined.c", line=line)
                              for line in (HOT - 1, HOT))
                self.assertAbove(in_loop, 0.9 * total(rows))
                self.assertEqual(total(rows, file=PROGRAMS / "inlined.c", line=COLD), 0)
                top = self.rows("-lg", path)[0]
                self.assertEqual(top["symbol"], "outer")
                self.assertIn(int(top["line"]), (OUTER, OUTER + 1))
                self.assertEqual(self.rows("--inline", "-g", path)[0]["symbol"], "inner")

    def test_a_long_discarded_function_gets_no_lines(self):
        source = self.dir / "dead.c"
        source.write_text("volatile int x;\nvoid dead(void) {\n" + "x += x * 7;\n" * 900 + "}\n"
                          + "\n".join(TEXT))
        for cc, linker in ("gcc", "gold"), ("clang", "bfd"):
            output(cc, "-O1", "-g", "-ffunction-sections", "-Wl,--gc-sections", f"-I{PROGRAMS}",
                   f"-fuse-ld={linker}", "-o", self.dir / "dead", source)
            self.profile(self.dir / "dead", 100)
            lines = by([row for row in self.rows("-dgx", "dead") if row["file"] == str(source)],
                       "line")
            self.assertGreater(min(int(line) for line in lines if line != "0"), 903)

    def test_a_large_binary_agrees_with_llvm_symbolizer(self):
        need("llvm-symbolizer")
        path = os.environ.get("TALLY_LARGE_BINARY", BUILD / "tallyannotate")
        every = re.findall(r"^ +([0-9a-f]+):\t", output("objdump", "-d", "-j", ".text",
                                                        "--no-show-raw-insn", path), re.M)
        addresses = sorted(int(word, 16) for word in random.Random(1).sample(every, 5000))
        shift = file_offset(path, addresses[0]) - addresses[0]
        self.replay(["exec 1 x", mapped(1, path, 0), *(f"user 1 1 {a + shift}" for a in addresses)])
        ours = {int(row["address"], 16): row for row in self.rows("-dg")}
        theirs = output("llvm-symbolizer", f"--obj={path}", "--functions=none", "--no-inlines",
                        input="".join(f"{address:#x}\n" for address in addresses)).split()
        compared = 0
        for address, answer in zip(addresses, theirs):
            file, line, _ = answer.rsplit(":", 2)
            if line != "0":
                compared += 1
                self.assertEqual((os.path.basename(ours[address]["file"]), ours[address]["line"]),
                                 (os.path.basename(file), line), hex(address))
        if compared < 4000:
            self.skipTest(f"{path} was built without -g")


class Annotate(Case):
    def setUp(self):
        super().setUp()
        self.source, self.binary = self.dir / "src/inlined.c", self.dir / "inlined"
        self.source.parent.mkdir()
        shutil.copy(PROGRAMS / "inlined.c", self.source)
        output("cc", "-O1", "-g", f"-I{PROGRAMS}", "-o", self.binary, self.source)
        self.profile(self.binary, 200)
        self.lines = by([row for row in self.rows("-dgx", self.binary)
                         if row["file"] == str(self.source)], "line")

    def annotate(self, *args, **options):
        return self.tool("tallyannotate", "-x", *args, self.binary, **options)

    def test_source(self):
        done = self.annotate("--source")
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout, r"^/\* \n \* Command line: .*tallyannotate -x --source")
        self.assertIn(f' * Total samples for file : "{self.source}"\n', done.stdout)
        self.assertRegex(done.stdout, r"\{ /\* outer total: +\d+ +[\d.]+ \*/\n")
        shown = counts(done.stdout)
        self.assertEqual(shown[TEXT[HOT - 1]], self.lines[str(HOT)])
        self.assertEqual(shown[TEXT[COLD - 1]], 0)
        self.assertNotIn("\033", done.stdout)

    def test_assembly_alone_and_with_source(self):
        samples = self.symbols(self.binary)["outer"]
        for mixed in [], ["--source"]:
            listing = self.annotate("--assembly", "-i", "outer", *mixed).stdout
            self.assertRegex(listing,
                             rf"\n[0-9a-f]{{16}} <outer>: /\* outer total: +{samples} 100.000")
            self.assertEqual(sum(counts(listing).values()), samples)
            self.assertEqual("the hot line" in listing, bool(mixed))
        self.assertIn("DWORD PTR", self.annotate("-a", "--objdump-params=-M intel").stdout)
        self.assertNotIn("<main>:", self.annotate("-a", "-t", "50").stdout)

    def test_output_dir_keeps_line_numbers(self):
        self.annotate("-s", "-o", "out", "--exclude-file=*.h")
        written = self.dir / "out" / self.source.relative_to("/")
        self.assertEqual([path.name for path in (self.dir / "out").glob("**/*.[ch]")],
                         ["inlined.c"])
        self.assertEqual(written.read_text().splitlines()[HOT - 1][16:], TEXT[HOT - 1])
        self.assertRefused(self.annotate("-s", "-o", "/", "--include-file=src", status=1), "itself")

    def test_sources_that_moved_changed_or_were_saved_on_windows(self):
        expected = counts(self.annotate("-s").stdout)
        moved = self.dir / "elsewhere/inlined.c"
        self.source.parent.rename(moved.parent)
        done = self.annotate("-s")
        self.assertIn("cannot find the source", done.stderr)
        self.assertIn("outer total", done.stdout)
        self.assertEqual(counts(self.annotate("-s", "-d", moved.parent).stdout), expected)
        for encoding, end in ("utf-8-sig", "\r\n"), ("utf-16", "\r"):
            moved.write_bytes((end.join(TEXT) + end).encode(encoding))
            done = self.annotate("-s", "-b", self.source.parent, "-d", moved.parent)
            self.assertEqual(counts(done.stdout), expected)
            self.assertIn("is newer than", done.stderr)

    def test_two_sources_of_one_name(self):
        for folder in "one", "two":
            source = self.dir / "old" / folder / "util.c"
            source.parent.mkdir(parents=True)
            source.write_text(f"int {folder}(void) {{ return 1; }}\n")
        path = self.dir / "both.so"
        output("cc", "-g", "-shared", "-o", path, "one/util.c", "two/util.c", cwd=self.dir / "old")
        self.ctl("--shutdown")
        (self.dir / "stream").unlink(missing_ok=True)
        self.replay(["exec 1 x", mapped(1, path), *hits(1, path, {"one": 1, "two": 2})], "--reset")
        (self.dir / "old").rename(self.dir / "new")
        listing = self.tool("tallyannotate", "-s", "-d", "new/one,new/two/").stdout
        self.assertRegex(listing, r" 1 .*:int one\(")
        self.assertRegex(listing, r" 2 .*:int two\(")
        self.assertIn("taken for both", self.tool("tallyannotate", "-s", "-d", "new/one").stderr)

    def test_colour_on_a_terminal(self):
        self.env.update(TERM="xterm", NO_COLOR="")
        ours, theirs = pty.openpty()
        child = self.spawn(self.bin / "tallyannotate", "-s", "-t", 50, self.binary, stdout=theirs)
        os.close(theirs)
        with open(ours, "rb") as terminal:
            line = next(line for line in terminal if b"the hot line" in line)
        child.wait()
        self.assertRegex(line, rb"^\033\[.*\033\[0m\r\n$")

    def test_bad_input(self):
        for *words, phrase in [("--source",), ("-a", "-o", "x", "--assembly"),
                               ("-s", "-b", "x", "search"),
                               ("-s", "--include-file=none", "no source file")]:
            self.assertRefused(self.annotate(*words, status=1), phrase)
        output("strip", "-g", self.binary)
        self.annotate("-s")
        shutil.rmtree(self.session / "images")
        self.assertRefused(self.annotate("-s", status=1), "-g")
