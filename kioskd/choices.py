"""Choices and defaults that the settings, the command line and the stages share.

Nothing heavy is imported here, so that a command that needs no vision starts quickly.
"""

from typing import Literal

Detector = Literal["snow", "haar", "skin"]
LivenessMode = Literal["passive", "challenge", "off"]

DEFAULT_DETECTOR: Detector = "snow"
DEFAULT_MATCHER = "eigenfaces"
DEFAULT_MIN_FACE_PX = 80
DEFAULT_RISK = 0.001
STILL_MIN_FACE_PX = 40
ENROLLED_PHOTOS = 5  # of each person, in the door protocol
# A door's or a key's name: what Home Assistant allows in a topic, and a certificate in its name.
LABEL_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
