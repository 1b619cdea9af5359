"""What the machine can do, and how torch is pointed at it without leaving a trace."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from tabatlas.core.errors import AtlasError


def resolve_device(name: str) -> torch.device:
    """`"auto"` is the first CUDA device where there is one, else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cpu":
        return torch.device(name)
    kind, _, index = str(name).partition(":")
    if kind != "cuda" or not (index or "0").isdigit():
        raise AtlasError(f"device={name!r} is unknown. Use 'auto', 'cpu', 'cuda' or 'cuda:N'.")
    if int(index or 0) >= torch.cuda.device_count():
        raise AtlasError(f"device={name!r} was asked for, but torch sees no such GPU. Use device='cpu'.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 runs in hardware. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def has_onednn(x: torch.Tensor) -> bool:
    """Whether oneDNN's products can be used on `x`. In float32 they can be far quicker than torch's default."""
    return (
        x.is_cpu and torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    )


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Run torch on `count` threads, then restore the caller's setting."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    # glibc hands freed memory back to the system, to be faulted in again, until it has once seen a block this
    # large freed. The block is never touched, so it costs nothing.
    torch.empty(16 << 20, dtype=torch.uint8)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def padded_rows(x: torch.Tensor) -> torch.Tensor:
    """(batch, rows, ...) with rows of zeros added, up to 32.

    Float32 products of a few rows take other kernels, which round differently. This way a row alone gets the very
    answer that it gets in a short batch.
    """
    return torch.cat([x, x.new_zeros(len(x), 32 - x.shape[1], *x.shape[2:])], 1) if x.shape[1] < 32 else x
