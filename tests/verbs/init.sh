#!/busybox sh
# shellcheck shell=dash
# The first process of the guest that guest.sh boots. If it fails, the kernel panics and QEMU ends.
set -eu

mount_share() {
  /busybox mkdir -p "$2"
  /busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose "$1" "$2"
}

/busybox mount -t proc proc /proc
/busybox mount -t sysfs sysfs /sys
/busybox mount -t devtmpfs dev /dev
/busybox mkdir /dev/shm
/busybox ln -s /proc/self/fd /dev/fd
/busybox stty -onlcr
while read -r module; do /busybox insmod "/modules/$module"; done </modules/order
mount_share usr /usr
mount_share scripts "$(/busybox cat /scripts.path)"
mount_share build "$(/busybox cat /build.path)"

export PATH=/usr/bin:/usr/sbin HOME=/tmp
/busybox hostname guest
/busybox ip link set lo up
/busybox ip link add ib0 type dummy
/busybox ip link set ib0 mtu 9000 up
# From a range that is kept for documentation.
/busybox ip address add 192.0.2.1/24 dev ib0
/usr/bin/rdma link add rxe0 type rxe netdev ib0

# Without CAP_IPC_LOCK, so that a lower ulimit -l binds as it does for a user.
# Through a pipe, so that programs do not take their output for a terminal.
cd /tmp
{
  status=0
  /usr/bin/setpriv --bounding-set -ipc_lock \
    /usr/bin/bash -c 'ulimit -l unlimited && source /command' </dev/null 2>&1 || status=$?
  echo "$status" >/dev/ttyS1
} | /busybox cat
# Changing a setting waits until the console has sent all.
/busybox stty -onlcr
/busybox reboot -f
