# SPDX-License-Identifier: GPL-2.0-or-later
"""Reports on replayed samples of real binaries, compared exactly."""
import json
import re
import shutil

from harness import (UNNAMED, Case, by, compiled, hits, library, mapped, output, program,
                     symbol_addresses, total)

LIBRARY = 0x20000000
HEADER = 4  # lines, when nothing was lost


class Replayed(Case):
    def setUp(self):
        super().setUp()
        self.app, self.lib = compiled("split.c"), library("sine")
        self.other = program("idle")

    def record(self, *settings):
        self.replay([
            "exec 10 split", mapped(10, self.app), mapped(10, self.lib, LIBRARY),
            "map 10 0x5000 0x6000 0 //anon", "fork 10 10 10 11",
            *hits(10, self.app, {"hot_sixty": 900, "hot_ten": 100}),
            *hits(10, self.app, {"hot_thirty": 500}, tid=11, cpu=1),
            *hits(10, self.lib, {"sine": 300}, LIBRARY),
            "kernel 10 10 0xc0001000 40", "user 10 10 0x5010 10",
            "exec 20 idle", mapped(20, self.other), mapped(20, self.lib, LIBRARY),
            *hits(20, self.other, {"idle": 30}), *hits(20, self.lib, {"sine": 100}, LIBRARY),
            "kernel 0 0 0xc0002000 20"], "--no-vmlinux", *settings)
        self.ctl("--shutdown")

    def body(self, *args):
        return self.report(*args).stdout.splitlines()[HEADER:]


class Separation(Replayed):
    def filed(self, *args):
        return {(row["app"].split("/")[-1], row["image"].split("/")[-1].split()[0]):
                int(row["samples"]) for row in self.rows(*args)}

    def test_none(self):
        self.record()
        self.assertEqual(self.filed(), {
            ("split", "split"): 1500, ("sine.so", "sine.so"): 400, ("idle", "idle"): 30,
            ("no-vmlinux", "no-vmlinux"): 60, ("split", "anon"): 10})

    def test_lib(self):
        self.record("--separate=lib")
        self.assertEqual(self.filed("lib-image:*.so,/no-vmlinux"), {
            ("split", "sine.so"): 300, ("idle", "sine.so"): 100, ("no-vmlinux", "no-vmlinux"): 60})

    def test_kernel(self):
        self.record("--separate=kernel")
        self.assertEqual(self.filed("lib-image:/no-vmlinux"),
                         {("split", "no-vmlinux"): 40, ("no-vmlinux", "no-vmlinux"): 20})

    def test_thread_cpu_and_merging(self):
        self.record("--separate=all")
        self.assertEqual(by(self.rows(), "tid"), {"10": 1350, "11": 500, "20": 130, "0": 20})
        self.assertEqual(by(self.rows(), "cpu"), {"0": 1500, "1": 500})
        self.assertEqual(by(self.rows("-m", "tid,cpu"), "tgid"), {"10": 1850, "20": 130, "0": 20})
        self.assertEqual(total(self.rows("tgid:10", "cpu:0")), 1350)
        self.assertEqual(list(self.rows("--merge=all")[0])[:3], ["samples", "percent", "image"])
        self.assertEqual(total(self.rows("--merge=all"), image=self.lib), 400)
        self.assertEqual(self.report().stdout, self.report("--merge=cpu,tid,tgid").stdout)

    def test_the_filter_brings_along_what_is_filed_under_it(self):
        for separate, recorded in ("none", 1510), ("lib", 1810), ("kernel", 1850):
            (self.dir / "stream").unlink(missing_ok=True)
            (self.dir / separate).symlink_to(self.app)
            self.record("--reset", f"--separate={separate}", f"--image={separate}")
            stats = self.status()["samples"]
            self.assertEqual((total(self.rows()), stats["filtered"]), (recorded, 2000 - recorded))


class Layout(Replayed):
    def test_image_summary(self):
        self.record("--separate=lib")
        lines = self.report("-t", "5").stdout.splitlines()
        self.assertRegex(lines[0], "^CPU: CPU with timer interrupt")
        titles = ["          TIMER:0|", "  samples|      %|", "-" * 18]
        self.assertRegex(lines.pop(2), "^Time: ")
        self.assertEqual(lines[1:], [
            "Profiling through timer interrupt",
            "Sampler: replay (recorded stream); 2000 taken, 0 filtered, 0 lost",
            *titles, "     1810 90.5000 split",
            *["\t" + title for title in titles],
            "\t     1500 82.8729 split", "\t      300 16.5746 sine.so",
            "\t       10  0.5525 anon (tgid:10 range:0x5000-0x6000)",
            "      130  6.5000 idle",
            *["\t" + title for title in titles],
            "\t      100 76.9231 sine.so", "\t       30 23.0769 idle"])

    def test_symbols(self):
        self.record("--separate=lib")
        self.assertEqual(self.body("-l", "-t", "10"), [
            "samples  %        image name               app name                 symbol name",
            "900      45.0000  split                    split                    hot_sixty",
            "500      25.0000  split                    split                    hot_thirty",
            "300      15.0000  sine.so                  split                    sine"])
        self.assertEqual(self.body("-lax", "--sort=symbol", "-r", self.app), [
            "samples  cum. samples  %        cum. %     symbol name",
            "500      500           33.3333  33.3333    hot_thirty",
            "100      600            6.6667  40.0000    hot_ten",
            "900      1500          60.0000  100.000    hot_sixty"])

    def test_details_and_columns_for_cpus(self):
        self.record("--separate=cpu")
        at = symbol_addresses(self.app)
        self.assertEqual(self.body("-dx", "-e", "hot_ten", self.app)[2:], [
            "vma      samples  %        samples  %        symbol name",
            f"{at['hot_sixty']:08x} 900      100.000  0              0  hot_sixty",
            f"  {at['hot_sixty']:08x} 900      100.000  0              0",
            f"{at['hot_thirty']:08x} 0              0  500      100.000  hot_thirty",
            f"  {at['hot_thirty']:08x} 0              0  500      100.000"])

    def test_every_format_and_level_has_the_same_total(self):
        self.record("--separate=all")
        for level in [], ["-l"], ["-d"]:
            rows = self.rows(*level)
            document = json.loads(self.report("--format=json", *level).stdout)
            self.assertEqual((total(rows), document["total"]), (2000, 2000))
            self.assertAlmostEqual(sum(row["percent"] for row in document["rows"]), 100, places=2)
            self.assertEqual([row["samples"] for row in document["rows"]],
                             [int(row["samples"]) for row in rows])
        text = self.report("-ln", "-m", "all").stdout
        self.assertEqual(sum(int(line.split()[0]) for line in text.splitlines()), 2000)

    def test_selecting_by_image(self):
        self.record("--separate=lib")
        (self.dir / "link").symlink_to(self.app)
        for words, expected in [([self.app], 1810), (["link"], 1810), (["split"], 1810),
                                (["*.so"], 400), (["image:*/idle"], 130),
                                (["image:*/idle", "lib-image:*.so"], 100),
                                (["image-exclude:*.so,*/split"], 90), (["*/idle", "*.so"], 430)]:
            self.assertEqual(total(self.rows(*words)), expected, words)

    def test_two_builds_at_one_path(self):
        path, names = self.dir / "tool", []
        for count, flags in (7, []), (3, ["-O2"]):
            shutil.copy(program("same", *flags), path)
            build = re.search(r"Build ID: (\w{8})", output("readelf", "-n", path))[1]
            names.append(f"tool@{build}")
            (self.dir / "stream").unlink(missing_ok=True)
            self.replay(["exec 1 x", mapped(1, path), *hits(1, path, {"same": count})])
            self.ctl("--shutdown")
        self.assertEqual([line.split()[:3:2] for line in self.report("-ln").stdout.splitlines()],
                         [["7", names[0]], ["3", names[1]]])
        self.assertEqual(self.report("-n").stdout.split()[2::3], ["tool", *names])
        self.assertEqual([total(self.rows(name)) for name in ("tool", *names)], [10, 7, 3])
        self.assertEqual(self.report("-ln", names[1]).stdout.split(), ["3", "100.000", "same"])
        self.assertRefused(self.report("tool@00000000", status=1), "no samples match")

    def test_names_stay_text(self):
        path = self.dir / "a,\"b\"\x1b[2J\udcff"
        output("objcopy", "--redefine-sym", "idle==SUM(1)\x07", self.other, path)
        self.replay(["exec 1 x", mapped(1, path), *hits(1, self.other, {"idle": 1})])
        for form in "text", "csv", "json":
            self.assertRegex(self.report("-l", "-f", "*", f"--format={form}").stdout, r"^[ -~\n]*$")
        row = self.rows("-l")[0]
        self.assertEqual(row["symbol"], "'=SUM(1)\\x07")
        self.assertTrue(row["image"].endswith('a,"b"\\x1b[2J\\xff'))


class Trouble(Replayed):
    def test_an_empty_report_says_why(self):
        self.assertRefused(self.report(status=1), "no such directory", "--run")
        self.replay([], "--image=/bin/sh")
        self.assertRefused(self.report(status=1), "none were taken")
        self.feed(["kernel 1 1 0x1000 4"])
        self.ctl("--dump")
        self.assertRefused(self.report(status=1), "image filter", "/bin/sh")

    def test_bad_input(self):
        self.record()
        for *words, phrase in [("--bogus", "--bogus"), ("--format=pdf", "csv"), ("-m", "x", "tgid"),
                               ("-t", "101", "threshold"), ("-s", "size", "app-name"),
                               ("/no/such", "/no/such"), ("cpu:0", "--separate=cpu"),
                               ("tid:x", "number"), ("-o", "no/dir", "no/dir"),
                               ("-o", "/dev/full", "space"), ("-i", "cold_last", "symbols")]:
            self.assertRefused(self.report("image:*/split", *words, status=1), phrase)

    def test_slips_get_a_suggestion(self):
        self.record()
        for word, meant in [("sesion:a", "session:a"), ("Session:a", "session:a"),
                            ("session=a", "session:a"), ("pid:10", "tgid:10"),
                            ("lib_imgae:x", "lib-image:x"), ("--symbol", "--symbols?"),
                            ("--treshold=1", "--threshold?"), ("--sym", "--symbols?"),
                            ("--topdown", "--top-down?"), ("--zebra", "tallyreport --help")]:
            self.assertRefused(self.report(word, self.app, status=1), meant)
        self.assertRefused(self.tool("tallyannotate", "--sorce", status=1), "--source?")
        self.assertEqual(total(self.rows("anon (tgid:10 *", "worker:1", "?id:1")), 10)

    def test_a_word_that_was_meant_otherwise(self):
        self.record()
        self.report("--archive=kept")
        self.ctl("--save=old")
        self.assertRefused(self.report(status=1), "empty", "session:NAME")
        self.record()
        for word, meant in ("old", "session:old"), ("kept", "archive:kept"), ("sine", "-i sine"):
            self.assertRefused(self.report(word, status=1), meant)
        self.assertIn("only the last", self.report("session:old", "session:current").stderr)
        self.assertEqual(self.report("session:old", "{}", "{", "session:current", "}").stderr, "")
        self.assertIn("--format=html", self.report("-o", "page.html").stderr)
        self.assertEqual(self.report("-o", "page.txt").stderr, "")

    def test_a_binary_of_another_build_gives_no_names(self):
        for flags in [], ["-Wl,--build-id=none"]:
            path = self.dir / "tool"
            shutil.copy(program("one", *flags), path)
            (self.dir / "stream").unlink(missing_ok=True)
            self.replay(["exec 1 x", mapped(1, path), *hits(1, path, {"one": 5})], "--reset")
            self.ctl("--shutdown")
            self.assertEqual(self.symbols(), {"one": 5})
            self.assertEqual(self.report("-l").stderr, "")
            self.assertIn("archive:old", self.report("--archive=old").stderr)
            shutil.copy(program("two", "-O2", *flags), path)
            self.assertEqual(self.symbols(), {UNNAMED: 5})
            self.assertRegex(self.report("-l").stderr, "another build.*\n.*--archive=DIR before")
            self.assertEqual(self.symbols("archive:old"), {"one": 5})

    def test_damage_is_reported_and_the_rest_is_read(self):
        self.record()
        for path in (self.session / "samples/current").iterdir():
            if b"sine.so" in path.read_bytes():
                path.write_bytes(path.read_bytes()[:-1])
        self.assertEqual(total(self.rows()), 1600)
        self.assertIn("cut short", self.report().stderr)
