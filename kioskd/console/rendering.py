"""Templates, in which all text is escaped, and the small words that they share."""

import hashlib
import json
from base64 import b64encode
from datetime import date, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kioskd.console import wording
from kioskd.fleet.directory import state_of

HERE = Path(__file__).parent


def address(path: str, /, **query: object) -> str:
    """Ids are any text, even `..`, so they travel in the query and never in the path."""
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, quote_via=quote)}" if given else path


@cache
def static_files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted((HERE / "static").iterdir())}


@cache
def _static_address(name: str) -> str:
    """It changes with the file, so browsers may keep each for good."""
    return f"/static/{name}?v={hashlib.sha256(static_files()[name]).hexdigest()[:8]}"


def _when(moment: str | datetime | None, seconds: bool = False, dated: bool = False) -> str:
    """In this machine's zone, and no longer than it need be."""
    try:
        local = datetime.fromisoformat(str(moment)).astimezone()
    except (ValueError, OverflowError):
        return str(moment or "")
    clock, today = f"{local:%H:%M:%S}" if seconds else f"{local:%H:%M}", date.today()
    if local.date() == today and not dated:
        return clock
    year = f" {local.year}" if dated or local.year != today.year else ""
    return f"{local.day} {local:%b}{year}, {clock}"


def _initials(name: str) -> str:
    words = [word for word in name.split() if word[0].isalnum()] or ["?"]
    return "".join(word[0] for word in words[:1] + words[1:][-1:]).upper()


def _count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals |= {
    "address": address,
    "static": _static_address,
    "state_of": state_of,
    "words": wording,
}
_ENVIRONMENT.filters |= {
    "when": _when,
    "dated": partial(_when, dated=True),
    "initials": _initials,
    "count": _count,
    "json": json.dumps,
    "base64": lambda content: b64encode(content).decode(),
    "thousands": "{:,}".format,
    "percent": lambda share: "–" if share is None else f"{share:.1%}",
}


def compile_templates() -> None:
    for name in _ENVIRONMENT.list_templates():
        _ENVIRONMENT.get_template(name)


def render(template: str, /, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
