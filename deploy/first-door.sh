# shellcheck shell=bash disable=SC2154,SC2034
# Part of install.sh: a whole site on one blank board.

CONSOLE_UNIT=/etc/systemd/system/kioskd-console@.service

at_desk() {
    runuser --user "$desk" -- env -C / KIOSKD_FLEET="/home/$desk/fleet" "$release/bin/kioskd" "$@"
}

# The desk belongs to whoever ran sudo, so that their commands and the console share one roster.
choose_desk() {
    desk=${SUDO_USER:-root}
    if [[ $(getent passwd "$desk" | cut -d: -f6) != "/home/$desk" ]]; then
        desk=kioskd-desk
        id "$desk" &>/dev/null || useradd --create-home "$desk"
    fi
    fleet=/home/$desk/fleet
    # One on localhost is what an interrupted run leaves.
    [[ ! -e $fleet ]] || grep -qsx 'host = "localhost"' "$fleet/fleet.toml" ||
        fail "$fleet is already there. To add a door to that site, give its bundle."$'\n'"$USAGE"
}

set_up_desk_and_broker() {
    # The other names are for doors that join later.
    [[ -e $fleet ]] ||
        at_desk fleet init --host localhost --host "$HOSTNAME" --host "$HOSTNAME.local" >/dev/null
    at_desk fleet add-door "$first_door" >/dev/null
    "$DEPLOY/install-broker.sh" "$fleet/broker"
    bundle=$fleet/doors/$first_door.tar.gz
}

# On a Pi, /dev/video0 is often not a camera that OpenCV can read.
choose_camera() {
    local source='' usb=(/dev/v4l/by-id/usb-*-index0)
    local has_pi_camera='from picamera2 import Picamera2
assert any("usb" not in camera["Id"] for camera in Picamera2.global_camera_info())'
    if is_pi && "$release/bin/python" -c "$has_pi_camera" &>/dev/null; then
        source=picamera
    elif ((${#usb[@]})); then
        source=${usb[0]}
    fi
    [[ -z $source ]] || sed -i "s|^# source = \"picamera\"|source = \"$source\"|" "$1"
}

start_console() {
    local program=/home/$desk/.local/bin/kioskd
    runuser --user "$desk" -- mkdir -p "$(dirname "$program")"
    [[ -e $program ]] || runuser --user "$desk" -- ln -sfn /usr/local/bin/kioskd "$program"
    install -m 644 "$DEPLOY/kioskd-console@.service" "$CONSOLE_UNIT"
    systemctl daemon-reload
    systemctl enable --quiet --now "kioskd-console@$desk"
}

console_answers() {
    local attempt
    for ((attempt = 0; attempt < RECOVERY_S; attempt++)); do
        (: </dev/tcp/127.0.0.1/8088) 2>/dev/null && return
        sleep 1
    done
    return 1
}

welcome() {
    local status=0 link
    "$release/bin/kioskd" doctor --door "$first_door" || status=$?
    console_answers || fail "$(journalctl --no-pager --lines 20 --unit "kioskd-console@$desk")
The door runs, but the console does not. Once it does, 'kioskd console invite' prints a link."
    link=$(at_desk console invite)
    cat <<END

The lock and the camera are set in /etc/kioskd/$first_door/kioskd.toml; see docs/install.md.
$fleet holds the keys to the site: keep it private, and back it up.
Sign in with this link, which works once. From another computer, first run:
ssh -L 8088:127.0.0.1:8088 ${SUDO_USER:-root}@$HOSTNAME.local

$link
END
    ((status == 0)) || fail $'\n'"It is all installed, but a check failed: see its fix above."
}
