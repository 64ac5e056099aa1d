"""Signing in and out, one-time links, and one's own password and second step."""

import re

import pyotp
import segno
from aiohttp import web

from kioskd.console.calls import Call, Routes
from kioskd.console.guard import set_session
from kioskd.errors import KioskdError
from kioskd.fleet.passwords import MIN_CHARS
from kioskd.fleet.roles import Right

OWN_PAGE = re.compile(r"/(?!/)[\w/?&=%.+~:*-]*", re.ASCII)
TOTP_SECRET = re.compile("[A-Z2-7]{32}")
routes = Routes()


@routes.get("/sign-in", None)
async def sign_in_page(call: Call) -> web.Response:
    return call.page("sign_in.html", is_new=not call.console.accounts.has_administrator)


@routes.post("/sign-in", None)
async def sign_in(call: Call) -> web.Response:
    form, remote = call.form, call.request.remote or ""
    try:
        account = await call.console.passwords.check(
            form.text("name"), form.raw("password"), remote, form.text("code")
        )
    except KioskdError as error:
        if error.code == "bad_sign_in":  # Not the name: it is often a password in the wrong box.
            call.console.say(f"A sign-in from {remote} failed.")
        raise
    call.console.say(f"{account.name} signed in from {remote}.")
    return _enter(call, account.name, to if OWN_PAGE.fullmatch(to := form.text("next")) else "/")


@routes.post("/sign-out", Right.LOOK)
async def sign_out(call: Call) -> web.Response:
    call.console.accounts.end_session(call.session)
    return set_session(call, call.go("/sign-in"), "")


@routes.get("/welcome/{token}", None)
async def welcome_page(call: Call) -> web.Response:
    invited = call.console.accounts.invited(call.request.match_info["token"])
    return call.page("welcome.html", invited=invited, min_chars=MIN_CHARS)


@routes.post("/welcome/{token}", None)
async def welcome(call: Call) -> web.Response:
    accounts, token = call.console.accounts, call.request.match_info["token"]
    accounts.invited(token)  # Before the slow hash
    account = accounts.accept(token, call.form.text("name"), await _new_password(call))
    return _enter(call, account.name, "/")


@routes.get("/me", Right.LOOK)
async def own_account(call: Call) -> web.Response:
    secret = pyotp.random_base32()
    setup = pyotp.TOTP(secret).provisioning_uri(name=call.actor, issuer_name="kioskd")
    picture = segno.make(setup).png_data_uri(scale=4)
    return call.page("me.html", secret=secret, picture=picture, min_chars=MIN_CHARS)


@routes.post("/me/password", Right.LOOK)
async def change_password(call: Call) -> web.Response:
    password_hash = await _new_password(call)
    await _ask_password(call)
    call.console.accounts.set_password(call.actor, password_hash)
    response = call.done("/me", "Your password is changed, and your other sessions have ended.")
    return set_session(call, response, call.console.accounts.begin_session(call.actor))


@routes.post("/me/two-step", Right.LOOK)
async def change_second_step(call: Call) -> web.Response:
    await _ask_password(call)
    if (secret := call.form.text("secret")) and not TOTP_SECRET.fullmatch(secret):
        raise KioskdError("bad_form", "That form is damaged. Reload the page.")
    call.console.accounts.set_totp(call.actor, secret or None, call.form.text("code"))
    return call.done("/me", f"Two-step sign-in is {'on' if secret else 'off'}.")


async def _new_password(call: Call) -> str:
    if call.form.raw("new") != call.form.raw("again"):
        raise KioskdError("bad_password", "The two passwords differ.")
    return await call.console.passwords.hash(call.form.raw("new"))


async def _ask_password(call: Call) -> None:
    """A screen left signed in must not be enough to take the account."""
    remote = call.request.remote or ""
    await call.console.passwords.check(call.actor, call.form.raw("password"), remote, None)


def _enter(call: Call, name: str, to: str) -> web.Response:
    call.console.accounts.end_session(call.session)
    return set_session(call, call.go(to), call.console.accounts.begin_session(name))
