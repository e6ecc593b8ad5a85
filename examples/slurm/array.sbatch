#!/bin/bash
# A deck's independent chains over a job array, with one GPU each: sbatch array.sbatch DECK
# The array must count from 0 without gaps.
#SBATCH --job-name=strew
#SBATCH --array=0-7
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --time=01:00:00

srun strew run "$1" --resume --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
  --junit "shard-$SLURM_ARRAY_TASK_ID.xml"
