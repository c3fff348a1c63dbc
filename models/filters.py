"""The fixed filters of Hemani et al. 2019. Pictures are (batch, channels, height, width), from 0 to 1."""

import torch
from torch import Tensor
from torch.nn import functional

LUMA = (0.299, 0.587, 0.114)  # CCIR 601
USUAL_MEAN, USUAL_DEVIATION = 0.55, 0.24


def luma(picture: Tensor) -> Tensor:
    return picture[:, :1] * LUMA[0] + picture[:, 1:2] * LUMA[1] + picture[:, 2:] * LUMA[2]


def at_usual_contrast(photo: Tensor) -> Tensor:
    """What a network with instance normalisation can know of a photo."""
    deviation, mean = torch.std_mean(luma(photo), (1, 2, 3), correction=0, keepdim=True)
    return USUAL_MEAN + USUAL_DEVIATION * (photo - mean) / (deviation + 1e-3)


def sobel(picture: Tensor) -> tuple[Tensor, Tensor]:
    """The change for each pixel, across and down."""
    padded = functional.pad(picture, (1, 1, 1, 1), "replicate")
    across, down = padded[..., 2:] - padded[..., :-2], padded[..., 2:, :] - padded[..., :-2, :]
    return (
        (across[..., :-2, :] + 2 * across[..., 1:-1, :] + across[..., 2:, :]) / 8,
        (down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:]) / 8,
    )


def edge_strength(picture: Tensor) -> Tensor:
    across, down = sobel(picture)
    return (across.square() + down.square() + 1e-6).sqrt()


def local_maximum(picture: Tensor, side: int) -> Tensor:
    """Over the `side` pixels around each one, for an odd `side`."""
    rows = functional.max_pool2d(picture, (1, side), 1, (0, side // 2))
    return functional.max_pool2d(rows, (side, 1), 1, (side // 2, 0))
