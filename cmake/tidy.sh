#!/usr/bin/env bash
# tidy.sh [IGNORED...] SOURCE, in a build folder: runs clang-tidy on one source.
# ccache calls this in place of the compiler, and so remembers which sources were clean.
set -euo pipefail

for argument in "$@"; do
  if [[ $argument == *.cpp || $argument == *.cxx ]]; then source=$argument; fi
done
# Without carets, clang does not count aloud the warnings that it hid in system headers.
exec clang-tidy-22 --quiet -p . --config-file="$(dirname "${BASH_SOURCE[0]}")/../.clang-tidy" \
  --extra-arg=-fno-caret-diagnostics "$source"
