"""The desk's fleet.toml."""

from pathlib import Path

from pydantic import Field

from kioskd.config import Section, load_toml
from kioskd.errors import KioskdError
from kioskd.mqtt.settings import BrokerSettings

SETTINGS_NAME = "fleet.toml"


class FleetSettings(Section):
    mqtt: BrokerSettings
    forget_after_days: int | None = Field(default=None, ge=1)


def load_fleet_settings(folder: Path) -> FleetSettings:
    if not (folder / SETTINGS_NAME).exists():
        sentence = f"{folder} is not a fleet's folder. Run `kioskd fleet init`, or give --fleet."
        raise KioskdError("no_fleet", sentence)
    return load_toml(FleetSettings, folder / SETTINGS_NAME)
