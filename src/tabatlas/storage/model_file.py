"""A model file: a zip of one JSON document, its arrays as safetensors, and trees in their native formats.

Nothing in it is code, and nothing is unpacked to disk. docs/model-file.md describes the layout.
"""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from tabatlas.core import limits
from tabatlas.core.atomic import replacing
from tabatlas.core.errors import AtlasError, ModelFileError
from tabatlas.core.machine import memory_objection
from tabatlas.learners.protocol import State

FORMAT = 2
_DOCUMENT, _ARRAYS, _SUMS = "model.json", "arrays.safetensors", "sha256.json"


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
    entries = {_DOCUMENT: document.encode(), **blobs, _ARRAYS: safetensors.numpy.save(arrays)}
    entries[_SUMS] = json.dumps(_sums(entries)).encode()
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in entries.items():
            level = 1 if name == _ARRAYS else 3
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=level)


def _sums(entries: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in entries.items() if name != _SUMS}


@contextmanager
def reading_model(path: str | os.PathLike[str]) -> Iterator[State]:
    """The saved state. A fault in it that shows within the block is reported as a damaged file too."""
    if not Path(path).is_file():
        raise ModelFileError(f"There is no model file {path}. Check the path, or make one with `tabatlas fit`.")
    with Path(path).open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                state = _read(_unpack(archive, path), path)
            yield state
        except (AtlasError, MemoryError, ImportError):
            raise
        except Exception as error:  # Each library that reads a part has errors of its own.
            raise ModelFileError(
                f"{path} is not a tabatlas model, or is damaged. Copy it again, or fit it anew."
            ) from error


def _unpack(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> dict[str, bytes]:
    """No entry is read beyond the size that it declares."""
    entries = archive.infolist()
    archive.getinfo(_DOCUMENT)
    if (size := sum(entry.file_size for entry in entries)) > limits.most_unpacked(Path(path).stat().st_size):
        raise ModelFileError(f"{path} would unpack to over {limits.UNPACKED_RATIO} times its size, as no model does.")
    if size > limits.UNPACKED_FLOOR and (objection := memory_objection(2 * size)):
        raise ModelFileError(f"{path} was not opened: {objection}.")
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        raise ValueError("other compressions unpack without bound")
    contents = {}
    for entry in entries:
        with archive.open(entry) as stream:
            contents[entry.filename] = stream.read(entry.file_size + 1)
    return contents


def _read(entries: dict[str, bytes], path: object) -> State:
    document = json.loads(entries[_DOCUMENT])
    if document["format"] > FORMAT:
        raise ModelFileError(f"{path} is in format {document['format']}, from a newer tabatlas. Upgrade tabatlas.")
    if (document["format"] > 1 or _SUMS in entries) and json.loads(entries[_SUMS]) != _sums(entries):
        raise ModelFileError(f"{path} has been altered since it was saved. Copy it again, or fit it anew.")
    arrays = safetensors.numpy.load(entries[_ARRAYS])

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return [filled(item) if isinstance(item, list | dict) else item for item in value]
        if not isinstance(value, dict):
            return value
        if value.keys() == {"$array"}:
            return arrays[value["$array"]]
        if value.keys() == {"$blob"}:
            return entries[value["$blob"]]
        return {key: filled(item) for key, item in value.items()}

    return filled(document["model"])
