"""Three ways from a stroke's ten numbers to a patch of ink.

The numbers, all from 0 to 1: the start, the control point as a share of the chord, and the end, each as row and
column; the widths at both ends; and the opacities there.
"""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from sketchpipe.models.networks import Network

STROKE_VALUES = 10
GRID, STAMPS, LARGEST_RADIUS = 256, 100, 64
NEURAL_SIDE = 128
SEGMENTS = 8  # the analytic renderer's search for the nearest point of a curve


def render_exactly(stroke: np.ndarray, side: int = NEURAL_SIDE) -> np.ndarray:
    """The authors' rasteriser: filled discs along the curve, on a grid of whole pixels."""
    start, control, end, widths, opacities = stroke.astype(float).reshape(5, 2)
    points = np.floor(np.array([start, start + control * (end - start), end]) * (GRID - 1) + 0.5)
    t = np.arange(STAMPS)[:, None] / STAMPS
    centres = (np.hstack([(1 - t) ** 2, 2 * t * (1 - t), t**2]) @ points + 1e-9).astype(int)
    radii = (np.hstack([1 - t, t]) @ (1 + np.floor(LARGEST_RADIUS * widths)) + 1e-9).astype(int)
    grid = np.zeros((GRID, GRID), np.float32)
    for (row, column), radius, tone in zip(centres.tolist(), radii.tolist(), np.hstack([1 - t, t]) @ opacities):
        cv2.circle(grid, (column, row), radius, float(tone), -1)
    return cv2.resize(grid, (side, side), interpolation=cv2.INTER_AREA)


def render_analytically(strokes: Tensor, side: int) -> Tensor:
    """Each pixel's coverage from its distance to the curve: differentiable, and with nothing to train."""
    start, control, end, widths, opacities = strokes[..., None].unflatten(1, (5, 2)).unbind(1)
    # In the patch's pixels, and placed as the exact rasteriser places them.
    zoom = side / GRID
    origin, chord = start * (GRID - 1) * zoom, (end - start) * (GRID - 1) * zoom
    velocity, bend = 2 * control * chord, (1 - 2 * control) * chord
    radii = (0.7 + LARGEST_RADIUS * widths) * zoom
    centres = torch.arange(side, dtype=strokes.dtype, device=strokes.device) + 0.5
    pixels = torch.stack(torch.meshgrid(centres, centres, indexing="ij")).flatten(1) - origin  # (batch, 2, side²)

    # At the nearest point the distance does not change with t, so t needs no gradient.
    t = _deepest_time(pixels.detach(), velocity.detach(), bend.detach(), radii.detach())
    distance = ((pixels - t * (velocity + t * bend)).square().sum(1, keepdim=True) + 1e-8).sqrt()
    radius, opacity = (torch.lerp(ends[:, :1], ends[:, 1:], t) for ends in (radii, opacities))
    covered = ((distance + 0.5).minimum(radius) - (distance - 0.5).maximum(-radius)).relu()
    return (covered * opacity).view(-1, side, side)


def _deepest_time(pixels: Tensor, velocity: Tensor, bend: Tensor, radii: Tensor) -> Tensor:
    """For each pixel, the time of the disc that covers it best."""
    times = torch.linspace(0, 1, SEGMENTS + 1, dtype=pixels.dtype, device=pixels.device)
    knots = times * (velocity + times * bend)  # (batch, 2, SEGMENTS + 1)
    starts, steps = knots[..., :-1].mT, knots.diff().mT
    lengths = steps.square().sum(-1, keepdim=True).sqrt() + 1e-6
    ahead = steps / lengths
    aside = torch.stack([-ahead[..., 1], ahead[..., 0]], -1)
    along, across = (way @ pixels - (way * starts).sum(-1, keepdim=True) for way in (ahead, aside))
    growth = radii.diff(dim=1) / SEGMENTS
    slope = (growth / lengths).clamp(-0.999, 0.999)
    share = ((along + across.abs() * (slope * (1 - slope**2).rsqrt())) / lengths).clamp(0, 1)
    order = torch.arange(SEGMENTS, dtype=pixels.dtype, device=pixels.device)[:, None] + share
    gaps = ((along - share * lengths).square() + across.square()).sqrt() - growth * order
    return torch.where(gaps <= gaps.amin(1, keepdim=True), order, 0.0).amax(1, keepdim=True) / SEGMENTS


@dataclass(frozen=True)
class RendererShape:
    """It has one size."""


class NeuralRenderer(Network):
    """The network of Huang et al. 2019, which the paper freezes and draws with in training."""

    architecture, shape_class = "renderer", RendererShape

    def __init__(self, shape: RendererShape) -> None:
        super().__init__(shape)
        sizes = (STROKE_VALUES, 512, 1024, 2048, 4096)
        self.expand = nn.Sequential(*(m for pair in itertools.pairwise(sizes) for m in (nn.Linear(*pair), nn.ReLU())))
        self.enlarge = nn.Sequential()
        for inputs, middle, outputs in ((16, 32, 32), (8, 16, 16), (4, 8, 4)):
            first, second = nn.Conv2d(inputs, middle, 3, padding=1), nn.Conv2d(middle, outputs, 3, padding=1)
            self.enlarge.extend(nn.Sequential(first, nn.ReLU(), second, nn.PixelShuffle(2)))

    def forward(self, strokes: Tensor) -> Tensor:
        coarse = self.expand(strokes).view(-1, 16, 16, 16).permute(0, 3, 1, 2)
        return self.enlarge(coarse)[:, 0].float().sigmoid()
