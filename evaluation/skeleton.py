"""The classical tracer: thin the ink to one pixel, and walk from each end or junction to the next."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d
from skimage.morphology import skeletonize

from sketchpipe.models.pen import POINT_SPACING
from sketchpipe.models.window import cell_size
from sketchpipe.strokes.geometry import at_width, length, resample

INKED = 95  # of 255: the same threshold as AutoTrace gets
Pixel = tuple[int, int]


def trace_skeleton(
    ink: np.ndarray, drawn: Sequence[np.ndarray] = (), missed: np.ndarray | None = None
) -> list[np.ndarray]:
    """Runs with measured widths, spaced as the pen's are, so that the same finishing suits both."""
    mask = ink > INKED if missed is None else missed
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    graph = _neighbours({(x, y) for y, x in np.argwhere(skeletonize(mask)).tolist()})
    degrees = {pixel: len(others) for pixel, others in graph.items()}
    runs = []
    for chain in _chains(graph, degrees):
        pixels = np.array(chain)
        width = max(2 * float(np.median(depth[pixels[:, 1], pixels[:, 0]])) - 0.7, 1.0)
        points = pixels + 0.5
        points[1:-1] = uniform_filter1d(points, 3, axis=0)[1:-1]
        tips = sorted([degrees[chain[0]], degrees[chain[-1]]])
        if not (tips[0] == 1 and tips[1] > 2 and length(points) < 0.8 * width):  # thinning leaves such whiskers
            runs.append(at_width(resample(points, POINT_SPACING * cell_size(width)), width))
    return runs


def _neighbours(pixels: set[Pixel]) -> dict[Pixel, list[Pixel]]:
    """A diagonal step counts only where there is no way round it."""
    steps = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
    return {
        (x, y): [
            (x + dx, y + dy)
            for dx, dy in steps
            if (x + dx, y + dy) in pixels and not (dx and dy and ((x + dx, y) in pixels or (x, y + dy) in pixels))
        ]
        for x, y in sorted(pixels)
    }


def _chains(graph: dict[Pixel, list[Pixel]], degrees: dict[Pixel, int]) -> list[list[Pixel]]:
    """Uses up the graph's edges. Loops with no junction come last."""
    chains = [[pixel] for pixel in graph if not degrees[pixel]]
    for start in sorted(graph, key=lambda pixel: degrees[pixel] == 2):
        while graph[start]:
            chain = [start]
            while graph[chain[-1]] and (len(chain) == 1 or degrees[chain[-1]] == 2):
                chain.append(graph[chain[-1]].pop())
                graph[chain[-1]].remove(chain[-2])
            chains.append(chain)
    return chains
