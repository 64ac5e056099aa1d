#!/bin/bash
# Installs those of the named Debian packages that are missing: apt-install.sh PACKAGE...
set -euo pipefail

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. If the next step fails, install its equivalents of: $*" >&2
    exit 0
fi

missing=()
for package; do
    status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --option DPkg::Lock::Timeout=300)
((EUID == 0)) || apt=(sudo "${apt[@]}")
# One unreachable source is no reason to stop: the install says if it needed that one.
"${apt[@]}" update || true
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
