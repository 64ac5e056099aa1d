"""Describes a door to Home Assistant, as read-only entities over the door's ordinary topics.

The lock is a binary sensor because a lock entity would offer an unsigned way to open it.
"""

from typing import Any

from kioskd import __version__
from kioskd.access.alarms import SENTENCES, SILENT
from kioskd.mqtt.topics import topic

# An empty result is ignored, so a grant that was held up on its way is never shown as a new one.
IF_FRESH = "{% if value_json.expires > now().timestamp() %}{{ VALUE }}{% endif %}"
AS_EVENT = IF_FRESH.replace("VALUE", "dict(value_json, event_type=value_json.decision) | to_json")
AS_DECISION = IF_FRESH.replace("VALUE", "value_json.decision")
AS_ALARM = (
    "{% set alarm = value_json.get('new_alarm') %}"
    f"{{% if not value_json.online %}}{SILENT}"
    "{% elif alarm and alarm.expires > now().timestamp() %}{{ alarm.kind }}{% endif %}"
)


def discovery_topic(door: str) -> str:
    return f"homeassistant/device/{door}/config"


def discovery(door: str) -> dict[str, Any]:
    """Publish it retained. It holds no event, so finding it again after a restart replays none."""
    status = topic(door, "status")
    # The access event has no availability: coming back from "unavailable" looks like an event.
    while_online = {
        "availability_topic": status,
        "availability_template": "{{ 'online' if value_json.online else 'offline' }}",
    }

    def flag(name: str, field: str, device_class: str) -> dict[str, Any]:
        value = f"value_json.get('{field}')"
        return {
            "platform": "binary_sensor",
            "name": name,
            "device_class": device_class,
            "state_topic": status,
            "value_template": f"{{{{ None if {value} is none else 'ON' if {value} else 'OFF' }}}}",
        }

    entities = {
        "access": {
            "platform": "event",
            "name": "Access",
            "event_types": ["grant", "deny"],
            "state_topic": topic(door, "access"),
            "value_template": AS_EVENT,
        },
        "online": flag("Online", "online", "connectivity"),
        "door": flag("Door", "door_open", "door") | while_online,
        "lock": flag("Lock", "unlocked", "lock") | while_online,
        "alarm": flag("Alarm", "alarms", "safety")
        | while_online
        | {
            "json_attributes_topic": status,
            "json_attributes_template": "{{ {'alarms': value_json.get('alarms', [])} | to_json }}",
        },
        "problem": flag("Problem", "faults", "problem")
        | while_online
        | {
            "json_attributes_topic": status,
            "json_attributes_template": "{{ value_json.get('faults', {}) | to_json }}",
        },
    }
    # An entity's last state comes back after a restart. A trigger has no state to come back.
    triggers = {
        kind: {
            "platform": "device_automation",
            "automation_type": "trigger",
            "type": kind,
            "subtype": subtype,
            "topic": source,
            "value_template": template,
            "payload": kind,
        }
        for subtype, source, template, kinds in (
            ("access", topic(door, "access"), AS_DECISION, ("grant", "deny")),
            ("alarm", status, AS_ALARM, tuple(SENTENCES)),
        )
        for kind in kinds
    }
    named = {key: each | {"unique_id": f"kioskd.{door}.{key}"} for key, each in entities.items()}
    return {
        "device": {"identifiers": f"kioskd.{door}", "name": door, "sw_version": __version__},
        "origin": {"name": "kioskd", "sw_version": __version__},
        "components": named | triggers,
    }
