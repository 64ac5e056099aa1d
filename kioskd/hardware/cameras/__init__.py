"""Where frames come from, and the thread that keeps the newest."""

import os

# FFmpeg complains of every damaged frame, and can quote a camera's address with its password.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
