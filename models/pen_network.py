"""The fast pen as a PyTorch module, for training."""

import torch
from torch import nn

from sketchpipe.models.networks import Network
from sketchpipe.models.pen import POINT_SPACING, POINTS, PROPOSAL_SIZE, PROPOSALS, PenShape, Proposals, propose

FIRST_HEADINGS = (0.0, 0.9, -0.9)  # radians: proposals that start apart each find cases to win


class PenNetwork(Network):
    architecture, shape_class = "fast-pen", PenShape

    def __init__(self, shape: PenShape) -> None:
        super().__init__(shape)
        layers = {name: nn.Linear(*sizes) for name, sizes in shape.layers().items()}
        for name, layer in layers.items():
            self.add_module(name, layer)
        with torch.no_grad():
            layers["head"].weight.mul_(0.1)
            bias = layers["head"].bias.zero_().view(PROPOSALS, PROPOSAL_SIZE)
            headings = torch.tensor(FIRST_HEADINGS)
            step = POINT_SPACING * torch.stack([headings.cos(), headings.sin()], 1)
            bias[:, 2 : 2 * POINTS] = step.repeat(1, POINTS - 1)

    def forward(self, views: torch.Tensor) -> Proposals[torch.Tensor]:
        return propose(views, self.shape.blocks, self._linear, torch.relu_)

    def _linear(self, name: str, values: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = self.get_submodule(name)(values)
        return result.float() if name == "head" else result  # points are summed, which needs the precision
