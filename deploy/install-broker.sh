#!/bin/bash
# Installs Mosquitto with a fleet's configuration: sudo install-broker.sh FLEET/broker
set -euo pipefail

source=${1:?"Usage: sudo $0 FLEET/broker"}
[[ -f $source/mosquitto.conf ]] || { echo "'$source' has no mosquitto.conf." >&2; exit 1; }
((EUID == 0)) || { echo "Run this with sudo." >&2; exit 1; }

"$(dirname "$0")/apt-install.sh" mosquitto
install -d -o mosquitto -g mosquitto -m 700 /etc/mosquitto/kioskd
install -o mosquitto -g mosquitto -m 600 "$source"/* /etc/mosquitto/kioskd
install -m 644 "$source/mosquitto.conf" /etc/mosquitto/conf.d/kioskd.conf
systemctl enable --quiet mosquitto
# A reload would leave a revoked door connected.
systemctl restart mosquitto
echo "The broker is running."
