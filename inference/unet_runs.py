"""Running a U-Net on a picture of any size."""

from itertools import product

import numpy as np
import torch

from sketchpipe.models.networks import computing_in, fastest_precision
from sketchpipe.models.unet import UNet

TILE = 1280  # px
CPU = torch.device("cpu")


@torch.no_grad()
def run_whole(network: UNet, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """From (channels, height, width) to outputs between 0 and 1, and the likeliest part at each second pixel."""
    height, width = planes.shape[1:]
    extra = [max(-side % network.stride, 2 * network.stride - side) for side in (height, width)]
    padded = np.pad(planes, [(0, 0), (0, extra[0]), (0, extra[1])], "symmetric")
    with computing_in(fastest_precision(CPU), CPU):
        logits, parts = network(torch.from_numpy(padded)[None])
    labels = None if parts is None else parts[0].permute(1, 2, 0).float().numpy().argmax(2)
    return logits[0, :, :height, :width].sigmoid().numpy(), labels


def run_in_tiles(network: UNet, planes: np.ndarray) -> np.ndarray:
    """Each tile is given all that it can see, so there are no seams."""
    height, width = planes.shape[1:]
    result = np.empty((network.shape.outputs, height, width), np.float32)
    for top, left in product(range(0, height, TILE), range(0, width, TILE)):
        above, before = min(top, network.reach), min(left, network.reach)
        rows, columns = (slice(at - back, at + TILE + network.reach) for at, back in ((top, above), (left, before)))
        output, _ = run_whole(network, planes[:, rows, columns])
        result[:, top : top + TILE, left : left + TILE] = output[:, above : above + TILE, before : before + TILE]
    return result
