"""`kioskd doctor` on a door from a real bundle, healthy and then broken in one way at a time."""

import os
import shutil
import time

import cv2
import pytest
from typer.testing import CliRunner

from kioskd.access.people import new_person
from kioskd.cli.main import app
from kioskd.daemon.doctor import machine, sight
from kioskd.daemon.doctor.checkup import check_up
from kioskd.daemon.doctor.network import check_network
from kioskd.daemon.process import only_daemon_in
from kioskd.daemon.settings import Settings
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.hardware.pins import pin_factory
from kioskd.lab.simulation import visits
from kioskd.lab.simulation.rs485 import KEY, Wire
from kioskd.store.state import DATABASE_NAME, Store
from tests.support.broker import broker
from tests.support.site import site

__all__ = ["broker", "site"]

PORTRAIT = next(visits.visit(1))


@pytest.fixture(autouse=True)
def short_watch(monkeypatch):
    monkeypatch.setattr(sight, "WATCH_S", 0.3)
    monkeypatch.setattr(sight, "MIN_FPS", 0)  # The machine that runs the tests may be busy.


def filming(frame, folder, **camera):
    """A recording that outlasts any check."""
    (first,) = visits.save_frames([frame], folder / "frames")
    for index in range(1, 600):
        os.link(first, first.with_stem(str(index)))
    return Settings(state_dir=folder, camera={"source": str(first.parent), **camera})


def only_failure(findings):
    (failure,) = [finding for finding in findings if finding.verdict == "FAIL"]
    assert failure.fix
    return f"{failure.part}: {failure.sentence} {failure.fix}"


def test_a_healthy_door_passes_every_check_and_its_lock_never_moves(site, tmp_path):
    config = site.install("front").mqtt.ca_file.with_name("kioskd.toml")
    camera = filming(PORTRAIT, tmp_path).camera.source
    text = config.read_text().replace("[camera]", f'[camera]\nsource = "{camera}"')
    text = text.replace("# relay = 17", 'relay = 17\nfactory = "mock"')
    config.write_text(f'state_dir = "state"\n{text}')
    pin_factory("mock").reset()
    result = CliRunner().invoke(app, ["doctor", "--config", str(config)], catch_exceptions=False)
    passed = {line[6:18].strip() for line in result.output.splitlines() if line.startswith("ok")}
    assert result.exit_code == 0, result.output
    parts = "disk database clock keys certificate broker acl camera picture speed"
    assert passed == set(parts.split())
    assert not any(change.state for change in pin_factory("mock").pin(17).states)
    assert not config.with_name("state").exists()


@pytest.mark.parametrize(
    ("spoil", "fix"),
    [
        (lambda frame: frame // 8, "Light the face"),
        (lambda frame: cv2.convertScaleAbs(frame, alpha=1.7), "overexposed"),
        (lambda frame: cv2.GaussianBlur(frame, (0, 0), 6), "focus"),
        (lambda frame: cv2.resize(frame, None, fx=0.35, fy=0.35), "closer"),
    ],
    ids=["dark", "bright", "blurred", "small"],
)
def test_a_poor_picture_is_named_with_its_fix(spoil, fix, tmp_path):
    findings = sight.check_camera(filming(spoil(PORTRAIT), tmp_path), FaceFinder(min_face_px=40))
    assert fix in only_failure(findings)


def test_an_empty_doorway_asks_for_a_face_without_failing(tmp_path):
    settings = filming(next(visits.empty_doorway()), tmp_path)
    camera, picture = sight.check_camera(settings, FaceFinder())
    assert (camera.verdict, picture.verdict) == ("ok", "note")


def test_a_slow_camera_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(sight, "MIN_FPS", 20)
    findings = sight.check_camera(filming(PORTRAIT, tmp_path, fps=10), FaceFinder())
    assert "frames a second" in only_failure(findings)


def test_a_missing_camera_and_model_are_both_named(tmp_path):
    settings = Settings(
        state_dir=tmp_path,
        camera={"source": "/dev/v4l/by-id/absent"},
        recognition={"matcher": str(tmp_path / "absent.onnx")},
    )
    failures = {f.part: f.sentence for f in check_up(settings, PORTRAIT) if f.verdict == "FAIL"}
    assert failures.keys() == {"camera", "models"}
    assert all("absent" in sentence for sentence in failures.values())


def test_a_device_that_this_user_may_not_open_names_the_group(tmp_path, monkeypatch):
    """Root may open anything, so the refusal is faked. tests/system meets a real one."""
    monkeypatch.setattr(os, "access", lambda path, _: str(path) != os.devnull)
    settings = Settings(state_dir=tmp_path, camera={"source": os.devnull})
    assert "video group" in only_failure(sight.check_camera(settings, FaceFinder()))


def test_a_running_door_is_left_alone(tmp_path):
    with only_daemon_in(tmp_path), pytest.raises(KioskdError, match="Stop it"):
        next(check_up(Settings(state_dir=tmp_path), PORTRAIT))


def test_a_stopped_broker_and_a_revoked_door_are_named(site):
    front = site.install("front")
    site.run("revoke-door", "front")
    site.broker.stop()
    assert only_failure(check_network(front)).startswith("broker")
    site.broker.start()
    assert "revoked" in only_failure(check_network(front))


def test_a_door_under_the_wrong_name_is_told_so(site):
    misnamed = site.install("front").model_copy(update={"door": "back"})
    assert "name in the certificate" in only_failure(check_network(misnamed))


def test_a_broker_with_no_acl_fails(broker):
    findings = check_network(Settings(mqtt=dict(broker.settings)))
    assert "speak for other doors" in only_failure(findings)


def test_a_damaged_certificate_is_named(site):
    front = site.install("front")
    front.mqtt.cert_file.write_text("torn")
    assert any("door.crt" in f.sentence for f in check_network(front) if f.verdict == "FAIL")


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / DATABASE_NAME).write_bytes(b"not a database" * 100)
    assert "restore" in only_failure(machine.check_database_and_clock(Settings(state_dir=tmp_path)))


def test_a_clock_that_went_back_is_named(tmp_path):
    with Store(tmp_path, create=True, wall=lambda: time.time() + 1e7) as store:
        store.put(new_person("ada"), None, "test")
    assert "set-ntp" in only_failure(machine.check_database_and_clock(Settings(state_dir=tmp_path)))


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "MIN_FREE_MB", shutil.disk_usage(tmp_path).total)
    assert "is free" in only_failure(machine.check_disk(Settings(state_dir=tmp_path)))


def test_an_osdp_reader_that_is_silent_is_named_beside_one_that_answers(tmp_path):
    wire = Wire(tmp_path / "bus")
    link = {"kind": "osdp", "port": wire.path, "key": KEY.hex()}
    readers = [link | {"name": "in", "address": 0}, link | {"name": "out", "address": 1}]
    with wire.reader():
        findings = list(machine.check_osdp(Settings(state_dir=tmp_path, readers=readers)))
    wire.unplug()
    assert [finding.verdict for finding in findings] == ["ok", "FAIL"]
    assert "out is silent" in only_failure(findings)
