"""`python -m tests.releases.make`: this release's state folder and roster, from generated faces.

Run it once, at a release. Keys and certificates are left out, and old folders never change.
"""

import shutil
import tempfile
from pathlib import Path

from kioskd import __version__
from kioskd.fleet.roster import ROSTER_NAME
from kioskd.lab.simulation.visits import photos, save_frames
from kioskd.store.state import DATABASE_NAME, Store
from tests.support.door import ADA, BO, STRANGER, RunningDoor
from tests.support.site import BlockingDesk, Site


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
        run("sync")
        run("log")
        desk.roster.db.copy_to(release / ROSTER_NAME)
    with Store(settings.state_dir) as store:
        (release / "state").mkdir()
        store.db.copy_to(release / "state" / DATABASE_NAME)


if __name__ == "__main__":
    release = Path(__file__).parent / __version__
    release.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        with site.broker:
            make(site, release)
