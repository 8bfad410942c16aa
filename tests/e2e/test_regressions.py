# SPDX-License-Identifier: GPL-2.0-or-later
"""The differential of time, and the gate."""
import json

from harness import Case, compiled, hits, mapped, output
from replayed import Replayed

SIDES = "{", "session:base", "}", "{}"


class Runs(Replayed):
    def run_with(self, lines, *settings):
        (self.dir / "stream").unlink(missing_ok=True)
        self.replay(["exec 1 job", *lines], "--frequency=1000", *settings)
        self.ctl("--shutdown")

    def runs(self, *counts, names=("hot_sixty", "hot_thirty", "hot_ten"), path=None, settings=()):
        split = compiled("split.c")
        for run in counts:
            self.run_with([mapped(1, path or split), *hits(1, split, dict(zip(names, run)))],
                          *settings)

    def changes(self, *args):
        return {row["symbol"]: row for row in self.rows("--diff=time", *args, *SIDES)}

    def gate(self, percent, status):
        return self.report("--diff=time", f"--fail-over={percent}", *SIDES, status=status)

    def test_seconds_and_their_interval(self):
        self.runs((2000, 1000, 40), (2200, 1000, 40), (1800, 1000, 40))
        self.ctl("--save=base")
        self.runs((2100, 1500, 120), (2300, 1500, 120), (1900, 1500, 120))
        rows = self.changes()
        self.assertEqual([(name, row["old_seconds"], row["seconds"], row["significant"])
                          for name, row in rows.items()],
                         [("hot_thirty", "1.000000", "1.500000", "1"),
                          ("hot_ten", "0.040000", "0.120000", "1"),
                          ("hot_sixty", "2.000000", "2.100000", "0")])
        # Student's t for 4 degrees of freedom, and a deviation of 0.2 s in each set of three.
        self.assertAlmostEqual(float(rows["hot_sixty"]["change_high"]),
                               0.1 + 2.776 * 0.2 * (2 / 3) ** 0.5, delta=0.005)
        # Runs that agree leave the error of sampling: the root of the count.
        self.assertAlmostEqual(float(rows["hot_thirty"]["change_low"]),
                               0.5 - 1.96 * 7500 ** 0.5 / 3000, delta=0.001)
        self.assertRegex(self.report("--diff=time", *SIDES).stdout,
                         r"2\.000 +2\.100 +\+0\.100 +0\.45\d +\+5\.0 noise +hot_sixty")
        self.assertEqual(list(self.changes("-t", "10")), ["hot_thirty", "hot_sixty"])
        whole = json.loads(self.report("--diff=time", "--format=json", *SIDES).stdout)["whole"]
        self.assertEqual((whole["runs"], whole["old_seconds"], whole["seconds"]), (3, 3.04, 3.72))
        named = self.gate(10, 3).stderr
        self.assertIn("hot_thirty", named)
        self.assertNotRegex(named, "hot_ten|hot_sixty")  # too small, and not sure
        self.assertEqual(self.gate(50, 0).stderr, "")
        self.report("--fail-over=10", *SIDES, status=3)
        self.assertRefused(self.report("--fail-over=10", "--diff=share", *SIDES, status=1),
                           "--diff=time")
        self.assertRefused(self.report("--diff=time", status=1), "{")

    def test_the_whole_alone_can_fail_and_a_gain_never_does(self):
        names = [f"f{i}" for i in range(40)]
        source, many = self.dir / "many.c", self.dir / "many"
        source.write_text("".join(f"int {name}(void) {{ return {name[1:]}; }}\n" for name in names)
                          + "int main(void) { return 0; }\n")
        output("cc", "-o", many, source)
        for count, then in (100, "--save=base"), (150, "--status"):
            self.run_with([mapped(1, many), *hits(1, many, dict.fromkeys(names, count))])
            self.ctl(then)
        self.assertRegex(self.gate(10, 3).stderr, r"^[^\n]*the whole[^\n]*\n$")
        self.report("--diff=time", "--fail-over=0", "{}", "{", "session:base", "}")

    def test_pairs_across_paths_suffixes_and_rates(self):
        self.runs((600, 300, 100))
        self.ctl("--save=base")
        other = self.dir / "new-build"
        output("objcopy", "--redefine-sym=hot_sixty=hot_sixty.isra.0",
               "--redefine-sym=hot_ten=hot_thirty.cold", compiled("split.c"), other)
        self.runs((300, 100, 50), path=other, settings=["--frequency=500"])
        self.assertEqual({name: (row["old_seconds"], row["seconds"])
                          for name, row in self.changes().items()},
                         {"hot_sixty": ("0.600000", "0.600000"),
                          "hot_thirty": ("0.300000", "0.300000"),
                          "hot_ten": ("0.100000", "0.000000")})
        self.gate(1, 0)
        self.assertEqual(list(self.changes("-i", "hot_sixty")), ["hot_sixty"])
        self.assertEqual(list(self.changes("-e", "hot_sixty,hot_thirty")), ["hot_ten"])

    def test_a_function_that_is_new_and_names_that_are_lost(self):
        self.runs((600, 300))
        self.ctl("--save=base")
        self.runs((600, 300, 300))
        self.report("--fail-over=10", "-i", "hot_ten", *SIDES, status=3)
        self.ctl("--reset")
        output("strip", "-o", self.dir / "bare", "-R", ".note.gnu.build-id", compiled("split.c"))
        self.runs((600, 300), path=self.dir / "bare")
        self.gate(10, 0)

    def test_a_machine_whose_speed_varies_hides_no_regression(self):
        speeds = 1, 1.6, 1.1, 1.5, 0.9
        self.runs(*[(int(2000 * s), int(1000 * s)) for s in speeds])
        self.ctl("--save=base")
        self.runs(*[(int(2000 * s), int(1500 * s)) for s in speeds])
        self.assertRegex(self.gate(10, 3).stderr, r"^[^\n]*hot_thirty[^\n]*\n$")
        self.ctl("--reset")
        self.runs(*[(int(1000 * s), int(1000 * s)) for s in speeds])  # only the rest is faster
        self.gate(10, 0)

    def test_totals_name_a_caller_that_calls_more(self):
        for spin, then in (1000, "--save=base"), (2000, "--status"):
            for _ in range(2):
                self.run_with([mapped(1, self.program),
                               *self.sample(spin, "through_recursion", "recurses", "spin", "leaf"),
                               *self.sample(1000, "through_edges", "saves_registers")],
                              "--callgraph=32")
            self.ctl(then)
        row = self.changes()["recurses"]
        self.assertEqual((row["seconds"], row["old_total_seconds"], row["total_seconds"]),
                         ("0.000000", "1.000000", "2.000000"))
        named = self.gate(10, 3).stderr
        self.assertIn("recurses, with its callees", named)
        self.assertNotIn("through_edges", named)
        self.assertIn("saves_registers 1000000 1000000\n",
                      self.report("--diff=time", "--format=folded", *SIDES).stdout)


class Repeated(Case):
    def test_real_runs(self):
        service = compiled("service.c", "-pthread")
        self.profile(service, "works", 200, 100, settings=["--repeat=3"])
        self.ctl("--save=base")
        self.profile(service, "works", 200, 200, settings=["--repeat=3", "--frequency=2000"])
        self.assertEqual([row["run"] for row in sorted(self.rows("--by=run"),
                                                       key=lambda row: row["run"])], list("123"))
        rows = {row["symbol"]: row for row in self.rows("--diff=time", *SIDES)}
        self.assertNear(float(rows["second_job"]["old_seconds"]), 0.1)
        self.assertNear(float(rows["second_job"]["seconds"]), 0.2)
        self.assertNear(float(rows["first_job"]["seconds"]), 0.2)

    def test_the_status_of_the_first_failure_and_all_output(self):
        done = self.profile("sh", "-c", "echo run; test -e mark && exit; >mark; exit 7",
                            settings=["--repeat=3"], status=7)
        self.assertEqual(done.stdout, "run\n" * 3)
