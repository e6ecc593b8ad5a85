# shellcheck shell=bash
# The checks of the leg `slurm`, inside its namespaces. Each has a folder, and all run side by side.
# Exit code 77 means that Slurm did not start.
source .ci/common.sh
source .ci/slurm/cluster.sh

(($$ == 1)) || die "run this with: .ci/run slurm"
work=$1
scripts=$PWD/examples/slurm
inputs=$PWD/inputs/quickstart.h5
export REAL_STREW=$PWD/build/mpi/bin/strew OMP_WAIT_POLICY=passive OMPI_MCA_mpi_yield_when_idle=1
strew() { OMP_NUM_THREADS=1 "$REAL_STREW" "$@"; }

start_slurm "$work/slurm" || { tail -n 5 "$work"/slurm/*.log || true; exit 77; }
sinfo --version
mkdir "$work/bin"
ln -s "$PWD/.ci/slurm/held.sh" "$work/bin/strew"
PATH=$work/bin:$PATH
cd "$work" || exit

# Three chains of sums, each step on top of the last. They print more than a pipe holds.
steps=600
{
  echo 'output = "out.h5"'
  for ((i = 0; i < steps; ++i)); do
    input="\"s$((i - 3))\""
    ((i >= 3)) || input="{ shape = [64, 2], dtype = \"float64\", fill = $i }"
    printf '[[step]]\nname = "s%s"\nop = "index_reduce"\ninput = %s\n' $i "$input"
    printf 'index = "%s:/cells"\nsrc = "%s:/particles"\n' "$inputs" "$inputs"
  done
} >deck.toml
strew run deck.toml --output golden.h5 >/dev/null

# submit SCRIPT 'SBATCH_FLAG...' ARGUMENT...: sets `job`.
submit() {
  local flags
  read -ra flags <<<"$2"
  job=$(sbatch --parsable --output=log --open-mode=append "${flags[@]}" "$scripts/$1.sbatch" "${@:3}")
}
submit_resume() {
  submit resume "--cpus-per-task=2 $1" out.h5 strew run ../deck.toml --report report.json "${@:2}"
}
submit_mpi() { submit mpi "--nodes=1 --ntasks-per-node=3 --cpus-per-task=2 $1" ../deck.toml; }
one_minute="--time=1 --signal=USR1@20"

expect() { [[ $2 == "$3" ]] || die "$1: expected '$3', but got '$2'"; }
expect_in() { grep -qF "$2" "$1" || die "$1 lacks '$2'"; }
expect_soon() { await 150 "$@" || die "waited in vain for: $*"; }
expect_same_bits() { strew diff out.h5 ../golden.h5; }
expect_resumed() {
  expect "some steps were resumed and some not" "$(jq -c '[.steps[].resumed] | unique' report.json)" '[false,true]'
}
field() { scontrol --oneliner show job "$job" | grep -oP " $1=\K\S+" | sort -u | xargs; }
has_started() { [[ $(field JobState) != PENDING ]]; }
is_over() { local queued; queued=$(squeue --noheader --jobs="$job") && [[ -z $queued ]]; }
is_over_or_requeued() { is_over || (($(field Restarts) > $1)); }
# expect_end STATE REQUEUES [EXIT_CODE]
expect_end() {
  expect_soon is_over_or_requeued "$2"
  expect "the state and the requeues" "$(field JobState) $(field Restarts)" "$1 $2"
  (($# < 3)) || expect "the exit code" "$(field ExitCode)" "$3:0"
}
# With two threads to a core, N whole cores are 2 N of Slurm's processors.
expect_cores() { expect "the job's processors" "$(field NumCPUs)" $((2 * $1)); }

check_array() {
  submit array --array=0-2 ../deck.toml
  expect_end COMPLETED 0
  expect "tasks with one GPU" "$(grep -c 'gpus=[0-3]$' tasks)" 3
  rm out.1-of-3.h5
  submit array --array=1 ../deck.toml 3
  expect_end COMPLETED 0
  for shard in 0 1 2; do
    expect "steps of shard $shard" "$(grep -c '<testcase' "shard-$shard.xml")" $((steps / 3))
    strew run ../deck.toml --shard "$shard/3" --output plain.h5 --expect "out.$shard-of-3.h5" >/dev/null
  done
}

check_mpi() {
  touch hold
  submit_mpi --time=16 # a minute until the script's own warning
  expect_soon has_started
  expect_cores 6
  expect_soon test -e warned
  expect "tasks with two threads" "$(grep -c '^threads=2 ' tasks)" 3
  rm hold
  expect_end FAILED 0 75
  submit_mpi ""
  expect_end COMPLETED 0
  expect "the ranks of the run and of its steps" "$(jq -c '[.ranks, .steps[].ranks] | unique' report.json)" '[3]'
  expect_resumed
  expect_same_bits
}

check_step_ends_after_the_warning() {
  touch hold
  submit_resume --time=11 # a minute until the script's own warning
  expect_soon test -e warned
  expect_cores 2
  rm hold
  expect_end COMPLETED 1
  expect_in log "stopped early by SIGUSR1"
  expect_resumed
  expect_same_bits
}

check_step_outlasts_the_warning() {
  touch hold
  submit_resume "$one_minute"
  expect_soon test -e warned
  expect_soon is_over_or_requeued 0
  rm hold
  expect_end COMPLETED 1
  expect_in log "DUE TO TIME LIMIT"
  expect_resumed
  expect_same_bits
}

check_job_that_finishes_no_step() {
  # All steps but the last are finished, and fill the pipe while they are restored.
  strew run ../deck.toml --set "s$((steps - 1)).index=$inputs:/missing" &>/dev/null || true
  touch hold
  submit_resume "$one_minute"
  expect_end TIMEOUT 0
  expect_in log "finished no step"
}

check_most_requeues() {
  STREW_MAX_REQUEUES=2 submit_resume "" --time-limit 0
  expect_end FAILED 2 75
  expect_in log "resuming: 2 of"
}

check_deck_alone() {
  submit resume --cpus-per-task=2 ../deck.toml
  expect_end COMPLETED 0
  expect_same_bits
}

check_application() {
  local pic=("$REAL_STREW-pic" --particles 1000 --steps 3)
  OMP_NUM_THREADS=1 "${pic[@]}" --output plain.h5
  submit resume --cpus-per-task=2 out.h5 "${pic[@]}" --time-limit 0
  expect_end COMPLETED 2
  expect_in log "resuming after step 2"
  strew diff out.h5 plain.h5
}

check_failing_deck() {
  submit_resume "" --set "s9.index=$inputs:/missing"
  expect_end FAILED 0 3
}

check_cancelled_in_a_step() {
  touch hold
  submit_resume ""
  expect_soon grep -qs fingerprint out.h5.resume/journal
  scancel "$job"
  expect_end CANCELLED 0
}

# The narrowest case: the run has stopped with 75, and scancel comes just before the requeue.
check_cancelled_after_a_stop() {
  mkdir bin
  cat >bin/scontrol <<'END'
#!/bin/bash
[[ $1 != requeue ]] || scancel "$SLURM_JOB_ID"
exec /usr/bin/scontrol "$@"
END
  chmod +x bin/scontrol
  PATH=$PWD/bin:$PATH submit_resume "" --time-limit 0
  expect_end CANCELLED 0
}

declare -A running
for check in $(compgen -A function check_); do
  mkdir "$check"
  (cd "$check" && exec &>checked; "$check") &
  running[$check]=$!
done
code=0
for check in $(compgen -A function check_); do
  if wait "${running[$check]}"; then
    echo "passed: $check"
  else
    echo "FAILED: $check"
    tail -n 12 "$check"/{checked,log} || true
    code=1
  fi
done
((code == 0)) || { tail -n 30 slurm/slurm{ctld,d}.log; exit 1; }
