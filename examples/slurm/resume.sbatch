#!/bin/bash
# One node, for a deck that takes longer than a job may: sbatch resume.sbatch DECK
# Ten minutes before the end, Slurm's signal stops the run after its step, and the job queues again.
#SBATCH --job-name=strew
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" strew run "$1" --resume
code=$?
if ((code == 75)); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$code"
