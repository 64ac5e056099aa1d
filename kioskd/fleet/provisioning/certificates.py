"""X.509 certificates, with the extensions that strict verification (Python 3.13) demands."""

import ipaddress
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from kioskd.errors import KioskdError
from kioskd.fleet.site_rules import DoorIdentity
from kioskd.mqtt.keys import as_text

HOST_NAME = r"[\w-]{1,63}(\.[\w-]{1,63}){0,9}"
# A Pi that boots with a stale clock must still reach the broker, to hear of revocations.
VALID_FROM = datetime(2000, 1, 1, tzinfo=UTC)
# An expiry would cost a visit to every door. A lost certificate is revoked instead.
LIFETIME = timedelta(days=20 * 365)


@dataclass(frozen=True)
class Identity:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def load(cls, certificate_file: Path) -> Self:
        key = load_pem_private_key(certificate_file.with_suffix(".key").read_bytes(), None)
        return cls(read_certificate(certificate_file), cast(ec.EllipticCurvePrivateKey, key))

    def save(self, certificate_file: Path) -> None:
        key_file = certificate_file.with_suffix(".key")
        key_file.touch(mode=0o600)
        key_file.write_bytes(
            self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
        certificate_file.write_bytes(self.certificate.public_bytes(Encoding.PEM))


def read_certificate(file: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(file.read_bytes())


def identity_in(file: Path) -> DoorIdentity:
    certificate = read_certificate(file)
    key = cast(ec.EllipticCurvePublicKey, certificate.public_key())
    return DoorIdentity(key=as_text(key), serial=f"{certificate.serial_number:x}")


def hosts_in(file: Path) -> list[str]:
    names = read_certificate(file).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    return [str(name.value) for name in names.value]


def new_authority(name: str) -> Identity:
    return _issue(name, None, [(x509.BasicConstraints(ca=True, path_length=0), True)], signs=True)


def new_server(authority: Identity, hosts: Sequence[str]) -> Identity:
    names = x509.SubjectAlternativeName([_alternative_name(host) for host in hosts])
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    return _issue("kioskd broker", authority, [(names, False), (usage, False)])


def new_client(authority: Identity | None, user: str) -> Identity:
    """With no authority it is self-signed. It cannot serve, so no door can pose as the broker."""
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
    return _issue(user, authority, [(usage, False)])


def revocation_list(authority: Identity, serials: Iterable[str]) -> bytes:
    entries = [
        x509.RevokedCertificateBuilder(int(each, 16), VALID_FROM).build() for each in serials
    ]
    builder = x509.CertificateRevocationListBuilder(
        issuer_name=authority.certificate.subject,
        last_update=VALID_FROM,
        # Past this date the broker would refuse every door.
        next_update=authority.certificate.not_valid_after_utc,
        revoked_certificates=entries,
    )
    return builder.sign(authority.key, hashes.SHA256()).public_bytes(Encoding.PEM)


def _issue(
    name: str,
    issuer: Identity | None,
    extensions: list[tuple[x509.ExtensionType, bool]],
    signs: bool = False,
) -> Identity:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    issuer_key = issuer.key if issuer else key
    builder = x509.CertificateBuilder(
        issuer_name=issuer.certificate.subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=VALID_FROM,
        not_valid_after=datetime.now(UTC) + LIFETIME,
    )
    for extension, critical in [
        *extensions,
        (_key_usage(signs), True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False),
    ]:
        builder = builder.add_extension(extension, critical)
    return Identity(builder.sign(issuer_key, hashes.SHA256()), key)


def _key_usage(signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _alternative_name(host: str) -> x509.GeneralName:
    with suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(host))
    if not re.fullmatch(HOST_NAME, host, re.ASCII):
        sentence = f"{host!r} is not a plain name or address, such as broker.example.org."
        raise KioskdError("bad_settings", f"{sentence} A port goes in --port.")
    return x509.DNSName(host)
