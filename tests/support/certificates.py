"""Certificates for a camera on loopback."""

from types import SimpleNamespace

from kioskd.fleet.provisioning.certificates import new_authority, new_server


def camera_certificates(folder):
    """`neighbour` is another device under the camera's authority. Each key is beside its file."""
    authority = new_authority("site")
    identities = {
        "authority": authority,
        "other_authority": new_authority("site"),
        "camera": new_server(authority, ["localhost", "127.0.0.1"]),
        "neighbour": new_server(authority, ["printer.example.org", "192.0.2.9"]),
    }
    folder.mkdir(exist_ok=True)
    for name, identity in identities.items():
        identity.save(folder / f"{name}.crt")
    return SimpleNamespace(**{name: folder / f"{name}.crt" for name in identities})
