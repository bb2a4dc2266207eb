#!/bin/sh
# unreachable.sh ODEON RUNTIME_PROBE: when the card's packets vanish between two ranks that call each
# other, the job must fail and say why. The pings pass through shared memory.
set -eu
{
  status=0
  "$1" run -n 2 --transport ofi:verbs --failure-timeout 5s "$2" call 2>/tmp/said || status=$?
  echo "$status"
} | {
  read -r _
  read -r _
  # The guest's own address now lies beyond the dummy link, which drops all and reports no error.
  ip route del local 192.0.2.1 table local
  ip link set ib0 address 02:00:00:00:00:01
  ip neighbour replace 192.0.2.1 lladdr 02:00:00:00:00:02 dev ib0 nud permanent
  read -r status
  cat /tmp/said
  [ "$status" = 1 ]
}
grep -q 'lost rank [01]: it polls and answers pings, but ofi:verbs has not reached it' /tmp/said
