"""From a tracer's raw runs to the strokes that a person would have drawn."""

from collections.abc import Sequence

import numpy as np

from sketchpipe.inference.curves import compress
from sketchpipe.inference.fitting import fit_to_ink
from sketchpipe.inference.joining import join
from sketchpipe.inference.junctions import meet_at_junctions
from sketchpipe.inference.overlaps import remove_overlaps
from sketchpipe.strokes.stroke import Stroke
from sketchpipe.strokes.geometry import length

TOLERANCE = 0.03  # px, root mean square, between a fitted run and its curves in a noiseless picture
NOISE_TOLERANCE = 1.0  # px more for each unit of the fit's noise
CLEAN_NOISE = 0.09  # what rasterisers differ by
DOT_LENGTH = 0.1  # px: plotter programs drop a path of no length


def finish(runs: Sequence[np.ndarray], ink: np.ndarray, detail: float) -> list[Stroke]:
    """Join the runs, fit them to the ink, drop those that add nothing, and compress the rest into curves."""
    if not runs:
        return []
    rough = fit_to_ink(join(runs, ink), ink, iterations=2)
    fit = fit_to_ink(join(remove_overlaps(rough.runs), ink), ink, iterations=3) if rough.runs else rough
    if not fit.runs:
        return []
    fitted = [_as_dot_if_tiny(run) for run in meet_at_junctions(fit.runs)]
    tolerance = (TOLERANCE + NOISE_TOLERANCE * max(fit.noise - CLEAN_NOISE, 0)) / detail
    tolerances = [tolerance * max(1, run[:, 2].mean() / 5) ** 0.7 for run in fitted]
    return [Stroke(run, curves) for run, curves in compress(fitted, tolerances)]


def _as_dot_if_tiny(run: np.ndarray) -> np.ndarray:
    if length(run) > max(0.25 * run[:, 2].mean(), DOT_LENGTH):
        return run
    return run.mean(0) + np.array([[-DOT_LENGTH / 2, 0, 0], [DOT_LENGTH / 2, 0, 0]])
