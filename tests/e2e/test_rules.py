# SPDX-License-Identifier: GPL-2.0-or-later
"""The unwinder beside libdw, at every instruction of each CPU's C library that has a table."""
import functools
import json
import platform
import random
import re
import unittest

from harness import BUILD, Case, compiled, output

TRIPLES = ["aarch64-linux-gnu", "mips-linux-gnu", "powerpc-linux-gnu", "riscv64-linux-gnu"]
MIPS_JUMP = re.compile(r"j\w*|b(?!reak)\w*")


def libc(triple):
    return output(f"{triple}-gcc", "-print-file-name=libc.so.6").strip()


@functools.lru_cache(maxsize=None)
def instructions(triple, path):
    """Without padding, and the delay slots of MIPS: no thread is ever stopped at those."""
    listing = output(f"{triple}-objdump", "-d", "--no-show-raw-insn", path)
    found = re.findall(r"(?m)^ *([0-9a-f]+):\t(\S+)", listing)
    return [f"{address}\n" for (_, before), (address, name) in zip(found, found[1:])
            if name not in ("nop", "nopl", "nopw", "cs", "xchg", "data16", "unimp")
            and not (triple.startswith("mips") and MIPS_JUMP.fullmatch(before))]


def compare(how, triple, path):
    """Samples come in no order, and so do the rows of a table that is filled as they need."""
    addresses = [] if how == "whole" else list(instructions(triple, path))
    if how == "tables":
        random.Random(1).shuffle(addresses)
    *different, counts = output(BUILD / "tests/oracle/compare_rules", how, path,
                                input="".join(addresses)).splitlines()
    return json.loads(counts), different


class Rules(Case):
    def test_tables_are_read_as_libdw_reads_them(self):
        for triple in [output("gcc", "-dumpmachine").strip(), *TRIPLES]:
            with self.subTest(triple):
                counts, different = compare("tables", triple, libc(triple))
                self.assertEqual((different, counts["unknown"]), ([], 0))
                self.assertGreater(counts["same"], max(50000, 99 * counts["otherwise_put"]))

    def test_a_whole_table_at_every_byte(self):
        for triple in [output("gcc", "-dumpmachine").strip(), *TRIPLES]:
            with self.subTest(triple):
                counts, different = compare("whole", triple, libc(triple))
                self.assertEqual((different, counts["unknown"]), ([], 0))
                self.assertGreater(counts["same"], 150000)
                if triple.startswith(("x86_64", "aarch64")):
                    self.assertLess(counts["table_bytes"], counts["same"] / 2)

    @unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")
    def test_work_between_a_push_and_the_frame_that_it_begins(self):
        program = compiled("stacks.c", "-O2", "-pthread", "-fno-omit-frame-pointer")
        listing = output("objdump", "-d", "--no-show-raw-insn", program)
        prologues = re.findall(r"(?m)^.*push +%rbp\n(?:(?!.*(?:%rsp|push|call|j)).*\n)+"
                               r".*mov +%rsp,%rbp\n", listing)
        addresses = re.findall(r"(?m)^ *([0-9a-f]+):", "".join(prologues))
        counts = json.loads(output(BUILD / "tests/oracle/compare_rules", "code", program,
                                   input="\n".join(addresses) + "\n"))
        self.assertGreater(counts["same"], 3)
        self.assertEqual((counts["otherwise_put"], counts["unknown"]), (0, 0))

    def test_code_alone_gives_what_the_tables_do(self):
        """The tables of some hand-written functions are themselves wrong."""
        for triple in TRIPLES[1:] + ["x86_64-linux-gnu"] * (platform.machine() == "x86_64"):
            with self.subTest(triple):
                counts, different = compare("code", triple, libc(triple))
                print(f"     {triple}: {counts}")
                self.assertGreater(counts["same"], 50000)
                self.assertLess(counts["unknown"],
                                0.02 * (sum(counts.values()) - counts["table_bytes"]))
                self.assertLess(len(different), 0.001 * counts["same"], different[:20])
