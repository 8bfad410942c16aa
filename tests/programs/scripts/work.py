# SPDX-License-Identifier: GPL-2.0-or-later
"""work.py WAY SECONDS: spends that much CPU time in functions whose callers are known."""
import asyncio
import itertools
import math
import sys
import threading
import time
import zlib


def spin(steps):
    total = 0
    for _ in itertools.repeat(None, steps):
        total ^= 1  # the hot line


def hot_sixty(steps):
    spin(6 * steps)


def hot_thirty(steps):
    spin(3 * steps)


def hot_ten(steps):
    spin(steps)


def splits():
    hot_sixty(10007)
    hot_thirty(10007)
    hot_ten(10007)


def leaf_of_one():
    return math.pi


def leaf_of_other(first=1, second=2, third=3):
    return first + second + third


def one():
    return leaf_of_one()


def other():
    return leaf_of_other()


def flickers():
    """Calls that last a few dozen nanoseconds, and take turns in the same memory."""
    for _ in range(5000):
        one()
        other()


def generate():
    for _ in range(10):
        yield spin(5000)


def generates():
    for _ in generate():
        pass


async def inner_task():
    await asyncio.sleep(0)
    spin(200000)


async def outer_task():
    await inner_task()


def awaits():
    asyncio.run(outer_task())


def key(_):
    spin(5000)
    return 0


def squeeze():
    zlib.compress(bytes(range(256)) * 2000)


def calls_back():
    sorted(range(20), key=key)
    squeeze()


def repeat(function, seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        function()


def threads():
    others = [threading.Thread(target=repeat, args=(way, 0.3)) for way in (generates, splits)]
    for thread in others:
        thread.start()
    for thread in others:
        thread.join()


def descend(depth):
    return descend(depth - 1) if depth else spin(100000)


def recurses():
    descend(300)


def regenerates():
    """Functions that differ only in their names, each where the last was."""
    for name in "first_made", "other_made":
        made = {}
        exec(f"def {name}():\n for _ in range(1000000): pass", made)
        (through_first if name == "first_made" else through_other)(made.pop(name))


def templates():
    """Modules that differ only in their files, each where the last was."""
    for n in range(4):
        exec(compile("for _ in range(1500000): pass", f"template{n}", "exec"), {})


def through_first(function):
    function()


def through_other(function):
    function()


def naps():
    time.sleep(0.5)
    spin(1000000)


def rest():
    time.sleep(0.005)


def bursts():
    spin(40000)
    rest()


def größe():
    spin(100000)


if __name__ == "__main__":
    repeat(globals()[sys.argv[1]], float(sys.argv[2]))
