"""Contact sheets."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

GAP = 4
BETWEEN = (200, 205, 215)


def contact_sheet(rows: Sequence[Sequence[np.ndarray]]) -> bytes:
    """Rows of 8-bit pictures, as a PNG."""
    height, width = np.max([picture.shape[:2] for row in rows for picture in row], 0) + GAP
    sheet = Image.new("RGB", (max(map(len, rows)) * width + GAP, len(rows) * height + GAP), BETWEEN)
    for down, row in enumerate(rows):
        for across, picture in enumerate(row):
            sheet.paste(Image.fromarray(picture), (across * width + GAP, down * height + GAP))
    return png_bytes(sheet)


def png_bytes(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "PNG")
    return content.getvalue()
