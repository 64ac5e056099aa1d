"""Training, evaluation and the simulated door."""
