"""A staff list in four steps: upload it, name its columns, read the difference, apply it."""

import asyncio
import os
import secrets
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from kioskd.console.calls import Call, Routes
from kioskd.console.notices import Notice
from kioskd.console.service import Console
from kioskd.errors import KioskdError
from kioskd.fleet.bulk.cells import DateOrder, Reading
from kioskd.fleet.bulk.job import Run, Upload
from kioskd.fleet.bulk.sheet import MAX_BYTES
from kioskd.fleet.roles import Right
from kioskd.store.names import searchable

UPLOAD_BYTES = 8_000_000_000
KEPT_S = 2 * 3600  # With nothing done
SHOWN_ROWS = 200
DATE_ORDERS: dict[str, DateOrder] = {"dmy": "dmy", "mdy": "mdy"}
FIELDS = {
    **{"id": "ID", "name": "Full name", "first_name": "First name", "last_name": "Last name"},
    **{"groups": "Groups", "valid_from": "First day", "valid_until": "Last day"},
    **{"schedule": "Hours", "active": "Status, or active", "suspended": "Suspended"},
    **{"consent": "Consent", "card": "Card", "pin": "PIN", "photo": "Photo's file name"},
}
routes = Routes()


@dataclass
class Import:
    upload: Upload
    run: Run | None = None
    choosing: bool = True  # The columns
    proof: Notice | None = None
    task: asyncio.Task[Any] | None = None
    expiry: asyncio.TimerHandle | None = None
    # New at each step, so that a page left open cannot apply what it did not show.
    step: str = field(default_factory=secrets.token_hex)

    @property
    def is_running(self) -> bool:
        return bool(self.run and not self.run.ended)


@routes.get("/import", Right.MANAGE)
async def import_page(call: Call) -> web.Response:
    job = call.console.imports.get(call.actor)
    if not job or job.choosing or not job.run:
        limits = {"list_bytes": MAX_BYTES, "upload_bytes": UPLOAD_BYTES}
        return call.page("import.html", job=job, fields=FIELDS, **limits)
    shown, start = call.query.text("show"), call.number("start")
    rows = [
        each
        for each in (job.run.results if job.run.ended else [])
        if (each.result == shown if shown else each.result != "unchanged" or each.remarks)
    ]
    rows.sort(key=lambda each: each.result != "refused")
    told = {"notice": job.proof, "proof": call.proof_of(job.proof)} if job.proof else {}
    page = {"rows": rows[start : start + SHOWN_ROWS], "total": len(rows), "size": SHOWN_ROWS}
    return call.page("import_run.html", job=job, run=job.run, start=start, **page, **told)


@routes.post("/import", Right.MANAGE, UPLOAD_BYTES)
async def upload(call: Call) -> web.Response:
    if not (lists := call.form.files("list")):
        raise KioskdError("bad_csv", "Choose the staff list.")
    zips = call.form.files("photos")
    photos = (
        os.fdopen(os.dup(zips[0].file.fileno()), "rb") if zips else None
    )  # Outlives the request
    try:
        content = lists[0].file.read(MAX_BYTES + 1)
        uploaded = await asyncio.to_thread(Upload, lists[0].filename, content, photos)
        if (job := call.console.imports.get(call.actor)) and job.is_running:
            raise KioskdError("import_running", "Your other import is still running.")
    except BaseException:
        if photos:
            photos.close()
        raise
    _discard(call.console, call.actor)
    call.console.imports[call.actor] = job = Import(uploaded)
    _keep_a_while(call, job)
    return call.go("/import")


@routes.post("/import/try", Right.MANAGE)
async def try_out(call: Call) -> web.Response:
    form, upload = call.form, _job(call).upload
    chosen = {each.heading: form.text(f"column{at}") for at, each in enumerate(upload.columns)}
    if unchosen := [heading for heading, it in chosen.items() if not it]:
        raise KioskdError("bad_csv", f"Say what the column {unchosen[0]!r} holds.")
    renamed = {heading: "" if it == "ignore" else it for heading, it in chosen.items()}
    statuses = {
        searchable(word): suspends
        for name, suspends in (("active", False), ("suspended", True))
        for word in form.text(name).split(",")
        if word.strip()
    }
    reading = Reading(DATE_ORDERS.get(form.text("dates")), statuses)
    run = await asyncio.to_thread(upload.trial, renamed, reading, form.text("consent") or None)
    return _begin(call, _job(call), run)


@routes.post("/import/back", Right.MANAGE)
async def back(call: Call) -> web.Response:
    _job(call).choosing = True
    return call.go("/import")


@routes.post("/import/apply", Right.MANAGE)
async def apply(call: Call) -> web.Response:
    job = _job(call)
    if not (tried := job.run) or tried.problem or job.choosing:
        raise KioskdError("bad_form", "Read the difference first.")
    return _begin(
        call, job, Run(tried.sheet, tried.renamed, tried.reading, tried.consent, dry=False)
    )


@routes.post("/import/discard", Right.MANAGE)
async def discard(call: Call) -> web.Response:
    job = call.console.imports.get(call.actor)
    run = job.run if job and job.is_running else None
    _discard(call.console, call.actor)
    if run and not run.dry:
        return await call.deliver("/import", "Stopped. The rows that were done stay done.")
    return call.go("/import")


def _job(call: Call) -> Import:
    job = call.console.imports.get(call.actor)
    if not job or job.step != call.form.text("step") or (job.run and not job.run.dry):
        raise KioskdError("bad_form", "That import has moved on, or expired. Reload the page.")
    if job.is_running:
        raise KioskdError("import_running", "It is still running.")
    return job


def _begin(call: Call, job: Import, run: Run) -> web.Response:
    async def work() -> None:
        await job.upload.carry_out(call.desk, call.actor, run, call.console.changed)
        _keep_a_while(call, job)
        if not run.dry:
            job.upload.close()
            headline = "The import stopped short." if run.problem else "The list is imported."
            job.proof = Notice(call.actor, headline, doors=call.roster.doors())
            await call.prove(job.proof)

    if job.expiry:
        job.expiry.cancel()
    job.run, job.choosing, job.step = run, False, secrets.token_hex()
    job.task = call.console.spawn(work())
    return call.go("/import")


def _keep_a_while(call: Call, job: Import) -> None:
    job.expiry = asyncio.get_running_loop().call_later(KEPT_S, _discard, call.console, call.actor)


def _discard(console: Console, actor: str) -> None:
    if job := console.imports.pop(actor, None):
        if job.expiry:
            job.expiry.cancel()
        if job.task and job.is_running:  # Its thread may be reading a photo.
            job.task.add_done_callback(lambda _: job.upload.close())
            job.task.cancel()
        else:
            job.upload.close()
