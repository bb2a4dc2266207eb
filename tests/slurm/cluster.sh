#!/usr/bin/env bash
# cluster.sh BUILD_DIR COMMAND...: runs a command beside a real Slurm cluster, in an empty folder, and
# exits with its status. The nodes, node1 and node2, are network namespaces that reach nothing but
# each other. The command runs on node1. All ends with it, as it has a PID namespace of its own.
# Slurm, and Prometheus for its promtool, are unpacked in BUILD_DIR/unpacked.
set -euo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
PATH=$PATH:/usr/sbin:/sbin

if [[ $1 != --inside ]]; then
  files=$(realpath "$1")/unpacked/slurm
  "$here/../support/unpack.sh" "$files" slurmctld slurmd slurm-client slurm-wlm-basic-plugins
  "$here/../support/unpack.sh" "${files%/*}/prometheus" prometheus
  enter=(unshare --net --uts --mount --pid --fork --kill-child --mount-proc)
  # Slurm sets each task's groups, which a user namespace does not allow.
  if ((EUID != 0)); then enter=(sudo "${enter[@]}"); fi
  work=$(mktemp -d -t odeon-slurm-XXXXXX)
  trap 'rmdir "$work"' EXIT
  "${enter[@]}" "${BASH_SOURCE[0]}" --inside "$files" "$work" "${@:2}"
  exit
fi
files=$2 work=$3
shift 3

# plug_in NUMBER [PREFIX]...: names a node, and brings up its end of the wire.
plug_in() {
  local number=$1
  shift
  "$@" hostname "node$number"
  "$@" ip link set lo up
  "$@" ip link set wire addrgenmode none
  "$@" ip address add "192.0.2.$number/24" dev wire
  "$@" ip link set wire up
}

make_nodes() {
  touch net2 uts2
  unshare --net=net2 --uts=uts2 true
  ip link add wire type veth peer name wire netns "$work/net2"
  plug_in 1
  plug_in 2 "${on_node2[@]}"
  printf '127.0.0.1 localhost\n192.0.2.1 node1\n192.0.2.2 node2\n' >hosts
  mount --bind hosts /etc/hosts
}

configure() {
  local plugins
  plugins=$(echo "$files"/usr/lib/*/slurm-wlm)
  export LD_LIBRARY_PATH=$plugins SLURM_CONF=$work/slurm.conf PATH=$files/usr/bin:$PATH
  mkdir state node1 node2 job
  echo CgroupPlugin=cgroup/v1 >cgroup.conf
  cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=node1
PluginDir=$plugins
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
StateSaveLocation=$work/state
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/%n.pid
SlurmdSpoolDir=$work/%n
TmpFS=$work/%n
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MessageTimeout=60
NodeName=node[1-2] CPUs=4
PartitionName=all Nodes=ALL Default=YES
END
}

start_daemons() {
  local slurmd=("$files/usr/sbin/slurmd-wlm" -D -d "$files/usr/sbin/slurmstepd-wlm")
  "$files/usr/sbin/slurmctld-wlm" -D -i &>slurmctld.log &
  "${slurmd[@]}" -N node1 &>node1.log &
  "${on_node2[@]}" "${slurmd[@]}" -N node2 &>node2.log &
  until [[ $(sinfo --noheader --states=idle --responding --format=%D 2>/dev/null) == 2 ]]; do
    ((SECONDS < 120)) || return 1
    sleep 0.1
  done
}

mount -t tmpfs none "$work"
cd "$work"
on_node2=(nsenter "--net=$work/net2" "--uts=$work/uts2")
make_nodes
configure
status=0
start_daemons && (cd job && "$@") || status=$?
if ((status != 0)); then tail -n 30 ./*.log >&2; fi
exit "$status"
