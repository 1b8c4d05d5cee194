"""`torch.matmul`, by the quickest route on a CPU."""

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from . import half_matmul, onednn_matmul

#: No product is large enough for oneDNN unless its operands' sizes multiply to this. It is quick to ask.
_BOUND = 16 * onednn_matmul.SMALLEST


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`torch.matmul`, through oneDNN where that is faster, or in fp32 where the CPU only emulates the dtype."""
    if a.dtype is not torch.float32:
        return half_matmul.matmul(a, b)
    if not is_dynamo_compiling():
        size = a.numel() * b.numel()  # A tracer's is no int, and comparing it would tie the trace to it.
        is_large = type(size) is int and size >= _BOUND and size >= onednn_matmul.SMALLEST * sum(a.shape[-1:])
        if is_large and onednn_matmul.suits(a, b):
            return onednn_matmul.product(a, b)
    return a.mm(b) if a.ndim == 2 == b.ndim else a.matmul(b)
