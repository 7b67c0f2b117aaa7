#!/bin/bash
# usage: hosts.sh COMMAND [ARGUMENT...]
#
# Runs COMMAND on the host "head" of a private network, from which node1 to node4 accept ssh. Each
# is a network namespace with the interface eth0, and the bridge on head reaches node N by the port
# portN. Nothing can leave this network, and every process in it ends with COMMAND. Needs root.
set -euo pipefail

if [[ $$ != 1 ]]; then
  exec unshare --net --uts --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi

mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
state=/run/cluster
mkdir $state /run/sshd
printf '127.0.0.1 localhost\n10.77.0.254 head\n' >$state/hosts
mount --bind $state/hosts /etc/hosts

hostname head
ip link set lo up
ip link add eth0 up type bridge
ip address add 10.77.0.254/24 dev eth0

ssh-keygen -q -t ed25519 -N '' -f $state/key
echo "node* $(<$state/key.pub)" >$state/known_hosts
cat >$state/sshd_config <<EOF
HostKey $state/key
AuthorizedKeysFile $state/key.pub
KexAlgorithms curve25519-sha256
PasswordAuthentication no
StrictModes no
PidFile none
SetEnv HOME=$state
EOF
cat >$state/ssh_config <<EOF
IdentityFile $state/key
UserKnownHostsFile $state/known_hosts
EOF
export HUBWIRE_SSH="ssh -F $state/ssh_config"

for n in 1 2 3 4; do
  echo "10.77.0.$n node$n" >>$state/hosts
  ip netns add node$n
  ip link add port$n up master eth0 type veth peer eth0 netns node$n
  ip -n node$n address add 10.77.0.$n/24 dev eth0
  ip -n node$n link set eth0 up
  ip -n node$n link set lo up
  touch $state/node$n.uts
  unshare --uts=$state/node$n.uts hostname node$n
  nsenter --net=/run/netns/node$n --uts=$state/node$n.uts /usr/sbin/sshd -f $state/sshd_config
done

# This shell stays process 1, which reaps orphans.
"$@"
