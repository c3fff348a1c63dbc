"""How dark each run's ink is. A thin grey line looks the same as a thinner black one, and is taken as that."""

import numpy as np

from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm

FLAT_TOPPED = 2.4  # px: from this width on, a line shows its ink's true tone
FULL_TONE = 0.9
PALEST = 0.2
STEP = 0.25  # px
CROSS_SECTIONS = 30


@kernel
def measure_tones(points: np.ndarray, starts: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """Also widens a run that has taken a broad pale line for a thin dark one."""
    tones = np.ones(len(starts) - 1)
    for run in range(len(tones)):
        first, last = starts[run], starts[run + 1] - 1
        peak = mass = width = count = 0.0
        for i in range(first, last, (last - first) // CROSS_SECTIONS + 1):
            dx, dy = points[i + 1, 0] - points[i, 0], points[i + 1, 1] - points[i, 1]
            size, centre = norm(dx, dy) + 1e-9, _tone_at(ink, points[i, 0], points[i, 1])
            for way in (-STEP / size, STEP / size):
                for step in range(int((points[i, 2] + 3) / STEP)):
                    tone = _tone_at(ink, points[i, 0] - (step + 0.5) * way * dy, points[i, 1] + (step + 0.5) * way * dx)
                    if tone == 0:
                        break
                    mass += STEP * min(tone, centre)
            peak, width, count = peak + centre, width + points[i, 2], count + 1
        if peak < FULL_TONE * count:
            if count > 5 and peak < 0.6 * count and mass > max(FLAT_TOPPED, 1.7 * width / count) * peak > 0:
                for i in range(first, last + 1):
                    points[i, 2] *= mass / peak * count / width
                width = mass / peak * count
            if width > FLAT_TOPPED * count:
                tones[run] = max(peak / count, PALEST)
    return tones


@kernel
def _tone_at(ink: np.ndarray, x: float, y: float) -> float:
    return float(ink[min(max(int(y), 0), ink.shape[0] - 1), min(max(int(x), 0), ink.shape[1] - 1)]) / 255
