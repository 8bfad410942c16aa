# SPDX-License-Identifier: GPL-2.0-or-later
"""The attributes that say whose a sample is, and the reports that go by them."""
import json
import os
import pwd
import shutil
import stat
from pathlib import Path

from harness import NOBODY, RATE, Case, by, compiled, hits, mapped, need, output, total
from replayed import Replayed


class Recorded(Case):
    sampler = "perf"

    def setUp(self):
        super().setUp()
        self.service = compiled("service.c", "-pthread")

    def serve(self, *words, settings=()):
        self.profile(self.service, *words, settings=[f"--sampler={self.sampler}", *settings])

    def assertMostly(self, rows, symbol, **attributes):
        self.assertAbove(total(rows, symbol=symbol, **attributes),
                         max(0.85 * total(rows, symbol=symbol), RATE / 20), rows)

    def test_a_targeted_run_keeps_all(self):
        self.serve("works", 200, 0, "two words")
        rows = self.rows("-l", "--by=process,thread,command,user")
        self.assertMostly(rows, "first_job", process="service", thread="service",
                          command=f"{self.service} works 200 0 two words",
                          user=pwd.getpwuid(os.geteuid()).pw_name)
        own = [line.split(":", 2)[2] for line in Path("/proc/self/cgroup").read_text().splitlines()]
        self.assertIn(by(self.rows("--by=cgroup"), "cgroup").most_common(1)[0][0], own)

    def test_names_count_as_they_were_at_the_time(self):
        self.serve("renames")
        rows = self.rows("-l", "--by=process,thread")
        self.assertMostly(rows, "first_job", process="service", thread="reader")
        self.assertMostly(rows, "second_job", process="service", thread="writer")
        self.assertMostly(rows, "in_master", thread="service")
        self.serve("retitles")
        rows = self.rows("-l", "--by=command")
        self.assertMostly(rows, "first_job", command="db: SELECT")
        self.assertMostly(rows, "second_job", command="db: UPDATE")
        self.assertEqual(self.symbols("command:*UPDATE").most_common(1)[0][0], "second_job")

    def test_a_brief_process_has_its_own_command_or_none(self):
        script = f"for i in $(seq 40); do {self.service} works 15 0 file$i.c; done"
        self.profile("sh", "-c", script, settings=[f"--sampler={self.sampler}"])
        commands = by(self.rows("--by=command", "-i", "first_job"), "command")
        known = {f"{self.service} works 15 0 file{i + 1}.c" for i in range(40)}
        self.assertLessEqual(set(commands), known | {"[unknown]"})
        self.assertAbove(len(commands), 25)
        self.assertEqual(len(set(by(self.rows("--by=cgroup"), "cgroup")) - {"[unknown]"}), 1)


class RecordedByPtrace(Recorded):
    sampler = "ptrace"


class Choices(Case):
    def kept(self):
        return {name for name in ("process", "thread", "command", "cgroup", "user")
                if self.report(f"--by={name}", status=None).returncode == 0}

    def test_context_and_its_defaults(self):
        service = compiled("service.c", "-pthread")
        self.profile(service, "works", 50, 0, "s3cret", settings=["--context=user, process"])
        self.assertEqual(self.kept(), {"process", "user"})
        self.assertRefused(self.report("--by=command", status=1), "--context")
        self.assertRefused(self.report("--by=pid", status=1), "give --by=tgid")
        self.assertRefused(self.report("cgroup:/", status=1), "--by=cgroup")
        self.assertFalse([path for path in self.session.glob("samples/current/*")
                          if b"s3cret" in path.read_bytes()])
        self.assertRefused(self.ctl("--context=colour", status=1), "colour")
        self.ctl("--reset")
        self.start([service])
        self.spawn(service, "works", 100, 0).wait()
        self.ctl("--shutdown")
        self.assertEqual(self.kept(), {"process", "cgroup"})

    def test_a_user_by_number(self):
        def finds(uid, *settings):
            self.profile(compiled("service.c", "-pthread"), "works", 50, 0, settings=settings)
            found = self.report("--format=csv", f"user:{uid}", status=None)
            self.assertRefused(self.report(f"user:{uid + 1}", status=1), "--by=user")
            name = pwd.getpwuid(uid).pw_name
            return found.stdout == self.report("--format=csv", f"user:{name}").stdout

        self.assertTrue(finds(os.geteuid()))
        # Another host has other numbers, but for root's.
        self.assertEqual(finds(os.geteuid(), "--label=host=board"), os.geteuid() == 0)
        if os.geteuid() == 0:
            shutil.rmtree(self.session)
            self.drop_privileges()
            self.assertTrue(finds(NOBODY))
            self.assertFalse(finds(NOBODY, "--label=host=board"))

    def test_command_lines_are_kept_from_others(self):
        self.session.mkdir(0o755)
        self.profile(compiled("service.c", "-pthread"), "works", 50, 0, "s3cret", umask=0o022)
        holders = [path for path in self.session.rglob("*")
                   if path.is_file() and b"s3cret" in path.read_bytes()]
        self.assertTrue(holders)
        for path in holders:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)

    def test_the_rarest_values_fold_and_the_total_holds(self):
        split = compiled("split.c")
        hit, = hits(1, split, {"hot_ten": 1})
        lines = ["exec 1 split", mapped(1, split)]
        for i in range(30000):
            lines += [f"comm 1 1 rare{i}", hit] + ["comm 1 1 common", hit] * (i > 25000)
        self.replay(lines, "--context=thread")
        threads = by(self.rows("--by=thread"), "thread")
        self.assertEqual(sum(threads.values()), 34999)
        self.assertLess(len(threads), 10000)
        self.assertGreater(threads["common"], 4900)
        self.assertIn(f"{threads['[others]']} samples", self.report("--by=thread").stdout)


class Reports(Replayed):
    def setUp(self):
        super().setUp()
        self.replay(["exec 1 web", mapped(1, self.program), "fork 1 1 1 2", "comm 1 2 io;1",
                     *self.sample(50, "spin", "leaf", whole=False),
                     *self.sample(30, "through_edges", "saves_registers", tid=2),
                     *self.sample(20, "through_edges", "saves_registers", cpu=1)],
                    "--callgraph=32", "--context=process,thread")

    def test_rows_and_specifications(self):
        self.assertEqual(by(self.rows("--by=process"), "process"), {"web": 100})
        self.assertEqual([(row["thread"], row["symbol"], row["samples"])
                          for row in self.rows("-l", "--by=thread")],
                         [("web", "leaf", "50"), ("io;1", "saves_registers", "30"),
                          ("web", "saves_registers", "20")])
        self.assertEqual(self.symbols("thread:io*", "process:w?b"), {"saves_registers": 30})
        self.assertEqual(self.symbols(), {"leaf": 50, "saves_registers": 50})
        self.assertRefused(self.report("thread:io*", "thread:web", status=1), "twice")

    def test_a_glob_takes_a_whole_character(self):
        self.ctl("--shutdown")
        (self.dir / "stream").unlink()
        self.replay(["exec 3 wörker", mapped(3, self.program),
                     *hits(3, self.program, {"leaf": 7})], "--context=process")
        for pattern in "w?rker", "w[äö]rker":
            self.assertEqual(self.symbols(f"process:{pattern}"), {"leaf": 7})
        self.assertRefused(self.report("process:w,rker", status=1), r"\,")

    def test_every_layout_that_has_a_place_for_them(self):
        self.assertRegex(self.report("--top-down", "--by=thread").stdout,
                         r"(?s)\n70 .*  web\n.*leaf .*\n30 .*  io;1\n.*saves_registers")
        self.assertEqual(sorted((stack[0], count)
                                for stack, count in self.stacks("--by=thread").items()),
                         [(r"io\x3b1", 30), ("web", 20), ("web", 50)])
        rows = json.loads(self.report("--format=json", "--by=thread").stdout)["rows"]
        self.assertEqual(by(rows, "thread"), {"web": 70, "io;1": 30})
        for name in "svg", "html", "speedscope":
            self.assertIn("io;1", self.report(f"--format={name}", "--by=thread").stdout)
        for name in "xml", "gmon", "callgrind":
            self.assertRefused(self.report(f"--format={name}", "--by=thread", status=1), "--by")
            self.report(f"--format={name}", "thread:io*", "-o", "out")

    def test_labels_in_pprof(self):
        need("go")
        self.report("--format=pprof", "-o", "out")
        tags = output("go", "tool", "pprof", "-sample_index=0", "-tags", self.dir / "out",
                      env=self.env)
        self.assertRegex(tags, r"process: Total 100.*\n +100.* web\n")
        self.assertRegex(tags, r"thread: Total 100.*\n +70.* web\n +30.* io;1\n")

    def test_globs_where_no_function_has_the_name(self):
        self.assertEqual(self.symbols("-i", "saves_*"), {"saves_registers": 50})
        self.assertEqual(self.symbols("-e", "saves_*,x*"), {"leaf": 50})
        self.assertEqual(self.symbols("--through=sp[a-z]n"), {"leaf": 50})


class Separated(Case):
    def test_an_exact_name_is_no_glob(self):
        plain, odd = compiled("split.c"), self.dir / "odd"
        output("objcopy", "--redefine-sym=hot_ten=hot_*", plain, odd)
        self.replay(["exec 1 odd", mapped(1, odd),
                     *hits(1, plain, {"hot_ten": 1, "hot_sixty": 6})])
        self.assertEqual(self.symbols("-i", "hot_*"), {"hot_*": 1})
        self.assertEqual(self.symbols("-i", "hot*"), {"hot_*": 1, "hot_sixty": 6})

    def test_all_apart_still_gives_a_plain_report(self):
        split = compiled("split.c")
        self.replay(["exec 1 split", mapped(1, split), "fork 1 1 1 2",
                     *hits(1, split, {"hot_ten": 1}), *hits(1, split, {"hot_ten": 2}, cpu=1),
                     *hits(1, split, {"hot_ten": 4}, tid=2)], "--separate=all")
        self.assertRegex(self.report("-l").stdout, r"\n7 .*hot_ten")
