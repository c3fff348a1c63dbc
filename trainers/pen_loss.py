"""The fast pen's loss: improve the proposal nearest the answer, and learn which one that will be."""

import torch
from torch import Tensor
from torch.nn import functional

from sketchpipe.models.pen import Proposals

LOSERS_SHARE = 0.01  # keeps a proposal that never wins within reach of winning


def pen_loss(proposals: Proposals[Tensor], answers: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss, and figures for the log. `answers` is (batch, POINTS, 4), as in `Lessons`."""
    answers = answers[:, None]
    reached = answers[..., 3]
    undrawn = reached[..., 0]  # where all is drawn, only `on_stroke` has an answer
    misses = ((proposals.points - answers[..., :2]).square().sum(-1) + 0.03**2).sqrt()  # (batch, proposal, point)
    width_misses = (proposals.log_widths - answers[..., 2]).abs().mean(-1)
    # The logarithm keeps guesses at what the picture does not settle from drowning out the rest.
    drawing = undrawn * (torch.log1p(misses / 0.7).mean(-1) + 0.7 * width_misses)
    stopping = functional.binary_cross_entropy_with_logits(
        proposals.on_stroke, reached.expand_as(misses), reduction="none"
    )
    costs = drawing + 0.4 * stopping.mean(-1) + 0.2 * stopping[..., 0]
    winner = costs.argmin(1)
    won = functional.one_hot(winner, costs.shape[1])
    doubt = undrawn * (misses.detach() * torch.exp(-proposals.log_errors) + proposals.log_errors).mean(-1)
    choosing = functional.cross_entropy(proposals.scores, winner)
    loss = ((won + LOSERS_SHARE) * costs + 0.03 * won * doubt).sum(1).mean() + 0.1 * choosing

    with torch.no_grad():
        chosen = functional.one_hot(proposals.scores.argmax(1), costs.shape[1]) * undrawn
        figures = {"miss": misses.mean(-1), "width_miss": width_misses}
        return loss, {name: (values * chosen).sum() / chosen.sum().clamp(min=1) for name, values in figures.items()}
