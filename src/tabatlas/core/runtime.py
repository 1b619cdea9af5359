"""Where a model runs. None of this is saved with the model."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tabatlas.core.errors import AtlasError

Checkpoint = str | os.PathLike[str]
"""The weights of the in-context model: "auto", "bundled", "tabicl-v2" or a path."""

OFFICIAL = "tabicl-v2"


def check_checkpoint(checkpoint: Checkpoint) -> None:
    """Refuse a `checkpoint` that names nothing."""
    if checkpoint not in ("auto", "bundled", OFFICIAL) and not Path(checkpoint).expanduser().is_file():
        raise AtlasError(
            f"checkpoint={os.fspath(checkpoint)!r} is not a file. Use 'auto', 'bundled', '{OFFICIAL}' or a path."
        )


@dataclass(frozen=True)
class Runtime:
    """The threads and the device to use, where the in-context weights are, and whether weights may be downloaded."""

    threads: int
    device: str
    checkpoint: Checkpoint | None = None
    may_download: bool = True

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(self.device)):
            raise AtlasError(f"device={self.device!r} is unknown. Use 'auto', 'cpu', 'cuda' or 'cuda:N'.")
