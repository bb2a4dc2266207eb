#!/usr/bin/env bash
# same_as_shm.sh ODEON ARG...: in the guest, `odeon run ARG...` must succeed over ofi:verbs, use the
# device, and print the same lines as over shm.
set -euo pipefail

packets_sent() {
  # Otherwise the kernel answers from a cache.
  local counters=/sys/class/infiniband/rxe0/ports/1/hw_counters
  echo 0 >"$counters/lifespan"
  cat "$counters/sent_pkts"
}

expected=$("$1" run --transport shm "${@:2}" | sort)
before=$(packets_sent)
found=$("$1" run --transport ofi:verbs "${@:2}" | sort)
diff <(printf '%s\n' "$expected") <(printf '%s\n' "$found")
if (($(packets_sent) == before)); then
  echo 'the job did not use rxe0' >&2
  exit 1
fi
printf '%s\n' "$found"
