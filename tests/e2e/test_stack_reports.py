# SPDX-License-Identifier: GPL-2.0-or-later
"""Reports of stacks, from replayed samples whose numbers are known."""
import json
from xml.etree import ElementTree

from harness import PROGRAMS, Case, by, compiled, hits, mapped, total
from replayed import Replayed
from stackcheck import CUT, having


class Reports(Replayed):
    def test_folded(self):
        self.record()
        deep = "_start;main;through_recursion;recurses;recurses;recurses;spin"
        self.assertEqual(self.report("--format=folded").stdout.splitlines(), [
            f"{CUT};spin;leaf 10", "_start;main;through_edges;saves_registers 30",
            f"{deep} 10", f"{deep};leaf 50"])
        self.assertIn("Stacks: 90.00% whole; 10 cut short", self.report("-l").stdout)

    def test_the_layout_of_oprofile(self):
        self.record()
        rule = "-" * 79
        self.assertEqual(self.report("-c", "-n", "-i", "spin,recurses").stdout.splitlines(), [
            rule,
            "  60       100.000  recurses",
            "10       10.0000  spin",
            "  60       85.7143  leaf",
            "  10       14.2857  spin [self]",
            rule,
            "  60       50.0000  recurses",
            "  60       50.0000  through_recursion",
            "0              0  recurses",
            "  60       50.0000  recurses",
            "  60       50.0000  spin",
            "  0              0  recurses [self]",
            rule])
        self.assertIn("  60       60.0000  leaf", self.report("-c", "-%").stdout)

    def test_callers_and_callees_in_xml(self):
        def sides(symbol):
            return [{(names[each.get("idref")], each.get("self")): int(each.findtext("count", "0"))
                     for each in symbol.find(side)} for side in ("callers", "callees")]

        self.record("--separate=thread")
        self.feed(self.sample(7, "through_recursion", "recurses", "spin", tid=2))
        self.ctl("--dump")
        for merge, other in ([], 0), (["--merge=all"], 7):
            tree = ElementTree.fromstring(self.report("-X", "-c", "-i", "spin", *merge).stdout)
            names = {each.get("id"): each.get("name") for each in tree.iter("symboldata")}
            self.assertEqual(sorted(names.values()), ["leaf", "recurses", "spin"])
            self.assertEqual(sides(tree.find(".//symbol[callers]")),
                             [{("recurses", None): 60 + other},
                              {("leaf", None): 60, ("spin", "true"): 10 + other}])
        self.assertRefused(self.report("-X", "--total", status=1), "--total")

    def test_totals_count_recursion_once(self):
        self.record("--separate=cpu")
        rows = self.rows("--total", "--merge=cpu")
        counts = {row["symbol"]: (int(row["samples"]), int(row["total"])) for row in rows}
        self.assertEqual(counts, {
            "_start": (0, 90), "main": (0, 90), "through_recursion": (0, 60), "recurses": (0, 60),
            "spin": (10, 70), "leaf": (60, 60), "through_edges": (0, 30),
            "saves_registers": (30, 30)})
        self.assertEqual({row["cpu"]: row["total"] for row in self.rows("-c", "-i", "spin")},
                         {"0": "60", "1": "10"})
        self.assertRegex(self.report("--total").stdout,
                         r"\n0 +0  60 +66.6667  10 +100.000  10 .*spin\n")

    def test_trees(self):
        self.record()
        lines = self.report("--top-down", "-n", "-t", 20).stdout.splitlines()
        del lines[3:-2]
        self.assertEqual([(line.split()[0], line[34:].split("  (")[0]) for line in lines],
                         [("90", "_start"), ("90", "  main"), ("60", "    through_recursion"),
                          ("30", "    through_edges"), ("30", "      saves_registers")])
        lines = self.report("--bottom-up", "-n").stdout.splitlines()
        self.assertEqual([line.split()[:3:2] for line in lines[:3]],
                         [["60", "leaf"], ["60", "spin"], ["50", "recurses"]])
        self.assertIn(f"10        10.00      {CUT}", lines)

    def test_stacks_through_a_function(self):
        self.record()
        self.assertEqual(self.symbols("--through=recurses"), {"leaf": 50, "spin": 10})
        self.assertEqual(self.stacks("--through=spin,through_edges").total(), 100)
        self.assertRefused(self.report("--through=absent", status=1), "--total")

    def test_samples_with_and_without_stacks_add_up(self):
        self.record()
        self.ctl("--shutdown")
        (self.dir / "stream").unlink()
        self.replay(["exec 1 stacks", mapped(1, self.program),
                     *hits(1, self.program, {"leaf": 7})], "--callgraph=0", "--separate=lib")
        self.assertEqual((self.stacks()[CUT, "leaf"], self.stacks().total()), (7, 107))

    def test_an_archive_has_the_stacks(self):
        self.record()
        self.report(f"--archive={self.dir / 'kept'}")
        self.assertEqual(self.stacks(f"archive:{self.dir / 'kept'}"), self.stacks())

    def test_a_differential_has_both_counts(self):
        self.record()
        self.ctl("--save=old")
        self.feed(self.sample(4, "through_edges", "saves_registers"))
        self.ctl("--dump")
        self.assertIn("main;through_edges;saves_registers 30 4\n",
                      self.report("--format=folded", "{", "session:old", "}", "{", "}").stdout)

    def test_more_stacks_than_memory_holds(self):
        calls = [self.return_address("recurses", "recurses"), self.return_address("spin", "leaf")]
        sample = hits(1, self.program, {"leaf": 1})[0]
        lines = ["exec 1 stacks", mapped(1, self.program)]
        for n in range(12000):
            chain = " ".join(calls[n >> bit % 14 & 1] for bit in range(40))
            lines += [f"user-callers {chain}", sample]
        self.replay(lines, "--callgraph=64")
        stacks = self.stacks()
        self.assertEqual((len(stacks), stacks.total()), (12000, 12000))
        self.assertEqual(self.status()["samples"]["stacks"]["dropped"], 0)

    def test_refusals(self):
        self.replay(["exec 1 stacks", mapped(1, self.program), *hits(1, self.program, {"leaf": 7})])
        for option in "-c", "--total", "--top-down", "--through=main":
            self.assertRefused(self.report(option, status=1), "--callgraph=127")
        self.assertRefused(self.report("--calls", status=1), "--count-calls")
        self.assertRefused(self.report("-c", "-d", status=1), "--details")
        self.assertRefused(self.report("--top-down", "--xml", status=1), "xml")
        self.assertRefused(self.report("-c", "--bottom-up", status=1), "give one")
        for option, last in ("--time=off-cpu,", "cpu"), ("--frames=script,", "native"):
            self.assertIn(f"{last} is used", self.report(option + last).stderr)
            self.assertRefused(self.report(option + "x", status=1), "'x'", "choose from")
        for setting in "--callgraph=1025", "--unwind=magic", "--count-calls=a:traceoff":
            self.assertRefused(self.ctl(setting, status=1))
        self.assertEqual(self.stacks(), {("stacks", "leaf"): 7})


class Lines(Case):
    def test_inlined_callers_have_the_lines_of_their_calls(self):
        for cc in "gcc", "clang":
            with self.subTest(cc):
                self.profile(compiled("nested.c", "-O2", cc=cc), settings=["--callgraph=20"])
                self.assertEqual(self.stacks().most_common(1)[0][0][-2:], ("main", "busy"))
                self.assertEqual(self.stacks("--inline").most_common(1)[0][0][-4:],
                                 ("main", "outer", "inner", "busy"))
                self.assertAbove(by(self.rows("--total", "--inline"), "symbol")["busy"], 50)
                self.assertTrue(having(self.stacks("--inline", "--through=outer"), "busy"))
                source = (PROGRAMS / "nested.c").read_text().splitlines()
                rows = json.loads(self.report("--format=json", "--total", "-g", "--inline").stdout)
                lines = {row["symbol"]: row["line"] for row in rows["rows"]}
                self.assertIn("void outer", source[lines["outer"] - 1])
                self.assertEqual(total(self.rows("--total")), total(self.rows()))
