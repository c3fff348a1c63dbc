"""Reading a picture as a viewer shows it: upright, 8 bits deep, and laid on a page."""

import io
import warnings
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from sketchpipe.files.errors import UserError

MOST_PIXELS = 150_000_000  # an A3 page at 600 DPI has 70 million
FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF")  # not EPS, which would run Ghostscript
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".avif")
LEAST_DPI = 10  # files with no resolution often claim 0 or 1
LIGHT_INK, DARK_INK = 200, 128


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray  # uint8: (height, width) or (height, width, 3)
    dpi: tuple[float, float] | None = None
    file: Path | None = None

    @property
    def name(self) -> str:
        return str(self.file or "The picture")

    @property
    def signature(self) -> str:
        """Stored in what is made from it, so that only an earlier result of the same picture is replaced."""
        return f"Drawn by sketchpipe from {zlib.crc32(np.ascontiguousarray(self.pixels).data):08x}"


PictureLike = str | Path | np.ndarray | Image.Image | bytes | Picture


def read_picture(source: PictureLike) -> Picture:
    if isinstance(source, Picture):
        return source
    if isinstance(source, np.ndarray):
        pixels = _array_as_bytes(source)
        if pixels.shape[0] * pixels.shape[1] > MOST_PIXELS:
            raise _too_large(None)
        opaque = pixels.shape[2:] in ((), (3,))
        return Picture(np.ascontiguousarray(pixels)) if opaque else _from_image(Image.fromarray(pixels), None)
    if isinstance(source, bytes):
        return decode_picture("The picture", source)
    if isinstance(source, Image.Image):
        name = getattr(source, "filename", None)
        return _from_image(source, Path(name) if name else None)
    file = Path(source)
    if not file.is_file():
        raise UserError(f"{file} is a folder. Name the pictures in it." if file.is_dir() else f"{file} does not exist.")
    return _open(file, file)


def decode_picture(name: str, content: bytes) -> Picture:
    """A picture that is no file here, such as an upload or a member of an archive."""
    return replace(_open(io.BytesIO(content), Path(name)), file=None)


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def to_luma(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else np.asarray(Image.fromarray(pixels).convert("L"))


def _open(source: Path | io.BytesIO, file: Path) -> Picture:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit follows
            with Image.open(source, formats=FORMATS) as image:
                return _from_image(image, file)
    except Image.DecompressionBombError:
        raise _too_large(file) from None
    except UnidentifiedImageError:
        raise UserError(f"{file} is not a picture. Give a PNG, JPEG, WebP, TIFF or BMP file.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"{file} cannot be read ({error}). Save or copy it again.") from error


def _too_large(file: Path | None) -> UserError:
    return UserError(
        f"{file or 'The picture'} has over {MOST_PIXELS // 10**6} million pixels. Scale it down or split it."
    )


def _from_image(image: Image.Image, file: Path | None) -> Picture:
    if image.width * image.height > MOST_PIXELS:
        raise _too_large(file)
    if not image.width * image.height:
        raise UserError("The picture has no pixels.")
    dpi, orientation = _stated_dpi(image), image.getexif().get(ExifTags.Base.Orientation, 1)
    if orientation != 1:
        image.load()  # Pillow turns a TIFF as it loads, and then drops the tag
        image = ImageOps.exif_transpose(image)
        dpi = dpi[::-1] if dpi and orientation in (5, 6, 7, 8) else dpi
    if image.mode.startswith(("I", "F")):  # `convert` would clip these, not scale them
        return Picture(_array_as_bytes(np.asarray(image)), dpi, file)
    if image.has_transparency_data:
        image = _on_page(image.convert("RGBA"))
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return Picture(np.asarray(image if image.mode == mode else image.convert(mode)), dpi, file)


def _stated_dpi(image: Image.Image) -> tuple[float, float] | None:
    # For a JPEG whose EXIF gives no resolution, Pillow makes up 72.
    if image.format in ("JPEG", "MPO") and not (
        image.info.get("jfif_unit") or ExifTags.Base.XResolution in image.getexif()
    ):
        return None
    across, down = map(float, image.info.get("dpi", (0, 0)))
    return (across, down) if across >= LEAST_DPI and down >= LEAST_DPI else None


def _on_page(image: Image.Image) -> Image.Image:
    """Lay a transparent picture on white, or on black if it holds white lines and no black ones."""
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    pixels = np.asarray(image)
    seen = pixels[pixels[..., 3] > pixels[..., 3].max() // 2, :3]
    if (
        0 < len(seen) < image.width * image.height / 2
        and seen.max(1).min() > DARK_INK
        and (seen.min(1) > LIGHT_INK).mean() > 0.1
    ):
        page.paste("black", (0, 0, *image.size))
        page.paste(image, mask=image)
    return page


def _array_as_bytes(array: np.ndarray) -> np.ndarray:
    """Values run up to 1 or to 255. In a deeper picture, which may hold 12 bits or 16, the largest is white."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not (array.size and array.dtype.kind in "buif" and (array.ndim == 2 or array.shape[2:] in ((2,), (3,), (4,)))):
        raise UserError(f"A picture is numbers shaped (height, width) or (height, width, channels), not {array.shape}.")
    top = float(array.max())
    if array.dtype == np.uint8 and top != 1:
        return array
    if not np.isfinite(top):
        raise UserError("The picture holds values that are not finite.")
    white = 1 if top <= 1.5 else 255 if top <= 255 else top
    scaled = np.multiply(array, 255 / white, dtype=np.float32)
    return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)
