#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What a large profile's page costs to write, to open and to work in."""
import random
import statistics
import subprocess
import sys
import time
from contextlib import closing

from large import make_program, random_stacks, record
from measure import BUILD, SOURCE, Tally

sys.path.append(str(SOURCE / "tests/support"))
from browser import launch  # noqa: E402

STACKS = 200000
NODES = 336000
TARGETS = {"writing, MB": 126, "first paint, ms": 1000, "zoom, ms": 100}
REPEATS = 5

# A timer that is set in an animation frame fires once that frame has been painted.
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
NOTE_FIRST_PAINT = f"""addEventListener("DOMContentLoaded", () =>
    window.firstPaint = {PAINTED}.then(() => performance.now()))"""
ZOOM = """const canvas = document.getElementById("canvas"), at = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new MouseEvent("click", {{
        clientX: at.left + {share} * at.width, clientY: at.top + 18 * {depth} + 9}}));"""
INVERT = """const menu = document.getElementById("graph-menu");
    menu.value = "inverted"; menu.dispatchEvent(new Event("change"));"""
SEARCH = """const box = document.getElementById("search");
    box.value = "f1.*3"; box.dispatchEvent(new Event("input"));"""
RANGE = """document.getElementById("timeline")
    .dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight"}));"""


def growing_stacks(chance, returns):
    """Each stack is one that there is already with a frame or two more, up to 127 in all."""
    stacks, nodes = [(returns[0],)], {(returns[0],)}
    while len(stacks) < STACKS:
        stack = stacks[int(len(stacks) * chance.random() ** 0.25)][-125:]
        for _ in range(1 + (len(nodes) < NODES * len(stacks) / STACKS)):
            stack = (chance.choice(returns), *stack)
        if stack not in nodes:
            nodes.update((stack, stack[1:]))
            stacks.append(stack)
    for leaf, *callers in stacks:
        yield f"user-callers {' '.join(map(str, callers))}\n" * bool(callers) + f"user 1 1 {leaf}"


def count_nodes(tally):
    """Of the tree of names.  Sorted stacks each add what they do not share with the one before."""
    folded = subprocess.check_output([BUILD / "tallyreport", "--format=folded"], env=tally.env)
    nodes, last = 0, []
    for stack in sorted(line.rsplit(b" ", 1)[0].split(b";") for line in folded.splitlines()):
        shared = next((i for i, (a, b) in enumerate(zip(last, stack)) if a != b), len(last))
        nodes, last = nodes + len(stack) - shared, stack
    return nodes


def time_step(browser, action):
    """From the event until it has been painted.  It has to change the view."""
    before = browser.current_url
    ms = browser.execute_script(f"const began = performance.now(); {action};"
                                f"return {PAINTED}.then(() => performance.now() - began)")
    assert browser.current_url != before, action
    return ms


def visit(page, zoom_depths):
    """In a new browser, which has cached nothing, once that has finished starting."""
    browser = launch()
    try:
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                {"source": NOTE_FIRST_PAINT})
        time.sleep(2)
        browser.get(page.as_uri())
        return {"first paint, ms": browser.execute_script("return firstPaint"),
                "zoom, ms": max(time_step(browser, ZOOM.format(share=0.4, depth=depth))
                                for depth in zoom_depths),
                **{f"{name}, ms": time_step(browser, action) for name, action in
                   {"invert": INVERT, "search": SEARCH, "range": RANGE}.items()}}
    finally:
        browser.quit()


def judge_page(tally, targets, zoom_depths):
    """Each zoom has to select other samples than the one before, or it would cost little."""
    page = tally.home / "page.html"
    cost = tally.report("--format=html", "-o", page)
    visits = [visit(page, zoom_depths) for _ in range(REPEATS)]
    figures = {"writing, MB": cost.peak_kb * 1024 / 1e6, "writing, CPU ms": 1000 * cost.cpu,
               "file, MB": page.stat().st_size / 1e6,
               **{name: statistics.median(v[name] for v in visits) for name in visits[0]}}
    missed = [name for name, most in targets.items() if figures[name] > most]
    print(f"{STACKS} stacks, {count_nodes(tally)} nodes")
    for name, figure in figures.items():
        print(f"  {name:16} {figure:7.1f}", f"of at most {targets.get(name)}" * (name in targets),
              "MISSED" * (name in missed), flush=True)
    return not missed


def main():
    chance = random.Random(1)
    with closing(Tally()) as tally:
        path, returns = make_program(tally)
        record(tally, path, growing_stacks(chance, returns), "--callgraph=127")
        met = [judge_page(tally, TARGETS, (3, 12, 18, 0))]
        record(tally, path, random_stacks(chance, returns, STACKS, 10), "--callgraph=127")
        met += [judge_page(tally, {"writing, MB": TARGETS["writing, MB"]}, (1, 2, 3, 0))]
        record(tally, path, random_stacks(chance, returns, STACKS, 100), "--callgraph=127")
        cost = tally.report("--format=html", "-o", tally.home / "page.html")
        print(f"{STACKS} stacks of 100 random frames: {cost.peak_kb * 1024 / 1e6:.1f} MB to write "
              f"{(tally.home / 'page.html').stat().st_size / 1e6:.1f} MB")
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
