"""The fast pen: a residual perceptron that looks through the window and proposes how its stroke goes on.

The arithmetic is written once for both array libraries: training runs it on tensors, and drawing runs it on NumPy
arrays, which spares `draw` the seconds that PyTorch takes to import.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from sketchpipe.models.store import Weights
from sketchpipe.models.window import VIEW_SIZE

Array = TypeVar("Array", bound=Any)

PROPOSALS = 3  # one alone would average the branches of a junction
POINTS = 9  # the nib's own corrected place, and eight ahead of it
POINT_SPACING = 1.5  # cells
PROPOSAL_SIZE = 5 * POINTS + 1

_BLAS = ThreadpoolController()


class Proposals(NamedTuple, Generic[Array]):
    """Each field begins (batch, PROPOSALS)."""

    points: Array  # (POINTS, 2), in cells; those past the stroke's end lie on that end
    log_widths: Array  # (POINTS,), relative to the pose's width
    on_stroke: Array  # (POINTS,), logits that the stroke reaches this far and is not yet drawn there
    log_errors: Array  # (POINTS,), the pen's own estimate of how far each point is off, in cells
    scores: Array  # logits among the proposals


@dataclass(frozen=True)
class PenShape:
    width: int
    blocks: int

    def layers(self) -> dict[str, tuple[int, int]]:
        """The inputs and outputs of each linear layer."""
        inner = {f"{half}{i}": (self.width, self.width) for i in range(self.blocks) for half in ("up", "down")}
        return {"embed": (VIEW_SIZE, self.width), **inner, "head": (self.width, PROPOSALS * PROPOSAL_SIZE)}


def propose(
    views: Array, blocks: int, linear: Callable[[str, Array], Array], relu: Callable[[Array], Array]
) -> Proposals[Array]:
    hidden = linear("embed", views)
    for block in range(blocks):
        hidden = hidden + linear(f"down{block}", relu(linear(f"up{block}", hidden)))
    out = linear("head", hidden).reshape(-1, PROPOSALS, PROPOSAL_SIZE)
    points = out[..., : 2 * POINTS].reshape(-1, PROPOSALS, POINTS, 2).cumsum(2)
    log_widths, on_stroke, log_errors = (out[..., i * POINTS : (i + 1) * POINTS] for i in (2, 3, 4))
    return Proposals(points, 0.3 * log_widths, 3 * on_stroke, log_errors, 2 * out[..., -1])


class Pen:
    """Trained weights, ready to draw."""

    def __init__(self, weights: Weights) -> None:
        self._layers = {}
        with weights.require("fast-pen").building():
            self.shape = PenShape(**weights.shape)
            if self.shape.blocks > len(weights.tensors):
                raise ValueError("it has too few layers")
            for name, (inputs, outputs) in self.shape.layers().items():
                weight, bias = weights.tensors[f"{name}.weight"], weights.tensors[f"{name}.bias"]
                if weight.shape != (outputs, inputs) or bias.shape != (outputs,):
                    raise ValueError(f"layer {name} has the wrong shape")
                self._layers[name] = (np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32))

    def __call__(self, views: np.ndarray) -> Proposals[np.ndarray]:
        # BLAS rounds differently with each number of threads, and a picture must give one drawing.
        with _BLAS.limit(limits=1, user_api="blas"):
            return propose(views, self.shape.blocks, self._linear, lambda values: np.maximum(values, 0, out=values))

    def _linear(self, name: str, values: np.ndarray) -> np.ndarray:
        weight, bias = self._layers[name]
        result = values @ weight
        result += bias
        return result
