"""Home Assistant takes one broker, so its own Mosquitto fetches the doors' news over a bridge."""

import shutil
from pathlib import Path

from kioskd.mqtt.home_assistant import discovery_topic
from kioskd.mqtt.topics import EVERY_DOOR, topic

# Alarms travel in the status.
TOPICS = (topic(EVERY_DOOR, "status"), topic(EVERY_DOOR, "access"), discovery_topic(EVERY_DOOR))


def write_bridge(fleet: Path, host: str, port: int, installed_at: Path) -> Path:
    """Returns the folder whose contents go to `installed_at`, beside that broker's other files."""
    folder, keys = fleet / "bridge", installed_at / "kioskd"
    shutil.copytree(fleet / "home-assistant", folder / "kioskd", dirs_exist_ok=True)
    inwards = "".join(f"topic {each} in 0\n" for each in TOPICS)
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
