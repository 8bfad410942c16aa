# SPDX-License-Identifier: GPL-2.0-or-later
"""The runner of these tests can fail."""
import sys

from harness import SOURCE, Case

TEST = """
import os
from harness import Case

class Flaky(Case):
    takes_real_samples = True

    def test(self):
        if not os.path.exists("tried"):
            os.mkdir("tried")
            {}
"""


class Runner(Case):
    def totals(self, first_try):
        folder = self.dir / str(len(list(self.dir.iterdir())))
        folder.mkdir()
        (folder / "test_flaky.py").write_text(TEST.format(first_try))
        env = {key: value for key, value in self.env.items() if key != "TALLY_SESSION_DIR"}
        env.update(TALLY_BUILD=str(self.bin))
        return self.tool(sys.executable, SOURCE / "tests/run.py", ".", cwd=folder, env=env,
                         status=None).stdout.splitlines()[-1]

    def test_only_a_tolerance_is_tried_again(self):
        self.assertEqual(self.totals("self.assertNear(1, 2)"), "1 passed, 0 failed, 0 skipped")
        self.assertEqual(self.totals("self.assertEqual(1, 2)"), "0 passed, 1 failed, 0 skipped")
        self.assertIn("1 failed", self.totals("self.addCleanup(self.fail); self.assertNear(1, 2)"))

    def test_an_unexpected_skip_is_a_failure(self):
        (self.dir / "skips").write_text("# a comment\nno fuel\n")
        self.env["TALLY_EXPECTED_SKIPS"] = str(self.dir / "skips")
        self.assertEqual(self.totals("self.skipTest('no fuel')"), "0 passed, 0 failed, 1 skipped")
        self.assertEqual(self.totals("self.skipTest('no tool')"), "0 passed, 1 failed, 0 skipped")
