"""A door's settings file. config/kioskd.toml is the example, and docs/settings.md the reference."""

import os
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationInfo, field_validator, model_validator

from kioskd import choices
from kioskd.access.door_rules import DoorRules, Mode, Risk
from kioskd.access.people import Name
from kioskd.config import FilePath, Section, beside_settings, load_toml
from kioskd.hardware.cameras.settings import CameraSettings, SourceSettings
from kioskd.hardware.card_reader import UsbSettings
from kioskd.hardware.osdp_settings import PanelSettings
from kioskd.hardware.pins import PinSettings
from kioskd.hardware.reader import CARD_READER
from kioskd.hardware.readers import AnyReader, refuse_clashes
from kioskd.mqtt.settings import DoorBrokerSettings
from kioskd.mqtt.topics import DoorName


class InfraredSettings(SourceSettings):
    """A second camera's `source`, or `only_camera` if the one under [camera] is infrared."""

    only_camera: bool = False

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if self.only_camera == (self.source is not None):
            raise ValueError("give either source, for a second camera, or only_camera = true")
        return self


class RecognitionSettings(Section):
    detector: choices.Detector = choices.DEFAULT_DETECTOR
    matcher: str = Field(default=choices.DEFAULT_MATCHER, min_length=1)
    risk: Risk = choices.DEFAULT_RISK
    liveness: choices.LivenessMode = "passive"
    min_face_px: int = Field(default=choices.DEFAULT_MIN_FACE_PX, ge=40, le=1000)
    learn: bool = True
    skin_gate: bool = False
    threads: int = Field(default=1, ge=1, le=16)

    @field_validator("matcher")
    @classmethod
    def _locate(cls, matcher: str, info: ValidationInfo) -> str:
        return str(beside_settings(Path(matcher), info)) if matcher.endswith(".onnx") else matcher


class AccessSettings(Section):
    mode: Mode = "face"
    groups: tuple[Name, ...] = ()
    card_reader: FilePath | None = None
    max_offline_h: float | None = Field(default=None, gt=0)
    forget_after_days: int | None = Field(default=None, ge=1)


class ScreenSettings(Section):
    port: int = Field(default=8080, ge=0, le=65535)


class Settings(Section):
    door: DoorName = "door"
    state_dir: FilePath | None = None
    time_zone: ZoneInfo | None = None
    shadow: bool = False
    camera: CameraSettings = CameraSettings()
    infrared: InfraredSettings | None = None
    recognition: RecognitionSettings = RecognitionSettings()
    access: AccessSettings = AccessSettings()
    pins: PinSettings = PinSettings()
    readers: tuple[AnyReader, ...] = ()
    panel: PanelSettings | None = None
    screen: ScreenSettings | None = None
    mqtt: DoorBrokerSettings | None = None

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if self.recognition.liveness == "challenge" and self.screen is None:
            raise ValueError('recognition.liveness = "challenge" needs a [screen] table to prompt')
        if self.infrared and self.infrared.source == self.camera.source:
            raise ValueError("infrared.source must be another camera than camera.source")
        by_colour = self.recognition.skin_gate or self.recognition.detector == "skin"
        if self.infrared and self.infrared.only_camera and by_colour:
            raise ValueError(
                "an infrared camera sees no skin colour, for the skin detector or gate"
            )
        if self.access.max_offline_h and self.mqtt is None:
            raise ValueError("access.max_offline_h needs an [mqtt] table")
        refuse_clashes(self.pins, self.all_readers, self.panel)
        return self

    @property
    def all_readers(self) -> tuple[AnyReader, ...]:
        if device := self.access.card_reader:
            return (UsbSettings(kind="usb", name=CARD_READER, device=device), *self.readers)
        return self.readers

    @property
    def rules(self) -> DoorRules:
        """Only what the file says: where it is silent, the desk may choose."""
        stated = {
            key: getattr(table, key)
            for table in (self, self.recognition, self.access)
            for key in table.model_fields_set & DoorRules.model_fields.keys()
        }
        return DoorRules.model_validate(stated | {"groups": self.access.groups or None})

    @property
    def state_folder(self) -> Path:
        """Under systemd, the unit provides it."""
        from_unit = os.environ.get("STATE_DIRECTORY", f"/var/lib/kioskd/{self.door}")
        return self.state_dir or Path(from_unit)


def load_settings(path: Path) -> Settings:
    return load_toml(Settings, path)
