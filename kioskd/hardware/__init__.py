"""Cameras, the lock and its inputs, and systemd."""
