"""Weights files: safetensors that carry their architecture's settings, so loading one runs no code."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import Location, locate
from sketchpipe.files.messages import say

FORMAT_VERSION = 1
RUN_WEIGHTS = "weights.safetensors"
SHIPPED = Path(__file__).parent / "weights"
STYLES = ("pencil", "traced", "charcoal", "quilt", "color")
ARCHITECTURES = {
    "fast-pen": "a fast pen",
    "paper-pen": "a published pen",
    "ink-unet": "a U-Net that makes ink",
    "style-unet": "a sketch style",
    "renderer": "a neural renderer",
    "vgg": "a VGG",
}
HEADER_LENGTH_BYTES = 8
_say_once = cache(say)


@dataclass(frozen=True)
class Weights:
    """Two are equal if they were read from the same bytes under the same name."""

    architecture: str
    shape: dict[str, Any] = field(compare=False)  # what it takes to build the network
    tensors: Mapping[str, np.ndarray] = field(compare=False)
    notes: dict[str, Any] = field(default_factory=dict, compare=False)  # how to use it, such as its task
    name: str = ""
    digest: str = ""

    def save(self, file: Location) -> None:
        about = {"architecture": self.architecture, "shape": self.shape, "notes": self.notes}
        halves = {name: np.ascontiguousarray(tensor, np.float16) for name, tensor in self.tensors.items()}
        metadata = {"sketchpipe": json.dumps({"format_version": FORMAT_VERSION, **about})}
        write_atomically(file, safetensors.numpy.save(halves, metadata))

    def require(self, *architectures: str) -> "Weights":
        if self.architecture not in architectures:
            wanted = " or ".join(ARCHITECTURES[name] for name in architectures)
            raise UserError(f"{self.name} is {ARCHITECTURES[self.architecture]}. Here it must be {wanted}.")
        return self

    @contextmanager
    def building(self) -> Iterator[None]:
        """Around code that makes a network of these weights, which a user may have edited."""
        try:
            yield
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            raise UserError(f"{self.name} does not match its own settings ({error}). Save it again.") from error


def shipped_names() -> list[str]:
    return sorted(file.stem for file in SHIPPED.glob("*.safetensors"))


def name_of(model: str | Location) -> str:
    """Text that leads back to the same model, even for a path that is spelt as a shipped name is."""
    return f"./{model}" if isinstance(model, Path) and str(model) in shipped_names() else str(model)


def find_weights(model: str | Location) -> Location:
    """The file behind a shipped name, a run folder or a path."""
    if model in shipped_names():
        if (Path(str(model)) / RUN_WEIGHTS).exists():
            _say_once(f"Using the shipped {model}. For the run in the folder of that name, write ./{model}")
        return SHIPPED / f"{model}.safetensors"
    file = locate(model)
    file = file / RUN_WEIGHTS if file.is_dir() else file
    if not file.is_file():
        names = ", ".join(shipped_names())
        raise UserError(f"There is no model {file}. Give a shipped name ({names}), a run folder or a weights file.")
    return file


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def digest_of_files(files: Iterable[Path]) -> str:
    return digest_of("".join(file.name + digest_of(file.read_bytes()) for file in files).encode())


def load_weights(model: str | Location) -> Weights:
    file = find_weights(model)
    return _load(str(model), file.resolve(), file.stat().st_mtime_ns, file.stat().st_size)


@lru_cache(maxsize=16)
def _load(model: str, file: Location, *_version: int) -> Weights:
    content = file.read_bytes()
    try:
        tensors = safetensors.numpy.load(content)
        header = content[HEADER_LENGTH_BYTES:][: int.from_bytes(content[:HEADER_LENGTH_BYTES], "little")]
        about = json.loads(json.loads(header)["__metadata__"]["sketchpipe"])
        if about["format_version"] > FORMAT_VERSION or about["architecture"] not in ARCHITECTURES:
            raise UserError(f"{model} was written by a newer sketchpipe. Upgrade to read it.")
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("a weight is not finite")
        notes = about.get("notes", {})
        return Weights(about["architecture"], about["shape"], tensors, notes, model, digest_of(content))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{model} is not a sketchpipe weights file ({error}). Give one that `train` wrote.") from error
