"""The JSON Schema of the MQTT API, made from the classes that parse it."""

import json

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from kioskd.mqtt.commands import COMMANDS
from kioskd.mqtt.envelope import TokenClaims
from kioskd.mqtt.messages import (
    AccessEvent,
    Applied,
    AuditEvent,
    Captured,
    Comparison,
    Enrolled,
    Exported,
    Listed,
    Recalled,
    Removed,
    Reply,
    Status,
    Trail,
    Verdict,
)

PUBLISHED: list[type[BaseModel]] = [Status, AccessEvent, AuditEvent, Reply]
RESULTS: list[type[BaseModel]] = [
    Enrolled,
    Removed,
    Verdict,
    Listed,
    Comparison,
    Recalled,
    Applied,
    Trail,
    Captured,
    Exported,
]


def json_schema() -> str:
    """A command's definition describes the whole payload of its JWT."""
    _, schema = models_json_schema(
        [(model, "validation") for model in [*PUBLISHED, *RESULTS, *COMMANDS.values()]],
        title="kioskd",
    )
    claims = TokenClaims.model_json_schema()
    for kind in COMMANDS.values():
        definition = schema["$defs"][kind.__name__]
        definition["properties"] = claims["properties"] | definition["properties"]
        definition["required"] = claims["required"] + definition.get("required", [])
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema, indent=1)
