"""Float32 products through oneDNN, on the processors where torch's BLAS is the slower.

The choice depends on the processor and the shapes alone, never on a timing, so a run repeats.
"""

from typing import Any

import torch
from torch import Tensor

from .. import _torch_private as private
from .operands import is_eager

#: In multiply-adds. Below this, calling oneDNN takes longer than it saves.
SMALLEST = 1 << 21
#: oneDNN takes a millisecond to prepare for a new shape. Below this, a batch is padded to one of a few sizes.
_SMALLEST_UNPADDED = 1 << 27


def _is_faster() -> bool:
    """MKL leaves AVX-512 unused on AMD's processors, which alone have SSE4a."""
    features = private.cpu_features()
    has_both = torch.backends.mkl.is_available() and private.has_onednn_linear
    return bool(has_both and features.get("sse4a") and torch.backends.cpu.get_cpu_capability() == "AVX512")


IS_FASTER = _is_faster()


def suits(a: Tensor, b: Tensor) -> bool:
    """Whether `a @ b` is a large product of float32 rows and one matrix, with nothing tracing it."""
    if not (IS_FASTER and b.ndim == 2 <= a.ndim and a.dtype is b.dtype is torch.float32):
        return False
    if not (a.is_cpu and b.is_cpu and is_eager(a, b)):
        return False
    inner, columns = b.shape
    if a.shape[-1] != inner or min(inner, columns) < 16 or a.numel() < max(4 * inner, SMALLEST / columns):
        return False
    is_dense = a.layout is b.layout is torch.strided and not (a.is_neg() or b.is_neg())
    return is_dense and bool(torch.backends.mkldnn.enabled) and not private.may_autocast()


def product(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`, for operands that `suits` accepts."""
    if torch.is_grad_enabled() and (a.requires_grad or b.requires_grad):
        out: Tensor = OnednnProduct.apply(a, b)
        return out
    return _product(a, b)


def padded_batch(count: int, work: int) -> int:
    """The batch size that oneDNN sees: one of eight in each doubling, unless the product is large."""
    step = 1 if work >= _SMALLEST_UNPADDED else max(1 << count.bit_length() >> 4, 1)
    return -(-count // step) * step


def with_rows(x: Tensor, count: int) -> Tensor:
    return x if count == x.shape[0] else torch.constant_pad_nd(x, (0, 0, 0, count - x.shape[0]))


def _product(a: Tensor, b: Tensor) -> Tensor:
    (inner, columns), rows, work = b.shape, a.flatten(0, -2), a.numel() * b.shape[1]
    count = rows.shape[0]
    if rows.stride(0) == 1:  # A weight's gradient, in which the batch is the inner axis.
        size = padded_batch(inner, work)
        rows, b = with_rows(rows.t(), size).t(), with_rows(b, size)
    else:
        rows = with_rows(rows, padded_batch(count, work))
    weight = b.t()
    if not (b.is_contiguous() or weight.is_contiguous()):
        weight = b.contiguous().t()
    out: Tensor = private.onednn_linear(rows, weight, None, "none", [], "")
    if a.ndim == 2 and out.shape[0] == count:
        return out
    # Detached, it is no view to autograd, and so may be changed in place.
    return out[:count].view(*a.shape[:-1], columns).detach()


def _matmul(a: Tensor, b: Tensor) -> Tensor:
    return product(a, b) if suits(a, b) else torch.matmul(a, b)


class OnednnProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(a if ctx.needs_input_grad[1] else None, b if ctx.needs_input_grad[0] else None)
        return _product(a, b)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (a, b), grad = ctx.saved_tensors, grads[0]
        return (
            None if b is None else _matmul(grad, b.t()),
            None if a is None else _matmul(a.flatten(0, -2).t(), grad.flatten(0, -2)),
        )
