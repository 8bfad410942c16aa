# SPDX-License-Identifier: GPL-2.0-or-later
"""The differential of time, and the gate."""
import json

from harness import Case, compiled, hits, mapped, output, program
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
        self.assertRefused(self.report("--diff=time", "-d", *SIDES, status=1), "--details")
        self.assertRefused(self.report("--format=bolt", "-r", *SIDES, status=1), "differential")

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

    def test_pairs_the_scripts_of_two_checkouts(self):
        path = program("one")

        def record(folder, count):
            self.run_with([mapped(1, path), f"script 3 inner /{folder}/a.py",
                           f"script 7 outer /{folder}/a.py", *hits(1, path, {"one": count}),
                           "script 1 load /lib/x/init.py", *hits(1, path, {"one": 200}),
                           "script 1 load /lib/y/init.py", *hits(1, path, {"one": 100})],
                          "--callgraph=8")

        record("old", 1000)
        self.ctl("--save=base")
        record("new", 1000)
        for frames in "--frames=mixed", "--frames=script":
            rows = self.rows("--diff=time", frames, *SIDES)
            self.assertEqual(sorted((row["symbol"], row["old_total_seconds"], row["total_seconds"])
                                    for row in rows if row["symbol"] != "one"),
                             [("inner", "1.000000", "1.000000"), ("load", "0.100000", "0.100000"),
                              ("load", "0.200000", "0.200000"), ("outer", "1.000000", "1.000000")])
            self.report("--fail-over=10", frames, *SIDES)
            self.assertRegex(self.report("--format=folded", frames, *SIDES).stdout,
                             r"(?m)^outer \(/new/a.py\);inner \(/new/a.py\)(;one)? 1000 1000$")
        self.ctl("--reset")
        record("new", 2000)
        self.assertIn("outer (/new/a.py), with its callees", self.gate(10, 3).stderr)

    def compare_scripts(self, old, new):
        """Each side gives the samples of work() by the path of its script."""
        path = program("one")
        for counts in old, new:
            self.ctl("--save=base")
            self.run_with([mapped(1, path), *(line for script, count in counts.items() for line in (
                f"script 3 work {script}", *hits(1, path, {"one": count})))], "--callgraph=8")
        return self.rows("--diff=time", "--frames=script", *SIDES)

    def test_keeps_apart_the_scripts_of_a_checkout_that_share_a_base_name(self):
        rows = self.compare_scripts(
            {"/old/a/util.py": 900, "/old/b/util.py": 300, "/old/gone/util.py": 100},
            {"checkout/a/util.py": 300, "checkout/b/util.py": 900})
        self.assertEqual(sorted((row["image"], row["old_total_seconds"], row["total_seconds"])
                                for row in rows),
                         [("/old/gone/util.py", "0.100000", "0.000000"),
                          ("checkout/a/util.py", "0.900000", "0.300000"),
                          ("checkout/b/util.py", "0.300000", "0.900000")])
        self.assertIn("work (checkout/b/util.py)", self.gate(50, 3).stderr)
        self.assertIn("work (checkout/b/util.py);one 300 900\n",
                      self.report("--format=folded", *SIDES).stdout)

    def test_pairs_a_script_that_has_a_namesake_in_a_subfolder(self):
        rows = self.compare_scripts({"/old/util.py": 500, "/old/sub/util.py": 200},
                                    {"/new/util.py": 500, "/new/sub/util.py": 200})
        self.assertEqual(sorted((row["image"], row["old_total_seconds"]) for row in rows),
                         [("/new/sub/util.py", "0.200000"), ("/new/util.py", "0.500000")])

    def test_a_script_in_a_renamed_subfolder_is_not_added_to_its_namesake(self):
        rows = self.compare_scripts({"/old/util.py": 500, "/old/v1/util.py": 400},
                                    {"/new/util.py": 900, "/new/v2/util.py": 400})
        self.assertEqual([(row["old_total_seconds"], row["total_seconds"]) for row in rows
                          if row["image"] == "/new/util.py"], [("0.500000", "0.900000")])

    def test_two_old_scripts_that_tie_are_not_added_up(self):
        rows = self.compare_scripts({"/old/a/u.py": 500, "/old/b/u.py": 500}, {"/new/c/u.py": 500})
        self.assertEqual({row["image"] for row in rows},
                         {"/old/a/u.py", "/old/b/u.py", "/new/c/u.py"})

    def test_pairs_two_programs_whose_samples_are_all_in_a_library(self):
        library = program("one")
        for folder in "/old", "/new":
            self.ctl("--save=base")
            self.run_with([mapped(1, f"{folder}/thin", 0x20000000), mapped(1, library),
                           *hits(1, library, {"one": 50})], "--separate=lib")
        self.assertEqual([(row["app"], row["old_samples"], row["samples"])
                          for row in self.rows("-l", *SIDES)], [("/new/thin", "50", "50")])

    def test_a_function_that_is_new_and_names_that_are_lost(self):
        self.runs((600, 300))
        self.ctl("--save=base")
        self.runs((600, 300, 300))
        self.report("--fail-over=10", "-i", "hot_ten", *SIDES, status=3)
        self.ctl("--reset")
        output("strip", "-o", self.dir / "bare", "-R", ".note.gnu.build-id", compiled("split.c"))
        self.runs((600, 300), path=self.dir / "bare")
        self.gate(10, 0)

    def test_the_format_does_not_change_the_verdict_on_stripped_builds(self):
        for flag, then in ("-O1", "--save=base"), ("-falign-functions=256", "--status"):
            built, bare = compiled("split.c", flag), self.dir / "bare"
            output("strip", "-o", bare, built)
            self.run_with([mapped(1, bare), *hits(1, built, {"hot_sixty": 600, "hot_ten": 300})])
            self.ctl(then)
        for form in "text", "html":
            self.report("--fail-over=10", f"--format={form}", *SIDES)
        self.report("--fail-over=10", "--unnamed=split", *SIDES, status=3)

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

    def test_a_service_that_was_watched_for_longer_gets_a_warning(self):
        self.need_perf()
        child = self.spawn(compiled("service.c", "-pthread"), "works", 5000, 0)
        for seconds, then in (1, "--save=base"), (2, "--status"):
            self.ctl(f"--pid={child.pid}", f"--duration={seconds}")
            self.ctl(then)
        self.assertIn("one --duration", self.report("--diff=time", *SIDES).stderr)
        same = "{", "session:base", "}"
        self.assertNotIn("--duration", self.report("--diff=time", *same, *same).stderr)

    def test_the_status_of_the_first_failure_and_all_output(self):
        done = self.profile("sh", "-c", "echo run; test -e mark && exit; >mark; exit 7",
                            settings=["--repeat=3"], status=7)
        self.assertEqual(done.stdout, "run\n" * 3)
