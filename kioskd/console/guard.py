"""What every request passes: its host, origin, session, role, size and token."""

import hmac
import ipaddress
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from kioskd.console.calls import Call, Route
from kioskd.console.forms import Form
from kioskd.console.rendering import address
from kioskd.console.service import Console
from kioskd.console.wording import without_commands
from kioskd.errors import KioskdError
from kioskd.fleet.accounts import SESSION_S
from kioskd.fleet.on_behalf import EditConflictError

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(self), microphone=(), geolocation=()",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Server": "kioskd",
}
STATUSES = {
    **dict.fromkeys(["signed_out", "bad_sign_in"], 401),
    **dict.fromkeys(["not_allowed", "other_site"], 403),
    **dict.fromkeys(["unknown_page", "unknown_person", "unknown_door", "unknown_group"], 404),
    **dict.fromkeys(["unknown_account", "unknown_link"], 404),
    "edit_conflict": 409,
    "too_large": 413,
    "too_many_tries": 429,
    **dict.fromkeys(["storage_failed", "damaged_database", "no_broker"], 503),
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def guarded(
    console: Console, route: Route
) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    async def handle(request: web.Request) -> web.StreamResponse:
        call = Call(console, request, request.cookies.get(_cookie_name(request), ""), None)
        try:
            _refuse_other_sites(request)
            await _admit(call, route)
            return await route.handler(call)
        except KioskdError as error:
            return _refusal(call, error)
        except UnicodeError:
            return _refusal(call, KioskdError("bad_form", "Some of that is not UTF-8 text."))
        finally:
            call.form.close()

    return handle


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")  # Pages hold names and faces.


def set_session(call: Call, response: web.Response, token: str) -> web.Response:
    """An empty token takes the cookie away."""
    name, secure = _cookie_name(call.request), call.request.secure
    age_s = SESSION_S if token else 0
    response.set_cookie(name, token, max_age=age_s, httponly=True, samesite="Lax", secure=secure)
    return response


def _cookie_name(request: web.Request) -> str:
    """Cookies ignore ports, and two consoles may share a machine."""
    port = request.get_extra_info("sockname", ("", 0))[1]
    return f"{'__Host-' if request.secure else ''}kioskd-{port}"


def _refuse_other_sites(request: web.Request) -> None:
    try:
        host = request.url.host or ""
    except ValueError:
        host = ""
    # Without TLS, any site could point its own name at this machine.
    if not (request.secure or is_loopback(host)):
        raise KioskdError("other_site", "Without TLS, the console answers only as localhost.")
    own = f"{request.scheme}://{request.host}"
    if request.method == "POST" and request.headers.get("Origin", own) != own:
        raise KioskdError("other_site", "That form came from another site.")


async def _admit(call: Call, route: Route) -> None:
    def check_account() -> None:
        if route.right:
            call.signed_in = call.console.accounts.signed_in(call.session)
            if not call.signed_in:
                sentence = "You are signed out. Sign in again in a new tab, then send this again."
                raise KioskdError("signed_out", sentence)
            call.signed_in.require(route.right)

    check_account()
    if route.method == "POST":
        call.form = await _read_form(call.request, route.limit_bytes)
        check_account()  # An upload can outlast an account.
        sent = call.form.raw("token").encode(errors="replace")
        if route.right and not hmac.compare_digest(sent, call.form_token.encode()):
            raise KioskdError(
                "other_site", "That form is from an earlier sign-in, or another site."
            )


async def _read_form(request: web.Request, limit_bytes: int) -> Form:
    too_large = KioskdError("too_large", f"That is over the limit of {limit_bytes / 1e6:,g} MB.")
    if (request.content_length or 0) > limit_bytes:
        raise too_large
    try:
        return Form((await request.clone(client_max_size=limit_bytes).post()).items())
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except (ValueError, LookupError, AssertionError, HttpProcessingError, web.HTTPError) as error:
        raise KioskdError("bad_form", "That form cannot be read.") from error
    except OSError as error:
        raise KioskdError("storage_failed", f"The upload failed: {error.strerror}.") from error


def _refusal(call: Call, error: KioskdError) -> web.Response:
    status, sentence = STATUSES.get(error.code, 400), without_commands(str(error))
    if call.by_script:
        answer = {"error": sentence, "code": error.code}
        if isinstance(error, EditConflictError):
            answer["seen"] = error.seen
        return web.json_response(answer, status=status)
    if error.code == "signed_out":
        wanted = call.request.raw_path if call.request.method == "GET" else "/"
        return call.go(address("/sign-in", next=None if wanted == "/" else wanted))
    if status == 503:  # The usual frame of a page reads the roster too.
        call.signed_in = None
    return call.page("refusal.html", status, sentence=sentence, code=status)
