"""Matrix products that stay fast in fp16 and bf16 on CPUs with no instructions for them."""

import platform

import torch
from torch import Tensor

from .. import _torch_private as private


def _emulated_dtypes() -> frozenset[torch.dtype]:
    if not torch.backends.mkldnn.is_available():
        return frozenset({torch.float16, torch.bfloat16})
    bf16 = private.onednn_has_bf16()
    if platform.machine().lower() in ("x86_64", "amd64"):
        # oneDNN accepts bf16 on every AVX-512 CPU, but emulates it on the older ones.
        bf16 = bf16 and private.cpu_has_avx512_bf16()
    native = {torch.float16: private.onednn_has_fp16(), torch.bfloat16: bf16}
    return frozenset(dtype for dtype, supported in native.items() if not supported)


EMULATED_DTYPES = _emulated_dtypes()


def needs_upcast(tensor: Tensor) -> bool:
    """Whether a product of this tensor is faster in fp32 than in its own dtype."""
    return tensor.dtype in EMULATED_DTYPES and tensor.is_cpu


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`torch.matmul`, computed in fp32 and rounded once where the CPU only emulates the dtype."""
    dtype = a.dtype
    if dtype not in EMULATED_DTYPES or not a.is_cpu or b.dtype != dtype:
        return torch.matmul(a, b)
    if torch.is_autocast_enabled("cpu"):
        with torch.autocast("cpu", enabled=False):
            return matmul(a, b)
    return torch.matmul(a.float(), b.float()).to(dtype)
