# SPDX-License-Identifier: GPL-2.0-or-later
"""A name is right or it is not given: what seems to identify code, and does not."""
import json
import os
import shutil

from harness import (Case, by, hits, library, lives, mapped, need, output, program,
                     symbol_addresses)

TWINS = """
__attribute__((noinline)) int first_twin(int x) { return x * 77 + 5; }
__attribute__((noinline)) int second_twin(int x) { return x * 77 + 5; }
__attribute__((noinline)) int only(int x) { return x * 99 + 1; }
int also_only(int x) __attribute__((alias("only")));
int main(int n, char **v) { return first_twin(n) + second_twin(n + 1) + only(!v); }
"""


def build(name, flags):
    """Its code differs from the other's too, as symbols are no part of a file's identity."""
    return program(name, *flags, f"-DBURN_STEPS={200000 + ord(name[0])}")


class Files(Case):
    def assertBoth(self, each):
        symbols = self.symbols()
        self.assertNear(symbols["one"], each, 0.2)
        self.assertNear(symbols["two"], each, 0.2)

    def test_two_builds_in_turn_with_one_path_inode_size_and_time(self):
        for flags in (), ("-Wl,--build-id=none",):
            script = "".join(f"cat {build(name, flags)} >tool; chmod +x tool; "
                             "touch -d @1000000000 tool; ./tool 100; " for name in ("one", "two"))
            self.profile("sh", "-c", script * 4)
            self.assertBoth(400)

    def in_a_namespace(self, mount, flags):
        """The program "two" runs at the path at which the host has "one"."""
        self.need_root()
        need("unshare")
        for folder, name in ("host", "one"), ("inner", "two"):
            (self.dir / folder).mkdir(exist_ok=True)
            os.utime(shutil.copy(build(name, flags), self.dir / folder / "tool"), (1e9, 1e9))
        if self.tool(shutil.which("unshare"), "-m", "sh", "-c", mount, status=None).returncode:
            self.skipTest("cannot make namespaces here")
        self.profile("sh", "-c", f"host/tool 300; unshare -m sh -c '{mount}; host/tool 300'")
        self.assertBoth(300)

    def test_a_namesake_in_another_mount_namespace(self):
        for flags in (), ("-Wl,--build-id=none",):
            self.in_a_namespace("mount --bind inner host", flags)

    def test_a_namesake_on_overlayfs(self):
        for flags in (), ("-Wl,--build-id=none",):
            self.in_a_namespace("mount -t overlay none -o lowerdir=inner:host host", flags)

    def test_code_that_is_moved_over_other_code(self):
        self.profile(lives(), "moves_code_over_code", library("one"), library("two"))
        images = by(self.rows(), "image")
        self.assertAbove(images[str(library("two"))], 2000)
        self.assertBetween(images[str(library("one"))], 0, 1000)
        self.assertIn("mremap", self.report().stdout)


class Threads(Case):
    def test_a_reused_pid_has_its_own_name(self):
        one, two = program("one"), program("two")
        self.replay(["exec 7 first", mapped(7, one), *hits(7, one, {"one": 3}), "exit 7",
                     "exec 7 second", mapped(7, two), *hits(7, two, {"two": 4})],
                    "--separate=thread")
        profiles = json.loads(self.report("--format=speedscope").stdout)["profiles"]
        self.assertEqual({profile["name"]: sum(profile["weights"]) for profile in profiles},
                         {"TIMER in first-7": 3, "TIMER in second-7": 4})


class FoldedFunctions(Case):
    def record(self, *flags, cc="cc", text=TWINS):
        need("ld.lld")
        (source := self.dir / "twins.c").write_text(text)
        path = self.dir / "twins"
        output(cc, "-O1", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all", *flags, "-o",
               path, source)
        twin = max(name for name in symbol_addresses(path) if name.endswith("twin"))
        self.replay(["exec 1 x", mapped(1, path), *hits(1, path, {twin: 5, "only": 2})])

    def test_twins_have_both_names_and_aliases_one(self):
        self.record("-g")
        names = {count: name for name, count in self.symbols().items()}
        self.assertIn(names[5], ["first_twin (or second_twin)", "second_twin (or first_twin)"])
        self.assertIn(names[2], ["only", "also_only"])

    def test_without_full_debug_information_there_is_a_warning(self):
        for flag in "-g0", "-gline-tables-only":
            self.record(flag, cc="clang")
            self.assertIn("shares its code with", self.report("-l").stderr)

    def test_static_twins_of_which_gold_leaves_one_symbol(self):
        self.record("-g", "-fuse-ld=gold", text=TWINS.replace("int first", "static int first")
                    .replace("int second", "static int second"))
        self.assertRegex(self.rows("-l")[0]["symbol"], r"^\w+_twin \(or \w+_twin\)$")
