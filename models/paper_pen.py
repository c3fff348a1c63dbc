"""The pen of Mo et al. 2021: a convolutional encoder and a recurrent decoder behind a window that moves and scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sketchpipe.models.hyper_lstm import HyperLstm, Memory
from sketchpipe.models.networks import Network, computing_in
from sketchpipe.models.paper_window import Place, cropping, resample, shrinking
from sketchpipe.strokes.moves import FIRST_WIDTH, SMALLEST_WINDOW

SOFTARGMAX_SHARPNESS = 10
PLACE_VALUES = 5


@dataclass(frozen=True)
class PaperShape:
    colours: int  # 1 for clean pictures, and 3 for rough sketches and photos
    crop: int
    channels: Sequence[int]  # in each stage of the encoder
    convolutions: Sequence[int]
    embedding: int
    units: int
    hyper_units: int
    bottleneck: int
    first_window: float
    fixed_window: bool


class Scene(NamedTuple):
    """What stays the same while the pen works."""

    ink: Tensor  # (batch, colours, extent, extent): 0 for white and in the padding, 1 for black
    sizes: Tensor  # (batch, 1)
    shrinking: Tensor
    whole: Tensor  # the ink at the crop's size


class Move(NamedTuple):
    """Each field is (batch, n). Points are row and column."""

    lift: Tensor  # soft: over a half lifts the pen
    control: Tensor  # for each axis, a share of the chord
    offset: Tensor  # in half windows
    width: Tensor
    scale: Tensor

    def stroke(self, place: Place) -> Tensor:
        """What the renderers take."""
        middle, opaque = torch.full_like(self.offset, 0.5), torch.ones_like(self.offset)
        return torch.cat([middle, self.control, (self.offset + 1) / 2, place.width, self.width, opaque], 1)


class PaperPen(Network):
    architecture, shape_class = "paper-pen", PaperShape

    def __init__(self, shape: PaperShape) -> None:
        super().__init__(shape)
        layers: list[nn.Module] = []
        inputs, side = 2 * (shape.colours + 1) + 4, shape.crop
        for channels, count in zip(shape.channels, shape.convolutions, strict=True):
            for number in range(count):
                convolution = nn.Conv2d(inputs, channels, 3, 1 if number else 2, 1, bias=False)
                nn.init.normal_(convolution.weight, std=0.02)
                layers += [convolution, nn.InstanceNorm2d(channels, affine=True), nn.ReLU(inplace=True)]
                inputs = channels
            side = -(-side // 2)
        self.encoder = nn.Sequential(*layers)
        self.embed = nn.Linear(inputs * side**2, shape.embedding)
        self.decoder = HyperLstm(PLACE_VALUES + shape.embedding, shape.units, shape.hyper_units, shape.bottleneck)
        self.head = nn.Linear(shape.units, 8)

    @torch.no_grad()
    def start_gently(self) -> None:
        self.head.weight[[0, 1, 6, 7]] *= 0.1
        self.head.bias[:] = torch.tensor([0.2, -0.2, 0, 0, 0, 0, -2.2, 0])

    def survey(self, ink: Tensor, sizes: Tensor) -> Scene:
        matrices = shrinking(sizes, ink.shape[-1], self.shape.crop)
        return Scene(ink, sizes, matrices, resample(ink, matrices))

    def land(self, scene: Scene, cursor: Tensor) -> tuple[Place, Memory]:
        window = scene.sizes.clamp(max=self.shape.first_window)
        return Place(cursor, window, torch.full_like(window, FIRST_WIDTH)), self.decoder.blank_memory(len(cursor))

    @torch.no_grad()
    def look(self, scene: Scene, canvas: Tensor, place: Place) -> Tensor:
        """The encoder's planes. No gradient flows through them."""
        crop = self.shape.crop
        matrices = cropping(place, scene.sizes, canvas.shape[-1], crop)
        inks = [resample(scene.ink, matrices), resample(canvas, matrices), scene.whole]
        pictures = 1 - 2 * torch.cat([*inks, resample(canvas, scene.shrinking)], 1)
        where = (place.cursor / scene.sizes)[..., None, None].expand(-1, -1, crop, crop)
        ramp = torch.linspace(0, 1, crop, device=canvas.device, dtype=canvas.dtype)
        ramps = torch.stack(torch.meshgrid(ramp, ramp, indexing="ij")).expand(len(canvas), -1, -1, -1)
        return torch.cat([pictures, where, ramps], 1).contiguous(memory_format=torch.channels_last)

    def forward(
        self,
        scene: Scene,
        canvas: Tensor,
        place: Place,
        memory: Memory,
        kept: Tensor | None = None,
        precision: torch.dtype = torch.float32,
    ) -> tuple[Move, Memory]:
        planes = self.look(scene, canvas, place)
        with computing_in(precision, canvas.device):
            embedding = self.embed(self.encoder(planes).permute(0, 2, 3, 1).flatten(1))
        where = [place.cursor / scene.sizes, place.width, place.window / scene.sizes, place.window / SMALLEST_WINDOW]
        memory = self.decoder(torch.cat([torch.cat(where, 1).detach(), embedding], 1), memory, kept)
        state, control, offset, width, scale = self.head(memory.output).split([2, 2, 2, 1, 1], 1)
        drawing, lifting = state.softmax(1).chunk(2, 1)
        lift = (SOFTARGMAX_SHARPNESS * (lifting - drawing)).sigmoid()
        width = FIRST_WIDTH + (1 - FIRST_WIDTH) * width.sigmoid()
        scale = torch.ones_like(scale) if self.shape.fixed_window else 2 * scale.sigmoid()
        return Move(lift, control.sigmoid(), offset.tanh(), width, scale), memory
