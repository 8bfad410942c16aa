# SPDX-License-Identifier: GPL-2.0-or-later
"""No samples go missing in silence."""
import os
import resource
import shutil

from harness import NOBODY, Case, compiled, lives, program, total


class Coverage(Case):
    def test_a_setuid_child_is_named(self):
        self.need_root()
        path = shutil.copy(program("one"), self.dir / "privileged")
        if os.statvfs(path).f_flag & os.ST_NOSUID:
            self.skipTest("the scratch folder is mounted nosuid")
        os.chown(path, NOBODY, NOBODY)
        os.chmod(path, 0o4755)
        done = self.profile("sh", "-c", f"{program('two')} 100; {path} 600; true")
        self.assertRegex(done.stderr, r"\(privileged\), which is setuid")
        self.assertIn("follow 1 setuid", self.report().stdout)

    def test_a_busy_parent_that_forks_often(self):
        for stacks in [], ["--callgraph=32"]:
            self.profile(lives(), "forks_often", settings=stacks)
            self.assertAbove(self.symbols()["in_parent"], 500)  # of at least 600

    def test_a_big_binary_with_no_build_id_stalls_nothing(self):
        path = shutil.copy(program("one", "-Wl,--build-id=none"), self.dir / "big")
        os.truncate(path, 1 << 30)
        self.profile(path, 1500, settings=["--frequency=4000", "--cpu-buffer-size=2048"])
        self.assertBetween(self.status()["samples"]["lost_by_cause"]["overflow"], 0, 0)
        self.assertNear(total(self.rows(path)), 6000)

    def test_multiplexed_counters(self):
        for machine in "working", "multiplexed":
            self.pretend(machine)
            self.profile(compiled("split.c"), 300, settings=["--event=cycles:1000000"])
            self.assertEqual("multiplexed, and counted for only 25%" in self.report().stdout,
                             machine == "multiplexed")

    def test_stacks_that_can_be_neither_held_nor_written(self):
        self.replay(["exec 1 x", "map 1 0x1000 0x10000000 0 /made-up"], "--callgraph=127")
        pid, unlimited = self.status()["pid"], resource.RLIM_INFINITY
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
        for n in range(0x1000, 0x1000 + 16000):
            self.feed([f"user-callers {' '.join([str(n)] * 120)}", "user 1 1 0x1000"])
        self.ctl("--dump", status=1)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        self.ctl("--dump")
        dropped = self.status()["samples"]["stacks"]["dropped"]
        self.assertIn(f"{dropped} samples have no stack, as the collector", self.report().stdout)
        self.assertNotIn("sample less often", self.report().stdout)

    def test_a_stored_filter_that_drops_a_later_run(self):
        self.ctl(f"--image={program('one')}")
        self.assertRegex(self.profile(program("two"), 100).stderr, "warning: the stored")
        self.assertNotRegex(self.profile(program("one"), 100).stderr, "warning: the stored")
