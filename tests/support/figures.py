"""Test pictures with known strokes, drawn by resvg so that they owe nothing to our rasteriser."""

import io

import numpy as np
import resvg_py
from PIL import Image
from scipy.spatial import KDTree


def render_svg(text, background="#fff"):
    png = resvg_py.svg_to_bytes(svg_string=text, background=background, dpi=96)
    return Image.open(io.BytesIO(bytes(png)))


def picture(body, size=(300, 300), width=3, colour="#000", background="#fff", caps="round"):
    joins = "round" if caps == "round" else "miter"
    image = render_svg(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}"><g fill="none" '
        f'stroke="{colour}" stroke-width="{width}" stroke-linecap="{caps}" stroke-linejoin="{joins}">{body}</g></svg>',
        background,
    )
    return image.convert("RGB") if background else image


def polylines(lines):
    return "".join(f'<polyline points="{" ".join(f"{x},{y}" for x, y in line)}"/>' for line in lines)


def ring(x, y, radius):
    angles = np.linspace(0, 2 * np.pi, 200)
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


# Wider than tall and with no symmetry, so that a turned or mirrored result shows.
SCENE_SIZE = (480, 360)
SCENE = [
    np.array([(40, 60), (180, 50), (190, 170), (50, 180), (40, 60)]),
    ring(340, 110, 62),
    np.column_stack([np.arange(40, 300), 270 + 35 * np.sin(np.arange(260) / 26)]),
    np.array([(340, 220), (440, 320)]),
    np.array([(440, 225), (335, 315)]),
]


def scene(**options):
    return picture(polylines(SCENE), SCENE_SIZE, **options)


def dense(lines):
    pieces = []
    for line in lines:
        line = np.asarray(line, float)[:, :2]
        along = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))])
        at = np.linspace(0, along[-1], int(along[-1] * 20) + 2)
        pieces.append(np.column_stack([np.interp(at, along, line[:, 0]), np.interp(at, along, line[:, 1])]))
    return np.concatenate(pieces)


def distances(drawing, lines):
    """From each point of the drawing to the lines, and from each point of the lines to the drawing."""
    ours, theirs = dense([stroke.points for stroke in drawing.strokes]), dense(lines)
    return np.concatenate([KDTree(theirs).query(ours[::5])[0], KDTree(ours).query(theirs[::5])[0]])


def assert_draws(drawing, lines, mean=0.2, worst=2.0):
    errors = distances(drawing, lines)
    assert len(drawing.strokes) == len(lines)
    assert errors.mean() < mean
    assert errors.max() < worst
