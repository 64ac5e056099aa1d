#!/bin/bash
# Shows, as a client, that this machine's broker enforces a fleet's ACL: prove-acl.sh FLEET/broker
set -euo pipefail

source=$1
port=$(awk '$1 == "listener" { print $2; exit }' "$source/mosquitto.conf")
own=kioskd/acl.probe/reply
# The authority is checked. The name is not, since the certificate need not say "localhost".
client=(-h 127.0.0.1 -p "$port" -V mqttv5 -q 1 --insecure --cafile "$source/ca.crt"
    --cert "$source/probe.crt" --key "$source/probe.key")

fail() { echo "$*" >&2; exit 1; }
answer_to() { timeout 30 mosquitto_pub "${client[@]}" -t "$1" -m '{}' 2>&1 || echo "(failed)"; }

answer=$(answer_to "$own")
[[ -z $answer ]] || fail "The broker does not let a door speak for itself: $answer"
[[ $(answer_to kioskd/another.door/command) == *"Not authorized"* ]] ||
    fail "The broker lets one door command another."
# Any subscription is reported as granted, so only silence shows that it is not.
status=0
mosquitto_rr "${client[@]}" -t "$own" -e "$own" -m '{}' -W 2 &>/dev/null || status=$?
((status == 27)) || fail "The broker lets a door hear what is not meant for it." # 27: timed out
