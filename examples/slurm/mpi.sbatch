#!/bin/bash
# Tensors split by rows over several nodes, with a strew built for MPI: sbatch mpi.sbatch DECK
# After exit code 75, submit it again.
#SBATCH --job-name=strew
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=32
#SBATCH --time=02:00:00

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OMP_PROC_BIND=spread OMP_PLACES=cores
mpirun --map-by "slot:PE=$SLURM_CPUS_PER_TASK" -x OMP_NUM_THREADS -x OMP_PROC_BIND -x OMP_PLACES \
  strew run "$1" --resume --time-limit 1:45:00 --report report.json
