"""Turning a face into a vector, and a vector into a name."""
