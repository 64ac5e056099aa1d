"""Static checks. tests/system runs the same units under a real systemd."""

import subprocess
from pathlib import Path

import pytest

from kioskd.daemon.doctor.service import confinement

DEPLOY = Path(__file__).parents[2] / "deploy"
DOOR_UNIT = (DEPLOY / "kioskd@.service").read_text()
every_unit = pytest.mark.parametrize("unit", sorted(DEPLOY.glob("*.service")), ids=lambda u: u.name)


def analyse(*arguments):
    result = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@every_unit
def test_systemd_understands_every_line(unit, tmp_path):
    text = unit.read_text()
    for program in ("/opt/kioskd/current/bin/kioskd", "/home/%i/.local/bin/kioskd"):
        text = text.replace(program, "/bin/true")  # it must exist
    (tmp_path / unit.name).write_text(text)
    analyse("verify", "--recursive-errors=no", tmp_path / unit.name)


@every_unit
def test_exposure_is_at_most_two_and_a_half(unit):
    analyse("security", "--offline=true", "--threshold=25", unit)


@every_unit
def test_it_restarts_for_ever_and_dumps_no_core(unit):
    wanted = {"Restart=always", "StartLimitIntervalSec=0", "LimitCORE=0"}
    assert wanted <= set(unit.read_text().splitlines())


def test_a_killed_or_stuck_door_is_relocked():
    settings = dict(line.split("=", 1) for line in DOOR_UNIT.splitlines() if "=" in line)
    assert settings["Type"] == "notify"
    assert 0 < int(settings["WatchdogSec"]) <= 30
    *_, credential, copy = settings["ExecStartPre"].split()
    relock = settings["ExecStart"].replace(" run ", " relock ").replace(credential, copy)
    assert settings["ExecStopPost"] == relock
    assert "%d" not in relock


def test_doctor_is_confined_like_the_door_with_its_drop_ins():
    drop_in = "\n# override.conf\n[Unit]\nAfter=x\n[Service]\nDeviceAllow=char-usb \\\nrw\n"
    lines = confinement(DOOR_UNIT + drop_in, "front")
    assert {"User=kioskd", "DevicePolicy=closed", "StateDirectory=kioskd/front"} <= set(lines)
    assert lines[-1].split() == ["DeviceAllow=char-usb", "rw"]
    assert not [line for line in lines if "%" in line or line.startswith(("Exec", "After", "Want"))]
