#!/bin/sh
# kv.sh ODEON ODEON_KV: separately started clients must be served over ofi:verbs, at the address
# of the guest's card.
set -eu
said=$(ODEON_TRANSPORT=ofi:verbs ODEON_CONNECT_TIMEOUT=60s \
  sh "$(dirname "$0")/kv_session.sh" /tmp "$1" "$2" 192.0.2.1)
echo "$said"
[ "$said" = 'served over ofi:verbs' ]
