"""Weights files: safetensors that carry their architecture's settings, so loading one runs no code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.models.pen import ARCHITECTURE, Pen, PenShape

FORMAT_VERSION = 1
RUN_WEIGHTS = "weights.safetensors"
SHIPPED = Path(__file__).parent / "weights"


def save_pen(file: Path, shape: PenShape, tensors: Mapping[str, np.ndarray]) -> None:
    about = {"format_version": FORMAT_VERSION, "architecture": ARCHITECTURE, "shape": asdict(shape)}
    halves = {name: tensor.astype(np.float16) for name, tensor in tensors.items()}
    write_atomically(file, safetensors.numpy.save(halves, {"sketchpipe": json.dumps(about)}))


def find_weights(model: str | Path) -> Path:
    """The file behind a shipped name, a run folder or a path."""
    shipped = {file.stem: file for file in SHIPPED.glob("*.safetensors")}
    if model in shipped:
        return shipped[str(model)]
    file = Path(model) / RUN_WEIGHTS if Path(model).is_dir() else Path(model)
    if not file.is_file():
        names = ", ".join(sorted(shipped))
        raise UserError(f"There is no model {file}. Give a shipped name ({names}), a run folder or a weights file.")
    return file.resolve()


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:12]


def load_pen(file: Path) -> Pen:
    status = file.stat()
    return _load_pen(file, (status.st_ino, status.st_mtime_ns))


@lru_cache(maxsize=4)
def _load_pen(file: Path, _version: tuple[int, int]) -> Pen:
    try:
        with safe_open(file, "numpy") as stored:
            about = json.loads(stored.metadata()["sketchpipe"])
            if about["format_version"] > FORMAT_VERSION or about["architecture"] != ARCHITECTURE:
                raise UserError(f"{file} was written by a newer sketchpipe. Upgrade to read it.")
            return Pen(PenShape(**about["shape"]), {name: stored.get_tensor(name) for name in stored.keys()})  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{file} is not a pen's weights file ({error}). Give one that `train` wrote.") from error
