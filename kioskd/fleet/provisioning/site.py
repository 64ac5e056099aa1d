"""Makes a fleet folder, and admits doors to the broker or shuts them out.

ca.crt, ca.key      the authority that signs the broker's and the doors' certificates
admin.crt, .key     the desk's own certificate
broker/             everything that Mosquitto needs
doors/              each door's certificate and bundle
revoked/            the certificates that broker/crl.pem lists
home-assistant/     a certificate that reads events and can command nothing
"""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from kioskd.errors import KioskdError
from kioskd.fleet.keyring import TRUSTED_KEYS_NAME, Keyring
from kioskd.fleet.provisioning import broker, certificates
from kioskd.fleet.provisioning.bundle import door_settings, write_bundle
from kioskd.fleet.provisioning.certificates import Identity, read_certificate
from kioskd.fleet.roster import Roster
from kioskd.fleet.settings import SETTINGS_NAME, load_fleet_settings
from kioskd.mqtt.topics import LABEL_PATTERN

# The desk's listener is the one after the doors', so either port gives the other.
ADMIN_PORT_OFFSET = 1


def create_fleet(folder: Path, hosts: Sequence[str], door_port: int) -> None:
    """Doors connect to the first host. The broker's certificate is valid for them all."""
    if folder.exists() and any(folder.iterdir()):
        sentence = f"{folder} is not empty, and was left as it is. Give --fleet a new folder."
        raise KioskdError("fleet_exists", sentence)
    admin_port = door_port + ADMIN_PORT_OFFSET
    authority = certificates.new_authority("kioskd fleet")
    server = certificates.new_server(authority, hosts)

    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    for name in ("broker", "doors", "revoked", "home-assistant"):
        (folder / name).mkdir(mode=0o700)
    (folder / ".gitignore").write_text("*\n")  # It is often made inside a checkout.
    Keyring(folder).rotate()
    authority.save(folder / "ca.crt")
    certificates.new_client(None, broker.ADMIN_USER).save(folder / "admin.crt")
    reader = certificates.new_client(authority, broker.HOME_ASSISTANT_USER)
    reader.save(folder / "home-assistant/client.crt")
    server.save(folder / "broker/broker.crt")
    for name, place in (
        ("ca.crt", "broker"),
        ("admin.crt", "broker"),
        ("ca.crt", "home-assistant"),
    ):
        shutil.copy(folder / name, folder / place)
    (folder / "broker/acl").write_text(broker.ACL)
    (folder / "broker/mosquitto.conf").write_text(broker.configuration(door_port, admin_port))
    _write_revocations(folder)
    # Last, since it marks the folder as finished.
    (folder / SETTINGS_NAME).write_text(
        f'[mqtt]\nhost = "{hosts[0]}"\nport = {admin_port}\n'
        'ca_file = "ca.crt"\ncert_file = "admin.crt"\nkey_file = "admin.key"\n'
    )


def add_door(folder: Path, door: str) -> Path:
    """Returns the bundle. A door already known keeps its certificate, for a replacement board."""
    certificate = _certificate_of(folder, door)
    host, admin_port = load_fleet_settings(folder).mqtt.address
    for known in (each.stem for each in certificate.parent.glob("*.crt")):
        if known != door and known.lower() == door.lower():
            raise KioskdError("bad_door", f"There is already a door spelt {known}.")
    if not certificate.exists():
        certificates.new_client(Identity.load(folder / "ca.crt"), door).save(certificate)
    files = {
        "kioskd.toml": door_settings(door, host, admin_port - ADMIN_PORT_OFFSET).encode(),
        "ca.crt": (folder / "ca.crt").read_bytes(),
        "door.crt": certificate.read_bytes(),
        "door.key": certificate.with_suffix(".key").read_bytes(),
        TRUSTED_KEYS_NAME: Keyring(folder).trusted_file.read_bytes(),
    }
    bundle = certificate.with_suffix(".tar.gz")
    write_bundle(bundle, door, files)
    with Roster(folder) as roster:
        roster.add_door(door)
    return bundle


def revoke_door(folder: Path, door: str) -> None:
    """The desk stops sending to it at once. The broker refuses it once it has the new list."""
    certificate = _certificate_of(folder, door)
    if not certificate.exists():
        raise KioskdError("unknown_door", f"{folder} has no certificate for a door called {door}.")
    with Roster(folder) as roster:
        if door in roster.doors():
            roster.remove_door(door)
    serial = read_certificate(certificate).serial_number
    shutil.copy(certificate, folder / f"revoked/{door}.{serial:x}.crt")
    _write_revocations(folder)
    # Last, so that a revocation cut short can be run again.
    for suffix in (".tar.gz", ".crt", ".key"):
        certificate.with_suffix(suffix).unlink(missing_ok=True)


def keyring_of(folder: Path) -> Keyring:
    load_fleet_settings(folder)  # Or a mistyped folder would be given a first key.
    return Keyring(folder)


def _certificate_of(folder: Path, door: str) -> Path:
    if not re.fullmatch(LABEL_PATTERN, door):
        sentence = "A door's name is up to 64 letters, digits, - and _, such as main-entrance."
        raise KioskdError("bad_door", sentence)
    return folder / f"doors/{door}.crt"


def _write_revocations(folder: Path) -> None:
    revoked = map(read_certificate, (folder / "revoked").glob("*.crt"))
    listing = certificates.revocation_list(Identity.load(folder / "ca.crt"), revoked)
    (folder / "broker/crl.pem").write_bytes(listing)
