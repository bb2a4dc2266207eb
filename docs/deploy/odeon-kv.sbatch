#!/bin/sh
# odeon-kv on two nodes, each of which listens at port 7400. odeon-kv must be on PATH.
#
#   odeon keygen ~/kv.key             # on a file system that the nodes share
#   sbatch odeon-kv.sbatch ~/kv.key
#   scancel --signal=TERM JOB         # drains, and ends the job with status 0
#
#SBATCH --job-name=odeon-kv
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=1-00:00:00
# Drain before the time limit. Slurm may send it up to a minute earlier.
#SBATCH --signal=TERM@60
# Keep the allocation if a node fails.
#SBATCH --no-kill
# Take the nodes' limit on locked memory, which InfiniBand needs, and not the login node's.
#SBATCH --propagate=NONE
set -eu

export ODEON_KEY_FILE="${1:?give the key file that odeon keygen made}"
export ODEON_LISTEN="${ODEON_LISTEN:-0.0.0.0:7400}"
echo "nodes: $(scontrol show hostnames | paste -s -d ' ')"

# The store outlives a rank, so Slurm must leave the others running.
exec srun --mpi=pmix --kill-on-bad-exit=0 --no-kill odeon-kv serve
