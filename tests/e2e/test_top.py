# SPDX-License-Identifier: GPL-2.0-or-later
"""The live views, in tmux."""
import re
import shlex

from harness import Case, compiled, hits, mapped, need, output
from replayed import hostile_session


class Terminal(Case):
    def tmux(self, *args):
        return output("tmux", "-S", self.dir / "tmux", "-f", "/dev/null", *args, env=self.env,
                      errors="replace")

    def run_in_terminal(self, command):
        """As a VT100 of 80 by 24."""
        need("tmux")
        self.tmux("new-session", "-d", "-x", "80", "-y", "24",
                  f"before=$(stty -g); TERM=vt100 {command}; status=$?;"
                  'test "$(stty -g)" = "$before" && echo "restored, $status"; read x')
        self.addCleanup(self.tmux, "kill-server")

    def watch(self, *args):
        self.run_in_terminal(shlex.join(map(str, [self.bin / "tallyreport", "--top", *args])))
        self.expect("samples in the last")
        # A hang-up during LeakSanitizer's last check can leave that spinning for ever.
        self.addCleanup(self.expect, "restored, 0", "q")

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, pattern, *keys):
        for key in keys:
            self.tmux("send-keys", key)
        try:
            self.wait_until(lambda: re.search(pattern, self.screen()))
        except AssertionError:
            self.fail(f"{pattern!r} never came:\n{self.screen()}")


class Live(Terminal):
    def files(self):
        return {path: path.stat().st_mtime_ns for path in self.session.rglob("*")}

    def test_keys_on_a_real_program_and_no_writes(self):
        split = compiled("split.c")
        self.start([split], "--flush-interval=300")
        child = self.spawn("sh", "-c", f"exec {split} 40000")
        before = self.files()
        self.watch()
        self.expect(r"\n +\d+ +[\d.]+  split +hot_sixty\n")
        self.expect(rf"by images\n.*\n +\d+ +(100|9\d).\d  {split}", "i")
        self.expect(rf"by processes\n.*\n +\d+ 100.0  {child.pid} +split", "p")
        self.expect(r"matching 'sixty'\n.*\n.*hot_sixty\n\n", "f", "/", "sixty", "Enter")
        self.expect(r"Source of hot_sixty(?s:.*)(100|9\d)\.\d +\d+ BURNER\(hot_sixty", "s")
        self.expect(r"Assembly of hot_sixty(?s:.*)\d\.\d +[0-9a-f]+ (mov|add|lea|ldr)", "a")
        self.expect(r"by functions, matching 'sixty' \[paused\]", "q", "Space")
        self.expect("restored, 0", "q")
        self.assertEqual(self.files(), before)
        self.assertAbove(self.status()["samples"]["recorded"], 100)

    def test_samples_grow_old_unless_paused(self):
        split = compiled("split.c")
        self.replay(["exec 1 split", mapped(1, split)])
        self.watch()
        self.feed(hits(1, split, {"hot_ten": 70, "hot_sixty": 30}))
        self.expect(r"100 samples.*\n.*\n +70  70.0  split +hot_ten\n +30  30.0")
        self.expect("paused", "Space")
        self.feed(hits(1, split, {"hot_thirty": 5}))
        self.ctl("--dump")
        self.assertNotIn("hot_thirty", self.screen())
        self.expect("hot_thirty", "Space")
        self.expect("Tally: 0 samples")
        self.ctl("--shutdown")
        self.expect("the collector has ended")

    def test_events_are_not_added_up(self):
        split = compiled("split.c")
        self.replay(["exec 1 split", mapped(1, split)], "-e", "cpu-clock", "-e", "page-faults:1")
        self.watch()
        self.feed([*hits(1, split, {"hot_ten": 70}, event=1), *hits(1, split, {"hot_sixty": 30})])
        self.expect(r" 30 samples.*\n.*\n +30 100.0  split +hot_sixty")

    def test_callers_callees_and_attributes(self):
        program = compiled("stacks.c", "-pthread")
        self.need_perf()
        child = self.spawn(program, 60000, "recursion")
        self.ctl("--start", f"--pid={child.pid}", "--callgraph=32")
        self.watch("--by=command")
        self.expect(r"by command\n.*\n +\d+ 100.0 .*stacks 60000 recursion")
        self.expect(r"by cgroup", "b")
        self.expect(r"by functions", "f", "/", "leaf", "Enter")
        self.expect(r"100.0 +caller +spin\n.*itself +leaf", "c")
        self.expect("by functions", "q")

    def test_hostile_names(self):
        hostile_session(self)
        self.watch()
        self.feed((self.dir / "stream").read_text(errors="surrogateescape").split("\n")[:-1])
        self.expect(r"66 samples(?s:.*)\?\[2J\?\]0;title\?\n")

    def test_a_signal_restores_the_terminal(self):
        self.replay([])
        self.run_in_terminal(f"timeout --foreground 1 {self.bin}/tallyreport --top")
        self.expect("restored, 124")

    def test_by_image_in_plain_text(self):
        split = compiled("split.c")
        self.assertRefused(self.ctl("--top", status=1), "--start")
        self.start([split])
        self.spawn(split, 5000)
        self.assertRegex(self.ctl("--top", "--duration=1").stdout,
                         rf"^\d+ samples in [1-9]\.\d s\n.*\n +\d+ +(100|9\d).\d {split}\n"
                         rf"(.*\n)+ +\d+ +\d+.\d hot_sixty \[{split}\]\n")
        self.assertRefused(self.report("--top", status=1), "tallyctl --top")


class Progress(Terminal):
    def test_a_long_report_shows_progress_and_then_clears_it(self):
        split = compiled("split.c")
        self.replay(["exec 1 split", mapped(1, split), *hits(1, split, {"hot_ten": 1})])
        self.pretend("slow-disk")
        self.run_in_terminal(f"script -qec '{self.bin}/tallyreport -l' {self.dir}/typed")
        self.expect("hot_ten\nrestored, 0")
        self.assertRegex((self.dir / "typed").read_text(), r"reading 1 of \d+: current")
        self.assertNotIn("reading", self.screen())
