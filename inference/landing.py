"""Where to put a pen down: on ink that no drawn line accounts for, with a first guess of its line."""

import math

import numpy as np

from sketchpipe.inference.canvas import RIM
from sketchpipe.strokes.compiled import kernel

FAINTEST = 56  # of 255: ink below this starts no stroke
FAINTEST_ON_RIM = 170  # beside a drawn line, weaker ink is only that line's soft edge
RAYS = 8
LONGEST_RAY = 120  # px


def find_seeds(ink: np.ndarray) -> np.ndarray:
    """Every inked pixel's flat index, in a shuffled order that is always the same."""
    seeds = np.flatnonzero(ink >= FAINTEST).astype(np.int32)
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
    shortest = longest = 0.0
    for _ in range(2):  # the second pass starts from the middle, where chords are true
        shortest, longest, next_x, next_y = np.inf, -1.0, x, y
        for ray in range(RAYS):
            dx, dy = math.cos(ray * math.pi / RAYS), math.sin(ray * math.pi / RAYS)
            chord = shift = 0.0
            for way in (-1.0, 1.0):
                reach = 0.5
                while reach < min(LONGEST_RAY, 4 * shortest + 4):
                    i, j = math.floor(y + way * reach * dy), math.floor(x + way * reach * dx)
                    if not (0 <= i < height and 0 <= j < width) or ink[i, j] < level or 0 < claimed[i, j] < RIM:
                        break
                    reach += 0.5
                chord, shift = chord + reach - 0.25, shift + way * reach / 2
            if chord < shortest:
                shortest, next_x, next_y = chord, x + shift * dx, y + shift * dy
            if chord > longest:
                longest, pose[2], pose[3] = chord, dx, dy
        x, y = next_x, next_y
    pose[0], pose[1] = x, y
    pose[4] = max(shortest + 0.3, 1.0, claimed[row, column] % RIM - 0.5)
