"""The door on MQTT: commands in; replies, events and status out."""
