"""Layers that match two texts. A pair's map of `channels x rows x columns` is one flat sequence."""

from collections.abc import Sequence
from typing import Any

from ...._core import unique_name
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn.named_activation import activate
from ....nn.parameters import make_parameter
from ....utils import convert_to_list

__all__ = ["match_matrix_tensor", "sequence_topk_avg_pooling", "var_conv_2d"]


def match_matrix_tensor(
    x: Tensor,
    y: Tensor,
    channel_num: int,
    act: str | None = None,
    param_attr: Any = None,
    dtype: Any = "float32",
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The map of a learned product of each word of `x` with each of `y`, and `x` times the weight."""
    owner = name or unique_name.generate("match_matrix_tensor")
    weight = make_parameter(owner, param_attr, [x.shape[-1], channel_num, y.shape[-1]], dtype)
    out, projected = ops.match_matrix_tensor(x, y, weight)
    return activate(out, act), projected


def var_conv_2d(
    input: Tensor,
    row: Tensor,
    col: Tensor,
    input_channel: int,
    output_channel: int,
    filter_size: Any,
    stride: Any = 1,
    param_attr: Any = None,
    act: str | None = None,
    dtype: Any = "float32",
    name: str | None = None,
) -> Tensor:
    """A convolution of each map, whose height and width are the lengths of the sequences of `row` and `col`."""
    (height, width), (down, across) = (
        convert_to_list(filter_size, 2, "filter_size"),
        convert_to_list(stride, 2, "stride"),
    )
    owner = name or unique_name.generate("var_conv_2d")
    weight = make_parameter(owner, param_attr, [output_channel, input_channel * height * width], dtype)
    window = {"KernelH": height, "KernelW": width, "StrideH": down, "StrideW": across}
    out, _ = ops.var_conv_2d(
        input, row, col, weight, InputChannel=input_channel, OutputChannel=output_channel, **window
    )
    return activate(out, act)


def sequence_topk_avg_pooling(
    input: Tensor, row: Tensor, col: Tensor, topks: Sequence[int], channel_num: int
) -> Tensor:
    """For each row of each map, the mean of its k largest cells, for each channel and k."""
    return ops.sequence_topk_avg_pooling(input, row, col, topks=topks, channel_num=channel_num)[0]
