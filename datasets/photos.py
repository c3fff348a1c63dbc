"""Samples for the sketch styles: crops of any photographs, at many scales. They need no ground truth."""

import io
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.resources import files
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
from PIL import Image

from sketchpipe.datasets.archives import Member, list_members
from sketchpipe.datasets.pools import SPLITS, BadRecord, Pools, share_out, split_of, stable_hash
from sketchpipe.datasets.shapes import log_uniform
from sketchpipe.datasets.shards import Encoded, Order, Sample, encode
from sketchpipe.files.errors import UserError
from sketchpipe.files.messages import say
from sketchpipe.files.pictures import FORMATS, SUFFIXES, decode_picture, to_rgb
from sketchpipe.strokes.geometry import pack

SIZE = 256
LONGEST_SIDE = 1024  # px, to which a photo is reduced before it is cropped
JPEG_QUALITY = 97
LARGEST_CARRIED = 2**20  # bytes: a shard's job holds a hundred photos, so a larger one is reduced first
# Those of scikit-image's photographs that are CC0, in the public domain, or with no known copyright restrictions.
BUNDLED = {
    "train": (
        "camera.png",
        "chelsea.png",
        "coffee.png",
        "rocket.jpg",
        "coins.png",
        "brick.png",
        "grass.png",
        "gravel.png",
        "clock_motion.png",
    ),
    "val": ("ihc.png",),
    "test": ("astronaut.png",),
}


@dataclass(frozen=True)
class Photo:
    identity: str
    content: bytes


@dataclass(frozen=True)
class _File:
    member: Member

    @property
    def identity(self) -> str:
        return str(self.member.name)

    def load(self) -> Photo:
        photo, content = Photo(self.identity, self.member.read()), io.BytesIO()
        if len(photo.content) < LARGEST_CARRIED:
            return photo
        Image.fromarray(reduced.__wrapped__(photo)).save(content, "JPEG", quality=JPEG_QUALITY)
        return Photo(self.identity, content.getvalue())


def is_picture(member: Member) -> bool:
    return member.name.suffix.lower() in SUFFIXES


def bundled(split: str) -> list[_File]:
    paths = [Path(str(files("skimage.data") / name)) for name in BUNDLED[split]]
    return [_File(Member(PurePosixPath(path.name), path.stat().st_size, partial(path.open, "rb"))) for path in paths]


def read_photos(source: str, seed: int, archives: ExitStack) -> Pools:
    if source == "bundled":
        say("Using the photographs that come with scikit-image. For your own, give --source a folder.")
        return Pools({split: bundled(split) for split in SPLITS}, source)
    pools = Pools()
    found = [
        _File(member) for member in list_members(Path(source), archives) if is_picture(member) and _opens(member, pools)
    ]
    if not found:
        raise UserError(f"{source} has no photographs that can be read.{pools.first_bad()}")
    say(f"Found {len(found):,} photographs; {pools.bad_summary()}")
    found.sort(key=lambda file: stable_hash(f"{seed} {file.identity}"))
    pools.items = {split: [file for file in found if split_of(file.identity) == split] for split in SPLITS}
    for split in share_out(pools.items):
        say(f"The source has too few photographs to hold any out, so the {split} split uses scikit-image's.")
        pools.items[split] = bundled(split)
    listing = [(file.identity, file.member.size) for file in found]
    pools.records, pools.fingerprint = len(found), f"{stable_hash(str(listing)):016x}"
    return pools


def _opens(member: Member, tally: Pools) -> bool:
    try:
        with Image.open(io.BytesIO(member.read()), formats=FORMATS) as image:
            image.draft(None, (1, 1))  # a JPEG is then checked at an eighth of its size
            image.load()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        tally.reject(BadRecord(str(member.name), "it is damaged, too large, or no picture"))
        return False
    return True


@lru_cache(maxsize=32)
def reduced(photo: Photo) -> np.ndarray:
    image = Image.fromarray(to_rgb(decode_picture(photo.identity, photo.content).pixels))
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.asarray(image)


def random_crop(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    side = max(round(log_uniform(rng, min(0.8 * SIZE, height, width), min(height, width))), 1)
    top, left = rng.integers(height - side + 1), rng.integers(width - side + 1)
    way = cv2.INTER_AREA if side > SIZE else cv2.INTER_CUBIC
    return cv2.resize(pixels[top : top + side, left : left + side], (SIZE, SIZE), interpolation=way)


def make_sample(order: Order) -> Encoded:
    (photo,) = order.items
    return encode(Sample(order.key, random_crop(order.rng, reduced(photo)), pack([])), SIZE, [photo], JPEG_QUALITY)
