"""`tabatlas explore`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tabatlas.cli import options as o
from tabatlas.core.display import say
from tabatlas.core.errors import AtlasError


def explore(
    model: Annotated[Path | None, Argument(help="A file from `tabatlas fit`, to explore as well.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8642,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    checkpoint: Annotated[
        str, Option(help="The guide's in-context weights: auto, bundled, tabicl-v2 or a path.")
    ] = "auto",
) -> None:
    """Serve an interactive guide to how the models work, on this machine only."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise AtlasError("The explorer needs two more packages. Install them with: pip install fastapi uvicorn")
    import webbrowser

    from tabatlas.explorer.server import listen, serve

    with listen(port) as listener:
        estimator = None if model is None else o.open_model(model, "embeddings", None)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        say(f"Serving {address} (Ctrl-C stops it).")
        if browser:
            webbrowser.open(address)
        serve(listener, checkpoint, estimator)
