#!/usr/bin/env bash
# Runs a command in a QEMU guest that has a soft-RoCE device, rxe0, and exits with its status.
# The guest has no network card. It sees /usr, this folder and BUILD_DIR, all read-only.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
limit=${GUEST_TIMEOUT:-600}
modules=(virtio_pci 9pnet_virtio 9p crc32_generic dummy ib_uverbs rdma_ucm rdma_rxe)

fail() {
  printf 'guest.sh: %s\n' "$1" >&2
  exit 125
}

# fetch FOLDER: leaves Debian's kernel, the modules that we load and busybox there.
fetch() {
  local unpacked=$work/unpacked package release module file
  package=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }') || true
  [[ -n $package ]] || fail 'apt knows no linux-image-amd64; run apt-get update'
  (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package" busybox-static) >&2 ||
    fail "cannot download $package and busybox-static; run apt-get update"
  for file in "$work"/*.deb; do dpkg -x "$file" "$unpacked"; done

  release=${package#linux-image-}
  local busybox=$unpacked/bin/busybox tree=$unpacked/lib/modules/$release kept=$work/kept
  "$busybox" depmod -b "$unpacked" "$release"
  mkdir -p "$kept/modules"
  cp "$busybox" "$kept/busybox"
  cp "$unpacked/boot/vmlinuz-$release" "$kept/kernel"
  for module in "${modules[@]}"; do
    # A line of modules.dep lists what a module needs in the reverse of the order to load it in.
    grep "/$module\.ko:" "$tree/modules.dep" | tr -d : | tr ' ' '\n' | tac
  done | awk '!seen[$0]++' | while read -r file; do
    cp "$tree/$file" "$kept/modules"
    basename "$file"
  done >"$kept/modules/order"
  rm -rf "$unpacked" "$work"/*.deb
  mv -T "$kept" "$1"
}

# pack FOLDER COMMAND...: writes the initramfs, with what fetch left in FOLDER.
pack() {
  local root=$work/root name
  mkdir -p "$root"/{dev,etc,proc,sys,tmp,usr}
  cp -r "$1/busybox" "$1/modules" "$root"
  cp "$here/init.sh" "$root/init"
  cp -a /etc/libibverbs.d /etc/ld.so.cache /etc/alternatives "$root/etc"
  echo 'root:x:0:0::/tmp:/bin/sh' >"$root/etc/passwd"
  # The verbs provider looks up localhost, and offers nothing if that fails.
  printf '127.0.0.1 localhost guest\n' >"$root/etc/hosts"
  for name in bin lib lib64 sbin; do ln -s "usr/$name" "$root/$name"; done
  printf '%s\n' "$build" >"$root/build.path"
  printf '%s\n' "$here" >"$root/scripts.path"
  printf '%q ' exec "${@:2}" >"$root/command"
  (cd "$root" && find . | ./busybox cpio -o -H newc -R 0:0 2>/dev/null) >"$work/initramfs"
}

# share TAG FOLDER: QEMU's value of -virtfs, in which a comma is written twice.
share() {
  printf 'local,mount_tag=%s,path=%s,security_model=none,multidevs=remap,readonly=on' \
    "$1" "${2//,/,,}"
}

(($# >= 2)) || fail 'usage: guest.sh BUILD_DIR COMMAND...'
[[ -d $1 ]] || fail "no such folder: $1"
command -v qemu-system-x86_64 >/dev/null || fail 'install qemu-system-x86'
[[ -d /etc/libibverbs.d ]] || fail 'install ibverbs-providers'
build=$(realpath -s "$1")
shift

mkdir -p "$build/guest"
work=$(mktemp -d "$build/guest/run.XXXXXX")
trap 'rm -rf "$work"' EXIT
{
  flock 9
  [[ -d $build/guest/system ]] || fetch "$build/guest/system"
} 9>"$build/guest/lock"
pack "$build/guest/system" "$@"

# QEMU's exit code does not carry the command's, so that comes out of a second serial port.
ended=0
timeout --foreground --kill-after=5 "$limit" qemu-system-x86_64 \
  -accel tcg,thread=multi -cpu max -smp 2 -m 2048 -nodefaults -nic none -display none -no-reboot \
  -serial stdio -serial "file:$work/status" \
  -kernel "$build/guest/system/kernel" -initrd "$work/initramfs" \
  -append 'console=ttyS0 loglevel=0 panic=-1 mitigations=off' \
  -virtfs "$(share usr /usr)" -virtfs "$(share build "$build")" -virtfs "$(share scripts "$here")" \
  </dev/null || ended=$?
((ended != 124 && ended != 137)) || fail "the guest was stopped after $limit s (see GUEST_TIMEOUT)"
((ended == 0)) || fail "QEMU exited with $ended"
status=$(tr -dc 0-9 <"$work/status")
[[ -n $status ]] || fail 'the guest ended before the command did'
exit "$status"
