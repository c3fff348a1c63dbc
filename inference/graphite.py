"""What the rough U-Net is shown: the darkness of a sketch's marks, whatever its paper, light and pencil."""

import cv2
import numpy as np

from sketchpipe.inference.paper import estimate_paper

PAPER_BLOCK = 3  # px that are averaged before the paper is looked for
WIDEST_MARK = 48  # px
GRAIN_CONTRAST = 9.0  # standard deviations: blank paper is never stretched further than this
LEAST_CONTRAST = 0.05


def find_graphite(pixels: np.ndarray) -> np.ndarray:
    """Float32, about 0 on paper and 1 in the darker lines. `pixels` are dark on light."""
    grey = pixels if pixels.ndim == 2 else cv2.min(cv2.min(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    size = grey.shape[::-1]
    coarse = cv2.resize(grey, [-(-side // PAPER_BLOCK) for side in size], interpolation=cv2.INTER_AREA)
    paper = cv2.resize(cv2.blur(estimate_paper(coarse, WIDEST_MARK // PAPER_BLOCK).astype(np.float32), (3, 3)), size)
    darkness = 1 - grey / np.maximum(paper, 0.3 * paper.max() + 1)
    darkness *= paper > 0.3 * paper.max()  # a table round the page has no marks
    sample = darkness.ravel()[:: darkness.size // 4000 | 1]
    low, level = np.quantile(sample, [0.1, 0.4])
    darkness -= level
    smoothed = cv2.blur(darkness, (2, 2))
    floor = max(GRAIN_CONTRAST * float(level - low), LEAST_CONTRAST)
    marks = smoothed[smoothed > floor / 2]
    return (darkness / max(float(np.quantile(marks, 0.9)) if len(marks) > 20 else 0, floor)).clip(-0.5, 2.5)
