"""Checks everything that a door depends on, and names the fix for whatever is wrong."""
