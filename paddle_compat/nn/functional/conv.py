"""Convolutions. The 1-D ones are 2-D ops on an image of height 1."""

from collections.abc import Callable
from typing import Any

from ..._core.checks import check_dtype
from ..._core.dtype import INT32_64
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from .window_args import LAYOUTS, check_rank, is_channel_last, padding_attrs, per_axis, with_unit_height

__all__ = ["conv1d", "conv1d_transpose", "conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"]


def window_attrs(
    rank: int, stride: Any, padding: Any, dilation: Any, groups: int, data_format: str
) -> dict[str, Any]:
    """The attributes of a convolution op."""
    channel_last = is_channel_last(data_format, rank)
    paddings, algorithm = padding_attrs(padding, rank, channel_last)
    if groups < 1:
        raise ValueError(f"groups must be positive, not {groups}.")
    height = [1] * (rank == 1)
    return {
        "strides": height + per_axis(stride, rank, "stride"),
        "paddings": with_unit_height(paddings) if height else paddings,
        "padding_algorithm": algorithm,
        "dilations": height + per_axis(dilation, rank, "dilation"),
        "groups": groups,
        "data_format": LAYOUTS[max(rank, 2)][int(channel_last)],
    }


def _conv_nd(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    padding_algorithm: str | None = None,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    channel_dim: int = 1,
    op_type: str = "conv2d",
    use_cudnn: bool = True,
    use_mkldnn: bool = False,
    name: str | None = None,
) -> Tensor:
    """What Paddle's layers call, and so the subclasses that change a layer's weight on the way."""
    padding, rank = padding_algorithm if padding_algorithm in ("SAME", "VALID") else padding, weight.ndim - 2
    return convolve(rank, x, weight, bias, window_attrs(rank, stride, padding, dilation, groups, data_format))


def _apply(
    op: Callable[..., Tensor], rank: int, x: Tensor, weight: Tensor, bias: Any, attrs: dict[str, Any]
) -> Tensor:
    channel_last = attrs["data_format"][1] != "C"
    if rank == 1:
        height = [1 if channel_last else 2]
        x, weight = ops.unsqueeze2(x, axes=height), ops.unsqueeze2(weight, axes=[2])
        return ops.squeeze2(_apply(op, 2, x, weight, bias, attrs), axes=height)
    # Programs and AMP must see Paddle's two ops. Where no mode is on, one op adds the bias in place.
    if bias is None or not (state.detour or bias.ndim != 1):
        return op(x, weight, bias, **attrs)
    return ops.elementwise_add(op(x, weight, **attrs), bias, axis=-1 if channel_last or bias.ndim > 1 else 1)


def _channels(rank: int, x: Tensor, weight: Tensor, attrs: dict[str, Any]) -> int:
    check_rank(x, rank + 2)
    check_rank(weight, rank + 2, "weight")
    if 0 in weight.shape:
        raise ValueError(f"The weight must have some values, but its shape is {list(weight.shape)}.")
    channels = x.shape[1 if attrs["data_format"][1] == "C" else -1]
    if channels < 0 or channels % attrs["groups"]:
        raise ValueError(
            f"The channels of x{list(x.shape)} must be known, and a multiple of groups ({attrs['groups']})."
        )
    return channels


def convolve(rank: int, x: Tensor, weight: Tensor, bias: Any, attrs: dict[str, Any]) -> Tensor:
    depthwise = _channels(rank, x, weight, attrs) == attrs["groups"] > 1
    op = ops.conv3d if rank == 3 else ops.depthwise_conv2d if depthwise else ops.conv2d
    return _apply(op, rank, x, weight, bias, attrs)


def _output_size(size: Any, rank: int) -> Any:
    if not isinstance(size, Tensor):
        return per_axis(size, rank, "output_size")
    check_dtype(size.dtype, "output_size", INT32_64)
    if list(size.shape) not in ([], [1], [rank]):
        raise ValueError(f"output_size must hold 1 or {rank} integers, but has shape {list(size.shape)}.")
    return size if rank > 1 and list(size.shape) == [rank] else [size] * rank


def convolve_transposed(
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Any,
    attrs: dict[str, Any],
    output_padding: Any,
    output_size: Any,
) -> Tensor:
    depthwise = _channels(rank, x, weight, attrs) == attrs["groups"] > 1 and weight.shape[1] == 1
    if output_size is not None:
        if output_padding != 0:
            raise ValueError("Give output_size or output_padding, not both.")
        size = _output_size(output_size, rank)
        attrs = attrs | {"output_size": [1, *size] if rank == 1 else size}
    elif output_padding != 0:
        attrs = attrs | {
            "output_padding": [0] * (rank == 1) + per_axis(output_padding, rank, "output_padding")
        }
    if rank == 3:
        return _apply(ops.conv3d_transpose, rank, x, weight, bias, attrs)
    return _apply(
        ops.depthwise_conv2d_transpose if depthwise else ops.conv2d_transpose, rank, x, weight, bias, attrs
    )


def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    return convolve(1, x, weight, bias, window_attrs(1, stride, padding, dilation, groups, data_format))


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    return convolve(2, x, weight, bias, window_attrs(2, stride, padding, dilation, groups, data_format))


def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    return convolve(3, x, weight, bias, window_attrs(3, stride, padding, dilation, groups, data_format))


def conv1d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
    output_size: Any = None,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    attrs = window_attrs(1, stride, padding, dilation, groups, data_format)
    return convolve_transposed(1, x, weight, bias, attrs, output_padding, output_size)


def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    output_size: Any = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    attrs = window_attrs(2, stride, padding, dilation, groups, data_format)
    return convolve_transposed(2, x, weight, bias, attrs, output_padding, output_size)


def conv3d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
    output_size: Any = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    attrs = window_attrs(3, stride, padding, dilation, groups, data_format)
    return convolve_transposed(3, x, weight, bias, attrs, output_padding, output_size)


def deform_convolve(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Any,
    mask: Any,
    attrs: dict[str, Any],
    deformable_groups: int,
) -> Tensor:
    _channels(2, x, weight, attrs)
    window = {name: attrs[name] for name in ("strides", "paddings", "dilations", "groups")}
    op = ops.deformable_conv_v1 if mask is None else ops.deformable_conv
    out = op(x, offset, weight, mask, deformable_groups=deformable_groups, **window)
    return out if bias is None else ops.elementwise_add(out, bias, axis=1)
