#!/bin/sh
# kv_two_hosts.sh FOLDER ODEON ODEON_KV: serves in this network namespace, to clients in another that
# a veth pair joins to it. Start it in new user, network and mount namespaces.
set -eu
folder=$1 odeon=$2 kv=$3
other=$folder/other-host
PATH=$PATH:/usr/sbin:/sbin

touch "$other"
unshare --net="$other" true
there() { nsenter --net="$other" "$@"; }
ip link add wire type veth peer name wire netns "$other"
ip address add 192.0.2.1/24 dev wire
there ip address add 192.0.2.2/24 dev wire
for link in lo wire; do
  ip link set "$link" up
  there ip link set "$link" up
done

sh "$(dirname "$0")/../verbs/kv_session.sh" "$folder" "$odeon" "$kv" 192.0.2.1 nsenter --net="$other"
