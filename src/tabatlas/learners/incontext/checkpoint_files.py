"""Reading and writing the in-context network's weights.

There are two layouts. Ours is a safetensors file with both heads and a JSON header. The official one, which the
`tabicl` package reads, is a torch file with one head. Reading either runs no code from the file.
"""

import io
import json
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from tabatlas.core.atomic import replacing
from tabatlas.core.errors import ModelFileError
from tabatlas.networks.incontext.graph import Architecture, InContextNetwork
from tabatlas.networks.incontext.layout import from_official, to_official

FORMAT = 1
"""The version of our layout."""

_ZIP_SIGNATURE = b"PK\3\4"
"""The first bytes of a zip archive, which is what torch saves."""

_HEADER_LENGTH_BYTES = 8
"""A safetensors file begins with the length of its JSON header, in this many bytes."""

_MAX_CAUSE_LENGTH = 200


def write_checkpoint(network: InContextNetwork, path: Path) -> None:
    """Write the network in our layout. Matrices are stored in float16, which is finer than training's bfloat16."""
    tensors = {}
    for name, tensor in network.state_dict().items():
        if tensor.ndim == 2:
            tensor = tensor.half()
        tensors[name] = tensor.cpu()
    header = json.dumps({"format": FORMAT, "architecture": architecture_state(network.size)})
    with replacing(path) as stream:
        stream.write(safetensors.torch.save(tensors, metadata={"tabatlas": header}))


def write_official(network: InContextNetwork, regression: bool, path: Path) -> None:
    """Write the network, with the head for one task, in the official layout."""
    write_tensors(to_official(network, regression), path)


def write_tensors(content: object, path: Path) -> None:
    """Write in torch's format. The file is built in memory, because torch reports a full disk obscurely."""
    buffer = io.BytesIO()
    torch.save(content, buffer)
    with replacing(path) as stream:
        stream.write(buffer.getbuffer())


def read_checkpoint(source: Path | bytes, name: str) -> InContextNetwork:
    """Return the float32 network in a file of either layout, or in its bytes. Errors refer to it as `name`."""
    with _explaining_errors(name):
        size, tensors = _read(source)
        network = InContextNetwork(size)
        network.load_state_dict({key: tensor.float() for key, tensor in tensors.items()}, assign=True)
    return network.requires_grad_(False).eval()


def read_size(source: Path | bytes, name: str) -> Architecture:
    """Return the architecture in a file of either layout, or in its bytes. Errors refer to it as `name`."""
    with _explaining_errors(name):
        size, _ = _read(source)
    return size


def architecture_state(size: Architecture) -> dict[str, Any]:
    """Return the architecture as checkpoints and pretraining runs save it."""
    return {
        "classes": size.classes,
        "quantiles": size.quantiles,
        "width": size.width,
        "group": size.group,
        "column_blocks": size.column_blocks,
        "column_heads": size.column_heads,
        "inducing": size.inducing,
        "row_blocks": size.row_blocks,
        "row_heads": size.row_heads,
        "cls_tokens": size.cls_tokens,
        "rope_base": size.rope_base,
        "rope_interleaved": size.rope_interleaved,
        "context_blocks": size.context_blocks,
        "context_heads": size.context_heads,
        "expansion": size.expansion,
        "norm_bias": size.norm_bias,
    }


def restore_architecture(state: dict[str, Any]) -> Architecture:
    """Rebuild the architecture that `architecture_state` saved."""
    return Architecture(
        classes=state["classes"],
        quantiles=state["quantiles"],
        width=state["width"],
        group=state["group"],
        column_blocks=state["column_blocks"],
        column_heads=state["column_heads"],
        inducing=state["inducing"],
        row_blocks=state["row_blocks"],
        row_heads=state["row_heads"],
        cls_tokens=state["cls_tokens"],
        rope_base=state["rope_base"],
        rope_interleaved=state["rope_interleaved"],
        context_blocks=state["context_blocks"],
        context_heads=state["context_heads"],
        expansion=state["expansion"],
        norm_bias=state["norm_bias"],
    )


def _read(source: Path | bytes) -> tuple[Architecture, dict[str, Tensor]]:
    if isinstance(source, bytes):
        if source.startswith(_ZIP_SIGNATURE):
            return from_official(torch.load(io.BytesIO(source), map_location="cpu", weights_only=True))
        return _read_our_layout(source)
    with source.open("rb") as stream:
        signature = stream.read(len(_ZIP_SIGNATURE))
    if signature == _ZIP_SIGNATURE:
        return from_official(torch.load(source, map_location="cpu", weights_only=True, mmap=True))
    return _read_our_layout(source.read_bytes())


def _read_our_layout(content: bytes) -> tuple[Architecture, dict[str, Tensor]]:
    tensors = safetensors.torch.load(content)
    header = json.loads(_safetensors_metadata(content)["tabatlas"])
    if header["format"] > FORMAT:
        raise ValueError("a newer tabatlas wrote it. Upgrade tabatlas")
    return restore_architecture(header["architecture"]), tensors


def _safetensors_metadata(content: bytes) -> dict[str, str]:
    """Return the metadata of a safetensors file. The library reads it only from a path, not from bytes."""
    header_length = int.from_bytes(content[:_HEADER_LENGTH_BYTES], "little")
    header = content[_HEADER_LENGTH_BYTES : _HEADER_LENGTH_BYTES + header_length]
    return json.loads(header)["__metadata__"]


@contextmanager
def _explaining_errors(name: str) -> Iterator[None]:
    """Turn the many errors that a damaged or foreign file can cause into a ModelFileError."""
    try:
        yield
    except pickle.UnpicklingError as error:
        raise ModelFileError(
            f"The checkpoint {name} holds more than tensors and settings, so it was not opened: loading it could "
            "run code. Use a checkpoint that holds only a config and a state_dict."
        ) from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        one_line = " ".join(str(error).split())
        cause = one_line[:_MAX_CAUSE_LENGTH].rstrip(".")
        raise ModelFileError(
            f"{name} is not a usable in-context checkpoint: {cause}. "
            "A checkpoint must be a complete file from `tabatlas pretrain` or from TabICLv2."
        ) from error
