"""The one way in which askbandit compiles a function."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add only: the rest of fastmath assumes that there is no infinity.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the result on disk."""
    return _compiled(function, _nrt=True)  # Or it would take after a caller that is `inline`.


def inline(function: Function) -> Function:
    """A piece of a kernel that allocates nothing, pasted into its caller.

    It runs without reference counts, whose atomic updates would cost more than a short loop.
    """
    return _compiled(function, forceinline=True, _nrt=False)


def when_compiling(tell: Callable[[], None]) -> AbstractContextManager[object]:
    """Within the block, call `tell` before the first kernel that is not found on disk."""
    waiting = [tell]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            while waiting:
                waiting.pop()()

        def on_end(self, _: object) -> None:
            pass

    return cast(AbstractContextManager[object], event.install_listener("numba:compile", Listener()))


def _compiled(function: Function, **options: bool) -> Function:
    try:
        return cast(Function, numba.njit(function, cache=True, **_OPTIONS, **options))
    except RuntimeError:  # No cache folder is writable, so every process compiles for itself.
        return cast(Function, numba.njit(function, **_OPTIONS, **options))
