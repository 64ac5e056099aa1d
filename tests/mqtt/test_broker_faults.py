import signal
import time
from datetime import timedelta

import pytest

from kioskd.access.events import DoorEvent
from kioskd.daemon.remote import link, outbox
from kioskd.fleet.provisioning import certificates
from kioskd.lab.broker import Broker
from kioskd.mqtt import connection
from kioskd.mqtt.commands import Enroll, List
from kioskd.store.state import Store
from tests.support.broker import Listener, wait_until
from tests.support.door import ADA, DOOR, RunningDoor, door_settings, enrol, photos_of


def numbers(listener):
    return list(dict.fromkeys(event["seq"] for event in listener.on("audit")))


def test_after_an_outage_no_old_grant_is_live_and_the_trail_has_no_gap(desk, door, broker):
    enrol(door.settings.state_dir, "ada", ADA)
    wait_until(lambda: 2 in numbers(desk))
    broker.stop()
    assert "broker" in door.wait_for_fault("broker")
    grant = door.visit(ADA)
    assert grant["decision"] == "grant"

    def restart_with_the_consumer_first():
        """On the loop, which holds the outbox: this broker forgets its subscribers."""
        broker.start()
        wait_until(lambda: desk.listener.connection.connections == 2)

    door.on_loop(restart_with_the_consumer_first)
    door.wait_until_clear("broker")
    assert desk.ask(List())["code"] == "ok"
    wait_until(lambda: grant["seq"] in numbers(desk))
    assert numbers(desk) == list(range(1, max(numbers(desk)) + 1))
    assert desk.on("access") == []


def test_a_frozen_broker_does_not_deliver_an_old_grant_when_it_thaws(
    desk, door, broker, monkeypatch
):
    monkeypatch.setattr(link, "ACCESS_LIFETIME_S", 1.2)
    enrol(door.settings.state_dir, "ada", ADA)
    broker.process.send_signal(signal.SIGSTOP)
    grant = door.visit(ADA)
    time.sleep(0.3)
    broker.process.send_signal(signal.SIGCONT)
    wait_until(lambda: grant["seq"] in numbers(desk))
    desk.ask(List())
    assert (grant["decision"], desk.on("access")) == ("grant", [])


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_network_thread_that_dies_is_started_again(desk, door):
    client, deaths = door.daemon.remote._connection._client, []

    def die_once():
        del client.loop_misc
        deaths.append(True)
        raise RuntimeError("as paho has, after an outage")

    client.loop_misc = die_once
    wait_until(lambda: deaths)
    assert desk.ask(List())["code"] == "ok"


def test_ten_thousand_events_queued_offline_arrive_in_order(desk, settings):
    with Store(settings.state_dir, create=True) as store, store.db.transaction():
        for _ in range(10_000):
            store.audit.record(DoorEvent("exit_button"))
    with RunningDoor(settings):
        wait_until(lambda: b'"started"' in b"".join(m[1] for m in desk.listener.heard[-50:]), 90)
    assert [event["seq"] for event in desk.on("audit")][:10_001] == list(range(1, 10_002))


def test_a_trail_refused_by_the_acl_is_reported_and_kept_until_it_is_allowed(
    broker, tmp_path, monkeypatch
):
    monkeypatch.setattr(outbox, "RETRY_S", 0.1)
    broker.stop()
    acl = tmp_path / "acl"
    acl.write_text("topic read #\ntopic write kioskd/+/status\n")
    config = f"listener {broker.port} 127.0.0.1\nallow_anonymous true\nacl_file {acl}"
    settings = door_settings(tmp_path / "state", mqtt=dict(broker.settings))
    with (
        Broker(tmp_path, config, broker.port) as strict,
        Listener(strict.settings) as consumer,
        RunningDoor(settings) as door,
    ):
        wait_until(lambda: "ACL" in str(consumer.on("status")))
        acl.write_text("topic readwrite #\n")
        strict.process.send_signal(signal.SIGHUP)
        door.wait_until_clear("broker")
        wait_until(lambda: {1, 2, 3} <= set(numbers(consumer)))


@pytest.mark.parametrize(
    ("host", "lifetime_days", "own_authority", "cause"),
    [
        ("127.0.0.1", -1, True, "has expired"),
        ("other.example", 1, True, "mismatch"),
        ("127.0.0.1", 1, False, "certificate verify failed"),
    ],
)
def test_a_broker_that_cannot_be_verified_is_refused_with_the_cause(
    site, monkeypatch, host, lifetime_days, own_authority, cause
):
    settings = site.install(DOOR)
    authority = certificates.Identity.load(site.fleet / "ca.crt")
    monkeypatch.setattr(certificates, "LIFETIME", timedelta(days=lifetime_days))
    issuer = authority if own_authority else certificates.new_authority("another")
    certificates.new_server(issuer, [host]).save(site.fleet / "broker/broker.crt")
    site.restart_broker()
    with RunningDoor(settings) as door:
        assert cause in door.wait_for_fault("broker")


def test_a_broker_that_stays_frozen_is_reported_and_then_rejoined(
    desk, settings, broker, monkeypatch
):
    monkeypatch.setattr(connection, "KEEPALIVE_S", 1)
    with RunningDoor(settings) as door:
        desk.status()
        broker.process.send_signal(signal.SIGSTOP)
        assert "broker" in door.wait_for_fault("broker")
        broker.process.send_signal(signal.SIGCONT)
        door.wait_until_clear("broker")
        desk.status(lambda status: status["online"] and not status["faults"])
        assert desk.ask(List())["code"] == "ok"


def test_a_door_whose_own_certificate_has_expired_is_told_where_to_look(site, monkeypatch):
    monkeypatch.setattr(certificates, "LIFETIME", timedelta(days=-1))
    with RunningDoor(site.install(DOOR)) as door:
        assert "certificate" in door.wait_for_fault("broker")


@pytest.mark.parametrize(
    ("pragma", "broken", "mended"), [("query_only", 1, 0), ("max_page_count", 1, 99999)]
)
def test_a_command_that_the_disk_cannot_take_is_refused_whole_and_works_later(
    desk, door, pragma, broken, mended
):
    def set_disk(value):
        door.on_loop(lambda: door.daemon.store.db.run(f"PRAGMA {pragma} = {value}"))

    enrolment = Enroll(person="ada", version=1, photos=photos_of(ADA))
    set_disk(broken)
    assert desk.ask(enrolment)["code"] == "storage_failed"
    assert desk.ask(List())["result"]["people"] == []
    set_disk(mended)
    assert desk.ask(enrolment)["code"] == "ok"
    assert len(door.events("enrolled")) == 1
