#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Does a report's memory follow its answer, and not the session?"""
import random
import re
import struct
import subprocess
import sys
import zlib
from contextlib import closing

from measure import BUILD, Tally

FUNCTIONS = 2000
BASE = 0x10000000


def make_program(tally):
    """Each function calls the next, and then has 500 more bytes.  Returns its return addresses."""
    source, path = tally.home / "program.c", tally.home / "program"
    source.write_text("".join(f'void f{n}(void) {{ f{n}(); asm(".fill 500, 1, 0"); }}\n'
                              for n in range(FUNCTIONS)) + "int main(void) { return 0; }\n")
    subprocess.run(["cc", "-w", "-pie", "-fPIE", "-o", path, source], check=True)
    listing = subprocess.check_output(["objdump", "-dz", "--no-show-raw-insn", path], text=True)
    return path, [BASE + int(at, 16) for at in re.findall(r"<f\d+>\n *(\w+):", listing)]


def record(tally, path, lines, *settings):
    with open(tally.home / "stream", "w") as stream:
        print("exec 1 x", f"map 1 {BASE} {2 * BASE} 0 {path}", sep="\n", file=stream)
        stream.writelines(line + "\n" for line in lines)
    tally.run(BUILD / "tallyctl", "--reset", "--start", f"--replay={stream.name}", *settings)
    tally.run(BUILD / "tallyctl", "--shutdown")


def random_stacks(chance, returns, count, depth):
    """Each has its callers among 40 functions, so that few of their frames are shared."""
    for _ in range(count):
        yield (f"user-callers {' '.join(map(str, chance.choices(returns[:40], k=depth)))}"
               f"\nuser 1 1 {chance.choice(returns)}")


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def repeat_blocks(folder, size):
    """Makes the one image's file this large, as tally-session(5) describes it."""
    path = max(folder.glob("*.0"), key=lambda path: path.stat().st_size)
    data, commit = path.read_bytes(), (folder / "commit").read_bytes()
    blocks = data[28 + struct.unpack_from("<I", data, 20)[0]:]
    with open(path, "ab") as file:
        for _ in range(size // len(blocks)):
            file.write(blocks)
    entry = struct.pack("<Q", int(path.stem, 16)) + varint(0)
    payload = commit[24:-4].replace(entry + varint(len(data)), entry + varint(path.stat().st_size))
    block = commit[16:20] + struct.pack("<I", len(payload)) + payload
    (folder / "commit").write_bytes(commit[:16] + block + struct.pack("<I", zlib.crc32(block)))


def judge(tally, most_mb, *args):
    cost = tally.report(*args)
    stored = sum(path.stat().st_size for path in tally.home.glob("session/samples/current/*"))
    peak_mb = cost.peak_kb * 1024 / 1e6
    print(f"{' '.join(args) or 'images':16} of {stored / 1e6:6.1f} MB: {cost.cpu:5.1f} s, "
          f"{peak_mb:.1f} MB of at most {most_mb}", "MISSED" * (peak_mb > most_mb), flush=True)
    return peak_mb <= most_mb


def main():
    chance = random.Random(1)
    with closing(Tally()) as tally:
        path, returns = make_program(tally)
        record(tally, path, random_stacks(chance, returns, 200000, 10), "--callgraph=32")
        met = [judge(tally, 50, option) for option in ("--top-down", "--format=folded")]
        record(tally, path, (f"user 1 1 {at} {chance.randrange(1, 1 << 30)}"
                             for at in range(returns[0], returns[-1])), "--callgraph=0")
        repeat_blocks(tally.home / "session/samples/current", 2 * 10**9)
        met += [judge(tally, 100), judge(tally, 100, "-l")]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
