"""Where data sets, runs and results live: a local path, or `s3://bucket/prefix` on S3-compatible storage."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sketchpipe.files.errors import UserError

CONNECT_SECONDS, REQUEST_SECONDS, ATTEMPTS = 5, 60, 6


class Stat(NamedTuple):
    st_size: int
    st_mtime_ns: int


def _storage() -> Any:
    """Credentials come from each process's own environment, so they are never sent, logged or stored."""
    get = os.environ.get
    endpoint, region = get("AWS_ENDPOINT_URL_S3", get("AWS_ENDPOINT_URL")), get("AWS_REGION", get("AWS_DEFAULT_REGION"))
    keys = get("AWS_ACCESS_KEY_ID"), get("AWS_SECRET_ACCESS_KEY"), get("AWS_SESSION_TOKEN")
    if bool(keys[0]) != bool(keys[1]):
        raise UserError("Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.")
    return _connect(endpoint, region or ("us-east-1" if endpoint else None), *keys)


@cache
def _connect(endpoint: str | None, region: str | None, key: str | None, secret: str | None, token: str | None) -> Any:
    from pyarrow import fs

    return fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region,
        access_key=key or None,
        secret_key=secret or None,
        session_token=token if key else None,
        connect_timeout=CONNECT_SECONDS,
        request_timeout=REQUEST_SECONDS,
        retry_strategy=fs.AwsDefaultS3RetryStrategy(ATTEMPTS),
    )


@dataclass(frozen=True)
class BucketPath:
    """As much of `pathlib.Path` as this project uses."""

    key: PurePosixPath  # the bucket, then the object's name

    def __str__(self) -> str:
        return f"s3://{self.key}"

    def __truediv__(self, name: str) -> "BucketPath":
        return BucketPath(self.key / name)

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def parent(self) -> "BucketPath":
        return BucketPath(self.key.parent)

    def resolve(self) -> "BucketPath":
        return self

    @contextmanager
    def _storage(self) -> Iterator[Any]:
        try:
            yield _storage()
        except OSError as error:
            advice = "Check that the bucket exists, and the AWS_* variables."
            raise OSError(f"{self} cannot be reached. {advice} ({error})") from None

    def _info(self) -> Any:
        with self._storage() as storage:
            return storage.get_file_info(str(self.key))

    def is_file(self) -> bool:
        return bool(self._info().is_file)

    def is_dir(self) -> bool:
        return bool(self._info().type.name == "Directory")

    def exists(self) -> bool:
        return bool(self._info().type.name != "NotFound")

    def stat(self) -> Stat:
        info = self._info()
        return Stat(info.size, info.mtime_ns)

    def iterdir(self) -> Iterator["BucketPath"]:
        from pyarrow import fs

        with self._storage() as storage:
            found = storage.get_file_info(fs.FileSelector(str(self.key), allow_not_found=True))
        return (BucketPath(PurePosixPath(info.path)) for info in found)

    def read_bytes(self) -> bytes:
        with self._storage() as storage, storage.open_input_stream(str(self.key), compression=None) as stream:
            return bytes(stream.read())

    def write_bytes(self, content: bytes) -> None:
        """An object appears whole, when its upload ends."""
        with self._storage() as storage, storage.open_output_stream(str(self.key), compression=None) as stream:
            stream.write(content)

    def unlink(self, missing_ok: bool = False) -> None:
        if not missing_ok or self.is_file():
            with self._storage() as storage:
                storage.delete_file(str(self.key))


Location = Path | BucketPath


def remove_folder(folder: Location) -> None:
    if isinstance(folder, Path):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        for entry in folder.iterdir():
            entry.unlink()


def local_path(place: str | Path) -> Path:
    if isinstance(found := locate(place), BucketPath):
        raise UserError(
            f"Pictures and sources must be local files. Only data sets, runs and results can be at {found}."
        )
    return found


def locate(place: str | Location) -> Location:
    if isinstance(place, BucketPath):
        return place
    # `Path` folds the two slashes into one.
    if not (match := re.fullmatch(r"([a-zA-Z][a-zA-Z0-9]+):/+(.*)", str(place), re.DOTALL)):
        return Path(place)
    if match[1].lower() != "s3":
        raise UserError(f"{match[1]}:// cannot be used. Give a local path, or s3://BUCKET/PREFIX.")
    if not re.fullmatch(r"[\w.-]+(/[^?]*)?", match[2]):  # it may hold a secret, so it is not repeated
        raise UserError("Write s3://BUCKET/PREFIX alone. The keys and the endpoint go in the AWS_* variables.")
    return BucketPath(PurePosixPath(match[2]))
