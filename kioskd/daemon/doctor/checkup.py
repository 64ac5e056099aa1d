"""Every check, in the order in which an installer would fix things."""

import os
from collections.abc import Callable, Iterator

from threadpoolctl import threadpool_limits

from kioskd.arrays import Image
from kioskd.daemon.doctor import machine
from kioskd.daemon.doctor.finding import Finding, failed
from kioskd.daemon.doctor.machine import check_speed
from kioskd.daemon.doctor.network import check_network
from kioskd.daemon.doctor.sight import check_camera
from kioskd.daemon.doctor.spoof_test import spoof_test
from kioskd.daemon.process import only_daemon_in
from kioskd.daemon.settings import Settings
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.match.matcher import load_matcher

NOTICED_FROM_PX = 40  # So that a face that is too small is called small, and not missing.


def check_up(settings: Settings, portrait: Image) -> Iterator[Finding]:
    """`portrait` is the frame that the board is timed on."""
    _refuse_running_door(settings)
    yield from machine.check_disk(settings)
    yield from machine.check_database_and_clock(settings)
    yield from machine.check_pins(settings)
    yield from machine.check_card_reader(settings)
    yield from machine.check_osdp(settings)
    yield from check_network(settings)
    chosen = settings.recognition
    try:
        yield from check_camera(settings, FaceFinder(chosen.detector, NOTICED_FROM_PX))
        finder = FaceFinder(chosen.detector, chosen.min_face_px, chosen.skin_gate, chosen.threads)
        yield from check_speed(finder, load_matcher(chosen.matcher), portrait)
    except KioskdError as error:
        yield failed("models", error, "Correct recognition.matcher, or install kioskd again.")


def check_spoofs(settings: Settings, say: Callable[[str], None]) -> Iterator[Finding]:
    """`say` tells the installer what to do next."""
    _refuse_running_door(settings)
    with threadpool_limits(1):
        yield from spoof_test(settings, say)


def _refuse_running_door(settings: Settings) -> None:
    """The checks would fight it for its camera, its pins and its place on the broker."""
    if os.access(settings.state_folder, os.R_OK):
        try:
            with only_daemon_in(settings.state_folder):
                pass
        except KioskdError as error:
            raise KioskdError(error.code, f"{error} Stop it for the check.") from error
