"""Samples for the face task: a portrait, its sketch, and the map of parts that the sketch comes from."""

import io
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from sketchpipe.datasets.face_lines import PARTS, face_lines
from sketchpipe.datasets.pools import stable_hash
from sketchpipe.datasets.shards import Encoded, Order, Sample, encode
from sketchpipe.files.errors import UserError
from sketchpipe.files.pictures import FORMATS, decode_picture, to_rgb
from sketchpipe.strokes.geometry import at_width, pack
from sketchpipe.strokes.raster import rasterise, to_grey

SIZE = 256
LINE_WIDTH = 2.0
JPEG_QUALITY = 97

File = tuple[str, bytes]  # its name and its contents


@dataclass(frozen=True)
class Face:
    """A procedural face is only its identity."""

    identity: str
    photo: File | None = None
    masks: dict[str, File] = field(default_factory=dict)  # by part; "" is a merged map


def make_sample(order: Order) -> Encoded:
    (face,) = order.items
    if face.photo:
        photo, labels = _middle(to_rgb(decode_picture(*face.photo).pixels)), _middle(_merge(face.masks))
    else:
        photo, labels = procedural_face(np.random.default_rng(stable_hash(face.identity)))
    runs = [at_width(line, LINE_WIDTH) for line in face_lines(labels, SIZE)]
    photo = cv2.resize(photo, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    labels = cv2.resize(labels, (SIZE, SIZE), interpolation=cv2.INTER_NEAREST_EXACT)
    sample = Sample(order.key, photo, pack(runs), to_grey(rasterise(runs, (SIZE, SIZE))), labels=labels)
    return encode(sample, SIZE, [face], JPEG_QUALITY)


def _middle(pixels: np.ndarray) -> np.ndarray:
    top, left = (np.array(pixels.shape[:2]) - (side := min(pixels.shape[:2]))) // 2
    return pixels[top : top + side, left : left + side]


def _values(file: File) -> np.ndarray:
    """The first channel's stored values. A palette's indices are the labels."""
    try:
        return np.atleast_3d(np.asarray(Image.open(io.BytesIO(file[1]), formats=FORMATS)))[..., 0]
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise UserError(f"{file[0]} cannot be read ({error}). Download or copy it again.") from error


def _merge(masks: dict[str, File]) -> np.ndarray:
    if "" in masks:
        labels = _values(masks[""])
        if labels.max() >= len(PARTS):
            raise UserError(
                f"{masks[''][0]} holds {labels.max()}. A label map holds CelebAMask-HQ's 0 to {len(PARTS) - 1}."
            )
        return labels.astype(np.uint8)
    painted = [(PARTS.index(part), _values(masks[part]) != 0) for part in PARTS if part in masks]
    if len({mask.shape for _, mask in painted}) > 1:
        raise UserError(f"The masks beside {next(iter(masks.values()))[0]} differ in size.")
    return np.max([mask * np.uint8(label) for label, mask in painted], 0)  # later parts go over earlier ones


def procedural_face(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A cartoon of ellipses, placed as CelebA-HQ aligns its faces, and its labels."""
    labels, skin = np.zeros((SIZE, SIZE), np.uint8), np.array([235, 190, 160]) * rng.uniform(0.5, 1.05)
    hair, lips = rng.uniform(10, 130) * np.array([1, 0.75, 0.5]), skin * [0.9, 0.5, 0.55]
    photo = np.full((SIZE, SIZE, 3), rng.uniform(60, 250, 3), np.float32)
    ellipses = [
        ("hair", 128, 110, 92, 100, hair),
        ("cloth", 128, 285, 120, 50, rng.uniform(0, 255, 3)),
        ("neck", 128, 220, 40, 40, 0.8 * skin),
        ("skin", 128, 138, 66, 88, skin),
        *((f"{side}_brow", x, 103, 18, 4, hair) for side, x in (("r", 96), ("l", 160))),
        *((f"{side}_eye", x, 121, 13, 5, np.full(3, 40)) for side, x in (("r", 96), ("l", 160))),
        ("nose", 128, 143, 15, 25, 0.88 * skin),
        ("u_lip", 128, 185, 26, 6, lips),
        ("l_lip", 128, 194, 23, 6, 1.15 * lips),
    ]
    shift = rng.normal(0, 3, 2)
    for part, x, y, across, down, colour in ellipses:
        box = (
            (np.array([x, y]) + shift + rng.normal(0, 1, 2)).tolist(),
            (rng.uniform(1.8, 2.2, 2) * (across, down)).tolist(),
            rng.normal(0, 3),
        )
        cv2.ellipse(labels, box, (PARTS.index(part),), -1)
        cv2.ellipse(photo, box, colour.tolist(), -1)
    return cv2.convertScaleAbs(cv2.GaussianBlur(photo, (0, 0), 0.8) + rng.normal(0, 3, photo.shape)), labels
