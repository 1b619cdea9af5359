"""What the machine can do, and how to point torch at it without changing the caller's settings."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from tabatlas.core.errors import AtlasError

_MIN_BATCH_ROWS = 32
"""Float32 products of fewer rows use other kernels, which round differently."""

_ALLOCATOR_BLOCK_BYTES = 16 << 20


def resolve_device(name: str) -> torch.device:
    """Return the device that `name` stands for. "auto" is the first CUDA device if there is one, or else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cpu":
        return torch.device(name)
    kind, _, index = str(name).partition(":")
    index = index or "0"
    if kind != "cuda" or not index.isdigit():
        raise AtlasError(f"device={name!r} is unknown. Use 'auto', 'cpu', 'cuda' or 'cuda:N'.")
    if int(index) >= torch.cuda.device_count():
        raise AtlasError(f"device={name!r} was asked for, but torch sees no such GPU. Use device='cpu'.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device computes in bfloat16 natively. Emulated bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if not torch.backends.mkldnn.is_available():
        return False
    if torch.backends.cpu.get_cpu_capability() == "AVX2":  # ATEN_CPU_CAPABILITY can hold a newer CPU to that.
        return False
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Run torch on `count` threads, then restore the caller's setting."""
    previous_count = torch.get_num_threads()
    torch.set_num_threads(count)
    _keep_freed_memory()
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)


def _keep_freed_memory() -> None:
    """Make the allocator reuse the memory of temporary tensors, which saves page faults.

    glibc hands freed memory back to the system until it has once seen a block this large freed. The block is
    never written to, so it costs nothing.
    """
    torch.empty(_ALLOCATOR_BLOCK_BYTES, dtype=torch.uint8)


def padded_rows(x: torch.Tensor) -> torch.Tensor:
    """Pad a short (batch, rows, ...) tensor with rows of zeros.

    A row that is predicted alone then gets exactly the answer that it gets in a small batch.
    """
    missing_rows = _MIN_BATCH_ROWS - x.shape[1]
    if missing_rows <= 0:
        return x
    padding = x.new_zeros(len(x), missing_rows, *x.shape[2:])
    return torch.cat([x, padding], dim=1)
