"""Tensor's methods that Paddle 3 took from PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._core.device_name import Device
from .._core.dtype import as_dtype
from .._core.size import Size
from .._core.tensor import Tensor
from .._graph.storage import write_to
from .._ops import ops
from ._arguments import INTEGER
from ._keywords import creator
from ._methods import attribute, method
from .gathering import take_along_axis
from .joining import concat, split
from .memory import rebind

__all__ = ["softmax", "Size", "cat", "concatenate", "take_along_dim"]

cat = concatenate = concat
take_along_dim = Tensor.take_along_dim = take_along_axis  # type: ignore[method-assign]

_CASTS = {
    **{name: name for name in "bool uint8 int8 int16 int32 int64 complex64 complex128".split()},
    **{name: name for name in "bfloat16 float16 float32 float64".split()},
    **{"byte": "uint8", "char": "int8", "short": "int16", "int": "int32", "long": "int64"},
    **{"half": "float16", "float": "float32", "double": "float64"},
    **{"cfloat": "complex64", "cdouble": "complex128"},
}


def _caster(name: str, dtype: str) -> Callable[[Tensor], Tensor]:
    def cast(x: Tensor) -> Tensor:
        return x.to(dtype=dtype)

    cast.__name__ = cast.__qualname__ = name
    return cast


for _name, _dtype in _CASTS.items():
    method(_caster(_name, _dtype))


@method
def type_as(x: Tensor, other: Tensor) -> Tensor:
    return x.to(dtype=other.dtype)


@creator
def _filled(shape: Sequence[Any], value: Any, dtype: Any) -> Tensor:
    return ops.fill_constant(shape=shape, value=value, dtype=as_dtype(dtype))


@method
def new_full(
    x: Tensor, size: Any, fill_value: Any, *, dtype: Any = None, device: Any = None, **options: Any
) -> Tensor:
    """A new tensor, by default of `x`'s type and on its place."""
    device = x.place if device is None and not x._is_variable else device
    return _filled(size, fill_value, x.dtype if dtype is None else dtype, device=device, **options)


def _filler(name: str, value: int) -> Callable[..., Tensor]:
    def fill(x: Tensor, size: Any, *more: int, **options: Any) -> Tensor:
        return new_full(x, [size, *more] if isinstance(size, INTEGER) else size, value, **options)

    fill.__name__ = fill.__qualname__ = name
    return fill


for _name, _value in (("new_empty", 0), ("new_zeros", 0), ("new_ones", 1)):
    method(_filler(_name, _value))


@method
def split_with_sizes(x: Tensor, split_sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    return split(x, split_sizes, dim)


@attribute
def itemsize(x: Tensor) -> int:
    return x.element_size()


@attribute
def layout(x: Tensor) -> str:
    return "NCHW"


@attribute
def is_cuda(x: Tensor) -> bool:
    return x.place.is_gpu_place()


@attribute
def device(x: Tensor) -> str:
    return Device(x.place)


@method
def get_device(x: Tensor) -> int:
    """The GPU's number, or -1."""
    return x.place.index if x.place.is_gpu_place() else -1


@method
def stride(x: Tensor, dim: int | None = None) -> Any:
    return x.strides if dim is None else x.strides[dim]


def _require_no_gradient(x: Tensor, name: str) -> None:
    if not x.stop_gradient:
        raise RuntimeError(f"{name} can't be used on a tensor that needs a gradient.")


@method
def apply(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    _require_no_gradient(x, "apply")
    return func(x)


@method
def apply_(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    return x.copy_(apply(x, func))


@method
def resize_(x: Tensor, shape: Sequence[int], fill_zero: bool = False, name: str | None = None) -> Tensor:
    """Keep as many elements, in order, as `shape` holds. Any new ones are 0."""
    _require_no_gradient(x, "resize_")
    flat, count = x._t.flatten(), torch.Size(shape).numel()
    if count > len(flat):
        flat = torch.cat([flat, flat.new_zeros(count - len(flat))])
    rebind(x, flat[:count].view(list(shape)))
    return x


@method
def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Make `x` a view of `source`'s memory, or empty. `offset` counts bytes."""
    value = x._t.new_empty(0) if source is None else source._t
    if shape is not None and stride is None:
        stride = torch.empty(list(shape), device="meta").stride()
    if stride is not None or offset:
        sizes = value.shape if shape is None else shape
        value = value.as_strided(sizes, stride or value.stride(), offset // value.element_size())
    rebind(x, value)
    return x


@method
def softmax(input: Tensor, dim: int | None = None, dtype: Any = None, *, out: Tensor | None = None) -> Tensor:
    """Unlike `nn.functional.softmax`, the default axis is 0 for 0, 1 or 3 dimensions, and otherwise 1."""
    axis = int(input.ndim not in (0, 1, 3)) if dim is None else dim
    result = ops.softmax(input if dtype is None else input.astype(dtype), axis=axis)
    return result if out is None else write_to(out, result)
