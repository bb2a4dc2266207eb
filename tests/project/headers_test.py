"""Each public header compiles alone and twice over, with only the layers below it in sight.

To parse CAF anew for each would take minutes. So a few headers are precompiled, and one is given to
a header only if that includes it anyway: it then shows no name that the header would not see."""

import functools
import os
import re

from outside import ROOT, Outside, run

LAYERS = ["fabric", "qos", "personas", "actors", "runtime", "io", "apps/scenario"]
FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-Wconversion", "-Werror",
         "-idirafter", os.environ["CAF_INCLUDE_DIR"]]
# Heavy headers that many others include, the heaviest first.
PRECOMPILED = ["odeon/runtime/detail/calls/remote_call.hpp", "odeon/actors/detail/caf/compose.hpp",
               "odeon/actors/detail/codec/codec.hpp", "odeon/personas/future.hpp",
               "odeon/fabric/result.hpp"]
# The layer of each header, by the name that includes it.
HEADERS = {str(path.relative_to(ROOT / layer / "include")): layer
           for layer in LAYERS for path in sorted((ROOT / layer / "include").rglob("*.hpp"))}


@functools.cache
def includes(header):
    """The names in its includes, if it is Odeon's. One after an #if might be left out."""
    if header not in HEADERS:
        return []
    text = (ROOT / HEADERS[header] / "include" / header).read_text().split("\n#if")[0]
    return re.findall(r'(?m)^#include ["<](.*)[">]', text)


@functools.cache
def reach(header):
    return frozenset([header]).union(*map(reach, includes(header)))


class headers(Outside):
    def compile(self, header, suffix, *options):
        source = self.scratch / f"{header.replace('/', '-')}{suffix}"
        source.write_text(f"#include <{header}>\n#include <{header}>\n")
        layers = LAYERS[:LAYERS.index(HEADERS[header]) + 1]
        run("clang++-19", *FLAGS, *(f"-I{ROOT / layer / 'include'}" for layer in layers), source,
            *options)

    def test_each_compiles_alone(self):
        self.assertGreater(len(HEADERS), 100)
        precompiled = {header: self.scratch / f"{at}.pch" for at, header in enumerate(PRECOMPILED)}
        for header, output in precompiled.items():
            self.compile(header, ".hpp", "-fpch-instantiate-templates", "-o", output)
        for header in sorted(HEADERS.keys() - precompiled.keys()):
            usable = [["-include-pch", output] for name, output in precompiled.items()
                      if name in reach(header)]
            with self.subTest(header):
                self.compile(header, ".cpp", "-fsyntax-only", *next(iter(usable), []))
