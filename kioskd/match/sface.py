"""Fetching OpenCV's SFace, which is too large to ship."""

import hashlib
import http.client
import os
import tempfile
import urllib.request
from pathlib import Path

from kioskd.errors import KioskdError

FILE_NAME = "face_recognition_sface_2021dec.onnx"
HUB = "https://huggingface.co"  # HF_ENDPOINT names a mirror, as it does for the hub's own tools.
PATH_ON_HUB = f"opencv/face_recognition_sface/resolve/main/{FILE_NAME}"
SIZE_BYTES = 38_696_353
SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"
SYSTEM_FOLDER = Path("/usr/local/share/kioskd")  # Readable by the service, which has no home.
TIMEOUT_S = 30


def sface_path() -> Path:
    for folder in (_own_folder(), SYSTEM_FOLDER):
        if os.access(folder / FILE_NAME, os.R_OK):
            return folder / FILE_NAME
    sentence = "SFace is not installed. Run `kioskd models pull sface`, with sudo for a service."
    raise KioskdError("missing_model", sentence)


def pull_sface() -> Path:
    """Download and check the model. A failure leaves nothing behind."""
    target = (SYSTEM_FOLDER if os.geteuid() == 0 else _own_folder()) / FILE_NAME
    url = f"{(os.environ.get('HF_ENDPOINT') or HUB).rstrip('/')}/{PATH_ON_HUB}"
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_S) as response:
            content = response.read(SIZE_BYTES + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise KioskdError("download_failed", f"{url} could not be fetched: {error}.") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise KioskdError("download_failed", f"{url} does not have the expected SHA-256.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.parent.chmod(0o755)  # whatever the umask, for the service's user
    with tempfile.TemporaryDirectory(dir=target.parent) as staging:
        staged = Path(staging, FILE_NAME)
        staged.write_bytes(content)
        staged.chmod(0o644)
        return staged.replace(target)


def _own_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "kioskd").expanduser()
