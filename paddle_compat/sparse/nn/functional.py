"""Activations, convolution, pooling and attention on sparse tensors."""

from collections.abc import Callable, Sequence
from typing import Any

from ... import tensor as T
from ..._core.checks import check_axis, check_choice
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn import functional as F
from ...nn.functional.window_args import LAYOUTS, check_rank, padding_attrs, per_axis
from ...tensor.sparsity import SparseTensor, sparse_operand
from ..binary import matmul
from ..unary import on_values

__all__ = """attention conv2d conv3d leaky_relu max_pool3d relu relu6 softmax subm_conv2d subm_conv2d_igemm
    subm_conv3d subm_conv3d_igemm""".split()

relu, relu6 = on_values(F.relu), on_values(F.relu6)


def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> SparseTensor:
    return sparse_operand(x)._with(F.leaky_relu(x.values(), negative_slope))


def softmax(x: Tensor, axis: int = -1, name: str | None = None) -> SparseTensor:
    """Over the stored values alone."""
    x, axis = sparse_operand(x), check_axis(axis, x.ndim)
    if axis >= x.sparse_dim():
        return x._with(F.softmax(x._values, axis - x.sparse_dim() + 1))
    return x._with(ops.sparse_softmax_values(x._indices, x._values, axis=axis))


def _points(x: Tensor, rank: int, data_format: str) -> SparseTensor:
    check_choice(data_format, "data_format", LAYOUTS[rank][1:])
    check_rank(x, rank + 2)
    if sparse_operand(x, is_csr=False).dense_dim() != 1:
        raise ValueError(f"The channels must be the only dense axis: use to_sparse_coo({rank + 1}).")
    return sparse_operand(x)


def _window(x: Tensor, spans: Sequence[int], stride: Any, padding: Any) -> dict[str, list[int]]:
    """The strides, the padding before each axis, and the result's spatial sizes."""
    rank, (pads, algorithm) = len(spans), padding_attrs(padding, len(spans), True)
    if algorithm == "SAME":
        raise NotImplementedError("padding='SAME' is not supported for sparse tensors. Give its widths.")
    before, after = (pads, pads) if len(pads) == rank else (pads[::2], pads[1::2])
    strides = per_axis(stride, rank, "stride")
    sizes = [
        (n + a + b - span) // step + 1
        for n, a, b, span, step in zip(x.shape[1:], before, after, spans, strides)
    ]
    return {"strides": strides, "paddings": before, "sizes": sizes}


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
    data_format: str,
    subm: bool,
) -> SparseTensor:
    """The weight's shape is `[*kernel, in, out]`. A submanifold convolution has its own stride and padding."""
    assert groups == 1, f"A sparse convolution needs groups=1, not {groups}."
    *kernel, channels, _ = weight.shape
    x, dilations = _points(x, len(kernel), data_format), per_axis(dilation, len(kernel), "dilation")
    if x.shape[-1] != channels:
        raise ValueError(f"The input has {x.shape[-1]} channels, but the weight takes {channels}.")
    if subm:
        window = {"strides": [1] * len(kernel), "paddings": [n // 2 for n in kernel], "sizes": x.shape[1:-1]}
    else:
        window = _window(x, [d * (n - 1) + 1 for n, d in zip(kernel, dilations)], stride, padding)
    indices, values = ops.sparse_convolve(
        x._indices, x._values, weight, dilations=dilations, subm=subm, **window
    )
    shape = [x.shape[0], *window["sizes"], weight.shape[-1]]
    return SparseTensor(x._indices if subm else indices, values if bias is None else values + bias, shape)


def _convolution(rank: int, subm: bool) -> Callable[..., SparseTensor]:
    def function(
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        data_format: str = LAYOUTS[rank][1],
        key: str | None = None,
        name: str | None = None,
    ) -> SparseTensor:
        check_rank(weight, rank + 2, "weight")
        return convolve(x, weight, bias, stride, padding, dilation, groups, data_format, subm)

    function.__name__ = function.__qualname__ = f"{'subm_' * subm}conv{rank}d"
    return function


conv2d, conv3d = _convolution(2, False), _convolution(3, False)
subm_conv2d = subm_conv2d_igemm = _convolution(2, True)
subm_conv3d = subm_conv3d_igemm = _convolution(3, True)


def max_pool3d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> SparseTensor:
    """As in Paddle, sizes are rounded down whatever `ceil_mode` says."""
    x, kernel = _points(x, 3, data_format), per_axis(kernel_size, 3, "kernel_size")
    window = _window(x, kernel, kernel if stride is None else stride, padding)
    indices, values = ops.sparse_pool_max(x._indices, x._values, kernel=kernel, **window)
    return SparseTensor(indices, values, [x.shape[0], *window["sizes"], x.shape[-1]])


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_mask: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Each query attends to the keys that `sparse_mask` stores, less those for which another mask has 0.

    The three inputs are `[batch, heads, length, width]`, and `sparse_mask` is `[batch * heads, length, length]`.
    """
    check_rank(query, 4, "query")
    _, heads, _, width = query.shape
    pairs = sparse_operand(sparse_mask)._indices
    if key_padding_mask is not None:
        pairs = pairs[:, T.nonzero(key_padding_mask[pairs[0] // heads, pairs[2]] != 0)[:, 0]]
    if attn_mask is not None:
        pairs = pairs[:, T.nonzero(attn_mask[pairs[1], pairs[2]] != 0)[:, 0]]
    scores = ops.sparse_sampled_product(query.flatten(0, 1), key.flatten(0, 1).transpose([0, 2, 1]), pairs)
    weights = softmax(SparseTensor(pairs, scores / width**0.5, sparse_mask.shape))
    return matmul(weights, value.flatten(0, 1)).reshape([*query.shape[:-1], -1])
