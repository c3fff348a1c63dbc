"""What is left of a rough sketch's extra passes after the U-Net: short strokes that only shadow a longer one."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from sketchpipe.strokes.geometry import length, pack, resample
from sketchpipe.strokes.stroke import Stroke

BESIDE, ON = 6.0, 2.0  # px from the longer stroke
PARALLEL = np.cos(np.radians(35))
LONGER = 1.3
SHADOWING_SHARE = 0.85


def drop_leftovers(strokes: Sequence[Stroke]) -> list[Stroke]:
    if len(strokes) < 2:
        return list(strokes)
    tracks = [resample(stroke.run, 1.5) for stroke in strokes]
    points, starts = pack(tracks)
    headings = np.concatenate([np.gradient(track[:, :2], axis=0) for track in tracks])
    headings /= np.linalg.norm(headings, axis=1, keepdims=True) + 1e-9
    lengths, owner = np.array([length(track) for track in tracks]), np.repeat(np.arange(len(tracks)), np.diff(starts))

    pairs = KDTree(points[:, :2]).query_pairs(BESIDE, output_type="ndarray")
    own, other = np.vstack([pairs, pairs[:, ::-1]]).T
    along = np.abs((headings[own] * headings[other]).sum(1)) > PARALLEL
    offsets = points[other, :2] - points[own, :2]
    abreast = np.abs((offsets * headings[other]).sum(1)) < 1.5  # not beyond its end, where a line may go on
    shadows = (along & abreast | (np.linalg.norm(offsets, axis=1) < ON)) & (
        lengths[owner[other]] > LONGER * lengths[owner[own]]
    )
    shares = np.bincount(owner[np.unique(own[shadows])], minlength=len(tracks)) / np.diff(starts)
    return [stroke for stroke, share in zip(strokes, shares) if stroke.closed or share < SHADOWING_SHARE]
