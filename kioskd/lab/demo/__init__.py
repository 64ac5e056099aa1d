"""A whole site on this machine: a broker, a desk and real doors."""
