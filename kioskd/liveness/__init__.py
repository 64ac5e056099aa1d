"""Whether a face belongs to someone who is really there. Cues observe, and `verdict.py` weighs."""
