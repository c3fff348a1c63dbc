"""An order and direction for the strokes that keeps the pen's travel in the air short."""

from collections.abc import Sequence

import numpy as np

from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm

WINDOW = 400  # strokes: improvements are sought this far along the tour, so time stays linear
MOST_STARTS = 6
MOST_PASSES = 30
LONGEST_MOVE = 3  # strokes moved together


def short_tour(runs: Sequence[np.ndarray]) -> list[tuple[int, bool]]:
    """Each run's index, and whether to draw it backwards."""
    ends = np.array([run[tip, :2] for run in runs for tip in (0, -1)])
    by_x = np.argsort(ends[:, 0], kind="stable")
    best, least, start = np.zeros(0, np.int64), np.inf, int(ends.sum(1).argmin())
    # Where a tour starts matters, and an improved one suggests a better start. Plotter programs sort from there too.
    for _ in range(MOST_STARTS if len(runs) <= WINDOW else 1):
        tour = _nearest_first(ends, by_x, start)
        for _ in range(MOST_PASSES):
            if not _improve(ends, tour):
                break
        travel = np.linalg.norm(ends[tour[1:]] - ends[tour[:-1] ^ 1], axis=1).sum()
        if travel >= least:
            break
        best, least, start = tour, travel, int(tour[0])
    return [(end // 2, bool(end % 2)) for end in best.tolist()]


@kernel
def _gap(ends: np.ndarray, a: int, b: int) -> float:
    """-1 stands for before the first stroke or after the last, which costs nothing."""
    return norm(ends[a, 0] - ends[b, 0], ends[a, 1] - ends[b, 1]) * (a >= 0) * (b >= 0)


@kernel
def _nearest_first(ends: np.ndarray, by_x: np.ndarray, start: int) -> np.ndarray:
    """A tour lists the end at which each stroke is entered; it is left at `end ^ 1`."""
    place = np.empty(len(ends), np.int64)
    for i in range(len(ends)):
        place[by_x[i]] = i
    tour, used = np.empty(len(ends) // 2, np.int64), np.zeros(len(ends) // 2, np.bool_)
    for stop in range(len(tour)):
        tour[stop], used[start // 2] = start, True
        here, nearest = start ^ 1, np.inf
        for way in (-1, 1):
            i = place[here] + way
            while 0 <= i < len(ends) and abs(ends[by_x[i], 0] - ends[here, 0]) < nearest:
                if not used[by_x[i] // 2] and _gap(ends, here, by_x[i]) < nearest:
                    start, nearest = by_x[i], _gap(ends, here, by_x[i])
                i += way
    return tour


@kernel
def _reverse(tour: np.ndarray, first: int, last: int) -> None:
    for i in range((last - first) // 2 + 1):
        tour[first + i], tour[last - i] = tour[last - i] ^ 1, tour[first + i] ^ 1


@kernel
def _improve(ends: np.ndarray, tour: np.ndarray) -> bool:
    """One pass of reversing a stretch (2-opt) and of moving a few strokes to later in the tour (Or-opt). The tour is
    then turned round, so that the next pass moves them the other way."""
    improved, count = False, len(tour)
    for _ in range(2):
        for i in range(count):
            before = tour[i - 1] ^ 1 if i else -1
            for j in range(i, min(i + WINDOW, count)):
                leaving, after = tour[j] ^ 1, tour[j + 1] if j + 1 < count else -1
                old = _gap(ends, before, tour[i]) + _gap(ends, leaving, after)
                if _gap(ends, before, leaving) + _gap(ends, tour[i], after) < old - 1e-6:
                    _reverse(tour, i, j)
                    improved = True
                    continue
                for last in range(i, min(i + LONGEST_MOVE, j)):
                    saved = old + _gap(ends, tour[last] ^ 1, tour[last + 1]) - _gap(ends, before, tour[last + 1])
                    forwards = _gap(ends, leaving, tour[i]) + _gap(ends, tour[last] ^ 1, after)
                    backwards = _gap(ends, leaving, tour[last] ^ 1) + _gap(ends, tour[i], after)
                    if min(forwards, backwards) < saved - 1e-6:
                        if forwards < backwards:
                            _reverse(tour, i, last)
                        _reverse(tour, last + 1, j)
                        _reverse(tour, i, j)
                        improved = True
                        break
        _reverse(tour, 0, count - 1)
    return improved
