# SPDX-License-Identifier: GPL-2.0-or-later
"""Judges the stacks of tests/programs/stacks.c."""
import collections
import re

CUT = "[cut short]"
ENTRIES = r"(_?_start|__libc_start_main|_*clone3?|_*thread_start|\[[^;]*\];start_thread);"
OTHER = None  # any function that is not the program's own
WAYS = ("libc vdso plt kernel signals edges alloca realigned recursion large_frames "
        "thread").split()
CALLERS = {
    **{f"through_{way}": {"main"}
       for way in WAYS + ["assembly", "untouched", "signal_stack", "red_zone"]},
    "in_red_zone": {"through_red_zone"}, "by_expression": {"through_red_zone"},
    "through_signals": {"main", "through_signal_stack"},
    "main": {OTHER}, "compare": {OTHER}, "in_thread": {OTHER}, "handler_with_info": {OTHER},
    "too_large": {"main"}, "ends_with_call": {"main"}, "never_returns": {"ends_with_call"},
    "leaf": {"spin", "handler", "allocates", "realigns"},
    "spin": {"recurses", "has_large_frame", "in_thread", "never_returns", "undescribed",
             "through_untouched"},
    "undescribed": {"through_assembly"}, "handler": {OTHER, "handler_with_info"},
    "interrupted": {"through_signals"}, "allocates": {"through_alloca"},
    "nothing": {"saves_registers", "saves_floats", "allocates"},
    "saves_registers": {"through_edges"}, "saves_floats": {"through_edges"},
    "realigns": {"through_realigned"}, "recurses": {"recurses", "through_recursion"},
    "has_large_frame": {"has_large_frame", "through_large_frames", "too_large"},
}


def parse_folded(text):
    stacks = collections.Counter()
    for line in text.splitlines():
        frames, count = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";"))] += int(count)
    return stacks


def having(stacks, *names):
    return collections.Counter({stack: count for stack, count in stacks.items()
                                if all(name in stack for name in names)})


def whole_share(stacks):
    return 100 - 100 * having(stacks, CUT).total() / stacks.total()


def compared_walks(case, log):
    """How many stacks a run with TALLY_BPF_CHECK unwound both ways.  None may differ."""
    checked, differing = map(int, re.search(r"(\d+) stacks were unwound both ways, and (\d+)",
                                            log).groups())
    case.assertEqual(differing, 0, log)
    return checked


def own(stacks):
    """Those with any of the program's own functions."""
    return collections.Counter({stack: count for stack, count in stacks.items()
                                if CALLERS.keys() & stack})


def false_stacks(stacks):
    """Those with a call that the program never makes, or that claim to be whole and are not."""
    def is_false(stack):
        names = [name if name in CALLERS or name == CUT else OTHER for name in stack]
        if stack[0] != CUT and not re.match(ENTRIES, ";".join(stack) + ";"):
            return True
        if stack[0] != CUT and "spin" in stack and stack.count("recurses") not in (0, 100):
            return True
        return any(callee in CALLERS and caller != CUT and caller not in CALLERS[callee]
                   for caller, callee in zip(names, names[1:]))

    return {";".join(stack): count for stack, count in own(stacks).items() if is_false(stack)}
