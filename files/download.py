"""Downloads that carry on where they stopped."""

from http import HTTPStatus
from pathlib import Path

import requests
from filelock import FileLock

from sketchpipe.files.errors import UserError
from sketchpipe.files.messages import progress

TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 16


def download(url: str, target: Path) -> Path:
    """Fetch `url` unless `target` exists. An interrupted transfer resumes if the remote file is unchanged."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not target.exists():
            try:
                _fetch(url, target)
            except requests.RequestException as error:
                raise UserError(f"Could not download {url}: {error}. Run the command again to resume.") from error
    return target


def _fetch(url: str, target: Path) -> None:
    partial, version = Path(f"{target}.part"), Path(f"{target}.etag")
    headers = {"Accept-Encoding": "identity"}  # ranges count the bytes as sent
    if partial.exists() and version.exists() and (etag := version.read_text()):
        headers |= {"Range": f"bytes={partial.stat().st_size}-", "If-Range": etag}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and "Range" in headers:
            partial.unlink()
            return _fetch(url, target)
        if response.status_code == HTTPStatus.NOT_FOUND:
            raise UserError(f"{url} does not exist. Check the spelling of {target.stem!r}.")
        response.raise_for_status()
        with partial.open("ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
            version.write_text(response.headers.get("ETag", ""))
            start = file.tell()
            total = start + int(response.headers.get("Content-Length", 0))
            with progress(f"Downloading {target.name}", total, start) as show:
                for chunk in response.iter_content(CHUNK_BYTES):
                    file.write(chunk)
                    show(file.tell(), "bytes")
    partial.replace(target)
    version.unlink()
