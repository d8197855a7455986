"""The one way to make a kernel that Numba keeps on disk."""

import inspect
import zlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from numba import extending, njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from knndt import __version__

# For a kernel that works in arrays which Python allocates, and so can go without reference counts.
BORROWING: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
# For a function that only kernels call, and which allocates nothing. A call would copy its arrays' fields.
inlined = extending.register_jitable(forceinline=True, **BORROWING)
# Numba's own type hints count the typing context among an intrinsic's arguments.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


class _QuickCache(FunctionCache):
    """Numba's own sets the whole compiler up before it loads anything, which takes a quarter of a second.

    Compiled code needs only the runtime. This is private API, which a test holds.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(
    signature: Any = None, inlines: Sequence[ModuleType] = (), **options: Any
) -> Callable[[Callable[..., Any]], Any]:
    """`njit`, cached and without the GIL.

    An upgrade leaves Numba's files behind, and Numba would load them: it fails on a class that has gone,
    and misses a change in another file. It names them after the function, so the name carries our version,
    and a checksum of the modules whose functions the kernel `inlines`.
    """
    checksum = f"_{zlib.crc32(''.join(map(inspect.getsource, inlines)).encode()):x}" if inlines else ""

    options["no_cfunc_wrapper"] = True  # no kernel is called from C, and the wrapper takes time to compile

    def compile_(function: Callable[..., Any]) -> Any:
        function.__qualname__ = f"{function.__name__}_{__version__.replace('.', '_')}{checksum}"
        compiled: Any = njit(nogil=True, **options)(function)
        compiled._cache = _QuickCache(function)
        if signature:
            compiled.compile(signature)
        return compiled

    return compile_
