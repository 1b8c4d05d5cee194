"""Common groups of layers."""

from collections.abc import Sequence
from typing import Any

from .. import tensor as T
from .._core.checks import check_dtype, check_type, require
from .._core.dtype import FLOAT
from .._core.tensor import Tensor
from .._ops import ops
from . import layers
from .layers.recurrent import check_floats
from .legacy import legacy

__all__ = [
    "glu",
    "img_conv_group",
    "scaled_dot_product_attention",
    "sequence_conv_pool",
    "simple_img_conv_pool",
]


def simple_img_conv_pool(
    input: Tensor,
    num_filters: int,
    filter_size: Any,
    pool_size: Any,
    pool_stride: Any,
    pool_padding: Any = 0,
    pool_type: str = "max",
    global_pooling: bool = False,
    conv_stride: Any = 1,
    conv_padding: Any = 0,
    conv_dilation: Any = 1,
    conv_groups: int = 1,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    use_cudnn: bool = True,
) -> Tensor:
    window = conv_stride, conv_padding, conv_dilation, conv_groups
    x = layers.conv2d(input, num_filters, filter_size, *window, param_attr, bias_attr, use_cudnn, act)
    return layers.pool2d(x, pool_size, pool_type, pool_stride, pool_padding, global_pooling, use_cudnn)


def img_conv_group(
    input: Tensor,
    conv_num_filter: Sequence[int],
    pool_size: Any,
    conv_padding: Any = 1,
    conv_filter_size: Any = 3,
    conv_act: str | None = None,
    param_attr: Any = None,
    conv_with_batchnorm: Any = False,
    conv_batchnorm_drop_rate: Any = 0.0,
    pool_stride: Any = 1,
    pool_type: str = "max",
    use_cudnn: bool = True,
) -> Tensor:
    """A block of VGG: convolutions, then one pooling. A setting is one value, or a list with one for each."""
    require(isinstance(conv_num_filter, list | tuple), "conv_num_filter must be a list or a tuple.")
    count, x = len(conv_num_filter), input
    given = conv_filter_size, conv_padding, param_attr, conv_with_batchnorm, conv_batchnorm_drop_rate
    settings = [value if hasattr(value, "__len__") else [value] * count for value in given]
    require(all(len(values) == count for values in settings), f"A list of settings must have {count} items.")
    for filters, size, padding, attr, normalized, rate in zip(conv_num_filter, *settings):
        x = layers.conv2d(
            x, filters, size, padding=padding, param_attr=attr, act=None if normalized else conv_act
        )
        if normalized:
            x = layers.batch_norm(x, act=conv_act)
            x = layers.dropout(x, rate) if abs(rate) > 1e-5 else x
    return layers.pool2d(x, pool_size, pool_type, pool_stride, use_cudnn=use_cudnn)


def sequence_conv_pool(
    input: Tensor,
    num_filters: int,
    filter_size: int,
    param_attr: Any = None,
    act: str | None = "sigmoid",
    pool_type: str = "max",
    bias_attr: Any = None,
) -> Tensor:
    check_floats(input=input)
    x = layers.sequence_conv(
        input, num_filters, filter_size, param_attr=param_attr, bias_attr=bias_attr, act=act
    )
    return layers.sequence_pool(x, pool_type)


@legacy
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, gated by the sigmoid of the second."""
    check_type(input, "input", Tensor)
    check_dtype(input.dtype, "input", FLOAT)
    value, gate = T.split(input, 2, dim)
    return value * ops.sigmoid(gate)


@legacy
def scaled_dot_product_attention(
    queries: Tensor, keys: Tensor, values: Tensor, num_heads: int = 1, dropout_rate: float = 0.0
) -> Tensor:
    """Inputs are `[batch, time, width]`. With several heads, each input first gets a projection of its own."""
    check_floats(queries=queries, keys=keys, values=values)
    inputs = [queries, keys, values]
    if len({x.dtype for x in inputs}) > 1:
        raise TypeError(f"queries, keys and values must have one dtype, not {[x.dtype for x in inputs]}.")
    shapes = [list(x.shape) for x in inputs]
    if any(len(s) != 3 for s in shapes) or shapes[0][2] != shapes[1][2] or shapes[1][1] != shapes[2][1]:
        raise ValueError(f"Expected the shapes [N, Lq, Dk], [N, Lk, Dk] and [N, Lk, Dv], not {shapes}.")
    if any(shape[2] % num_heads for shape in shapes):
        raise ValueError(f"The widths in {shapes} must be multiples of num_heads, {num_heads}.")
    if num_heads > 1:
        inputs = [layers.fc(x, x.shape[2], 2) for x in inputs]
    q, k, v = (x.reshape([0, 0, num_heads, x.shape[2] // num_heads]).transpose([0, 2, 1, 3]) for x in inputs)
    weights = ops.softmax(T.matmul(q * q.shape[3] ** -0.5, k, transpose_y=True))
    if dropout_rate:
        weights = layers.dropout(weights, dropout_rate)
    return T.matmul(weights, v).transpose([0, 2, 1, 3]).flatten(2)
