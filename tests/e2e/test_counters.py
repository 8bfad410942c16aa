"""How hardware counters are set up, against a stand-in for the kernel's drivers."""
import json
import os
from collections import namedtuple

from harness import Case, compiled, total

Opened = namedtuple("Opened", "cpu type config precision period")
HARDWARE, RAW, SMALL_CORES = 0, 4, 10


class Counters(Case):
    takes_real_samples = True

    def opened(self, machine, *settings):
        """The last event that was opened on each CPU."""
        self.pretend(machine)
        log = self.dir / "opened"
        log.write_text("")
        self.env["PRETEND_LOG"] = str(log)
        self.said = self.profile(compiled("split.c"), 300, settings=settings).stderr
        events = [Opened(*map(int, line.split())) for line in log.read_text().splitlines()]
        return {event.cpu: event for event in events if event.cpu >= 0}

    def opened_on_hybrid(self, *settings):
        if os.cpu_count() < 2:
            self.skipTest("a hybrid processor takes two CPUs")
        for name, kind, file, cpus in [("cpu_core", RAW, "cpus", "0"),
                                       ("cpu_atom", SMALL_CORES, "cpus", "1,2-4095"),
                                       ("uncore", 11, "cpumask", "0")]:
            (folder := self.dir / "pmus" / name).mkdir(parents=True, exist_ok=True)
            (folder / "type").write_text(f"{kind}\n")
            (folder / file).write_text(f"{cpus}\n")
        self.env["PRETEND_PMUS"] = str(self.dir / "pmus")
        return self.opened("hybrid", *settings)

    def period(self):
        return json.loads(self.report("--format=json").stdout)["events"][0]["period"]

    def test_a_raw_event_goes_to_the_pmu_of_each_core(self):
        opened = self.opened_on_hybrid("--event=r01c4:1000000")
        self.assertEqual([opened[0], opened[1]], [(0, RAW, 0x1c4, 2, 1000000),
                                                  (1, SMALL_CORES, 0x1c4, 1, 1000000)])
        self.assertNear(total(self.rows()), 300)

    def test_an_event_that_one_kind_of_core_lacks(self):
        self.pretend("working")
        self.env["LIBPFM_FORCE_PMU"] = "skl"
        if "UOPS_ISSUED" not in self.ctl("--list-events").stdout:
            self.skipTest("built without libpfm4, or not for x86")
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {0})
        self.assertEqual(list(self.opened_on_hybrid("--event=UOPS_ISSUED:1000000:ANY")), [0])
        self.assertIn("only some kinds of core", self.said)
        self.assertRegex(self.report().stdout, "blind to .*cores that lack an event")

    def test_cycles_of_a_hybrid_follow_the_frequency_but_are_not_the_default(self):
        opened = self.opened_on_hybrid("--event=cycles", "--frequency=500")
        self.assertEqual({event.type for event in opened.values()}, {HARDWARE})
        self.assertNear(opened[1].period, 2000000)
        self.assertNear(total(self.rows()), 150)
        self.opened_on_hybrid("--event=default")
        self.assertRegex(self.said, "several kinds.*CPU clock")

    def test_no_skid_is_asked_for_unless_there_are_stacks(self):
        self.assertEqual(self.opened("working")[0].precision, 2)
        self.assertEqual(self.opened("working", "--callgraph=8")[0].precision, 0)

    def test_what_a_sample_is_worth_is_stored(self):
        fast = self.opened("working")[0].period
        self.assertEqual(self.period(), fast)
        self.assertIn(f"; {fast} cycles each", self.report().stdout)
        self.ctl("--save=fast")
        slow = self.opened("slower")[0].period
        self.assertNear(slow, fast / 2)
        self.assertEqual(self.period(), slow)
        for sides in ["session:fast,current"], ["{", "session:fast", "}", "{", "}"]:
            done = self.report("-l", *sides)
            self.assertIn(f"worth {slow} cycles in one run and {fast} in",
                          done.stdout + done.stderr)
