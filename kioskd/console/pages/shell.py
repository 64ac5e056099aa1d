"""What every page draws on: its files, word of changes, and the grid of a week's hours."""

import mimetypes
from datetime import datetime, timedelta

from aiohttp import web

from kioskd.access.schedule import MAX_WINDOWS, parse_window
from kioskd.console.calls import Call, Routes
from kioskd.console.rendering import static_files
from kioskd.errors import KioskdError
from kioskd.fleet.roles import Right

PATIENCE_S = 20
A_MONDAY = datetime(2024, 1, 1)
CELL_MIN, CELLS = 30, 7 * 48
routes = Routes()


@routes.get("/static/{name}", None)
async def static(call: Call) -> web.Response:
    if (name := call.request.match_info["name"]) not in static_files():
        raise KioskdError("unknown_page", "There is no such file.")
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    kind = mimetypes.guess_type(name)[0]
    return web.Response(body=static_files()[name], content_type=kind, headers=headers)


@routes.get("/changes", Right.LOOK)
async def changes(call: Call) -> web.Response:
    """Answers when anything has changed. The page then asks for itself again."""
    await call.console.next_change(call.number("after"), PATIENCE_S)
    return web.json_response({"revision": call.console.revision, "token": call.form_token})


@routes.get("/hours", Right.LOOK)
async def hours(call: Call) -> web.Response:
    """The half hours that lie wholly inside one of the windows, so that the grid never widens."""
    texts = [text for text in call.query.text("text").split(";") if text.strip()][:MAX_WINDOWS]
    try:
        windows = [parse_window(text[:100]) for text in texts]
    except ValueError as error:
        raise KioskdError("bad_hours", f"{str(error)[0].upper()}{str(error)[1:]}.") from error
    starts = (A_MONDAY + timedelta(minutes=CELL_MIN * cell) for cell in range(CELLS))
    last = timedelta(minutes=CELL_MIN - 1)
    cells = [any(each.covers(at) and each.covers(at + last) for each in windows) for at in starts]
    return web.json_response({"cells": cells})


@routes.get("/{anything:.*}", Right.LOOK)
async def nowhere(call: Call) -> web.Response:
    raise KioskdError("unknown_page", "There is no such page.")
