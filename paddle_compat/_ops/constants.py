"""Numbers as tensors. Given a Python number, torch makes one at each call, which doubles a small call's time."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from .. import _torch_private as private

_floats: dict[float, Tensor] = {}
_integers: dict[float, Tensor] = {}


@lru_cache(maxsize=64)
def float32(value: float) -> Tensor:
    """It is shared: don't change it, or let autograd save it."""
    return torch.tensor(value, dtype=torch.float32, device="cpu")


def operand(number: float, x: Tensor) -> Tensor | float:
    """What to give torch's arithmetic for a number beside `x`: a kept 0-D tensor, where that gives the same."""
    if x.dtype is torch.float32:
        kept = _floats
    elif x.dtype is torch.int64 and type(number) is int:
        kept = _integers
    else:
        return number
    if not x.is_cpu or is_dynamo_compiling() or private.dispatch_modes():
        return number
    if type(x) is not Tensor and type(x) is not torch.nn.Parameter:
        return number
    if type(number) is not int and not (type(number) is float and number):  # -0.0 equals 0.
        return number
    found = kept.get(number)
    if found is None:
        if torch.is_inference_mode_enabled() or private.in_transform() or not abs(number) < 1e18:
            return number
        if len(kept) > 256:
            kept.clear()
        found = kept[number] = torch.scalar_tensor(number, dtype=x.dtype, device="cpu")
    return found
