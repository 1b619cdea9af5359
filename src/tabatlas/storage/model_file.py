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
from tabatlas.core.machine import memory_shortage
from tabatlas.core.state import State
from tabatlas.storage.migrations import migrate

FORMAT = 4
_DOCUMENT = "model.json"
_ARRAYS = "arrays.safetensors"
_CHECKSUMS = "sha256.json"


def write_model(state: State, path: str | os.PathLike[str]) -> None:
    """Replace `path` with the whole model, or leave it as it was."""
    arrays: dict[str, np.ndarray] = {}
    blobs: dict[str, bytes] = {}

    def set_aside(value: object) -> object:
        """What the JSON holds in place of an array or of bytes."""
        if isinstance(value, np.ndarray):
            name = str(len(arrays))
            arrays[name] = np.asarray(value, order="C")
            return {"$array": name}
        if isinstance(value, bytes):
            name = f"blobs/{len(blobs)}"
            blobs[name] = value
            return {"$blob": name}
        if isinstance(value, np.generic):
            return value.item()
        raise AtlasError(f"{value!r} cannot be kept in a model file. Use text or numbers for labels and names.")

    document = json.dumps({"format": FORMAT, "tabatlas": version("tabatlas"), "model": state}, default=set_aside)
    entries = {_DOCUMENT: document.encode(), **blobs, _ARRAYS: safetensors.numpy.save(arrays)}
    entries[_CHECKSUMS] = json.dumps(checksums(entries)).encode()
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in entries.items():
            level = 1 if name == _ARRAYS else 3
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=level)


def checksums(entries: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in entries.items() if name != _CHECKSUMS}


@contextmanager
def reading_model(path: str | os.PathLike[str]) -> Iterator[State]:
    """The saved state, in the present format. A fault that shows within the block is reported as a damaged file."""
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
    archive.getinfo(_DOCUMENT)  # Raises for a zip of something else.
    size = sum(entry.file_size for entry in entries)
    if size > limits.most_unpacked(Path(path).stat().st_size):
        raise ModelFileError(f"{path} would unpack to over {limits.UNPACKED_RATIO} times its size, as no model does.")
    shortage = memory_shortage(2 * size) if size > limits.UNPACKED_FLOOR else None
    if shortage:
        raise ModelFileError(f"{path} was not opened: {shortage}.")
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
    has_checksums = document["format"] > 1 or _CHECKSUMS in entries
    if has_checksums and json.loads(entries[_CHECKSUMS]) != checksums(entries):
        raise ModelFileError(f"{path} has been altered since it was saved. Copy it again, or fit it anew.")
    arrays = safetensors.numpy.load(entries[_ARRAYS])

    def filled(value: Any) -> Any:
        """The value with the arrays and bytes back in their places."""
        if isinstance(value, list):
            return [filled(item) if isinstance(item, list | dict) else item for item in value]
        if not isinstance(value, dict):
            return value
        if value.keys() == {"$array"}:
            return arrays[value["$array"]]
        if value.keys() == {"$blob"}:
            return entries[value["$blob"]]
        return {key: filled(item) for key, item in value.items()}

    return migrate(filled(document["model"]), document["format"])
