"""One request as a page sees it, and the table in which each page names the right it needs."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from aiohttp import web
from yarl import URL

from kioskd.console.forms import Form
from kioskd.console.notices import Notice
from kioskd.console.rendering import address, render
from kioskd.console.service import Console
from kioskd.errors import KioskdError
from kioskd.fleet.confirmations import Confirmations, OnDoor
from kioskd.fleet.on_behalf import OnBehalf, lockdown_mark
from kioskd.fleet.roles import Account, Right

FORM_BYTES = 5_000_000  # Fifty faces fit.
PUBLIC_FORM_BYTES = 20_000
QUICK_S = 0.15  # Most doors confirm within this, and then the next page opens with its proof.
Delivery = Callable[[OnDoor], Coroutine[Any, Any, Confirmations]]


@dataclass
class Call:
    console: Console
    request: web.Request
    session: str
    signed_in: Account | None
    form: Form = field(default_factory=Form)

    def __post_init__(self) -> None:
        self.desk, self.roster = self.console.desk, self.console.roster
        self.query = Form(self.request.query.items())

    @property
    def account(self) -> Account:
        assert self.signed_in
        return self.signed_in

    @property
    def actor(self) -> str:
        return self.account.name

    @property
    def on_behalf(self) -> OnBehalf:
        return OnBehalf(self.desk, self.account)

    @cached_property
    def doors(self) -> list[str]:
        """The account's own."""
        return list(filter(self.account.has_door, self.roster.doors()))

    @property
    def form_token(self) -> str:
        return hashlib.sha256(f"form {self.session}".encode(errors="replace")).hexdigest()

    @property
    def lockdown_mark(self) -> str:
        return lockdown_mark(self.roster.site)

    @property
    def by_script(self) -> bool:
        """The page's script sent it, and keeps the form as it is if the answer is a refusal."""
        return "X-Console" in self.request.headers

    def number(self, name: str) -> int:
        typed = self.query.text(name)
        return int(typed) if typed.isascii() and typed.isdigit() and len(typed) < 16 else 0

    def link(self, **changes: object) -> str:
        """This page's address, with some of its query changed. None leaves a key out."""
        query = dict(self.request.query) | {"done": None} | changes
        return address(self.request.path, **query)

    def page(self, template: str, status: int = 200, /, **values: Any) -> web.Response:
        shell = self._shell() if self.signed_in else {}
        text = render(template, call=self, me=self.signed_in, **shell | values)
        return web.Response(text=text, status=status, content_type="text/html")

    def go(self, to: str) -> web.Response:
        if self.by_script:
            return web.json_response({"go": to})
        return web.Response(status=303, headers={"Location": to})

    def done(self, to: str, headline: str, **more: Any) -> web.Response:
        return self._tell(to, Notice(self.actor, headline, **more))

    async def deliver(
        self,
        to: str,
        headline: str,
        delivery: Delivery | None = None,
        doors: Sequence[str] | None = None,
        **more: Any,
    ) -> web.Response:
        """By default the change is saved already, and a sync takes it to every door."""
        asked = self.roster.doors() if doors is None else doors
        notice = Notice(self.actor, headline, doors=asked, **more)
        task = self.console.spawn(self.prove(notice, delivery))
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(task), QUICK_S)
        return self._tell(to, notice)

    async def prove(self, notice: Notice, delivery: Delivery | None = None) -> None:
        def on_door(door: str, why_not: str | None) -> None:
            notice.answers[door] = why_not
            self.console.changed()

        try:
            proof = await (
                delivery(on_door) if delivery else self.desk.sync(self.actor, on_door=on_door)
            )
            notice.answers = dict.fromkeys(proof.confirmed) | proof.failed
        except KioskdError as error:
            notice.failure = str(error)
        self.console.changed()

    def download(self, name: str, content: bytes, content_type: str) -> web.Response:
        return web.Response(body=content, content_type=content_type, headers=attachment(name))

    def _tell(self, to: str, notice: Notice) -> web.Response:
        return self.go(
            str(URL(to, encoded=True).update_query(done=self.console.notices.add(notice)))
        )

    def _shell(self) -> dict[str, Any]:
        """What shows on every page."""
        site, notice = (
            self.roster.site,
            self.console.notices.get(self.query.text("done"), self.actor),
        )
        sees_alarms = self.account.may(Right.READ_LOG)
        return {
            "revision": self.console.revision,
            "notice": notice,
            "proof": self.proof_of(notice) if notice else {},
            "locked": [door for door in self.doors if site.is_locked(door)],
            "alarms": self.desk.alarms() if sees_alarms else [],
        }

    def proof_of(self, notice: Notice) -> dict[str, list[tuple[str, str]]]:
        """A door that was away confirms later, when it is next seen to hold the whole roster."""
        away = [door for door, why_not in notice.answers.items() if why_not]
        for tile in self.console.overview.tiles(away):
            if tile.in_sync:
                notice.answers[tile.door] = None
        proof: dict[str, list[tuple[str, str]]] = {"failed": [], "waiting": [], "confirmed": []}
        for door in notice.doors:
            why_not = notice.answers.get(door)
            state = "failed" if why_not else "confirmed" if door in notice.answers else "waiting"
            proof[state].append((door, why_not or ""))
        return proof


Handler = Callable[[Call], Awaitable[web.StreamResponse]]


class Route(NamedTuple):
    method: str
    path: str
    right: Right | None  # None is open to those who have not signed in.
    handler: Handler
    limit_bytes: int


class Routes(list[Route]):
    def get(self, path: str, right: Right | None) -> Callable[[Handler], Handler]:
        return self._adding("GET", path, right, 0)

    def post(
        self, path: str, right: Right | None, limit_bytes: int = FORM_BYTES
    ) -> Callable[[Handler], Handler]:
        return self._adding("POST", path, right, limit_bytes if right else PUBLIC_FORM_BYTES)

    def _adding(
        self, method: str, path: str, right: Right | None, limit_bytes: int
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.append(Route(method, path, right, handler, limit_bytes))
            return handler

        return add


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
