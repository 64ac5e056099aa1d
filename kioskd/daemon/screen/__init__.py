"""The page that a visitor sees at the door."""
