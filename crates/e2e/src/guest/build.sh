#!/bin/bash
# Puts the guest together from Debian's packages, in the current folder, which holds `init` and `dhcp`.
# Leaves disk.qcow2, vmlinux and initrd there. Needs no root.
set -euo pipefail

kernel_args=$1

# Unpacks the kernel that a metapackage stands for into the folder $1, with the drivers that a guest could want.
unpack_kernel() {
    local package
    package=$(apt-cache depends "$2" | sed -n 's/.*Depends: \(linux-image-.*\)/\1/p' | head -n 1)
    mkdir "$1"
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${package:?apt does not know $2; run apt-get update}"
    dpkg-deb --fsys-tarfile "$package"_*.deb |
        tar -x -C "$1" --wildcards --exclude '*/sound/*' --exclude '*/gpu/*' --exclude '*/wireless/*' '*/vmlinuz-*' '*.ko*'
    rm "$package"_*.deb
}

# Copies a module of the kernel in $1 into the initial file system, and lists it in $2 after those that it needs.
add_module() {
    local file needed copy=root/modules/$3.ko
    [ ! -e "$copy" ] || return 0
    file=$(find "$1" -name "${3//[-_]/[-_]}.ko*" -print -quit)
    # Built in, or not offered.
    [ -n "$file" ] || return 0
    xz --decompress --force --stdout "$file" >"$copy"
    for needed in $(tr '\0' '\n' <"$copy" | sed -n 's/^depends=//p' | tr , ' '); do
        add_module "$1" "$2" "$needed"
    done
    echo "$3" >>"root/modules/$2"
}

# Prints an initial file system for the kernel in $1, with the further modules named after that. It is not compressed,
# since an emulator is slow to undo that.
initrd() {
    local applet module
    rm -rf root
    mkdir -p root/{bin,dev,etc,mnt,modules,proc,seed,sys,tmp,www}
    install /bin/busybox root/bin
    install init root
    install dhcp root/etc
    for applet in $(/bin/busybox --list | grep -vx busybox); do ln -s busybox "root/bin/$applet"; done
    for module in virtio_pci virtio_blk virtio_net virtio_rng isofs button evdev "${@:2}"; do
        add_module "$1" always "$module"
    done
    for module in virtio_scsi sd_mod sr_mod; do add_module "$1" scsi "$module"; done
    (cd root && find . | /bin/busybox cpio -o -H newc -R 0:0 2>/dev/null)
}

# Prints the 32-bit number at offset $2 of the file $1.
number_at() {
    od -An -tu4 -j "$2" -N 4 "$1"
}

# The cloud kernel unpacks itself quickly, which suits the disk.
unpack_kernel cloud linux-image-cloud-amd64
initrd cloud >disk-initrd
printf 'default guest\nlabel guest\nlinux kernel\ninitrd initrd\nappend %s\n' "$kernel_args" >syslinux.cfg
mformat -C -i disk.img -t 48 -h 16 -s 63 -c 32 ::
mcopy -i disk.img cloud/boot/vmlinuz-* ::kernel
mcopy -i disk.img disk-initrd ::initrd
mcopy -i disk.img syslinux.cfg ::
syslinux disk.img
qemu-img convert -f raw -O qcow2 disk.img disk.qcow2

# Only the general kernel drives SATA. It unpacks itself slowly, so QEMU gets the ELF file from inside it.
unpack_kernel general linux-image-amd64
initrd general ahci sd_mod sr_mod i6300esb >initrd
packed=$(echo general/boot/vmlinuz-*)
setup_sectors=$(($(number_at "$packed" 0x1f1) & 255))
payload=$(((setup_sectors + 1) * 512 + $(number_at "$packed" 0x248)))
xz --decompress --single-stream < <(tail -c +$((payload + 1)) "$packed") >vmlinux

rm -r cloud general root disk.img disk-initrd syslinux.cfg
