#!/bin/bash
# Tensors split by rows over several nodes, with a strew built for MPI: sbatch mpi.sbatch DECK
# Fifteen minutes before the end, Slurm's signal stops the run with exit code 75. Submit it again.
#SBATCH --job-name=strew
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=32
#SBATCH --threads-per-core=1
#SBATCH --time=02:00:00
#SBATCH --signal=USR1@900

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OMP_PROC_BIND=spread OMP_PLACES=cores
# Open MPI needs pmix. `srun --mpi=list` shows the others. Without
# --kill-on-bad-exit, the ranks would wait for one that has crashed until the time is up.
srun --kill-on-bad-exit --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  strew run "${1:?usage: sbatch mpi.sbatch DECK}" --resume --report report.json
