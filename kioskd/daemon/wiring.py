"""Builds a door from its settings. Nothing else knows how the parts fit together."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Protocol

from threadpoolctl import threadpool_limits

from kioskd.access.backoff import Backoff
from kioskd.access.portal import Portal
from kioskd.daemon.alarms import Alarms
from kioskd.daemon.backlog import Backlog
from kioskd.daemon.claims import Claims
from kioskd.daemon.controls import Controls
from kioskd.daemon.door import Door
from kioskd.daemon.health import Health
from kioskd.daemon.inbox import Inbox
from kioskd.daemon.loop import Daemon
from kioskd.daemon.pipeline import build_pipeline, infrared_camera
from kioskd.daemon.policy import Policy
from kioskd.daemon.process import only_daemon_in, telling_why_not
from kioskd.daemon.remote.link import Remote
from kioskd.daemon.reporter import Reporter
from kioskd.daemon.settings import Settings
from kioskd.hardware import systemd
from kioskd.hardware.cameras.camera import Camera
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.source import Source
from kioskd.hardware.lock import PortalDriver
from kioskd.hardware.pins import open_pins
from kioskd.hardware.readers import open_panel, open_readers
from kioskd.store.notes import FAILURES
from kioskd.store.state import Store
from kioskd.store.templates import Templates

# Rebuilding every template for a new matcher can outlast systemd's patience with a start.
STILL_STARTING = "EXTEND_TIMEOUT_USEC=30000000"


class Service(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None: ...


@contextmanager
def open_daemon(settings: Settings, source: Source | None = None) -> Iterator[Daemon]:
    """`source` stands in for the camera that the settings name."""
    with ExitStack() as stack:
        with telling_why_not(settings):
            daemon = _wire(settings, source or choose_source(settings.camera), stack)
        yield daemon


def _wire(settings: Settings, source: Source, stack: ExitStack) -> Daemon:
    recognition = settings.recognition
    stack.enter_context(only_daemon_in(settings.state_folder))
    # Early, since this relocks a door that a killed process left open.
    pins = stack.enter_context(open_pins(settings.pins))
    inbox, health, alarms = Inbox(), Health(), Alarms(pins.set_alarm)
    stack.callback(alarms.close)
    backlog = Backlog(alarms, inbox.ring)
    # Before the store, so that the exit button and the fire input work during a slow start.
    portal = Portal(settings.pins.pulse_s, settings.pins.held_open_s, settings.shadow)
    lock = PortalDriver(portal, pins, backlog.notice_portal)
    lock.start()
    stack.callback(lock.stop)
    pins.watch(lock.sense)
    # The products here are too small to share out, and an idle BLAS pool spins.
    stack.enter_context(threadpool_limits(1))

    store = stack.enter_context(Store(settings.state_folder, create=True))
    store.db.check()
    store.db.scrub()
    still_starting = partial(systemd.notify, STILL_STARTING)
    learned = store.learned if recognition.learn else None
    templates = Templates(
        store.people, recognition.matcher, recognition.risk, still_starting, learned
    )
    policy = Policy(store, settings)
    backoff = Backoff(dict(store.db.read(FAILURES)), time.monotonic())
    pipeline = build_pipeline(settings, templates, policy.refusal, backoff)

    panel = stack.enter_context(open_panel(settings.panel)) if settings.panel else None
    door = Door(store, backoff, policy.ways, pins, lock, backlog, alarms, panel)
    policy.ways.portal = lambda: lock.portal
    controls = Controls(door, pipeline, policy, templates, health, inbox)
    claims = Claims(store, pipeline.gatekeeper, door, policy, inbox)
    stack.callback(claims.close)
    door.readers = stack.enter_context(
        open_readers(settings.all_readers, settings.pins, claims.take)
    )

    camera = Camera(source, inbox.wake)
    infrared = infrared_camera(settings)
    remote = screen = None
    if mqtt := settings.mqtt:
        remote = Remote(mqtt, settings.door, store, templates, controls, policy, inbox.ring)
        alarms.listen(remote.show_alarms)
    if settings.screen:
        from kioskd.daemon.screen.server import Screen

        screen = Screen(
            settings.screen.port, claims.type_pin, recognition.min_face_px, claims.cancel
        )
    reporter = Reporter(
        door, pipeline, controls, policy, health, store.people, templates.gallery, remote, screen
    )
    door.listeners.append(reporter.announce)
    services: list[Service | None] = [screen, remote, infrared, camera]
    for service in filter(None, services):
        service.start()
        stack.callback(service.stop)
    stack.callback(lock.stop)  # first on the way out: the others can take seconds to stop
    return Daemon(
        inbox=inbox,
        store=store,
        templates=templates,
        camera=camera,
        infrared=infrared,
        pipeline=pipeline,
        door=door,
        claims=claims,
        controls=controls,
        remote=remote,
        health=health,
        reporter=reporter,
        policy=policy,
    )
