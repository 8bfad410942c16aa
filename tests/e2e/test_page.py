# SPDX-License-Identifier: GPL-2.0-or-later
"""The HTML page, in a real browser.  With TALLY_SCREENSHOTS=DIR, some tests leave pictures."""
import json
import os
import re
import time

from browser import launch
from harness import SOURCE, compiled, hits, mapped, output, program, total
from replayed import HOSTILE, Replayed, hostile_session

ROW = 18
ENTER, ESCAPE, TAB, SHIFT, END = "\ue007", "\ue00c", "\ue004", "\ue008", "\ue010"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"
EDGES = "through_edges", "saves_registers"
RECURSION = "through_recursion", "recurses", "recurses", "spin", "leaf"


class InBrowser(Replayed):
    @classmethod
    def setUpClass(cls):
        cls.browser = launch()
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        super().setUp()
        self.emulate()

    def tearDown(self):
        """Reading pixels, as only these tests do, draws a warning about speed."""
        self.assertEqual([e for e in self.browser.get_log("browser") if e["source"] != "rendering"],
                         [])

    def emulate(self, width=1280, scheme="light"):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 1700, "deviceScaleFactor": 1, "mobile": False})
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def open(self, *args, fragment=""):
        self.report("--format=html", "-o", self.dir / "page.html", *args)
        self.browser.get("about:blank")
        self.browser.get(f"file://{self.dir}/page.html#{fragment}")

    def screenshot(self, name):
        if folder := os.environ.get("TALLY_SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")

    def run_script(self, script, *args):
        return self.browser.execute_script(script, *args)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, name):
        return self.find(f"#{name}").get_attribute("textContent")

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.browser, duration=0)

    def press(self, keys):
        self.actions().send_keys(keys).perform()

    def choose(self, menu, value):
        self.find(f"{menu} option[value='{value}']").click()

    def search(self, text):
        self.run_script("document.activeElement.blur()")
        self.press("/" + text)
        return self.text("matched")

    def click_box(self, share, depth):
        """At this share of the graph's width."""
        canvas = self.find("#canvas")
        self.actions().move_to_element_with_offset(
            canvas, int((share - 0.5) * canvas.size["width"]),
            depth * ROW + ROW // 2 - canvas.size["height"] // 2).click().perform()

    def colour_at(self, share, depth):
        return self.run_script(
            "const c = document.getElementById('canvas'); return [...c.getContext('2d')"
            ".getImageData(c.width * arguments[0], arguments[1], 1, 1).data]",
            share, depth * ROW + 2)[:3]

    def grid(self, name, rows=".row"):
        """The cells of the rows that are in sight."""
        return self.run_script("return [...document.querySelectorAll(arguments[0])]"
                               ".map(row => [...row.children].map(cell => cell.textContent))",
                               f"#{name} .body {rows}")

    def click_row(self, name, text):
        """On the cell that has this text."""
        cell = self.run_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".find(cell => cell.textContent.includes(arguments[1]))",
            f"#{name} .body .row > *", text)
        self.actions().click(cell).perform()

    def own(self):
        return {row[0]: int(row[3]) for row in self.grid("functions") if row[3] != "0"}

    def tracks(self):
        return {row[0]: row[1] for row in self.grid("timeline")}

    def counted(self, name):
        return [row for row in self.grid(name) if row[0]]


class Selection(InBrowser):
    def test_the_zoom_rules_the_table_the_code_and_the_search(self):
        self.record()
        self.open()
        self.assertEqual(self.own(), self.symbols())
        self.assertEqual(self.grid("functions")[0],
                         ["leaf", "60.00", "60.00", "60", "60", "stacks"])
        self.assertEqual([row[0] for row in self.counted("source")], ["60"])
        self.assertEqual(self.search("^SPIN$"), "1 function, 70.00% of the selection")
        self.click_box(0.05, 1)
        self.assertEqual(self.text("selected"), "10 samples, 10.00%")
        self.assertIn("[cut short]", self.text("detail"))
        self.assertEqual(self.text("matched"), "1 function, 100.00% of the selection")
        self.assertEqual(self.search("recurses"), "Nothing matches in the selection")
        self.search("leaf|edges")
        self.assertEqual(self.own(), {"leaf": 10})
        self.assertEqual([row[0] for row in self.counted("source") + self.counted("assembly")],
                         ["10", "10"])
        self.assertEqual(self.search("absent"), "Nothing matches")
        self.assertIn("No function matches", self.text("functions"))
        self.assertRegex(self.search("leaf("), "^Nothing matches .*no regular expression")

    def test_callers_callees_and_the_inverted_graph(self):
        self.record()
        self.open()
        self.click_row("functions", "spin")
        self.assertEqual(self.grid("callers"),
                         [["recurses", "85.71", "60"], ["[cut short]", "14.29", "10"]])
        self.assertEqual(self.grid("callees"), [["leaf", "85.71", "60"]])
        self.click_row("callers", "recurses")
        self.assertEqual(self.text("chosen"), "recurses")
        self.assertCountEqual(self.grid("callers"), [["recurses", "100.00", "60"],
                                                     ["through_recursion", "100.00", "60"]])
        self.choose("#graph-menu", "inverted")
        self.click_box(0.1, 1)
        self.assertIn("60 samples, 60.00%: leaf", self.text("detail"))
        self.click_box(0.1, 3)
        self.assertIn("50 samples, 50.00%: recurses", self.text("detail"))
        self.assertEqual(self.own(), {"leaf": 50})

    def test_the_view_lives_in_the_url(self):
        self.record()
        self.open()
        self.click_box(0.9, 3)
        self.find("#functions .head > :nth-child(1) button").click()
        self.search("recurs")
        for load in self.browser.refresh, lambda: self.open(fragment=fragment):
            fragment = self.browser.current_url.split("#")[1]
            self.assertEqual([row[0] for row in self.grid("functions")],
                             ["recurses", "through_recursion"])
            load()
            self.assertEqual((self.text("selected"), self.find("#search").get_attribute("value")),
                             ("60 samples, 60.00%", "recurs"))
        self.search("leaf")
        self.find(".chip").click()
        self.assertEqual(self.own(), {"leaf": 60})
        self.browser.back()
        self.wait_until(lambda: self.own() == {"leaf": 50})
        self.browser.back()
        self.wait_until(lambda: len(self.grid("functions")) == 2)
        self.open(fragment="time=x&zoom=a.b&range=9.1&filter=no:such&filter&group=x&line=-1&sort=%")
        self.assertEqual(self.own(), self.symbols())

    def test_lines_and_instructions_are_linked(self):
        self.record()
        self.open()
        self.click_row("functions", "saves_registers")
        self.assertEqual(self.text("file"), str(SOURCE / "tests/programs/stacks.c"))
        (_, line, code), = self.counted("source")
        self.assertEqual(code, open(self.text("file")).read().splitlines()[int(line) - 1])
        self.click_row("assembly", self.counted("assembly")[0][1])
        self.assertEqual(self.grid("source", "[aria-selected=true]"), [["30", line, code]])
        other = next(row[2] for row in self.grid("assembly") if row[2] != line)
        self.click_row("source", other)
        addresses = [row[1] for row in self.grid("assembly", "[aria-selected=true]")]
        found = output("addr2line", "-e", self.program, *addresses or ["0"])
        self.assertEqual(set(re.findall(r":(\d+)", found)), {other})

    def test_it_says_what_was_profiled_when_and_with_which_filter(self):
        self.env["TZ"] = "NPT-5:45"
        self.record("--context=process")
        self.open()
        self.assertEqual(self.browser.title, f"stacks on {os.uname().nodename} - Tally")
        start = re.search("Time: (.*) to ", self.report().stdout)[1]
        self.assertRegex(self.text("summary"), rf"{start}\.\d to .* NPT$")
        self.assertIn("Stacks: 90.00% whole", self.text("metadata"))
        self.assertFalse(self.find("#narrowing").is_displayed())
        self.open("--through=spin", "process:sta*", "session:current")
        self.assertRegex(self.find("#narrowing").text, r"part of .*: process:sta\* --through=spin$")
        self.assertNotIn("saves_registers", (self.dir / "page.html").read_text())

    def test_hostile_names_without_stacks(self):
        samples = hostile_session(self)
        self.open(fragment="tracks=thread&group=thread.image")
        self.assertEqual(sum(self.own().values()), samples)
        self.assertIn(HOSTILE[0], self.own())
        self.click_row("timeline", "<img")
        self.click_box(0.5, 3)
        self.browser.refresh()
        self.assertEqual((self.own(), self.text("chosen")), ({HOSTILE[1]: 2}, HOSTILE[1]))
        self.assertRegex(self.browser.title, "- Tally$")
        self.assertEqual(self.browser.find_elements("css selector", "img, b"), [])

    def test_deep_stacks_scroll_and_many_stacks_add_up(self):
        calls = [self.return_address("recurses", "recurses"), self.return_address("spin", "leaf")]
        sample = hits(1, self.program, {"leaf": 1})[0]
        stacks = [[calls[n >> bit & 1] for bit in range(14)] for n in range(10000)]
        self.replay(["exec 1 stacks", mapped(1, self.program),
                     *[f"user-callers {' '.join(stack)}\n{sample}"
                       for stack in stacks + [calls[:1] * 120] * 9000]], "--callgraph=127")
        self.open()
        through_spin = total(self.rows("-l", "--through=spin"))
        self.assertEqual({row[0]: row[4] for row in self.grid("functions")},
                         {"leaf": "19,000", "recurses": "19,000", "spin": f"{through_spin:,}"})
        self.find("#flame").send_keys(DOWN * 122)
        self.assertIn("9,000 samples, 47.37%: leaf", self.text("detail"))
        self.assertGreater(self.find("#flame").get_property("scrollTop"), 60 * ROW)


class WhenAndWho(InBrowser):
    def setUp(self):
        """Three windows: one thread, then both, then the other."""
        super().setUp()
        self.feed(["exec 1 stacks", mapped(1, self.program), "comm 1 1 web", "fork 1 1 1 2",
                   "comm 1 2 io"])
        self.ctl("--start", f"--replay={self.dir / 'stream'}", "--callgraph=32",
                 "--separate=thread,cpu", "--resolution=flush")
        for lines in (self.sample(10, *RECURSION),
                      [*self.sample(20, *RECURSION, cpu=1), *self.sample(30, *EDGES, tid=2)],
                      self.sample(40, *EDGES, tid=2, cpu=1)):
            time.sleep(0.3)
            self.feed(lines)
            self.ctl("--dump")

    def drag(self, first, last):
        """From the middle of one window to that of another."""
        slices = json.loads(self.text("data"))["sides"][0]["slices"]
        start, end = slices[0]["start"], slices[-1]["end"]
        track = self.find("#timeline .body .activity")
        x = [round((((s["start"] + s["end"]) / 2 - start) / (end - start) - 0.5) *
                   track.size["width"]) for s in slices]
        self.actions().move_to_element_with_offset(track, x[first], 0).click_and_hold() \
            .move_by_offset(x[last] - x[first], 0).release().perform()

    def test_a_range_is_dragged(self):
        self.open()
        self.assertEqual(self.tracks(), {"all": "100", "io": "70", "web": "30"})
        self.drag(2, 1)
        self.assertEqual(self.own(), {"saves_registers": 70, "leaf": 20})
        self.assertEqual(self.tracks(), {"all": "90", "io": "70", "web": "20"})
        self.drag(1, 1)
        self.browser.refresh()
        self.assertEqual(self.own(), {"saves_registers": 30, "leaf": 20})
        self.click_box(0.9, 3)
        self.assertEqual(self.tracks(), {"all": "20", "io": "0", "web": "20"})
        self.screenshot("range")

    def test_a_session_of_very_many_samples_has_few_slices(self):
        for _ in range(30):
            self.feed(self.sample(10**6, *EDGES))
            time.sleep(0.02)
            self.ctl("--dump")
        self.open()
        self.assertLessEqual(len(json.loads(self.text("data"))["sides"][0]["slices"]), 22)
        self.assertEqual(self.tracks()["all"], "30,000,100")
        self.assertEqual(self.grid("callers"), [["through_edges", "100.00", "30,000,070"]])

    def test_filters_and_groups(self):
        self.open()
        self.click_row("timeline", "io")
        self.assertEqual(self.own(), self.symbols("thread:io"))
        self.choose("#tracks-menu", "cpu")
        self.click_row("timeline", "cpu:0")
        self.assertEqual(self.own(), {"saves_registers": 30})
        self.click_row("timeline", "cpu:1")
        self.assertEqual(self.own(), {"saves_registers": 70})
        self.find(".chip").click()
        self.choose("#group select:nth-of-type(1)", "tid")
        self.choose("#group select:nth-of-type(2)", "cpu")
        self.click_box(0.1, 1)
        self.assertEqual(self.text("detail"), "30 samples, 30.00%: tid:1 web")
        self.click_box(0.9, 2)
        self.assertEqual(self.own(), {"leaf": 20})
        self.open("--by=cpu", fragment="graph=inverted")
        self.click_box(0.95, 2)
        self.assertIn("10 samples, 10.00%: leaf", self.text("detail"))

    def tab_to(self, name):
        """Each stop on the way shows that it has the focus."""
        for _ in range(30):
            self.press(TAB)
            here, outline = self.run_script("const e = document.activeElement;"
                                            "return [e.id, getComputedStyle(e).outlineStyle]")
            self.assertEqual(outline, "solid", here)
            if here == name:
                return
        self.fail(f"Tab does not reach {name}")

    def test_by_keyboard_alone(self):
        self.emulate(400)
        self.open()
        self.tab_to("timeline")
        self.press(RIGHT)
        self.assertEqual(self.own(), {"leaf": 10})
        self.actions().key_down(SHIFT).send_keys(RIGHT).key_up(SHIFT).perform()
        self.assertEqual(self.own(), {"leaf": 30, "saves_registers": 30})
        self.press(ESCAPE + END + ENTER)
        self.assertEqual(self.own(), {"leaf": 30})
        self.press(ENTER)
        self.tab_to("flame")
        self.press(DOWN * 3 + RIGHT + ENTER)
        self.assertEqual(self.own(), {"leaf": 30})
        self.screenshot("keyboard")
        self.press(ESCAPE)
        self.tab_to("functions")
        self.press(DOWN + ENTER)
        self.assertEqual(self.text("chosen"), "leaf")
        self.tab_to("assembly")
        self.press(ENTER)
        self.assertEqual(len(self.grid("source", "[aria-selected=true]")), 1)

    def test_every_width_in_light_and_dark(self):
        self.ctl("--save=old")
        self.feed(self.sample(90, *RECURSION))
        self.ctl("--dump")
        for name, words in ("plain", ["session:old"]), ("diff", "{ session:old } {}".split()):
            self.open(*words)
            for width, scheme in (400, "dark"), (640, "light"), (1024, "dark"), (1600, "light"):
                self.emulate(width, scheme)
                self.wait_until(lambda: self.find("#canvas").get_property("width") > width - 70 and
                                (sum(self.colour_at(0.9, 2)) > 384) == (scheme == "light"))
                self.assertEqual("255" in self.find("body").value_of_css_property("background"),
                                 scheme == "light")
                self.assertLessEqual(self.find("html").get_property("scrollWidth"), width)
                for cell, least in ("#functions .name", 160), ("#timeline .activity", 100):
                    self.assertGreaterEqual(self.find(cell).size["width"], least, (cell, width))
                self.screenshot(f"{name}-{width}-{scheme}")


class Kinds(InBrowser):
    def test_one_sample_is_singular(self):
        path = program("one")
        self.replay(["exec 1 x", mapped(1, path), *hits(1, path, {"one": 1}), "lost 1"])
        self.open()
        self.assertEqual(self.text("selected"), "1 sample, 100.00%")
        self.assertIn("1 sample (50.0%) was lost", self.text("metadata"))

    def test_script_and_native_frames(self):
        path, script = program("one"), self.dir / "a.lua"
        script.write_text("".join(f"line {n + 1}\n" for n in range(12)))
        self.replay(["exec 1 x", mapped(1, path), f"script 3 inner {script}",
                     f"script 7 outer {script}", *hits(1, path, {"one": 5}),
                     f"script 9 outer {script}", *hits(1, path, {"one": 2}),
                     *hits(1, path, {"one": 1})], "--callgraph=8")
        by_script = {f"inner ({script})": 5, f"outer ({script})": 2, "[no script]": 1}
        self.open()
        self.assertEqual((self.own(), len(self.grid("functions"))), ({"one": 8}, 3))
        self.choose("#frames-menu", "native")
        self.assertEqual([row[0] for row in self.grid("functions")], ["one"])
        self.choose("#frames-menu", "script")
        for _ in "in the page", "by the option":
            self.assertEqual(self.own(), by_script)
            self.assertEqual(self.counted("source"), [["5", "3", "line 3"]])
            self.open("--frames=script")

    def test_cpu_off_cpu_and_wall_time(self):
        self.profile("sh", "-c", f"{compiled('split.c')} 200; sleep 0.2",
                     settings=["--off-cpu", "--callgraph=32"])
        self.open()
        self.assertEqual(self.text("selected"), f"{total(self.rows()):,} samples, 100.00%")
        self.assertEqual(self.own()["hot_sixty"], self.symbols()["hot_sixty"])
        self.assertIn("sleep 0.2", self.text("data"))
        self.assertNotIn("sleep 0.2", self.report("--format=html", "--merge=tgid").stdout)
        for kind in "off-cpu", "wall":
            self.choose("#time-menu", kind)
            shown = self.text("selected")
            self.assertAlmostEqual(float(shown.split()[0]), self.waited(time=kind).total(),
                                   delta=0.002)
            self.open(f"--time={kind}")
            self.assertEqual(self.text("selected"), shown)


class Differential(InBrowser):
    def record_runs(self, *runs):
        """Each is the samples of saves_registers, leaf and spin."""
        for counts in runs:
            (self.dir / "stream").unlink(missing_ok=True)
            self.replay(["exec 1 stacks", mapped(1, self.program),
                         *[line for count, stack in zip(counts, (EDGES, RECURSION, ["spin"]))
                           for line in self.sample(count, *stack, whole=stack != ["spin"])]],
                        "--callgraph=32")
            self.ctl("--shutdown")

    def setUp(self):
        super().setUp()
        self.record_runs((1000, 2000, 20), (1200, 2010, 90), (1100, 1990, 40))
        self.ctl("--save=old")
        self.record_runs((3000, 1700, 150), (3300, 1690, 70), (3100, 1710, 230))
        self.sides = "{ session:old } {}".split()

    def assertAgrees(self, *narrowing):
        """With the estimates of --diff=time, own and total."""
        shown = {row[0]: row for row in self.grid("functions")}
        rows = self.rows("--diff=time", *self.sides, *narrowing)
        self.assertCountEqual(shown, [row["symbol"] for row in rows])
        for row in rows:
            for prefix, column in ("", 1), ("total_", 4):
                change, before, after = shown[row["symbol"]][column:column + 3]
                old, new, high = (float(row[name]) for name in (
                    f"old_{prefix}seconds", f"{prefix}seconds", f"{prefix}change_high"))
                self.assertEqual("±" in change, row[f"{prefix}significant"] == "1", row)
                pairs = [(before, old), (after, new), (change.split()[-1], high - (new - old))]
                for text, expected in pairs[:2 + ("±" in change)]:
                    self.assertAlmostEqual(float(text), expected, delta=0.0006, msg=row)

    def test_times_follow_the_selection_and_agree_with_the_report(self):
        for options in [], ["--diff=time"]:
            self.open(*options, *self.sides)
            self.assertAgrees()
        self.assertEqual([row[0] for row in self.grid("functions")[:3]],
                         ["saves_registers", "leaf", "spin"])
        self.open(*self.sides, fragment="filter=run:1&filter=run:3")
        self.assertAgrees("run:1,3")

    def test_colour_goes_to_large_changes_and_not_to_noise(self):
        self.open(*self.sides)
        noise, grown, shrunk = (self.colour_at(share, 2 + (share > 0.1))
                                for share in (0.01, 0.3, 0.9))
        self.assertEqual(len(set(noise)), 1)
        self.assertGreater(grown[0] - grown[2], shrunk[2] - shrunk[0])
        self.assertGreater(shrunk[2] - shrunk[0], 20)
        self.screenshot("differential")
        self.choose("#compare-menu", "share")
        row = next(row for row in self.grid("functions") if row[0] == "saves_registers")
        self.assertEqual(row[2:4], [f"{100 * 3300 / 9450:.2f}", f"{100 * 9400 / 14950:.2f}"])
