"""How far a drawing is from the true strokes."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from sketchpipe.strokes.geometry import at_width, pack, resample
from sketchpipe.strokes.raster import rasterise

INKED = 0.25  # the benchmark counts grey below 0.75 as ink
SAMPLE_SPACING = 0.05  # px: fine enough that the nearest sample stands for the nearest point
QUERY_STRIDE = 10
SAME_LINE = 2.0  # px


def chamfer(result: Sequence[np.ndarray], truth: Sequence[np.ndarray], size: tuple[int, int]) -> float:
    """Both redrawn 1 px wide: the mean of the two mean distances between ink pixels, over the long edge."""
    ours, theirs = (rasterise([at_width(run, 1) for run in runs], size) > INKED for runs in (result, truth))
    return chamfer_of(pixel_distances(ours, theirs), max(size))


def chamfer_of(distances: Sequence[np.ndarray], long_edge: int) -> float:
    return float(np.mean([own.mean() for own in distances]) / long_edge) if distances else 1.0


def pixel_distances(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """From each ink pixel of either mask to the other's nearest. Nothing if either is blank."""
    if not (first.any() and second.any()):
        return []
    return [
        cv2.distanceTransform((~other).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[own].astype(float)
        for own, other in ((first, second), (second, first))
    ]


def centre_line_scores(
    result: Sequence[np.ndarray], truth: Sequence[np.ndarray], size: tuple[int, int]
) -> dict[str, float]:
    """The mean distance between the centre lines, their F-scores, and how well strokes correspond one to one."""
    if not result:
        return {"centre_line_px": float(max(size)), "f_1px": 0.0, "f_2px": 0.0, "stroke_match": 0.0}
    ours, theirs = _samples(result), _samples(truth)
    (stray, our_purity), (missed, their_purity) = _towards(ours, theirs), _towards(theirs, ours)
    return {
        "centre_line_px": float(stray.mean() + missed.mean()) / 2,
        **{f"f_{px}px": harmonic_mean(float(np.mean(stray <= px)), float(np.mean(missed <= px))) for px in (1, 2)},
        "stroke_match": harmonic_mean(our_purity, their_purity),
    }


def _samples(runs: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    points, starts = pack([resample(run[:, :2], SAMPLE_SPACING) for run in runs])
    return points, np.repeat(np.arange(len(runs)), np.diff(starts))


def _towards(own: tuple[np.ndarray, np.ndarray], other: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, float]:
    """Distances to the other drawing, and the share of points on the other stroke that best covers their own."""
    points, strokes = own[0][::QUERY_STRIDE], own[1][::QUERY_STRIDE]
    distances, nearest = KDTree(other[0], balanced_tree=False).query(points)
    shared = np.zeros((own[1][-1] + 1, other[1][-1] + 1))
    np.add.at(shared, (strokes, other[1][nearest]), distances <= SAME_LINE)
    return distances, float(shared.max(1).sum() / len(points))


def harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first and second else 0.0
