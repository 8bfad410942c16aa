# SPDX-License-Identifier: GPL-2.0-or-later
"""A reader sees one whole state of a session, and damage stays with the file that has it."""
import threading

from harness import Case, by, total

IMAGES = ["exec 1 x", *(f"map 1 {n << 24} {n + 1 << 24} 0 /made-up/{n}" for n in range(1, 41))]


def samples(images, addresses=1):
    return [f"user 1 1 {(n << 24) + 1000 * i}" for n in images for i in range(addresses)]


class Damage(Case):
    def file_of(self, image):
        (path,) = (path for path in self.session.glob("samples/current/*.*")
                   if path.stat().st_mode & 0o400 and b"/made-up/%d\0" % image in path.read_bytes())
        return path

    def test_an_unreadable_file_costs_only_its_own_samples(self):
        self.drop_privileges()
        self.replay([*IMAGES, *samples([1, 2])], "--max-size=256K", "--no-vmlinux")
        (unreadable := self.file_of(1)).chmod(0)
        self.assertRegex(self.report().stderr, f"{unreadable.name} cannot be read")
        for _ in range(40):
            self.feed(samples([2], 3000))
            self.ctl("--dump")
        self.assertNotEqual(self.file_of(2).suffix, ".0")
        unreadable.chmod(0o600)
        self.assertEqual(total(self.rows()), 2 + 40 * 3000)

    def test_a_removed_file_swallows_no_later_samples(self):
        self.replay([*IMAGES, *samples([1, 2])])
        (removed := self.file_of(1)).unlink()
        self.feed(samples([1, 2], 5))
        self.ctl("--dump")
        self.assertEqual(by(self.rows(), "image"), {"/made-up/1": 5, "/made-up/2": 6})
        self.assertIn(f"{removed.name} is missing", self.report().stderr)
        self.report("--verify", status=1)

    def test_a_dump_follows_a_renamed_session(self):
        self.replay([*IMAGES, *samples([1])])
        old, self.session = self.session, self.session.rename(self.dir / "moved")
        self.env["TALLY_SESSION_DIR"] = str(self.session)
        self.feed(samples([1], 4))
        self.ctl("--dump")
        self.assertEqual((total(self.rows()), old.exists()), (5, False))

    def test_an_archive_is_whole_or_refused(self):
        self.replay(IMAGES)
        made, done = [], threading.Event()

        def keep_archiving():
            while not done.is_set():
                made.append(self.report(f"--archive=a{len(made)}", status=None))

        archiver = threading.Thread(target=keep_archiving)
        archiver.start()
        try:
            for n in range(40):
                self.feed(samples(range(1, 41)))
                self.ctl("--dump")
                self.report()
                self.ctl(f"--save={n}" if n % 2 else "--reset")
            self.feed(samples(range(1, 41)))
            self.ctl("--dump")
        finally:
            done.set()
            archiver.join()
        made.append(self.report(f"--archive=a{len(made)}"))
        for n, archiving in enumerate(made):
            if archiving.returncode:
                self.assertRegex(archiving.stderr, "no samples|replaced faster|was reset")
            else:
                self.assertEqual(total(self.rows(f"archive:a{n}")), 40)
