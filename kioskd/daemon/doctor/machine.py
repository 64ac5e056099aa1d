"""The board: its pins, readers, clock, disk and speed."""

import os
import platform
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from threadpoolctl import threadpool_limits

from kioskd.access.portal import Switch
from kioskd.arrays import Image
from kioskd.daemon.doctor.finding import Finding, failed, noted, passed
from kioskd.daemon.settings import Settings
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.hardware.card_reader import UsbSettings
from kioskd.hardware.osdp_settings import START_S, OsdpLink, OsdpSettings
from kioskd.hardware.pins import open_pins
from kioskd.hardware.readers import open_panel, open_readers
from kioskd.match.matcher import Matcher
from kioskd.store.state import DATABASE_NAME, Store

MIN_FREE_MB = 200
RUNS = 21
SLOWEST_MS = 200  # Below 5 frames a second, blinks fall between frames.


def check_pins(settings: Settings) -> Iterator[Finding]:
    """The outputs are claimed and left off: a check-up never opens the door."""
    try:
        with open_pins(settings.pins) as pins:
            active = pins.read()
    except KioskdError as error:
        yield failed("pins", error, "Correct [pins], or run deploy/install.sh again.")
        return
    wired = ", ".join(f"{name} on {pin}" for name, pin in settings.pins.wired.items())
    if settings.pins.relay is None:
        yield noted("pins", "No relay is set, so no lock is driven.", "Set pins.relay.")
    elif settings.pins.factory == "mock":
        yield noted("pins", f"The pins are simulated: {wired}.", "Remove pins.factory.")
    else:
        yield passed("pins", f"Claimed {wired}.")
    for name in settings.pins.relays_pulled_on:
        fix = "Check that a 10 kΩ resistor holds it off, as in the wiring diagram."
        yield noted("pins", f"While the Pi boots, it pulls pins.{name} towards on.", fix)
    if active.get(Switch.FIRE):
        fix = "If there is no fire alarm, check that its contact joins the pin to ground."
        yield failed("pins", "The fire input reads open, which releases the lock.", fix)
    if active.get(Switch.TAMPER):
        fix = "If the case is shut, check that the switch joins its pin to ground."
        yield noted("pins", "The tamper switch reads open.", fix)
    if active.get(Switch.DOOR_CONTACT):
        fix = "If the door is shut, check that the contact joins its pin to ground."
        yield noted("pins", "The door contact reads open.", fix)


def check_card_reader(settings: Settings) -> Iterator[Finding]:
    for each in (*settings.all_readers, settings.panel):
        if isinstance(each, UsbSettings):
            path, access, folder, group = each.device, os.R_OK, "input", "input"
        elif isinstance(each, OsdpLink):
            path, access, folder, group = each.port, os.R_OK | os.W_OK, "serial", "dialout"
        else:
            continue
        part = "panel" if each is settings.panel else "card reader"
        if os.access(path, access):
            yield passed(part, f"{path} can be read.")
        else:
            fix = f"Use its path in /dev/{folder}/by-id, and add this user to the {group} group."
            yield failed(part, f"{path} cannot be read.", fix)


def check_osdp(settings: Settings) -> Iterator[Finding]:
    """Each device is given the time that a running door would give it."""
    wanted = [each for each in settings.all_readers if isinstance(each, OsdpSettings)]
    if not (wanted or settings.panel):
        return
    try:
        with ExitStack() as stack:
            readers = stack.enter_context(open_readers(wanted, settings.pins, lambda *_: None))
            panel = settings.panel and stack.enter_context(open_panel(settings.panel))
            time.sleep(START_S)
            faults = {f"Reader {each.settings.name}": each.fault for each in readers}
            faults |= {"The panel": panel.fault} if panel else {}
    except KioskdError as error:
        faults = {"": str(error)}
    for name, fault in faults.items():
        fix = "See docs/readers.md."
        yield failed("OSDP", fault, fix) if fault else passed("OSDP", f"{name} answers.")


def check_disk(settings: Settings) -> Iterator[Finding]:
    folder = settings.state_folder
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    try:
        with tempfile.TemporaryFile(dir=existing):
            free_mb = shutil.disk_usage(existing).free // 10**6
    except OSError as error:
        fix = "Give the folder to this user. A card that has turned read-only must be replaced."
        yield failed("disk", f"{folder} cannot be written: {error.strerror}.", fix)
        return
    if free_mb < MIN_FREE_MB:
        yield failed("disk", f"Only {free_mb} MB is free.", f"Free at least {MIN_FREE_MB} MB.")
    else:
        yield passed("disk", f"{folder} can be written, with {free_mb:,} MB free.")


def check_database_and_clock(settings: Settings) -> Iterator[Finding]:
    """The door judges its clock by the latest time in its database."""
    used = os.access(settings.state_folder / DATABASE_NAME, os.F_OK)
    try:
        with tempfile.TemporaryDirectory() as blank:
            folder = settings.state_folder if used else Path(blank)
            with Store(folder, create=not used, read_only=used) as store:
                store.db.check()
                people, now = len(store.people), store.clock.now()
    except KioskdError as error:
        fix = "Run `kioskd restore`, or move the file away and let `kioskd fleet sync` refill it."
        yield failed("database", error, fix)
        return
    yield passed("database", f"Sound, with {people:,} enrolled.")
    if now.doubt:
        fix = "Let this board reach a time server, and run: sudo timedatectl set-ntp true"
        yield failed("clock", now.doubt, fix)
    else:
        local = datetime.fromtimestamp(now.wall_s).astimezone(settings.time_zone)
        yield passed("clock", f"Schedules take it to be {local:%a %Y-%m-%d %H:%M %Z}.")


def check_speed(finder: FaceFinder, matcher: Matcher, portrait: Image) -> Iterator[Finding]:
    with threadpool_limits(1):
        face = FaceFinder().find(portrait)[0]
        find_ms = _median_ms(lambda: finder.find(portrait))
        match_ms = _median_ms(lambda: matcher.embed(portrait, face))
    height, width = portrait.shape[:2]
    sentence = (
        f"{find_ms:.1f} ms to find a face in {width}×{height} and {match_ms:.1f} ms to describe it "
        f"({platform.machine()}, median of {RUNS})."
    )
    if find_ms + match_ms > SLOWEST_MS:
        fix = "Check the board's cooling and power supply, or use the default detector and matcher."
        yield failed("speed", sentence, fix)
    else:
        yield passed("speed", sentence)


def _median_ms(work: Callable[[], object]) -> float:
    times_ms = []
    for _ in range(RUNS):
        began_s = time.perf_counter()
        work()
        times_ms.append((time.perf_counter() - began_s) * 1000)
    return statistics.median(times_ms)
