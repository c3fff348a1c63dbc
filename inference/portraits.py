"""A photo to strokes: find each face, crop it as the training portraits are, and draw it."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from skimage.data import lbp_frontal_face_cascade_filename
from skimage.feature import Cascade

from sketchpipe.files.pictures import Picture, to_rgb
from sketchpipe.inference.finishing import Tracer
from sketchpipe.inference.inking import ink_strokes
from sketchpipe.inference.unet_runs import run_whole
from sketchpipe.inference.vectorise import in_plotting_order, on_page
from sketchpipe.models.unet import UNet
from sketchpipe.strokes.drawing import Drawing

SIZE, FACE_INPUTS = 256, 5
NOSE, GLASSES, LEFT_EYE, RIGHT_EYE, MOUTH = 2, 3, 4, 5, (10, 11, 12)  # CelebAMask-HQ's labels
SEARCH_SIDE, SMALLEST_FACE = 800, 24  # px
CROP_OVER_BOX = 1.5
WELL_PLACED = 0.13  # of the crop's side: a crop that is off by less is kept
MOST_CANDIDATES = 100


class Crop(NamedTuple):
    """A square in the photo. Points are complex numbers, x + iy."""

    centre: complex
    side: complex  # its top edge, from left to right

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        return self.centre + self.side * (points / SIZE - (0.5 + 0.5j))

    def matrix(self) -> np.ndarray:
        corner, unit = self.to_photo(np.array(0)), self.side / SIZE
        return np.array([[unit.real, -unit.imag, corner.real], [unit.imag, unit.real, corner.imag]])


class Sighting(NamedTuple):
    crop: Crop
    belief: np.ndarray
    aligned: Crop | None  # where its eyes and mouth say that the crop should be; None if it shows no face

    @property
    def well_placed(self) -> bool:
        crop, aligned = self.crop, self.aligned
        off = max(abs(aligned.centre - crop.centre), abs(aligned.side - crop.side) / 1.5) if aligned else np.inf
        return bool(off < WELL_PLACED * abs(crop.side))


def face_planes(portrait: np.ndarray) -> np.ndarray:
    """Red, green and blue at a usual brightness and contrast, and each pixel's place in the crop."""
    size = len(portrait)
    means, deviations = cv2.meanStdDev(portrait[size // 8 : -size // 8, size // 8 : -size // 8])
    planes = np.empty((size, size, FACE_INPUTS), np.float32)
    planes[..., :3] = (portrait - np.float32(means.mean())) / np.float32(deviations.mean() + 4)
    planes[..., 3], planes[..., 4] = np.linspace(-1, 1, size), np.linspace(-1, 1, size)[:, None]
    return planes.transpose(2, 0, 1)


def draw_faces(picture: Picture, network: UNet, tracer: Tracer, detail: float, finishing: bool) -> Drawing:
    photo, strokes = to_rgb(picture.pixels), []
    faces = _find_faces(photo, network)
    for face in faces:
        # Each crop keeps what lies in the photo, and nearer to its own face than to another.
        places = face.crop.to_photo(np.add.outer(1j * (np.arange(SIZE) + 0.5), np.arange(SIZE) + 0.5))
        nearness = [np.abs(places - other.crop.centre) / abs(other.crop.side) for other in (face, *faces)]
        inside = (places.real > 0) & (places.real < photo.shape[1]) & (places.imag > 0) & (places.imag < len(photo))
        belief = face.belief * (inside & (nearness[0] <= np.min(nearness, 0)))
        strokes += [stroke.mapped(face.crop.matrix()) for stroke in ink_strokes(belief, tracer, detail, finishing)]
    return on_page(in_plotting_order(strokes) if finishing else strokes, picture)


def _find_faces(photo: np.ndarray, network: UNet) -> list[Sighting]:
    """The detector proposes, and the U-Net must then see a face there. A portrait needs no detector."""
    height, width = photo.shape[:2]
    whole = _look(photo, Crop(complex(width, height) / 2, min(width, height)), network)
    if whole.well_placed and max(width, height) < 1.1 * min(width, height):
        return [whole]
    faces: list[Sighting] = []
    for crop in [*_detect(photo), *([whole.aligned] if whole.aligned else [])]:
        if any(abs(crop.centre - face.crop.centre) < 0.25 * abs(face.crop.side) for face in faces):
            continue
        first = _look(photo, crop, network)
        if first.aligned and (second := _look(photo, first.aligned, network)).well_placed:
            faces.append(second)
    return faces or ([whole] if whole.aligned else [])


@cache
def _detector() -> Cascade:
    return Cascade(lbp_frontal_face_cascade_filename())


def _detect(photo: np.ndarray) -> Iterator[Crop]:
    """Largest first."""
    scale = min(SEARCH_SIDE / max(photo.shape), 1)
    if min(photo.shape[:2]) * scale <= SMALLEST_FACE:
        return
    grey = cv2.cvtColor(cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)
    boxes = _detector().detect_multi_scale(grey, 1.15, 1.5, (SMALLEST_FACE,) * 2, (min(grey.shape),) * 2, 3)
    for box in sorted(boxes, key=lambda box: -box["width"])[:MOST_CANDIDATES]:
        centre = complex(box["c"] + box["width"] / 2, box["r"] + 0.45 * box["height"])
        yield Crop(centre / scale, CROP_OVER_BOX * box["width"] / scale)


def _look(photo: np.ndarray, crop: Crop, network: UNet) -> Sighting:
    fineness = int(np.clip(np.ceil(abs(crop.side) / SIZE), 1, 12))  # a large crop is sampled finely, then averaged
    matrix = crop.matrix() / [fineness, fineness, 1]
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5  # OpenCV's pixel centres are whole numbers
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(photo, matrix, (SIZE * fineness,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    belief, labels = run_whole(network, face_planes(cv2.resize(fine, (SIZE, SIZE), interpolation=cv2.INTER_AREA)))
    return Sighting(crop, belief[0], None if labels is None else _align(crop, labels))


def _align(crop: Crop, labels: np.ndarray) -> Crop | None:
    """CelebA-HQ's rule (Karras et al. 2018), from the eyes and the mouth."""

    def centre_of(parts: int | tuple[int, ...], least: int) -> complex | None:
        rows, columns = np.nonzero(np.isin(labels, parts))
        return (
            complex(crop.to_photo(2 * np.array(np.median(columns) + 1j * np.median(rows)) + 1 + 1j))
            if len(rows) >= least
            else None
        )

    left, right, mouth = centre_of(LEFT_EYE, 5), centre_of(RIGHT_EYE, 5), centre_of(MOUTH, 25)
    eyes = (left + right) / 2 if left and right else centre_of(GLASSES, 100) or left or right
    if not (eyes and mouth and centre_of(NOSE, 60)):
        return None
    down = mouth - eyes
    if left and right:
        across = left - right - 1j * down
        return Crop(eyes + 0.1 * down, across / abs(across) * max(4 * abs(left - right), 3.6 * abs(down)))
    return Crop(eyes + 0.1 * down, crop.side / abs(crop.side) * 3.7 * abs(down))
