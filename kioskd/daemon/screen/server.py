"""Serves the page on loopback, from a thread of its own.

The page asks for each view once it has drawn the last. So a slow browser sees the newest frame and
never a backlog, and nothing is encoded while nobody looks.
"""

import asyncio
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from kioskd.access.events import Reason
from kioskd.choices import DEFAULT_MIN_FACE_PX, Language
from kioskd.daemon.screen.messages import duration, for_installer, for_visitor
from kioskd.daemon.screen.state import ScreenState
from kioskd.errors import KioskdError

PAGE = Path(__file__).with_name("page")
CLOSING_S = 0.05
STILL_S = 1.0  # an unchanged view is sent again this often, as a sign of life
OUTCOME_S = 4  # A page clears one sooner by itself, unless it has stalled.
MAX_MESSAGE_BYTES = 256
PIN_MESSAGE = re.compile(r"pin ([0-9]+)")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Screen:
    def __init__(
        self,
        port: int,
        on_pin: Callable[[str], None],
        min_face_px: int = DEFAULT_MIN_FACE_PX,
        on_cancel: Callable[[], None] = lambda: None,
    ) -> None:
        self.language: Language = "en"
        self._port = port
        self._audiences: dict[str, Callable[[ScreenState], dict[str, Any]]] = {
            "visitor": for_visitor,
            "installer": partial(for_installer, min_face_px=min_face_px),
        }
        self._on_pin = on_pin
        self._on_cancel = on_cancel
        self._stands_until_s = 0.0
        self._decided_turn: object | None = None
        self._view = ScreenState(None)
        self._outcome: dict[str, Any] | None = None
        self._changed = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="screen", daemon=True)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._port}/"

    def start(self) -> None:
        self._thread.start()
        try:
            asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        except OSError as error:
            self.stop()
            sentence = f"The screen cannot use port {self._port}: {error.strerror}."
            raise KioskdError("screen_port", sentence) from error

    def stop(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def show(self, view: ScreenState) -> None:
        if view.whose_turn not in (None, self._decided_turn):
            self._stands_until_s = 0
        self._view = view
        self._loop.call_soon_threadsafe(self._wake_pages)

    def announce(self, granted: bool, reason: str, name: str | None, wait_s: float = 0) -> None:
        # A grant's reason could betray a duress PIN, and a denial's name whose photo to bring.
        detail: dict[str, str | None] = {"name": name} if granted else {"reason": reason}
        if reason == Reason.BACKED_OFF:
            detail["wait"] = duration(wait_s)
        self._stands_until_s, self._decided_turn = (
            time.monotonic() + OUTCOME_S,
            self._view.whose_turn,
        )
        self._outcome = {"granted": granted, **detail}
        self._loop.call_soon_threadsafe(self._wake_pages)

    def _wake_pages(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def _listen(self) -> None:
        app = web.Application(middlewares=[_own_pages_only])
        app.router.add_get("/", _file("visitor.html"))
        app.router.add_get("/installer", _file("installer.html"))
        app.router.add_get("/live/{audience:visitor|installer}", self._converse)
        app.router.add_static("/page", PAGE)
        app.on_response_prepare.append(_add_headers)
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=CLOSING_S, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        self._port = self._runner.addresses[0][1]

    async def _converse(self, request: web.Request) -> web.WebSocketResponse:
        # Browsers let any site open a WebSocket to loopback, but they do say which site it is.
        if request.headers.get("Origin") != f"http://{request.host}":
            raise web.HTTPForbidden
        describe = self._audiences[request.match_info["audience"]]
        view, outcome = None, self._outcome  # a page that reconnects is not told of an old grant
        socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False)
        await socket.prepare(request)
        async for message in socket:
            if message.data == "next":
                await self._change_from(view, outcome)
                view, told, outcome = self._view, outcome, self._outcome
                stands = time.monotonic() < self._stands_until_s
                news = outcome if stands and outcome is not told else None
                with suppress(ConnectionError):  # the page was closed during the wait
                    await socket.send_json(
                        describe(view)
                        | {"outcome": news, "stands": stands, "language": self.language}
                    )
            elif message.data == "cancel":
                self._on_cancel()
            elif isinstance(message.data, str) and (pin := PIN_MESSAGE.fullmatch(message.data)):
                self._on_pin(pin[1])
        return socket

    async def _change_from(self, view: ScreenState | None, outcome: dict[str, Any] | None) -> None:
        if self._view is view and self._outcome is outcome:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), STILL_S)


@web.middleware
async def _own_pages_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuses a site that has pointed its own name at 127.0.0.1 (DNS rebinding)."""
    if request.host.partition(":")[0] not in ("127.0.0.1", "localhost"):
        raise web.HTTPForbidden
    return await handler(request)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _file(name: str) -> Handler:
    async def serve(_: web.Request) -> web.FileResponse:
        return web.FileResponse(PAGE / name)

    return serve
