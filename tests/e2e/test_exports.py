# SPDX-License-Identifier: GPL-2.0-or-later
"""Each export, opened in its real reader."""
import csv
import gzip
import io
import json
import re
import shutil
import subprocess
import xml.etree.ElementTree as xml

from browser import node_modules, open_browser
from harness import PROGRAMS, Case, by, compiled, hits, mapped, output, program, total
from replayed import HOSTILE, Replayed, hostile_session
from stackcheck import CUT, parse_folded


def pprof(*args):
    return output("go", "tool", "pprof", *args, errors="replace", stderr=subprocess.DEVNULL)


def pprof_top(path, *args):
    """Own and total samples by name."""
    lines = pprof("-top", "-nodefraction=0", *args, path).split("cum%\n")[1].splitlines()
    return {words[5].removesuffix(" (inline)"): (int(words[0]), int(words[3]))
            for words in (line.split(maxsplit=5) for line in lines)}


def callgrind_costs(path, *args):
    text = output("callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no", *args,
                  path, errors="replace")
    return {name: int(count.replace(",", "")) for count, name in
            re.findall(r"^ *([\d,]+)  (?:\S*?:)?(.*?)(?: \[/.*\])?$", text, re.M)}


def gprof_flat(*args, gprof="gprof"):
    lines = output(gprof, "-b", "-p", *args).split("name")[1].split("\n")
    return {line.split()[-1]: float(line.split()[2]) for line in lines if line.strip()}


def speedscope_totals(case, path):
    """What its own importer makes of the file, from the table of its "sandwich" view."""
    script = case.dir / "profile.js"
    script.write_text(f"speedscope.loadFileFromBase64('profile', btoa(unescape(encodeURIComponent("
                      f"{json.dumps(path.read_text())}))))")
    browser = open_browser(case)
    browser.get(f"file://{node_modules()}/speedscope/dist/release/index.html"
                f"#localProfilePath={script}&view=sandwich")
    read = ("return [...document.querySelectorAll('tr')].map(row => [...row.cells].map("
            "cell => cell.textContent)).filter(row => /^\\d/.test(row[0]))")
    case.wait_until(lambda: browser.execute_script(read))
    return {name: (int(own.split()[0]), int(all.split()[0]))
            for all, own, name in browser.execute_script(read)}


class Readers(Replayed):
    OWN_AND_TOTAL = {"leaf": (60, 60), "saves_registers": (30, 30), "spin": (10, 70),
                     "_start": (0, 90), "main": (0, 90), "recurses": (0, 60), CUT: (0, 10),
                     "through_recursion": (0, 60), "through_edges": (0, 30)}

    def export(self, name, *args):
        self.report(f"--format={name}", "-o", self.dir / name, *args)
        return self.dir / name

    def test_pprof(self):
        self.record("--label=firmware=1.4", "--label=host=kitchen", "--separate=cpu")
        path = self.export("pprof", "--label", "site=a\\,b")
        self.assertEqual(pprof_top(path), self.OWN_AND_TOTAL)
        raw = pprof("-raw", path)
        build_id = re.search(r"Build ID: (\w+)", output("readelf", "-n", self.program))[1]
        self.assertRegex(raw, rf"Mappings\n1: 0x\w+/0x\w+/0x\w+ {self.program} {build_id}")
        self.assertRegex(raw, r"firmware:\[1.4\] host:\[kitchen\] .*site:\[a,b\]")
        self.assertRegex(raw, r"Period: 1003009\nTime: 20\d\d-.*\nDuration: ")
        self.assertEqual(pprof_top(path, "-tagfocus=cpu=^1$")["spin"], (10, 10))
        line = int(re.search(r" spin \S+stacks.c:(\d+)", pprof("-raw", "-focus=leaf", path))[1])
        self.assertRegex((PROGRAMS / "stacks.c").read_text().splitlines()[line - 1], "{|leaf")

    def test_pprof_has_inlined_callers_at_the_lines_of_their_calls(self):
        self.profile(compiled("nested.c", "-O2"), settings=["--callgraph=20"])
        source = (PROGRAMS / "nested.c").read_text().splitlines()
        traces = pprof("-traces", "-lines", self.export("pprof"))
        for function, call in ("inner", "busy(150000);"), ("outer", "inner();"):
            self.assertIn(f"{function} {PROGRAMS}/nested.c:{source.index(chr(9) + call) + 1} "
                          "(inline)", traces)

    def test_pprof_chooses_the_samples_that_other_formats_do(self):
        self.profile(compiled("inlined.c"), 150)
        for choice in ["-i", "outer"], ["--inline", "-e", "outer"]:
            own = sum(own for own, _ in pprof_top(self.export("pprof", *choice)).values())
            self.assertEqual(own, total(self.rows("-l", *choice)))

    def test_two_functions_of_a_script_on_one_line(self):
        path = program("one")
        self.replay(["exec 1 x", mapped(1, path),
                     "script 3 inner /a.lua", "script 3 outer /a.lua", *hits(1, path, {"one": 5}),
                     "script 3 outer /a.lua", *hits(1, path, {"one": 2})], "--callgraph=8")
        self.assertEqual(pprof_top(self.export("pprof")),
                         {"one": (7, 7), "inner (/a.lua)": (0, 5), "outer (/a.lua)": (0, 7)})
        own = callgrind_costs(self.export("callgrind", "--frames=script"))
        self.assertEqual((own["inner (/a.lua)"], own["outer (/a.lua)"]), (5, 2))

    def test_pprof_of_two_builds_with_different_functions_at_one_address(self):
        for name, count, then in ("one", 5, "--save=old"), ("two", 3, "--status"):
            path = self.dir / name / "job"
            path.parent.mkdir()
            shutil.copy(program(name), path)
            (self.dir / "stream").unlink(missing_ok=True)
            self.replay(["exec 1 job", mapped(1, path), *hits(1, path, {name: count})])
            self.ctl("--shutdown", then)
        self.assertEqual(pprof_top(self.export("pprof", "{", "session:old", "}", "{}")),
                         {"one": (-5, -5), "two": (3, 3)})

    def test_each_side_of_a_pprof_differential_has_its_own_period(self):
        path = program("one")
        for frequency, count, then in (100, 10, "--save=old"), (1000, 300, "--status"):
            (self.dir / "stream").unlink(missing_ok=True)
            self.replay(["exec 1 job", mapped(1, path), *hits(1, path, {"one": count})],
                        f"--frequency={frequency}")
            self.ctl("--shutdown", then)
        raw = pprof("-raw", self.export("pprof", "{", "session:old", "}", "{}"))
        self.assertEqual(sorted(re.findall(r"^ *(-?\d+) +(-?\d+):", raw, re.M)),
                         [("-10", "-100000000"), ("300", "300000000")])

    def test_options_without_effect_are_named(self):
        self.record()
        for *options, idle in [("--format=folded", "-t", 5, "--threshold"),
                               ("--timeline", "-r", "--reverse-sort"),
                               ("--top-down", "-t", 5, "-g", "--debug-info")]:
            said = self.report(*options).stderr
            self.assertEqual(re.findall(r"(\S+) has no effect", said), [idle])
        self.assertNotIn("no effect", self.report("-c", "-rgw", "-t", 5, "-s", "symbol").stderr)

    def test_callgrind(self):
        self.record()
        path = self.export("callgrind")
        own = callgrind_costs(path)
        self.assertEqual([own[name] for name in ("PROGRAM TOTALS", "leaf", "spin")], [100, 60, 10])
        inclusive = callgrind_costs(path, "--inclusive=yes")
        self.assertEqual([inclusive[name] for name in ("main", "through_edges", "recurses")],
                         [90, 30, 60])

    def test_speedscope(self):
        self.record()
        self.assertEqual(speedscope_totals(self, self.export("speedscope")), self.OWN_AND_TOTAL)

    def test_gprof_with_arcs_under_the_name_opgprof(self):
        self.record()
        self.tool("compat/opgprof", self.program)
        self.assertEqual({name: count for name, count in
                          gprof_flat(self.program, self.dir / "gmon.out").items() if count},
                         {"leaf": 60, "saves_registers": 30, "spin": 10})
        self.assertRegex(output("gprof", "-b", "-q", self.program, self.dir / "gmon.out"),
                         r"30/30 +through_edges \[\d+\]\n\[\d+\].* saves_registers")

    def test_gprof_counts_do_not_saturate_on_any_architecture(self):
        counts = {"hot_sixty": 5000000, "hot_thirty": 65536, "hot_ten": 1}
        for prefix, flags in ("", ["-Os"]), ("arm-linux-gnueabi-", []):
            split = compiled("split.c", *flags, cc=f"{prefix}gcc")
            self.replay(["exec 1 split", mapped(1, split), *hits(1, split, counts)])
            self.assertEqual(gprof_flat(split, self.export("gmon", split), gprof=f"{prefix}gprof"),
                             counts)
        self.assertRefused(self.report("--format=gmon", status=1), "one image")
        self.feed(hits(1, split, {"hot_ten": 2**31}))
        self.ctl("--dump")
        self.assertRefused(self.report("--format=gmon", split, status=1), "more than gprof")

    def test_svg(self):
        self.record()
        picture = xml.parse(self.export("svg")).getroot()
        boxes = {box[0].text.split(",")[0]: float(box[1].get("width")) for box in picture
                 if box.tag.endswith("}g")}
        self.assertAlmostEqual(boxes["main (90 samples"] / boxes["all (100 samples"], 0.9, 2)


class HostileNames(Case):
    def test_names_stay_text_and_totals_agree(self):
        samples = hostile_session(self)
        outputs = {}
        for name in "text csv json xml html svg folded pprof callgrind speedscope gmon".split():
            self.report("-l", "--merge=tgid" if name in ("text", "speedscope") else "-f",
                        f"--format={name}", "-o", self.dir / name)
            outputs[name] = (self.dir / name).read_bytes()
            if name not in ("pprof", "gmon"):
                self.assertNotRegex(outputs[name].decode(), "[\x00-\x08\x0b-\x1f\x9b\u202e]", name)
        rows = list(csv.DictReader(io.StringIO(outputs["csv"].decode(), newline="")))
        self.assertFalse([row for row in rows if row["symbol"][0] in "=+-@"])
        folded = parse_folded(outputs["folded"].decode())
        self.assertEqual((len(folded), {len(stack) for stack in folded}), (len(HOSTILE), {3}))
        self.assertNotIn(b"\xff", gzip.decompress(outputs["pprof"]).split(b"bad")[1][:1])
        self.assertEqual(outputs["html"].count(b"<script"), 2)
        self.assertEqual(xml.fromstring(outputs["svg"]).findall(".//{*}script"), [])
        totals = {
            "text": sum(map(int, re.findall(r"^(\d+) ", outputs["text"].decode(), re.M))),
            "csv": total(rows),
            "json": total(json.loads(outputs["json"])["rows"]),
            "xml": sum(int(symbol.find("count").text) for symbol in
                       xml.fromstring(outputs["xml"]).iter("symbol")),
            "svg": int(re.search(rb"all \((\d+) samples", outputs["svg"])[1]),
            "folded": folded.total(),
            "pprof": sum(own for own, _ in pprof_top(self.dir / "pprof").values()),
            "callgrind": sum(callgrind_costs(self.dir / "callgrind").values()) // 2,
            "speedscope": sum(own for own, _ in
                              speedscope_totals(self, self.dir / "speedscope").values()),
        }
        self.assertEqual(totals, dict.fromkeys(totals, samples))


class ManyMachines(Case):
    def board(self, name, program, count):
        self.env["TALLY_SESSION_DIR"] = str(self.dir / name)
        (self.dir / "stream").unlink(missing_ok=True)
        self.replay(["exec 1 split", mapped(1, program), *hits(1, program, {"hot_ten": count})],
                    f"--label=host={name}")
        self.ctl("--shutdown")
        self.report(f"--archive={self.dir / name}.kept")

    def test_sessions_and_archives_add_up_by_identity_and_split_by_host(self):
        arm = compiled("split.c", cc="arm-linux-gnueabi-gcc")
        for name, binary in ("one", arm), ("two", arm), ("three", compiled("split.c")):
            shutil.copy(binary, self.dir / f"{name}-split")
            self.board(name, self.dir / f"{name}-split", 10 ** len(name) + (name == "two"))
        sessions = "session:./one,./two,./three"
        archives = ["archive:one.kept", "archive:two.kept", "archive:three.kept"]
        for spec in [sessions], archives:
            rows = self.rows("-l", *spec)
            self.assertEqual([(row["symbol"], row["samples"]) for row in rows],
                             [("hot_ten", "100000"), ("hot_ten", "2001")])
            self.assertEqual(by(self.rows("--by-host", *spec), "host"),
                             {"one": 1000, "two": 1001, "three": 100000})
            self.assertEqual(total(self.rows("host:t*", *spec)), 101001)
            self.assertRegex(self.report("--by-host", *spec).stdout, r"one\| +three\| +two\|")
            for path in self.dir.glob("*-split"):
                path.unlink()


class Streams(Replayed):
    def test_a_closed_pipe_ends_quietly_and_a_full_disk_fails(self):
        self.record()
        for name in "text", "html", "pprof", "folded":
            child = self.spawn(self.bin / "tallyreport", f"--format={name}")
            child.stdout.close()
            self.assertEqual((child.wait(), child.stderr.read()), (0, ""))
            done = self.report(f"--format={name}", "-o", "/dev/full", status=1)
            self.assertRefused(done, "space")
