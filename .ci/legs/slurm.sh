# shellcheck shell=bash
# The scripts of examples/slurm, under a private Slurm of one node.
source .ci/common.sh

((EUID == 0)) || skip "slurmd needs root"
# Slurm and MPI listen on every address, so they get a network with only the loopback one. There,
# all ports are free. Their processes and shared memory end with the namespaces.
isolated=(unshare --net --uts --ipc --pid --mount-proc --kill-child)
refusal=$("${isolated[@]}" true 2>&1) || skip "Slurm cannot have namespaces of its own: $refusal"

install_packages slurm-wlm munge iproute2 jq procps
use_compiler_cache
STREW_TARGET=strew_command scripts/setup mpi -DSTREW_WERROR=ON
STREW_TARGET=strew-pic scripts/setup mpi

work=$(mktemp -d)
clean_up() {
  # Killing the first process of a PID namespace kills all the others.
  for running in $(jobs -pr); do pkill -KILL --parent "$running" || true; done
  wait
  rm -rf "$work"
}
trap clean_up EXIT
# No variable of the caller's may point to another Slurm, or change a job.
"${isolated[@]}" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$work" TMPDIR="$work" \
  LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" bash -euo pipefail .ci/slurm/checks.sh "$work" &
code=0
wait $! || code=$?
((code != 77)) || skip "Slurm did not start; the lines above say why"
((code == 0))
