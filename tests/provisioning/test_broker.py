"""The generated certificates and ACL, against a real Mosquitto."""

import queue
import socket
import ssl
import stat
from contextlib import contextmanager

import pytest

from kioskd.errors import KioskdError
from kioskd.fleet.provisioning.site import create_fleet
from kioskd.mqtt.connection import Connection
from tests.support.broker import Listener, wait_until


@contextmanager
def attempt(settings, client_id=""):
    connection = Connection(settings, ["#"], client_id)
    connection.start()
    try:
        wait_until(lambda: connection.connected or connection.fault)
        yield connection
    finally:
        connection.stop()


def gets_in(settings):
    with attempt(settings) as connection:
        return connection.connected


def writable(settings, topics):
    refusals = queue.Queue()
    with attempt(settings) as connection:
        connection.on_acknowledged = lambda _, refusal: refusals.put(refusal)
        for topic in topics:
            connection.publish_surely(topic, "{}")
        return [topic for topic in topics if refusals.get(timeout=30) is None]


def test_a_door_cannot_speak_for_another_or_command_any(site):
    own = [f"kioskd/front/{leaf}" for leaf in ("status", "access", "audit", "reply")]
    own.append("homeassistant/device/front/config")
    others = [topic.replace("front", "back") for topic in own]
    commands = ["kioskd/front/command", "kioskd/back/command"]
    assert writable(site.install("front").mqtt, own + others + commands) == own


def test_a_door_hears_only_its_own_commands(site):
    with Listener(site.install("front").mqtt, ["#"]) as front:
        writable(site.install("back").mqtt, ["kioskd/back/access"])
        writable(site.desk_settings, ["kioskd/back/command", "kioskd/front/command"])
        wait_until(lambda: front.on("front/command"))
    assert [topic for topic, *_ in front.heard] == ["kioskd/front/command"]


def test_neither_the_desk_nor_home_assistant_can_forge_a_grant(site):
    topics = ["kioskd/front/access", "kioskd/front/command"]
    assert writable(site.desk_settings, topics) == ["kioskd/front/command"]
    assert writable(site.home_assistant(site.install("front").mqtt), topics) == []


def test_a_door_cannot_throw_another_off_by_taking_its_client_id(site):
    front, back = site.install("front").mqtt, site.install("back").mqtt
    with attempt(front, "front") as honest, attempt(back, "front") as usurper:
        assert usurper.connected
        answered = []
        honest.after_round_trip(lambda: answered.append(True))
        wait_until(lambda: answered)
        assert honest.connections == 1
    assert not gets_in(back.model_copy(update={"port": site.desk_settings.port}))


def test_the_desk_may_connect_twice(site):
    with Listener(site.desk_settings) as watching:
        writable(site.desk_settings, ["kioskd/front/command"])
        wait_until(lambda: watching.on("command"))
        assert watching.connection.connections == 1


def test_nobody_gets_in_without_a_certificate(site):
    for settings in (site.install("front").mqtt, site.desk_settings):
        assert not gets_in(settings.model_copy(update={"cert_file": None, "key_file": None}))


def test_a_stolen_door_is_shut_out_and_its_replacement_let_in(site):
    stolen, other = site.install("front").mqtt, site.install("back").mqtt
    assert "install-broker.sh" in site.run("revoke-door", "front").output
    assert not list(site.fleet.glob("doors/front.*"))
    replacement = site.install("front", board="new").mqtt
    site.restart_broker()
    assert [gets_in(each) for each in (stolen, other, replacement)] == [False, True, True]


def test_a_second_bundle_leaves_one_certificate_to_revoke(site):
    first, second = site.install("front").mqtt, site.install("front", board="spare").mqtt
    assert first.cert_file.read_bytes() == second.cert_file.read_bytes()


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_the_broker_passes_the_strict_checks_of_python_3_13(site, name):
    door = site.install("front").mqtt
    context = door.tls_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    with context.wrap_socket(socket.create_connection(door.address), server_hostname=name) as tls:
        assert ("DNS", "localhost") in tls.getpeercert()["subjectAltName"]


def test_secrets_are_private_and_a_bundle_holds_only_the_doors_own(site):
    bundled = site.install("front").mqtt.key_file.parent
    for secret in (*site.fleet.rglob("*.key"), *site.fleet.rglob("*.tar.gz")):
        assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert [file.name for file in bundled.iterdir() if "PRIVATE" in file.read_text()] == [
        "door.key"
    ]


@pytest.mark.parametrize("host", ["broker:8883", "mqtt://broker", "bröker", 'a"b', ""])
def test_a_host_that_no_door_could_reach_is_refused(host, tmp_path):
    with pytest.raises(KioskdError, match="plain name or address"):
        create_fleet(tmp_path / "fleet", [host], 8883)
    assert not (tmp_path / "fleet").exists()


def test_a_slip_of_case_makes_no_second_door(site):
    site.run("add-door", "front")
    with pytest.raises(KioskdError, match="spelt front"):
        site.run("add-door", "Front")


def test_a_fleet_is_not_made_among_other_files(tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    with pytest.raises(KioskdError, match="not empty"):
        create_fleet(tmp_path, ["localhost"], 8883)
    assert (tmp_path / ".gitignore").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["init", "--host", "other"], "fleet_exists"),
        *((["add-door", name], "bad_door") for name in ("../ca", "fleet.admin", "#", "a b", "a\n")),
        (["revoke-door", "never-added"], "unknown_door"),
    ],
)
def test_a_mistake_changes_nothing(site, arguments, code):
    def contents():
        return {file: file.read_bytes() for file in site.fleet.rglob("*") if file.is_file()}

    before = contents()
    with pytest.raises(KioskdError) as refusal:
        site.run(*arguments)
    assert refusal.value.code == code
    assert contents() == before
