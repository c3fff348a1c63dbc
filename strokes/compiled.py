"""The decorator for Numba kernels: compiled once, cached on disk, and announced when that happens."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from sketchpipe.files.messages import say

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    # No `nnan` or `ninf` among the fast-math flags: kernels start their searches from infinity.
    flags = {"contract", "reassoc", "arcp", "nsz"}
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(function))


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("sketchpipe."):
            self.announced = True
            say("Compiling for this machine. This happens once, and takes up to a minute.")

    def on_end(self, ended: event.Event) -> None:
        """Only the start is of interest."""


event.register("numba:compile", _Announcer())
