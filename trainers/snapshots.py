"""Studio pictures made to look like anybody's snapshots."""

import cv2
import numpy as np
from numpy.random import Generator

from sketchpipe.datasets.shapes import log_uniform
from sketchpipe.datasets.variation import smooth_noise
from sketchpipe.models.filters import LUMA


def as_snapshot(rng: Generator, photo: np.ndarray, strength: float = 1.0) -> np.ndarray:
    """Other light, colour and sharpness. Takes and returns square 8-bit RGB."""
    size, saturation = len(photo), 0.0 if rng.random() < 0.12 else np.exp(rng.normal(0, 0.3 * strength))
    mixing = np.exp(rng.normal(0, 0.07 * strength, (3, 1)) * bool(saturation))
    photo = cv2.transform(photo, mixing * (saturation * np.eye(3) + (1 - saturation) * np.array(LUMA)))
    tones = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25 * strength))
    black, white = abs(rng.normal(0, 0.06 * strength)), np.exp(rng.normal(-0.05, 0.15) * strength)
    photo = cv2.LUT(photo, (255 * (black + (white - black) * tones)).clip(0, 255).astype(np.uint8))
    if rng.random() < 0.3:
        light = np.exp(0.2 * strength * smooth_noise(rng, size, rng.uniform(80, 250)))
        photo = cv2.multiply(photo, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.2:
        small = cv2.resize(photo, (round(size / log_uniform(rng, 1.2, 3.5)),) * 2, interpolation=cv2.INTER_AREA)
        small = cv2.add(small, rng.standard_normal(small.shape, np.float32) * rng.uniform(0, 7), dtype=cv2.CV_8U)
        _, content = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))])
        photo = cv2.resize(
            np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR)), (size, size), interpolation=cv2.INTER_CUBIC
        )
    return photo
