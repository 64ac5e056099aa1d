"""Pictures: reading, resampling and local features."""
