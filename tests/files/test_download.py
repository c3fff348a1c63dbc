"""QuickDraw downloads, against a server on loopback that can drop its connection."""

import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest

from sketchpipe.datasets.sources import read_drawings
from sketchpipe.files.download import download
from sketchpipe.files.errors import UserError


class Bucket(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.files.get(unquote(self.path))
        if content is None:
            return self.send_error(404)
        etag = f'"{hash(content)}"'
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and self.headers["If-Range"] == etag else 0
        self.server.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("ETag", etag)
        self.send_header("Content-Length", len(content) - start)
        self.end_headers()
        self.wfile.write(content[start : self.server.cut_at])
        self.server.cut_at = None

    def log_message(self, *_):
        """Keeps the test output quiet."""


@pytest.fixture
def bucket(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), Bucket)
    server.files, server.starts, server.cut_at = {}, [], None
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("changed", [False, True])
def test_a_cut_download_resumes_unless_the_file_changed(bucket, tmp_path, changed):
    bucket.files["/big"], bucket.cut_at = bytes(range(256)) * 2000, 300_000
    with pytest.raises(UserError, match="again to resume"):
        download(f"{bucket.url}/big", tmp_path / "big")
    assert not (tmp_path / "big").exists()
    if changed:
        bucket.files["/big"] = bucket.files["/big"][::-1]
    assert download(f"{bucket.url}/big", tmp_path / "big").read_bytes() == bucket.files["/big"]
    assert (bucket.starts[1] > 200_000) != changed


def test_categories_are_fetched_once_into_the_cache(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("SKETCHPIPE_QUICKDRAW_URL", bucket.url)
    monkeypatch.setenv("SKETCHPIPE_CACHE", str(tmp_path))
    bucket.files["/hot dog.bin"] = b"".join(
        struct.pack("<Q2sbIHH4B", key, b"GB", 1, 0, 1, 2, 0, 9, 0, 5) for key in range(30)
    )
    wanted = {"train": 5, "val": 5, "test": 5}
    for _ in range(2):
        assert read_drawings("quickdraw", ["hot dog"], wanted, 0).records == 30
    assert bucket.starts == [0]
    with pytest.raises(UserError, match="spelling of 'cold dog'"):
        read_drawings("quickdraw", ["cold dog"], wanted, 0)
    with pytest.raises(UserError, match="not a QuickDraw category"):
        read_drawings("quickdraw", ["../cat"], wanted, 0)
