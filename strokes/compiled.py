"""The decorator for Numba kernels: compiled once, cached on disk, and announced when that happens."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from sketchpipe.files.messages import say

Function = TypeVar("Function", bound=Callable[..., Any])
_config: Any = numba.config  # its settings are made at run time


@cache
def _cache_folder(own: str) -> str:
    """Named by every source that a folder's kernels draw on: Numba misses a change to a callee in another file."""
    here = Path(__file__).parent
    sources = {
        file: file.read_bytes()
        for folder in sorted({own, "strokes", "models"})
        for file in sorted((here.parent / folder).glob("*.py"))
    }
    used = b"".join(text for file, text in sources.items() if b"\n@kernel" in text or file.name == "pen.py")
    return str(Path(_config.CACHE_DIR or here / "__pycache__") / hashlib.sha256(used).hexdigest()[:12])


def kernel(function: Function) -> Function:
    # No `nnan` or `ninf` among the fast-math flags: kernels start their searches from infinity.
    jit = partial(
        numba.njit, function, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"}
    )
    usual, _config.CACHE_DIR = _config.CACHE_DIR, _cache_folder(Path(function.__code__.co_filename).parent.name)
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:  # neither the package nor a home folder can be written to
        return cast(Function, jit())
    finally:
        _config.CACHE_DIR = usual


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("sketchpipe."):
            self.announced = True
            say("Compiling for this machine. This happens once, and takes up to a minute.")

    def on_end(self, ended: event.Event) -> None:
        """Only the start is of interest."""


event.register("numba:compile", _Announcer())
