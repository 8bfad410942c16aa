# SPDX-License-Identifier: GPL-2.0-or-later
"""Sessions of released formats.  Each fixture's reports were written by its own release too."""
import shutil
import struct

from harness import SOURCE, Case, by, output, total

REPORTS = {"expected.csv": "-d --format=csv", "timeline.csv": "--timeline --format=csv",
           "hosts.csv": "--format=csv --by-host host:board", "stacks.folded": "--format=folded",
           "columns.txt": "-n -f -m cpu"}
MORE = ["exec 10 router", "map 10 0x10000 0x20000 0 /board/bin/router"]


class ReleasedFormats(Case):
    def each_fixture(self):
        fixtures = sorted((SOURCE / "tests/fixtures").iterdir())
        self.assertGreaterEqual(len(fixtures), 5)
        for fixture in fixtures:
            shutil.rmtree(self.session, ignore_errors=True)
            shutil.copytree(fixture, self.session, copy_function=shutil.copyfile)
            output("chmod", "-R", "u+w", self.session)
            (self.dir / "stream").write_text("")
            yield fixture
            self.ctl("--shutdown")

    def assertAsReleased(self, fixture, *selection):
        for expected in fixture.glob("*.*"):
            self.assertEqual(self.report(*REPORTS[expected.name].split(), *selection).stdout,
                             expected.read_text(), expected)

    def version(self):
        commit = (self.session / "samples/current/commit").read_bytes()
        return struct.unpack_from("<I", commit, 8)[0]

    def test_read_archived_saved_and_compared(self):
        for fixture in self.each_fixture():
            self.assertAsReleased(fixture)
            self.report("--verify")
            self.report(f"--archive={fixture.name}")
            self.assertAsReleased(fixture, f"archive:{fixture.name}")
            self.ctl("--save=old")
            self.assertAsReleased(fixture, "session:old")
            for row in self.rows("-m", "all", "event:TIMER", "{", "session:old", "}", "{",
                                 f"archive:{fixture.name}", "}"):
                self.assertEqual(row["samples"], row["old_samples"])

    def test_added_to(self):
        """An older release refuses the new commit record, and so never meets the new blocks."""
        for fixture in self.each_fixture():
            before = by(self.rows(), "image")
            self.assertEqual(self.version(), int(fixture.name.split("-")[1]))
            self.replay([*MORE, "user 10 10 0x10010 9"])
            before["/board/bin/router"] += 9
            self.assertEqual((by(self.rows(), "image"), self.version()), (before, 3))
            self.report("--verify")

    def test_merged(self):
        for _ in self.each_fixture():
            before, stacks = total(self.rows()), self.stacks("-m", "all", "event:TIMER")
            journals = set(self.session.glob("samples/current/0000000000000000.*"))
            self.replay(["exec 9 new", "map 9 0x1000 0x10000000 0 /new"], "--max-size=256K",
                        "--no-vmlinux")
            while journals & set(self.session.glob("samples/current/*")):
                self.feed(f"user 9 9 {0x1000 + 5000 * n}" for n in range(2000))
                before += 2000
                self.ctl("--dump")
                self.status()  # which is answered after any merge
            self.assertEqual(total(self.rows()), before)
            self.assertEqual(self.stacks("-m", "all", "event:TIMER", "image-exclude:/new").total(),
                             stacks.total())
            self.report("--verify")
