"""The pen's window: turned to its heading, scaled to its line, and sharpest near the nib.

A pose is x, y, the heading as a unit vector, and the line width that the pen expects. Inside the window, lengths are
in cells and the heading is +x.
"""

import math

import numpy as np

from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm, project

POSE_SIZE = 5
_INK_STEPS = np.arange(24) - 11.5
INK_AHEAD = 4 + 0.85 * _INK_STEPS + 0.002 * _INK_STEPS**3
INK_ASIDE = 0.8 * _INK_STEPS + 0.0028 * _INK_STEPS**3
INK_VALUES = len(INK_AHEAD) * len(INK_ASIDE)

# The canvas shows drawn centre lines as cones, which a coarse grid locates exactly.
CANVAS_SIDE, CANVAS_SPACING, CANVAS_BACK, CANVAS_CONE = 14, 1.6, 6.4, 2.2
CANVAS_VALUES = CANVAS_SIDE**2
CANVAS_REACH = 20.0  # cells from the nib within which a drawn line can show

VIEW_SIZE = INK_VALUES + CANVAS_VALUES + 2


@kernel
def cell_size(line_width: float) -> float:
    """Pixels in a cell. Thick lines are shown a little thicker, so that their windows keep more detail."""
    return 0.55 + 0.25 * line_width


@kernel
def to_window(pose: np.ndarray, x: float, y: float) -> tuple[float, float]:
    dx, dy, cell = x - pose[0], y - pose[1], cell_size(pose[4])
    return (dx * pose[2] + dy * pose[3]) / cell, (dy * pose[2] - dx * pose[3]) / cell


@kernel
def to_picture(pose: np.ndarray, ahead: float, aside: float) -> tuple[float, float]:
    cell = cell_size(pose[4])
    return pose[0] + cell * (ahead * pose[2] - aside * pose[3]), pose[1] + cell * (ahead * pose[3] + aside * pose[2])


@kernel
def _neighbours(position: float, last: int) -> tuple[np.uint32, np.uint32, float, float]:
    """The two pixels of a linear sample along one axis, and their shares. Outside the picture is paper."""
    low = math.floor(position - 0.5)
    share = position - 0.5 - low
    first, second = min(max(low, 0), last), min(max(low + 1, 0), last)
    return np.uint32(first), np.uint32(second), (1 - share) * (first == low), share * (second == low + 1)


@kernel
def look(ink: np.ndarray, pose: np.ndarray, landing: bool, view: np.ndarray) -> None:
    """Fill `view` with the 8-bit ink under the window, and a blank canvas."""
    cell = cell_size(pose[4])
    taps = min(int(cell / 1.8) + 1, 3)  # for each axis: a wide window must not step over a hairline
    last_row, last_column = ink.shape[0] - 1, ink.shape[1] - 1
    view[:] = 0
    for tap in range(taps * taps):
        shift_ahead, shift_aside = (tap // taps + 0.5) / taps - 0.5, (tap % taps + 0.5) / taps - 0.5
        side_x, side_y = -cell * pose[3], cell * pose[2]
        for i in range(len(INK_AHEAD)):
            x, y = to_picture(pose, INK_AHEAD[i] + shift_ahead, shift_aside)
            for j in range(len(INK_ASIDE)):
                left, right, left_share, right_share = _neighbours(x + side_x * INK_ASIDE[j], last_column)
                top, bottom, top_share, bottom_share = _neighbours(y + side_y * INK_ASIDE[j], last_row)
                upper = left_share * ink[top, left] + right_share * ink[top, right]
                lower = left_share * ink[bottom, left] + right_share * ink[bottom, right]
                view[i * len(INK_ASIDE) + j] += top_share * upper + bottom_share * lower
    for i in range(INK_VALUES):
        view[i] /= 255 * taps * taps
    view[-2] = 2.0 * landing
    view[-1] = 2.0 * math.log(min(cell, 5.0) / 1.3)


@kernel
def show_drawn(pose: np.ndarray, ax: float, ay: float, bx: float, by: float, view: np.ndarray) -> None:
    """Put one drawn segment on the view's canvas."""
    reach = CANVAS_REACH * cell_size(pose[4]) + abs(bx - ax) + abs(by - ay)
    if abs(ax - pose[0]) > reach or abs(ay - pose[1]) > reach:
        return
    (au, av), (bu, bv) = to_window(pose, ax, ay), to_window(pose, bx, by)
    middle, cone = (CANVAS_SIDE - 1) / 2, CANVAS_CONE / CANVAS_SPACING
    au, bu = (au + CANVAS_BACK) / CANVAS_SPACING, (bu + CANVAS_BACK) / CANVAS_SPACING
    av, bv = av / CANVAS_SPACING + middle, bv / CANVAS_SPACING + middle
    for i in range(max(math.ceil(min(au, bu) - cone), 0), min(math.ceil(max(au, bu) + cone), CANVAS_SIDE)):
        for j in range(max(math.ceil(min(av, bv) - cone), 0), min(math.ceil(max(av, bv) + cone), CANVAS_SIDE)):
            _, du, dv = project(float(i), float(j), au, av, bu, bv)
            index = INK_VALUES + i * CANVAS_SIDE + j
            view[index] = max(view[index], 1 - norm(du, dv) / cone)
