# SPDX-License-Identifier: GPL-2.0-or-later
"""Tally removes and replaces only what is its own."""
import os
import shutil

from harness import Case, compiled, hits, mapped, program, total

LOOKALIKES = ["logo.png", "0" * 40 + ".elf", "ab" * 20 + ".syms", "1" * 16 + ".map", "notes.tmp",
              "0123456789abcdef.0", ".hidden", "deep/er"]


class UsersFiles(Case):
    def setUp(self):
        super().setUp()
        self.planted = []

    def plant(self, folder, names=LOOKALIKES):
        for name in names:
            path = self.dir / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"the user's {name}")
            self.planted.append((path, name))

    def tearDown(self):
        for path, name in self.planted:
            self.assertEqual(path.read_text(), f"the user's {name}")

    def test_the_sweep_spares_them_and_they_take_no_room(self):
        self.plant("session/images")
        video = self.session / "images/video.mp4"
        video.touch()
        os.truncate(video, 140 << 20)
        for name in "one", "two", "three":
            os.truncate(shutil.copy(program(name), self.dir / "tool"), 50 << 20)
            self.profile("sh", "-c", "./tool 100; rm tool")
            self.assertIn(name, self.symbols())
        self.ctl("--reset")
        self.assertEqual(video.stat().st_size, 140 << 20)

    def test_reset_save_and_run_leave_them_where_they_are(self):
        for folder in "", "/samples", "/samples/current", "/samples/previous", "/samples/.trash":
            self.plant(f"session{folder}")
        for with_collector in True, False:
            for action in "--reset", f"--save=kept{with_collector}":
                self.replay(["kernel 1 1 0x1000 3"])
                if not with_collector:
                    self.ctl("--shutdown")
                self.ctl(action)
                self.ctl("--shutdown")
                (self.dir / "stream").unlink()
            self.assertEqual(total(self.rows(f"session:kept{with_collector}")), 3)
        for name in "one", "two", "three":
            self.profile(program(name), 50)
        self.assertIn("two", self.symbols("session:previous"))

    def test_a_file_named_lock(self):
        self.plant("session", ["lock"])
        self.feed([])
        self.assertRefused(self.ctl("--start", "--replay=stream", status=1), "lock")

    def test_files_that_are_in_the_way_are_named(self):
        self.profile(program("one"), 50)
        self.plant("session/samples/previous", ["commit"])
        self.assertRegex(self.profile("true", status=1).stderr, "samples/previous .*move it away")
        self.plant("other/samples/current", ["commit"])
        self.assertRegex(self.profile("true", settings=["--session-dir=other"], status=1).stderr,
                         "current/commit is not Tally's")

    def test_an_archive_goes_beside_them_and_never_over_them(self):
        path = program("one")
        self.replay(["exec 1 x", mapped(1, path), *hits(1, path, {"one": 5})])
        self.plant("made")
        for _ in range(2):
            self.report("--archive=made")
            self.assertEqual(self.symbols("archive:made"), {"one": 5})
        self.plant("other", [str(path)[1:]])
        self.report("--archive=other")
        self.assertEqual(self.symbols("archive:other"), {"one": 5})

    def test_an_archive_of_one_saved_session_needs_no_name(self):
        path = program("one")
        self.replay(["exec 1 x", mapped(1, path), *hits(1, path, {"one": 5})])
        self.ctl("--save=kept")
        self.report("--archive=made", "session:kept")
        self.assertEqual(self.symbols("archive:made"), {"one": 5})
        self.assertEqual(self.symbols("archive:made", "session:kept"), {"one": 5})
        self.assertRefused(self.report("archive:made", "-i", "a::b", status=1), "'a::b(*'")

    def test_the_cache_of_kernel_symbols(self):
        self.plant(".cache/tally", [*LOOKALIKES, *(f"{n:040}.syms" for n in range(20))])
        self.profile(compiled("lives.c", "-pthread", "-ldl"), "calls_the_kernel")

    def test_annotated_source_never_replaces_the_source(self):
        source = self.dir / "main.c"
        source.write_text(text := "int main(void) { return 0; }\n")
        self.tool(shutil.which("cc"), "-g", "-o", "main", source)
        path = self.dir / "main"
        self.replay(["exec 1 x", mapped(1, path), *hits(1, path, {"main": 5})])
        self.tool("tallyannotate", "--source", "--output-dir=/", status=None)
        self.assertEqual(source.read_text(), text)
