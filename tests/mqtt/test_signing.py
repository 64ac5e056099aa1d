import json
import time
from contextlib import suppress
from pathlib import Path

import jwt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kioskd.errors import KioskdError
from kioskd.mqtt.commands import COMMANDS, Remove
from kioskd.mqtt.envelope import claimed_id, sign, verify
from kioskd.mqtt.keys import SigningKey
from kioskd.mqtt.schema import json_schema
from kioskd.mqtt.settings import BrokerSettings
from kioskd.mqtt.topics import MAX_COMMAND_BYTES
from kioskd.store.keys import TrustedKeys

KEYS = {role: SigningKey.generate(role) for role in ("admin", "enroller", "operator", "terminal")}
TRUSTED = TrustedKeys(version=1, keys={role: key.trusted_as(role) for role, key in KEYS.items()})
FORGER = SigningKey.generate("admin")
SECRET = jwt.Key.load("k" * 32, "HS256")
UNLOCK = {"jti": "1", "aud": "front", "exp": time.time() + 30, "command": "unlock"}
FUZZ = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def token(claims, key=KEYS["admin"]):
    payload = claims if isinstance(claims, bytes) else json.dumps(claims).encode()
    private = jwt.Key.load(key.private, "EdDSA")
    return jwt.PyJWS().encode(payload, private, headers={"kid": key.name}).encode()


def code_for(message):
    try:
        verify(message, "front", TRUSTED)
    except KioskdError as error:
        return error.code
    return "ok"


def test_what_is_signed_is_what_the_door_reads():
    command = Remove(person="Zoë O'Neil/#+", version=7)
    command_id, message = sign(KEYS["enroller"], "front", command)
    signed = verify(message, "front", TRUSTED)
    assert (signed.id, signed.signer, signed.command) == (command_id, "enroller", command)


REFUSED = {
    "plain": (json.dumps(UNLOCK).encode(), "not_signed"),
    "alg none": (jwt.encode(UNLOCK, None, "none", {"kid": "admin"}).encode(), "not_signed"),
    "hmac": (jwt.encode(UNLOCK, SECRET, headers={"kid": "admin"}).encode(), "not_signed"),
    "forged": (token(UNLOCK, FORGER), "bad_signature"),
    "stranger": (token(UNLOCK, SigningKey.generate("other")), "unknown_key"),
    "other door": (token(UNLOCK | {"aud": "back"}), "wrong_door"),
    "no expiry": (token(UNLOCK | {"exp": None}), "bad_command"),
    "endless": (token(UNLOCK | {"exp": float("nan")}), "bad_command"),
    "misspelt": (token(UNLOCK | {"command": "unlok"}), "unknown_command"),
    "extra key": (token(UNLOCK | {"seconds": 600}), "bad_command"),
    "microseconds": (
        token(UNLOCK | {"command": "update", "person": "a", "version": time.time_ns() // 1000}),
        "bad_command",
    ),
    "nested": (token(b'{"a":' + b"[" * 100_000), "bad_command"),
    "huge": (bytes(MAX_COMMAND_BYTES + 1), "too_large"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_not_anyone_on_the_broker_can_command_the_door(case):
    message, code = REFUSED[case]
    assert code_for(message) == code


def test_a_payload_cannot_be_swapped_under_a_signature():
    header, _, signature = token(UNLOCK | {"command": "list"}).split(b".")
    assert code_for(b".".join([header, token(UNLOCK).split(b".")[1], signature])) == "bad_signature"


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("admin", set(COMMANDS)),
        (
            "enroller",
            {"enroll", "update", "remove", "list", "capture", "compare", "recall", "sync"},
        ),
        (
            "operator",
            {"unlock", "lockdown", "list", "audit", "compare", "acknowledge", "note_passages"},
        ),
        ("terminal", {"verify"}),
    ],
)
def test_a_role_signs_only_its_own_commands(role, allowed):
    codes = {name: code_for(token(UNLOCK | {"command": name}, KEYS[role])) for name in COMMANDS}
    assert {name for name, code in codes.items() if code != "not_allowed"} == allowed


@pytest.mark.parametrize("padding", range(4))
def test_a_refusal_finds_the_id_at_either_end_of_a_large_command(padding):
    photos = {"photos": ["A" * (100_000 + padding)]}
    assert claimed_id(token(photos | UNLOCK)) == claimed_id(token(UNLOCK | photos)) == "1"


def test_a_command_saved_by_windows_reads_the_same():
    saved = b"\xef\xbb\xbf" + json.dumps(UNLOCK, indent=2).replace("\n", "\r\n").encode()
    assert code_for(token(saved) + b"\r\n") == "ok"


@FUZZ
@given(st.integers(0, 250), st.integers(0, 20), st.binary(max_size=20))
def test_fuzzed_tokens_are_refused_or_unchanged(start, length, junk):
    good = token(UNLOCK)
    message = good[:start] + junk + good[start + length :]
    assert claimed_id(message) is None or claimed_id(message).isascii()
    with suppress(KioskdError):
        assert verify(message, "front", TRUSTED) == verify(good, "front", TRUSTED)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@FUZZ
@given(st.sampled_from(sorted(COMMANDS)), st.data())
def test_fuzzed_fields_get_a_stable_code(name, data):
    keys = st.sampled_from([*COMMANDS[name].model_fields, "exp", "jti"])
    fields = data.draw(st.dictionaries(keys, JSON, max_size=4))
    code = code_for(token(UNLOCK | {"command": name} | fields))
    assert code in ("ok", "bad_command", "unknown_command")


@pytest.mark.parametrize("host", ["broker.example", "192.0.2.1", "127.0.0.1.example", "0.0.0.0"])
def test_no_setting_sends_a_password_across_the_network_in_clear(host):
    remote = BrokerSettings(host=host, port=1883)
    assert remote.uses_tls
    assert remote.tls_context().check_hostname


def test_the_published_schema_is_the_current_one():
    published = Path(__file__).parents[2] / "docs/mqtt.schema.json"
    commands = json.loads(published.read_text())["$defs"]
    current = json.loads(json_schema())["$defs"]
    fields = [{k: set(v.get("properties", ())) for k, v in s.items()} for s in (commands, current)]
    assert fields[0] == fields[1], "run: kioskd schema > docs/mqtt.schema.json"
