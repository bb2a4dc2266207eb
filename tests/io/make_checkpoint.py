"""Writes a checkpoint of format 1 or 2 from the manual alone, so that every release must read it.

usage: make_checkpoint.py FILE FORMAT
"""

import struct
import sys
import zlib

import h5py
import numpy


def label(text):
    return numpy.frombuffer(text.encode(), "u1")


def add_part(file, name, kind, type_name, shape, values, fields):
    group = file.create_group("parts/" + name)
    group.attrs["kind"] = label(kind)
    group.attrs["type"] = label(type_name)
    group.attrs["shape"] = numpy.array(shape, "<u8")
    if file.attrs["odeon_checkpoint"] > 1:
        group.attrs["fields"] = label(fields)
    rows = []
    offset = 0
    for number, value in enumerate(values):
        rows.append((offset, len(value), zlib.crc32(struct.pack("<q", number) + value)))
        offset += len(value)
    group["table"] = numpy.array(rows, "<u8")
    group["bytes"] = numpy.frombuffer(b"".join(values), "u1")
    return group


def note(number):
    text = b"x" * number
    return struct.pack("<q", 100 + number) + bytes([len(text)]) + text


with h5py.File(sys.argv[1], "w") as out:
    out.attrs["odeon_checkpoint"] = numpy.int32(sys.argv[2])
    out.attrs["program"] = label("notes")
    add_part(out, "notes", "array", "test.note", (3, 4, 1), [note(each) for each in range(12)],
             ": struct\n value: int64\n text: list\n  []: char\n")
    step = add_part(out, "step", "dist", "int", (2, 1, 1), [struct.pack("<i", 100)] * 2,
                    ": int32\n")
    step.attrs["uniform"] = numpy.int32(1)
