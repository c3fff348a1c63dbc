"""What all charts share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a model's name is text, dollars and all
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "font.size": 9,
    "svg.hashsalt": "sketchpipe",
}


@contextmanager
def chart(width: float, height: float) -> Iterator[Figure]:
    """In inches. Draw and save it inside the block."""
    with matplotlib.rc_context(STYLE):
        yield Figure((width, height), layout="constrained")


def plain_log_scale(axis: Any) -> None:
    """Matplotlib's own labels for it are mathematical text."""
    from matplotlib.ticker import LogLocator, NullFormatter

    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    axis.set_major_formatter(lambda value, _: f"{value:g}")
    axis.set_minor_formatter(NullFormatter())


def chart_bytes(figure: Figure, kind: str = "png", signature: str = "sketchpipe") -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=110, metadata={"Software": signature} if kind == "png" else {"Date": None})
    return content.getvalue()
