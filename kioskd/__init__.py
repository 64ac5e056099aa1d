"""A face-verification daemon for unattended doors and kiosks."""

__version__ = "0.1.0"
