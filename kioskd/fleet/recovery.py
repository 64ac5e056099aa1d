"""After a lost desk: the same roster and log, under a new authority and new keys."""

import secrets
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from kioskd.fleet.accounts import ACCOUNTS_NAME, Accounts
from kioskd.fleet.desk import Desk
from kioskd.fleet.door_memory import Recovery
from kioskd.fleet.memos import Secrets
from kioskd.fleet.provisioning import certificates, site
from kioskd.fleet.roster import RECOVERY, SECRETS, Roster


class Recovered(NamedTuple):
    key: str
    retired: list[str]
    bundles: dict[str, Path]
    still_obeying: dict[str, str]  # Doors that have not dropped the old keys, and why


async def recover(folder: Path, actor: str, say: Callable[[str], None]) -> Recovered:
    """The doors are first reached as the lost desk would, so that its keys stop working at once."""
    with Roster(folder) as roster, roster.db.transaction():
        old = roster.secrets
        exposed = (old.current, *old.exposed)
        roster.db.write(SECRETS, Secrets(current=secrets.token_hex(), exposed=exposed))
        roster.db.write(RECOVERY, roster.recovery or Recovery())
        retired = sorted(roster.site.keys)
        key = site.rotate_key(roster, actor, retire_all=True)
        roster.trail.record(actor, "site", "authority", {"recovered": (False, True)})
        if (folder / ACCOUNTS_NAME).exists():
            with closing(Accounts(roster)) as accounts:
                accounts.lock_everyone_out(actor)
    async with Desk(folder, say) as desk:
        await desk.sync(actor)
        still_obeying = await desk.doors_with_other_keys()
    with Roster(folder) as roster:
        _, admin_port = roster.settings.mqtt.address
        hosts = certificates.hosts_in(folder / "broker/broker.crt")
        site.issue_authority(folder, hosts, admin_port - site.ADMIN_PORT_OFFSET)
        for stale in [*folder.glob("doors/*"), *folder.glob("keys/*.key")]:
            if stale != folder / f"keys/{key}.key":
                stale.unlink()
        bundles = {door: site.add_door(roster, actor, door) for door in roster.doors()}
        site.write_derived_files(roster)
    return Recovered(key, retired, bundles, still_obeying)
