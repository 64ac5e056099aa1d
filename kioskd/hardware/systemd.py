"""Tells systemd that the daemon is ready, how it is, and that it still makes progress."""

import os

from kioskd.errors import KioskdError


def notify(message: str) -> None:
    """Outside a Type=notify unit this does nothing, and systemd-python is not needed."""
    if "NOTIFY_SOCKET" not in os.environ:
        return
    try:
        from systemd import daemon
    except ImportError as error:
        raise KioskdError(
            "no_systemd_python", "Under systemd, kioskd needs systemd-python (python3-systemd)."
        ) from error
    daemon.notify(message)
