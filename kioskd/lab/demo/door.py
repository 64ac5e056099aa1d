"""The real daemon, on a thread, and what an administrator sees of it over MQTT."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from queue import Empty, SimpleQueue
from threading import Thread

from kioskd.access.people import next_version
from kioskd.daemon.loop import Daemon
from kioskd.daemon.settings import ScreenSettings, Settings
from kioskd.daemon.wiring import open_daemon
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.source import Source
from kioskd.lab.broker import HOST, free_port
from kioskd.lab.site import ACTOR, START_TIMEOUT_S, ScriptedDesk, private_site
from kioskd.mqtt.commands import Command, Enroll, Remove
from kioskd.mqtt.connection import Connection
from kioskd.mqtt.messages import AccessEvent
from kioskd.mqtt.topics import topic

DOOR = "front"


class DemoDoor:
    def __init__(self, desk: ScriptedDesk, screen_url: str | None) -> None:
        self.screen_url = screen_url
        self._desk = desk
        self._version = 0
        self._decisions: SimpleQueue[AccessEvent] = SimpleQueue()
        self.listener = Connection(desk.roster.settings.mqtt, [topic(DOOR, "access")])
        self.listener.on_message = lambda _topic, payload, _retained: self._decisions.put(
            AccessEvent.model_validate_json(payload)
        )

    def enrol(self, person: str, photos: Sequence[bytes] = ()) -> None:
        """With no photos, from the door's camera."""
        version = self._next_version()
        command = Enroll(person=person, version=version, photos=list(photos), camera=not photos)
        print(f"  enroll {person}: {self._ask(command)}")

    def remove(self, person: str) -> None:
        command = Remove(person=person, version=self._next_version())
        print(f"  remove {person}: {self._ask(command)}")

    def next_decision(self, timeout_s: float | None) -> AccessEvent:
        try:
            event = self._decisions.get(timeout=timeout_s)
        except Empty:
            sentence = f"Nobody came near enough to the camera in {timeout_s} s."
            raise KioskdError("demo_failed", sentence) from None
        print(f"  {event.decision.upper():5}  {event.reason:16} {event.person or ''}".rstrip())
        return event

    def _ask(self, command: Command) -> str:
        return self._desk.run(self._desk.ask(ACTOR, DOOR, command)).reply.message

    def _next_version(self) -> int:
        self._version = next_version(self._version, time.time())
        return self._version


@contextmanager
def demo_door(camera: Source, screen: bool) -> Iterator[DemoDoor]:
    """Apart from its camera and screen, the door has the settings that its bundle came with."""
    with ExitStack() as stack:
        site, desk = stack.enter_context(private_site([DOOR]))
        page = ScreenSettings(port=free_port()) if screen else None
        door = DemoDoor(desk, f"http://{HOST}:{page.port}/" if page else None)
        door.listener.start()
        stack.callback(door.listener.stop)

        settings = site.install(DOOR).model_copy(update={"screen": page})
        print("Starting the door. Its first start compiles the detector, which takes a while.")
        stack.enter_context(running_door(settings, camera))
        if not desk.run(desk.wait_online([DOOR], START_TIMEOUT_S)):
            raise KioskdError("demo_failed", "The door did not reach the broker.")
        if page:
            print(f"The kiosk's screen is at {door.screen_url}")
        yield door


@contextmanager
def running_door(settings: Settings, source: Source) -> Iterator[None]:
    started: Future[Daemon] = Future()

    def serve() -> None:
        with ExitStack() as stack:
            try:
                started.set_result(stack.enter_context(open_daemon(settings, source)))
            except Exception as error:
                return started.set_exception(error)
            started.result().run()
        return None

    # Ctrl-C during a first start need not wait for the compiler.
    thread = Thread(target=serve, name="door", daemon=True)
    thread.start()
    daemon = started.result()
    try:
        yield
    finally:
        daemon.stop()
        thread.join()
