"""Passes that end by themselves."""

import secrets
from dataclasses import replace

from aiohttp import web

from kioskd.console.calls import Call, Routes
from kioskd.console.pages.people import with_faces
from kioskd.console.rendering import address
from kioskd.errors import KioskdError
from kioskd.fleet.directory import PAGE
from kioskd.fleet.roles import Right
from kioskd.fleet.visitors import qr_png, visitor_pass

routes = Routes()


@routes.get("/visitors", Right.ENROL)
async def visitors(call: Call) -> web.Response:
    everyone = (each.person for each in call.console.directory.everyone())
    own = [person for person in everyone if person.visitor and call.on_behalf.may_edit(person)]
    notice, pass_ = call.console.notices.get(call.query.text("done"), call.actor), None
    holder = call.roster.people.get(call.query.text("pass"))
    if notice and notice.secret and holder:
        pass_ = holder, qr_png(notice.secret)
    spare_id = f"visitor-{secrets.token_hex(4)}"
    return call.page("visitors.html", visitors=own[:PAGE], total=len(own), pass_=pass_, id=spare_id)


@routes.post("/visitors", Right.ENROL)
async def issue_pass(call: Call) -> web.Response:
    form, by_face = call.form, call.form.text("by") == "face"
    if not (doors := form.all("doors")):
        raise KioskdError("needs_group", "Choose at least one door.")
    if by_face and not form.all("crops"):
        raise KioskdError("no_photos", "Add their face, or give them a QR code.")
    if not (
        until := form.moment("until") if form.text("length") == "until" else form.text("length")
    ):
        raise KioskdError("bad_date", "Say when the pass ends.")
    call.roster.site.require_doors(doors)
    change, code = visitor_pass(
        form.text("id"), doors, until, form.text("name") or None, form.moment("from"), not by_face
    )
    remarks: list[str] = []
    if by_face:
        change = replace(change, fields={**change.fields, "consent": form.text("consent") or None})
        change, remarks = await with_faces(call, change)
    person = (await call.on_behalf.add_person(change)).person
    to = address("/visitors", **{"pass": person.id})
    return await call.deliver(
        to, f"{person.display_name} has a pass.", warnings=remarks, secret=code
    )
