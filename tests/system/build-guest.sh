#!/bin/bash
# Builds the guest that the system tests boot: build-guest.sh RELEASE FOLDER WHEELS
# FOLDER/root stays, for compiling in. Needs root, and its own mount namespace.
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
    qemu-guest-agent v4l-utils mosquitto mosquitto-clients python3 python3-pip sudo ansible-core
# Left in apt's cache for the installer, which has no network.
apt_install --download-only python3-systemd
rm "$root/usr/sbin/policy-rc.d"

# Debian's kernels come without the GPIO simulator, so it is built from their source.
kernel=$(basename "$root"/lib/modules/*)
install -m 755 "$(dirname "$0")/build-gpio-sim.sh" "$root/tmp"
inside /tmp/build-gpio-sim.sh "$kernel"

# Byte-compiling these under emulation would take longer than all the tests.
cp -R "$wheels" "$root/wheels"
printf '[global]\nno-index = true\nfind-links = /mnt/wheels\n' >"$root/etc/pip.conf"
inside env -i sh -c 'pip install --break-system-packages --ignore-installed --no-deps /wheels/*.whl'
rm -r "$root/wheels"
packages=$(echo "$root"/usr/local/lib/python3*/dist-packages)
cp "$(dirname "$0")/seeded_cache.py" "$packages"
echo 'import os; os.environ.update(NUMBA_CPU_NAME="generic",' \
    'NUMBA_CACHE_LOCATOR_CLASSES="seeded_cache.OfTheDoor,seeded_cache.OfAUser")' >"$packages/numba.pth"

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
mke2fs -q -t ext4 -d "$root" "$folder/disk.partial" 5G
mv "$folder/disk.partial" "$folder/disk.img"
