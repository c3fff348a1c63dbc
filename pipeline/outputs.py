"""Where each picture's result goes, such that nothing of the user's is lost."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from sketchpipe.files.errors import UserError
from sketchpipe.strokes.writers import WRITERS, is_our_output


def plan_outputs(images: Sequence[Path], out: str | None, extension: str | None) -> list[Path]:
    """`out` names a file for one image, and otherwise a folder. A name that we choose replaces only our own work."""
    target = Path(out or ".")
    suffix = f".{(extension or 'svg').lstrip('.').lower()}"
    is_folder = target.is_dir() or str(out).endswith(("/", "\\"))
    if not is_folder and len(images) == 1 and target.suffix:
        if extension and target.suffix.lower() != suffix:
            raise UserError(f"{target} does not end in {suffix}. Leave out --format: the extension chooses it.")
        return [target]
    if not is_folder and (target.exists() or target.suffix.lower() in WRITERS):
        raise UserError(f"{target} names a file, and here -o must be a folder.")

    # Names are compared without case, as they are on Windows and macOS.
    taken = {str(image.resolve()).casefold() for image in images}
    stems = {image.stem.casefold() for image in images}
    outputs = []
    for image in images:
        for number in count(1):
            file = target / f"{image.stem}{f'-{number}' if number > 1 else ''}{suffix}"
            key = str(file.resolve()).casefold()
            anothers = number > 1 and file.stem.casefold() in stems
            if key not in taken and not anothers and (not file.exists() or is_our_output(file)):
                break
        taken.add(key)
        outputs.append(file)
    return outputs
