"""Linear layers for inference through oneDNN, the CPU library that torch also calls MKL-DNN.

In float32, oneDNN's matrix products can be over twice as quick as torch's default ones. torch has a public route to
them, a 1×1 convolution, and two private operators. This is the only module that calls the private ones. It does so
only if this version of torch has them, and otherwise takes the public route, which gives the same results up to
rounding.

The private operators are kept for two things that no public route offers, measured on one Zen 5 core with torch 2.13:

- They keep a weight in oneDNN's packed layout between calls. An in-context network of the released size then predicts
  one row in 20 ms in bfloat16, against 32 ms with `F.linear` and about 50 ms with a convolution or mkldnn tensors.
  In float32, products of 8 to 128 rows take at least 1.7 times as long by `F.linear` or a convolution.
- They fuse the GELU into the product. By the best public route, the embedding learner predicts about a fifth slower.

Where neither matters, as in attention, `public_linear` is within about 10% and is used instead.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_TYPICAL_ROWS = 256
"""The number of input rows that a packed weight's layout is chosen for. It works with any number."""

_MIN_CONVOLUTION_ROWS = 64
"""A convolution rearranges its weight at every call, which costs more than it saves on fewer rows."""

_fused_linear: Any = getattr(torch.ops.mkldnn, "_linear_pointwise", None)
_reorder_weight: Any = getattr(torch.ops.mkldnn, "_reorder_linear_weight", None)
_HAS_PRIVATE_OPERATORS = _fused_linear is not None and _reorder_weight is not None


def supports(x: Tensor) -> bool:
    """Return whether `x` is on a CPU that oneDNN has quick kernels for. The other functions require it."""
    if not x.is_cpu or not torch.backends.mkldnn.is_available():
        return False
    return torch.backends.cpu.get_cpu_capability().startswith("AVX")


def pack(weight: Tensor) -> Tensor:
    """Lay out an (outputs, inputs) weight for repeated calls of `linear`. The result is of no other use."""
    if not _HAS_PRIVATE_OPERATORS:
        return weight
    return _reorder_weight(weight, _TYPICAL_ROWS)


def linear(x: Tensor, weight: Tensor, bias: Tensor, gelu: bool = False, residual: Tensor | None = None) -> Tensor:
    """Return `x @ weight.T + bias`, either plus a residual or through a GELU if asked. The weight may be packed."""
    if not _HAS_PRIVATE_OPERATORS:
        outputs = public_linear(x, weight, bias)
        if residual is not None:
            return outputs + residual
        return F.gelu(outputs) if gelu else outputs

    if residual is not None:
        return _fused_linear.binary(x, residual.contiguous(), weight, bias, "add")
    activation = "gelu" if gelu else "none"
    return _fused_linear(x, weight, bias, activation, [], "none")  # The last two select the exact GELU.


def public_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `x @ weight.T + bias` through torch's public functions. The weight must not be packed."""
    *batch_shape, inputs = x.shape
    rows = x.numel() // inputs
    # In bfloat16, torch's linear layer uses oneDNN already.
    if x.dtype != torch.float32 or rows < _MIN_CONVOLUTION_ROWS:
        return F.linear(x, weight, bias)
    # With their channels last in memory, the rows are already the pixels of an image, so nothing is copied.
    image = x.reshape(1, rows, 1, inputs).permute(0, 3, 1, 2)  # (1, inputs, rows, 1)
    kernel = weight[:, :, None, None]  # (outputs, inputs, 1, 1)
    outputs = torch.mkldnn_convolution(image, kernel, bias, padding=(0, 0), stride=(1, 1), dilation=(1, 1), groups=1)
    return outputs.permute(0, 2, 3, 1).reshape(*batch_shape, -1)
