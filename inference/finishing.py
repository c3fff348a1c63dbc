"""From a tracer's raw runs to the strokes that a person would have drawn."""

from collections.abc import Callable, Sequence

import numpy as np

from sketchpipe.inference.corners import split_at_corners, untangle
from sketchpipe.inference.curves import compress
from sketchpipe.inference.fitting import Fit, fit_to_ink, roughness
from sketchpipe.inference.ink import Ink
from sketchpipe.inference.joining import join
from sketchpipe.inference.junctions import meet_at_junctions
from sketchpipe.inference.overlaps import remove_overlaps
from sketchpipe.strokes.geometry import is_closed, length
from sketchpipe.strokes.stroke import Stroke

# From 8-bit ink, the runs drawn so far and a mask of the pixels that they missed, to more runs.
Tracer = Callable[[np.ndarray, Sequence[np.ndarray], np.ndarray | None], list[np.ndarray]]

TOLERANCE = 0.02  # px, root mean square, between a fitted run and its curves in a noiseless picture
MISSED = 0.3  # of full ink, above the noise
REAL_INK_NOISE = 0.22  # the least that ink on grainy paper counts as having: a lens smooths it, but it is no steadier
STAIRS_NOISE = 0.22  # the same for a picture with no grey, which a nearly level line can fit only by wobbling
DOT_LENGTH = 0.1  # px: plotter programs drop a path of no length


def finish(runs: Sequence[np.ndarray], tracer: Tracer, ink: Ink, detail: float) -> list[Stroke]:
    """Join the runs and fit them to the ink, trace what the fit shows to be missing, and compress all into curves."""
    first = _join_and_fit(runs, ink, iterations=2)
    if not first:
        return []
    missed = first.unexplained > 255 * (MISSED + 1.5 * first.usual_noise)
    runs = first.runs + (tracer(ink.amount, first.runs, missed) if missed.any() else [])
    runs = remove_overlaps(runs, roughness(first.usual_noise))
    del first, missed
    fit = _join_and_fit([part for run in runs for part in split_at_corners(run)], ink, iterations=3)
    if not fit:
        return []
    runs = [_as_dot_if_tiny(run) for run in meet_at_junctions(fit.runs)]
    least = STAIRS_NOISE if ink.two_tone else np.average(fit.noise, weights=[len(run) for run in runs])
    noise = np.array([roughness(max(own, least)) for own in fit.noise]) + ink.grain
    coarseness = np.maximum([run[:, 2].mean() / 5 for run in runs], 1) ** 0.7  # thick lines are placed less exactly
    return [
        Stroke(*compress(run, tolerance)) for run, tolerance in zip(runs, (TOLERANCE + noise) * coarseness / detail)
    ]


def _join_and_fit(runs: Sequence[np.ndarray], ink: Ink, iterations: int) -> Fit | None:
    if not runs:
        return None
    joined = [run[untangle(run, is_closed(run))] for run in join(runs, ink.amount)]
    fit = fit_to_ink(joined, ink.amount, iterations, REAL_INK_NOISE if ink.grain else 0.0)
    return fit if fit.runs else None


def _as_dot_if_tiny(run: np.ndarray) -> np.ndarray:
    if length(run) > max(0.25 * run[:, 2].mean(), DOT_LENGTH):
        return run
    return run.mean(0) + np.array([[-DOT_LENGTH / 2, 0, 0], [DOT_LENGTH / 2, 0, 0]])
