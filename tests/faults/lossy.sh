#!/bin/sh
# lossy.sh PERCENT COMMAND...: runs the command where loopback has Ethernet's MTU, and loses that
# share of all UDP. It fails if nothing was lost.
#
# Start it in new user and network namespaces. All that it makes then ends with it.
set -eu
PATH=$PATH:/usr/sbin:/sbin
ip link set lo mtu 1500 up
nft "add table ip lossy; add counter ip lossy lost;
  add chain ip lossy arrivals { type filter hook input priority 0; };
  add rule ip lossy arrivals ip protocol udp numgen random mod 100 < $1 counter name lost drop"
shift
"$@"
if nft list counter ip lossy lost | grep -q 'packets 0 '; then
  echo 'no datagram was lost' >&2
  exit 1
fi
