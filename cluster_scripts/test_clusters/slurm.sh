#!/bin/bash
# usage: slurm.sh COMMAND [ARGUMENT...]
#
# Runs COMMAND in the network of hosts.sh, with a Slurm whose nodes are node1 and node2. Needs root.
set -euo pipefail

state=/run/cluster
if [[ ! -d $state ]]; then exec "$(dirname "$0")/hosts.sh" "$0" "$@"; fi

mungekey --create --keyfile $state/munge.key
munged --force --key-file $state/munge.key --socket $state/munge.socket \
  --pid-file $state/munge.pid --log-file $state/munge.log --seed-file $state/munge.seed

export SLURM_CONF=$state/slurm.conf
cat >$SLURM_CONF <<EOF
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/slurmctld
SlurmctldLogFile=$state/slurmctld.log
SlurmdSpoolDir=$state/slurmd-%n
SlurmdPidFile=$state/slurmd-%n.pid
SlurmdLogFile=$state/slurmd-%n.log
TmpFS=$state/tmp-%n
# The default plug-ins need cgroups.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
# More CPUs than the machine may have, or jobs would stay pending.
SlurmdParameters=config_overrides
NodeName=node[1-2] CPUs=8
PartitionName=all Nodes=ALL Default=YES
EOF

slurmctld
for node in node1 node2; do
  mkdir $state/tmp-$node
  nsenter --net=/run/netns/$node --uts=$state/$node.uts slurmd -N $node
done
until [[ $(sinfo --noheader --format %t) == idle ]]; do
  if ((SECONDS > 30)); then tail $state/*.log >&2 && exit 1; fi
  sleep 0.1
done
exec "$@"
