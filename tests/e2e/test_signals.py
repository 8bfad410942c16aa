# SPDX-License-Identifier: GPL-2.0-or-later
"""A command under --run meets the fate that it would have met alone."""
import os
import signal
import sys
from pathlib import Path

from harness import Case

ECHO = """
import signal, sys
wanted = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(flush=True)
for _ in range(int(sys.argv[1])):
    print(int(signal.sigwait(wanted)), flush=True)
"""


class Signals(Case):
    def run_command(self, *command, **options):
        self.need_perf()
        return self.spawn(self.bin / "tallyctl", "--run", "--", *command, **options)

    def test_every_catchable_one_is_passed_on(self):
        numbers = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
        ctl = self.run_command(sys.executable, "-c", ECHO, len(numbers), start_new_session=True)
        ctl.stdout.readline()
        for number in numbers:
            ctl.send_signal(number)
            self.assertEqual(ctl.stdout.readline(), f"{int(number)}\n")
        self.assertEqual(ctl.wait(), 0)

    def test_a_fatal_one_shows_in_the_status(self):
        for number in signal.SIGABRT, signal.SIGRTMIN + 3, signal.SIGPIPE:
            ctl = self.run_command("sh", "-c", "ulimit -c 0; echo; exec sleep 60")
            ctl.stdout.readline()
            ctl.send_signal(number)
            self.assertIn(ctl.wait(), (-number, 128 + number))

    def test_pkill_finds_only_one_of_our_name(self):
        ctl = self.run_command("sh", "-c", "echo; exec sleep 60")
        ctl.stdout.readline()
        children = Path(f"/proc/{ctl.pid}/task/{ctl.pid}/children")
        self.wait_until(lambda: sorted(Path(f"/proc/{pid}/comm").read_text().strip()
                                       for pid in children.read_text().split())
                        == ["sleep", "tallyd", "witness"])
        ctl.terminate()
        self.assertIn(ctl.wait(), (-signal.SIGTERM, 128 + signal.SIGTERM))

    def test_a_closed_pipe_on_our_side_changes_nothing(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for script, status in ("sleep 0.2; touch ended; exit 7", 7), ("echo", 128 + signal.SIGPIPE):
            ctl = self.run_command("sh", "-c", script, stdout=writer, stderr=writer)
            self.assertIn(ctl.wait(), (status, 128 - status))
        self.assertTrue((self.dir / "ended").exists())
