# SPDX-License-Identifier: GPL-2.0-or-later
"""What a sample can say: attributes, a value and script frames.  And reports of many samples."""
import collections
import random

from harness import Case, by, file_offset, hits, mapped, output, program, total
from replayed import BASE, Replayed


class Attributes(Case):
    def setUp(self):
        super().setUp()
        self.one, self.two = one, two = program("one"), program("two")
        self.replay(["exec 1 one", mapped(1, one), "fork 1 1 1 3", "comm 1 3 worker",
                     "exec 2 two", mapped(2, two), "fork 2 2 2 4", "comm 2 4 worker",
                     *hits(1, one, {"one": 10}),
                     *hits(1, one, {"one": 20, "main": 5}, tid=3, cpu=1),
                     *hits(2, two, {"two": 40}, tid=4)], "--separate=all")

    def test_a_row_for_each_value(self):
        self.assertEqual([(row["thread"], row["samples"]) for row in self.rows("--by=thread")],
                         [("worker", "65"), ("one", "10")])
        self.assertEqual([line.split() for line in
                          self.report("-n", "-l", "--by=cpu,thread", "-t", 10).stdout.splitlines()],
                         [["40", "53.3333", "0", "worker", "two", "two"],
                          ["20", "26.6667", "1", "worker", "one", "one"],
                          ["10", "13.3333", "0", "one", "one", "one"]])
        self.assertIn(f" {self.two} ", self.report("-lf", "--by=thread").stdout)
        self.assertEqual(by(self.rows("--by=app"), "app"), {str(self.one): 35, str(self.two): 40})
        self.assertRefused(self.report("--by=colour", status=1), "colour", "thread tgid")

    def test_each_is_a_specification(self):
        for words, expected in [("thread:w*", 65), ("app:one", 35), ("thread:worker cpu:0", 40)]:
            self.assertEqual(total(self.rows(*words.split())), expected)

    def test_one_that_was_not_recorded(self):
        self.ctl("--shutdown", "--reset")
        self.replay([], "--separate=none")
        self.assertRefused(self.report("--by=thread", status=1), "--context=thread")
        self.assertRefused(self.report("--by=tid", status=1), "--separate")

    def test_many_columns_point_to_by(self):
        self.assertNotIn("--by", self.report("-m", "cpu").stderr)
        self.feed(f"user 1 {tid} {BASE}" for tid in range(10, 60))
        self.ctl("--dump")
        self.assertIn("--by=thread", self.report("-m", "cpu").stderr)


class Values(Replayed):
    def test_they_add_up_in_64_bits_through_a_merge(self):
        start = ["exec 1 stacks", mapped(1, self.program), "map 1 0x20000000 0x30000000 0 /filler"]
        self.replay(start, "--callgraph=8", "--max-size=256K", "--no-vmlinux")
        rounds = 0
        while not list(self.session.glob("samples/current/*.1")):
            self.feed([f"value {1 << 40}", *self.sample(2, "through_edges", "saves_registers"),
                       "value 7", *self.sample(1, "spin", "leaf", whole=False),
                       *self.sample(1, "spin", "leaf", whole=False),
                       *(f"user 1 1 {0x20000000 + 5000 * n}" for n in range(2000))])
            self.ctl("--dump")
            rounds += 1
        for options in [], ["--through=leaf,saves_registers"]:
            self.assertEqual({row["symbol"]: int(row["value"])
                              for row in self.rows("-lx", self.program, *options)},
                             {"saves_registers": rounds << 40, "leaf": 7 * rounds})
        self.assertEqual([int(row["value"]) for row in self.rows("--by=host")],
                         [(rounds << 40) + 7 * rounds])
        self.report("--format=pprof", "-o", "profile", self.program)
        self.assertRegex(output("go", "tool", "pprof", "-raw", self.dir / "profile"),
                         rf"value/count(?s:.*){rounds << 40}")


class ScriptFrames(Case):
    def test_they_are_named_as_recorded(self):
        path = program("one")
        self.replay(["exec 1 x", mapped(1, path),
                     "script 3 inner /a b.lua", "script 3 outer /a b.lua",
                     *hits(1, path, {"one": 5}),
                     "script 9 outer /a b.lua", *hits(1, path, {"one": 2})], "--callgraph=8")
        self.assertEqual(self.stacks(), {("outer (/a b.lua)", "inner (/a b.lua)", "one"): 5,
                                         ("outer (/a b.lua)", "one"): 2})
        self.assertIn("/a b.lua", self.report("--format=callgrind").stdout)
        self.report("--verify")
        self.report("--archive=made")
        self.assertEqual(self.stacks("archive:made"), self.stacks())

    def test_a_file_with_an_empty_name(self):
        path = program("one")
        self.replay(["exec 1 x", mapped(1, path), "script 3 inner ", *hits(1, path, {"one": 5})],
                    "--callgraph=8")
        done = self.tool("tallyannotate", "--source", "--frames=script", "--search-dirs=.")
        self.assertIn("cannot find the source file", done.stderr)
        self.assertRegex(done.stdout, r"inner total: +5 ")

    def test_a_tree_has_the_whole_path_of_a_script(self):
        path = program("one")
        self.replay(["exec 1 x", mapped(1, path), "script 3 inner /app/a.lua",
                     "script 7 outer /app/a.lua", *hits(1, path, {"one": 5}),
                     *hits(1, path, {"one": 2})], "--callgraph=8")
        text = self.report("--top-down", "-n", "--frames=script").stdout
        self.assertEqual([line[34:] for line in text.splitlines()][:2],
                         ["outer (/app/a.lua)  (a.lua)", "  inner (/app/a.lua)  (a.lua)"])
        self.assertRefused(self.report("--frames=script", "a.lua", status=1), "--include-file")


class ManySamples(Replayed):
    """From some number on, addresses are named as they are read.  That must change no result."""

    def test_addresses(self):
        start = BASE + file_offset(self.program, 0x401000)
        self.replay(["exec 1 x", mapped(1, self.program),
                     *(f"user 1 1 {start + n} {1 + n % 3}" for n in range(0, 440000, 2))])
        self.assertEqual(self.symbols(), by(self.rows("-d"), "symbol"))
        self.assertEqual(total(self.rows()), self.symbols().total())

    def test_stacks(self):
        pairs = [("through_edges", "saves_registers"), ("spin", "leaf"),
                 ("recurses", "recurses"), ("recurses", "spin"), ("through_recursion", "recurses")]
        calls = {pair: self.return_address(*pair) for pair in pairs}
        chance, expected = random.Random(1), collections.Counter()
        lines, hit = ["exec 1 x", mapped(1, self.program)], hits(1, self.program, {"leaf": 1})
        for _ in range(15000):
            chain = chance.choices(list(calls), k=16)
            lines += ["user-callers " + " ".join(calls[pair] for pair in chain), *hit]
            expected[("[cut short]", *(caller for caller, _ in chain[::-1]), "leaf")] += 1
        self.replay(lines, "--callgraph=32")
        self.assertEqual(self.stacks(), expected)
