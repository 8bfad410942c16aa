# SPDX-License-Identifier: GPL-2.0-or-later
"""Spins while its own frames and names are nonsense.  It knows the layout of Python 3.11."""
import ctypes
import os
import sys
import time


def word(address):
    return ctypes.c_uint64.from_address(address)


def spin_with(address, value):
    field = word(address)
    before, field.value = field.value, value
    end = time.thread_time() + 0.06
    while time.thread_time() < end:
        pass
    field.value = before


def wreck():
    frame = word(id(sys._getframe()) + 24).value
    for previous in frame, 8, 2**63, id(sys):
        spin_with(frame + 48, previous)
    for length in 2**62, 1023:
        name = str(length) * 2
        word(id(name) + 16).value = length
        spin_with(id(wreck.__code__) + 120, id(name))
    spin_with(id(wreck.__code__) + 136, id(sys))


wreck()
os._exit(0)
