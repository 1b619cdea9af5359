"""Which pretrained weights to use, where to get them, and how a saved model finds the same ones again."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import torch

from tabatlas.core import progress
from tabatlas.core.errors import AtlasError, ModelFileError
from tabatlas.core.licences import Licence
from tabatlas.core.runtime import OFFICIAL, Checkpoint, check_checkpoint
from tabatlas.core.state import State
from tabatlas.learners.entries import BUNDLED_LICENCE, TABICL_LICENCE
from tabatlas.learners.incontext import hub
from tabatlas.learners.incontext.checkpoint_files import read_checkpoint, read_size
from tabatlas.networks.incontext.graph import Architecture, InContextNetwork

BUNDLED = Path(__file__).parent / "bundled.safetensors"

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
        if isinstance(self.source, bytes):
            return {"name": self.name, "sha256": self.sha256, "content": self.source}
        path = None if self.name == OFFICIAL else str(self.source)  # Those are found by name on any machine.
        return {"name": self.name, "sha256": self.sha256, "path": path}


@lru_cache(maxsize=3)
def frozen_network(weights: Weights, dtype: torch.dtype, device: torch.device) -> InContextNetwork:
    """The network laid out for inference. All models on the same weights share it."""
    network = weights.read().to(device)
    network.freeze(dtype)
    return network


def expected_size(checkpoint: Checkpoint, regression: bool, may_download: bool) -> Architecture:
    """The size of the network that `find_weights` should give, found without a download."""
    if checkpoint == "auto":
        checkpoint = OFFICIAL if hub.is_available(regression, may_download) else "bundled"
    return Architecture() if checkpoint == OFFICIAL else find_weights(checkpoint, regression).size


def official_is_missing(checkpoint: Checkpoint, found: Weights) -> bool:
    """Whether "auto" had to fall back to the bundled weights."""
    return checkpoint == "auto" and found.name != OFFICIAL


def find_weights(checkpoint: Checkpoint, regression: bool, may_download: bool = True) -> Weights:
    """The weights that `checkpoint` names. "auto" falls back to the bundled ones, and says which it took."""
    check_checkpoint(checkpoint)
    if checkpoint == "auto":
        return _automatic(regression, may_download)
    if checkpoint == "bundled":
        weights = _open("bundled", BUNDLED)
    elif checkpoint == OFFICIAL:
        weights = _open(OFFICIAL, hub.fetch(regression, may_download))
    else:
        weights = _open(Path(checkpoint).name, Path(checkpoint).expanduser().resolve())
    head_size = weights.size.quantiles if regression else weights.size.classes
    if not head_size:
        raise AtlasError(
            f"The checkpoint {weights.name} has no head for {'regression' if regression else 'classes'}. "
            "Use the other one of its pair."
        )
    return weights


def restore_weights(state: State, regression: bool, moved_to: Checkpoint | None) -> Weights:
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


def _automatic(regression: bool, may_download: bool) -> Weights:
    if hub.is_available(regression, may_download):
        with suppress(AtlasError):  # The download may still fail.
            official = find_weights(OFFICIAL, regression, may_download)
            _say_once("The in-context model uses the official TabICLv2 weights (BSD-3-Clause).")
            return official
    _say_once("The in-context model uses the bundled weights: the official TabICLv2 ones are not available.")
    return find_weights("bundled", regression)


@cache
def _say_once(text: str) -> None:
    progress.warn(text)
