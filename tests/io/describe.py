"""describe.py FILE...: prints what h5py finds in each HDF5 file, as one line of sorted entries.

A dataset is NAME[SHAPE]=CRC-32 of its elements as doubles, and an attribute OWNER@NAME=VALUE.
"""

import sys
import zlib

import h5py
import numpy


def entries(item):
    for name, value in item.attrs.items():
        yield f"{item.name}@{name}={numpy.asarray(value).tolist()}"
    if isinstance(item, h5py.Group):
        for each in item.values():
            yield from entries(each)
    else:
        shape = ",".join(map(str, item.shape))
        yield f"{item.name}[{shape}]={zlib.crc32(item[()].astype('<f8').tobytes()):08x}"


for path in sys.argv[1:]:
    try:
        with h5py.File(path, "r") as file:
            print(" ".join(sorted(entries(file))))
    except (OSError, RuntimeError, KeyError) as failure:
        print("unreadable:", repr(failure))
