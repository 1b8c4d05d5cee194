"""Constructors in torch's style, such as `FloatTensor([1, 2])` and `FloatTensor(2, 3)`."""

from collections.abc import Callable
from typing import Any

from .. import tensor
from .._core.tensor import Tensor

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
]


def _constructor(dtype: str) -> Callable[..., Tensor]:
    """A class, since programs write annotations such as `LongTensor | None`."""

    def make(_: type, *args: Any) -> Tensor:
        if all(isinstance(size, int) for size in args):
            return tensor.zeros(list(args) or [0], dtype)
        (data,) = args
        return tensor.to_tensor(data, dtype)

    return type(f"{dtype.title()}Tensor", (), {"__new__": make})


HalfTensor, BFloat16Tensor = _constructor("float16"), _constructor("bfloat16")
FloatTensor, DoubleTensor = _constructor("float32"), _constructor("float64")
BoolTensor, ByteTensor, CharTensor = _constructor("bool"), _constructor("uint8"), _constructor("int8")
ShortTensor, IntTensor, LongTensor = _constructor("int16"), _constructor("int32"), _constructor("int64")
