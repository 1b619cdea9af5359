"""Which pretrained weights to use, where to get them, and how a saved model finds the same ones again."""

import hashlib
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import torch

from tabatlas.core import progress
from tabatlas.core.errors import AtlasError, ModelFileError
from tabatlas.core.licences import Licence
from tabatlas.learners.entries import BUNDLED_LICENCE, TABICL_LICENCE
from tabatlas.learners.incontext.checkpoint_files import read_checkpoint, read_size
from tabatlas.learners.protocol import State
from tabatlas.networks.incontext.graph import Architecture, InContextNetwork

BUNDLED = Path(__file__).parent / "bundled.safetensors"
OFFICIAL = "tabicl-v2"
REPOSITORY = "jingang/TabICL"
REVISION = "4dcd344ece2c00be9e831fdd35bed57b5ad83e19"

_PROBE_SECONDS = 3
_MOST_EMBEDDED_BYTES = 16 << 20
"""Smaller weights are copied into the model file, which then outlives any change to the bundled ones."""


@dataclass(frozen=True, eq=False)
class Weights:
    """A checkpoint, known by its SHA-256. `source` is its content where that is small, else its file."""

    name: str
    sha256: str
    source: Path | bytes
    size: Architecture

    def __hash__(self) -> int:
        return hash(self.sha256)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Weights) and other.sha256 == self.sha256

    @property
    def licence(self) -> Licence:
        known = {"bundled": BUNDLED_LICENCE, OFFICIAL: TABICL_LICENCE}
        return known.get(self.name, Licence("unknown: the user's own checkpoint", "", None))

    def read(self) -> InContextNetwork:
        """A plain float32 network of its own."""
        if isinstance(self.source, Path) and _open(self.name, self.source) != self:
            raise ModelFileError(f"{self.source} has changed since the model was fitted. Put the old weights back.")
        return read_checkpoint(self.source, self.name)

    def state(self) -> State:
        place = {"content": self.source} if isinstance(self.source, bytes) else {"path": str(self.source)}
        return {"name": self.name, "sha256": self.sha256} | place


@lru_cache(maxsize=3)
def frozen_network(weights: Weights, dtype: torch.dtype, device: torch.device) -> InContextNetwork:
    """The network laid out for inference. All models on the same weights share it."""
    network = weights.read().to(device)
    network.freeze(dtype)
    return network


def find_weights(checkpoint: str | os.PathLike[str], regression: bool, download: bool = True) -> Weights:
    """The weights that `checkpoint` names. "auto" falls back to the bundled ones, and says which it took."""
    if checkpoint == "auto":
        return _automatic(regression, download)
    if checkpoint == "bundled":
        weights = _open("bundled", BUNDLED)
    elif checkpoint == OFFICIAL:
        weights = _open(OFFICIAL, _cached(regression) or _download(regression))
    elif Path(checkpoint).expanduser().is_file():
        weights = _open(Path(checkpoint).name, Path(checkpoint).expanduser().resolve())
    else:
        raise AtlasError(
            f"checkpoint={os.fspath(checkpoint)!r} is not a file. Use 'auto', 'bundled', '{OFFICIAL}' or a path."
        )
    if not (weights.size.quantiles if regression else weights.size.classes):
        raise AtlasError(
            f"The checkpoint {weights.name} has no head for {'regression' if regression else 'classes'}. "
            "Use the other one of its pair."
        )
    return weights


def restore_weights(state: State, regression: bool, moved_to: str | os.PathLike[str] | None) -> Weights:
    """Exactly the weights that `state` records, or an error."""
    if "content" in state:
        weights = _from_content(state["name"], state["content"])
    elif moved_to is not None or state["name"] == OFFICIAL:
        weights = find_weights(moved_to or OFFICIAL, regression)
    elif Path(state["path"]).is_file():
        weights = _open(state["name"], Path(state["path"]))
    else:
        raise ModelFileError(
            f"The model needs the weights that were at {state['path']}. "
            "Say where they are now with --checkpoint, or load(checkpoint=...)."
        )
    if weights.sha256 != state["sha256"]:
        raise ModelFileError(
            f"The model was fitted with other weights ({state['name']}, SHA-256 {state['sha256'][:12]}) "
            f"than were found ({weights.sha256[:12]}). Give the right ones with --checkpoint, "
            "or load(checkpoint=...), or fit again."
        )
    return weights


def _open(name: str, path: Path) -> Weights:
    status = path.stat()
    return _open_unchanged(name, path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=8)
def _open_unchanged(name: str, path: Path, size: int, modified: int) -> Weights:
    if size <= _MOST_EMBEDDED_BYTES:
        return _from_content(name, path.read_bytes())
    with path.open("rb") as stream:
        return Weights(name, hashlib.file_digest(stream, "sha256").hexdigest(), path, read_size(path, name))


def _from_content(name: str, content: bytes) -> Weights:
    return Weights(name, hashlib.sha256(content).hexdigest(), content, read_size(content, name))


@cache
def _automatic(regression: bool, download: bool) -> Weights:
    """Decided once for a process, so that no later fit waits for the network again."""
    path, why = _cached(regression), "are not cached, and the time limit leaves no room to download them"
    if path is None and download:
        why = "are not cached and could not be downloaded"
        try:
            path = _download(regression) if _hub_answers(regression) else None
        except AtlasError:
            path = None
    if path is None:
        progress.warn(f"The in-context model uses the bundled weights: the official TabICLv2 ones {why}.")
        return find_weights("bundled", regression)
    progress.warn("The in-context model uses the official TabICLv2 weights (BSD-3-Clause).")
    return _open(OFFICIAL, path)


def file_name(regression: bool) -> str:
    return f"tabicl-{'regressor' if regression else 'classifier'}-v2-20260212.ckpt"


def _cached(regression: bool) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(REPOSITORY, file_name(regression), revision=REVISION)
    return Path(found) if isinstance(found, str) else None


def _hub_answers(regression: bool) -> bool:
    """Asked from a thread, because a name look-up on a dead network obeys no timeout."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    answered = threading.Event()

    def ask() -> None:
        with suppress(Exception):  # Offline, refused or absent: each means no.
            get_hf_file_metadata(
                hf_hub_url(REPOSITORY, file_name(regression), revision=REVISION), timeout=_PROBE_SECONDS
            )
            answered.set()

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(_PROBE_SECONDS)
    return answered.is_set()


def _download(regression: bool) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, file_name(regression), revision=REVISION))
    except Exception as error:  # The hub's client raises those of its own, of its HTTP library and of the system.
        raise AtlasError(
            f"The official TabICLv2 weights could not be downloaded from {REPOSITORY} ({type(error).__name__}). "
            "Check the connection, or use checkpoint='bundled' or a path."
        ) from error
