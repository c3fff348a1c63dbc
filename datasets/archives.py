"""The files of a folder, a zip or a tar, as one list. Nothing is extracted, so no member's name can lead anywhere."""

import gzip
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from sketchpipe.files.errors import UserError

LARGEST_MEMBER = 500 * 2**20
TARS = (".tar", ".tar.gz", ".tgz")
DAMAGED = (tarfile.TarError, zipfile.BadZipFile, zlib.error, gzip.BadGzipFile, EOFError, RuntimeError)


class Member(NamedTuple):
    name: PurePosixPath  # from the source down, with an archive as a folder
    size: int
    open: Callable[[], IO[Any] | None]

    def read(self) -> bytes:
        if self.size > LARGEST_MEMBER:
            raise UserError(f"{self.name} is over {LARGEST_MEMBER >> 20} MB. Take it out of the source.")
        try:
            with self.open() or ExitStack() as stream:
                return stream.read()  # type: ignore[union-attr]  # only regular files are listed
        except DAMAGED as error:
            raise UserError(f"{self.name} cannot be read ({error}). Download or copy it again.") from error


def _is_visible(name: PurePosixPath | Path) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in name.parts)


def visible_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    built = {record.parent for record in path.rglob("build.json")}  # our own data sets are no source
    files = (file for file in path.rglob("*") if file.is_file() and built.isdisjoint(file.parents))
    return sorted(file for file in files if _is_visible(file.relative_to(path)))


def list_members(path: Path, archives: ExitStack) -> list[Member]:
    """They can be read until `archives` closes."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Give --source a folder, a zip or a tar.")
    members = []
    for file in visible_files(path):
        name = PurePosixPath(file.name if file == path else file.relative_to(path).as_posix())
        try:
            members += [member for member in _members_of(file, name, archives) if _is_visible(member.name)]
        except DAMAGED as error:
            raise UserError(f"{file} is damaged ({error}). Download or copy it again.") from error
    return members


def _members_of(file: Path, name: PurePosixPath, archives: ExitStack) -> Iterator[Member]:
    if file.suffix.lower() == ".zip":
        zipped = archives.enter_context(zipfile.ZipFile(file))
        for info in zipped.infolist():
            if not info.is_dir():
                yield Member(name / info.filename.replace("\\", "/"), info.file_size, partial(zipped.open, info))
    elif file.name.lower().endswith(TARS):
        stream: IO[bytes] = archives.enter_context(file.open("rb"))
        if file.suffix.lower() != ".tar":  # each step back in a compressed stream would start it again
            compressed, stream = gzip.GzipFile(fileobj=stream), archives.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(compressed, stream)
            stream.seek(0)
        tar = archives.enter_context(tarfile.open(fileobj=stream))  # noqa: SIM115
        yield from (
            Member(name / entry.name, entry.size, partial(tar.extractfile, entry)) for entry in tar if entry.isfile()
        )
    else:
        yield Member(name, file.stat().st_size, partial(file.open, "rb"))
