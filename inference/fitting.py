"""Fit runs to the ink: Gauss-Newton steps on the difference between the picture and the runs' exact rendering."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchpipe.inference.banded import Chain, add_term
from sketchpipe.inference.tones import measure_tones
from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import Packed, is_closed, norm, pack, project
from sketchpipe.strokes.raster import coverage, footprint

MARGIN = 1.3  # px beyond a run's edge whose pixels can pull on it
DAMPING = 0.15
STIFFNESS = 0.7
CLEAN_NOISE = 0.09  # of full ink, at a line's edge: what rasterisers differ by
NOISIEST = 0.28  # what a picture with no grey gives
NOISE_SCALE = 0.06  # the noise at which the stiffness has doubled
CORNER_BEND = 0.15  # of the spacing: a larger second difference is taken as meant, and hardly resisted
WIDTH_STIFFNESS = 40.0
THINNEST = 0.2
NEARLY_OPAQUE = 0.999
# A run that explains less than either of these is a duplicate or a spur.
LEAST_OWN_INK = 0.3  # px along its length
LEAST_OWN_SHARE = 0.12  # of its area


class Fit(NamedTuple):
    runs: list[np.ndarray]
    noise: np.ndarray  # for each run, the mean difference left at its edges, as a share of full ink
    usual_noise: float  # the same, over the whole picture
    unexplained: np.ndarray  # the 8-bit ink that is left when theirs is taken away


def roughness(noise: float) -> float:
    """0 for ink from a rasteriser. The rougher real ink is, the less a bulge in a line means a second stroke."""
    return min(max(noise - CLEAN_NOISE, 0), NOISIEST - CLEAN_NOISE)


def fit_to_ink(runs: Sequence[np.ndarray], ink: np.ndarray, iterations: int, least_noise: float = 0.0) -> Fit:
    """Move and widen the runs to match the ink, and drop those that explain none of it."""
    points, starts = pack(runs)
    loops = np.array([is_closed(run) for run in runs], bool)
    firsts, lasts = starts[:-1][loops], starts[1:][loops] - 1
    tones = measure_tones(points, starts, ink)
    pixels, segments, entries = footprint(points, starts, ink.shape[0], ink.shape[1], MARGIN)
    slots, slot_count = _number_pixels(pixels, ink.size)
    noise = np.zeros(len(runs))
    for _ in range(iterations):
        places, widths = Chain(len(points), 3, DAMPING), Chain(len(points), 2, DAMPING, axes=1)
        offsets, clear = _render(points, starts, tones, pixels, segments, entries, slots, slot_count, ink.shape[1])
        noise = _add_ink_terms(
            ink.ravel(), starts, tones, pixels, segments, entries, slots, offsets, clear,
            places.band, places.pull, widths.band, widths.pull,
        )  # fmt: skip
        _add_smoothness(
            points,
            starts,
            STIFFNESS * (1 + (noise / NOISE_SCALE) ** 2),
            places.band,
            places.pull,
            widths.band,
            widths.pull,
        )
        longest_move = 0.5 + 0.1 * points[:, 2:]
        points[:, :2] += places.solve().clip(-longest_move, longest_move)
        points[:, 2:] = np.maximum(points[:, 2:] + widths.solve().clip(-longest_move, longest_move), THINNEST)
        points[firsts] = points[lasts] = (points[firsts] + points[lasts]) / 2
    offsets, clear = _render(points, starts, tones, pixels, segments, entries, slots, slot_count, ink.shape[1])
    usual_noise = max(float(np.average(noise, weights=np.diff(starts))), least_noise)
    needed = _needed(
        roughness(usual_noise),
        ink.ravel(),
        tones,
        pixels,
        entries,
        slots,
        offsets,
        clear,
        np.argsort(np.diff(entries), kind="stable"),
    )
    unexplained = ink.copy()
    unexplained.ravel()[pixels] = (ink.ravel()[pixels] - 255 * (1 - clear[slots])).clip(0)
    return Fit(
        [run for run, keep in zip(Packed(points, starts).runs(), needed) if keep],
        noise[needed],
        usual_noise,
        unexplained,
    )


@kernel
def _number_pixels(pixels: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    """A dense number for each distinct pixel, so that later passes cost only as much as there is ink."""
    numbers, slots, count = np.empty(size, np.int32), np.empty(len(pixels), np.int32), 0
    for pixel in pixels:
        numbers[pixel] = -1
    for entry, pixel in enumerate(pixels):
        if numbers[pixel] < 0:
            numbers[pixel] = count
            count += 1
        slots[entry] = numbers[pixel]
    return slots, count


@kernel
def _render(
    points: np.ndarray,
    starts: np.ndarray,
    tones: np.ndarray,
    pixels: np.ndarray,
    segments: np.ndarray,
    entries: np.ndarray,
    slots: np.ndarray,
    slot_count: int,
    width: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each entry's share along its segment, offset from it and radius; and how much paper each pixel shows."""
    offsets, clear = np.empty((len(pixels), 4), np.float32), np.ones(slot_count, np.float32)
    for run in range(len(tones)):
        for entry in range(entries[run], entries[run + 1]):
            i, y, x = segments[entry], pixels[entry] // width + 0.5, pixels[entry] % width + 0.5
            share, dx, dy = project(x, y, points[i, 0], points[i, 1], points[i + 1, 0], points[i + 1, 1])
            j = i - 1 if share == 0 else i + 1 if share == 1 else i
            if j != i and starts[run] <= j < starts[run + 1] - 1:  # the run has slid along itself
                share, dx, dy = project(x, y, points[j, 0], points[j, 1], points[j + 1, 0], points[j + 1, 1])
                segments[entry] = i = j
            radius = (points[i, 2] + share * (points[i + 1, 2] - points[i, 2])) / 2
            offsets[entry, 0], offsets[entry, 1], offsets[entry, 2], offsets[entry, 3] = share, dx, dy, radius
            clear[slots[entry]] *= 1 - NEARLY_OPAQUE * tones[run] * coverage(norm(dx, dy), radius)
    return offsets, clear


@kernel
def _add_ink_terms(
    ink: np.ndarray,
    starts: np.ndarray,
    tones: np.ndarray,
    pixels: np.ndarray,
    segments: np.ndarray,
    entries: np.ndarray,
    slots: np.ndarray,
    offsets: np.ndarray,
    clear: np.ndarray,
    place_band: np.ndarray,
    place_pull: np.ndarray,
    width_band: np.ndarray,
    width_pull: np.ndarray,
) -> np.ndarray:
    """Pixels on a run's edge pull on it, as far as other runs leave them visible. Returns each run's mean error."""
    noise = np.zeros(len(tones))
    for run in range(len(tones)):
        total = count = 0.0
        is_dot = starts[run + 1] - starts[run] <= 3
        for entry in range(entries[run], entries[run + 1]):
            share, dx, dy, radius = offsets[entry, 0], offsets[entry, 1], offsets[entry, 2], offsets[entry, 3]
            distance = norm(dx, dy) + 1e-9
            covered = coverage(distance, radius)
            if covered == 0:
                continue
            paper, actual = clear[slots[entry]], 1 - ink[pixels[entry]] / 255
            paper_without = paper / (1 - NEARLY_OPAQUE * tones[run] * covered)
            error, gain = actual - paper, tones[run] * paper_without
            if covered >= 1:  # bare paper under the run pushes its edge back, the harder the deeper it lies
                if error < 0.7 * tones[run] or distance < 0.3 * radius:
                    continue
                error += gain * (radius - 0.5 - distance)
            if paper_without < 0.02:
                continue
            both_edges = distance < 0.5 - radius
            rest, i = 1.0 - share, segments[entry]
            spread = gain * (1.0 if both_edges else 0.5)
            if covered < 1 and (0 < share < 1 or is_dot):  # a line's caps and joins may be square
                add_term(width_band, width_pull, i, (spread * rest, spread * share), error, 1.0)
            if not both_edges:
                gx, gy = gain * dx / distance, gain * dy / distance
                add_term(place_band, place_pull, 2 * i, (gx * rest, gy * rest, gx * share, gy * share), error, 1.0)
            total, count = total + min(abs(error), 1.0), count + 1
        noise[run] = total / max(count, 1.0)
    return noise


@kernel
def _add_smoothness(
    points: np.ndarray,
    starts: np.ndarray,
    stiffness: np.ndarray,
    place_band: np.ndarray,
    place_pull: np.ndarray,
    width_band: np.ndarray,
    width_pull: np.ndarray,
) -> None:
    for run in range(len(starts) - 1):
        for i in range(starts[run], starts[run + 1] - 1):
            add_term(width_band, width_pull, i, (-1.0, 1.0), points[i + 1, 2] - points[i, 2], WIDTH_STIFFNESS)
        for i in range(starts[run], starts[run + 1] - 2):
            ux, uy = points[i + 1, 0] - points[i, 0], points[i + 1, 1] - points[i, 1]
            vx, vy = points[i + 2, 0] - points[i + 1, 0], points[i + 2, 1] - points[i + 1, 1]
            before, after = norm(ux, uy) + 1e-3, norm(vx, vy) + 1e-3
            # Divided by the lengths, so that uneven spacing on a straight line is no bend.
            a, b = min((before + after) / (2 * before), 3.0), min((before + after) / (2 * after), 3.0)
            bend_x, bend_y = b * vx - a * ux, b * vy - a * uy
            weight = stiffness[run] / (1 + (norm(bend_x, bend_y) / (CORNER_BEND * (before + after) / 2)) ** 2)
            add_term(place_band, place_pull, 2 * i, (a, 0.0, -a - b, 0.0, b), bend_x, weight)
            add_term(place_band, place_pull, 2 * i + 1, (a, 0.0, -a - b, 0.0, b), bend_y, weight)


@kernel
def _needed(
    rough: float,
    ink: np.ndarray,
    tones: np.ndarray,
    pixels: np.ndarray,
    entries: np.ndarray,
    slots: np.ndarray,
    offsets: np.ndarray,
    clear: np.ndarray,
    smallest_first: np.ndarray,
) -> np.ndarray:
    """Runs are lifted off one at a time, so that of two which hide each other, one stays."""
    needed = np.ones(len(tones), np.bool_)
    least_share, least_ink = LEAST_OWN_SHARE + 2 * rough, LEAST_OWN_INK + 3 * rough
    lifted = np.empty(len(pixels), np.float32)
    for run in smallest_first:
        explained = area = width = 0.0
        for entry in range(entries[run], entries[run + 1]):
            covered = coverage(norm(offsets[entry, 1], offsets[entry, 2]), offsets[entry, 3])
            paper, actual = clear[slots[entry]], 1 - ink[pixels[entry]] / 255
            lifted[entry] = paper / (1 - NEARLY_OPAQUE * tones[run] * covered)
            explained += tones[run] * covered * max(lifted[entry] - actual, 0.0)  # ink that it alone lies on
            area, width = area + covered**2, max(width, 2 * offsets[entry, 3])
        if explained <= tones[run] ** 2 * max(least_share * area, least_ink * max(width * min(width, 2.0), 0.5)):
            needed[run] = False
            for entry in range(entries[run], entries[run + 1]):
                clear[slots[entry]] = lifted[entry]
    return needed
