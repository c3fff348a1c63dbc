"""Faces with their parts labelled: CelebAMask-HQ as it is downloaded, or pictures with merged label maps."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from sketchpipe.datasets.archives import Member, list_members
from sketchpipe.datasets.face_lines import PARTS
from sketchpipe.datasets.faces import Face
from sketchpipe.datasets.photos import is_picture
from sketchpipe.datasets.pools import SPLITS, BadRecord, Numbered, Pools, share_out, stable_hash
from sketchpipe.files.errors import UserError
from sketchpipe.files.messages import say

PHOTO_FOLDER, MASK_FOLDER, MAPPING = "CelebA-HQ-img", "CelebAMask-HQ-mask-anno", "CelebA-HQ-to-CelebA-mapping.txt"
PART_MASK = re.compile(rf"(\d+)_({'|'.join(PARTS[1:])})")
LABEL_FOLDER = re.compile("label|mask|anno|seg|pars", re.IGNORECASE)
FIRST_VALIDATION, FIRST_TEST = 162_771, 182_638  # of CelebA's own numbers


@dataclass
class _Files:
    identity: str
    photo: Member
    masks: dict[str, Member] = field(default_factory=dict)  # by part; "" is a merged map

    def load(self) -> Face:
        masks = {part: (str(member.name), member.read()) for part, member in self.masks.items()}
        return Face(self.identity, (str(self.photo.name), self.photo.read()), masks)


def read_faces(source: str, count: int, seed: int, archives: ExitStack) -> Pools:
    if source == "procedural":
        say("Using the built-in procedural faces. For real ones, give --source CelebAMask-HQ's folder or zip.")
        return Pools({split: Numbered(Face, f"face-{split}-{seed}", max(count, 4)) for split in SPLITS}, source)
    members, pools = list_members(Path(source), archives), Pools()
    faces = _pair(members, source, pools)
    mapping = next((member for member in members if member.name.name == MAPPING), None)
    official = any("" not in face.masks or PHOTO_FOLDER in face.photo.name.parts for face in faces)
    if official and not mapping:
        raise UserError(f"{source} lacks {MAPPING}, which gives the official split. Put it beside {PHOTO_FOLDER}.")
    splits = _official_splits(faces, mapping) if official and mapping else _splits_by_order(faces)
    pools.items = {split: [face for face, own in zip(faces, splits) if own == split] for split in SPLITS}
    if share_out(pools.items):
        raise UserError(f"{source} has {len(faces)} face(s). Training, validation and testing need one each.")
    pools.items["train"] = sorted(pools.items["train"], key=lambda face: stable_hash(f"{seed} {face.identity}"))
    listing = [(face.identity, face.photo.size, sorted(m.size for m in face.masks.values())) for face in faces]
    pools.records, pools.fingerprint = len(faces), f"{stable_hash(str((listing, splits))):016x}"
    sizes = ", ".join(f"{len(pool):,} {split}" for split, pool in pools.items.items())
    say(f"Found {len(faces):,} faces ({sizes}); {pools.bad_summary()}")
    return pools


def _pair(members: Sequence[Member], source: str, pools: Pools) -> list[_Files]:
    """A photo and its labels have the same number, or else the same name."""
    photos: dict[str, Member] = {}
    masks: dict[str, dict[str, Member]] = defaultdict(dict)
    for member in filter(is_picture, members):
        stem, folder = member.name.stem, member.name.parent.name
        if match := PART_MASK.fullmatch(stem):
            masks[str(int(match[1]))][match[2]] = member
            continue
        identity = str(int(stem)) if stem.isdecimal() else stem
        if member.name.suffix.lower() == ".png" and LABEL_FOLDER.search(folder):
            masks[identity][""] = member
        elif photos.setdefault(identity, member) is not member:
            raise UserError(f"{source} has two photos of one name: {photos[identity].name} and {member.name}.")
    if not photos:
        raise UserError(f"{source} has no photos. It needs {PHOTO_FOLDER}/, or a folder of images beside labels/.")
    if not photos.keys() & masks.keys():
        raise UserError(f"{source} has no masks for its photos. It needs {MASK_FOLDER}/, or merged maps in labels/.")
    unmasked = sorted(photos.keys() - masks.keys())
    if any("" not in parts for parts in masks.values()):  # the official masks come in folders of 2,000
        present = {int(identity) // 2000 for identity in masks if identity.isdecimal()}
        for number in {int(identity) // 2000 for identity in unmasked if identity.isdecimal()} - present:
            raise UserError(f"{source} lacks the mask folder {MASK_FOLDER}/{number}. Unpack the download again.")
    for identity in unmasked:
        pools.reject(BadRecord(str(photos[identity].name), "it has no mask"))
    paired = sorted(photos.keys() & masks.keys(), key=lambda identity: (len(identity), identity))
    return [_Files(identity, photos[identity], masks[identity]) for identity in paired]


def _official_splits(faces: Sequence[_Files], mapping: Member) -> list[str]:
    rows = re.findall(r"^\W*(\d+)\W+(\d+)\b", mapping.read().decode("utf-8-sig", "replace"), re.MULTILINE)
    originals = {str(int(index)): int(original) for index, original in rows}
    for face in faces:
        if face.identity not in originals:
            raise UserError(f"{mapping.name} has no row for {face.photo.name}. Use the file as it was downloaded.")
    numbers = (originals[face.identity] for face in faces)
    return ["train" if number < FIRST_VALIDATION else "val" if number < FIRST_TEST else "test" for number in numbers]


def _splits_by_order(faces: Sequence[_Files]) -> list[str]:
    """The last tenth is for testing, and the thirtieth before it for validation."""
    test, val = len(faces) // 10, len(faces) // 30
    return ["train"] * (len(faces) - val - test) + ["val"] * val + ["test"] * test
