"""The door's decisions. No I/O: time is an argument."""
