"""From graphite's density to a picture: paper, light and a camera."""

import cv2
import numpy as np
from numpy.random import Generator

from sketchpipe.datasets.pencil import grain
from sketchpipe.datasets.shapes import log_uniform
from sketchpipe.datasets.variation import smooth_noise

TEXTURE_SHARE, NOISE_SHARE, SHADOW_SHARE = 0.20, 0.15, 0.20  # as Mo et al. have them


def photographed(rng: Generator, density: np.ndarray, textured: bool) -> np.ndarray:
    """8-bit RGB. Some lines are very faint, and some are in coloured pencil."""
    size = len(density)
    contrast = log_uniform(rng, 0.12, 0.5) if rng.random() < 0.15 else rng.uniform(0.6, 1)
    darkness, light = contrast * (1 - np.exp(-density)), np.ones_like(density)
    if textured:
        strength = log_uniform(rng, 0.004, 0.05) * min(1.5 * contrast * (0.3 + float(darkness.max()) / contrast), 1)
        light += strength * (grain(rng, size) + rng.uniform(0, 0.7) * smooth_noise(rng, size, rng.uniform(4, 30)))
        light *= rng.uniform(0.72, 1) - rng.uniform(0, 0.07) * smooth_noise(rng, size, rng.uniform(90, 400))
        for _ in range(rng.integers(0, 12) if rng.random() < 0.25 else 0):  # specks of dirt
            speck = rng.integers(size, size=2).tolist()
            cv2.circle(darkness, speck, int(rng.random() < 0.15), contrast * rng.uniform(0.15, 0.7), -1)
    tint = 1 - np.array([0.03, 0.08, 0.22]) * rng.random(3) * (textured and rng.random() < 0.6)
    absorbed = rng.uniform(0.3, 1, 3) if rng.random() < 0.12 else np.ones(3)
    planes = [
        light * (255 * float(own)) * (1 - darkness * float(taken))
        for own, taken in zip(tint, absorbed / absorbed.max())
    ]
    picture = cv2.merge(planes)
    if rng.random() < 0.5:
        picture = cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.3, 1.0))
    return cv2.convertScaleAbs(picture.clip(0))


def with_published_effects(rng: Generator, density: np.ndarray) -> np.ndarray:
    """Texture, noise and shadow, independently and in that order."""
    size, picture = len(density), np.repeat(np.exp(-density)[..., None], 3, 2)
    if rng.random() < TEXTURE_SHARE:
        fibres = 0.9 + 0.03 * grain(rng, size) + 0.02 * smooth_noise(rng, size, 12)
        paper, blend = fibres.clip(0, 1)[..., None] * [1, 0.96, 0.88], rng.uniform(1, 2, picture.shape)
        picture = picture * (paper + blend - 1) / blend
    if rng.random() < NOISE_SHARE:
        picture = (picture + rng.uniform(-25, 25, picture.shape) / 255).clip(0, 1)
    if rng.random() < SHADOW_SHARE:
        picture = picture * _shade(rng, size)[..., None]
    return cv2.convertScaleAbs(picture, alpha=255)


def _shade(rng: Generator, size: int) -> np.ndarray:
    """An off-centre 1024 px crop of a map whose white middle, 512 px across, fades over the next 512 px."""
    centres = rng.uniform(128, 512, 2) * rng.choice([-1, 1], 2)
    down, across = (((np.abs(centre + np.linspace(-512, 512, size)) - 256) / 512).clip(0, 1) for centre in centres)
    return np.asarray(1 - (1 - rng.integers(90, 96) / 100) * np.hypot(down[:, None], across))
