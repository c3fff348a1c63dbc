"""The published pen's window: aligned cropping, differentiable pasting, and how it moves and scales.

Bilinear sampling along an axis is a matrix, so a crop or a paste is two batched products whose shapes never depend on
the window. The pictures of a batch are padded with paper to one `extent`, and each has its own side in `sizes`.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sketchpipe.strokes.moves import SMALLEST_WINDOW


class Place(NamedTuple):
    cursor: Tensor  # (batch, 2): row and column, in pixels
    window: Tensor  # (batch, 1): its side
    width: Tensor  # (batch, 1): where the next stroke starts, as a share of half the window


def _indices(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, dtype=like.dtype, device=like.device)


def _sampling(positions: Tensor, count: int, last: Tensor | int) -> Tensor:
    """Weights over `count` pixels for each position. Beyond the outermost centres, 0 and `last`, they are all 0."""
    inside = (positions >= 0) & (positions <= last)
    positions = torch.where(inside, positions, -2.0)
    return (1 - (positions[..., None] - _indices(count, positions)).abs()).relu()


def resample(planes: Tensor, matrices: Tensor) -> Tensor:
    """`planes` is (batch, channels, n, n), and `matrices` is (batch, 2, m, n), for rows and then columns."""
    return matrices[:, :1] @ planes @ matrices[:, 1:].mT


def cropping(place: Place, sizes: Tensor, extent: int, crop: int) -> Tensor:
    offsets = (_indices(crop, place.window) / (crop - 1) - 0.5) * (place.window - 1)
    return _sampling(place.cursor[..., None] + offsets[:, None], extent, sizes[..., None] - 1)


def shrinking(sizes: Tensor, extent: int, crop: int) -> Tensor:
    """The whole picture at the crop's size: each output pixel is the mean of the area that it covers."""
    cell, pixels = sizes[..., None] / crop, _indices(extent, sizes)
    starts = _indices(crop, sizes)[:, None] * cell
    overlaps = (torch.minimum(starts + cell, pixels + 1) - torch.maximum(starts, pixels)).relu()
    return (overlaps / cell)[:, None].expand(-1, 2, -1, -1)


def pasting(place: Place, sizes: Tensor, extent: int, crop: int, differentiable: bool = True) -> Tensor:
    """From a patch that fills the window to the canvas."""
    cursor, window = place.cursor[..., None], place.window[..., None]
    edge = cursor - window / 2
    if not differentiable:
        edge, window = edge.detach().round(), window.detach().round()
    first = edge.detach().floor()
    count = (edge + window).detach().ceil() - first
    pixels = _indices(extent, cursor)
    along = pixels - first
    positions = crop * (first - edge) / window + 0.5 + along * (crop * count / window - 1) / (count - 1)
    covered = (along >= 0) & (along < count) & (pixels < sizes[..., None])
    return _sampling(torch.where(covered, positions, -2.0), crop, crop - 1)


def advance(place: Place, offset: Tensor, width: Tensor, scale: Tensor, sizes: Tensor) -> tuple[Place, Tensor, Tensor]:
    """The next place, and how far the pen and the window wanted to go out of bounds."""
    end = place.cursor.detach() + offset * place.window / 2
    wanted = scale * place.window.detach()
    cursor, window = end.clamp(min=0).minimum(sizes - 1), wanted.clamp(min=SMALLEST_WINDOW).minimum(sizes)
    excess = (wanted - sizes).relu() / sizes + (SMALLEST_WINDOW - wanted).relu() / SMALLEST_WINDOW
    return Place(cursor, window, width * place.window / window), (end - cursor).abs(), excess
