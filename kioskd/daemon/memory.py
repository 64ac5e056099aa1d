"""Gives back the memory that a door needs only now and then."""

import ctypes
import mmap
import re
from pathlib import Path

LIBC = ctypes.CDLL(None)
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
BYTES_A_PIXEL = 3.3  # a little above a frame, whose memory is better kept for the next
COMPILER_SEGMENT = re.compile(
    r"^(\w+)-(\w+) r-.p .*/libllvmlite\.so\n(?:.*\n)*?Anonymous: +(\d+) kB\n(?:.*\n)*?Swap: +(\d+)",
    re.MULTILINE,
)


def return_large_blocks(frame_px: int) -> None:
    """Left to itself, glibc keeps for good what one enrolment photo or PIN hash once took."""
    large_bytes = round(BYTES_A_PIXEL * frame_px)
    LIBC.mallopt(M_TRIM_THRESHOLD, 4 * large_bytes)
    LIBC.mallopt(M_MMAP_THRESHOLD, large_bytes)
    LIBC.mallopt(M_ARENA_MAX, 1)


def return_free_pages() -> None:
    """An enrolment leaves 10 MB of them in the middle of the heap."""
    LIBC.malloc_trim(0)


def release_compiler() -> None:
    """Unmap numba's compiler, which would be a quarter of the daemon.

    Only pages that are unaltered copies of its file go, so Linux maps them again if need be.
    """
    return_free_pages()
    LIBC.madvise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
    for start, end, *altered_kb in COMPILER_SEGMENT.findall(Path("/proc/self/smaps").read_text()):
        if altered_kb == ["0", "0"]:
            LIBC.madvise(int(start, 16), int(end, 16) - int(start, 16), mmap.MADV_DONTNEED)
