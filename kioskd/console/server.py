"""Wires the console together, and listens."""

import gc
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from socket import gethostname

from aiohttp import web
from yarl import URL

from kioskd.console.guard import add_headers, guarded, is_loopback
from kioskd.console.pages import ROUTES
from kioskd.console.rendering import compile_templates
from kioskd.console.service import Console
from kioskd.errors import KioskdError
from kioskd.fleet.accounts import ADDRESS
from kioskd.fleet.desk import Desk

SHUTDOWN_S = 2


@dataclass(frozen=True)
class Listening:
    host: str
    port: int  # 0 is any that is free.
    cert: Path | None = None
    key: Path | None = None

    def tls(self) -> ssl.SSLContext | None:
        if not self.cert:
            if self.key or not is_loopback(self.host):
                sentence = (
                    "Passwords and faces cross the network only over TLS: give --cert and --key."
                )
                raise KioskdError("needs_tls", sentence)
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.cert, self.key, password="")
        except OSError as error:
            sentence = f"{self.cert} and its key cannot be used: {error.strerror}."
            raise KioskdError("bad_certificate", sentence) from error
        return context

    def url(self, port: int) -> str:
        host = gethostname() if self.host in ("", "0.0.0.0", "::") else self.host
        return str(URL.build(scheme="https" if self.cert else "http", host=host, port=port))


@asynccontextmanager
async def open_console(
    folder: Path, listening: Listening, say: Callable[[str], None]
) -> AsyncIterator[tuple[Console, str]]:
    """With its address."""
    tls = listening.tls()
    compile_templates()
    async with AsyncExitStack() as stack:
        console = Console(await stack.enter_async_context(Desk(folder, say)), say)
        stack.push_async_callback(console.stop)
        # No access log: addresses hold one-time links and people's ids.
        runner = web.AppRunner(_application(console), access_log=None, shutdown_timeout=SHUTDOWN_S)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, listening.host, listening.port, ssl_context=tls).start()
        url = listening.url(runner.addresses[0][1])
        console.accounts.db.write(ADDRESS, url)
        console.start()
        gc.freeze()  # Or a full collection, over a large roster, would hold up some page.
        stack.callback(gc.unfreeze)
        yield console, url


def _application(console: Console) -> web.Application:
    async def release_pages(_: web.Application) -> None:
        console.stopping = True
        console.changed()

    application = web.Application()
    application.on_response_prepare.append(add_headers)
    application.on_shutdown.append(release_pages)
    for route in ROUTES:
        application.router.add_route(route.method, route.path, guarded(console, route))
    return application
