"""Enrolment of a whole staff list, from a CSV file and a folder of photos."""
