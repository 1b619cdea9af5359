"""The explorer's server. It answers only this machine's own page, and serves no file but its own assets."""

import socket
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from jinja2 import Environment, FileSystemLoader

from tabatlas import report
from tabatlas.core.errors import AtlasError
from tabatlas.explorer import requests

_FOLDERS = report.ASSETS, Path(__file__).parent / "assets"
_ASSETS = {path.name: path for folder in _FOLDERS for path in folder.iterdir() if path.suffix in (".js", ".css")}
_MOST_BYTES = 256 << 10
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Each endpoint's request, and the chapter's function that takes it along with the checkpoint.
_ENDPOINTS: dict[str, tuple[type[requests.Request], str]] = {
    "curve": (requests.Curve, "curve.compare"),
    "mechanism": (requests.Seeded, "mechanism.episode"),
    "dataset": (requests.Dataset, "playground.dataset"),
    "fields": (requests.Fields, "playground.fields"),
    "query": (requests.Query, "playground.query"),
    "inside": (requests.Inside, "inside.follow"),
    "shops": (requests.Seeded, "shops.train"),
}


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise AtlasError(f"Port {port} is in use, or not allowed. Choose another with --port, or 0 for any.") from error


def serve(listener: socket.socket, checkpoint: str, model: Any) -> None:
    """Until Ctrl-C. The page appears at once, while the library loads beside it."""
    threading.Thread(target=_chapter, args=["playground.query"], daemon=True).start()
    with suppress(KeyboardInterrupt):
        make_server(listener, checkpoint, model).run([listener])


def make_server(listener: socket.socket, checkpoint: str, model: Any) -> uvicorn.Server:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_guard(listener.getsockname()[1]))
    app.exception_handler(AtlasError)(lambda _, error: _refusal(422, str(error)))
    app.exception_handler(RequestValidationError)(lambda _, error: _refusal(422, _first_fault(error)))
    template = Environment(loader=FileSystemLoader(_FOLDERS), autoescape=True).get_template("guide.html")
    target_name = None if model is None else model.target_name_
    page = template.render(has_model=model is not None, target=target_name or "the target")
    app.get("/")(lambda: HTMLResponse(page))

    @app.get("/assets/{name}")
    def asset(name: str) -> Response:
        kind = "text/css" if name.endswith(".css") else "text/javascript"
        return FileResponse(_ASSETS[name], media_type=kind) if name in _ASSETS else _refusal(404, "No such asset.")

    for name, (request, function) in _ENDPOINTS.items():
        _route(app, name, request, lambda asked, function=function: _chapter(function)(asked, checkpoint))
    if model is not None:
        own = cache(lambda: _chapter("own.OwnModel")(model.model_, model.diagnostics_))
        _route(app, "model", requests.Request, lambda _: own().form())
        _route(app, "model/maps", requests.Request, lambda _: own().maps())
        _route(app, "model/predict", requests.Row, lambda asked: own().predict(asked.cells))
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2))


_loading = threading.Lock()


def _chapter(path: str) -> Any:
    module, _, name = path.partition(".")
    with _loading:  # Two threads that import the same large libraries can deadlock.
        return getattr(import_module(f"tabatlas.explorer.chapters.{module}"), name)


def _route(app: FastAPI, name: str, request: Any, answer: Callable[..., Any]) -> None:
    @app.post(f"/api/{name}")
    def endpoint(asked: request) -> Response:
        return JSONResponse(answer(asked))


def _guard(port: int) -> Callable[[Request, Callable[[Request], Awaitable[Response]]], Awaitable[Response]]:
    """Another site can point the browser here, or its own name at this address. Its Origin or Host gives it away."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        host = request.headers.get("host")
        length = request.headers.get("content-length", "")
        if host not in hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal(403, "The explorer answers only its own page.")
        bounded = length.isdecimal() and int(length) <= _MOST_BYTES and "transfer-encoding" not in request.headers
        if request.method == "POST" and not bounded:
            return _refusal(413, f"A request must state its length, and hold at most {_MOST_BYTES >> 10} KB.")
        response = await proceed(request)
        response.headers.update(_HEADERS)
        return response

    return guard


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'][1:])) or 'The request'}: {fault['msg']}."


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
