# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs inside gdb.  Stops its x86-64 program $STOPS times at random, and writes each stop to
"stream" for the replay sampler, as a process of its own, and gdb's backtrace to "backtraces"."""
import json
import os
import random
import signal
import struct
import threading

import gdb

REGISTERS = ("r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi rax rip cs eflags "
             "rsp").split()
MOST_MEMORY = 65528


def read_maps(pid):
    """Start, end, whether it is code, offset and path."""
    for line in open(f"/proc/{pid}/maps"):
        span, mode, offset, _, _, *path = line.split()
        start, end = (int(number, 16) for number in span.split("-"))
        yield start, end, "x" in mode, int(offset, 16), " ".join(path)


def linked_address(maps, address):
    path = next((path for start, end, _, _, path in maps if start <= address < end), "")
    if not path.startswith("/"):
        return path, address
    with open(path, "rb") as file:
        is_moved = file.read(17)[16] == 3
    return path, address - is_moved * next(start for start, *_, other in maps if other == path)


def backtrace(maps):
    """It ends with the code: beyond the dynamic linker's entry, gdb takes argc for a caller."""
    frame = gdb.newest_frame()
    while frame and any(is_code and start <= frame.pc() < end for start, end, is_code, *_ in maps):
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            yield linked_address(maps, frame.pc())
        frame = frame.older()


def records(number, maps):
    values = [int(gdb.newest_frame().read_register(name)) % 2**64 for name in REGISTERS]
    sp = values[-1]
    size = min(next(end for start, end, *_ in maps if start <= sp < end) - sp, MOST_MEMORY) // 8
    words = struct.unpack(f"{size}Q", gdb.selected_inferior().read_memory(sp, 8 * size))
    yield f"exec {number} stopped"
    for start, end, is_code, offset, path in maps:
        if is_code and path.startswith("/"):
            yield f"map {number} {start} {end} {offset} {path}"
    yield "registers 62 " + " ".join(map(str, values))
    for at in range(0, size, 300):
        yield "memory " + " ".join(map(str, words[at:at + 300]))
    yield f"user {number} {number} {values[REGISTERS.index('rip')]}"
    yield f"exit {number}"


def main():
    chance, backtraces = random.Random(1), {}
    for command in ["set backtrace past-main", "set backtrace past-entry",
                    "set debug-file-directory",
                    "handle all nostop noprint pass", "handle SIGURG stop nopass", "starti"]:
        gdb.execute(command)
    pid = gdb.selected_inferior().pid
    with open("stream", "w") as stream:
        for number in range(1, int(os.environ["STOPS"]) + 1):
            threading.Timer(chance.uniform(0.0005, 0.003), os.kill, [pid, signal.SIGURG]).start()
            gdb.execute("continue", to_string=True)
            if not gdb.selected_inferior().pid:
                break
            maps = list(read_maps(pid))
            frames = list(backtrace(maps))
            # A replay has no vdso, and gdb cannot unwind a library that is still being relocated.
            is_unread = ".so" in frames[0][0] and not gdb.solib_name(gdb.newest_frame().pc())
            if frames[0][0].startswith("/") and not is_unread:
                backtraces[number] = frames
                stream.writelines(line + "\n" for line in records(number, maps))
    with open("backtraces", "w") as file:
        json.dump(backtraces, file)


main()
