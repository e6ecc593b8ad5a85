#!/bin/bash
# Spreads a deck's independent chains of steps over a job array, with one GPU for each task.
# Usage: sbatch array.sbatch DECK [SHARDS]
# Without SHARDS, the array must count from 0 without gaps. To run two of eight shards again:
#   sbatch --array=3,5 array.sbatch DECK 8
#SBATCH --job-name=strew
#SBATCH --array=0-7
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --time=01:00:00

deck=${1:?usage: sbatch array.sbatch DECK [SHARDS]}
shards=${2:-$SLURM_ARRAY_TASK_COUNT}
srun strew run "$deck" --resume --shard "$SLURM_ARRAY_TASK_ID/$shards" \
  --junit "shard-$SLURM_ARRAY_TASK_ID.xml"
