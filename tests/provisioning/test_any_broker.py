"""Brokers that are not the generated one, each a real Mosquitto."""

import json
import subprocess
from pathlib import Path

import pytest

from kioskd.errors import KioskdError
from kioskd.lab.broker import HOST, Broker, free_port
from kioskd.lab.site import ADMIN_PORT_OFFSET, loopback_broker
from tests.support.broker import Listener, wait_until

PROVE = Path(__file__).parents[2] / "deploy/prove-acl.sh"


def prove(site):
    return subprocess.run([PROVE, site.fleet / "broker"], capture_output=True, text=True)


def test_the_generated_acl_is_proved(site):
    assert prove(site).returncode == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("mosquitto.conf", "acl_file", "#", "command another"),
        ("acl", "pattern read kioskd/%u/command", "pattern read kioskd/#", "hear"),
        ("acl", "pattern write kioskd/%u/reply", "", "speak for itself"),
    ],
)
def test_a_broker_with_another_acl_fails_the_proof(site, file, old, new, cause):
    path = site.fleet / "broker" / file
    path.write_text(path.read_text().replace(old, new))
    site.broker.stop()
    with loopback_broker(site.fleet, site.folder, site.broker.port - ADMIN_PORT_OFFSET):
        result = prove(site)
    assert result.returncode == 1
    assert cause in result.stderr


def test_the_bridge_carries_news_in_and_neither_commands_nor_old_grants(site, tmp_path):
    site.run("bridge", "--host", "localhost", "--installed-at", site.fleet / "bridge")
    port = free_port()
    own = f"listener {port} {HOST}\nallow_anonymous true\ninclude_dir {site.fleet / 'bridge'}"
    (tmp_path / "home").mkdir()
    home = Broker(tmp_path / "home", own, port)

    def say(listener, leaf, retain=False, **fields):
        listener.connection.publish_surely(leaf, json.dumps(fields), retain)
        passed = []
        listener.connection.after_round_trip(lambda: passed.append(True))
        wait_until(lambda: passed)

    with Listener(site.install("front").mqtt) as door, Listener(site.desk_settings) as desk:
        say(door, "homeassistant/device/front/config", retain=True)
        say(door, "kioskd/front/status", retain=True, alarms=["door_forced"])
        with home, Listener(home.settings, ["#"]) as assistant:
            wait_until(lambda: assistant.on("config") and assistant.on("status"))
            say(assistant, "kioskd/front/command", sender="home")
            say(assistant, "kioskd/front/access", person="forged")
            say(desk, "kioskd/front/command", sender="desk")
            say(door, "kioskd/front/audit")
            say(door, "kioskd/front/access", person="ada")
            wait_until(lambda: {"person": "ada"} in assistant.on("access"))
            wait_until(lambda: {"person": "ada"} in desk.on("access"))
        assert assistant.on("status")[0] == {"alarms": ["door_forced"]}
        assert assistant.on("command") == [{"sender": "home"}]
        assert not assistant.on("audit")
        assert door.on("command") == [{"sender": "desk"}]
        assert desk.on("access") == [{"person": "ada"}]

        say(door, "kioskd/front/access", person="while the bridge was down")
        with home, Listener(home.settings, ["#"]) as restarted:
            wait_until(lambda: restarted.on("status"))
            say(door, "kioskd/front/access", person="bo")
            assert wait_until(lambda: restarted.on("access")) == [{"person": "bo"}]


def test_a_name_that_the_brokers_certificate_lacks_is_refused(site):
    with pytest.raises(KioskdError, match="names are"):
        site.run("add-door", "back", "--host", "elsewhere.local")
