"""`studio`: `draw` and `stylize` behind a page that only this machine can reach."""

import base64
import io
import json
import threading
import webbrowser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from PIL import Image

from sketchpipe import pipeline
from sketchpipe.files.errors import UserError
from sketchpipe.files.messages import say
from sketchpipe.files.pictures import read_picture
from sketchpipe.inference.artists import TASKS
from sketchpipe.models.store import STYLES
from sketchpipe.strokes.svg_writer import svg_text
from sketchpipe.strokes.writers import WRITERS

LARGEST_UPLOAD = 64 * 2**20
PREVIEW_SIDE = 1600  # px
POLICY = (
    "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "connect-src 'self'; frame-ancestors 'none'"
)
_one_picture_at_a_time = threading.Lock()


def studio(*, port: int = 0, browser: bool = True) -> None:
    """Serve the page on loopback until Ctrl-C."""
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise UserError(f"Port {port} cannot be used ({error.strerror}). Give another --port.") from error
    with server:
        address = f"http://127.0.0.1:{server.server_port}/"
        say(f"The studio is at {address}  Ctrl-C closes it.")
        if browser:  # a browser in the terminal would block
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve_forever()


def _respond_to(upload: bytes, choice: str, detail: float) -> dict[str, Any]:
    """Only shipped models can be chosen, so a request names no file."""
    if choice not in (*TASKS, *STYLES):
        raise UserError(f"Choose from: {', '.join((*TASKS, *STYLES))}.")
    picture = read_picture(upload)
    original, content = Image.fromarray(picture.pixels), io.BytesIO()
    original.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    original.save(content, "JPEG", quality=90)
    if choice in STYLES:
        made, summary = {"png": pipeline.stylize(picture, style=choice).encoded()}, ""
    else:
        drawing = pipeline.draw(picture, task=choice, detail=detail)
        made = {kind: WRITERS[f".{kind}"](drawing, False) for kind in ("svg", "pdf")}
        made["animation"], summary = svg_text(drawing, animate=True).encode(), drawing.summary
    made["original"] = content.getvalue()
    return {"summary": summary} | {name: base64.b64encode(own).decode() for name, own in made.items()}


class _Handler(BaseHTTPRequestHandler):
    server: ThreadingHTTPServer
    timeout = 60

    def do_GET(self) -> None:
        if self._is_foreign():
            return self._refuse(HTTPStatus.FORBIDDEN, "Only the studio's own page may ask.")
        if self.path != "/":
            return self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
        self._send(HTTPStatus.OK, "text/html", (files("sketchpipe.pipeline") / "studio.html").read_bytes())

    def do_POST(self) -> None:
        length, query = self.headers.get("Content-Length", ""), dict(parse_qsl(urlsplit(self.path).query))
        if self._is_foreign():
            return self._refuse(HTTPStatus.FORBIDDEN, "Only the studio's own page may ask.")
        if not length.isdecimal():
            return self._refuse(HTTPStatus.LENGTH_REQUIRED, "The upload must state its length.")
        if float(length) > LARGEST_UPLOAD:
            advice = f"The picture is over {LARGEST_UPLOAD >> 20} MB. Use the command line for it."
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, advice)
        upload = self.rfile.read(int(length))
        try:
            with _one_picture_at_a_time:
                answer = _respond_to(upload, query.get("choice", "clean"), float(query.get("detail", 1)))
        except (UserError, ValueError, MemoryError) as error:
            return self._refuse(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        self._send(HTTPStatus.OK, "application/json", json.dumps(answer).encode())

    def _is_foreign(self) -> bool:
        """Another site's page names itself as the origin or, where its name leads to this machine, as the host."""
        host = self.headers.get("Host")
        ours = [f"{name}:{self.server.server_port}" for name in ("127.0.0.1", "localhost")]
        return host not in ours or self.headers.get("Origin") not in (None, f"http://{host}")

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "application/json", json.dumps({"error": message}).encode())

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        """Requests are of no interest to the user."""
