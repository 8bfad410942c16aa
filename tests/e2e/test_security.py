# SPDX-License-Identifier: GPL-2.0-or-later
"""The promises of doc/security.md."""
import os
import re
import shutil
import signal
from pathlib import Path

from harness import (NOBODY, UNNAMED, Case, by, compiled, hits, lives, mapped, output, program,
                     total)


class Directories(Case):
    def refused(self, *phrases):
        self.feed([])
        self.assertRefused(self.ctl("--start", f"--replay={self.dir}/stream", status=1), *phrases)

    def test_one_that_others_can_write_in(self):
        self.session.mkdir()
        for mode in 0o777, 0o1777:
            self.session.chmod(mode)
            self.refused(self.session, "chmod")
        self.assertEqual(list(self.session.iterdir()), [])

    def test_one_of_another_user_and_its_settings(self):
        self.need_root()
        self.session.mkdir()
        (self.session / "daemonrc").write_text("FREQUENCY=123\n")
        os.chown(self.session, NOBODY, NOBODY)
        self.refused("another user")
        self.assertNotIn("123", self.ctl("--status").stdout.replace(str(self.dir), ""))

    def test_a_planted_link_in_the_path(self):
        self.need_root()
        (self.dir / "victim").mkdir()
        (self.dir / "link").symlink_to("victim")
        os.lchown(self.dir / "link", NOBODY, NOBODY)
        for path in "link", "link/session":
            self.env["TALLY_SESSION_DIR"] = str(self.dir / path)
            self.refused("symbolic link")
        self.assertEqual(list((self.dir / "victim").iterdir()), [])

    def test_links_inside_are_not_followed(self):
        victim = self.dir / "victim"
        victim.write_text("precious")
        self.session.mkdir(0o700)
        (self.session / "samples").symlink_to(self.dir)
        self.refused("symbolic link")
        (self.session / "samples").unlink()
        for name in "tallyd.log", "complete_dump":
            (self.session / name).symlink_to(victim)
        self.replay(["kernel 1 1 0x1000 9"])
        self.assertEqual((victim.read_text(), total(self.rows())), ("precious", 9))

    def test_private_until_shared_with_a_group(self):
        self.need_root()
        self.addCleanup(os.umask, os.umask(0o022))
        self.replay(["kernel 1 1 0x1000 9"])
        self.ctl("--shutdown")
        tools = self.bin
        self.drop_privileges()
        as_user, self.options = self.options, {}
        self.assertIn("ermission", self.report(status=1, **as_user).stderr)
        for path in self.session, *self.session.rglob("*"):
            os.chown(path, 0, NOBODY)
            if path.is_dir():
                path.chmod(0o2750)
        os.chown(self.dir, 0, 0)
        self.dir.chmod(0o755)
        self.replay(["kernel 1 1 0x2000 1"])
        self.assertIn(",19,", "," + self.report("--format=csv", **as_user).stdout.splitlines()[1])
        self.ctl("--reset", status=1, **as_user)
        self.bin = tools


class Strangers(Case):
    def test_their_paths_stay_below_the_output_folder(self):
        source = self.dir / "climbs.c"
        source.write_text(f'#line 1 "/../../../..{source}"\nint main(void) {{ return 0; }}\n')
        output("cc", "-g", "-o", self.dir / "climbs", source)
        path = f"/../../../..{self.dir}/climbs"
        self.replay(["exec 1 climbs", mapped(1, path), *hits(1, path, {"main": 5})])
        self.ctl("--shutdown")
        before = set(self.dir.rglob("*"))
        folder = self.dir / "a/b/c/d/e"
        self.report(f"--archive={folder}/archive")
        self.tool("tallyannotate", "--source", f"--output-dir={folder}/listings")
        written = [path for path in set(self.dir.rglob("*")) - before
                   if path.is_file() and ".cache" not in path.parts]
        self.assertEqual({path.relative_to(folder).parts[0] for path in written},
                         {"archive", "listings"})


class Collector(Case):
    def test_capabilities_are_dropped(self):
        self.need_root()
        self.start([compiled("split.c")])
        status = Path(f"/proc/{self.status()['pid']}/status").read_text()
        held, bound = (int(re.search(rf"Cap{kind}:\s+(\w+)", status)[1], 16)
                       for kind in ("Prm", "Bnd"))
        allowed = {"dac_override": 1, "dac_read_search": 2, "ipc_lock": 14, "sys_ptrace": 19,
                   "sys_admin": 21, "syslog": 34, "perfmon": 38, "checkpoint_restore": 40}
        self.assertEqual((held | bound) & ~sum(1 << bit for bit in allowed.values()), 0)
        self.assertRegex(status, r"NoNewPrivs:\s+1")

    def test_a_stalled_file_system_holds_nothing_up(self):
        folder = Path("/dev/shm") / self.dir.parent.name
        if not os.access(folder.parent, os.W_OK) or os.statvfs(folder.parent).f_flag & os.ST_NOEXEC:
            self.skipTest("needs a /dev/shm that programs can run from")
        folder.mkdir()
        self.addCleanup(shutil.rmtree, folder)
        for name in "answers", "stalls":
            shutil.copy(compiled("split.c"), folder / name)
        self.pretend("stalled")
        said = self.profile("sh", "-c", f"{folder}/answers 300; {folder}/stalls 300").stderr
        self.assertIn("does not answer", said)
        self.env.pop("LD_PRELOAD")
        rows = self.rows("-l", f"{folder}/*")
        self.assertEqual(set(by([row for row in rows if row["symbol"] == "hot_sixty"], "image")),
                         {f"{folder}/answers"})
        self.assertNear(total(rows, image=folder / "stalls"), 300, 0.3)


class Bounds(Case):
    def test_an_unwind_table_that_inflates(self):
        path = self.dir / "inflates"
        (zeros := self.dir / "zeros").touch()
        os.truncate(zeros, 200 << 20)
        output("objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", "--add-section",
               f".debug_frame={zeros}", program("one"), path)
        output("objcopy", "--compress-debug-sections=zlib", path)
        self.assertLess(path.stat().st_size, 1 << 20)
        self.start([path], "--callgraph=32")
        pid = self.status()["pid"]
        before = self.peak_kb(pid)
        self.spawn(path, 200).wait()
        self.ctl("--dump")
        self.assertLess(self.peak_kb(pid) - before, 100000)
        self.assertNear(self.symbols()["one"], 200)

    @staticmethod
    def peak_kb(pid):
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

    def jit_names(self, make_map):
        script = (f"echo '0 ffffffffffff secret' >map; {make_map}; echo $$; "
                  f"exec {lives()} makes_code")
        Path(f"/tmp/perf-{self.profile('sh', '-c', script).stdout.strip()}.map").unlink()
        return set(self.symbols("lib-image:anon*"))

    def test_a_jit_map_must_be_a_plain_file_of_the_owner(self):
        self.need_root()
        target = "/tmp/perf-$$.map"
        self.assertEqual(self.jit_names(f"cp map {target}"), {"secret"})
        for make_map in (f"ln -s $PWD/map {target}", f"mkfifo {target}",
                         f"cp map {target}; chown {NOBODY} {target}"):
            self.assertEqual(self.jit_names(make_map), {UNNAMED}, make_map)

    def test_a_jit_map_that_another_user_writes_after_the_process_has_gone(self):
        self.need_root()
        self.start([lives()], "--separate=lib")
        child = self.spawn(lives(), "makes_code")
        child.wait()
        path = Path(f"/tmp/perf-{child.pid}.map")
        self.addCleanup(path.unlink)
        path.write_text("0 ffffffffffff forged\n")
        os.chown(path, NOBODY, NOBODY)
        self.ctl("--dump")
        self.assertEqual(set(self.symbols("lib-image:anon*")), {UNNAMED})


class ControlSocket(Case):
    def as_another_user(self, script, *args):
        self.need_root()
        child = self.spawn("/usr/bin/python3", "-c", "import socket, sys\n"
                           "def new():\n"
                           "    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\n"
                           "names = ['\\0' + name for name in sys.argv[1:]]\n" + script, *args,
                           user=NOBODY, cwd="/")
        self.assertEqual(child.stdout.readline(), "ready\n")

    def names(self):
        """The abstract ones, of the collector that this test started."""
        sockets = {os.readlink(path) for path in Path(f"/proc/{self.status()['pid']}/fd").iterdir()}
        rows = (line.split() for line in Path("/proc/net/unix").read_text().splitlines())
        return {row[7][1:] for row in rows
                if f"socket:[{row[6]}]" in sockets and row[7:] and row[7][0] == "@"}

    def assertAnswers(self):
        self.feed(["kernel 1 1 0x1000 9"])
        self.ctl("--dump")
        self.assertEqual(total(self.rows()), 9)

    def test_its_names_are_taken(self):
        self.replay([])
        names, pid = self.names(), self.status()["pid"]
        os.kill(pid, signal.SIGKILL)
        self.wait_until(lambda: not self.is_alive(pid))
        self.as_another_user("held = [new() for _ in names]\n"
                             "for s, name in zip(held, names): s.bind(name); s.listen()\n"
                             "print('ready', flush=True); input()", *names)
        self.replay([])
        self.assertAnswers()

    def test_it_is_kept_busy(self):
        self.replay([])
        self.as_another_user("print('ready', flush=True)\n"
                             "while True:\n"
                             "    for name in names:\n"
                             "        with new() as s: s.setblocking(False); s.connect_ex(name)",
                             *self.names())
        self.assertAnswers()
