"""The broker: certificates, the connection, and what its ACL lets this door do."""

import queue
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509

from kioskd.daemon.doctor.finding import Finding, failed, noted, passed
from kioskd.daemon.settings import Settings
from kioskd.errors import KioskdError
from kioskd.mqtt.connection import Connection
from kioskd.mqtt.messages import Reply
from kioskd.mqtt.settings import DoorBrokerSettings
from kioskd.mqtt.topics import topic
from kioskd.store.keys import TrustedKeys

PATIENCE_S = 15
RENEW_WITHIN = timedelta(days=60)
NEW_BUNDLE = "Install a bundle from `kioskd fleet add-door`."
GENERATED_ACL = "Give the broker the configuration from `kioskd fleet init`, and restart it."
# A reply to no command is the one message that every consumer already ignores.
PROBE = Reply(id=None, code="doctor", message="A test of the broker's ACL.").model_dump_json()


def check_network(settings: Settings) -> Iterator[Finding]:
    if settings.mqtt is None:
        yield noted("broker", "There is no [mqtt] table, so this door stands alone.")
        return
    yield _check_keys(settings.mqtt)
    for file in filter(None, (settings.mqtt.ca_file, settings.mqtt.cert_file)):
        yield _check_certificate(file)
    try:
        connection = Connection(settings.mqtt, [topic(settings.door, "command")])
    except KioskdError as error:
        yield failed("broker", error, NEW_BUNDLE)
        return
    answered = threading.Event()
    connection.on_change = answered.set
    connection.start()
    try:
        answered.wait(PATIENCE_S)
        if connection.connected:
            yield passed("broker", "Connected to {}:{}.".format(*settings.mqtt.address))
            yield _check_acl(connection, settings.door)
        else:
            fix = (
                "Check mqtt.host and port, that Mosquitto runs, and that this door is not revoked."
            )
            yield failed("broker", connection.fault or "The broker does not answer.", fix)
    finally:
        connection.stop()


def _check_keys(mqtt: DoorBrokerSettings) -> Finding:
    if mqtt.trusted_keys_file is None:
        return noted("keys", "No key is trusted, so no command is obeyed.", NEW_BUNDLE)
    try:
        TrustedKeys.load(mqtt.trusted_keys_file)
    except KioskdError as error:
        return failed("keys", error, NEW_BUNDLE)
    return passed("keys", f"{mqtt.trusted_keys_file.name} is a list of signing keys.")


def _check_certificate(file: Path) -> Finding:
    try:
        certificate = x509.load_pem_x509_certificate(file.read_bytes())
    except (OSError, ValueError):
        return failed("certificate", f"{file} cannot be read as a certificate.", NEW_BUNDLE)
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    sentence = f"{file.name} is valid from {start:%Y-%m-%d} to {end:%Y-%m-%d}."
    if not start <= datetime.now(UTC) <= end:
        return failed("certificate", sentence, "Set the clock, or replace the certificate.")
    if end - datetime.now(UTC) < RENEW_WITHIN:
        return noted("certificate", sentence, "Replace it before then.")
    return passed("certificate", sentence)


def _check_acl(connection: Connection, door: str) -> Finding:
    """A broker reports every subscription as granted, so only publishing shows its ACL."""
    refusals: queue.Queue[str | None] = queue.Queue()
    connection.on_acknowledged = lambda _, refusal: refusals.put(refusal)

    def may_speak_for(name: str) -> bool:
        connection.publish_surely(topic(name, "reply"), PROBE)
        return refusals.get(timeout=PATIENCE_S) is None

    try:
        if not may_speak_for(door):
            fix = f"Set `door` to the name in the certificate. {GENERATED_ACL}"
            return failed("acl", f"The broker does not let this client speak for {door}.", fix)
        if may_speak_for(f"not-{door}"):
            return failed("acl", "The broker lets this door speak for other doors.", GENERATED_ACL)
    except queue.Empty:
        return failed("acl", "The broker stopped answering.", "Restart it, and read its log.")
    return passed("acl", "This door can speak for itself and for no other.")
