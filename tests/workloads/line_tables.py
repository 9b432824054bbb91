"""Writes each code object of some modules as rec describes it, and then the line of each instruction."""
import argparse
import asyncio.base_events
import dis
import struct
import sys


def code_objects(code):
    yield code
    for constant in code.co_consts:
        if hasattr(constant, "co_code"):
            yield from code_objects(constant)


def lines_of(code):
    if hasattr(code, "co_lines"):
        return [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    starts, lines = dict(dis.findlinestarts(code)), []
    for offset in range(0, len(code.co_code), 2):
        lines.append(starts[offset] if offset in starts else lines[-1])
    return lines


for module in argparse, asyncio.base_events:
    for code in code_objects(module.__loader__.get_code(module.__name__)):
        table = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab
        name, lines = code.co_name.encode(), lines_of(code)
        description = struct.pack("<IHHHBBBBxx", code.co_firstlineno, len(name), 0, len(table), 1, 1,
                                  sys.version_info[1], 0) + name + table
        sys.stdout.buffer.write(struct.pack("<II", len(description), len(lines)) + description +
                                struct.pack("<%dI" % len(lines), *lines))
