#!/bin/bash
# Builds the guest that the system tests boot: build-guest.sh RELEASE FOLDER WHEELS
# Needs root, and its own mount namespace (the tests call it through `unshare`).
set -euo pipefail

release=$1
folder=$2
wheels=$3
root=$folder/root

inside() { DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 PATH=/usr/sbin:/usr/bin chroot "$root" "$@"; }
apt_install() { inside apt-get install --yes --quiet --no-install-recommends "$@"; }

rm -rf "$root"
debootstrap --variant=minbase "$release" "$root"
mount -t proc proc "$root/proc"
printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d"
inside apt-get update
apt_install systemd systemd-sysv udev dbus kmod linux-image-amd64 tiny-initramfs tzdata \
    qemu-guest-agent v4l-utils mosquitto python3 python3-pip sudo ansible-core
# Left in apt's cache for the installer, which has no network.
apt_install --download-only python3-systemd
rm "$root/usr/sbin/policy-rc.d"

# Byte-compiling these under emulation would take longer than all the tests.
cp -R "$wheels" "$root/wheels"
printf '[global]\nno-index = true\nfind-links = /wheels\n' >"$root/etc/pip.conf"
inside env -i pip install --break-system-packages --ignore-installed \
    numba opencv-python-headless pillow pydantic rich aiohttp

kernel=$(basename "$root"/lib/modules/*)
inside mktirfs -o /boot/mini.img -m no -M no \
    --include-modules=virtio_pci,virtio_blk,crc32c_generic,ext4 "$kernel"
cat >"$root/etc/fstab" <<FSTAB
/dev/vda / ext4 defaults 0 0
share /mnt 9p trans=virtio,version=9p2000.L 0 0
FSTAB
echo door >"$root/etc/hostname"
echo '127.0.0.1 localhost door' >"$root/etc/hosts"
: >"$root/etc/resolv.conf"
umount "$root/proc"

cp "$root/boot/vmlinuz-$kernel" "$folder/vmlinuz"
cp "$root/boot/mini.img" "$folder/initrd.img"
mke2fs -q -t ext4 -d "$root" "$folder/disk.partial" 4G
mv "$folder/disk.partial" "$folder/disk.img"
rm -r "$root"
