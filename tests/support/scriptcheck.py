# SPDX-License-Identifier: GPL-2.0-or-later
"""What the profiles of tests/programs/scripts have to look like."""
import collections
import re

from harness import PROGRAMS, Case

SCRIPTS = PROGRAMS / "scripts"
HOT = {"hot_sixty": 60, "hot_thirty": 30, "hot_ten": 10}


def name_of(frame):
    """That of a script's function, or None for a native frame."""
    found = re.fullmatch(r"(.*) \((.*/work\.\w+|hidden|<string>)\)", frame)
    return found and found[1]


class ScriptCase(Case):
    scripts = SCRIPTS

    def chains(self, *args):
        """Counts by the functions of the script itself, outermost first and with spaces between."""
        sums = collections.Counter()
        for stack, count in self.stacks(*args).items():
            sums[" ".join(filter(None, map(name_of, stack)))] += count
        return sums

    def assertChains(self, expected, *args, least=0.9, impossible=0.001, needs_each=True):
        """Most samples are at the ends of these, and nearly all others are on the way to one."""
        chains = self.chains(*args)
        strays = {chain: count for chain, count in chains.items()
                  if chain and not any(f"{end} ".startswith(f"{chain} ") for end in expected)}
        self.assertBetween(sum(strays.values()), 0, 1 + impossible * chains.total(), strays)
        self.assertBetween(sum(chains[end] for end in expected), least * chains.total(),
                           detail=chains)
        self.assertAbove(chains.total() - chains[""], 0, chains)
        for end in expected if needs_each else ():
            self.assertAbove(chains[end], 0, (end, chains))
        return chains

    def assertScriptSplit(self, outer, *args, points=3, **limits):
        """Returns the largest error, in points."""
        chains = self.assertChains([f"{outer} {name} spin" for name in HOT], *args, **limits)
        counts = {name: chains[f"{outer} {name} spin"] for name in HOT}
        errors = [abs(100 * counts[name] / sum(counts.values()) - HOT[name]) for name in HOT]
        self.assertBetween(max(errors), 0, points, counts)
        return max(errors)

    def assertInOrder(self, *patterns, having=None, least=0.9):
        """Of the stacks with a frame, by default the last of these, nearly all have them all."""
        stacks = {";".join(stack): count for stack, count in self.stacks().items()
                  if any(re.fullmatch(having or patterns[-1], frame) for frame in stack)}
        self.assertAbove(sum(stacks.values()), 10)
        order = "(?:^|;)" + ";(?:[^;]*;)*?".join(patterns) + "(?:;|$)"
        self.assertBetween(sum(count for stack, count in stacks.items() if re.search(order, stack)),
                           least * sum(stacks.values()), detail=max(stacks, key=stacks.get))
