"""`python -m tests.releases.make`: this release's door and fleet folders, from generated faces.

Run it once, at a release. Old folders never change. Certificates are left out, since they expire.
The signing key stays, since the roster names it: it belongs to this throwaway site alone.
"""

import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from kioskd import __version__
from kioskd.fleet.accounts import ACCOUNTS_NAME, Accounts, Role
from kioskd.fleet.roster import ROSTER_NAME
from kioskd.lab.simulation.visits import photos, save_frames
from kioskd.store.state import DATABASE_NAME, Store
from tests.support.door import ADA, BO, STRANGER, RunningDoor
from tests.support.site import ACTOR, BlockingDesk, Site


def make(site, release):
    def run(*arguments, **options):
        assert site.run(*arguments, **options).exit_code == 0

    settings = site.install("lobby")
    with RunningDoor(settings), BlockingDesk(site.fleet) as desk:
        assert desk.wait_online(["lobby"], 60)
        run("set-group", "cleaners", "--door", "lobby", "--schedule", "mon-fri 18:00-02:00")
        for name, number in (("ada", ADA), ("bo", BO), ("gone", STRANGER)):
            *enrolled, later = save_frames(photos(number, count=4), site.folder / name)
            run("enroll", name, *enrolled, "--consent", "form 118", "--group", "all-doors")
            shutil.copy(later, release / f"{name}.jpg")
        run("update", "ada", "--name", "Zoë Ada", "--card", "4412347", "--pin", input="9035\n")
        run("update", "bo", "--group", "cleaners", "--valid-until", "2037-03-31")
        run("revoke", "gone")
        run("block-card", "5550123")
        run("holidays", "--add", "2036-12-24", "--name", "Christmas Eve")
        run("set-door", "lobby", "--risk", "0.0005", "--open", "sun 03:00-03:01", "--first-in")
        run("sync")
        run("log")
        desk.roster.db.copy_to(release / ROSTER_NAME)
        with closing(Accounts(desk.roster)) as accounts:
            accounts.add(ACTOR, "Front desk", Role.RECEPTION, ["lobby"])
            accounts.db.copy_to(release / ACCOUNTS_NAME)
    shutil.copytree(site.fleet / "keys", release / "keys")
    with Store(settings.state_dir) as store:
        (release / "state").mkdir()
        store.db.copy_to(release / "state" / DATABASE_NAME)


if __name__ == "__main__":
    release = Path(__file__).parent / __version__
    release.mkdir()
    os.environ["KIOSKD_ACTOR"] = ACTOR
    with tempfile.TemporaryDirectory() as folder, patch("socket.gethostname", lambda: "board"):
        site = Site(Path(folder))
        with site.broker:
            make(site, release)
