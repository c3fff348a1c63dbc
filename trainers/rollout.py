"""The published pen at work on a batch, such that the finished canvas has a gradient to every step."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sketchpipe.models.hyper_lstm import Memory
from sketchpipe.models.paper_pen import PaperPen, Scene
from sketchpipe.models.paper_window import Place, advance, pasting, resample


class Trace(NamedTuple):
    """Each field but the canvas is (batch, step)."""

    canvas: Tensor  # (batch, extent, extent)
    lifts: Tensor
    strays: Tensor  # px beyond the picture
    excesses: Tensor  # of the window, beyond its limits
    windows: Tensor


class Rollout(nn.Module):
    """All steps are one `forward`, which is what DDP needs. Nothing in it waits for the device."""

    def __init__(
        self, pen: PaperPen, render: Callable[[Tensor], Tensor], differentiable_pasting: bool, precision: torch.dtype
    ) -> None:
        super().__init__()
        self.pen, self.render, self.precision = pen, render, precision
        self.differentiable_pasting = differentiable_pasting
        self.take_step = self._take_step

    def compile_steps(self, backend: str = "inductor") -> None:
        self.take_step = torch.compile(self._take_step, fullgraph=True, dynamic=False, backend=backend)

    def forward(self, ink: Tensor, sizes: Tensor, cursor: Tensor, kept: Tensor) -> Trace:
        """`kept` has each step's dropout mask."""
        scene = self.pen.survey(ink, sizes)
        place, memory = self.pen.land(scene, cursor)
        seen, canvas, records = torch.zeros_like(ink[:, :1]), torch.zeros_like(ink[:, :1]), []
        for mask in kept:
            seen, canvas, place, memory, record = self.take_step(scene, seen, canvas, place, memory, mask)
            records.append(record)
        return Trace(canvas[:, 0].clamp(0, 1), *torch.stack(records, 1).unbind(2))

    def _take_step(
        self, scene: Scene, seen: Tensor, canvas: Tensor, place: Place, memory: Memory, kept: Tensor
    ) -> tuple[Tensor, Tensor, Place, Memory, Tensor]:
        """The loss gets a canvas drawn with the soft pen state. The encoder sees one drawn with the hard state."""
        move, memory = self.pen(scene, seen, place, memory, kept if self.training else None, self.precision)
        matrices = pasting(place, scene.sizes, seen.shape[-1], self.pen.shape.crop, self.differentiable_pasting)
        pasted, lift = resample(self.render(move.stroke(place))[:, None], matrices), move.lift[..., None, None]
        seen = torch.addcmul(seen, pasted.detach(), (lift <= 0.5).to(seen.dtype)).clamp_(max=1)
        following, stray, excess = advance(place, move.offset, move.width, move.scale, scene.sizes)
        record = torch.cat([move.lift, stray.mean(1, keepdim=True), excess, place.window.detach()], 1)
        return seen, torch.addcmul(canvas, pasted, 1 - lift), following, memory, record
