"""Layers, losses, and ops that Paddle has renamed."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

from ..._core.dtype import VarType
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from ..interfaces import interface
from .table import END, Results, constant, lowers, number, padded, reduced, replaced, sliced, unsqueezed


@lowers("rms_normalize")
def _rms_normalize(
    x: Tensor, scale: Tensor | None, *, normalized_shape: Sequence[int], epsilon: float
) -> Results:
    axes = list(range(x.ndim - len(normalized_shape), x.ndim))
    inverse = ops.rsqrt(ops.scale(reduced(ops.reduce_mean, ops.square(x), axes, True), bias=epsilon))
    y = ops.elementwise_mul(x, inverse)
    return y if scale is None else ops.elementwise_mul(y, scale), ops.squeeze2(inverse, axes=axes)


@lowers("swiglu")
def _swiglu(x: Tensor, y: Tensor | None) -> Results:
    gate, value = ops.split(x, num=2, axis=x.ndim - 1) if y is None else (x, y)
    return ops.elementwise_mul(ops.swish(gate), value)


@lowers("alpha_dropout")
def _alpha_dropout(x: Tensor, **attrs: Any) -> Results:
    return x if attrs.get("is_test") else None


@lowers("dropout_nd")
@lowers("dropout", always=True)
def _dropout(x: Tensor, seed_tensor: Tensor | None, **attrs: Any) -> Results:
    """Paddle's op has no `axis`, which only matters in training."""
    axis = attrs.pop("axis")
    return (ops.dropout(x, **attrs)[0],) if axis and attrs["is_test"] else None


@lowers("class_weights")
def _class_weights(weight: Tensor, label: Tensor, *, soft_label: bool, ignore_index: int) -> Results:
    if soft_label:
        return None
    counted = ops.not_equal(label, number(ignore_index, label))
    index = ops.elementwise_mul(label, ops.cast(counted, out_dtype=label.dtype))
    picked = ops.gather_nd(ops.reshape2(weight, shape=[-1]), ops.unsqueeze2(index, axes=[label.ndim]))
    return ops.elementwise_mul(picked, ops.cast(counted, out_dtype=weight.dtype))


@lowers("counted_mean")
def _counted_mean(loss: Tensor, label: Tensor, weight: Tensor | None, *, ignore_index: int) -> Results:
    if weight is None:
        weight = ops.cast(ops.not_equal(label, number(ignore_index, label)), out_dtype=loss.dtype)
    total = reduced(ops.reduce_sum, weight, (), False)
    is_zero = ops.cast(ops.equal(total, number(0, total)), out_dtype=loss.dtype)
    return ops.elementwise_div(reduced(ops.reduce_sum, loss, (), False), ops.elementwise_add(total, is_zero))


def _bias_apart(type: str) -> None:
    @lowers(type, always=True)
    def convolution(x: Tensor, weight: Tensor, bias: Tensor | None, **attrs: Any) -> Results:
        if bias is None:
            return None
        axis = x.ndim - 1 if attrs["data_format"].endswith("C") else 1
        return ops.elementwise_add(getattr(ops, type)(x, weight, **attrs), bias, axis=axis)


for (
    _type
) in "conv2d conv3d depthwise_conv2d conv2d_transpose conv3d_transpose depthwise_conv2d_transpose".split():
    _bias_apart(_type)


@lowers("batch_norm", always=True)
def _batch_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, mean: Tensor, variance: Tensor, **attrs: Any
) -> Results:
    expected = interface("batch_norm", state.level.name)
    if (scale is not None and bias is not None) or expected is None or expected.inputs["Scale"].optional:
        return None
    scale = ops.fill_any_like(mean, value=1.0) if scale is None else scale
    bias = ops.fill_any_like(mean, value=0.0) if bias is None else bias
    return (ops.batch_norm(x, scale, bias, mean, variance, **attrs)[0],)


@lowers("flatten_contiguous_range")
def _flatten(x: Tensor, *, start_axis: int, stop_axis: int) -> Results:
    start, stop = start_axis % max(x.ndim, 1), stop_axis % max(x.ndim, 1) + 1
    shape = [
        *[0] * start,
        -1 if -1 in x.shape[start:stop] else math.prod(x.shape[start:stop]),
        *x.shape[stop:],
    ]
    return ops.reshape2(x, shape=shape) if shape.count(-1) <= 1 else None


@lowers("silu")
def _silu(x: Tensor) -> Results:
    return ops.swish(x)


@lowers("sync_batch_norm")
def _sync_batch_norm(*inputs: Tensor, **attrs: Any) -> Results:
    """Paddle's builds for a CPU lack the op. Outside training, ranks have nothing to share."""
    return (ops.batch_norm(*inputs, **attrs)[0],) if attrs["is_test"] else None


@lowers("local_response_norm")
def _local_response_norm(
    x: Tensor, *, size: int, alpha: float, beta: float, k: float, data_format: str
) -> Results:
    if x.ndim == 4 and size % 2:
        return ops.lrn(x, n=size, alpha=alpha / size, beta=beta, k=k, data_format=data_format)[0]
    axis = -1 if data_format.endswith("C") else 1
    squares = padded(ops.square(x), axis, size // 2, (size - 1) // 2)
    total = ops.sum([sliced(squares, axis, i, i + 1 - size or END) for i in range(size)])
    return ops.elementwise_div(x, ops.pow(ops.scale(total, scale=alpha / size, bias=k), factor=beta))


@lowers("softmax_with_cross_entropy", always=True)
def _softmax_loss(logits: Tensor, label: Tensor, **attrs: Any) -> Results:
    """Paddle's op wants the labels to have the classes' axis."""
    if label.ndim == logits.ndim:
        return None
    axis = attrs["axis"] % logits.ndim
    softmax, loss = ops.softmax_with_cross_entropy(
        logits, unsqueezed(label, axis), **attrs | {"all_outputs": True}
    )
    return softmax, ops.squeeze2(loss, axes=[axis])


@lowers("sigmoid_cross_entropy_with_logits", always=True)
def _sigmoid_loss(
    x: Tensor, label: Tensor, pos_weight: Tensor | None, *, normalize: bool, ignore_index: int
) -> Results:
    """Releases disagree on what `pos_weight` multiplies."""
    if pos_weight is None or normalize:
        return None
    negative = ops.elementwise_mul(ops.scale(label, scale=-1.0, bias=1.0), x)
    loss = ops.elementwise_sub(negative, ops.elementwise_mul(pos_weight, ops.logsigmoid(x)))
    return replaced(ops.equal(label, number(ignore_index, label)), 0.0, loss)


@lowers("one_hot")
def _one_hot(x: Tensor, *, depth: int, dtype: int, allow_out_of_range: bool) -> Results:
    if allow_out_of_range:
        return None
    return ops.cast(ops.one_hot_v2(ops.squeeze2(x, axes=[x.ndim - 1]), depth=depth), out_dtype=dtype)


@lowers("fused_gemm_epilogue")
def _gemm_epilogue(x: Tensor, y: Tensor, bias: Tensor, **attrs: Any) -> Results:
    if attrs["trans_x"] and x.ndim > 2:
        return None
    out = ops.elementwise_add(ops.matmul_v2(x, y, trans_x=attrs["trans_x"], trans_y=attrs["trans_y"]), bias)
    if attrs["activation"] == "gelu":
        return ops.gelu(out, approximate=attrs["approximate"]), out
    return ops.relu(out) if attrs["activation"] == "relu" else out, out


@lowers("flash_attn", always=True)
def _attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, **attrs: Any) -> Results:
    """Paddle's op runs only on some GPUs, and only in 16 bits."""
    if (attrs["dropout"] and not attrs["is_test"]) or min(q.shape[2:] + k.shape[2:]) < 0:
        return None
    scale, shared = q.shape[3] ** -0.5 if attrs["scale"] is None else attrs["scale"], q.shape[2] // k.shape[2]
    if shared > 1:
        heads = constant([head // shared for head in range(q.shape[2])], VarType.INT64)
        k, v = ops.gather(k, heads, axis=2), ops.gather(v, heads, axis=2)
    q, k, v = (ops.transpose2(x, axis=[0, 2, 1, 3]) for x in (q, k, v))
    scores = ops.matmul_v2(ops.scale(q, scale=scale), k, trans_y=True)
    if mask is not None and mask.dtype == VarType.BOOL:
        mask = ops.log(ops.cast(mask, out_dtype=VarType.FP32))
    if mask is not None:
        scores = ops.elementwise_add(scores, ops.cast(mask, out_dtype=scores.dtype))
    if attrs["causal"]:
        hidden = ops.tril_triu(ops.fill_any_like(scores, value=-math.inf), diagonal=1, lower=False)
        scores = ops.elementwise_add(scores, hidden)
    weights = ops.softmax(scores, axis=-1)
    return ops.transpose2(ops.matmul_v2(weights, v), axis=[0, 2, 1, 3]), weights


@lowers("scored_nms")
def _scored_nms(boxes: Tensor, scores: Tensor, labels: Tensor | None, **attrs: Any) -> Results:
    order = ops.argsort(scores, descending=True)[1]
    if (
        labels is not None
    ):  # Each category's boxes move to a region of their own, where no others overlap them.
        boxes, labels = (ops.cast(x, out_dtype=VarType.FP64) for x in (boxes, labels))
        ranked = ops.gather(labels, order)
        wanted = [ops.equal(ranked, ops.fill_any_like(ranked, value=label)) for label in attrs["categories"]]
        listed = ops.where_index(reduce(ops.logical_or, wanted))
        order = ops.gather(order, ops.reshape2(listed, shape=[-1]))
        span = ops.scale(reduced(ops.reduce_max, ops.abs(boxes), [0, 1], True), scale=2.0, bias=1.0)
        boxes = ops.elementwise_add(boxes, ops.elementwise_mul(ops.reshape2(labels, shape=[-1, 1]), span))
    kept = ops.gather(order, ops.nms(ops.gather(boxes, order), iou_threshold=attrs["iou_threshold"]))
    return sliced(kept, 0, 0, attrs["top_k"]) if attrs["top_k"] >= 0 else kept
