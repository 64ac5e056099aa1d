"""Mosquitto's configuration: everyone shows a certificate, and a door keeps to its own topics."""

import shutil
from pathlib import Path

from kioskd.mqtt.home_assistant import discovery_topic
from kioskd.mqtt.topics import EVERY_DOOR, MAX_PACKET_BYTES, topic

INSTALLED_AT = "/etc/mosquitto/kioskd"

# A door's name cannot hold a dot, so no door can be given any of these.
ADMIN_USER = "fleet.admin"
HOME_ASSISTANT_USER = "home.assistant"
PROBE_USER = "acl.probe"  # With a door's rights, for deploy/prove-acl.sh.

ACL = f"""\
# %u is the name in the client's certificate.
pattern read kioskd/%u/command
pattern write kioskd/%u/status
pattern write kioskd/%u/access
pattern write kioskd/%u/audit
pattern write kioskd/%u/reply
pattern write homeassistant/device/%u/config

user {ADMIN_USER}
topic read kioskd/#
topic write kioskd/+/command

user {HOME_ASSISTANT_USER}
topic readwrite homeassistant/#
topic read kioskd/+/status
topic read kioskd/+/access
"""
# Alarms travel in the status.
BRIDGED = (topic(EVERY_DOOR, "status"), topic(EVERY_DOOR, "access"), discovery_topic(EVERY_DOOR))


def configuration(door_port: int, admin_port: int) -> str:
    tls = f"""\
certfile {INSTALLED_AT}/broker.crt
keyfile {INSTALLED_AT}/broker.key
require_certificate true
use_identity_as_username true"""
    return f"""\
allow_anonymous false
acl_file {INSTALLED_AT}/acl
max_packet_size {MAX_PACKET_BYTES}
set_tcp_nodelay true

# Doors and Home Assistant. A client free to choose its id could take another door's, and so
# throw it off the broker.
listener {door_port}
{tls}
use_username_as_clientid true
cafile {INSTALLED_AT}/ca.crt
crlfile {INSTALLED_AT}/crl.pem

# The administrator runs several commands at once, so needs several ids. No door gets in here.
listener {admin_port}
{tls}
cafile {INSTALLED_AT}/admin.crt
"""


def write_bridge(fleet: Path, host: str, port: int, installed_at: Path) -> Path:
    """Home Assistant takes one broker, so its own Mosquitto fetches the doors' news over a bridge.

    Returns the folder whose contents go to `installed_at`, beside that broker's other files.
    """
    folder, keys = fleet / "bridge", installed_at / "kioskd"
    shutil.copytree(fleet / "home-assistant", folder / "kioskd", dirs_exist_ok=True)
    inwards = "".join(f"topic {each} in 0\n" for each in BRIDGED)
    (folder / "kioskd.conf").write_text(f"""\
connection kioskd
address {host}:{port}
bridge_protocol_version mqttv50
bridge_cafile {keys}/ca.crt
bridge_certfile {keys}/client.crt
bridge_keyfile {keys}/client.key
restart_timeout 2 10
notifications false
try_private false
# Nothing is queued while the bridge is down, so no grant arrives late.
cleansession true
# Nothing goes out, so nothing on this broker can reach a door.
{inwards}""")
    return folder
