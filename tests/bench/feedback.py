#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""feedback.py [ROUNDS]: how much faster the Lua interpreter gets from the profiles for optimisers.

Debian's source of Lua 5.4 is built with -O2, profiled on one set of scripts, built again with that
profile, and timed on another set.  Each round runs every build once, in a random order.  There is
no target: this fails only if a build does, or prints something else.
"""
import random
import statistics
import subprocess
import sys

from measure import BUILD, SOURCE, Tally

SCRIPT = SOURCE / "tests/bench/workload.lua"
TRAINING_RUNS = 8
COMMON = ["-O2", "-g", "-DLUA_USE_POSIX", "-Wl,--emit-relocs"]
CLANG = ["clang", *COMMON, "-fdebug-info-for-profiling", "-funique-internal-linkage-names"]
GCC = ["gcc", *COMMON]
BOLT = ["-reorder-blocks=ext-tsp", "-reorder-functions=hfsort", "-split-functions",
        "-split-all-cold"]


class Lua(Tally):
    def __init__(self):
        super().__init__()
        subprocess.run(["bash", "-ec", '. "$0"; unpack_source lua5.4',
                        SOURCE / "packaging/debian-sources.sh"], cwd=self.home, check=True)
        self.sources = sorted(path for path in self.home.glob("lua5.4/src/*.c")
                              if path.name != "luac.c")

    def build(self, name, *command):
        self.run(*command, "-o", name, *self.sources, "-lm")

    def profile(self, name, kind):
        self.run(BUILD / "tallyctl", "--frequency=9973", f"--repeat={TRAINING_RUNS}", "--run", "--",
                 f"./{name}", SCRIPT, "train")
        self.report(f"--format={kind}", "-o", f"{name}.{kind}", self.home / name)
        return f"{name}.{kind}"

    def bolt(self, name):
        self.run("llvm-bolt-16", name, "-o", f"{name}+bolt", f"-data={self.profile(name, 'bolt')}",
                 *BOLT)

    def instrument(self, name):
        """Exact counts, for the most that a profile could give."""
        self.build("counting", *CLANG, "-fprofile-generate=counts")
        self.run("./counting", SCRIPT, "train")
        self.run("llvm-profdata", "merge", "-o", "exact", "counts")
        self.build(name, *CLANG, "-fprofile-use=exact")

    def prints(self, name):
        return subprocess.check_output([self.home / name, SCRIPT, "measure"])


def main(rounds):
    lua = Lua()
    lua.build("clang", *CLANG)
    lua.build("clang+profile", *CLANG,
              f"-fprofile-sample-use={lua.profile('clang', 'llvm-sample')}")
    lua.bolt("clang")
    lua.bolt("clang+profile")
    lua.instrument("clang+instrumented")
    lua.build("gcc", *GCC)
    lua.build("gcc+profile", *GCC, f"-fauto-profile={lua.profile('gcc', 'gcc-afdo')}")
    times = {name: [] for name in ("clang", "clang+profile", "clang+bolt", "clang+profile+bolt",
                                   "clang+instrumented", "gcc", "gcc+profile")}
    agree = len({lua.prints(name) for name in times}) == 1
    for _ in range(rounds):
        for name in random.sample(list(times), len(times)):
            times[name].append(lua.run(f"./{name}", SCRIPT, "measure").cpu)
    for name, seconds in times.items():
        pairs = zip(times[name.split("+")[0]], seconds)
        gains = [100 * (plain / ours - 1) for plain, ours in pairs]
        print(f"{name:20} {statistics.median(seconds):.3f} s", end="")
        print("  faster by {1:+.1f}% (quartiles {0:+.1f}% and {2:+.1f}%)".format(
            *statistics.quantiles(gains)) if "+" in name else "")
    lua.close()
    return 0 if agree else "the builds print different results"


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 31))
