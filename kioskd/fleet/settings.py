"""The desk's fleet.toml."""

from pathlib import Path

from pydantic import Field, SecretStr

from kioskd.config import Section, load_toml
from kioskd.errors import KioskdError
from kioskd.mqtt.settings import BrokerSettings

SETTINGS_NAME = "fleet.toml"


class AlarmSettings(Section):
    send_to: tuple[SecretStr, ...] = ()  # Apprise's URLs


class FleetSettings(Section):
    mqtt: BrokerSettings
    forget_after_days: int | None = Field(default=None, ge=1)
    keep_names_days: int = Field(default=90, ge=0, le=36_500)
    alarms: AlarmSettings = AlarmSettings()


def load_fleet_settings(folder: Path) -> FleetSettings:
    if not (folder / SETTINGS_NAME).exists():
        sentence = f"{folder} is not a fleet's folder. Run `kioskd fleet init`, or give --fleet."
        raise KioskdError("no_fleet", sentence)
    return load_toml(FleetSettings, folder / SETTINGS_NAME)
