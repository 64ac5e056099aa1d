"""A private Mosquitto, for the demo, the benchmarks and the tests."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import Self

from kioskd.errors import KioskdError
from kioskd.mqtt.settings import BrokerSettings

HOST = "127.0.0.1"
START_TIMEOUT_S = 20


def find_mosquitto() -> str:
    """Debian installs it in sbin, which is not on an ordinary user's PATH."""
    folders = [*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"]
    if found := shutil.which("mosquitto", path=os.pathsep.join(folders)):
        return found
    sentence = "The Mosquitto broker is missing. Install it with: sudo apt-get install mosquitto"
    raise KioskdError("no_broker", sentence)


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


class Broker:
    """Anonymous on a free loopback port, unless given a configuration and its port."""

    def __init__(self, folder: Path, config: str | None = None, port: int | None = None) -> None:
        self.port = port or free_port()
        self.settings = BrokerSettings(host=HOST, port=self.port)
        self.log = folder / "mosquitto.log"
        self._config = folder / "private-mosquitto.conf"
        config = config or f"listener {self.port} {HOST}\nallow_anonymous true"
        # Started by root, it would change user and lose sight of our files. Others ignore the line.
        self._config.write_text(f"user root\nset_tcp_nodelay true\n{config}\n")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        with self.log.open("a") as log:
            command = [find_mosquitto(), "-c", str(self._config)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline_s:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return
            time.sleep(0.01)
        self.stop()
        raise KioskdError("no_broker", f"Mosquitto did not start: {self.log.read_text()[-500:]}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
