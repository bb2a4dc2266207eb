#!/bin/sh
# kv_session.sh FOLDER ODEON ODEON_KV HOST [PREFIX]...: serves odeon-kv at HOST on two ranks, with a
# key, to clients that it starts behind the prefix. Prints the transport that they get.
set -eu
folder=$1 odeon=$2 kv=$3 host=$4
shift 4

"$odeon" keygen "$folder/key" >&2
"$odeon" keygen "$folder/wrong-key" >&2
mkfifo "$folder/said"
"$odeon" run -n 2 "$kv" serve --listen "$host:0" --key-file "$folder/key" >"$folder/said" &
server=$!
trap 'kill "$server"' EXIT
read -r _ _ address <"$folder/said"

# ends STATUS COMMAND...
ends() {
  wanted=$1 status=0
  shift
  "$@" || status=$?
  [ "$status" = "$wanted" ] || ! echo "$* has ended with $status, not $wanted" >&2
}

head -c 5000000 /dev/urandom >"$folder/large"
"$@" "$kv" put --server "$address" --key-file "$folder/key" large <"$folder/large"
ends 3 "$@" "$kv" del --server "$address" large
ends 3 "$@" "$kv" del --server "$address" --key-file "$folder/wrong-key" large
export ODEON_KEY_FILE="$folder/key"
"$@" "$kv" get --server "$address" large | cmp - "$folder/large"
"$@" "$kv" del --server "$address" large
ends 1 "$@" "$kv" get --server "$address" large
"$@" "$kv" info --server "$address" | sed -n 's/^transport/served over/p'

trap - EXIT
kill "$server"
wait "$server"
