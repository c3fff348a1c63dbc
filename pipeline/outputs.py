"""Where each picture's result goes, such that nothing of the user's is lost."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import local_path


def _key(file: Path) -> str:
    """Names are compared without case, as they are on Windows and macOS."""
    return str(file.resolve()).casefold()


class Outputs:
    """`out` names a file for one image, and otherwise a folder. The first of `suffixes` is the usual one."""

    def __init__(self, images: Sequence[Path], out: str | None, extension: str | None, suffixes: Sequence[str]) -> None:
        self._target = target = local_path(out or ".")
        self.suffix = f".{(extension or suffixes[0]).lstrip('.').lower()}"
        is_folder = target.is_dir() or str(out).endswith(("/", "\\"))
        self._is_file = not is_folder and len(images) == 1 and bool(target.suffix)
        if self._is_file:
            if extension and target.suffix.lower() != self.suffix:
                raise UserError(f"{target} does not end in {self.suffix}. Leave out --format.")
            self.suffix = target.suffix
        elif not is_folder and (target.exists() or target.suffix.lower() in suffixes):
            raise UserError(f"{target} names a file, and here -o must be a folder.")
        self._inputs = set(map(_key, images))
        self._stems = {image.stem.casefold() for image in images}
        self._tried: Counter[str] = Counter()

    def choose(self, image: Path, signature: str) -> Path:
        """A name that we choose replaces nothing but an earlier result from the same picture."""
        while not self._is_file:
            self._tried[image.stem.casefold()] += 1
            number = self._tried[image.stem.casefold()]
            file = self._target / f"{image.stem}{f'-{number}' if number > 1 else ''}{self.suffix}"
            if _key(file) in self._inputs or (number > 1 and file.stem.casefold() in self._stems):
                continue
            if not file.exists() or (file.is_file() and signature.encode() in file.read_bytes()):
                return file
        return self._target
