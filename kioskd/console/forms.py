"""A submitted form. It carries what each field first held, so only what was edited is applied."""

import json
from collections.abc import Iterable
from typing import Any

from aiohttp.web import FileField

from kioskd.errors import KioskdError


class Form:
    def __init__(self, fields: Iterable[tuple[str, object]] = ()) -> None:
        self._fields: dict[str, list[object]] = {}
        for name, value in fields:
            self._fields.setdefault(name, []).append(value)

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def raw(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def text(self, name: str) -> str:
        return self.raw(name).strip()

    def all(self, name: str) -> list[str]:
        return [value for value in self._fields.get(name, ()) if isinstance(value, str)]

    def files(self, name: str) -> list[FileField]:
        return [value for value in self._fields.get(name, ()) if isinstance(value, FileField)]

    def close(self) -> None:
        """Uploads are in files with no name, which this erases."""
        for name in self._fields:
            for upload in self.files(name):
                upload.file.close()

    def edited(self, *names: str) -> bool:
        """Whether any of those fields differs from what it was shown with."""
        return any(
            _plain(self.all(name)) != _plain(self._was(name)) for name in names if self._shown(name)
        )

    def ticked(self, name: str) -> list[str]:
        was = set(self._was(name))
        return [value for value in self.all(name) if value not in was]

    def unticked(self, name: str) -> list[str]:
        now = set(self.all(name))
        return [value for value in self._was(name) if value not in now]

    def hours(self, name: str) -> list[str]:
        """Empty only if that was chosen: to a door, no hours can mean any time."""
        if self.text(f"{name}_kind") == "none":
            return []
        if not (windows := [each.strip() for each in self.text(name).split(";") if each.strip()]):
            raise KioskdError(
                "bad_hours", "Mark some hours on the grid, or choose the other option."
            )
        return windows

    def moment(self, name: str) -> str | None:
        day, time = self.text(name), self.text(f"{name}_time")
        if time and not day:
            raise KioskdError("bad_date", "A time needs its date.")
        return f"{day}T{time}" if time else day or None

    def _shown(self, name: str) -> bool:
        return f"was.{name}" in self

    def _was(self, name: str) -> list[str]:
        try:
            value: Any = json.loads(self.raw(f"was.{name}") or "[]")
        except (ValueError, RecursionError):
            raise KioskdError("bad_form", "That form is damaged. Reload the page.") from None
        return list(map(str, value)) if isinstance(value, list) else [str(value)]


def _plain(values: list[str]) -> set[str]:
    return {value.strip() for value in values} - {""}
