"""Other people's accounts."""

from aiohttp import web

from kioskd.console.calls import Call, Routes
from kioskd.console.rendering import address
from kioskd.errors import KioskdError
from kioskd.fleet.on_behalf import EditConflictError
from kioskd.fleet.roles import Account, Right, Role
from kioskd.fleet.trail import trail_page

routes = Routes()


@routes.get("/accounts", Right.MANAGE)
async def accounts(call: Call) -> web.Response:
    return call.page("accounts.html", accounts=call.console.accounts.all())


@routes.get("/account", Right.MANAGE)
async def account(call: Call) -> web.Response:
    found = call.console.accounts.require(name) if (name := call.query.text("name")) else None
    return call.page("account.html", account=found, seen=_mark(found) if found else "")


@routes.post("/accounts", Right.MANAGE)
async def add(call: Call) -> web.Response:
    role = _role(call)
    added = call.console.accounts.add(call.actor, call.form.text("name"), role, _doors(call, role))
    return _with_link(call, added.name)


@routes.post("/account", Right.MANAGE)
async def change(call: Call) -> web.Response:
    accounts, role = call.console.accounts, _role(call)
    with accounts.db.transaction():
        before = accounts.require(call.form.text("name"))
        if call.form.text("seen") != _mark(before):
            last = trail_page(call.roster.db, 1, subject=("account", before.name)).entries
            raise EditConflictError(_mark(before), last[0] if last else None)
        role = role if call.form.edited("role") else before.role
        doors = _doors(call, role) if call.form.edited("role", "reach", "doors") else before.doors
        accounts.change(call.actor, before.name, role, doors)
    to = "/" if before.name == call.actor else address("/account", name=before.name)
    return call.done(to, f"Saved the account of {before.name}.")


@routes.post("/account/reset", Right.MANAGE)
async def reset(call: Call) -> web.Response:
    name = call.console.accounts.require(call.form.text("name")).name
    if name == call.actor:
        raise KioskdError("bad_account", "Change your own password under your name in the menu.")
    return _with_link(call, name)


@routes.post("/account/remove", Right.MANAGE)
async def remove(call: Call) -> web.Response:
    call.console.accounts.remove(call.actor, name := call.form.text("name"))
    return call.done("/accounts", f"Removed the account of {name}, who is now signed out.")


def _with_link(call: Call, name: str) -> web.Response:
    link = f"{call.request.url.origin()}/welcome/{call.console.accounts.link_for(call.actor, name)}"
    details = ["With it they choose a password. It works once, for a day."]
    return call.done("/accounts", f"Give {name} this link.", details=details, secret=link)


def _mark(account: Account) -> str:
    return f"{account.role} {'*' if account.doors is None else ','.join(account.doors)}".strip()


def _role(call: Call) -> Role:
    if (role := call.form.text("role")) not in list(Role):
        raise KioskdError("bad_account", "Choose a role.")
    return Role(role)


def _doors(call: Call, role: Role) -> list[str] | None:
    if role != Role.RECEPTION or call.form.text("reach") == "all":
        return None
    if not (doors := call.form.all("doors")):
        raise KioskdError("bad_account", "Choose their doors.")
    return doors
