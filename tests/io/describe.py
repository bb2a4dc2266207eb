"""describe.py FILE...: prints what h5py finds in each HDF5 file, as one line of sorted entries.

A dataset is NAME[SHAPE]=CRC-32 of its elements as doubles. An attribute is OWNER@NAME=VALUE, or as
a dataset if it is long.
"""

import sys
import zlib

import h5py
import numpy


def summary(name, values):
    shape = ",".join(map(str, values.shape))
    return f"{name}[{shape}]={zlib.crc32(values.astype('<f8').tobytes()):08x}"


def entries(item):
    for name, value in item.attrs.items():
        label, values = f"{item.name}@{name}", numpy.asarray(value)
        yield summary(label, values) if values.size > 9 else f"{label}={values.tolist()}"
    if isinstance(item, h5py.Group):
        for each in item.values():
            yield from entries(each)
    else:
        yield summary(item.name, item[()])


for path in sys.argv[1:]:
    try:
        with h5py.File(path, "r") as file:
            print(" ".join(sorted(entries(file))))
    except (OSError, RuntimeError, KeyError) as failure:
        print("unreadable:", repr(failure))
