# SPDX-License-Identifier: GPL-2.0-or-later
"""Choosing samples by time, and sessions over a long time."""
import datetime
import re
import time

from harness import Case, by, compiled, hits, mapped, output, total
from replayed import Replayed


class Windows(Case):
    def setUp(self):
        """Three windows, with a moment before each of the last two."""
        super().setUp()
        self.env["TZ"] = "UTC"
        self.split, self.marks = compiled("split.c"), []
        self.replay(["exec 1 split", mapped(1, self.split), *hits(1, self.split, {"hot_ten": 10})])
        for name, count in ("hot_thirty", 30), ("hot_sixty", 60):
            time.sleep(1.05 - time.time() % 1)
            self.marks.append(datetime.datetime.fromtimestamp(int(time.time()),
                                                              datetime.timezone.utc))
            self.feed(hits(1, self.split, {name: count}))
            self.ctl("--dump")

    def test_dates_as_people_write_them(self):
        first, second = self.marks
        east = first.astimezone(datetime.timezone(datetime.timedelta(hours=5, minutes=30)))
        for since in (f"{first:%F %T}", f"{first:%FT%TZ}", f"{first:%T}", east.isoformat(),
                      f"@{first.timestamp():.0f}", f"{first:%d %b %Y %T}", f"{first:%c}",
                      f"{first:%Y%m%dT%H%M%SZ}", f"{first:%FT%T},000000000+00:00"):
            self.assertEqual(self.symbols(f"--since={since}"), {"hot_thirty": 30, "hot_sixty": 60},
                             since)
        self.assertEqual(self.symbols(f"--until={first:%F %T}"), {"hot_ten": 10})
        self.assertEqual(self.symbols(f"--since={first:%F %T}", f"--until={second:%F %T}"),
                         {"hot_thirty": 30})
        for age in "5m", "last week", "last 5 minutes":
            self.assertEqual(total(self.rows(f"--since={age}")), 100)
        self.assertRefused(self.report("--until=1h", status=1))
        self.assertRefused(self.report("--since=soonish", status=1), "soonish")
        self.assertRefused(self.report("--since=2026-02-30", status=1), "2026-02-30")

    def test_a_range_ends_after_it_begins(self):
        # In a zone where it is about noon, so that no day ends during the test.
        hours = 12 - self.marks[0].hour
        self.env["TZ"] = f"NOON{-hours:+}"
        before, day, after = (self.marks[0] + datetime.timedelta(days, hours=hours)
                              for days in (-1, 0, 1))
        for since, until in [("11:00", "15:00"), ("today", "today"), (f"{day:%F}", f"{day:%F}"),
                             ("9am", f"{day:%F}"), (f"{before:%A}", f"{after:%A}")]:
            self.assertEqual(total(self.rows(f"--since={since}", f"--until={until}")), 100)
        for since, until in ("11:00", "10:00"), ("today", "yesterday"):
            done = self.report(f"--since={since}", f"--until={until}", status=1)
            self.assertRefused(done, "later")

    def test_exports_and_sides_of_a_differential(self):
        mark = f"{self.marks[1]:%FT%T}"
        self.assertEqual(sum(self.stacks(f"--since={mark}").values()), 60)
        self.assertRegex(self.report("-l", "{", f"until:{mark}", "}", "{", f"since:{mark}",
                                     "}").stdout, r"\n60 .*\+\+\+.*hot_sixty")
        start = re.search("Time: (.*) to ", self.report(f"--since={mark}").stdout)[1]
        self.assertTrue(f"{self.marks[0]:%F %T}" <= start < f"{self.marks[1]:%F %T}", start)

    def test_timeline_and_sessions(self):
        self.assertEqual([(row["samples"], row["symbol"]) for row in self.rows("--timeline")],
                         [("10", "hot_ten"), ("30", "hot_thirty"), ("60", "hot_sixty")])
        self.ctl("--save=release 1")
        self.assertRegex(self.report("--list-sessions").stdout, r"100 .*release 1")

    def test_a_timeline_is_of_one_event_in_every_format(self):
        self.ctl("--shutdown", "--save=timer")
        self.replay(hits(1, self.split, {"hot_ten": 5}, event=1),
                    "-e", "cpu-clock", "-e", "faults:1")
        for name in "text", "csv", "json":
            self.assertRefused(self.report("--timeline", f"--format={name}", status=1), "events")
        self.assertEqual(total(self.rows("--timeline", "event:TIMER")), 100)
        self.report("{", "session:timer", "}", "{", "event:cpu-clock", "}")

    def test_a_session_that_has_lost_its_commit_record(self):
        self.ctl("--save=old")
        (self.session / "samples/old/commit").unlink()
        self.assertRefused(self.report("session:old", status=1), "has lost")

    def test_verify_finds_every_flipped_byte(self):
        self.ctl("--shutdown")
        self.report("--verify")
        for path in (self.session / "samples/current").iterdir():
            whole = path.read_bytes()
            for at in range(0, len(whole), 7):
                path.write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1:])
                done = self.report("--verify", status=1)
                self.assertIn(path.name, done.stdout + done.stderr)
            path.write_bytes(whole)


class Budget(Replayed):
    def room(self):
        return int(output("du", "-sB1", self.session).split()[0])

    def dump_many(self, rounds, lines_for):
        for n in range(rounds):
            self.feed(lines_for(n))
            self.ctl("--dump")
            self.ctl("--status")
            self.assertLessEqual(self.room(), 256 << 10)
        self.ctl("--shutdown")
        self.report("--verify")

    def test_merging_keeps_every_count_and_stack(self):
        self.record("--max-size=256K")
        stacks = self.stacks(self.program)
        lines = (self.dir / "stream").read_text().splitlines()[2:]
        kernel = [f"kernel 1 1 {0x1000 + 200 * n:#x} {n + 1}" for n in range(1000)]
        self.dump_many(80, lambda n: lines + kernel)
        self.assertEqual({stack: n for stack, n in self.stacks().items() if stack in stacks},
                         {stack: 81 * count for stack, count in stacks.items()})
        self.assertEqual(sorted(int(row["samples"]) for row in self.rows("-d")
                                if row["image"] != str(self.program)),
                         [80 * (n + 1) for n in range(1000)])
        self.assertIn(len(self.rows("--timeline")), range(4, 40))
        self.assertNotIn("max-size", self.report().stdout)

    def test_exited_threads_become_others(self):
        self.replay(["exec 1 stacks", mapped(1, self.program)], "--max-size=256K",
                    "--separate=thread")
        leaf = hits(1, self.program, {"leaf": 1})[0].split(" ", 3)[3]
        self.dump_many(30, lambda n: [f"user 1 1 {leaf}", *(
            line for pid in range(2 + 400 * n, 402 + 400 * n)
            for line in (f"fork 1 1 {pid} {pid}", f"user {pid} {pid} {leaf}", f"exit {pid}"))])
        threads = by(self.rows("-l"), "tid")
        self.assertEqual((threads["1"], sum(threads.values())), (30, 30 * 401))
        self.assertGreater(threads[""], 4000)
        self.assertRegex(self.report("--merge=all").stdout, "max-size.*others")
        self.assertIn("<title>others (", self.report("--format=svg").stdout)
        for name in "folded", "speedscope", "json", "html":
            self.assertNotIn(str(2**32 - 1), self.report(f"--format={name}").stdout, name)

    def test_at_last_the_oldest_samples_are_only_a_number(self):
        self.replay([], "--max-size=256K")
        self.dump_many(40, lambda n: [f"kernel 1 1 {(n << 24) + 1000 * i + 1:#x} 2"
                                      for i in range(3000)])
        images = by(self.rows(), "image")
        self.assertEqual(sum(images.values()), 40 * 6000)
        self.assertIn(images["[expired]"], range(6000, 39 * 6000 + 1, 6000))
        self.assertRegex(self.report().stdout, r"max-size.*\[expired\]")

    def test_damage_outlives_a_merge(self):
        self.replay(["kernel 1 1 0x1000 9"], "--max-size=256K")
        path = max((self.session / "samples/current").glob("*.0"))
        whole = path.read_bytes()
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        for _ in range(60):
            self.feed([f"kernel 1 1 {0x1000 + 200 * n:#x} 1" for n in range(1000)])
            self.ctl("--dump")
        self.assertFalse(path.exists())
        self.assertEqual(total(self.rows()), 60000)
        self.assertIn("damaged", self.report().stderr)


class Fairness(Case):
    def test_work_in_step_with_the_sampling(self):
        awkward = compiled("awkward.c")
        for hz in 1000, 997:
            done = self.profile(awkward, "in-step", hz, settings=[f"--frequency={hz}"])
            symbols = self.symbols(awkward)
            self.assertAlmostEqual(100 * symbols["first_part"] / sum(symbols.values()),
                                   float(done.stdout), delta=3)

    def test_processes_briefer_than_a_period(self):
        brief = compiled("plugin.c", "-static", "-DPROGRAM", "-DNAME=brief", "-DBURN_STEPS=100")
        job = "sh", "-c", f"for i in $(seq 1500); do {brief} 0; done; times"
        self.need_perf(whole_system=True)
        stranger = compiled("split.c")
        self.spawn(stranger, 5000)
        times = re.findall(r"(\d+)m([\d.]+)s", self.profile(*job).stdout)
        images = by(self.rows(), "image")
        self.assertGreater(sum(images.values()),
                           0.9 * 997 * sum(60 * int(m) + float(s) for m, s in times))
        self.assertNotIn(str(stranger), images)

    def test_without_privileges_the_report_says_what_was_missed(self):
        self.drop_privileges()
        self.profile("sh", "-c", "for i in $(seq 1500); do /bin/true; done; "
                     "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done")
        self.assertRegex(self.report().stdout, r"\d+% of the CPU time gave no samples")
