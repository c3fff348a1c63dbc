"""A photo to a sketch: the style's U-Net, its output rule, and the paper that the medium catches on."""

import io
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from sketchpipe.files.atomic import write_result
from sketchpipe.files.errors import UserError
from sketchpipe.files.pictures import Picture, to_rgb
from sketchpipe.files.sheets import png_bytes
from sketchpipe.inference.unet_runs import run_whole
from sketchpipe.models.filters import at_usual_contrast, edge_strength, local_maximum, luma
from sketchpipe.models.store import Weights
from sketchpipe.models.unet import StyleUNet

NATURAL_SIDE = 1024  # px: a photo up to this size is drawn as it is
SAVED_AS = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")
TRACED_GAIN, EDGE_GAIN = 2.8, 4.0
OUTLINE_BLURS, OUTLINE_FLOOR = (0.9, 2.2), 0.013  # px, and a difference that may be noise
HATCHING_ANGLES = (-50, -38)  # degrees


@dataclass(frozen=True)
class Medium:
    """How a U-Net's output becomes a picture."""

    output: str  # grey, traced or colour
    outline: float  # how strongly the photo's dark edges are drawn over the shading
    grain: float  # how unevenly the paper takes a middle tone
    grain_size: float  # px
    hatching: float  # px: the length of the strokes that shading is made of
    darkest: float  # the tone of full pressure


@dataclass(frozen=True, eq=False)
class Sketch:
    pixels: np.ndarray  # 8-bit grey, or RGB
    source: Path | None = None
    dpi: tuple[float, float] | None = None
    signature: str = ""

    def encoded(self, suffix: str = ".png") -> bytes:
        check_format(suffix)
        image, content, name = Image.fromarray(self.pixels), io.BytesIO(), Image.registered_extensions()[suffix.lower()]
        if name == "PNG":
            return png_bytes(image, self.signature, compress_level=1, dpi=self.dpi)
        options: dict[str, Any] = {"dpi": self.dpi} if self.dpi else {}
        image.save(content, name, **options, **({} if name == "TIFF" else {"quality": 92}))
        return content.getvalue()

    def save(self, path: str | Path) -> Path:
        """Write PNG, JPEG, WebP or TIFF, by the extension."""
        write_result(Path(path), self.encoded(Path(path).suffix), self.source)
        return Path(path)

    def _repr_png_(self) -> bytes:
        return self.encoded()


def check_format(suffix: str) -> None:
    if suffix.lower() not in SAVED_AS:
        raise UserError(f"Cannot write {suffix or 'a file with no extension'}. Use one of {', '.join(SAVED_AS)}.")


def apply_output_rule(rule: str, output: Tensor, photo: Tensor) -> Tensor:
    if rule == "traced":  # the output only says which of the photo's dark edges to keep
        depth = local_maximum(luma(photo), 5) - luma(photo)
        return 1 - TRACED_GAIN * depth * luma(output)
    if rule == "colour":
        return output * (1 - EDGE_GAIN * edge_strength(luma(output))).clamp(min=0.25)
    return luma(output)


@lru_cache(maxsize=8)
def prepare_style(weights: Weights) -> tuple[StyleUNet, Medium]:
    with weights.require("style-unet").building():
        return StyleUNet.from_weights(weights), Medium(**weights.notes)


def apply_style(picture: Picture, network: StyleUNet, medium: Medium) -> Sketch:
    """The U-Net sees the whole photo at once, so there are no seams. A large one is drawn with broader strokes."""
    height, width = picture.pixels.shape[:2]
    scale = min((NATURAL_SIDE / max(height, width)) ** 0.6, 1)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    small = to_rgb(cv2.resize(picture.pixels, size, interpolation=cv2.INTER_AREA))
    photo = torch.from_numpy(small.transpose(2, 0, 1) / np.float32(255))[None]
    output = torch.from_numpy(run_whole(network, photo[0].numpy() - 0.5)[0])[None]
    photo = at_usual_contrast(photo) if network.shape.instance_norm else photo
    tones = apply_output_rule(medium.output, output, photo)[0].clamp(0, 1).permute(1, 2, 0).numpy()
    if medium.outline:
        fine, coarse = (cv2.GaussianBlur(luma(photo)[0, 0].numpy(), (0, 0), blur) for blur in OUTLINE_BLURS)
        tones = tones * np.exp(-medium.outline * (coarse - fine - OUTLINE_FLOOR).clip(0))[..., None]
    pixels = cv2.resize(_on_paper(tones, medium), (width, height), interpolation=cv2.INTER_CUBIC)
    return Sketch(
        pixels, picture.file and picture.file.resolve(), picture.dpi, picture.signature.replace("Drawn", "Styled")
    )


def _on_paper(tones: np.ndarray, medium: Medium) -> np.ndarray:
    """Middle tones break up into the paper's tooth and the hand's strokes. White stays white."""
    darkness = 1 - tones
    if medium.grain:
        tooth = _texture(tones.shape[:2], medium.grain_size, medium.hatching)[..., None]
        darkness = darkness + medium.grain * tooth * np.minimum(darkness, 0.3) * (1.2 - darkness)
    return cv2.convertScaleAbs(255 - 255 * (1 - medium.darkest) * darkness.clip(0, 1))


def _texture(shape: tuple[int, ...], size: float, hatching: float) -> np.ndarray:
    """Noise of unit variance. Its seed is fixed, so that a photo always gives the same sketch."""
    white = np.random.default_rng(0).standard_normal(shape, np.float32)
    reach = int(2 * max(size, hatching)) + 1
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    kernel = np.zeros(x.shape)
    for angle, length in [(0, size), *((angle, hatching) for angle in HATCHING_ANGLES if hatching)]:
        turned = (x + 1j * y) * np.exp(-1j * np.radians(angle))
        own = np.exp(-((turned.real / length) ** 2 + (turned.imag / size) ** 2) / 2)
        kernel += own / np.linalg.norm(own) * (1 if angle else 0.6)
    texture = cv2.filter2D(white, -1, kernel / np.linalg.norm(kernel))
    return texture - cv2.GaussianBlur(texture, (0, 0), 2.5 * size + 1)  # slow changes would look like stains
