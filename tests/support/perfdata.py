# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes the perf.data of machines that we do not have.  The tests have perf itself read them too.

As a program, it puts a few small ones in a folder, for the fuzzer to start from.
"""
import struct
import subprocess
import sys
from pathlib import Path

MMAP, LOST, COMM, EXIT, FORK, SAMPLE, MMAP2 = 1, 2, 3, 4, 7, 9, 10
ATTR, BUILD_ID, ROUND, FEATURE, COMPRESSED, COMPRESSED2 = 64, 67, 68, 80, 81, 83
KERNEL, USER = 1, 2
IP, TID, TIME, CHAIN, CPU, PERIOD, REGISTERS, STACK, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 5, 7, 8, 12, 13, 16))
IN_KERNEL, IN_USER = 2 ** 64 - 128, 2 ** 64 - 512
ATTR_SIZE = 112


def padded(text):
    data = text.encode(errors="surrogateescape")
    return data + bytes(8 - len(data) % 8)


class Recording:
    """Of clocks that tick each millisecond.  "order" is < or >, and a long has "width" bytes."""

    def __init__(self, machine="x86_64", order="<", width=8, events=("cpu-clock",), chains=False,
                 registers=0):
        self.machine, self.order, self.width, self.events = machine, order, width, events
        self.mask = registers
        self.type = (IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CHAIN * bool(chains or registers)
                     | (REGISTERS | STACK) * bool(registers))
        self.records, self.build_ids = [], []
        self.time = 10 ** 9

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def record(self, kind, misc, body):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def sideband(self, kind, misc, pid, body):
        self.time += 1000
        self.records.append(self.record(kind, misc,
                                        body + self.pack("IIQIIQ", pid, pid, self.time, 0, 0, 1)))

    def execute(self, pid, name):
        self.sideband(COMM, 1 << 13, pid, self.pack("II", pid, pid) + padded(name))

    def fork(self, parent, pid):
        self.sideband(FORK, 0, pid, self.pack("4IQ", pid, parent, pid, parent, self.time))

    def map(self, pid, start, size, offset, path, build_id=None, mode=USER, name=None):
        place = self.pack("IIQQQ", pid, pid, start, size, offset)
        if mode == USER:
            place += self.pack("IIQQII", 8, 1, 12345, 1, 5, 2)
        self.sideband(MMAP2 if mode == USER else MMAP, mode, pid, place + padded(str(path)))
        if build_id:
            identity = bytes.fromhex(build_id)
            self.build_ids.append((mode | 1 << 15, self.pack("i20sB3x", -1, identity, len(identity))
                                   + padded(name or str(path))))

    def lose(self, count):
        self.sideband(LOST, 0, 0, self.words([1, count]))

    def sample(self, pid, address, mode=USER, event=0, chain=(), registers=(), stack=()):
        self.time += 10 ** 6
        body = self.pack("QQIIQIIQ", 1 + event, address, pid, pid, self.time, 0, 0, 10 ** 6)
        if self.type & CHAIN:
            body += self.words([len(chain), *chain])
        if self.mask:
            copy = self.pack(f"{len(stack)}{'IQ'[self.width // 8]}", *stack)[:60000]
            room = copy + bytes(8 - len(copy) % 8)
            body += (self.words([self.width // 4, *registers, len(room)]) + room
                     + self.words([len(copy)]))
        self.records.append(self.record(SAMPLE, mode, body))

    def end_round(self):
        self.records.append(self.record(ROUND, 0, b""))

    def attr(self):
        # sample_id_all and comm_exec, as the compiler lays out bit fields.
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in (18, 24))
        return self.pack("II5Q32xQI20x", 1, ATTR_SIZE, 0, 10 ** 6, self.type, 0, flags, self.mask,
                         60000 * bool(self.mask))

    def text(self, text):
        return self.pack("I", len(padded(text))) + padded(text)

    def features(self):
        names = b"".join(self.attr() + self.pack("I", 1) + self.text(name) + self.words([1 + i])
                         for i, name in enumerate(self.events))
        return {3: self.text("board"), 4: self.text("6.1.0-board"), 6: self.text(self.machine),
                7: self.pack("II", 2, 2), 12: self.pack("II", len(self.events), ATTR_SIZE) + names}

    def compress(self, kind, piece=1000):
        """One stream of zstd, cut anywhere."""
        packed = subprocess.run(["zstd", "-c"], input=b"".join(self.records), check=True,
                                stdout=subprocess.PIPE).stdout
        pieces = (packed[at:at + piece] for at in range(0, len(packed), piece))
        self.records = [self.record(kind, 0, part if kind == COMPRESSED else
                                    self.words([len(part)]) + part + bytes(-len(part) % 8))
                        for part in pieces]

    def magic(self):
        return b"PERFILE2"[::1 if self.order == "<" else -1]

    def piped(self):
        return b"".join([
            self.magic(), self.words([16]),
            *(self.record(ATTR, 0, self.attr() + self.words([1 + i]))
              for i in range(len(self.events))),
            *(self.record(FEATURE, 0, self.words([number]) + body)
              for number, body in self.features().items()),
            *(self.record(BUILD_ID, *entry) for entry in self.build_ids), *self.records])

    def file(self):
        count, data = len(self.events), b"".join(self.records)
        attrs = b"".join(self.attr() + self.words([104 + 8 * i, 8]) for i in range(count))
        features = {2: b"".join(self.record(0, *entry) for entry in self.build_ids),
                    **self.features()}
        data_at = 104 + 8 * count + len(attrs)
        at, table = data_at + len(data) + 16 * len(features), b""
        for body in features.values():
            table += self.words([at, len(body)])
            at += len(body)
        bits = self.pack("IQ"[self.width // 8], sum(1 << number for number in features))
        return b"".join([
            self.magic(), self.words([104, ATTR_SIZE + 16, 104 + 8 * count, len(attrs), data_at,
                                      len(data), 0, 0]), bits.ljust(32, b"\0"),
            self.words(range(1, count + 1)), attrs, data, table, *features.values()])


def seed(**kind):
    r = Recording(events=("cpu-clock", "cpu/cycles/u"), **kind)
    r.map(0, 0xc0000000, 0x100000, 0xc0000000, "[kernel.kallsyms]_text", "ab" * 20, KERNEL,
          "[kernel.kallsyms]")
    r.map(0, 0xd0000000, 0x1000, 0, "/lib/modules/a-b.ko", "cd" * 20, KERNEL)
    r.execute(1, "a")
    for i, path in enumerate(["/a", "[vdso]", "//anon"]):
        r.map(1, 0x1000 * (i + 1), 0x1000, 0, path, f"e{i}" * 20)
    r.fork(1, 2)
    r.lose(3)
    for i, address in enumerate([0x1010, 0x2010, 0x3010, 0xc0000010, 0xd0000010]):
        r.sample(1 + i % 2, address, KERNEL if i > 2 else USER, i % 2,
                 [IN_KERNEL, address, 0xc0000100, IN_USER, 0x1020, 0x1040],
                 [0x1010] * bin(r.mask).count("1"), [0x1020] * 4)
        r.end_round()
    return r


if __name__ == "__main__":
    packed = seed()
    packed.compress(COMPRESSED2, 100)
    for name, contents in {"flat": seed().file(), "piped": seed(chains=True).piped(),
                           "copies": seed(registers=0xff0fff).file(), "packed": packed.file(),
                           "mips": seed(machine="mips", order=">", width=4,
                                        registers=2 ** 32 - 1).file()}.items():
        Path(sys.argv[1], name).write_bytes(contents)
