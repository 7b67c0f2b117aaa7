#!/bin/bash
# usage: soft_roce.sh COMMAND [ARGUMENT...]
#
# Runs COMMAND as root in an emulated x86-64 machine with two NUMA nodes. Node N has the NIC nicN,
# with the Soft-RoCE device rxeN; the two are connected only to each other. The guest sees this
# host's files read-only, and may write in the working directory. Debian's kernel is downloaded on
# first use, and is not installed.
set -euo pipefail
PATH=$PATH:/usr/sbin

modules=(virtio_pci virtio_net 9pnet_virtio 9p crc32_generic dummy rdma_rxe rdma_ucm ib_uverbs)
checksum=$(cksum <<<"${modules[*]}")
kernel=${XDG_CACHE_HOME:-$HOME/.cache}/hubwire/guest-kernel-${checksum% *}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Stores the kernel's image in $kernel, with the modules that the guest needs in loading order.
fetch_kernel() (
  cd "$scratch"
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download \
    "$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')"
  dpkg-deb --extract ./*.deb unpacked
  version=$(basename unpacked/lib/modules/*)
  depmod --basedir unpacked "$version"
  mkdir -p kernel/modules "$(dirname "$kernel")"
  cp unpacked/boot/vmlinuz-* kernel/image
  number=100
  modprobe --dirname unpacked --set-version "$version" --show-depends --all "${modules[@]}" |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do cp "$module" kernel/modules/$((number++)).ko; done
  mv --no-target-directory kernel "$kernel"
)
[[ -d $kernel ]] || fetch_kernel

root=$scratch/root
mkdir -p "$root"/{bin,host} "$scratch/job"
cp -r "$kernel/modules" "$root"
cp /bin/busybox "$root/bin"
cat >"$root/init" <<'EOF'
#!/bin/busybox sh
/bin/busybox --install /bin
for module in /modules/*; do insmod $module; done
mount_9p() { mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=$3 $1 "$2"; }
mount_9p host /host loose
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
mount -t devtmpfs devtmpfs /host/dev
for directory in /host/dev/shm /host/run; do mkdir -p $directory && mount -t tmpfs tmpfs $directory; done
mkdir /host/run/job
mount_9p job /host/run/job none
mount_9p work "/host$(cat /host/run/job/directory)" mmap
chroot /host /bin/bash /run/job/script >/host/run/job/output 2>&1
echo $? >/host/run/job/status
sync
poweroff -f
EOF
chmod +x "$root/init"
(cd "$root" && find . | cpio --quiet --create --format newc) >"$scratch/initrd"

echo "$PWD" >"$scratch/job/directory"
cat >"$scratch/job/script" <<EOF
set -e
export PATH=/usr/sbin:/usr/bin
hostname guest
ip link set lo up
# Each NIC must accept packets from the other, whose address is also local, and answer ARP only for
# its own address.
echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
for node in 0 1; do
  name=\$(grep -lx 52:54:00:00:00:0\$node /sys/class/net/*/address | cut -d / -f 5)
  ip link set \$name name nic\$node mtu 4200
  ip link set nic\$node up
  ip address add 10.77.1.\$((node + 1))/24 dev nic\$node
  ip neighbour add 10.77.1.\$((2 - node)) lladdr 52:54:00:00:00:0\$((1 - node)) dev nic\$node
  rdma link add rxe\$node type rxe netdev nic\$node
done
chmod a+rw /dev/infiniband/*
# libfabric searches this file for GPU support, which takes seconds under emulation.
mount --bind /dev/null /proc/kallsyms
cd ${PWD@Q}
${*@Q}
EOF

options=(-accel "tcg,thread=multi" -cpu max -m 2G -smp "2,sockets=2" -nic none -display none
  -serial "file:$scratch/console" -no-reboot -kernel "$kernel/image" -initrd "$scratch/initrd"
  -append "console=ttyS0 quiet panic=-1 mitigations=off"
  -virtfs "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
  -virtfs "local,path=${PWD//,/,,},mount_tag=work,security_model=none"
  -virtfs "local,path=$scratch/job,mount_tag=job,security_model=none")
for node in 0 1; do
  options+=(-object "memory-backend-ram,id=m$node,size=1G"
    -numa "node,nodeid=$node,cpus=$node,memdev=m$node"
    -device "pxb,id=bridge$node,bus=pci.0,numa_node=$node,bus_nr=$((16 + 16 * node))"
    -netdev "hubport,id=port$node,hubid=0"
    -device "virtio-net-pci,bus=bridge$node,addr=1,netdev=port$node,romfile=,mac=52:54:00:00:00:0$node")
done
qemu-system-x86_64 "${options[@]}" </dev/null

if [[ ! -s $scratch/job/status ]]; then cat "$scratch/console" >&2 && exit 1; fi
cat "$scratch/job/output"
exit "$(<"$scratch/job/status")"
