#!/bin/bash
# Installs Mosquitto with a fleet's configuration: sudo install-broker.sh FLEET/broker
set -euo pipefail

DEPLOY=$(dirname "$0")
INSTALLED=/etc/mosquitto/conf.d/kioskd.conf
fail() { echo "$*" >&2; exit 1; }

source=${1:?"Usage: sudo $0 FLEET/broker"}
[[ -f $source/mosquitto.conf ]] || fail "'$source' has no mosquitto.conf."
[[ -f $source/probe.crt ]] ||
    fail "'$source' is from an earlier release. Run 'kioskd fleet add-door' for any door to renew it."
((EUID == 0)) || fail "Run this with sudo."

"$DEPLOY/apt-install.sh" mosquitto mosquitto-clients
install -d -o mosquitto -g mosquitto -m 700 /etc/mosquitto/kioskd
install -o mosquitto -g mosquitto -m 600 "$source"/* /etc/mosquitto/kioskd
install -m 644 "$source/mosquitto.conf" "$INSTALLED"
if grep -Eqs '^\s*per_listener_settings\s+true' /etc/mosquitto/{mosquitto,conf.d/*}.conf; then
    # Each listener then needs its own copy. At the top, they would fall to somebody else's.
    awk '/^(allow_anonymous|acl_file) / { rules = rules $0 "\n"; next }
        { print } /^listener / { printf "%s", rules }' "$source/mosquitto.conf" >"$INSTALLED"
fi
systemctl enable --quiet mosquitto
# A reload would leave a revoked door connected.
if systemctl restart mosquitto && "$DEPLOY/prove-acl.sh" "$source"; then
    echo "The broker is running, and keeps each door to its own topics."
    exit
fi

journalctl --no-pager --lines 10 --unit mosquitto >&2
rm "$INSTALLED"
systemctl reset-failed mosquitto
systemctl restart mosquitto || true
fail "kioskd's listeners have been taken out again, so no door can connect. Look in /etc/mosquitto
for another acl_file, a plugin, or a listener on the same port, and run this again."
