#!/bin/sh
# unreachable.sh ODEON RUNTIME_PROBE: when the card's link goes down under two ranks that call each
# other, the job must fail and say why. The pings pass through shared memory.
set -eu
{
  status=0
  "$1" run -n 2 --transport ofi:verbs --failure-timeout 5s "$2" call 2>/tmp/said || status=$?
  echo "$status"
} | {
  read -r _
  read -r _
  /busybox ip link set ib0 down
  read -r status
  cat /tmp/said
  [ "$status" = 1 ]
}
grep -q 'lost rank [01]: it polls and answers pings, but ofi:verbs has not reached it' /tmp/said
