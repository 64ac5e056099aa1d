"""Mosquitto's ACL file grants every subscription, so this broker uses its security plugin."""

import json
from pathlib import Path

import pytest

from kioskd.lab.broker import HOST, Broker, free_port
from tests.support.broker import Listener
from tests.support.door import RunningDoor, door_settings

PLUGIN = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"), None)
CONTROL = "$CONTROL/dynamic-security/v1"


@pytest.mark.skipif(not PLUGIN, reason="needs Debian's mosquitto")
def test_a_door_that_may_not_hear_commands_has_a_fault_until_it_may(tmp_path):
    def allowing(kind, topic):
        return {"acltype": kind, "topic": topic, "allow": True}

    acls = [allowing("publishClientSend", CONTROL), allowing("subscribePattern", "other/#")]
    rules = {
        "defaultACLAccess": {"publishClientSend": True, "publishClientReceive": True},
        "roles": [{"rolename": "anyone", "acls": acls}],
        "groups": [{"groupname": "guests", "roles": [{"rolename": "anyone"}]}],
        "anonymousGroup": "guests",
    }
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    port = free_port()
    config = f"listener {port} {HOST}\nallow_anonymous true\n"
    config += f"plugin {PLUGIN}\nplugin_opt_config_file {tmp_path / 'rules.json'}"
    settings = door_settings(tmp_path / "state", mqtt={"host": HOST, "port": port})
    with Broker(tmp_path, config, port) as broker, RunningDoor(settings) as door:
        assert "refused the subscription to kioskd/front/command" in door.wait_for_fault("broker")
        # This change throws nobody off, so the door must ask again by itself.
        allow = {"command": "setDefaultACLAccess", "acls": [allowing("subscribe", "")]}
        with Listener(broker.settings, ["other/#"]) as owner:
            owner.connection.publish_surely(CONTROL, json.dumps({"commands": [allow]}))
            door.wait_until_clear("broker")
