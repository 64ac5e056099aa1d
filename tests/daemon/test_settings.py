import re
from pathlib import Path

import pytest

from kioskd.config import Section
from kioskd.daemon.settings import InfraredSettings, ScreenSettings, Settings, load_settings
from kioskd.errors import KioskdError
from kioskd.mqtt.settings import DoorBrokerSettings

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "config" / "kioskd.toml"
MANUAL = (ROOT / "docs" / "settings.md").read_text()
EVERY_TABLE = Settings(
    infrared=InfraredSettings(source="2"),
    screen=ScreenSettings(),
    mqtt=DoorBrokerSettings(host="localhost"),
)


def flat(section, prefix=""):
    for key, value in section:
        if isinstance(value, Section):
            yield from flat(value, f"{key}.")
        else:
            yield prefix + key, value


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "door.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "door.toml")

    return load


def test_the_example_loads_as_the_defaults():
    assert load_settings(EXAMPLE) == Settings(door="front")


def test_the_example_shows_every_setting_and_the_true_defaults(load):
    text = re.sub(r"^#(?! )", "", EXAMPLE.read_text(), flags=re.MULTILINE)
    shown = dict(flat(load(text)))
    for key, default in flat(EVERY_TABLE):
        assert f"\n{key.split('.')[-1]} = " in text or f"[{key}]" in text
        assert key in ("door", "mqtt.host") or default in (None, (), shown[key])


def test_the_manual_lists_every_setting_and_its_examples_load(load):
    assert [key for key, _ in flat(EVERY_TABLE) if f"`{key.split('.')[-1]}`" not in MANUAL] == []
    examples = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    assert [load(example) for example in examples]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[recognition]\nlivenes = 'off'", "recognition.livenes: no such key"),
        ("[recognition]\nrisk = 0.5", "recognition.risk"),
        ("[recognition]\nrisk = nan", "recognition.risk"),
        ("[infrared]", "either source"),
        ("[infrared]\nsource = 0", "another camera"),
        ("[recognition]\nliveness = false", "recognition.liveness"),
        ("[pins]\npulse_s = 3600", "pins.pulse_s"),
        ("[pins]\nrelay = true", "pins.relay"),
        ("[pins]\nrelay = 17\nbuzzer = 17", "relay and buzzer are both on pin 17"),
        ("[camera]\nsource = 'ftp://admin:hunter2@camera/'", "camera.source"),
        ("[access]\nmax_offline_h = 1", "access.max_offline_h"),
        ("[recognition]\nliveness = 'challenge'", "needs a [screen]"),
        ("[mqtt]\nport = 1", "mqtt.host"),
        ("[access]\ngroups = 'staff'", "access.groups: must be a list"),
        ("state_dir = '~no-such-user/state'", "state_dir"),
        ("door = 'a/#'", "door"),
        ("time_zone = 'Mars/Olympus'", "time_zone"),
        ("time_zone = 'Europe'", "time_zone"),
        ("door = “front”", "line 1"),
    ],
)
def test_a_wrong_setting_stops_the_start_and_is_named(load, text, named):
    with pytest.raises(KioskdError, match=re.escape(named)) as refusal:
        load(text)
    assert "hunter2" not in str(refusal.value)


def test_a_file_saved_by_windows_reads_the_same_or_says_why_not(load):
    text = EXAMPLE.read_text().replace("\n", "\r\n")
    assert load(text, "utf-8-sig") == load_settings(EXAMPLE)
    with pytest.raises(KioskdError, match="save it as UTF-8"):
        load(text, "utf-16")


def test_paths_start_at_the_settings_file(load, tmp_path):
    settings = load("state_dir = 's'\ncamera.source = 'frames'\nrecognition.matcher = 'm.onnx'")
    assert settings.state_folder == tmp_path / "s"
    assert settings.camera.source == str(tmp_path / "frames")
    assert settings.recognition.matcher == str(tmp_path / "m.onnx")
    assert load("camera.source = 2").camera.source == "2"
