"""Giving back the memory that a door needed only for a while."""

import ctypes
import mmap
import re
from pathlib import Path

_LIBC = ctypes.CDLL(None)
# Read-only, with no page of its own that the loader has changed.
_COMPILER_CODE = re.compile(
    r"^(\w+)-(\w+) r-.*libllvmlite.*\n(?:[A-Z].*\n)*?Anonymous: +0 kB", re.MULTILINE
)


def return_free_pages() -> None:
    """A start or an enrolment leaves 10 MB of them in the middle of the heap."""
    _LIBC.malloc_trim(0)


def unmap_compiler() -> None:
    """Loading the kernels maps 60 MB of LLVM, which is then idle. It is read again if needed."""
    for bounds in _COMPILER_CODE.findall(Path("/proc/self/smaps").read_text(errors="replace")):
        start, end = (int(each, 16) for each in bounds)
        _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
