"""The published way to draw: rounds of steps, each ended by a run of lifts, with a jump between them."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from sketchpipe.models.paper_pen import PaperPen, Scene
from sketchpipe.models.paper_window import advance, pasting, resample
from sketchpipe.models.renderers import render_exactly
from sketchpipe.strokes.moves import FIRST_WINDOW, Moves

COVERED, FORGIVEN_PIXELS = 0.95, 5
STUCK_CHECKS = 3
FRUITLESS_ROUNDS = 10  # in a row, which end a drawing. Only a pen with more than the published ten can reach this
JUMP_SHARES, JUMP_TRIES = (0.15, 0.45), 20


class Schedule(NamedTuple):
    rounds: int
    steps: int
    lifts: int  # in a row, which end a round


SCHEDULES = {"clean": Schedule(10, 500, 12), "rough": Schedule(10, 128, 12), "face": Schedule(1, 100, 100)}


def _sees_ink(inked: np.ndarray, window: float) -> np.ndarray:
    return cv2.boxFilter(inked.view(np.uint8), cv2.CV_32S, (int(window),) * 2, normalize=False) > 0


def start_on_ink(inked: np.ndarray, window: float, rng: np.random.Generator) -> np.ndarray:
    """A row and column, uniform among those whose window holds ink."""
    places = np.flatnonzero(_sees_ink(inked, window) if inked.any() else ~inked)
    return np.array(divmod(places[rng.integers(len(places))], inked.shape[1]))


@torch.inference_mode()
def draw_in_rounds(pen: PaperPen, task: str, memory_steps: int, ink: np.ndarray) -> Moves:
    """`ink` is square, (colours, side, side), from 0 for white to 1. The memory is cleared every `memory_steps`."""
    side, inked, rng = ink.shape[-1], ink.max(0) > 0, np.random.default_rng(0)
    scene = pen.survey(torch.tensor(ink[None], dtype=torch.float32), torch.tensor([[float(side)]]))
    canvas, window, schedule = torch.zeros(1, 1, side, side), pen.shape.first_window, SCHEDULES[task]
    if window < FIRST_WINDOW and schedule.rounds > 1:  # smaller cells get the same steps in more, shorter rounds
        most = int(np.clip(3 * (side / window) ** 2, schedule.rounds, schedule.rounds * (FIRST_WINDOW / window) ** 2))
        schedule = schedule._replace(rounds=most, steps=max(round(schedule.steps * (window / FIRST_WINDOW) ** 2), 40))
    if task == "clean":
        jumps = _to_undrawn_cells(inked, canvas[0, 0].numpy(), int(window), rng)
    else:
        jumps = _at_random(inked, window, rng)
    rounds, cursors = [], []
    for _, cursor in zip(range(schedule.rounds), jumps):
        rounds.append(_draw_round(pen, scene, canvas, cursor, schedule, memory_steps))
        cursors.append(cursor[::-1] / side)
    return Moves(rounds, np.array(cursors), side, window)


def _draw_round(
    pen: PaperPen, scene: Scene, canvas: Tensor, cursor: np.ndarray, schedule: Schedule, memory_steps: int
) -> np.ndarray:
    place, blank = pen.land(scene, torch.tensor(cursor[None], dtype=torch.float32))
    memory, rows, lifts = blank, [], 0
    for step in range(schedule.steps):
        move, memory = pen(scene, canvas, place, memory if step % memory_steps else blank)
        lifted = bool(move.lift > 0.5)
        if not lifted:
            patch = torch.from_numpy(render_exactly(move.stroke(place)[0].numpy(), pen.shape.crop))
            canvas.add_(resample(patch, pasting(place, scene.sizes, canvas.shape[-1], pen.shape.crop))).clamp_(max=1)
        rows.append([float(lifted), *torch.cat(move[1:], 1)[0].tolist()])
        place, *_ = advance(place, move.offset, move.width, move.scale, scene.sizes)
        lifts = lifts + 1 if lifted else 0
        if lifts == schedule.lifts:
            break
    return np.array(rows)


def _to_undrawn_cells(
    inked: np.ndarray, canvas: np.ndarray, cell: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Starting places, until every cell is covered. The caller draws on `canvas` between them."""
    yield start_on_ink(inked, cell, rng)
    edges = np.arange(0, len(inked), cell)

    def in_each_cell(mask: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.add.reduceat(mask, edges, 0, int), edges, 1).ravel()

    totals, last_worst, times_worst = np.maximum(in_each_cell(inked), 1), -1, 0
    left: list[int] = []
    while True:
        missed = in_each_cell(inked & (canvas == 0))
        left.append(int(missed.sum()))
        if (
            len(left) > FRUITLESS_ROUNDS
            and left[-1 - FRUITLESS_ROUNDS] - left[-1] <= FRUITLESS_ROUNDS * FORGIVEN_PIXELS
        ):
            return
        coverage = np.where(missed <= FORGIVEN_PIXELS, 1, 1 - missed / totals)
        if coverage.min() >= COVERED:
            return
        chosen, worst = int(missed.argmax()), int(coverage.argmin())
        last_worst, times_worst = worst, times_worst + 1 if worst == last_worst else 1
        if times_worst == STUCK_CHECKS:
            chosen, times_worst = worst, 1
        yield (cell * (divmod(chosen, len(edges)) + rng.uniform(0.25, 0.75, 2))).clip(0, len(inked) - 1)


def _at_random(inked: np.ndarray, window: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    cursor, sees_ink, side = start_on_ink(inked, window, rng), _sees_ink(inked, window), len(inked)
    while True:
        yield cursor
        shifts = side * rng.uniform(*JUMP_SHARES, (JUMP_TRIES, 2)) * rng.choice([-1, 1], (JUMP_TRIES, 2))
        tries = (cursor + shifts).clip(0, side - 1)
        cursor = tries[sees_ink[tuple(tries.astype(int).T)].argmax()]
