# shellcheck shell=bash

# await SECONDS COMMAND...: fails if the command has not succeeded by then.
await() {
  local end=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < end)) || return 1
    sleep 1
  done
}

node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

# start_slurm FOLDER: only for the first process of new network, mount, UTS and PID namespaces.
start_slurm() {
  local folder=$1 gpu
  mkdir -p "$folder"/{state,spool} || return
  export SLURM_CONF=$folder/slurm.conf
  # With no other address than 127.0.0.1, Slurm's calls of getaddrinfo fail.
  hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo || return
  mount -t tmpfs tmpfs /dev/shm || return

  # The node's processors and GPUs are made up, so that all jobs fit side by side.
  for gpu in {0..3}; do mknod "$folder/gpu$gpu" c 1 3 || return; done
  echo "Name=gpu File=$folder/gpu[0-3]" >"$folder/gres.conf"
  cat >"$SLURM_CONF" <<END
ClusterName=strew
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
# A requeued job waits as long as a credential lasts.
AuthInfo=socket=$folder/munge.socket,cred_expire=10
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
TmpFS=$folder
MailProg=/bin/true
JobCompType=jobcomp/filetxt
JobCompLoc=$folder/ended
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MinJobAge=3600
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=32 ThreadsPerCore=2 Gres=gpu:4
PartitionName=all Nodes=localhost Default=YES
END

  mungekey --create --keyfile="$folder/munge.key" || return
  # --force: it wants its socket in a folder that all users can enter.
  munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munged.pid" --seed-file="$folder/munge.seed" \
    --log-file="$folder/munged.log" 2>"$folder/munged-start.log" || return
  slurmctld -D &>"$folder/slurmctld.log" &
  slurmd -D &>"$folder/slurmd.log" &
  await 30 node_is_idle
}
