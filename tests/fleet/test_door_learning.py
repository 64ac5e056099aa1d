"""What a door keeps of its own, and what it records of a refusal."""

import pytest

from kioskd.access import learning, tally
from kioskd.access.credentials import digest_secrets
from kioskd.daemon.settings import RecognitionSettings
from tests.support.broker import Listener, wait_until
from tests.support.door import ADA, STRANGER, frames_of


@pytest.fixture
def taught(building, monkeypatch):
    """A door that has let Ada in, alive, in a look that it takes for new. Gives the crop."""
    monkeypatch.setattr(learning, "WELL_KNOWN", 1e9)
    door = building.start("lobby", recognition=RecognitionSettings())
    building.hire("ada", number=ADA)
    building.desk.sync()
    door.wait_for_frames(40)
    assert door.next_decision(lambda: door.camera.show(frames_of(ADA, 4)))["decision"] == "grant"
    (crop,) = door.on_loop(lambda: door.daemon.store.learned.of("ada").crops)
    return crop


def learned(door):
    def read():
        door.daemon.templates.refresh()
        return len(door.daemon.store.learned.of("ada").crops), len(
            door.daemon.templates.gallery._learned
        )

    return door.on_loop(read)


def test_a_learned_sample_outlasts_a_restart_and_a_new_name_but_not_a_reset(building, taught):
    building.stop("lobby")
    door = building.start("lobby")
    building.site.run("update", "ada", "--name", "Ada")
    assert learned(door) == (1, 1) and taught not in building.roster.people.crops("ada")
    assert building.site.run("unlearn", "ada").exit_code == 0
    assert learned(door) == (0, 0)


@pytest.mark.parametrize("command", [["revoke", "ada"], ["update", "ada", "--card", "77"]])
def test_it_is_erased_with_the_person_or_their_card(building, taught, command):
    building.site.run(*command)
    door = building.doors["lobby"]
    assert learned(door) == (0, 0)
    assert not any(
        taught[900:932] in path.read_bytes() for path in door.settings.state_dir.iterdir()
    )


def test_nothing_is_learned_with_liveness_off_and_only_the_trail_explains_a_denial(
    building, monkeypatch
):
    monkeypatch.setattr(learning, "WELL_KNOWN", 1e9)
    door = building.start("lobby")
    building.hire("ada", number=ADA)
    building.desk.sync()
    with Listener(building.site.desk_settings) as listener:
        assert "nearest" not in door.visit(ADA) and learned(door) == (0, 0)
        denial = door.visit(STRANGER)
        live = wait_until(lambda: listener.on("access")[1:])[0]
    assert (
        denial["nearest"] == "ada" and denial["margin"] < 1 and denial["quality"]["width_px"] > 80
    )
    assert not {"nearest", "margin", "quality"} & live.keys()


@pytest.mark.parametrize("pin", [None, "9035"])
def test_a_live_face_that_falls_short_teaches_only_with_both_card_and_pin(
    building, monkeypatch, pin
):
    monkeypatch.setattr(learning, "WELL_KNOWN", 1e9)
    monkeypatch.setattr(tally.Tally, "person", None)
    door = building.start("lobby", recognition=RecognitionSettings())
    secrets = digest_secrets({"card": "77", "pin": "9035"}, building.roster.credentials.salt)
    building.hire("ada", number=ADA, **secrets)
    building.desk.sync()
    door.wait_for_frames(40)
    door.daemon.claims.present_card("77")
    claim = wait_until(lambda: door.daemon.pipeline.gatekeeper.claim)
    if pin:
        door.daemon.claims.type_pin(pin)
        wait_until(lambda: len(claim.secrets) == 2)
    assert door.next_decision(lambda: door.camera.show(frames_of(ADA, 4)))["decision"] == "deny"
    assert bool(learned(door)[0]) == bool(pin)
