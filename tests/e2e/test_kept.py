"""Binaries that leave their paths while they are sampled, and generated code."""
import os
import shutil
import sys
import time
from pathlib import Path

from harness import UNNAMED, Case, by, compiled, lives, need, output, program, total


class Binaries(Case):
    def setUp(self):
        super().setUp()
        self.tool_path = self.dir / "tool"

    def kept(self):
        return [path for path in self.session.glob("images/*.elf") if path.stat().st_size > 12000]

    def test_rebuilt_or_overwritten(self):
        for replace in "rm tool; cp", "cp":
            shutil.copy(program("one"), self.tool_path)
            self.profile("sh", "-c", f"./tool 300; {replace} {program('two')} tool; ./tool 300")
            rows = self.rows("-l", self.tool_path)
            self.assertNear(total(rows, symbol="one"), 300)
            self.assertNear(total(rows, symbol="two"), 300)
            self.assertEqual(len(by([row for row in rows if row["image"].endswith("tool")],
                                    "build")), 2)

    def test_an_old_file_is_upgraded_after_a_dump(self):
        shutil.copy(program("one"), self.tool_path)
        os.utime(self.tool_path, (1e9, 1e9))
        self.start([self.tool_path])
        self.spawn(self.tool_path, 300).wait()
        self.ctl("--dump")
        self.assertEqual(self.kept(), [])
        shutil.copy(program("two"), self.dir / "new")
        os.rename(self.dir / "new", self.tool_path)
        self.ctl("--dump")
        self.assertNear(self.symbols()["one"], 300)

    def test_deleted_before_it_is_first_sampled(self):
        shutil.copy(program("one"), self.tool_path)
        child = self.spawn(self.tool_path, 60000)
        self.tool_path.unlink()
        self.need_perf()
        self.ctl(f"--pid={child.pid}", "--duration=0.3")
        self.assertEqual(self.rows("-l")[0]["symbol"], "one")

    def test_brief_and_deleted_at_once(self):
        shutil.copy(program("one"), self.tool_path)
        self.profile("sh", "-c", "./tool 60; rm tool")
        self.assertEqual(self.rows("-l")[0]["symbol"], "one")

    def test_in_a_chroot(self):
        self.need_root()
        (self.dir / "jail/bin").mkdir(parents=True)
        shutil.copy(program("jailed", "-static"), self.dir / "jail/bin/ls")
        self.profile("chroot", "jail", "/bin/ls", 300, settings=["--image=jail/bin/ls"])
        shutil.rmtree(self.dir / "jail")
        self.assertNear(self.symbols()["jailed"], 300)

    def test_in_a_container(self):
        self.need_root()
        need("unshare")
        (self.dir / "own").mkdir()
        script = f"mount -t tmpfs none own && cp {program('inside')} own && own/inside 300"
        if self.profile("unshare", "-mpf", "sh", "-c", script, status=None).returncode:
            self.skipTest("cannot make namespaces here")
        self.assertNear(self.symbols()["inside"], 300)

    def test_from_a_memfd(self):
        script = ("import os, sys; fd = os.memfd_create('ghost', 0); "
                  "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, ['x', '300'], {})")
        self.profile(sys.executable, "-c", script, program("ghostly"))
        self.assertNear(total(self.rows("-l"), image="/memfd:ghost", symbol="ghostly"), 300)

    def test_a_rebuild_after_the_run_costs_no_names(self):
        for age in time.time(), 1e9:
            shutil.copy(program("one"), self.tool_path)
            os.utime(self.tool_path, (age, age))
            self.profile("./tool", 200)
            shutil.copy(program("two"), self.tool_path)
            self.profile("./tool", 200)
            self.assertEqual(self.rows("-l", "session:previous")[0]["symbol"], "one")
            self.assertEqual(self.rows("-l")[0]["symbol"], "two")
            shutil.rmtree(self.session)

    def test_a_stripped_copy_gives_way_to_the_whole_one(self):
        output("strip", "-o", self.tool_path, program("one"))
        self.profile("./tool", 100)
        shutil.copy(program("one"), self.tool_path)
        self.profile("./tool", 100)
        self.tool_path.unlink()
        self.assertEqual(self.rows("-l")[0]["symbol"], "one")

    def test_a_rebuilt_binary_that_was_not_kept_is_not_blamed_on_its_flags(self):
        shutil.copy(program("one"), self.tool_path)
        self.profile("./tool", 200)
        shutil.rmtree(self.session / "images")
        shutil.copy(program("two"), self.tool_path)
        for done in (self.report("-l", "-g"),
                     self.tool("tallyannotate", "-s", self.tool_path, status=None)):
            self.assertNotRegex(done.stderr, r"\s-g\b")
            self.assertIn(str(self.tool_path), done.stderr)

    def test_the_quota_holds_and_unused_copies_make_room(self):
        def run_and_remove(name):
            shutil.copy(program(name), self.tool_path)
            os.truncate(self.tool_path, 70 << 20)
            return self.profile("sh", "-c", "./tool 200; rm tool")

        run_and_remove("one")
        self.assertIn("quota", run_and_remove("two").stderr)
        self.assertEqual(list(self.symbols("-x", self.tool_path)), [UNNAMED])
        self.assertIn("one", self.symbols("session:previous"))
        run_and_remove("three")
        self.assertIn("three", self.symbols())
        self.assertLess(sum(path.stat().st_size for path in self.kept()), 128 << 20)


class Generated(Case):
    def test_node(self):
        need("node")
        script = ("function churn(n) { let x = 1; for (let i = 0; i < n; i++) x = x * 31 + i | 0; "
                  "return x } for (let t = Date.now(); Date.now() - t < 800;) churn(1e6); "
                  "console.log(process.pid)")
        pid = self.profile("node", "--perf-basic-prof", "-e", script).stdout.strip()
        os.unlink(f"/tmp/perf-{pid}.map")
        self.assertIn("churn", self.rows("-l")[0]["symbol"])

    def profile_with_map(self, text, command, age=0, settings=()):
        script = (f"printf '{text}' >/tmp/perf-$$.map; touch -d '-{age} sec' /tmp/perf-$$.map; "
                  f"echo $$; exec {command}")
        done = self.profile("sh", "-c", script, settings=settings)
        Path(f"/tmp/perf-{done.stdout.strip()}.map").unlink()
        return done

    def with_map(self, text, age=0):
        self.profile_with_map(text, f"{lives()} makes_code", age)
        return set(self.symbols("lib-image:anon*"))

    def test_a_map_that_only_stacks_need_outlasts_the_making_of_room(self):
        framed = compiled("lives.c", "-pthread", "-ldl", "-fno-omit-frame-pointer")
        self.profile_with_map("0 ffffffffffff relay\\n", f"{framed} calls_from_made_code",
                              settings=["--callgraph=9"])
        os.truncate(shutil.copy(program("one"), self.dir / "tool"), 200 << 20)
        done = self.profile("sh", "-c", "./tool 200; rm tool", settings=["--append"])
        self.assertIn("quota", done.stderr)
        self.assertTrue([stack for stack in self.stacks() if "relay" in stack])

    def with_maps_in_turn(self, texts, *settings, unlink=False):
        self.need_perf()
        child = self.spawn(lives(), "makes_code_on_request")
        path = Path(f"/tmp/perf-{child.pid}.map")
        self.addCleanup(path.unlink)
        ctl = self.spawn(self.bin / "tallyctl", f"--pid={child.pid}", *settings)
        self.wait_until(lambda: self.status()["state"] == "running")
        child.stdout.readline()
        for text in texts:
            if unlink:
                path.unlink(missing_ok=True)
            path.write_text(text)
            print(file=child.stdin, flush=True)
            child.stdout.readline()
            self.ctl("--dump")
        child.kill()
        ctl.wait()
        return " ".join(self.symbols("lib-image:anon*"))

    def test_a_map_that_is_written_anew(self):
        texts = [f"0 ffffffffffff {name}\n" + "\n" * 2000 for name in ("one", "two", "one")]
        for unlink in False, True:
            self.assertIn(self.with_maps_in_turn(texts, unlink=unlink),
                          ["one (or two)", "two (or one)"])
        self.assertNotIn("perf map", self.report("-l").stderr)

    def test_a_map_that_is_written_anew_and_longer(self):
        self.assertIn(self.with_maps_in_turn(["0 ffffffffffff one\n", "0 ffffffffffff second\n"]),
                      ["one (or second)", "second (or one)"])

    def test_a_map_that_is_written_anew_takes_room_only_for_its_new_lines(self):
        lines = [f"{n + 1:x}0 10 function{n}\n" for n in range(4000)]
        self.with_maps_in_turn(["".join(lines[n:] + lines[:n]) for n in range(4)], unlink=True)
        (kept,) = self.session.glob("images/*.map")
        self.assertLess(kept.stat().st_size, 1.1 * len("".join(lines)))

    def test_a_new_map_that_does_not_fit_is_missed_aloud(self):
        self.with_maps_in_turn(["0 ffffffffffff one\n",
                                "".join(f"0 ffffffffffff f{n}\n" for n in range(10000))],
                               "--max-size=256K", "--no-vmlinux")
        self.assertIn("may be out of date", self.report("-l").stderr)

    def test_maps_that_no_session_needs_make_room(self):
        text, small = "0 ffffffffffff f\\n%40000s", ["--max-size=256K", "--no-vmlinux"]
        for _ in range(5):
            self.profile_with_map(text, f"{lives()} makes_code", settings=small)
            self.assertEqual(set(self.symbols("lib-image:anon*")), {"f"})
        done = self.profile_with_map(text * 4, f"{lives()} makes_code", settings=small)
        self.assertIn("cannot keep a JIT map", done.stderr)
        self.assertTrue(all(path.stat().st_size for path in self.session.glob("images/*")))

    def test_a_map_that_is_stale_or_has_two_names_for_an_address(self):
        self.assertEqual(self.with_map("0 ffffffffffff JS:*f a.js:1\\r\\n"), {"JS:*f a.js:1"})
        self.assertEqual(self.with_map("0 ffffffffffff f\\n", age=3600), {UNNAMED})
        self.assertEqual(self.with_map("0 ffffffffffff f\\n10 ffffffffff00 g\\n"), {"g (or f)"})
