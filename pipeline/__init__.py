"""The commands, as Python functions. Each loads on first use, so that `draw` pays for neither PyTorch nor Ray."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sketchpipe.files.errors import UserError

if TYPE_CHECKING:
    from sketchpipe.pipeline.ablating import ablate
    from sketchpipe.pipeline.building import build_data
    from sketchpipe.pipeline.drawing import draw
    from sketchpipe.pipeline.evaluating import evaluate
    from sketchpipe.pipeline.inspecting import inspect
    from sketchpipe.pipeline.serving import studio
    from sketchpipe.pipeline.stylizing import stylize
    from sketchpipe.pipeline.training import train

__all__ = ["UserError", "ablate", "build_data", "draw", "evaluate", "inspect", "studio", "stylize", "train"]
_MODULES = {
    "build_data": "building",
    "draw": "drawing",
    "evaluate": "evaluating",
    "train": "training",
    "stylize": "stylizing",
    "ablate": "ablating",
    "inspect": "inspecting",
    "studio": "serving",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
