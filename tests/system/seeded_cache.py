"""Runs in the guest. Compiling the kernels under emulation takes longer than all the tests, so
each of numba's cache folders starts with what `kioskd compile` made natively from the same source.
"""

import shutil
from pathlib import Path

from numba.core import caching

SEEDS = Path("/mnt/kernels")


class Seeded:
    def ensure_cache_path(self):
        folder = Path(self.get_cache_path())
        is_new = not any(folder.glob("*"))
        super().ensure_cache_path()
        package = folder.name.rpartition("_")[0]  # The rest is a hash of its path.
        for seed in SEEDS.glob(f"{package}_*/*") if is_new else ():
            shutil.copyfile(seed, folder / seed.name)


class OfTheDoor(Seeded, caching.UserProvidedCacheLocator):
    pass


class OfAUser(Seeded, caching.UserWideCacheLocator):
    pass
