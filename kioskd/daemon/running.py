"""The daemon as a process: its signals, and its first start after an install or upgrade."""

import logging
import os
import signal
import sys
from contextlib import ExitStack

from numba.core.event import install_timer

from kioskd.daemon.settings import Settings
from kioskd.daemon.wiring import open_daemon

log = logging.getLogger(__name__)

RESTARTED = "KIOSKD_RESTARTED"  # so that a cache which keeps nothing causes no loop


def run_until_stopped(settings: Settings) -> None:
    """A process that compiled its kernels stays 110 MB larger than one that found them cached.

    So it starts again, under the same process id: systemd sees only a slow start.
    """
    compiling_s: list[float] = []
    with ExitStack() as stack:
        with install_timer("numba:compile", compiling_s.append):
            daemon = stack.enter_context(open_daemon(settings))
        if not compiling_s or RESTARTED in os.environ:
            for stop_signal in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                signal.signal(stop_signal, lambda *_: daemon.stop())
            daemon.run()
            return
    log.info("Compiled for this machine in %.0f s. Later starts are quick.", *compiling_s)
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {RESTARTED: "1"})
