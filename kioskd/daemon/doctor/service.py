"""Runs the check-up as an installed door runs: same user, sandbox, devices and credentials."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from kioskd.errors import KioskdError

INSTALLED_DOORS = Path("/etc/kioskd")
# These keep a daemon running. Every other setting says what it is allowed.
LIFECYCLE = ("Type", "Exec", "Restart", "Watchdog", "Timeout")


def check_as_service(door: str, options: Sequence[str] = ()) -> int:
    """The door is stopped meanwhile, since a camera, a pin and a client id each have one user."""
    if os.geteuid() != 0:
        raise KioskdError("needs_root", "Checking an installed door needs sudo.")
    installed = sorted(folder.name for folder in INSTALLED_DOORS.glob("*"))
    if door not in installed:
        sentence = f"No door called {door!r} is installed. Here: {', '.join(installed) or 'none'}."
        raise KioskdError("unknown_door", sentence)
    unit = f"kioskd@{door}"
    properties = [f"--property={line}" for line in confinement(_systemctl("cat", unit), door)]
    settings = "${CREDENTIALS_DIRECTORY}/kioskd.toml"  # systemd expands it
    doctor = [sys.executable, "-m", "kioskd", "doctor", "--config", settings, *options]
    was_stopped = (
        _systemctl("show", "--value", "--property=ActiveState", unit).strip() == "inactive"
    )

    # Neither Ctrl-C nor a dropped SSH connection may leave the door stopped.
    for interruption in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(interruption, signal.SIG_IGN)
    print(f"Stopping {unit} for the check.", flush=True)
    if not options:
        print("Stand in front of the camera.", flush=True)
    _systemctl("stop", unit)
    try:
        run = ["systemd-run", "--quiet", "--pipe", "--collect", "--property=RuntimeMaxSec=10min"]
        return subprocess.call([*run, *properties, *doctor])
    finally:
        if not was_stopped:
            _systemctl("start", "--no-block", unit)


def confinement(unit_text: str, door: str) -> list[str]:
    """The [Service] lines of a unit and its drop-ins, as `systemd-run` takes them."""
    lines, section = [], ""
    for line in map(str.strip, unit_text.replace("\\\n", " ").splitlines()):
        if line.startswith("["):
            section = line
        elif section == "[Service]" and line and not line.startswith(("#", ";", *LIFECYCLE)):
            lines.append(line.replace("%i", door))
    return lines


def _systemctl(*arguments: str) -> str:
    result = subprocess.run(["systemctl", *arguments], capture_output=True, text=True, check=False)
    if result.returncode:
        raise KioskdError("systemd", result.stderr.strip())
    return result.stdout
