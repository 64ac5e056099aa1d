#!/bin/bash
# Takes a Pi OS or Debian machine to a running door, or upgrades the doors that it has.
set -euo pipefail
shopt -s nullglob
umask 022

USAGE="Usage: sudo $0 [BUNDLE.tar.gz [--new-authority] | --door=NAME] [WHEEL.whl]
  BUNDLE  made by 'kioskd fleet add-door'. Without one, a board that has doors is upgraded, and a
          blank one becomes a whole site: desk, broker, console and one door
  NAME    of that first door; by default front
  WHEEL   the version to install; by default this checkout
  --new-authority  the bundle is from 'kioskd fleet recover', or from another site"
DEPLOY=$(dirname "$(realpath "$0")")
OPT=/opt/kioskd
UNIT=/etc/systemd/system/kioskd@.service
STATE=/var/lib/kioskd
CACHE=/var/cache/kioskd
BOOT_CONFIG=/boot/firmware/config.txt
GPIO_RULE=/etc/udev/rules.d/60-kioskd-gpio.rules
CREDENTIALS=(ca.crt door.crt door.key trusted-keys.json)
SETTLE_S=20 # longer than the unit's watchdog
RECOVERY_S=40

fail() { echo "$*" >&2; exit 1; }
is_pi() { grep -qs 'Raspberry Pi' /proc/device-tree/model; }
# shellcheck source=deploy/first-door.sh
source "$DEPLOY/first-door.sh"

read_arguments() {
    bundle='' source=$(dirname "$DEPLOY")
    first_door='' new_authority=''
    for argument; do
        [[ $argument == --door=* ]] && first_door=${argument#*=} && continue
        [[ $argument == --new-authority ]] && new_authority=yes && continue
        [[ -f $argument ]] || fail "There is no file '$argument'."$'\n'"$USAGE"
        if [[ $argument == *.whl ]]; then source=$(realpath "$argument"); else bundle=$argument; fi
    done
    if [[ $bundle || -d /etc/kioskd ]]; then
        [[ -z $first_door ]] || fail "$USAGE"
    else
        first_door=${first_door:-front}
    fi
    ((EUID == 0)) || fail "Run this with sudo."
    [[ $(getconf LONG_BIT) == 64 ]] || fail "kioskd needs a 64-bit operating system."
    [[ -d /run/systemd/system ]] || fail "kioskd's service needs systemd."
}

unpack_bundle() {
    mkdir "$work/bundle"
    tar -xf "$bundle" -C "$work/bundle" --no-same-owner || fail "'$bundle' is not a door's bundle."
    door=$(ls "$work/bundle")
    for file in kioskd.toml "${CREDENTIALS[@]}"; do
        [[ -f $work/bundle/$door/$file ]] || fail "'$bundle' is not a door's bundle: no $file."
    done
}

# A door that starts under another authority retires its present keys for good, which no rollback
# undoes. So it must be asked for, and is too early while the old broker still lets the door in.
refuse_other_authority() {
    [[ -d /etc/kioskd/$door ]] || return 0
    cmp -s {"$work/bundle",/etc/kioskd}"/$door/ca.crt" && return
    local refusal="'$bundle' is from another authority than $door has, so nothing was changed."
    [[ $new_authority ]] || fail "$refusal
After 'fleet recover', or to move the door to another site, add --new-authority."
    if is_working "kioskd@$door"; then
        fail "$refusal
Its old broker still serves it. Run install-broker.sh first, or stop kioskd@$door."
    fi
}

# Only Raspberry Pi OS's archive has it; plain Debian's does not.
install_picamera() {
    if apt-cache show python3-picamera2 &>/dev/null || grep -rqs raspberrypi /etc/apt/sources.list*; then
        "$DEPLOY/apt-install.sh" python3-picamera2
    else
        echo "This system has no python3-picamera2, so use a USB or network camera."
    fi
}

# Plain Debian leaves the pins to root.
share_pins() {
    getent group gpio >/dev/null || groupadd --system gpio
    mkdir -p "$(dirname "$GPIO_RULE")"
    echo 'SUBSYSTEM=="gpio", KERNEL=="gpiochip*", GROUP="gpio", MODE="0660"' >"$GPIO_RULE"
    udevadm control --reload
    udevadm trigger --settle --subsystem-match=gpio
}

prepare_machine() {
    "$DEPLOY/apt-install.sh" python3-pip python3-systemd
    local chips=(/dev/gpiochip*)
    if is_pi || ((${#chips[@]})); then share_pins; fi
    if is_pi; then
        install_picamera
        if [[ ! -f $BOOT_CONFIG ]]; then
            echo "There is no $BOOT_CONFIG. Set dtparam=strict_gpiod wherever this system keeps it."
        elif ! grep -q '^dtparam=strict_gpiod' "$BOOT_CONFIG"; then
            # An empty dtoverlay= ends the last overlay, which would take the parameter as its own.
            printf '\n[all]\ndtoverlay=\ndtparam=strict_gpiod\n' >>"$BOOT_CONFIG"
            echo "Reboot once, so that the kernel releases the lock's pin if kioskd is killed."
        fi
    fi
    id kioskd &>/dev/null || useradd --system --home-dir "$STATE" --shell /usr/sbin/nologin kioskd
    for group in video gpio input dialout; do
        if getent group "$group" >/dev/null; then usermod --append --groups "$group" kioskd; fi
    done
}

# A release is a venv of its own, named after its contents, and is built while the door still runs.
build_release() {
    /usr/bin/python3 -m pip wheel --quiet --no-deps --wheel-dir "$work/wheel" "$source"
    local wheel=("$work"/wheel/*.whl) packages
    release=$OPT/releases/$({ cat "${wheel[0]}"; /usr/bin/python3 -V; } | sha256sum | cut -c -12)
    [[ -e $release/complete ]] && return

    rm -rf "$release"
    mkdir -p "$release"
    # Hard links spare the card 400 MB of unchanged libraries. pip replaces files, never edits them.
    [[ $previous ]] && cp -al "$previous/lib" "$release/"
    # The system's packages supply pip, systemd and libcamera.
    /usr/bin/python3 -m venv --system-site-packages --without-pip "$release"
    packages=("${wheel[0]}[gpio,osdp]")
    # Bookworm's own simplejpeg, which picamera2 imports, cannot load beside numpy 2.
    is_pi && packages+=('simplejpeg>=1.9')
    # OpenCV's plain wheel, which 0.1.0 brought, owns the same files as the contrib one.
    [[ $previous ]] && "$release/bin/python" -m pip uninstall -qq --yes kioskd opencv-python-headless
    "$release/bin/python" -m pip install --quiet --upgrade --upgrade-strategy eager "${packages[@]}"
    install -d -o kioskd -g kioskd "$CACHE"
    NUMBA_CACHE_DIR=$CACHE runuser --user kioskd -- env -C / nice "$release/bin/kioskd" compile ||
        fail "This release does not run here, so nothing was changed."
    sync --file-system "$release"
    touch "$release/complete"
}

stage_settings() {
    mkdir -m 700 "$work/etc"
    [[ -d /etc/kioskd ]] && cp -a /etc/kioskd/. "$work/etc"
    if [[ $bundle ]]; then
        install -d -m 700 "$work/etc/$door"
        # kioskd.toml holds this door's wiring by now, so only the first bundle supplies it.
        [[ -e $work/etc/$door/kioskd.toml ]] || CREDENTIALS+=(kioskd.toml)
        [[ $first_door ]] && choose_camera "$work/bundle/$door/kioskd.toml"
        (cd "$work/bundle/$door" && install -m 600 "${CREDENTIALS[@]}" "$work/etc/$door")
    fi
    services=()
    for folder in "$work"/etc/*/; do services+=("kioskd@$(basename "$folder")"); done
}

is_current() {
    [[ $release == "$previous" ]] && cmp -s "$DEPLOY/kioskd@.service" "$UNIT" &&
        diff -r "$work/etc" /etc/kioskd &>/dev/null &&
        [[ $(systemctl is-active "${services[@]}" | sort -u) == active ]]
}

activate() { # RELEASE UNIT_FILE SETTINGS_FOLDER
    ln -sfn "$1" "$OPT/next"
    mv -T "$OPT/next" "$OPT/current"
    ln -sfn "$OPT/current/bin/kioskd" /usr/local/bin/kioskd
    install -m 644 "$2" "$UNIT"
    cp -aT "$3" /etc/kioskd
    systemctl daemon-reload
}

comes_up() {
    local started
    systemctl restart "${services[@]}" || return
    started=$(systemctl show --property InvocationID,ActiveState "${services[@]}")
    sleep "$SETTLE_S"
    [[ $(systemctl show --property InvocationID,ActiveState "${services[@]}") == "$started" ]]
}

is_working() { [[ $(systemctl show --value --property StatusText "$1") == Working. ]]; }

# A release can start, and yet have lost the camera or the broker.
still_works() {
    local service attempt
    for service in "${working[@]}"; do
        for ((attempt = 0; attempt < RECOVERY_S; attempt++)); do
            is_working "$service" && continue 2
            sleep 1
        done
        return 1
    done
}

remember_previous() {
    for service in "${services[@]}"; do
        if is_working "$service"; then working+=("$service"); fi
    done
    mkdir "$work/before"
    cp -a "$UNIT" "$work/before/unit"
    cp -a /etc/kioskd "$work/before/etc"
    systemctl stop "${services[@]}"
    cp -a "$STATE" "$work/before/state" && return
    rm -r "$work/before"
    systemctl start "${services[@]}"
    fail "The doors' data could not be copied, so nothing was changed."
}

roll_back() {
    systemctl stop "${services[@]}"
    if [[ $bundle && ! -d $work/before/etc/$door ]]; then
        rm -r "/etc/kioskd/$door"
        mapfile -t services < <(printf '%s\n' "${services[@]}" | grep -vxF "kioskd@$door")
    fi
    activate "$previous" "$work/before/unit" "$work/before/etc"
    # Today's data comes first, as it may hold a new revocation. But the release that failed may
    # have migrated it beyond the old one's reach.
    comes_up && return
    systemctl stop "${services[@]}"
    find "$STATE" -mindepth 1 -delete
    cp -aT "$work/before/state" "$STATE"
    comes_up
}

# A desk on this board runs from the release that is about to go, and may have new certificates.
restart_desk() {
    [[ -e $CONSOLE_UNIT ]] && install -m 644 "$DEPLOY/kioskd-console@.service" "$CONSOLE_UNIT"
    systemctl daemon-reload
    systemctl try-restart 'kioskd-console@*' 'kioskd-sync@*' || true
}

remove_other_releases() {
    for folder in "$OPT"/releases/*; do
        [[ $folder == "$(readlink "$OPT/current")" ]] || rm -r "$folder"
    done
    find "$CACHE" -type f ! -newer "$OPT/current/pyvenv.cfg" -delete
}

main() {
    read_arguments "$@"
    exec 9>/run/kioskd-install.lock
    flock --nonblock 9 || fail "Another installation is running."
    work=$(mktemp -d -p /var/tmp)
    trap 'rm -rf "$work"' EXIT
    previous=$(readlink "$OPT/current" || true) working=()

    [[ $first_door ]] && choose_desk
    if [[ $bundle ]]; then
        unpack_bundle
        refuse_other_authority
    fi
    prepare_machine
    echo "Preparing the release, which can take some minutes."
    build_release
    if [[ $first_door ]]; then
        set_up_desk_and_broker
        unpack_bundle
    fi
    stage_settings
    if is_current; then
        echo "Nothing to change."
        return
    fi

    # From here on, a dropped SSH connection must not leave the door stopped.
    trap '' HUP INT
    echo "Starting ${services[*]}."
    install -d -o kioskd -g kioskd -m 700 "$STATE"
    [[ $previous ]] && remember_previous
    activate "$release" "$DEPLOY/kioskd@.service" "$work/etc"
    # Before the door, since a second run, after a door that did not start, only upgrades.
    [[ $first_door ]] && start_console
    if comes_up && still_works; then
        systemctl enable --quiet "${services[@]}"
        [[ $first_door ]] || restart_desk
        remove_other_releases
        echo "Running: ${services[*]}. Check a door with: sudo kioskd doctor --door NAME"
        if [[ $first_door ]]; then welcome; fi
        return
    fi

    local journal
    journal=$(journalctl --no-pager --lines 20 "${services[@]/#/--unit=}")
    [[ $previous ]] || fail "$journal"$'\n'"The door did not start. Fix the cause and run this again."
    roll_back || fail "$journal"$'\n'"The door did not come up, nor did the previous release."
    remove_other_releases
    fail "$journal"$'\n'"The door did not come up, so the previous release and settings are back."
}

main "$@"
