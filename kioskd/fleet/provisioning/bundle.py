"""A door's bundle: the one file that deploy/install.sh needs."""

import io
import tarfile
import time
from collections.abc import Mapping
from pathlib import Path

from kioskd.fleet.keyring import TRUSTED_KEYS_NAME


def door_settings(door: str, host: str, port: int) -> str:
    return f"""\
# docs/settings.md lists every setting. After a change: sudo systemctl restart kioskd@{door}
door = "{door}"

[camera]
# source = "picamera"  # or a USB camera's path in /dev/v4l/by-id; by default /dev/video0

[pins]  # BCM numbers. Leave out whatever is not wired.
# relay = 17
# door_contact = 27
# exit_button = 22

# [screen]

[mqtt]
host = "{host}"
port = {port}
ca_file = "ca.crt"
cert_file = "door.crt"
key_file = "door.key"
trusted_keys_file = "{TRUSTED_KEYS_NAME}"
# home_assistant = true
"""


def write_bundle(path: Path, door: str, files: Mapping[str, bytes]) -> None:
    path.touch(mode=0o600)
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"{door}/{name}")
            entry.size, entry.mode, entry.mtime = len(content), 0o600, time.time()
            archive.addfile(entry, io.BytesIO(content))
