"""A real Mosquitto, and a plain client that records what it hears."""

import json
import time

import pytest

from kioskd.lab.broker import Broker
from kioskd.mqtt.connection import Connection


def wait_until(condition, timeout_s=30, step=lambda: time.sleep(0.005)):
    """Returns the condition's first true value."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "timed out waiting"
        step()
    return value


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as running:
        yield running


class Listener:
    def __init__(self, settings, topics=("kioskd/#",)):
        self.heard = []
        self.connection = Connection(settings, topics)
        self.connection.on_message = lambda *message: self.heard.append(message)

    def __enter__(self):
        self.connection.start()
        wait_until(lambda: self.connection.connected)
        return self

    def __exit__(self, *_):
        self.connection.stop()

    def on(self, leaf):
        """The JSON messages heard on topics that end so, such as `audit` or `front/status`."""
        return [json.loads(body) for topic, body, _ in self.heard if topic.endswith(f"/{leaf}")]
