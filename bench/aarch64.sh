#!/bin/sh
# Run the detector and matcher on an emulated Raspberry Pi 4 processor, and compare the decisions
# with this machine's. Needs root, qemu-user and debootstrap. It says nothing about speed.
set -eu
cd "$(dirname "$0")/.."
work=${1:?Name a scratch folder}
root=$work/root

if [ ! -d "$work/packages" ]; then
    debootstrap --foreign --arch=arm64 --variant=minbase --include=python3,libstdc++6,libgomp1 \
        bookworm "$root"
    for package in "$root"/var/cache/apt/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
    done
    .venv/bin/pip install --target "$work/packages" --python-version 3.11 --only-binary=:all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 .
fi

.venv/bin/python -m bench.decisions >"$work/native.txt"
PYTHONPATH=$work/packages NUMBA_CACHE_DIR=$work/cache NUMBA_CPU_NAME=cortex-a72 \
    NUMBA_CPU_FEATURES='' qemu-aarch64 -cpu cortex-a72 -L "$root" "$root/usr/bin/python3.11" \
    -m bench.decisions >"$work/aarch64.txt"
diff "$work/native.txt" "$work/aarch64.txt"
echo "All $(wc -l <"$work/native.txt") decisions are the same."
