"""Where to put a pen down: on ink that no drawn line accounts for, with a first guess of its line."""

import math

import numpy as np

from sketchpipe.inference.canvas import RIM
from sketchpipe.strokes.compiled import kernel

FAINTEST = 56  # of 255: ink below this starts no stroke
FAINTEST_ON_RIM = 170  # beside a drawn line, weaker ink is only that line's soft edge
RAYS = 8
PASSES = 5


def find_seeds(wanted: np.ndarray) -> np.ndarray:
    """Every wanted pixel's flat index, in a shuffled order that is always the same."""
    seeds = np.flatnonzero(wanted).astype(np.int32)
    np.random.default_rng(0).shuffle(seeds)
    return seeds


@kernel
def is_unclaimed(tone: int, claim: int) -> bool:
    return claim == 0 or (claim > RIM and tone >= FAINTEST_ON_RIM)


@kernel
def guess_pose(ink: np.ndarray, claimed: np.ndarray, row: int, column: int, pose: np.ndarray) -> None:
    """Cast rays through the unclaimed ink. The shortest chord crosses the line, and the longest runs along it."""
    height, width = ink.shape
    level = 0.5 * ink[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].max()
    x, y = column + 0.5, row + 0.5
    shortest, limit = 0.0, 8.0
    for step in range(PASSES):  # each starts nearer the middle, where chords are true
        shortest, longest, next_x, next_y = np.inf, -1.0, x, y
        inward_x = inward_y = 0.0
        for ray in range(RAYS):
            dx, dy = math.cos(ray * math.pi / RAYS), math.sin(ray * math.pi / RAYS)
            chord = shift = 0.0
            for way in (-1.0, 1.0):
                reach = 0.5
                while reach < limit:
                    i, j = math.floor(y + way * reach * dy), math.floor(x + way * reach * dx)
                    if not (0 <= i < height and 0 <= j < width) or ink[i, j] < level or 0 < claimed[i, j] < RIM:
                        break
                    reach += 0.5
                chord, shift = chord + reach - 0.25, shift + way * reach / 2
            inward_x, inward_y = inward_x + 2 * shift * dx / RAYS, inward_y + 2 * shift * dy / RAYS
            if chord < shortest:
                shortest, next_x, next_y = chord, x + shift * dx, y + shift * dy
            if chord > longest:
                longest, pose[2], pose[3] = chord, dx, dy
        # From a line's edge the shortest chord only grazes it, so the first passes go by all the rays.
        x, y = (x + inward_x / 2, y + inward_y / 2) if step < 2 else (next_x, next_y)
        limit = 2 * shortest + 8
    pose[0], pose[1] = x, y
    pose[4] = max(shortest + 0.3, 1.0, claimed[row, column] % RIM - 0.5)
