"""Settings, wiring, the main loop and the kiosk screen."""
