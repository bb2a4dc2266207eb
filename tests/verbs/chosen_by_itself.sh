#!/bin/sh
# chosen_by_itself.sh ODEON EMBEDDED_PROBE: with no settings, two hosts must talk over ofi:verbs.
# Shared memory does not reach another user, so the guest's second user is its second host.
set -eu

# That user may not be let into the build folder.
cp "$2" /tmp/probe
chmod a+rx /tmp /tmp/probe
# shellcheck disable=SC2016
"$1" run -n 4 sh -c '[ $((ODEON_RANK % 2)) = 0 ] || exec setpriv --reuid=1 "$@"; exec "$@"' \
  rank /tmp/probe hosts >/tmp/seen
sort /tmp/seen | diff - /dev/fd/3 3<<END
0: self ofi:verbs shm ofi:verbs; here 0 2
1: ofi:verbs self ofi:verbs shm; here 1 3
2: shm ofi:verbs self ofi:verbs; here 0 2
3: ofi:verbs shm ofi:verbs self; here 1 3
END
