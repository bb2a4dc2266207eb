"""make_samples.py FOLDER: has h5py write the same datasets into files of several formats.

Each dataset of /same holds 0, 1, ... 119 in the shape (4, 5, 6).
"""

import sys

import h5py
import numpy

FORMATS = {
    "earliest": {},
    "latest": {"libver": "latest"},
    "user_block": {"userblock_size": 1024},
    "paged": {"fs_strategy": "page", "fs_persist": True},
}
STORAGE = {
    "contiguous": {},
    "chunked": {"chunks": (3, 2, 4)},
    "growing": {"chunks": (3, 2, 4), "maxshape": (None, 5, 6)},
    "growing_inside": {"chunks": (2, 2, 2), "maxshape": (4, None, 6)},
    "growing_everywhere": {"chunks": (3, 3, 3), "maxshape": (None, None, None)},
    "gzip": {"chunks": (3, 2, 4), "compression": "gzip"},
    "shuffled": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "big_endian": {"dtype": ">f8"},
    "big_endian_gzip": {"dtype": ">i4", "compression": "gzip"},
    **{kind: {"dtype": kind} for kind in ("f2", "f4", "i1", "u1", ">i2", "u4", "i8", "g")},
}

values = numpy.arange(120.0).reshape(4, 5, 6)
for name, options in FORMATS.items():
    with h5py.File(f"{sys.argv[1]}/{name}.h5", "w", **options) as file:
        for dataset, storage in STORAGE.items():
            file.create_dataset(f"same/{dataset}", data=values, **storage)

with h5py.File(f"{sys.argv[1]}/others.h5", "w") as file:
    file["scalar"] = 2.5
    file["text"] = ["no", "numbers"]
    file["wide"] = [-1e30, -1.5, 300.7, numpy.nan]
    file.create_dataset("filtered", data=values, compression="lzf")
    file["precise"] = numpy.ones((2, 2), "g") + 2.0**-60
    file["dangling"] = h5py.SoftLink("/nowhere")
    file.create_dataset("unwritten", (3,), "f8", fillvalue=7)
    file.create_dataset("sparse", (6,), "i2", chunks=(2,), fillvalue=-1)[2] = 5
    file.attrs.update(title="Wärme", fixed=numpy.bytes_("ascii"), count=3, steps=[0.5, 1.5])
    file.attrs.update(units=h5py.Empty("S1"), note=h5py.Empty(h5py.string_dtype()))
    file.attrs.update(none=h5py.Empty("f8"))
