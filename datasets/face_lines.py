"""From a map of a face's parts to its sketch: each boundary once, smooth, and none along the picture's border."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from skimage.measure import find_contours

from sketchpipe.datasets.shapes import Lines
from sketchpipe.strokes.geometry import is_closed, length, resample, spans

# CelebAMask-HQ's labels, in the order in which its masks are painted over one another. Left is the person's.
PARTS = (
    *("background", "skin", "nose", "eye_g", "l_eye", "r_eye", "l_brow", "r_brow", "l_ear", "r_ear"),
    *("mouth", "u_lip", "l_lip", "hair", "hat", "ear_r", "neck_l", "neck", "cloth"),
)
# A boundary belongs to the part that comes first here, which then has a whole outline.
FRONT_TO_BACK = (
    *("l_eye", "r_eye", "eye_g", "l_brow", "r_brow", "u_lip", "l_lip", "mouth", "nose", "skin"),
    *("ear_r", "l_ear", "r_ear", "hat", "hair", "neck_l", "neck", "cloth"),
)
OPEN_NOSE = 0.45  # of its height, from the top
SHORTEST_LINE, SHORTEST_LOOP = 6.0, 14.0  # px
SAME_BOUNDARY = 0.04  # of a blurred mask: about 1.7 px from its edge
BLUR = 1.0


def face_lines(labels: np.ndarray, size: int) -> Lines:
    """Polylines in a picture of `size`. `labels` may be of any resolution."""
    lines: Lines = []
    in_front = np.zeros((size, size), np.float32)
    for part in FRONT_TO_BACK:
        mask = labels == PARTS.index(part)
        if not mask.any():
            continue
        own = cv2.resize(mask.astype(np.float32), (size, size), interpolation=cv2.INTER_AREA)
        together = in_front + cv2.GaussianBlur(own, (0, 0), BLUR)
        rows = np.flatnonzero(mask.any(1)) * size / len(mask)
        top = rows[0] + OPEN_NOSE * (rows[-1] - rows[0]) if part == "nose" else 0
        for contour in find_contours(together, 0.5):
            fresh = (in_front[tuple(contour.round().astype(int).T)] < SAME_BOUNDARY) & (contour[:, 0] >= top)
            inner = ((contour > 1.5) & (contour < size - 2.5)).all(1)
            lines += _pieces(contour[:, ::-1] + 0.5, fresh & inner)
        in_front = together
    return lines


def _pieces(contour: np.ndarray, kept: np.ndarray) -> Lines:
    if is_closed(contour):
        if kept.all():
            loop = gaussian_filter1d(resample(contour, 1)[:-1], 1.2, axis=0, mode="wrap")
            return [np.vstack([loop, loop[:1]])] if length(contour) > SHORTEST_LOOP else []
        contour, kept = np.roll(contour, -kept.argmin(), 0), np.roll(kept, -kept.argmin())
    pieces = [contour[max(start - 1, 0) : end + 1] for start, end in spans(kept)]
    return [
        gaussian_filter1d(resample(piece, 1), 1.5, axis=0, mode="nearest")
        for piece in pieces
        if length(piece) > SHORTEST_LINE
    ]
