"""A face-verification daemon for unattended doors and kiosks."""

__version__ = "0.2.0"
