"""The one U-Net: it makes clean ink from rough sketches and faces, and sketches from photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchpipe.models.networks import Network


@dataclass(frozen=True)
class UNetShape:
    inputs: int
    outputs: int
    channels: Sequence[int]  # at each level; the first works at half the picture's size
    blocks: Sequence[int]  # residual blocks at each level, on the way down
    instance_norm: bool = False  # in the encoder
    parts: int = 0  # classes that a second head tells apart, at half the picture's size


def _convolution(inputs: int, outputs: int, side: int = 3, stride: int = 1, bias: bool = True) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=bias)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    return layer


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(channels, channels), _convolution(channels, channels, bias=False)
        self.second.weight.detach().mul_(0.3)

    def forward(self, values: Tensor) -> Tensor:
        return self.second(self.first(values).relu_()).add_(values)


class UNet(Network):
    shape_class = UNetShape

    def __init__(self, shape: UNetShape) -> None:
        super().__init__(shape)
        self.down, self.narrow, self.up = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for inputs, channels, blocks in zip([shape.inputs, *shape.channels], shape.channels, shape.blocks):
            first = not self.down
            sizes = (4 * inputs, channels, 3, 1) if first else (inputs, channels, 2, 2)
            halve = _convolution(*sizes, bias=not shape.instance_norm)
            if first and shape.instance_norm:  # zeros would show it the picture's brightness
                halve.padding_mode = "replicate"
            norm = [nn.InstanceNorm2d(channels, affine=True)] if shape.instance_norm else []
            self.down.append(nn.Sequential(halve, *norm, *(_Residual(channels) for _ in range(blocks))))
            if not first:
                self.narrow.append(_convolution(channels, inputs, 1))
                self.up.append(_Residual(inputs))
        self.head = _convolution(shape.channels[0], 4 * shape.outputs)
        self.head.weight.detach().mul_(0.1)
        self.parts_head = _convolution(shape.channels[0], shape.parts, 1) if shape.parts else None

    @property
    def stride(self) -> int:
        """The sides of its input are multiples of this."""
        return int(2 ** len(self.down))

    @property
    def reach(self) -> int:
        """No output depends on a pixel further off than this, but through instance normalisation."""
        levels = [2**level * (2 * blocks + 4) for level, blocks in enumerate(self.shape.blocks, 1)]
        return -(-sum(levels) // self.stride) * self.stride

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor | None]:
        """Logits at the picture's size, and those of its parts."""
        values, skipped = functional.pixel_unshuffle(picture, 2).contiguous(memory_format=torch.channels_last), []
        for level in self.down:
            values = level(values)
            skipped.append(values)
        skipped.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1]):
            values = up(functional.interpolate(narrow(values), scale_factor=2).add_(skipped.pop()))
        logits = functional.pixel_shuffle(self.head(values), 2).float()
        return logits, self.parts_head(values) if self.parts_head else None


class InkUNet(UNet):
    architecture = "ink-unet"


class StyleUNet(UNet):
    architecture = "style-unet"
