# SPDX-License-Identifier: GPL-2.0-or-later
"""tallyctl and the collector's life.  Replayed samples make the counts exact."""
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

from harness import NOBODY, Case, compiled, program, total

RC = ".config/tally/daemonrc"


def samples(count):
    return [f"kernel 1 1 0x1000 {count}"]


class Life(Case):
    def test_states(self):
        self.feed(samples(5))
        self.assertEqual(self.ctl("--status").stdout.splitlines()[0], "Daemon not running")
        self.ctl("--start-daemon", "--replay=stream")
        pid = int((self.session / "lock").read_text())
        self.assertIn(f"Daemon paused: pid {pid}\n", self.ctl("--status").stdout)
        self.assertEqual(self.status()["samples"]["taken"], 0)
        self.ctl("-s")
        self.ctl("-t")
        self.feed(samples(7))
        self.ctl("-d")
        self.assertEqual((self.status()["state"], total(self.rows())), ("paused", 5))
        self.ctl("--start")
        self.assertEqual((self.status()["state"], self.status()["pid"]), ("running", pid))
        self.ctl("-h")
        self.assertFalse(self.is_alive(pid) or (self.session / "lock").exists())
        self.assertEqual((total(self.rows()), self.status()["samples"]["recorded"]), (12, 12))

    def test_cleaning_up_blindly(self):
        self.drop_privileges()  # so that no driver of the host's is loaded or unloaded
        for action in "--stop", "--shutdown", "--reset", "--save=x", "--init", "--deinit":
            self.ctl(action)
        self.assertRefused(self.ctl("--dump", status=1), "--start")
        self.assertFalse(self.session.exists())

    def test_save_and_reset_with_a_collector_and_without(self):
        self.replay(samples(1))
        self.feed(samples(2))
        self.assertIn("session:first one", self.ctl("--save=first one").stderr)
        self.feed(samples(4))
        self.assertRefused(self.ctl("--save=first one", status=1), "exists")
        self.assertEqual(total(self.rows()), 4)
        self.feed(samples(8))
        self.ctl("--reset")
        self.feed(samples(16))
        self.ctl("--shutdown", "--save=second")
        self.assertEqual(total(self.rows("session:first one")), 3)
        self.assertEqual(total(self.rows("session:first one,second")), 19)
        self.assertRefused(self.report("session:third", status=1), "first one, second")

    def test_a_saved_name_may_have_commas(self):
        self.replay([])
        for name, count in ("a", 1), ("b", 2), ("a,b", 4):
            self.feed(samples(count))
            self.ctl(f"--save={name}")
        self.assertEqual([total(self.rows(f"session:{names}"))
                          for names in ("a,b", "b,a", r"a\,b,a")], [4, 3, 5])
        self.assertEqual(self.report("--verify", "session:a,b").stdout.split(";")[0], "a,b: ok")

    def test_one_collector_for_a_directory(self):
        self.feed([])
        racers = [self.spawn(self.bin / "tallyd", "--replay=stream") for _ in range(8)]
        self.assertEqual(sorted(racer.wait() for racer in racers), [0] + [1] * 7)
        (self.dir / "alias").symlink_to(self.session)
        done = self.tool("tallyd", "--replay=stream", "--session-dir=alias", status=1)
        self.assertRefused(done, f"pid {self.status()['pid']}", "--shutdown")

    def test_starts_at_the_same_time_all_succeed(self):
        self.feed([])
        racers = [self.spawn(self.bin / "tallyctl", "--start", "--replay=stream") for _ in range(4)]
        self.assertEqual({racer.wait() for racer in racers}, {0})

    def test_a_killed_collector_keeps_what_was_dumped(self):
        self.replay(samples(5))
        pid = self.status()["pid"]
        os.kill(pid, signal.SIGKILL)
        self.wait_until(lambda: not self.is_alive(pid))
        self.assertRefused(self.ctl("--dump", status=1), "died", "--start")
        self.replay([])
        self.assertEqual(total(self.rows()), 10)

    def test_a_hung_collector_does_nothing_late(self):
        self.replay(samples(5))
        resume = self.freeze_collector()
        self.assertRefused(self.ctl("--reset", status=1), "not answered", "kill")
        resume()
        self.ctl("--dump")
        self.assertEqual(total(self.rows()), 5)

    def test_foreground_for_init_systems(self):
        self.feed(samples(3))
        daemon = self.spawn(self.bin / "tallyd", "--foreground", "--replay=stream")
        self.assertIn("started", daemon.stderr.readline())
        self.assertEqual(self.status()["pid"], daemon.pid)
        self.assertIn("These are the stored settings", self.ctl("--status").stdout)
        daemon.send_signal(signal.SIGHUP)
        daemon.terminate()
        self.assertEqual((daemon.wait(), total(self.rows())), (0, 3))

    def test_flushes_by_itself(self):
        self.replay([], "--flush-interval=0.05")
        self.feed(samples(3))
        self.wait_until(lambda: self.report(status=None).returncode == 0)

    def test_a_removed_directory_is_made_again(self):
        self.replay(samples(5))
        subprocess.run(["rm", "-r", self.session], check=True)
        self.feed(samples(2))
        self.ctl("--dump")
        self.assertEqual((total(self.rows()), self.status()["state"]), (2, "running"))

    def test_a_renamed_directory_is_left_alone(self):
        self.replay(samples(5))
        kept = self.session.rename(self.dir / "kept")
        self.ctl("--reset")
        self.feed(samples(2))
        self.ctl("--dump")
        self.assertEqual((total(self.rows()), total(self.rows(f"--session-dir={kept}"))), (2, 5))

    def test_a_shutdown_that_drops_samples_says_so(self):
        self.replay(samples(5))
        resource.prlimit(self.status()["pid"], resource.RLIMIT_FSIZE, (0, 0))
        self.feed(samples(2))
        self.assertRefused(self.ctl("--shutdown", status=1), "has ended", "dropped")
        self.assertEqual(total(self.rows()), 5)

    def test_options_that_come_too_late_are_named(self):
        self.replay([])
        self.assertIn("--duration=1 is ignored", self.ctl("--start", "--duration=1").stderr)

    def test_silent_clients_block_no_one(self):
        self.replay(samples(1))
        lock = (self.session / "lock").stat()
        for n in range(30):
            client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            self.addCleanup(client.close)
            client.connect(f"\0tally/{lock.st_dev:x}/{lock.st_ino:x}/0")
            if n % 10 == 0:
                client.send(b"\x01\xff" * 100)
        dumps = [self.spawn(self.bin / "tallyctl", "--dump") for _ in range(30)]
        self.assertEqual({dump.wait() for dump in dumps}, {0})

    def test_others_may_not_control_it(self):
        self.need_root()
        self.replay(samples(1))
        self.session.chmod(0o755)
        root = self.bin, self.options
        self.drop_privileges()
        self.assertRefused(self.ctl("--reset", status=1), "permission denied")
        self.bin, self.options = root
        self.assertEqual(total(self.rows()), 1)

    def test_a_report_sees_all_of_a_session_or_none(self):
        images = [f"map 1 {n << 12} {n + 1 << 12} 0 /made-up/{n}" for n in range(1, 41)]
        self.replay(["exec 1 x", *images])
        seen = []
        done = threading.Event()

        def keep_reporting():
            while not done.is_set():
                seen.append(self.report("-n", status=None))

        reader = threading.Thread(target=keep_reporting)
        reader.start()
        try:
            for n in range(40):
                self.feed(f"user 1 1 {n << 12}" for n in range(1, 41))
                self.ctl("--dump")
                self.report()
                self.ctl(f"--save={n}" if n % 4 == 0 else "--reset")
        finally:
            done.set()
            reader.join()
        self.assertEqual({len(report.stdout.splitlines()) for report in seen}, {0, 40})
        self.assertNotIn("warning", "".join(report.stderr for report in seen))


class Settings(Case):
    def test_they_are_stored_and_shown(self):
        self.need_perf()
        self.ctl("--setup", "--no-vmlinux", "-p", "kernel,cpu", "-e", "faults:0x10",
                 "--image=/bin/sh")
        self.ctl("--buffer-size=010", "-e=page-faults:5:0:0", "--event", "cpu-clock:50000")
        self.assertEqual(self.ctl("--status").stdout.splitlines(), [
            "Daemon not running", f"Session-dir: {self.session}",
            "Event 0: page-faults:5:0:0:1", "Event 1: cpu-clock:50000:0:1:1",
            "Separate options: library kernel cpu", "vmlinux file: none", "Image filter: /bin/sh",
            "Call-graph depth: 0", "Buffer size: 10"])
        self.ctl("--event=default", "--image=all", "--separate=none")
        self.assertRegex(self.ctl("--status").stdout, "session\nSeparate options: none\n.*\n.*none")

    def test_a_size_is_shown_with_its_unit(self):
        for given, shown in ("4M", "4M"), ("1.5G", "1536M"), ("1T", "1T"), ("300001", "300001B"):
            self.assertIn(f"\nMaximum size: {shown}\n",
                          self.ctl(f"--max-size={given}", "--status").stdout)

    def test_status_says_where_the_collector_differs(self):
        self.replay([], "--separate=cpu", "--max-size=4M", "--label=a=b")
        self.assertNotIn("In force", self.ctl("--status").stdout)
        self.ctl("--separate=none", "--max-size=8M", "--frequency=50")
        lines = self.ctl("--status").stdout.splitlines()
        self.assertIn("Frequency: 50", lines)
        self.assertEqual([line for line in lines if line.startswith("In force")], [
            "In force instead, frequency: 997", "In force instead, separate: cpu",
            "In force instead, max-size: 4M"])

    def test_bad_input_changes_nothing(self):
        self.replay(samples(5), "--separate=lib")
        self.ctl("--shutdown")
        stored = (self.dir / RC).read_text()
        for *words, phrase in [
                ("--bogus", "--bogus"), ("stray", "stray"),
                ("--frequency=0", "frequency"), ("--frequency=1e3", "1e3"), ("--frequency", "miss"),
                ("--separate=core", "core"), ("--event=NO_SUCH:1000", "NO_SUCH"),
                ("--event=cycles:x", "COUNT"), ("--event=cpu-clock:5", "nanoseconds"),
                ("-e", "cs:1", "-e", "cs:1", "twice"), ("--sampler=dtrace", "dtrace"),
                ("--kernel-range=9,1", "range"), ("--callgraph=-1", "depth"),
                ("--session-dir=", "no value"), ("--session-dir=/dev/null/x", "/dev/null/x"),
                ("--save=a/b", "slash"), ("--save=current", "current"), ("--pid=x", "pid"),
                ("--pid=2147483647", "no process"), ("--run", "COMMAND"),
                ("--run", "--", "no-such-command", "not found"), ("--duration=1", "--start"),
                ("--status", "--format=yaml", "yaml"), ("--start", "--replay=nothing", "nothing"),
                ("--reset", "--event=NO_SUCH:1", "NO_SUCH"), ("--check", "--reset", "alone"),
                ("--list-events", "--run", "true", "alone")]:
            with self.subTest(words):
                self.assertRefused(self.ctl("--buffer-size=9", *words, status=None), phrase)
        self.assertRefused(self.ctl("--setup", status=1), "no setting")
        self.assertEqual(((self.dir / RC).read_text(), total(self.rows())), (stored, 5))

    def test_a_start_that_would_fail_undoes_nothing(self):
        self.replay(samples(5))
        self.pretend("none")
        self.assertRefused(self.ctl("--shutdown", "--reset", "--start", "--sampler=perf",
                                    "--event=cycles", status=1))
        self.assertEqual((self.status()["state"], total(self.rows())), ("running", 5))

    def test_home_is_expanded(self):
        (self.dir / RC).parent.mkdir(parents=True)
        del self.env["TALLY_SESSION_DIR"]
        for written in "~/x", "$HOME/x", "${HOME}/x":
            (self.dir / RC).write_text(f"SESSION_DIR={written}\n")
            self.assertIn(f"Session-dir: {self.dir}/x\n", self.ctl("--status").stdout)
        self.session = self.dir / "y"
        self.replay(samples(3), "--session-dir=~/y")
        self.assertEqual(total(self.rows("--session-dir=~/y")), 3)
        self.assertEqual(list(self.dir.glob("[~$]*")), [])

    def test_numbers_are_decimal_unless_they_start_with_0x(self):
        for written, value in ("0100", 100), ("089", 89), ("0x100", 256):
            self.ctl(f"--buffer-size={written}")
            self.assertIn(f"Buffer size: {value}\n", self.ctl("--status").stdout)

    def test_a_misspelt_key_gets_the_nearest(self):
        (self.dir / RC).parent.mkdir(parents=True)
        (self.dir / RC).write_text("FREQENCY=100\nVMLINX=\nCTR_EVNT[0]=x\n")
        self.assertRegex(self.ctl("--status").stderr,
                         r"FREQENCY.*FREQUENCY.*\n.*VMLINUX.*\n.*CTR_EVENT\[0")

    def test_replay_refuses_what_is_no_recording(self):
        (self.dir / "letter").write_text("Dear all,\nthe profile is attached.\n")
        for path in self.dir / "letter", program("one"):
            self.assertRefused(self.ctl("--start", f"--replay={path}", status=1), path)

    def test_dash_h_says_what_it_did(self):
        self.replay([])
        self.assertRegex(self.ctl("-h").stderr, "--shutdown.*--help")
        self.assertEqual(self.status()["state"], "stopped")

    def test_a_bad_line_is_named(self):
        self.ctl("--frequency=50")
        (self.dir / RC).write_text("# mine\nSEPARATE_CPU=yes\n")
        self.assertRefused(self.ctl("--status", status=1), "daemonrc:2:", "SEPARATE_CPU")

    def test_the_session_directory_is_enough(self):
        del self.env["HOME"]
        self.ctl("--setup", "--separate=cpu")
        self.assertIn("SEPARATE_CPU=1", (self.session / "daemonrc").read_text())
        self.replay(samples(1))
        self.assertEqual(self.rows()[0]["cpu"], "0")

    def test_any_legal_path(self):
        del self.env["TALLY_SESSION_DIR"]
        odd = "a b\n\"'$(x)#,=*[é\udcff\\"
        for path in self.dir / odd, Path(str(self.dir / ("/".join(["d" * 200] * 21)))[:4094] + "e"):
            self.session = path
            self.ctl("--setup", f"--session-dir={path}")
            self.replay([] if (self.dir / "stream").exists() else samples(3))
            self.ctl("--save", odd, "--shutdown")
            self.assertEqual(total(self.rows("session:" + odd)), 3)

    def test_any_legal_program_name(self):
        path = self.dir / "a b,\n\"[x]* (deleted)"
        path.write_bytes(program("oddly_placed").read_bytes())
        path.chmod(0o755)
        self.profile(path, 100, settings=["--image=" + str(path).replace(",", r"\,")])
        top = self.rows("-l", path)[0]
        self.assertEqual((top["image"], top["symbol"]), (str(path), "oddly_placed"))


class Run(Case):
    def test_streams_and_status(self):
        done = self.profile("sh", "-c", "cat; echo err >&2; ls /proc/$$/fd; exit 7", input="in\n",
                            status=7)
        self.assertEqual(done.stdout.split(), ["in", "0", "1", "2"])
        self.assertIn("\nerr\n", "\n" + done.stderr)
        self.profile("sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)
        self.profile("no-such-command", status=127)
        self.profile(self.dir, status=126)

    def test_signals_are_passed_on_and_nothing_is_left(self):
        self.need_perf()
        ctl = self.spawn(self.bin / "tallyctl", "--run", "sh", "-c",
                         "trap 'exit 9' TERM; echo; while :; do :; done")
        ctl.stdout.readline()
        collector = self.status()["pid"]
        ctl.terminate()
        self.assertEqual(ctl.wait(), 9)
        self.assertFalse(os.path.exists(f"/proc/{collector}"))

    def test_a_signal_to_the_group_arrives_once(self):
        self.need_perf()
        script = ("import signal, time; seen = []; signal.signal(2, lambda *_: seen.append(1)); "
                  "print(flush=True)\nwhile not seen: time.sleep(0.01)\n"
                  "time.sleep(0.5); print(len(seen))")
        ctl = self.spawn(self.bin / "tallyctl", "--run", sys.executable, "-c", script,
                         start_new_session=True)
        ctl.stdout.readline()
        os.killpg(ctl.pid, signal.SIGINT)
        self.assertEqual(ctl.communicate()[0], "1\n")

    def test_the_collector_ends_if_tallyctl_is_killed(self):
        self.need_perf()
        ctl = self.spawn(self.bin / "tallyctl", "--run", "sh", "-c", "echo; read x")
        ctl.stdout.readline()
        ctl.kill()
        self.wait_until(lambda: self.status()["state"] == "stopped")

    def test_a_refused_start_resets_nothing(self):
        self.need_perf()
        script = f"{program('one')} 100; echo; read x"
        self.spawn(self.bin / "tallyctl", "--run", "sh", "-c", script).stdout.readline()
        self.assertRefused(self.ctl("--reset", "--start", status=1), "in use")
        self.ctl("--shutdown")
        self.assertIn("one", self.symbols())

    def test_a_setgid_program_is_accounted_for(self):
        self.need_root()
        self.need_perf(whole_system=True)
        path = shutil.copy(program("one"), self.dir)
        os.chown(path, 0, NOBODY)
        os.chmod(path, 0o2755)
        if os.statvfs(path).f_flag & os.ST_NOSUID:
            self.skipTest("the scratch folder is mounted nosuid")
        done = self.profile(path, 500)
        stats = self.status()["samples"]
        self.assertNear(stats["taken"], 500)
        self.assertEqual("setgid" in done.stderr, stats["lost"] > 0)

    def test_a_run_warns_that_it_displaces_a_whole_system_profile(self):
        self.replay(["exec 1 x", "map 1 0x1000 0x2000 0 /x", "user 1 1 0x1000"])
        self.ctl("--shutdown")
        self.assertRegex(self.profile("true").stderr, "whole-system profile .*samples/previous")
        self.assertNotIn("whole-system", self.profile("true").stderr)

    def test_repeated_runs_say_nothing_twice(self):
        said = self.profile("true", settings=["--repeat=3"]).stderr.splitlines()
        self.assertEqual(len(said), len(set(said)), said)

    def test_a_report_explains_the_samples_of_a_run_without_stacks(self):
        self.profile(program("one"), 100, settings=["--callgraph=32"])
        self.assertNotIn("no stack", self.report().stdout)
        self.profile(program("two"), 100, settings=["--append"])
        self.assertIn("no stack, as they are of runs without --callgraph", self.report().stdout)

    def test_habits_from_perf_get_a_hint(self):
        self.profile(program("one"), 50)
        (self.dir / "perf.data").touch()
        self.assertRefused(self.report("perf.data", status=1), "--import=perf.data")
        self.assertRefused(self.ctl("-p", 1234, status=1), "--pid")

    def test_previous_and_append(self):
        self.profile(program("one"), 50, settings=["--frequency=500"])
        self.profile(program("two"), 50)
        self.profile(program("three"), 50, settings=["--append"])
        names = {"one", "two", "three"}
        self.assertEqual(names & set(self.symbols()), {"two", "three"})
        self.assertEqual(names & set(self.symbols("session:previous")), {"one"})
        self.assertFalse((self.dir / RC).exists())

    def test_not_beside_a_running_collector(self):
        self.replay(samples(1))
        self.assertRefused(self.profile(compiled("split.c"), status=1), "already", "--session-dir")
