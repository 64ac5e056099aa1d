"""Gives back the memory that a door needs only now and then."""

import ctypes
import mmap
import re
from pathlib import Path

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
LARGE_BYTES = 7_000_000  # above a 1080p frame, whose memory is better kept for the next
COMPILER_SEGMENT = re.compile(
    r"^(\w+)-(\w+) r-.p .*/libllvmlite\.so\n(?:.*\n)*?Anonymous: +(\d+) kB\n(?:.*\n)*?Swap: +(\d+)",
    re.MULTILINE,
)


def return_large_blocks() -> None:
    """Left to itself, glibc keeps for good what one enrolment photo or PIN hash once took."""
    for threshold in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(threshold, LARGE_BYTES)


def release_compiler() -> None:
    """Unmap numba's compiler, a quarter of the daemon, once the kernels are loaded.

    Only pages that are unaltered copies of its file go, so Linux maps them again if need be.
    """
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
    for start, end, *altered_kb in COMPILER_SEGMENT.findall(Path("/proc/self/smaps").read_text()):
        if altered_kb == ["0", "0"]:
            madvise(int(start, 16), int(end, 16) - int(start, 16), mmap.MADV_DONTNEED)
