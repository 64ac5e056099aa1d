"""People who do not exist, at a door that does not either."""
