#!/bin/bash
# One node, for a run that takes longer than a job may. Usage: sbatch resume.sbatch OUTPUT COMMAND...
# For example: sbatch resume.sbatch result.h5 strew run deck.toml
# With just a DECK, it runs that with the deck's own output.
# Ten minutes before the end, Slurm's signal stops the run after its step, and the job queues again.
# It also does if that step is cut off at the time limit.
#SBATCH --job-name=strew
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --threads-per-core=1
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append

: "${1:?usage: sbatch resume.sbatch OUTPUT COMMAND...}"
command=("${@:2}" --output "$1")
(($# > 1)) || command=(strew run "$1")
state=$1.resume
most_requeues=${STREW_MAX_REQUEUES:-20}

# A deck's finished steps and stopped loops, and the time of an application's checkpoint.
progress() {
  grep -so -e '"fingerprint":[0-9]*' -e '"stops":[^"]*' "$state/journal" | sort -u | wc -l
  stat --format=%y "$state/checkpoint.h5" 2>/dev/null
}
is_out_of_time() { [[ $(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%r) == TimeLimit ]]; }
give_up() { echo "not requeued, because $*" >&2; exit "$code"; }

progress_before=$(progress)
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
# The time limit and scancel both send SIGTERM, and soon SIGKILL. A trap ends `wait` at once.
trap : TERM
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "${command[@]}" --resume &
wait $!
code=$?
trap '' TERM

((code != 0)) || exit 0
((code == 75)) || is_out_of_time || exit "$code"
if [[ -d $state && $(progress) == "$progress_before" ]]; then
  give_up "this job finished no step; the next one needs a longer --time"
fi
((${SLURM_RESTART_COUNT:-0} < most_requeues)) || give_up "STREW_MAX_REQUEUES is $most_requeues"
# scancel can cause exit code 75 too. `Incomplete` leaves alone a job that is cancelled or timed out.
scontrol requeue Incomplete "$SLURM_JOB_ID"
if is_out_of_time; then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$code"
