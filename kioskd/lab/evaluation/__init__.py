"""Measuring the detector and the matcher."""
