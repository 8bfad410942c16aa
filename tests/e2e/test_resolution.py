# SPDX-License-Identifier: GPL-2.0-or-later
"""Windows that are shorter than a flush."""
from harness import RATE, Case, compiled, total


class Spike(Case):
    def record(self, *settings):
        """Returns the seconds at which the spike began and ended."""
        done = self.profile(compiled("service.c", "-pthread"), "spikes", settings=settings)
        return map(float, done.stdout.split())

    def check_it_is_found(self, *settings):
        start, end = self.record(*settings)
        steps = self.rows("--timeline", "--interval=100ms")
        self.assertEqual(total(steps), total(self.rows()))
        offsets = [float(step["offset"]) for step in steps if step["symbol"] == "spike"]
        self.assertWithin(offsets[0], start, 0.25, steps)
        self.assertWithin(offsets[-1], end - 0.1, 0.25, steps)
        during = f"--since=+{offsets[0]}s", f"--until=+{offsets[-1] * 1000 + 100:.0f}ms"
        symbols = self.symbols(*during)
        self.assertAbove(symbols["spike"], max(0.15 * RATE, 1.5 * symbols["steady"]))
        parts = [during, [f"--until=+{offsets[0]}s"], [f"--since=+{offsets[-1] + 0.1:.1f}s"]]
        self.assertEqual(sum(total(self.rows(*part)) for part in parts), total(steps))
        self.report("--verify")
        return during

    def test_with_default_settings(self):
        self.check_it_is_found()

    def test_under_ptrace(self):
        self.check_it_is_found("--sampler=ptrace")

    def test_stacks_have_the_same_windows(self):
        during = self.check_it_is_found("--callgraph=32")
        self.assertEqual(sum(self.stacks(*during).values()), total(self.rows(*during)))

    def test_the_flush_alone(self):
        self.record("--resolution=flush", "--flush-interval=300")
        self.assertEqual(len(self.rows("--timeline", "--interval=100ms")), 1)

    def test_refusals(self):
        self.assertRefused(self.ctl("--resolution=soon", status=1), "soon")
        self.record()
        self.assertRefused(self.report("--since=+1h", status=1))
        self.assertRefused(self.report("--since=+x", status=1), "+x")
