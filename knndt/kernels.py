"""The one way to make a kernel that Numba keeps on disk."""

from collections.abc import Callable
from typing import Any

from numba import njit

from knndt import __version__


def kernel(signature: Any = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit`, cached and without the GIL.

    An upgrade leaves Numba's files behind, and Numba would load them: it fails on a class that has gone,
    and misses a change in another file. It names them after the function, so the name carries our version.
    """

    def compile_(function: Callable[..., Any]) -> Any:
        function.__qualname__ = f"{function.__name__}_{__version__.replace('.', '_')}"
        return njit(signature, cache=True, nogil=True, **options)(function)

    return compile_
