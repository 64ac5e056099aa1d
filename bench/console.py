"""The console's pages at a large site, and the time from an event at a door to the screen.

    python -m bench.console [PEOPLE DOORS EVENTS]

The console is a process of its own. One door is whole, with mock pins; the rest have no camera.
People and events are made up: one person in fifty has a face, and three in ten are inside.
"""

import shutil
import sys
import time
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from bench.common import print_table
from bench.fleet_rig import console, doors_without_cameras
from kioskd.fleet.edits import Editor, GroupChange
from kioskd.fleet.roles import Role
from kioskd.fleet.roster import Roster
from kioskd.hardware.pins import PinSettings
from kioskd.lab.console import add_accounts
from kioskd.store.changes import PersonChange
from kioskd.store.passages import Passage
from kioskd.store.people import Faces
from tests.console.conftest import PASSWORD, Client
from tests.support.door import ADA, PINS, FedCamera, RunningDoor, faces_of
from tests.support.site import Site

DOORS_A_GROUP, WEEKS, ROUNDS, PRESSES = 4, 8, 9, 15
INSIDE_SHARE = 0.3
MONTH_AGO = date.today() - timedelta(30)
PAGES = f"""/ /people /people?q=name+77 /people?state=suspended /person?id=p0 /people/new /visitors
    /doors /doors/door-1 /groups /group?name=group+0 /holidays /import /accounts /account /alarms
    /log /log?what=deny /log?what=duress /log?door=door-1&until={MONTH_AGO} /log?person=Name+77
    /trail /muster /health /why?person=p0&within=720""".split()
INDEXES = "SELECT name, sql FROM sqlite_schema WHERE tbl_name = 'events' AND sql LIKE '% INDEX %'"
EVENTS = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?1),
    made AS (SELECT n, 'door-' || (n % ?2) AS door, 'p' || (n * 7919 % ?3) AS who,
        n % 19 > 0 AS let_in,
        strftime('%Y-%m-%dT%H:%M:%f+00:00', ?4 - (?1 - n) * ?5, 'unixepoch') AS time FROM numbers)
    INSERT INTO events SELECT NULL, door, n, time, iif(let_in, who, NULL), json_object(
        'trail', '0000000000000000', 'seq', n, 'door', door, 'time', time, 'kind', 'access',
        'method', 'face', 'decision', iif(let_in, 'grant', 'deny'),
        'person', iif(let_in, who, NULL),
        'reason', iif(let_in, 'match', 'unknown_face'), 'nearest', who, 'margin', 0) FROM made"""
ROW_APPEARS = """() => { window.shown = new Promise((resolve) => {
    const part = document.querySelector("#events"), last = part.querySelector("time")?.dateTime;
    new MutationObserver(() => part.querySelector("time")?.dateTime !== last
        && requestAnimationFrame(() => resolve(Date.now()))).observe(part, { childList: true });
}); }"""


def fill(site, people, doors, events):
    groups = len(doors) // DOORS_A_GROUP
    with Roster(site.fleet) as roster, roster.db.transaction():
        roster.db.run("PRAGMA cache_size = -400000")
        editor = Editor(roster, "bench")
        for number in range(groups):
            editor.set_group(GroupChange(f"group {number}", doors[number::groups]))
        for number in range(people):
            fields = {"name": f"Name {number}", "groups": [f"group {number % groups}"]}
            faces = Faces() if number % 50 else faces_of(ADA)
            editor.change_person(PersonChange(f"p{number}", fields, faces=faces))
            if number < INSIDE_SHARE * people:
                roster.passages.note(Passage(f"p{number}", "building", True, time.time(), doors[0]))
        indexes = roster.db.run(INDEXES)  # Much quicker made afterwards
        for name, _ in indexes:
            roster.db.run(f"DROP INDEX {name}")
        roster.db.run(EVENTS, events, len(doors), people, time.time(), WEEKS * 7 * 86400 / events)
        for _, definition in indexes:
            roster.db.run(definition)


def wait_until_settled(client, door_count):
    in_sync = f"<dt>In sync<dd>{door_count}<"
    while in_sync not in client.get("/").text or "still counting" in client.get("/health").text:
        time.sleep(1)


def page_ms(client, path):
    times = []
    for _ in range(ROUNDS):
        began_s = time.perf_counter()
        assert client.get(path).status == 200, path
        times.append(1000 * (time.perf_counter() - began_s))
    return round(median(times)), round(max(times))


def event_to_screen_ms(url, door):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.request.post(f"{url}/sign-in", form={"name": "bench", "password": PASSWORD})
        page.goto(f"{url}/log?what=exit_button")
        times = []
        for _ in range(PRESSES):
            time.sleep(1)
            page.evaluate(ROW_APPEARS)
            pressed_s = time.time()
            door.press_exit_button()
            times.append(page.evaluate("window.shown") - 1000 * pressed_s)
    return round(median(times)), round(max(times))


def main(people=10_000, door_count=400, events=1_000_000):
    doors = [f"door-{number}" for number in range(door_count)]
    with TemporaryDirectory() as folder, ExitStack() as stack:
        site = Site(Path(folder))
        whole, *others = map(site.install, doors)
        fill(site, people, doors, events)
        add_accounts(site.fleet, PASSWORD, {"bench": Role.ADMINISTRATOR})
        print("The roster is full. Syncing the doors.", file=sys.stderr)
        stack.enter_context(site.broker)
        stack.enter_context(doors_without_cameras(others))
        pins = PinSettings(factory="mock", pulse_s=0.1, exit_button=PINS["exit_button"])
        door = RunningDoor(whole.model_copy(update={"pins": pins}), FedCamera(fps=5))
        stack.enter_context(door)
        _, url = stack.enter_context(console(site))
        wait_until_settled(client := Client(url, "bench"), door_count)
        rows = [(f"`{path}`", *page_ms(client, path)) for path in PAGES]
        title = f"{people:,} people, {door_count} doors and {events:,} events"
        print_table(title, ["Page", "Median, ms", "Slowest, ms"], rows)
        rows = [("Exit button to `/log`", *event_to_screen_ms(url, door))]
        print_table("In Chromium", ["Event", "Median, ms", "Slowest, ms"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
