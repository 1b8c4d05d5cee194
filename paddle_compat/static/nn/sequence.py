"""Layers on LoD tensors."""

from collections.abc import Sequence
from typing import Any

from ..._core import unique_name
from ..._core.checks import check_dtype, check_type
from ..._core.dtype import FLOAT
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.parameters import make_parameter
from .dense import activate

__all__ = [
    "row_conv",
    "sequence_concat",
    "sequence_conv",
    "sequence_enumerate",
    "sequence_expand",
    "sequence_expand_as",
    "sequence_first_step",
    "sequence_last_step",
    "sequence_pad",
    "sequence_pool",
    "sequence_reshape",
    "sequence_reverse",
    "sequence_scatter",
    "sequence_slice",
    "sequence_softmax",
    "sequence_unpad",
]


def sequence_pool(input: Tensor, pool_type: str, is_test: bool = False, pad_value: float = 0.0) -> Tensor:
    """One row for each innermost sequence: its average, sum, sqrt, max, first or last."""
    return ops.sequence_pool(input, pooltype=pool_type.upper(), pad_value=pad_value)[0]


def sequence_first_step(input: Tensor) -> Tensor:
    return sequence_pool(input, "first")


def sequence_last_step(input: Tensor) -> Tensor:
    return sequence_pool(input, "last")


def sequence_softmax(input: Tensor, use_cudnn: bool = False, name: str | None = None) -> Tensor:
    return ops.sequence_softmax(input)


def sequence_concat(input: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Sequence i of the result is sequence i of each input, one after another."""
    return ops.sequence_concat(input)


def sequence_enumerate(input: Tensor, win_size: int, pad_value: int = 0, name: str | None = None) -> Tensor:
    """For each id, it and the `win_size - 1` after it in its sequence."""
    return ops.sequence_enumerate(input, win_size=win_size, pad_value=pad_value)


def sequence_expand(x: Tensor, y: Tensor, ref_level: int = -1, name: str | None = None) -> Tensor:
    """Each sample of `x`, as often as its sequence of `y` is long at `ref_level`."""
    return ops.sequence_expand(x, y, ref_level=ref_level)


def sequence_expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Each row of `x`, repeated to be a sequence as long as `y`'s."""
    return ops.sequence_expand_as(x, y)


def sequence_pad(
    x: Tensor, pad_value: Tensor, maxlen: int | None = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The sequences as `[batch, steps, ...]`, and their lengths."""
    return ops.sequence_pad(x, pad_value, padded_length=-1 if maxlen is None else maxlen)


def sequence_unpad(x: Tensor, length: Tensor, name: str | None = None) -> Tensor:
    return ops.sequence_unpad(x, length)


def sequence_reshape(input: Tensor, new_dim: int) -> Tensor:
    """Each sequence's elements, in rows of `new_dim`."""
    return ops.sequence_reshape(input, new_dim=new_dim)


def sequence_reverse(x: Tensor, name: str | None = None) -> Tensor:
    return ops.sequence_reverse(x)


def sequence_scatter(input: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    """Add sequence i of `updates` to row i of `input`, at the columns in sequence i of `index`."""
    return ops.sequence_scatter(input, index, updates)


def sequence_slice(input: Tensor, offset: Tensor, length: Tensor, name: str | None = None) -> Tensor:
    return ops.sequence_slice(input, offset, length)


def sequence_conv(
    input: Tensor,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: Any = None,
    param_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """A convolution along each sequence, which keeps its length. As in Paddle, it pads whatever `padding` says."""
    check_type(input, "input", Tensor)
    owner, dtype = name or unique_name.generate("sequence_conv"), check_dtype(input.dtype, "input", FLOAT)
    filter = make_parameter(owner, param_attr, [filter_size * input.shape[1], num_filters], dtype)
    start = -(filter_size // 2) if padding_start is None else padding_start
    out = ops.sequence_conv(
        input, None, filter, contextLength=filter_size, contextStart=start, contextStride=filter_stride
    )
    bias = make_parameter(owner, bias_attr, [num_filters], dtype, is_bias=True)
    return activate(out if bias is None else ops.elementwise_add(out, bias), act)


def row_conv(
    input: Tensor, future_context_size: int, param_attr: Any = None, act: str | None = None
) -> Tensor:
    """Each feature's weighted sum over this step and the coming ones."""
    check_type(input, "input", Tensor)
    shape = [future_context_size + 1, input.shape[-1]]
    filter = make_parameter(unique_name.generate("row_conv"), param_attr, shape, input.dtype)
    return activate(ops.row_conv(input, filter), act)
