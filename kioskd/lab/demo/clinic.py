"""A day at a clinic. The pharmacy has a simulated camera, pins and OSDP reader."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from importlib.util import find_spec
from typing import NamedTuple, TypeVar

from kioskd.access.cards import read_card
from kioskd.access.credentials import card_digest
from kioskd.access.moments import local_time
from kioskd.access.portal import GRACE_S
from kioskd.daemon.settings import Settings
from kioskd.errors import KioskdError
from kioskd.fleet.search import Search
from kioskd.hardware.card_bits import to_bits
from kioskd.hardware.pins import PinSettings, pin_factory
from kioskd.lab.demo.door import running_door
from kioskd.lab.demo.stage import ADA, DemoCamera
from kioskd.lab.simulation.visits import visit
from kioskd.lab.site import ACTOR, START_TIMEOUT_S, ScriptedDesk, Site
from kioskd.store.audit import Event
from kioskd.store.changes import PersonChange

PHARMACY, CARD = "pharmacy", "12,34567"
RELAY, CONTACT, D0, D1 = 17, 27, 20, 21
PINS = PinSettings(factory="mock", relay=RELAY, door_contact=CONTACT, pulse_s=0.5)
PATIENCE_S = 90
Value = TypeVar("Value")


class Pharmacy(NamedTuple):
    stage: DemoCamera
    present_card: Callable[[], object]


@contextmanager
def open_pharmacy(site: Site, desk: ScriptedDesk) -> Iterator[Pharmacy]:
    with ExitStack() as stack:
        if find_spec("osdp") and find_spec("serial"):
            from kioskd.lab.simulation.rs485 import KEY, Wire, swipe

            wire = Wire(site.folder / "rs485")
            stack.callback(wire.unplug)
            device = stack.enter_context(wire.reader())
            reader = {"kind": "osdp", "name": "OSDP", "port": wire.path, "key": KEY.hex()}
            pharmacy = Pharmacy(DemoCamera(), lambda: device.submit_event(swipe(read_card(CARD))))
        else:
            print("The osdp extra is not installed, so the pharmacy gets a Wiegand reader.")
            reader = {"kind": "wiegand", "name": "Wiegand", "d0": D0, "d1": D1}
            pharmacy = Pharmacy(DemoCamera(), _pulse_card)
        pin_factory("mock").pin(CONTACT).drive_low()
        bundled = site.install(PHARMACY)
        tables = {key: getattr(bundled, key) for key in bundled.model_fields_set}
        settings = Settings.model_validate(tables | {"pins": PINS, "readers": [reader]})
        stack.enter_context(running_door(settings, pharmacy.stage))
        if not desk.run(desk.wait_online([PHARMACY], START_TIMEOUT_S)):
            raise KioskdError("demo_failed", "The pharmacy did not reach the broker.")
        yield pharmacy


def play_a_day(desk: ScriptedDesk, pharmacy: Pharmacy, entrance: str) -> None:
    def wait_for(what: str, found: Callable[[], Value | None]) -> Value:
        deadline_s = time.monotonic() + PATIENCE_S
        while not (value := found()):
            if time.monotonic() > deadline_s:
                raise KioskdError("demo_failed", f"There was no {what} in {PATIENCE_S} s.")
            desk.run(asyncio.sleep(0.1))
        return value

    def decisions() -> list[Event]:
        desk.run(desk.collect([PHARMACY]))
        return list(desk.roster.log.newest(None, Search(doors=[PHARMACY], kinds=["access"])))

    now = datetime.now()
    hours = f"daily {now:%H:%M}-{now + timedelta(hours=10):%H:%M}"
    print(f"Morning. {entrance} has the open hours {hours}:")
    desk.run(desk.set_door(ACTOR, entrance, {"open_hours": [hours]}))
    desk.run(desk.set_door(ACTOR, PHARMACY, {"mode": "atm", "zone": PHARMACY}))
    desk.run(
        desk.change_person(ACTOR, PersonChange("ada", {"name": "Ada", "card": card_digest(CARD)}))
    )
    desk.run(desk.sync(ACTOR))
    wait_for("opening", lambda: desk.statuses[entrance].portal == "standing_open")
    print(f"  {entrance} stands open.")

    print("Ada shows her card, and then her face, at the pharmacy:")
    pharmacy.present_card()
    pharmacy.stage.admit(visit(ADA, PATIENCE_S))
    event = wait_for("decision", decisions)[0]
    pharmacy.stage.clear()
    print("  {decision}: {reason}, {method} at the {reader} reader".format_map(event))
    if event["decision"] != "grant":
        raise KioskdError("demo_failed", "Ada should have been let in.")

    print("Later, someone forces the pharmacy's door:")
    contact = pin_factory("mock").pin(CONTACT)
    desk.run(asyncio.sleep(PINS.pulse_s + GRACE_S + 0.5))
    contact.drive_high()
    alarm = wait_for("alarm", desk.alarms)[0]
    contact.drive_low()
    print(f"  ALARM at {local_time(alarm.time)}, {alarm.sentence}")
    desk.run(desk.acknowledge(ACTOR, [alarm.id]))
    wait_for("acknowledgement", lambda: not desk.statuses[PHARMACY].alarms)
    print(f"  acknowledged by {desk.roster.alarms.at(PHARMACY, [alarm.id])[0].acknowledged_by}")

    print("A fire drill. The muster:")
    muster = desk.run(desk.muster())
    for each in muster.inside:
        print(f"  {each.name}, in {each.zone} since {local_time(each.since)}")
    print(*(f"  {sentence}" for sentence in muster.sentences), sep="\n")


def _pulse_card() -> None:
    began_s = time.monotonic()
    for index, bit in enumerate(to_bits(read_card(CARD), 26)):
        for high in (False, True):
            pin_factory("mock").pin(D1 if bit == "1" else D0).drive(high, began_s + index / 500)
