"""What the server refuses, whatever a page offers. The broker is down throughout."""

import re
import ssl
import time
from contextlib import closing
from urllib.parse import urlencode
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pyotp
import pytest
from typer.testing import CliRunner

from kioskd.cli.main import app
from kioskd.console.pages import ROUTES
from kioskd.console.server import Listening
from kioskd.errors import KioskdError
from kioskd.fleet import accounts as accounts_module
from kioskd.fleet.accounts import Accounts
from kioskd.fleet.backup import back_up, restore
from kioskd.fleet.edits import Editor, GroupChange
from kioskd.fleet.roles import Role
from kioskd.fleet.roster import Roster
from kioskd.lab.console import add_accounts, running_console
from tests.console.conftest import PASSWORD, Client, furnished, hire
from tests.support.site import ACTOR, Site

ANYONE = (
    "GET /|GET /people|GET /person|GET /doors.*|GET /groups|GET /holidays|GET /why|GET /changes"
)
OWN = "GET /hours|GET /{anything.*|.* /me(/.*)?|POST /sign-out"
LOG = "GET /(log|log.csv|trail|muster|health|alarms)"
ALLOWED = {
    "auditor": LOG,
    "security": f"{LOG}|POST /(lockdown.*|alarms/acknowledge|muster/out)",
    "reception": ".* /(people/new|visitors|faces|person(/(face|suspend|resume|revoke))?|.*/unlock)",
}


@pytest.mark.parametrize("role", [*ALLOWED, None])
def test_a_role_is_refused_everything_else(unplugged, role):
    client, before, refused = Client(unplugged.url, role), unplugged.roster.trail.last_id, 0
    own = f"{ANYONE}|{OWN}|{ALLOWED[role]}" if role else "none"
    for route in ROUTES:
        allowed = f"{own}|.* /(sign-in|welcome/.*|static/.*)"
        if not re.fullmatch(allowed, f"{route.method} {route.path}"):
            send = client.get if route.method == "GET" else client.post
            status = send(re.sub("{.*}", "lobby", route.path)).status
            assert status == (403 if role else 401), route
            refused += 1
    assert refused > 20
    assert unplugged.roster.trail.last_id == before


def test_every_page_opens_with_the_broker_down_and_changes_are_kept(unplugged):
    client = Client(unplugged.url, "administrator")
    added = client.post("/people/new", id="kept", groups="staff", card="4412347", pin="918273")
    assert "0 of 2 doors confirmed" in client.get(added.json["go"]).text
    assert unplugged.roster.people.require("kept").groups == ("staff",)
    paths = [
        r.path for r in ROUTES if r.method == "GET" and not re.search("{|face|^/person", r.path)
    ]
    for path in [
        *paths,
        "/person?id=kept",
        "/doors/lobby",
        "/why?person=kept",
        "/group?name=staff",
    ]:
        page = client.get(f"{path}?after=999999" if path == "/changes" else path)
        assert page.status == 200, path
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert "The broker is out of reach" in page.text or 'id="menu"' not in page.text


def test_reception_changes_nobodys_access_at_other_doors(unplugged):
    roster, client = unplugged.roster, Client(unplugged.url, "reception")
    hire(roster, "keeper", "door:vault")
    hire(roster, "gone", "door:lobby")
    editor = Editor(roster, ACTOR)
    editor.revoke("gone")
    editor.set_group(GroupChange("trusted", ["lobby"]))
    editor.set_door("vault", {"groups": ["trusted"]})
    keeper = {"id": "keeper", "seen": roster.entry("keeper").digest}
    new = {"card": "5512347", "pin": "554433"}
    before = roster.trail.last_id
    for path, fields in [
        ("/person", keeper | {"card": "5512347"}),
        ("/person", keeper | {"was.groups": '["door:vault"]'}),
        ("/person", keeper | {"groups": "trusted"}),
        *((f"/person/{verb}", keeper) for verb in ("suspend", "resume", "revoke")),
        *(("/people/new", new | {"id": "n", "groups": name}) for name in ("staff", "all-doors")),
        ("/people/new", new | {"id": "gone", "groups": "door:lobby", "returning": "on"}),
        ("/visitors", {"id": "v", "doors": "vault", "length": "+2h"}),
        ("/faces", {"door": "vault"}),
        ("/doors/vault/unlock", {}),
    ]:
        assert client.post(path, **fields).status == 403, (path, fields)
    assert client.post("/visitors", id="keeper", doors="lobby", length="+2h").status == 400
    assert roster.trail.last_id == before
    assert client.post("/person", groups="door:lobby", **keeper).status == 200
    assert roster.people.require("keeper").groups == ("door:vault", "door:lobby")


def test_an_administrators_forms_change_only_what_was_edited(unplugged):
    roster, client = unplugged.roster, Client(unplugged.url, "administrator")
    hours = {"schedule_kind": "some", "schedule": "mon 08:00-12:00"}
    assert client.post("/groups", name="crew", doors=["lobby", "vault"], **hours).status == 200
    form = {"name": "crew", "seen": client.seen("/group?name=crew"), "reach": "some"}
    form |= {"doors": ["lobby", "vault"], "was.doors": '["lobby", "vault"]', "was.reach": '"some"'}
    form |= {"schedule_kind": "none", "was.schedule_kind": '"some"'}
    Editor(roster, ACTOR).set_group(GroupChange("crew", remove_doors=["vault"]))
    told = client.post("/group", **form)
    assert (told.status, roster.site.groups["crew"].schedule) == (409, ("mon 08:00-12:00",))
    assert client.post("/group", **form | {"seen": told.json["seen"]}).status == 200
    assert (roster.site.groups["crew"].doors, roster.site.groups["crew"].schedule) == (
        ("lobby",),
        (),
    )


def test_an_administrators_smaller_jobs(unplugged):
    client = Client(unplugged.url, "administrator")
    hire(unplugged.roster, "fay", "staff", name="Fay")
    for path, fields, shown in [
        ("/holidays", {"source": "2099-12-24", "name": "The eve"}, "24 December 2099"),
        ("/holidays/remove", {"source": "2099-12-24"}, "No holidays are set"),
        ("/doors/lobby/hold", {"until": "+1h"}, "Held open until"),
        ("/accounts", {"name": "Newcomer", "role": "reception", "doors": "lobby"}, "/welcome/"),
        ("/account/reset", {"name": "newcomer"}, "/welcome/"),
        ("/person/forget-learned", {"id": "fay"}, "forget what they have learnt"),
        ("/person/erase", {"id": "fay"}, "Erased their name"),
    ]:
        assert shown in client.get(client.post(path, **fields).json["go"]).text
    assert "Revoked" in client.get("/person?id=fay").text


def test_an_export_is_in_the_trail(unplugged):
    hire(unplugged.roster, "asker", "staff")
    assert (
        "person.json"
        in Client(unplugged.url, "administrator").post("/person/export", id="asker").text
    )
    assert list(unplugged.roster.trail.newest(1, "asker")[0].changes) == ["exported"]


def test_other_sites_and_large_forms_are_refused(unplugged):
    client = Client(unplugged.url, "security")
    assert client.post("/lockdown", token="").status == 403
    assert client.post("/lockdown", headers={"Origin": "http://other.test"}).status == 403
    assert client.get("/", Host="other.test").status == 403
    assert client.post("/lockdown", headers={"Content-Length": "999999999"}).status == 413
    assert not unplugged.roster.site.lockdowns
    went = client.post("/sign-in", name="auditor", password=PASSWORD, next="//other.test")
    assert went.json == {"go": "/"}


def test_a_lift_ends_only_the_lockdowns_that_were_in_view(unplugged):
    client = Client(unplugged.url, "security")
    client.post("/lockdown", door="lobby")
    seen = client.seen("/")
    client.post("/lockdown", door="vault")
    assert client.post("/lockdown/lift", seen=seen).status == 400
    assert unplugged.roster.site.is_locked("vault")


def test_sessions_expire_and_end_with_their_account(unplugged, monkeypatch):
    add_accounts(unplugged.site.fleet, PASSWORD, {"leaver": Role.AUDITOR})
    leaver, admin = Client(unplugged.url, "leaver"), Client(unplugged.url, "administrator")
    assert admin.post("/account/remove", name="leaver").status == 200
    assert leaver.get("/log").status == 401
    assert admin.post("/account/remove", name="administrator").json["code"] == "last_administrator"
    monkeypatch.setattr(accounts_module, "SESSION_S", 0)
    assert admin.get("/").status == 401


def test_a_code_works_once_and_guessing_is_stopped(unplugged):
    add_accounts(unplugged.site.fleet, PASSWORD, {"careful": Role.AUDITOR})
    client, totp = Client(unplugged.url, "careful"), pyotp.TOTP(pyotp.random_base32())
    turned_on = client.post("/me/two-step", password=PASSWORD, secret=totp.secret, code=totp.now())
    assert turned_on.status == 200
    code = totp.at(time.time() + 30)
    tries = [
        client.post("/sign-in", name="careful", password=PASSWORD, code=code) for _ in range(7)
    ]
    assert [each.status for each in tries] == [200, *[401] * 5, 429]


def test_the_first_link_works_once(tmp_path):
    site = Site(tmp_path)
    with running_console(site.fleet) as url:
        invite = ["console", "invite", "--fleet", str(site.fleet)]
        paths = [CliRunner().invoke(app, invite).stdout.strip().removeprefix(url) for _ in range(2)]
        client = Client(url)
        assert client.post(paths[0], name="Ann", new="short", again="short").status == 400
        assert client.post(paths[0], name="Ann", new=PASSWORD, again=PASSWORD).status == 200
        assert client.get("/accounts").status == 200
        assert [client.get(path).status for path in paths] == [404, 404]


def test_only_loopback_goes_without_tls(unplugged):
    fleet = unplugged.site.fleet
    listening = Listening("127.0.0.1", 0, fleet / "broker/broker.crt", fleet / "broker/broker.key")
    form = urlencode({"name": "auditor", "password": PASSWORD}).encode()
    with running_console(fleet, listening) as url:
        request = Request(f"{url}/sign-in", form, {"X-Console": "1"})
        trusting = HTTPSHandler(context=ssl.create_default_context(cafile=fleet / "ca.crt"))
        with build_opener(ProxyHandler({}), trusting).open(request) as response:
            assert {"Secure", "HttpOnly"} <= set(response.headers["Set-Cookie"].split("; "))
    with pytest.raises(KioskdError, match="only over TLS"):
        Listening("0.0.0.0", 0).tls()


def test_no_account_outlives_a_restore_and_no_password_a_recovery(tmp_path):
    site, _ = furnished(tmp_path)
    back_up(site.fleet, tmp_path / "backup.zip")
    restore(tmp_path / "backup.zip", tmp_path / "restored", input)
    with Roster(tmp_path / "restored") as roster, closing(Accounts(roster)) as accounts:
        assert accounts.all() == []
    with Roster(site.fleet) as roster, closing(Accounts(roster)) as accounts:
        session = accounts.begin_session("administrator")
        site.run("recover")
        assert not accounts.signed_in(session)
        assert not any(account.has_password for account in accounts.all())
