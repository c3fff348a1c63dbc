"""The HyperLSTM of Ha et al. 2016: a small LSTM rescales the gates of a large one at every step."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

GATES = 4  # input, candidate, forget, output
FIRST_SCALE = 0.1
FORGET_BIAS = 1.0


class Memory(NamedTuple):
    output: Tensor
    cell: Tensor
    hyper_output: Tensor
    hyper_cell: Tensor


class _Gates(nn.Module):
    """An LSTM's update, with layer normalisation on each gate and on the cell."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.gate_norm, self.cell_norm = nn.GroupNorm(GATES, GATES * units, 1e-3), nn.LayerNorm(units, 1e-3)

    def forward(self, gates: Tensor, cell: Tensor, kept: Tensor | float) -> tuple[Tensor, Tensor]:
        entering, candidate, forgetting, leaving = self.gate_norm(gates).chunk(GATES, 1)
        cell = cell * (forgetting + FORGET_BIAS).sigmoid() + entering.sigmoid() * candidate.tanh() * kept
        return self.cell_norm(cell).tanh() * leaving.sigmoid(), cell


def _recurrent(units: int) -> nn.Linear:
    layer = nn.Linear(units, GATES * units, bias=False)
    for gate in layer.weight.detach().chunk(GATES):
        nn.init.orthogonal_(gate)
    return layer


class HyperLstm(nn.Module):
    def __init__(self, inputs: int, units: int, hyper_units: int, bottleneck: int) -> None:
        super().__init__()
        self.units = (units, hyper_units)
        self.from_input, self.from_output = nn.Linear(inputs, GATES * units), _recurrent(units)
        self.hyper_from_input = nn.Linear(inputs + units, GATES * hyper_units, bias=False)
        self.hyper_from_output = _recurrent(hyper_units)
        self.gates, self.hyper_gates = _Gates(units), _Gates(hyper_units)
        # For each gate: the input term's scale, the recurrent term's scale, and a shift.
        self.narrow = nn.Linear(hyper_units, 3 * GATES * bottleneck)
        self.widen = nn.Parameter(torch.zeros(3 * GATES, bottleneck, units))
        with torch.no_grad():
            scales = 2 * GATES * bottleneck
            self.narrow.weight.normal_(0, 0.01)[:scales] = 0
            self.narrow.bias.zero_()[:scales] = 1
            self.widen[: 2 * GATES] = FIRST_SCALE / bottleneck
            self.from_input.bias.zero_()

    def blank_memory(self, batch: int) -> Memory:
        return Memory(*(self.widen.new_zeros(batch, units) for units in self.units for _ in range(2)))

    def forward(self, inputs: Tensor, memory: Memory, kept: Tensor | None) -> Memory:
        """`kept` is the dropout mask of both cells' candidates, side by side."""
        own_kept, hyper_kept = (1.0, 1.0) if kept is None else kept.split(list(self.units), 1)
        seen = self.hyper_from_input(torch.cat([inputs, memory.output], 1))
        hyper = self.hyper_gates(seen + self.hyper_from_output(memory.hyper_output), memory.hyper_cell, hyper_kept)
        codes = self.narrow(hyper[0]).unflatten(1, (3 * GATES, -1)).transpose(0, 1)
        input_scale, output_scale, shift = (codes @ self.widen).transpose(0, 1).flatten(1).chunk(3, 1)
        from_input = functional.linear(inputs, self.from_input.weight)
        gates = input_scale * from_input + output_scale * self.from_output(memory.output) + shift + self.from_input.bias
        return Memory(*self.gates(gates, memory.cell, own_kept), *hyper)
