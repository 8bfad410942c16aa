# SPDX-License-Identifier: GPL-2.0-or-later
"""The frames of Python, Lua and Perl, from real interpreters under each way of taking stacks.

TALLY_PYTHONS and TALLY_PERLS may name more interpreters, with colons between.
"""
import os
import re
import shutil
import time

from harness import by, compiled, need, output, total
from scriptcheck import SCRIPTS, ScriptCase

LOOP = r"_PyEval_EvalFrameDefault[^;]*"
MAIN = "<module> repeat"
LUAS = "5.1", "5.3", "5.4"


def interpreters(usual, variable):
    return [usual, *filter(None, os.environ.get(variable, "").split(":"))]


def script(function):
    return rf"{function} \([^;]*\)"


def host(version, linking, flavour=""):
    library = f"-llua{version}{flavour}" if linking == "shared" else f"-l:liblua{version}.a"
    return compiled("embeds_lua.c", f"-I/usr/include/lua{version}", library, "-lm", "-ldl",
                    *["-s"] * (linking == "stripped"))


class InKernel(ScriptCase):
    way, least = "--unwind=bpf", 0.85

    def setUp(self):
        super().setUp()
        if self.way == "--unwind=bpf":
            self.need_bpf()

    def run_script(self, interpreter, way, seconds=0.5, *settings):
        need(str(interpreter))
        ending = ("py" if "python" in str(interpreter) else
                  "pl" if "perl" in str(interpreter) else "lua")
        return self.profile(interpreter, self.scripts / f"work.{ending}", way, seconds,
                            settings=["--callgraph=127", self.way, *settings])

    def each_python(self, way, seconds=0.5, *settings):
        for python in interpreters("/usr/bin/python3", "TALLY_PYTHONS"):
            self.run_script(python, way, seconds, *settings)
            yield python

    def assertPython(self, *ends, **limits):
        return self.assertChains([f"{MAIN} {end}" for end in ends], "--through=repeat",
                                 **{"least": self.least, **limits})

    def test_python_split(self):
        for _ in self.each_python("splits", 2):
            self.assertScriptSplit(f"{MAIN} splits", "--through=repeat", least=self.least,
                                   points=6 if self.way == "--sampler=ptrace" else 4)
            self.assertInOrder(script("hot_ten") + f"(;{script('spin')})?;{LOOP}",
                               having=script("hot_ten"))

    def test_python_generators_and_coroutines(self):
        for _ in self.each_python("generates", 0.3):
            self.assertPython("generates generate spin")
        for _ in self.each_python("awaits", 0.3):
            self.assertInOrder(script("awaits"), script(r"[\w.]*run_forever"), script("outer_task"),
                               script("inner_task"), script("spin"))

    def test_python_through_c_and_back(self):
        for _ in self.each_python("calls_back"):
            self.assertPython("calls_back key spin", "calls_back squeeze", least=0.6)
            self.assertInOrder(script("calls_back") + ";" + LOOP, script("key"), script("spin"))
            self.assertInOrder(script("squeeze"), LOOP, "deflate", least=0.6)

    def test_python_threads_have_their_own_stacks(self):
        for _ in self.each_python("threads", 0.0001):
            self.assertChains(["repeat generates generate spin",
                               *(f"repeat splits hot_{name} spin"
                                 for name in ("sixty", "thirty", "ten"))],
                              "--through=generates,splits", least=0.8)

    def test_calls_that_last_nanoseconds_get_no_wrong_caller(self):
        # A late reading may never see such a leaf twice in a row.
        limits = {"least": 0, "needs_each": self.way != "--unwind=copy"}
        for _ in self.each_python("flickers", 1.5):
            self.assertPython("flickers one leaf_of_one", "flickers other leaf_of_other", **limits)
        for version in LUAS:
            self.run_script(f"lua{version}", "flickers", 0.5)
            self.assertChains(["<main> ways.flickers one leaf_of_one",
                               "<main> ways.flickers other leaf_of_other"], **limits)

    def test_python_waits(self):
        for _ in self.each_python("naps", 0.001, "--off-cpu"):
            seconds = {row["symbol"]: float(row["seconds"])
                       for row in self.rows("-l", "--frames=script", "--time=off-cpu")}
            self.assertWithin(seconds.get("naps", 0), 0.5, 0.1, seconds)

    def test_a_burst_of_work_is_not_charged_to_the_sleep_that_follows(self):
        self.share_one_cpu()
        for _ in self.each_python("bursts", 0.3):
            found = self.symbols("--frames=script")
            self.assertAbove(found["spin"], 4 * found["rest"], found)

    def test_lua_split(self):
        for version in LUAS:
            self.run_script(f"lua{version}", "splits", 1)
            self.assertScriptSplit("<main> ways.splits", least=self.least, points=4)

    def test_lua_coroutines_and_callbacks(self):
        for version in LUAS:
            self.run_script(f"lua{version}", "resumes")
            self.assertChains(["<main> ways.resumes outer_body inner_body spin"],
                              least=0.1 if self.way == "--unwind=copy" else self.least)
            self.run_script(f"lua{version}", "calls_back")
            self.assertChains(["<main> ways.calls_back replace spin",
                               "<main> ways.calls_back __index spin"], least=self.least / 4)

    def test_perl(self):
        for perl in interpreters("perl", "TALLY_PERLS"):
            self.run_script(perl, "splits", 1.5)
            self.assertScriptSplit("<main> splits", "--through=splits", least=self.least, points=4)
            self.run_script(perl, "calls_back")
            self.assertChains(["<main> calls_back compare spin", "<main> calls_back __ANON__ spin"],
                              "--through=calls_back", least=self.least / 2, impossible=0.005)
            # Read late, a callback may stand inside the native frames of the one before.
            self.assertInOrder(script("calls_back"), "Perl_pp_sort", script("compare"),
                               least=0.15 if self.way == "--unwind=copy" else 0.5)


class Copied(InKernel):
    way, least = "--unwind=copy", 0.7

    def setUp(self):
        super().setUp()
        self.drop_privileges()
        self.scripts = shutil.copytree(SCRIPTS, self.dir / "scripts")


class Stopped(InKernel):
    way, least = "--sampler=ptrace", 0.55  # on a busy host, stops favour the script's system calls

    # A thread that is held still shows what it shows to BPF.
    test_calls_that_last_nanoseconds_get_no_wrong_caller = test_perl = None
    test_python_generators_and_coroutines = test_lua_split = None


class Exact(ScriptCase):
    """What does not depend on the way that stacks are taken."""
    run_script, each_python = InKernel.run_script, InKernel.each_python
    way = "--unwind=auto"

    def test_the_hot_line_of_each_language(self):
        for interpreter in [*interpreters("/usr/bin/python3", "TALLY_PYTHONS"), "perl",
                            *(f"lua{version}" for version in LUAS)]:
            self.run_script(interpreter, "splits", 0.4)
            listing = self.tool("tallyannotate", "--source", "--frames=script").stdout
            share = re.search(r"\d+ +([\d.]+) +:.*the hot line", listing)
            self.assertAbove(float(share[1]) if share else 0, 15, (interpreter, listing))

    def test_views(self):
        self.run_script("/usr/bin/python3", "splits")
        first, *others = self.rows("-l", "--frames=script")
        source = (SCRIPTS / "work.py").read_text().splitlines()
        self.assertEqual((first["symbol"], first["file"], int(first["line"])),
                         ("spin", str(SCRIPTS / "work.py"), source.index("def spin(steps):") + 1))
        self.assertEqual(total([first, *others]), total(self.rows("-l")))
        self.assertEqual(self.rows("-l"), self.rows("-l", "--frames=native"))
        self.assertNotIn(str(SCRIPTS / "work.py"), by(self.rows("-l"), "image"))
        native = self.stacks("--frames=native")
        self.assertEqual(native.total(), self.stacks().total())
        self.assertEqual([frame for stack in native for frame in stack if ".py)" in frame], [])
        self.assertEqual({frame for stack in self.stacks("--frames=script") for frame in stack
                          if not frame.endswith(")")} - {"[cut short]"}, {"[no script]"})
        for name in "pprof", "speedscope", "callgrind", "html", "svg":
            self.report(f"--format={name}", "--frames=script", "-o", name)
        self.report("--format=pprof", "-o", "mixed")
        self.assertRegex(output("go", "tool", "pprof", "-top", "-cum", self.dir / "mixed",
                                env=self.env), r"hot_sixty")
        self.run_script("/usr/bin/python3", "generates")
        changes = {row["symbol"]: row for row in self.rows(
            "--frames=script", "--diff=time", "{", "session:previous", "}", "{}")}
        self.assertAbove(float(changes["generate"]["total_seconds"]), 0.3)
        self.assertAbove(float(changes["hot_sixty"]["old_total_seconds"]), 0.2)

    def test_python_names_beyond_ascii_and_deep_recursion(self):
        for _ in self.each_python("größe", 0.2):
            self.assertAbove(self.chains()[f"{MAIN} größe spin"], 100)
        for _ in self.each_python("recurses", 0.2):
            deep = self.stacks("--frames=script", "--through=descend")
            self.assertEqual({stack[0] for stack in deep if "spin" in stack[-1]}, {"[cut short]"})
            self.assertAbove(sum(n for stack, n in deep.items() if "spin" in stack[-1]), 100)

    def test_python_code_that_is_freed_and_made_again(self):
        for _ in self.each_python("regenerates", 1):
            self.assertChains([f"{MAIN} regenerates through_{name} {name}_made"
                               for name in ("first", "other")],
                              "--through=through_first,through_other", least=0.3)

    def test_python_modules_that_differ_only_in_their_files(self):
        for _ in self.each_python("templates", 1):
            files = by(self.rows("-l", "--frames=script"), "image")
            counts = [files.get(f"template{n}", 0) for n in range(4)]
            self.assertAbove(min(counts), 0.1 * sum(counts), files)

    def test_perl_names_have_their_packages(self):
        for perl in interpreters("perl", "TALLY_PERLS"):
            self.run_script(perl, "qualifies", 0.4)
            self.assertChains(["<main> qualifies Inner::Package::spin spin"], least=0.7)

    def test_perl_names_that_fit_in_latin_1(self):
        (self.dir / "accents.pl").write_text("use utf8; sub CafÃª::größe { $x++ for 1..5e6 }\n"
                                             "sub 甲 { CafÃª::größe() } 甲();", encoding="utf-8")
        self.profile("perl", self.dir / "accents.pl", settings=["--callgraph=127"])
        self.assertEqual(self.symbols("--frames=script", "--through=甲").most_common(1)[0][0],
                         "CafÃª::größe")

    def test_coroutines_too_deep_to_capture_lose_the_outer_ones(self):
        self.run_script("lua5.4", "nests", 1)
        self.assertAbove(by(self.rows("-l", "--frames=script"), "symbol")["spin"], 700)

    def test_lua_built_as_cxx_gives_no_wrong_frames(self):
        for version in "5.3", "5.4":
            self.run_script(host(version, "shared", "-c++"), "resumes", 0.3)
            self.assertEqual(set(self.chains()), {""})
            self.assertIn("unknown version", self.report().stdout)

    def test_python_in_a_container_that_was_running_already(self):
        self.need_root()
        self.need_perf()
        child = self.spawn("unshare", "--pid", "--mount", "--fork", "--kill-child",
                           "/usr/bin/python3", SCRIPTS / "work.py", "threads", 60)
        time.sleep(0.3)
        if child.poll() is not None:
            self.skipTest("cannot make namespaces here")
        self.ctl("--callgraph=127", f"--pid={child.pid}", "--children", "--duration=1500ms")
        self.assertAbove(self.chains()["repeat generates generate spin"], 50)

    def test_embedded_lua(self):
        for version, linking in zip(LUAS * 2, ["static"] * 3 + ["shared", "stripped", "shared"]):
            # A thread's first samples are read late, and host_burn has only a tenth of all.
            self.run_script(host(version, linking), "burns", 1.5 if linking == "static" else 0.4)
            self.assertChains(["<main> ways.burns", "<main> ways.burns replace spin"], least=0.8)
            if linking != "stripped":
                self.assertInOrder("main", script("ways.burns"), "host_call", script("replace"))
            if linking == "static":
                self.assertInOrder(script("ways.burns") + ";luaV_execute", "host_burn")

    def test_lua_without_its_source_goes_by_its_callers(self):
        self.env["HIDE"] = "yes"
        for version in LUAS:
            self.run_script(host(version, "shared"), "flickers", 0.3)
            self.assertEqual({chain.split(" ", 2)[2] for chain in self.chains()
                              if chain.count(" ") == 3}, {"one leaf_of_one", "other leaf_of_other"})

    def test_an_unknown_version_gives_native_frames_and_a_note(self):
        for interpreter in "lua5.2", "luajit":
            self.assertIn("not known", self.run_script(interpreter, "splits", 0.2).stderr)
            self.assertEqual(list(self.chains()), [""])
            self.assertIn("unknown version", self.report().stdout)
            self.assertRefused(self.report("--frames=script", status=1), "not among")

    def test_an_interpreter_that_has_wrecked_its_own_memory(self):
        """A cycle of frames, and then names of any length and kind."""
        self.profile("/usr/bin/python3", SCRIPTS / "wreck.py", settings=["--callgraph=127"])
        self.assertAbove(total(self.rows()), 200)
        self.assertLess(max(len(frame) for stack in self.stacks() for frame in stack), 10000)
        self.report("--verify")

    def test_refusals(self):
        self.profile("true")
        self.assertRefused(self.report("--frames=python", status=1), "mixed, script, native")
        self.assertRefused(self.tool("tallyannotate", "-a", "--frames=script", status=1),
                           "--source")
