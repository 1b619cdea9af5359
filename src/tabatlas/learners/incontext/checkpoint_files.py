"""Checkpoints on disk: our safetensors layout, with both heads, and the official one, with one."""

import io
import json
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from tabatlas.core.atomic import replacing
from tabatlas.core.errors import ModelFileError
from tabatlas.networks.incontext.graph import Architecture, InContextNetwork
from tabatlas.networks.incontext.layout import from_official, to_official

FORMAT = 1


def write_checkpoint(network: InContextNetwork, path: Path) -> None:
    """Our layout. Matrices are stored in float16, which is finer than the bfloat16 that trained them."""
    tensors = {name: (t.half() if t.ndim == 2 else t).cpu() for name, t in network.state_dict().items()}
    header = json.dumps({"format": FORMAT, "architecture": asdict(network.size)})
    with replacing(path) as stream:
        stream.write(safetensors.torch.save(tensors, {"tabatlas": header}))


def write_official(network: InContextNetwork, regression: bool, path: Path) -> None:
    write_tensors(to_official(network, regression), path)


def write_tensors(content: object, path: Path) -> None:
    """In torch's format. It is built in memory, since torch's writer turns a full disk into a riddle."""
    torch.save(content, packed := io.BytesIO())
    with replacing(path) as stream:
        stream.write(packed.getbuffer())


def read_checkpoint(source: Path | bytes, name: str) -> InContextNetwork:
    """A float32 network from a file of either layout, or its content. It must be whole, and no code is run."""
    with _explaining(name):
        size, tensors = _read(source)
        network = InContextNetwork(size)
        network.load_state_dict({key: tensor.float() for key, tensor in tensors.items()}, assign=True)
    return network.requires_grad_(False).eval()


def read_size(source: Path | bytes, name: str) -> Architecture:
    with _explaining(name):
        return _read(source)[0]


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except pickle.UnpicklingError as error:
        raise ModelFileError(
            f"The checkpoint {name} holds more than tensors and settings, so it was not opened."
        ) from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelFileError(f"{name} is not a usable in-context checkpoint: {cause}") from error


def _read(source: Path | bytes) -> tuple[Architecture, dict[str, torch.Tensor]]:
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
        official = stream.read(4) == b"PK\3\4"  # torch saves a zip.
        stream.seek(0)
        if not official:
            return _read_ours(stream.read())
        file = source if isinstance(source, Path) else stream
        return from_official(torch.load(file, "cpu", weights_only=True, mmap=file is source))


def _read_ours(content: bytes) -> tuple[Architecture, dict[str, torch.Tensor]]:
    tensors = safetensors.torch.load(content)
    header = json.loads(json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]["tabatlas"])
    if header["format"] > FORMAT:
        raise ValueError("a newer tabatlas wrote it. Upgrade tabatlas.")
    return Architecture(**header["architecture"]), tensors
