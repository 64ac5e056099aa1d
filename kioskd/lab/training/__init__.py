"""Fitting every shipped model to a folder of photos."""
