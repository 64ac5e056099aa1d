"""Gives back the memory that only starting needed."""

import ctypes
import mmap
import re
from pathlib import Path

COMPILER_SEGMENT = re.compile(
    r"^(\w+)-(\w+) r-.p .*/libllvmlite\.so\n(?:.*\n)*?Anonymous: +(\d+) kB\n(?:.*\n)*?Swap: +(\d+)",
    re.MULTILINE,
)


def release_compiler() -> None:
    """Unmap numba's compiler, a quarter of the daemon, once the kernels are loaded.

    Only pages that are unaltered copies of its file go, so Linux maps them again if need be.
    """
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
    for start, end, *altered_kb in COMPILER_SEGMENT.findall(Path("/proc/self/smaps").read_text()):
        if altered_kb == ["0", "0"]:
            madvise(int(start, 16), int(end, 16) - int(start, 16), mmap.MADV_DONTNEED)
