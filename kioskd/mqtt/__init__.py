"""Topics, payloads, signatures and the broker connection."""
