import os

import numba

from bench.door import memory_mb
from kioskd.daemon.memory import unmap_compiler


def test_the_compiler_is_unmapped_and_still_works_afterwards():
    assert numba.njit(lambda x: x + 1)(1) == 2
    before_mb = memory_mb(os.getpid(), "RssFile")
    unmap_compiler()
    assert memory_mb(os.getpid(), "RssFile") < before_mb - 10
    assert numba.njit(lambda x: x * 3)(2) == 6
