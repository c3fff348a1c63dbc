"""Contact sheets."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, PngImagePlugin

GAP = 4
BETWEEN = (200, 205, 215)


def contact_sheet(rows: Sequence[Sequence[np.ndarray]], signature: str = "sketchpipe") -> bytes:
    """Rows of 8-bit pictures, as a PNG."""
    height, width = np.max([picture.shape[:2] for row in rows for picture in row], 0) + GAP
    sheet = Image.new("RGB", (max(map(len, rows)) * width + GAP, len(rows) * height + GAP), BETWEEN)
    for down, row in enumerate(rows):
        for across, picture in enumerate(row):
            sheet.paste(Image.fromarray(picture), (across * width + GAP, down * height + GAP))
    return png_bytes(sheet, signature)


def png_bytes(image: Image.Image, signature: str = "sketchpipe", **options: object) -> bytes:
    content, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Software", signature)
    image.save(content, "PNG", pnginfo=notes, **options)
    return content.getvalue()
