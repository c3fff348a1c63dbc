"""What a source gives: its items, divided into training, validation and test pools."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

SPLITS = ("train", "val", "test")
BAD_RECORDS_KEPT, BAD_RECORDS_SHOWN = 100_000, 10


class BadRecord(NamedTuple):
    place: str
    reason: str


@dataclass
class Pools:
    items: dict[str, Sequence[Any]] = field(default_factory=dict)
    fingerprint: str = ""
    categories: Sequence[str] = ()
    records: int = 0
    bad_records: int = 0
    bad: list[BadRecord] = field(default_factory=list)

    def reject(self, record: BadRecord) -> None:
        self.bad_records += 1
        self.bad += [record] if len(self.bad) < BAD_RECORDS_KEPT else []

    def bad_summary(self) -> str:
        return f"{self.bad_records:,} bad record(s).{self.first_bad()}"

    def first_bad(self) -> str:
        return "".join(f"\n  {bad.place}: {bad.reason}" for bad in self.bad[:BAD_RECORDS_SHOWN])


@dataclass(frozen=True)
class Numbered(Sequence[Any]):
    """Procedural items, each of which is only its name."""

    make: Any
    prefix: str
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        return self.make(f"{self.prefix}-{range(self.size)[index]}")


def stable_hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8])


def split_of(identity: str) -> str:
    """One in twenty is for validation and one for testing, whatever the seed and the count."""
    return {0: "val", 1: "test"}.get(stable_hash(identity) % 20, "train")


def share_out(pools: dict[str, Sequence[Any]]) -> list[str]:
    """In a tiny source, a split that drew nothing takes an item from the fullest one. Returns those still empty."""
    for split in ("train", "test", "val"):
        fullest = max(pools, key=lambda name: len(pools[name]))
        if not pools[split] and (len(pools[fullest]) > 1 or split == "train"):
            *pools[fullest], taken = sorted(pools[fullest], key=lambda item: item.identity)
            pools[split] = [taken]
    return [split for split in SPLITS if not pools[split]]
