#!/bin/sh
# two_hosts.sh FOLDER ODEON PROGRAM [ARGUMENT]...
# Runs ranks 0 and 2 in this network namespace, and ranks 1 and 3 in another that a veth pair joins
# to it. FOLDER/class stands in for /sys/class, and so says which cards there are.
#
# Start it in new user, network and mount namespaces. All that it makes then ends with it.
set -eu
folder=$1 odeon=$2
shift 2
other=$folder/other-host
PATH=$PATH:/usr/sbin:/sbin
# A choice that was made for the real host means nothing in these two.
unset FI_TCP_IFACE

# plug_in ADDRESS [PREFIX]...: brings up one end. An IPv6 link-local address would not be routable.
plug_in() {
  address=$1
  shift
  "$@" ip link set lo up
  "$@" ip link set wire addrgenmode none
  "$@" ip address add "$address/24" dev wire
  "$@" ip link set wire up
}

touch "$other"
unshare --net="$other" true
ip link add wire type veth peer name wire netns "$other"
plug_in 192.0.2.1
plug_in 192.0.2.2 nsenter --net="$other"
# The kernel reports the carrier a moment later.
until ip link show wire | grep -q 'state UP' &&
  nsenter --net="$other" ip link show wire | grep -q 'state UP'; do sleep 0.01; done

mkdir -p "$folder/class"
mount --bind "$folder/class" /sys/class
# shellcheck disable=SC2016
exec "$odeon" run -n 4 sh -c \
  '[ $((ODEON_RANK % 2)) = 0 ] || exec nsenter --net="$0" "$@"; exec "$@"' "$other" "$@"
