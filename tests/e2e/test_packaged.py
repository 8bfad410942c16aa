# SPDX-License-Identifier: GPL-2.0-or-later
"""Code and debug information that are kept inside other files."""
import shutil
import zipfile

from harness import PROGRAMS, UNNAMED, Case, compiled, hits, library, mapped, output, total
from stackcheck import whole_share

SOURCES = [PROGRAMS / "plugin.c", PROGRAMS / "inlined.c"]


class Dwarf(Case):
    def inlined_at_every_address(self):
        """Gives the function, file and line that --inline has for each byte of outer()."""
        program = self.dir / "tool"
        self.ctl("--reset")
        if not (self.dir / "stream").exists():
            first = int(hits(7, program, {"outer": 1})[0].split()[3], 16)
            self.feed(["exec 7 tool", mapped(7, program)])
            self.feed(f"user 7 7 {first + i}" for i in range(150))
        self.replay([])
        self.ctl("--shutdown")
        rows = self.rows("--inline", "-d", "-g")
        self.assertLessEqual({"inner", "cpu_us", "outer"}, {row["symbol"] for row in rows})
        return sorted(tuple(row.values()) for row in rows)

    def test_a_package_gives_what_its_dwo_files_do(self):
        for cc, flags, packer in [("gcc", ["-gdwarf-4"], "dwp"), ("gcc", ["-gdwarf-4"], "llvm-dwp"),
                                  ("clang", ["-gdwarf-5"], "llvm-dwp"),
                                  ("clang", ["-gdwarf-5", "-ffunction-sections"], "llvm-dwp"),
                                  ("gcc", ["-gdwarf-4", "-ffunction-sections"], "dwp")]:
            with self.subTest(cc=cc, flags=flags, packer=packer):
                for name in "stream", "tool.dwp":
                    (self.dir / name).unlink(missing_ok=True)
                output(cc, "-O2", "-gsplit-dwarf", *flags, "-c", *SOURCES, cwd=self.dir)
                output(cc, "-o", "tool", "plugin.o", "inlined.o", cwd=self.dir)
                expected = self.inlined_at_every_address()
                output(packer, "-o", "tool.dwp", "plugin.dwo", "inlined.dwo", cwd=self.dir)
                for dwo in self.dir.glob("*.dwo"):
                    dwo.unlink()
                self.assertEqual(self.inlined_at_every_address(), expected)

    def test_the_package_of_another_build_is_not_used(self):
        for flag, name in ("-O2", "other"), ("-O1", "tool"):
            output("gcc", flag, "-gsplit-dwarf", "-gdwarf-4", "-c", SOURCES[1], cwd=self.dir)
            output("gcc", "-o", name, "inlined.o", cwd=self.dir)
            output("dwp", "-o", f"{name}.dwp", "inlined.dwo", cwd=self.dir)
        (self.dir / "inlined.dwo").unlink()
        (self.dir / "other.dwp").rename(self.dir / "tool.dwp")
        program = self.dir / "tool"
        self.replay(["exec 7 tool", mapped(7, program), *hits(7, program, {"outer": 1})])
        self.assertIn("or this build's .dwp beside it", self.report("--inline", "-l").stderr)

    def test_a_supplementary_file_of_either_kind(self):
        output("gcc", "-O2", "-g", "-o", "whole", *SOURCES, cwd=self.dir)
        shutil.copy(self.dir / "whole", self.dir / "tool")
        expected = self.inlined_at_every_address()
        for flags in [], ["--dwarf-5"]:
            with self.subTest(flags):
                for name in "tool", "twin":
                    shutil.copy(self.dir / "whole", self.dir / name)
                output("dwz", *flags, "-m", "common.debug", "tool", "twin", cwd=self.dir)
                self.assertNotIn(b"inner", (self.dir / "tool").read_bytes())
                self.assertEqual(self.inlined_at_every_address(), expected)


class Zip(Case):
    def pack(self, *functions):
        """As Android's tools do: stored, and each on a page of its own.  Gives their offsets."""
        offsets = []
        with zipfile.ZipFile(self.dir / "app.apk", "w") as archive:
            archive.writestr("manifest", "words " * 1000, zipfile.ZIP_DEFLATED)
            archive.comment = b"a comment"
            for function in functions:
                info = zipfile.ZipInfo(f"lib/{function}.so")
                start = archive.fp.tell() + 30 + len(info.filename) + 4
                info.extra = b"\x35\xd9" + (-start % 4096).to_bytes(2, "little")
                info.extra += bytes(-start % 4096)
                archive.writestr(info, library(function).read_bytes())
                offsets.append(start + -start % 4096)
        return offsets

    def test_two_libraries_are_named_and_unwound_after_the_zip_has_gone(self):
        for sampler in "perf", "ptrace":
            with self.subTest(sampler):
                offsets = self.pack("first_member", "second_member")
                self.profile(compiled("from_zip.c"), "app.apk", *offsets,
                             settings=["--callgraph=20", f"--sampler={sampler}"])
                (self.dir / "app.apk").unlink()
                rows = self.rows("-l")
                for name in "first_member", "second_member":
                    image = f"{self.dir}/app.apk!/lib/{name}.so"
                    self.assertAbove(total(rows, image=image, symbol=name), 200)
                    self.assertEqual(total(rows, image=image, symbol=UNNAMED), 0)
                    self.assertAbove(whole_share(self.stacks(f"lib-image:{image}")), 97)
                self.assertNotIn("mremap", self.report().stdout)
