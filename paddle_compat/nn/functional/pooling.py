"""Pooling. The 1-D functions are 2-D ops on an image of height 1."""

import math
from collections.abc import Callable
from typing import Any

from ..._core.checks import check_choice, check_type
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from ...tensor._torch_orders import or_torchs_order
from .window_args import LAYOUTS, check_rank, is_channel_last, padding_attrs, per_axis, with_unit_height

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]


def _window_attrs(
    rank: int, kernel_size: Any, stride: Any, padding: Any, ceil_mode: bool, data_format: str
) -> dict[str, Any]:
    channel_last = is_channel_last(data_format, rank)
    kernel = per_axis(kernel_size, rank, "kernel_size")
    strides = kernel if stride is None else per_axis(stride, rank, "stride")
    if any(type(n) is int and n < 1 for n in kernel + strides):
        raise ValueError(f"kernel_size and stride must be positive, not {kernel} and {strides}.")
    paddings, algorithm = padding_attrs(padding, rank, channel_last)
    if algorithm == "VALID" and ceil_mode:
        raise ValueError("ceil_mode must be False when padding is 'VALID'.")
    height = [1] * (rank == 1)
    return {
        "ksize": height + kernel,
        "strides": height + strides,
        "paddings": with_unit_height(paddings) if height else paddings,
        "padding_algorithm": algorithm,
        "ceil_mode": ceil_mode,
        "data_format": LAYOUTS[max(rank, 2)][int(channel_last)],
    }


def _apply(op: Callable[..., Any], rank: int, *inputs: Tensor, **attrs: Any) -> Any:
    for x in inputs:
        check_rank(x, rank + 2)
    if rank > 1:
        return op(*inputs, **attrs)
    height = [1 if attrs.get("data_format") == "NHWC" else 2]
    out = op(*(ops.unsqueeze2(x, axes=height) for x in inputs), **attrs)
    if isinstance(out, tuple):
        return tuple(ops.squeeze2(x, axes=height) for x in out)
    return ops.squeeze2(out, axes=height)


def _pool(rank: int, x: Tensor, **attrs: Any) -> Tensor:
    return _apply(ops.pool3d if rank == 3 else ops.pool2d, rank, x, **attrs)


def _pool_with_index(rank: int, x: Tensor, **attrs: Any) -> tuple[Tensor, Tensor]:
    return _apply(ops.max_pool3d_with_index if rank == 3 else ops.max_pool2d_with_index, rank, x, **attrs)


def _average(rank: int, x: Tensor, attrs: dict[str, Any], exclusive: bool, divisor: float | None) -> Tensor:
    out = _pool(rank, x, pooling_type="avg", exclusive=exclusive, **attrs)
    if divisor is None:
        return out
    check_type(divisor, "divisor_override", (int, float))
    # Paddle rescales the average by the whole kernel, also where a window hangs over the edge.
    return ops.scale(out, scale=math.prod(attrs["ksize"]) / divisor)


def _max(rank: int, x: Tensor, attrs: dict[str, Any], return_mask: bool) -> Any:
    if not return_mask:
        return _pool(rank, x, pooling_type="max", **attrs)
    if attrs["data_format"][1] != "C" or len(attrs["paddings"]) > len(attrs["ksize"]):
        raise ValueError("return_mask needs a channel-first data_format, and the same padding on both sides.")
    window = {name: attrs[name] for name in ("ksize", "strides", "paddings")}
    return _pool_with_index(
        rank, x, ceil_mode=attrs["ceil_mode"] and state.level.masked_pool_has_ceil_mode, **window
    )


def _output_size(rank: int, x: Tensor, output_size: Any, channel_last: bool = False) -> list[Any]:
    """A size for each axis of the op, where None keeps the input's."""
    check_rank(x, rank + 2)
    if isinstance(output_size, list | tuple) and len(output_size) == rank:
        own = x.shape[1:-1] if channel_last else x.shape[2:]
        output_size = [n if size is None else size for size, n in zip(output_size, own)]
    elif isinstance(output_size, Tensor):
        return output_size  # type: ignore[return-value]
    sizes = per_axis(output_size, rank, "output_size")
    if any(type(n) is int and n < 1 for n in sizes):
        raise ValueError(f"output_size must be positive, and known, not {sizes}.")
    return [1] * (rank == 1) + sizes


def _adaptive_average(rank: int, x: Tensor, output_size: Any, data_format: str) -> Tensor:
    ksize = _output_size(rank, x, output_size, is_channel_last(data_format, max(rank, 2)))
    return _pool(rank, x, pooling_type="avg", adaptive=True, ksize=ksize, data_format=data_format)


def _adaptive_max(rank: int, x: Tensor, output_size: Any, return_mask: bool) -> Any:
    out = _pool_with_index(rank, x, adaptive=True, ksize=_output_size(rank, x, output_size))
    return out if return_mask else out[0]


def _fractional(
    rank: int, x: Tensor, output_size: Any, kernel_size: Any, random_u: float | None, return_mask: bool
) -> Any:
    if random_u is not None and not 0 < random_u < 1:
        raise ValueError(f"random_u must be between 0 and 1, not {random_u}.")
    out = (ops.fractional_max_pool3d if rank == 3 else ops.fractional_max_pool2d)(
        x,
        output_size=_output_size(rank, x, output_size),
        kernel_size=per_axis(kernel_size or 0, rank, "kernel_size"),
        random_u=random_u or 0.0,
    )
    return out if return_mask else out[0]


def _unpool(
    rank: int,
    x: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    data_format: str,
    output_size: Any,
) -> Tensor:
    check_choice(data_format, "data_format", LAYOUTS[rank][:1])
    check_rank(x, rank + 2)
    attrs = _window_attrs(rank, kernel_size, stride, padding, False, data_format)
    window = {name: attrs[name] for name in ("ksize", "strides", "paddings")}
    if output_size is not None:
        check_type(output_size, "output_size", (list, tuple))
        if len(output_size) not in ((1, 2, 3, 4) if rank == 1 else (rank, rank + 2)):
            raise ValueError(f"output_size must have {rank} or {rank + 2} items, not {len(output_size)}.")
        sizes = list(output_size[-rank:])
        for size, n, k, s, p in zip(sizes, x.shape[2:], *(values[-rank:] for values in window.values())):
            usual = (n - 1) * s + k - 2 * p
            if isinstance(size, int) and n >= 0 and abs(size - usual) >= s:
                raise ValueError(f"invalid output_size {sizes}: {size} must be within {s} of {usual}.")
        window["output_size"] = [1] * (rank == 1) + sizes
    return _apply(ops.unpool3d if rank == 3 else ops.unpool, rank, x, indices, **window)


def avg_pool1d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    attrs = _window_attrs(1, kernel_size, stride, padding, ceil_mode, "NCL")
    return _average(1, x, attrs, exclusive, None)


def avg_pool2d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    attrs = _window_attrs(2, kernel_size, stride, padding, ceil_mode, data_format)
    return _average(2, x, attrs, exclusive, divisor_override)


def avg_pool3d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    attrs = _window_attrs(3, kernel_size, stride, padding, ceil_mode, data_format)
    return _average(3, x, attrs, exclusive, divisor_override)


def max_pool1d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    attrs = _window_attrs(1, kernel_size, stride, padding, ceil_mode, "NCL")
    return _max(1, x, attrs, return_mask)


def max_pool2d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    attrs = _window_attrs(2, kernel_size, stride, padding, ceil_mode, data_format)
    return _max(2, x, attrs, return_mask)


def max_pool3d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Any:
    attrs = _window_attrs(3, kernel_size, stride, padding, ceil_mode, data_format)
    return _max(3, x, attrs, return_mask)


@or_torchs_order(4, bool, "ceil_mode")
def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    attrs = _window_attrs(1, kernel_size, stride, padding, ceil_mode, data_format)
    return _apply(ops.lp_pool2d, 1, x, norm_type=float(norm_type), **attrs)


@or_torchs_order(4, bool, "ceil_mode")
def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    attrs = _window_attrs(2, kernel_size, stride, padding, ceil_mode, data_format)
    return _apply(ops.lp_pool2d, 2, x, norm_type=float(norm_type), **attrs)


def adaptive_avg_pool1d(x: Tensor, output_size: Any, name: str | None = None) -> Tensor:
    return _adaptive_average(1, x, output_size, "NCHW")


def adaptive_avg_pool2d(
    x: Tensor, output_size: Any, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    return _adaptive_average(2, x, output_size, data_format)


def adaptive_avg_pool3d(
    x: Tensor, output_size: Any, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    return _adaptive_average(3, x, output_size, data_format)


def adaptive_max_pool1d(
    x: Tensor, output_size: Any, return_mask: bool = False, name: str | None = None
) -> Any:
    return _adaptive_max(1, x, output_size, return_mask)


def adaptive_max_pool2d(
    x: Tensor, output_size: Any, return_mask: bool = False, name: str | None = None
) -> Any:
    return _adaptive_max(2, x, output_size, return_mask)


def adaptive_max_pool3d(
    x: Tensor, output_size: Any, return_mask: bool = False, name: str | None = None
) -> Any:
    return _adaptive_max(3, x, output_size, return_mask)


def fractional_max_pool2d(
    x: Tensor,
    output_size: Any,
    kernel_size: Any = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    return _fractional(2, x, output_size, kernel_size, random_u, return_mask)


def fractional_max_pool3d(
    x: Tensor,
    output_size: Any,
    kernel_size: Any = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    return _fractional(3, x, output_size, kernel_size, random_u, return_mask)


def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    data_format: str = "NCL",
    output_size: Any = None,
    name: str | None = None,
) -> Tensor:
    return _unpool(1, x, indices, kernel_size, stride, padding, data_format, output_size)


def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    data_format: str = "NCHW",
    output_size: Any = None,
    name: str | None = None,
) -> Tensor:
    return _unpool(2, x, indices, kernel_size, stride, padding, data_format, output_size)


def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    data_format: str = "NCDHW",
    output_size: Any = None,
    name: str | None = None,
) -> Tensor:
    return _unpool(3, x, indices, kernel_size, stride, padding, data_format, output_size)
