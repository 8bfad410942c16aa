# SPDX-License-Identifier: GPL-2.0-or-later
"""tallyctl --report, which has to name what the desk's report names."""
import re
import shutil
from collections import Counter

from harness import UNNAMED, Case, compiled, hits, mapped, output

COUNTS = {"hot_sixty": 600, "hot_thirty": 300, "hot_ten": 100}


class Functions(Case):
    def listed(self):
        rows = re.findall(r"(?m)^ *(\d+) +\d+\.\d (.*) \[.*\]$", self.ctl("--report").stdout)
        return Counter({name: int(samples) for samples, name in rows})

    def test_each_class_and_kind_of_code(self):
        for cc, *flags in (["cc"], ["cc", "-no-pie"], ["aarch64-linux-gnu-gcc"],
                           ["arm-linux-gnueabi-gcc", "-mthumb", "-march=armv7-a"]):
            with self.subTest(cc=cc, flags=flags):
                split = compiled("split.c", *flags, cc=cc)
                self.replay(["exec 1 split", mapped(1, split), *hits(1, split, COUNTS)])
                self.assertEqual(list(self.listed().items()), list(COUNTS.items()))
                self.ctl("--shutdown", "--reset")
                (self.dir / "stream").unlink()

    def test_without_section_headers(self):
        for style in "gnu", "sysv":
            with self.subTest(style=style):
                whole = compiled("split.c", "-rdynamic", f"-Wl,--hash-style={style}")
                path = self.dir / style
                output("llvm-objcopy", "--strip-sections", whole, path)
                self.replay(["exec 1 split", mapped(1, whole).replace(str(whole), str(path)),
                             *hits(1, whole, COUNTS)])
                exported = {"hot_sixty": 600, "hot_thirty": 300, UNNAMED: 100}
                self.assertEqual(self.listed(), exported)
                self.assertEqual(self.symbols(), exported)
                self.ctl("--shutdown", "--reset")
                (self.dir / "stream").unlink()

    def test_a_stripped_object_gets_no_name_from_the_start_up_code_before_it(self):
        whole = compiled("split.c")
        names = [f"--strip-symbol={name}" for name in ("cold_first", "hot_sixty")]
        output("objcopy", *names, whole, self.dir / "split")
        self.replay(["exec 1 split", mapped(1, self.dir / "split"),
                     *hits(1, whole, {"hot_sixty": 9, "cold_first": 1})])
        self.assertEqual(self.listed(), {UNNAMED: 10})

    def test_another_build_lends_no_names(self):
        path = shutil.copy(compiled("split.c"), self.dir)
        self.replay(["exec 1 split", mapped(1, path), *hits(1, path, COUNTS)])
        self.ctl("--shutdown")
        shutil.rmtree(self.session / "images", ignore_errors=True)
        self.assertEqual(self.listed(), COUNTS)
        shutil.copy(compiled("split.c", "-O0"), path)
        self.assertEqual(self.listed(), {UNNAMED: 1000})

    def test_a_real_run_reads_as_on_the_desk(self):
        self.profile("dd", "if=/dev/zero", "of=/dev/null", "bs=1k", "count=300k")
        rows = re.findall(r"(?m)^ *(\d+) +\S+ (.*) \[vmlinux\]$", self.ctl("--report").stdout)
        if not rows:
            self.skipTest("kernel.perf_event_paranoid hides the kernel from this user")
        desk = self.symbols("vmlinux")
        self.assertEqual([(str(desk[name]), name) for _, name in rows], rows)

    def test_samples_whose_run_is_damaged(self):
        split = compiled("split.c")
        self.replay(["exec 1 split", mapped(1, split), *hits(1, split, COUNTS)])
        self.ctl("--shutdown")
        with open(self.session / "samples/current/0000000000000000.0", "r+b") as journal:
            journal.seek(30)
            journal.write(b"\xff")
        self.assertEqual(self.listed(), COUNTS)
        self.assertIn("damaged", self.ctl("--report").stderr)

    def test_runs_at_different_rates_get_a_warning(self):
        for hz, is_mixed in (500, False), (500, False), (1000, True):
            self.profile(compiled("split.c"), 50, settings=["--append", f"--frequency={hz}"])
            self.assertEqual("different rates" in self.ctl("--report").stderr, is_mixed)

    def test_a_selection_is_left_to_the_desk(self):
        self.assertRefused(self.ctl("--report", "session:old", status=1), "tallyreport")

    def test_an_empty_session(self):
        self.assertRefused(self.ctl("--report", status=1), "--dump")
