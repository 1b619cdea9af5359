"""A model file: a zip of one JSON document, its arrays as safetensors, and trees in their native formats.

Nothing in it is code, and nothing is unpacked to disk. docs/model-file.md describes the layout.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from tabatlas.core.atomic import replacing
from tabatlas.core.errors import AtlasError, ModelFileError
from tabatlas.learners.protocol import State

FORMAT = 1
_DOCUMENT, _ARRAYS = "model.json", "arrays.safetensors"
_MOST_UNPACKED_BYTES = 16 << 30


def write_model(state: State, path: str | os.PathLike[str]) -> None:
    """Replace `path` with the whole model, or leave it as it was."""
    arrays: dict[str, np.ndarray] = {}
    blobs: dict[str, bytes] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = np.asarray(value, order="C")
            return {"$array": name}
        if isinstance(value, bytes):
            blobs[name := f"blobs/{len(blobs)}"] = value
            return {"$blob": name}
        if isinstance(value, np.generic):
            return value.item()
        raise AtlasError(f"{value!r} cannot be kept in a model file. Use text or numbers for labels and names.")

    document = json.dumps({"format": FORMAT, "tabatlas": version("tabatlas"), "model": state}, default=set_aside)
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in {_DOCUMENT: document.encode(), **blobs}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=3)
        archive.writestr(
            zipfile.ZipInfo(_ARRAYS), safetensors.numpy.save(arrays), zipfile.ZIP_DEFLATED, compresslevel=1
        )


@contextmanager
def reading_model(path: str | os.PathLike[str]) -> Iterator[State]:
    """The saved state. A fault in it that shows within the block is reported as a damaged file too."""
    if not Path(path).is_file():
        raise ModelFileError(f"There is no model file {path}. Check the path, or make one with `tabatlas fit`.")
    try:
        with zipfile.ZipFile(path) as archive:
            state = _read(archive, path)
        yield state
    except AtlasError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        SafetensorError,
        LookupError,
        ValueError,
        TypeError,
        RuntimeError,
    ) as error:
        raise ModelFileError(
            f"{path} is not a tabatlas model, or is damaged. Copy it again, or fit it anew."
        ) from error


def _read(archive: zipfile.ZipFile, path: object) -> State:
    if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED_BYTES:
        raise ModelFileError(f"{path} would unpack to over {_MOST_UNPACKED_BYTES >> 30} GB, so it was not opened.")
    document = json.loads(archive.read(_DOCUMENT))
    if document["format"] > FORMAT:
        raise ModelFileError(f"{path} is in format {document['format']}, from a newer tabatlas. Upgrade tabatlas.")
    arrays = safetensors.numpy.load(archive.read(_ARRAYS))

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return [filled(item) if isinstance(item, list | dict) else item for item in value]
        if not isinstance(value, dict):
            return value
        if value.keys() == {"$array"}:
            return arrays[value["$array"]]
        if value.keys() == {"$blob"}:
            return archive.read(value["$blob"])
        return {key: filled(item) for key, item in value.items()}

    return filled(document["model"])
