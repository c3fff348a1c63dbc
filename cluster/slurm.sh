#!/usr/bin/env bash
# Runs one sketchpipe command on a Ray cluster made of the job's nodes. With sketchpipe's environment active:
#   sbatch cluster/slurm.sh train paper-clean --data /shared/data/clean --out /shared/runs/paper-clean
#SBATCH --job-name=sketchpipe
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --mem=32G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Other users can reach these ports, so Ray takes only requests that hold this job's token.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# This script runs on the first node.
head_ip=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }')
port=$((6400 + SLURM_JOB_ID % 1000))
on_nodes=(srun --ntasks-per-node=1 --cpus-per-task="$SLURM_CPUS_PER_TASK")
start=(ray start --block --num-cpus="$SLURM_CPUS_PER_TASK")

"${on_nodes[@]}" --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" \
  "${start[@]}" --head --node-ip-address="$head_ip" --port="$port" --include-dashboard=false &
timeout 120 bash -c "until ray status --address=$head_ip:$port &>/dev/null; do sleep 2; done"

others=$((SLURM_JOB_NUM_NODES - 1))
if ((others)); then
  "${on_nodes[@]}" --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" \
    "${start[@]}" --address="$head_ip:$port" &
  sleep 30  # the command itself waits only briefly for nodes to join
fi

sketchpipe "$@" --address "$head_ip:$port" --nodes "$SLURM_JOB_NUM_NODES"
