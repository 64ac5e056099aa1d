"""Where frames come from, and the thread that keeps the newest."""
