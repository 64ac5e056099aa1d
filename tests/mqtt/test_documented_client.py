import re
import subprocess
import sys
from pathlib import Path

import pytest

from kioskd.mqtt.commands import COMMANDS
from kioskd.mqtt.messages import AccessEvent
from tests.support.door import ADA, RunningDoor, photos_of
from tests.support.site import BlockingDesk


@pytest.mark.parametrize("sealed", [False, True])
def test_the_client_in_the_docs_enrols_someone_with_only_paho_and_pyjwt(site, sealed):
    page = (Path(__file__).parents[2] / "docs/mqtt.md").read_text()
    client, sealing = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    client = client.replace("client.connect(", f"{sealing * sealed}client.connect(")
    assert "import kioskd" not in client
    (site.folder / "ada.jpg").write_bytes(photos_of(ADA)[0])
    with RunningDoor(site.install("lobby")), BlockingDesk(site.fleet) as desk:
        assert desk.wait_online(["lobby"], 30)
        ran = subprocess.run([sys.executable, "-c", client], cwd=site.folder, capture_output=True)
        assert ran.stdout.startswith(b"ok Enrolled ada"), ran.stderr
        assert [person["id"] for person in desk.people_at("lobby")] == ["ada"]


def test_the_page_names_every_command_and_shows_a_real_event():
    page = (Path(__file__).parents[2] / "docs/mqtt.md").read_text()
    assert all(f"`{name}`" in page for name in COMMANDS)
    (event,) = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    assert AccessEvent.model_validate_json(event).decision == "grant"
