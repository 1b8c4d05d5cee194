"""Convolutions that make their own parameters."""

from typing import Any

from ..._core import unique_name
from ..._core.checks import check_dtype, check_type
from ..._core.dtype import FLOAT
from ..._core.tensor import Tensor
from ...nn.conv import check_has_weight, filter_initializer
from ...nn.functional.conv import convolve, convolve_transposed, deform_convolve, window_attrs
from ...nn.functional.window_args import check_rank, per_axis
from ...nn.named_activation import activate
from ...nn.parameters import make_parameter

__all__ = ["conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose", "deform_conv2d"]


def _checked_attrs(
    rank: int, x: Tensor, window: tuple[Any, ...], groups: int | None, data_format: str, use_cudnn: bool
) -> dict[str, Any]:
    """`window` is the stride, the padding and the dilation."""
    check_rank(x, rank + 2, "input")
    check_dtype(x.dtype, "input", FLOAT)
    check_type(use_cudnn, "use_cudnn", bool)
    return window_attrs(rank, *window, 1 if groups is None else groups, data_format)  # type: ignore[call-arg]


def _channels(x: Tensor, attrs: dict[str, Any]) -> int:
    channels = x.shape[1 if attrs["data_format"][1] == "C" else -1]
    if channels < 1 or channels % attrs["groups"]:
        raise ValueError(
            f"The channels of {list(x.shape)} must be known, and a multiple of {attrs['groups']} groups."
        )
    return channels


def _parameters(
    owner: str,
    x: Tensor,
    attrs: dict[str, Any],
    count: int,
    kernel: list[int],
    given: tuple[Any, Any],
    transposed: bool = False,
) -> tuple[Any, Any]:
    """The filter and the bias for `count` output channels."""
    check_has_weight(given[0])
    if count < 1 or min(kernel) < 1:
        raise ValueError(f"num_filters and filter_size must be positive, not {count} and {kernel}.")
    channels, groups = _channels(x, attrs), attrs["groups"]
    sides = [channels, count // groups] if transposed else [count, channels // groups]
    initializer = None if transposed else filter_initializer(channels, kernel)
    weight = make_parameter(owner, given[0], sides + kernel, x.dtype, False, initializer)
    return weight, make_parameter(owner, given[1], [count], x.dtype, is_bias=True)


def _convolution(rank: int, layout: str) -> Any:
    def conv(
        input: Tensor,
        num_filters: int,
        filter_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = layout,
    ) -> Tensor:
        attrs = _checked_attrs(rank, input, (stride, padding, dilation), groups, data_format, use_cudnn)
        # Paddle names the parameters after the op, which it chooses by the engine.
        depthwise = rank == 2 and not use_cudnn and groups == _channels(input, attrs)
        owner = name or unique_name.generate("depthwise_" * depthwise + f"conv{rank}d")
        kernel = per_axis(filter_size, rank, "filter_size")
        weight, bias = _parameters(owner, input, attrs, num_filters, kernel, (param_attr, bias_attr))
        return activate(convolve(rank, input, weight, bias, attrs), act)

    conv.__name__ = conv.__qualname__ = f"conv{rank}d"
    return conv


def _kernel_for(x: Tensor, output_size: Any, attrs: dict[str, Any]) -> list[int]:
    """The filter size that makes a transposed convolution give `output_size`."""
    rank, paddings = x.ndim - 2, attrs["paddings"]
    if output_size is None:
        raise ValueError("Give filter_size or output_size.")
    targets = per_axis(
        output_size if not isinstance(output_size, Tensor) else [output_size] * rank, rank, "output_size"
    )
    if any(isinstance(n, Tensor) for n in targets):
        raise ValueError("Give filter_size when output_size is a tensor, or holds one.")
    totals = (
        [2 * p for p in paddings]
        if len(paddings) == rank
        else [a + b for a, b in zip(paddings[::2], paddings[1::2])]
    )
    sizes = x.shape[2:] if attrs["data_format"][1] == "C" else x.shape[1:-1]
    return [
        (target - (n - 1) * s + total - 1) // d + 1
        for target, n, s, total, d in zip(targets, sizes, attrs["strides"], totals, attrs["dilations"])
    ]


def _transposed_convolution(rank: int, layout: str) -> Any:
    def conv_transpose(
        input: Tensor,
        num_filters: int,
        output_size: Any = None,
        filter_size: Any = None,
        padding: Any = 0,
        stride: Any = 1,
        dilation: Any = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = layout,
    ) -> Tensor:
        attrs = _checked_attrs(rank, input, (stride, padding, dilation), groups, data_format, use_cudnn)
        if num_filters % attrs["groups"]:
            raise ValueError(f"num_filters ({num_filters}) must be a multiple of groups ({groups}).")
        depthwise = rank == 2 and not use_cudnn and groups == num_filters == _channels(input, attrs)
        owner = name or unique_name.generate("depthwise_" * depthwise + f"conv{rank}d_transpose")
        kernel = (
            _kernel_for(input, output_size, attrs)
            if filter_size is None
            else per_axis(filter_size, rank, "filter_size")
        )
        weight, bias = _parameters(owner, input, attrs, num_filters, kernel, (param_attr, bias_attr), True)
        return activate(convolve_transposed(rank, input, weight, bias, attrs, 0, output_size), act)

    conv_transpose.__name__ = conv_transpose.__qualname__ = f"conv{rank}d_transpose"
    return conv_transpose


conv2d, conv3d = _convolution(2, "NCHW"), _convolution(3, "NCDHW")
conv2d_transpose, conv3d_transpose = _transposed_convolution(2, "NCHW"), _transposed_convolution(3, "NCDHW")


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    num_filters: int,
    filter_size: Any,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int | None = 1,
    deformable_groups: int | None = 1,
    im2col_step: int | None = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Tensor:
    attrs = _checked_attrs(2, x, (stride, per_axis(padding, 2, "padding"), dilation), groups, "NCHW", True)
    owner, kernel = name or unique_name.generate("deformable_conv"), per_axis(filter_size, 2, "filter_size")
    weight, bias = _parameters(owner, x, attrs, num_filters, kernel, (weight_attr, bias_attr))
    return deform_convolve(x, offset, weight, bias, mask, attrs, deformable_groups or 1)


def deformable_conv(
    input: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    num_filters: int,
    filter_size: Any,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int | None = None,
    deformable_groups: int | None = None,
    im2col_step: int | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    modulated: bool = True,
    name: str | None = None,
) -> Tensor:
    """The older spelling of `deform_conv2d`."""
    if modulated:
        check_type(mask, "With modulated=True, mask", Tensor)
    return deform_conv2d(
        *(input, offset, mask if modulated else None, num_filters, filter_size, stride, padding, dilation),
        *(groups, deformable_groups, im2col_step, param_attr, bias_attr, name),
    )
