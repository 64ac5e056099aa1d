"""The one way that hot loops are compiled."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba
import numba.extending

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile once and cache on disk. Kernels release the GIL, so threads use the other cores.

    Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
    """
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)(function)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """LLVM instructions that kernels can call, with all but the definition's first argument."""
    return numba.extending.intrinsic(definition)
