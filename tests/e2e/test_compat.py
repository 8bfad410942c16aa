# SPDX-License-Identifier: GPL-2.0-or-later
"""OProfile's commands, files and layouts."""
import os
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

from harness import (Case, by, compiled, hits, lives, mapped, output, program, symbol_addresses,
                     total)
from test_report import Replayed

OLD_SETTINGS = """CHOSEN_EVENTS_0=GLOBAL_POWER_EVENTS:100000:1:0:1
NR_CHOSEN=1
SEPARATE_THREAD=1
VMLINUX=none
IMAGE_FILTER=/usr/bin/perl
BUF_SIZE=65536
CPU_BUF_SIZE=0
CALLGRAPH=0
KERNEL_RANGE=c0100000,c02efb3f
XENIMAGE=none
"""


class OldSettings(Case):
    def write(self, text):
        path = self.dir / ".oprofile/daemonrc"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def test_a_file_from_a_pentium_4(self):
        self.need_root()
        self.need_perf(whole_system=True)
        self.pretend("none")
        path = self.write(OLD_SETTINGS.replace("/usr/bin/perl", str(program("busy"))))
        before = path.read_text()
        for settings in [], ["--frequency=500"], []:
            said = self.tool("compat/opcontrol", "--start", *settings).stderr
            self.assertRegex(said, "(?s)GLOBAL_POWER_EVENTS.*by time.*ignoring the kernel range")
            child = self.spawn(program("busy"), 300)
            child.wait()
            self.tool("compat/opcontrol", "--shutdown")
            self.assertAbove(total(self.rows("-l"), symbol="busy", tid=child.pid), 30)
        self.assertEqual(path.read_text(), before)
        self.assertRefused(self.ctl("--event=GLOBAL_POWER_EVENTS:100000:1", status=1))

    def test_older_spellings(self):
        self.write("CHOSEN_EVENTS[0]=cs:7\nCTR_EVENT[1]=faults\nCTR_COUNT[1]=9\nCTR_KERNEL[1]=0\n"
                   "SEPARATE_KERNEL_SAMPLES=1\nNOTE_SIZE=0\nCALLGRAPH=8\nIMAGE_FILTER=/a , /b\n")
        self.assertEqual(self.ctl("--status").stdout.splitlines()[2:7], [
            "Event 0: cs:7:0:1:1", "Event 1: faults:9:0:0:1", "Separate options: library kernel",
            "vmlinux file: auto", "Image filter: /a,/b"])


class Commands(Case):
    def test_operf_and_opreport(self):
        self.need_perf()
        del self.env["TALLY_SESSION_DIR"]
        self.tool("compat/operf", "-t", "-e", "cpu-clock:1000000", program("one"), 100)
        self.tool("compat/operf", "--append", "-t", "-e", "cpu-clock:1000000", program("two"), 100)
        text = self.tool("compat/opreport", "-l", "--merge", "tgid").stdout
        self.assertRegex(text, r"(?s)Counted cpu-clock.* one\n")
        self.assertIn(" two\n", text)
        self.assertIn("<two>", self.tool("compat/opannotate", "-a", "-m", "all").stdout)

        child = self.spawn(program("three"), 60000)
        operf = self.spawn(self.bin / "compat/operf", "--pid", child.pid, "-d", self.session)
        self.env["TALLY_SESSION_DIR"] = str(self.session)
        self.wait_until(lambda: self.status()["samples"]["recorded"] > 20)
        operf.send_signal(signal.SIGINT)
        self.assertEqual((operf.wait(), self.rows("-l")[0]["symbol"]), (0, "three"))
        self.assertRefused(self.tool("compat/operf", status=1), "one thing")

    def test_operf_records_stacks_and_names_the_tool_that_finds_them(self):
        self.need_perf()
        del self.env["TALLY_SESSION_DIR"]
        done = self.tool("compat/operf", "-g", program("one"), 100)
        self.assertIn("with opreport -l", done.stderr)
        self.assertIn("one [self]", self.tool("compat/opreport", "-c").stdout)

    def test_the_version_that_scripts_look_for(self):
        for name in "opcontrol", "opreport", "opannotate", "operf":
            self.assertRegex(self.tool(f"compat/{name}", "--version").stdout,
                             rf"^{name}: oprofile 0\.9\.9 .*Tally")
        self.assertRegex(self.ctl("--version").stdout, "^tallyctl: Tally ")

    def test_ophelp(self):
        self.need_perf()
        self.pretend("none")
        listing = self.tool("compat/ophelp").stdout
        self.assertRegex(listing, '^oprofile: available events for CPU type "CPU with timer')
        self.assertRegex(listing, r"\npage-faults: \(counter: all\)\n\t.* \(min count: 1\)\n")
        self.assertEqual(self.tool("compat/ophelp", "-d").stdout, "")
        self.assertEqual(self.tool("compat/ophelp", "-e", "faults:1", "cpu-clock:20000").stdout,
                         "0 1\n")
        self.assertEqual(self.tool("compat/ophelp", "page-faults").stdout, "2\n")
        self.assertRefused(self.tool("compat/ophelp", "-e", "CPU_CYCLES:100000", status=1))
        events = ElementTree.fromstring(self.tool("compat/ophelp", "-X").stdout).iter("event")
        self.assertIn("cpu-clock", [event.get("event_name") for event in events])
        self.pretend("working")
        self.assertRegex(self.tool("compat/ophelp", "-d").stdout, r"^cycles:\d+:0:1:1\n$")


class Differential(Case):
    def record(self, path, counts):
        (self.dir / "stream").unlink(missing_ok=True)
        self.replay(["exec 1 x", mapped(1, path), *hits(1, path, counts)])
        self.ctl("--shutdown")

    def test_two_builds_in_two_folders(self):
        self.record(compiled("split.c", "-O0"), {"hot_sixty": 800, "hot_thirty": 200})
        self.ctl("--save=old")
        self.record(compiled("split.c"), {"hot_sixty": 900, "hot_ten": 100})
        words = ["{", "session:old", "}", "{}"]
        self.assertEqual(self.report("-l", *words).stdout.splitlines()[-4:], [
            "samples  %        diff %    symbol name",
            "900      90.0000  +12.5000  hot_sixty",
            "200      ---      ---       hot_thirty",
            "100      10.0000  +++       hot_ten"])
        self.assertEqual([(row["samples"], row["old_samples"], row["diff_percent"])
                          for row in self.rows("-t", "20", *words)],
                         [("0", "200", "-100.0000"), ("100", "0", "")])
        for *wrong, phrase in [("-d", *words, "--details"), ("-X", *words, "xml"),
                               (*words[:3], "braces"), ("{", "{", "braces")]:
            self.assertRefused(self.report(*wrong, status=1), phrase)

    def test_a_note_is_given_once_and_says_whose_it_is(self):
        split = compiled("split.c")
        self.replay(["exec 1 x", mapped(1, split), *hits(1, split, {"hot_ten": 7}), "lost 3"])
        self.ctl("--save=old")
        self.feed(hits(1, split, {"hot_ten": 7}))
        self.ctl("--dump")
        for form in "text", "csv", "json":
            done = self.report(f"--format={form}", "session:old", "{}", "{}")
            self.assertEqual((done.stdout + done.stderr).count("were lost"), 1, form)
            self.assertRegex(self.report(f"--format={form}", "{", "session:old", "}", "{}").stderr,
                             r"^[^\n]*in the old profile, 3 samples .* were lost .*\n$")


class Xml(Replayed):
    def parse(self, *args):
        root = ElementTree.fromstring(self.report("-X", *args).stdout)
        self.names = {data.get("id"): data for data in root.iter("symboldata")}
        return root

    def counts(self, element):
        return {count.get("class"): int(count.text) for count in element.findall("count")}

    def test_binaries_modules_classes_and_details(self):
        self.record("--separate=lib,cpu")
        root = self.parse("-dg")
        self.assertEqual([c.get("cpu") for c in root.iter("class")], ["0", "1"])
        app = root.find("binary")
        self.assertEqual((app.get("name"), self.counts(app)),
                         (str(self.app), {"c0": 1310, "c1": 500}))
        self.assertEqual(self.counts(app.find("module")), {"c0": 300})
        symbol = self.names[app.find("symbol").get("idref")]
        address = symbol_addresses(self.app)["hot_sixty"]
        self.assertEqual((symbol.get("name"), int(symbol.get("startingaddr"), 16),
                          Path(symbol.get("file")).name), ("hot_sixty", address, "split.c"))
        detail = root.find(f"detailtable/symboldetails[@id='{symbol.get('id')}']/detaildata")
        self.assertEqual((int(detail.get("vmaoffset"), 16), self.counts(detail)),
                         (address, {"c0": 900}))
        code = root.find(f"bytestable/bytes[@id='{symbol.get('id')}']").text
        self.assertIn(bytes.fromhex(code), self.app.read_bytes())

    def test_processes_and_threads(self):
        self.record("--separate=thread,lib")
        process = self.parse().find("process[@pid='10']")
        self.assertEqual(process.get("name"), str(self.app))
        self.assertEqual({thread.get("tid"): self.counts(thread)[None]
                          for thread in process.iter("thread")}, {"10": 1350, "11": 500})


class Archive(Case):
    def test_it_says_what_it_could_not_copy(self):
        self.profile(lives(), "reads_the_clock")
        (kept,) = self.kept_vdsos()
        kept.rename(self.dir / "secret")
        kept.symlink_to(self.dir / "secret")
        self.assertRegex(self.report("--archive=made").stderr, "the archive lacks .*" + kept.name)
        self.assertEqual(list((self.dir / "made").rglob(kept.name)), [])

    def record_build(self, name, count):
        path = shutil.copy(program(name), self.dir / "tool")
        (self.dir / "stream").unlink(missing_ok=True)
        self.replay(["exec 1 x", mapped(1, path), *hits(1, path, {name: count})], "--reset")
        self.ctl("--shutdown")

    def test_a_later_build_displaces_no_earlier_one(self):
        for name, count in ("one", 1), ("two", 2):
            self.record_build(name, count)
            self.ctl(f"--save={name}")
            self.report("--archive=made", f"session:{name}")
        (self.dir / "tool").unlink()
        self.assertEqual(self.symbols("archive:made", "session:one,two"), {"one": 1, "two": 2})

    def test_several_at_once(self):
        for name in "one", "two":
            self.record_build(name, 1)
            self.report(f"--archive={name}")
        both = "archive:one", "archive:two"
        self.assertRefused(self.report("--archive=made", *both, status=1), "one name")
        self.assertFalse((self.dir / "made").exists())
        self.assertRefused(self.report("--list-sessions", *both, status=1), "one archive")
        self.assertEqual(self.report("--verify", *both).stdout.count("current: ok"), 2)
        os.truncate(next(self.dir.glob("two/**/0000000000000000.0")), 20)
        for order in both, both[::-1]:
            self.assertRegex(self.report("--verify", *order, status=1).stdout,
                             "archive:two\ncurrent: damaged")

    def test_it_reads_with_nothing_else(self):
        folder = self.dir / "bin"
        folder.mkdir()
        path = folder / "tool"
        output("objcopy", "--only-keep-debug", program("two"), f"{path}.debug")
        output("objcopy", "-S", f"--add-gnu-debuglink={path}.debug", program("two"),
               folder / "next")
        shutil.copy(program("one"), path)
        self.profile("sh", "-c", "bin/tool 200; mv bin/next bin/tool; bin/tool 200")
        expected = self.rows("-dg")
        self.assertIn(f"{path}.debug\n", self.tool("compat/oparchive", "-l").stdout)
        self.tool("compat/oparchive", "-o", "made")
        self.report("--archive=part", "*/libc.so*", "*/tool", "-x")
        for gone in folder, self.session:
            shutil.rmtree(gone)
        (self.dir / "made").rename(self.dir / "moved")
        self.assertEqual(by(self.rows("-dg", "archive:moved"), "line"), by(expected, "line"))
        self.assertEqual(self.symbols("archive:moved"), by(expected, "symbol"))
        self.assertNotIn("vmlinux", by(self.rows("archive:part"), "image"))
        self.assertRefused(self.report("archive:nothing", status=1), "no archive")
