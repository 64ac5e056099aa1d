"""Choices and defaults that the settings, the command line and the stages share.

Nothing heavy is imported here, so that a command that needs no vision starts quickly.
"""

from typing import Literal

Detector = Literal["snow", "haar", "skin"]
LivenessMode = Literal["passive", "challenge", "off"]
Direction = Literal["in", "out"]
AntiPassback = Literal["off", "report", "deny"]
Language = Literal["en", "es", "fr", "de", "pt", "zh", "ar"]
LANGUAGES: dict[Language, str] = {
    "en": "English",
    "es": "Español",
    "fr": "Français",
    "de": "Deutsch",
    "pt": "Português",
    "zh": "中文",
    "ar": "العربية",
}

DEFAULT_DETECTOR: Detector = "snow"
DEFAULT_MATCHER = "eigenfaces"
DEFAULT_MIN_FACE_PX = 80
DEFAULT_RISK = 0.001
STILL_MIN_FACE_PX = 40
ENROLLED_PHOTOS = 5  # of each person, in the door protocol
# A door's or a key's name: what Home Assistant allows in a topic, and a certificate in its name.
LABEL_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
