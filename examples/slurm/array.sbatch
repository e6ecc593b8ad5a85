#!/bin/bash
# Spreads a deck's independent chains of steps over a job array, with one GPU for each task. The
# array must count from 0 without gaps. Usage: sbatch array.sbatch DECK
#SBATCH --job-name=strew
#SBATCH --array=0-7
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --time=01:00:00

srun strew run "$1" --resume --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
  --junit "shard-$SLURM_ARRAY_TASK_ID.xml"
