"""Makes a fleet folder, admits doors to the broker or shuts them out, and changes signing keys.

ca.crt, ca.key      the authority that signs the broker's and the doors' certificates
admin.crt, .key     the desk's own certificate
keys/               the desk's own signing keys
trusted-keys.json   the roster's list of keys, for bundles
broker/             everything that Mosquitto needs
doors/              each door's certificate and bundle
home-assistant/     a certificate that reads events and can command nothing
bridge/             the same, as a bridge for Home Assistant's own broker
"""

import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from kioskd.access.people import next_version
from kioskd.choices import LABEL_PATTERN
from kioskd.errors import KioskdError
from kioskd.fleet.keyring import OWN_NAME, TRUSTED_KEYS_NAME, Keyring
from kioskd.fleet.provisioning import broker, certificates
from kioskd.fleet.provisioning.bundle import door_settings, write_bundle
from kioskd.fleet.provisioning.certificates import Identity, identity_in
from kioskd.fleet.roster import Roster
from kioskd.fleet.settings import SETTINGS_NAME
from kioskd.mqtt.keys import SigningKey
from kioskd.store.files import replace_text
from kioskd.store.keys import Role, TrustedKeys

# The desk's listener is the one after the doors', so either port gives the other.
ADMIN_PORT_OFFSET = 1


def create_fleet(folder: Path, hosts: Sequence[str], door_port: int) -> None:
    """Doors connect to the first host. The broker's certificate is valid for them all."""
    if folder.exists() and any(folder.iterdir()):
        sentence = f"{folder} is not empty, and was left as it is. Give --fleet a new folder."
        raise KioskdError("fleet_exists", sentence)
    issue_authority(folder, hosts, door_port)
    folder.chmod(0o700)
    (folder / ".gitignore").write_text("*\n")  # It is often made inside a checkout.
    key = Keyring(folder).make_own()
    keys = TrustedKeys(
        version=next_version(0, time.time()), keys={key.name: key.trusted_as("admin")}
    )
    (folder / TRUSTED_KEYS_NAME).write_text(keys.model_dump_json(indent=2))
    # Late, since it marks the folder as a fleet's.
    (folder / SETTINGS_NAME).write_text(
        f'[mqtt]\nhost = "{hosts[0]}"\nport = {door_port + ADMIN_PORT_OFFSET}\n'
        'ca_file = "ca.crt"\ncert_file = "admin.crt"\nkey_file = "admin.key"\n'
    )
    with Roster(folder) as roster:
        write_derived_files(roster)


def issue_authority(folder: Path, hosts: Sequence[str], door_port: int) -> None:
    """A new authority, with the broker's, the desk's and Home Assistant's certificates."""
    authority = certificates.new_authority("kioskd fleet")
    server = certificates.new_server(authority, hosts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("broker", "doors", "home-assistant"):
        (folder / name).mkdir(mode=0o700, exist_ok=True)
    authority.save(folder / "ca.crt")
    certificates.new_client(None, broker.ADMIN_USER).save(folder / "admin.crt")
    reader = certificates.new_client(authority, broker.HOME_ASSISTANT_USER)
    reader.save(folder / "home-assistant/client.crt")
    server.save(folder / "broker/broker.crt")
    (folder / "broker/probe.crt").unlink(missing_ok=True)  # It is an earlier authority's.
    for name, place in (
        ("ca.crt", "broker"),
        ("admin.crt", "broker"),
        ("ca.crt", "home-assistant"),
    ):
        shutil.copy(folder / name, folder / place)
    (folder / "broker/acl").write_text(broker.ACL)
    configuration = broker.configuration(door_port, door_port + ADMIN_PORT_OFFSET)
    (folder / "broker/mosquitto.conf").write_text(configuration)


def write_derived_files(roster: Roster) -> None:
    """The roster decides. These are its word in the form that doors and Mosquitto take."""
    folder, site = roster.folder, roster.site
    replace_text(folder / TRUSTED_KEYS_NAME, site.trusted.model_dump_json(indent=2))
    if (folder / "ca.key").exists() and (folder / "broker").is_dir():  # Not in everyone's copy.
        authority = Identity.load(folder / "ca.crt")
        if not (probe := folder / "broker/probe.crt").exists():
            certificates.new_client(authority, broker.PROBE_USER).save(probe)
        listing = certificates.revocation_list(authority, site.shut_out)
        replace_text(folder / "broker/crl.pem", listing.decode())


def door_address(roster: Roster, host: str | None = None) -> tuple[str, int]:
    """Where doors reach the broker: where the desk does, unless `host` is another of its names."""
    desks_host, admin_port = roster.settings.mqtt.address
    if host and host not in (names := certificates.hosts_in(roster.folder / "broker/broker.crt")):
        raise KioskdError("bad_settings", f"The broker's names are {', '.join(names)}, not {host}.")
    return host or desks_host, admin_port - ADMIN_PORT_OFFSET


def add_door(roster: Roster, actor: str, door: str, host: str | None = None) -> Path:
    """Returns the bundle. A door already known keeps its certificate, for a replacement board."""
    folder, certificate = roster.folder, _certificate_of(roster.folder, door)
    address = door_address(roster, host)
    with roster.db.transaction():
        site = roster.site
        if alike := [name for name in site.doors if name != door and name.lower() == door.lower()]:
            raise KioskdError("bad_door", f"There is already a door spelt {alike[0]}.")
        held, known = (
            identity_in(certificate) if certificate.exists() else None,
            site.doors.get(door),
        )
        if not held or held.serial in site.shut_out or (known and known.key and known != held):
            certificates.new_client(Identity.load(folder / "ca.crt"), door).save(certificate)
        if known != (identity := identity_in(certificate)):
            replaced = {f"shut_out/{known.serial}": door} if known and known.serial else {}
            roster.change_site(actor, {f"doors/{door}": identity} | replaced)
        if (memory := roster.memories.of(door)).twins:
            roster.trail.record(actor, "door", door, {"two boards": (list(memory.twins), None)})
            # Whichever answers next is the one that stays.
            roster.memories.update(door, twins=(), boards={"replaced": ""})
    write_derived_files(roster)
    files = {
        "kioskd.toml": door_settings(door, *address).encode(),
        "ca.crt": (folder / "ca.crt").read_bytes(),
        "door.crt": certificate.read_bytes(),
        "door.key": certificate.with_suffix(".key").read_bytes(),
        TRUSTED_KEYS_NAME: (folder / TRUSTED_KEYS_NAME).read_bytes(),
    }
    write_bundle(bundle := certificate.with_suffix(".tar.gz"), door, files)
    return bundle


def revoke_door(roster: Roster, actor: str, door: str) -> None:
    """The desk stops sending to it at once. The broker refuses it once it has the new list."""
    certificate, known = _certificate_of(roster.folder, door), roster.site.doors.get(door)
    if not (known or certificate.exists()):
        raise KioskdError("unknown_door", f"No door is called {door!r}. See `kioskd.fleet.survey`.")
    identities = filter(None, (known, identity_in(certificate) if certificate.exists() else None))
    shut_out = {f"shut_out/{each.serial}": door for each in identities if each.serial}
    roster.change_site(actor, {f"doors/{door}": None} | shut_out)
    write_derived_files(roster)
    # Last, so that a revocation cut short can be run again.
    for suffix in (".tar.gz", ".crt", ".key"):
        certificate.with_suffix(suffix).unlink(missing_ok=True)


def rotate_key(roster: Roster, actor: str, retire_all: bool = False) -> str:
    """Make the desk's admin key, retiring its present one. Returns the new one's name."""
    keyring = Keyring(roster.folder)
    with roster.db.transaction():
        site = roster.site
        retiring = list(site.keys) if retire_all else [keyring.signer(site.trusted).name]
        key = keyring.make_own([field.removeprefix("keys/") for field in site.history])
        fields = {f"keys/{name}": None for name in retiring}
        roster.change_site(actor, fields | {f"keys/{key.name}": key.trusted_as("admin")})
    write_derived_files(roster)
    return key.name


def add_key(roster: Roster, actor: str, name: str, role: Role, file: Path) -> None:
    """The private half goes to `file` alone, so neither this folder nor a backup can leak it."""
    if not re.fullmatch(LABEL_PATTERN, name) or OWN_NAME.fullmatch(name):
        sentence = (
            "A key's name is up to 64 letters, digits, - and _. Those like admin-1 are taken."
        )
        raise KioskdError("bad_keys", sentence)
    if roster.folder.resolve() in file.resolve().parents:
        raise KioskdError("bad_keys", f"Give --out a file outside {roster.folder}.")
    with roster.db.transaction():
        if f"keys/{name}" in roster.site.history or (roster.folder / f"keys/{name}.key").exists():
            raise KioskdError("bad_keys", f"There has already been a key called {name!r}.")
        key = SigningKey.generate(name)
        roster.change_site(actor, {f"keys/{name}": key.trusted_as(role)})
        key.save(file)
    write_derived_files(roster)


def drop_key(roster: Roster, actor: str, name: str) -> None:
    with roster.db.transaction():
        site = roster.site
        if name not in site.keys:
            raise KioskdError("bad_keys", f"No trusted key is called {name!r}.")
        if name == Keyring(roster.folder).signer(site.trusted).name:
            raise KioskdError("bad_keys", "This desk signs with that key: use `fleet rotate-key`.")
        if not any(key.role == "admin" for other, key in site.keys.items() if other != name):
            raise KioskdError("bad_keys", "That is the last admin key.")
        roster.change_site(actor, {f"keys/{name}": None})
    write_derived_files(roster)


def _certificate_of(folder: Path, door: str) -> Path:
    if not re.fullmatch(LABEL_PATTERN, door):
        sentence = "A door's name is up to 64 letters, digits, - and _, such as main-entrance."
        raise KioskdError("bad_door", sentence)
    return folder / f"doors/{door}.crt"
