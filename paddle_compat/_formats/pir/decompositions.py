"""Ops and attributes that a ProgramDesc has and Paddle 3's kernels lack, in terms of those that they have."""

from collections.abc import Sequence
from typing import Any

from ..._core.dtype import FLOAT, TO_TORCH, VarType
from ..._core.tensor import Tensor
from ..._ops import load_all, ops
from ..decompositions import DECOMPOSITIONS
from ..decompositions.table import Function, Results, unsqueezed

#: A kernel of its own keeps `detach` in a model that is trained further.
FOR_PIR = {type: found for type, found in DECOMPOSITIONS.items() if type != "share_data"}


def _always(types: str) -> Function:
    def enter(function: Function) -> Function:
        FOR_PIR.update(dict.fromkeys(types.split(), (function, True)))
        return function

    return enter


def _renamed(old: str, new: str) -> None:
    @_always(old)
    def call(*inputs: Tensor, **attrs: Any) -> Results:
        return getattr(ops, new)(*inputs, **attrs)


for _old, _new in {
    "deformable_conv_v1": "deformable_conv",
    "grad_add": "elementwise_add",
    "reshape": "reshape2",
    "squeeze": "squeeze2",
    "top_k": "top_k_v2",
    "transpose": "transpose2",
    "unsqueeze": "unsqueeze2",
}.items():
    _renamed(_old, _new)


def _without_axis(type: str) -> None:
    @_always(type)
    def aligned(x: Tensor, y: Tensor, *, axis: int, **attrs: Any) -> Results:
        if type == "elementwise_div" and axis == -1 and not (TO_TORCH[x.dtype] in FLOAT or x.is_complex()):
            return ops.elementwise_floordiv(x, y, truncate=True)
        if axis == -1:
            return None
        rank = max(x.ndim, y.ndim)

        def padded(operand: Tensor) -> Tensor:
            start = axis if axis >= 0 else axis + rank - operand.ndim + 1
            extra = rank - start - operand.ndim
            if operand.ndim in (0, rank) or not extra:
                return operand
            if extra < 0:
                return ops.squeeze2(operand, axes=list(range(operand.ndim + extra, operand.ndim)))
            return unsqueezed(operand, *range(operand.ndim, operand.ndim + extra))

        return getattr(ops, type)(padded(x), padded(y), **attrs)


for _type, _entry in load_all().items():
    if [slot.name for slot in _entry.inputs] == ["X", "Y"] and _entry.attrs.get("axis") == -1:
        if _type.startswith(("elementwise_", "logical_", "less_", "greater_", "equal", "not_equal")):
            _without_axis(_type)


def _cast_first(type: str) -> None:
    @_always(type)
    def reduction(x: Tensor, *, out_dtype: int, **attrs: Any) -> Results:
        return None if out_dtype == -1 else getattr(ops, type)(ops.cast(x, out_dtype=out_dtype), **attrs)


for _type in ("reduce_mean", "reduce_prod", "reduce_max", "reduce_min"):
    _cast_first(_type)


@_always("slice")
def _item(x: Tensor, *, starts: Sequence[int], decrease_axis: Sequence[int]) -> Results:
    if not (x._meta.is_array and decrease_axis):
        return None
    return ops.read_from_array(x, ops.fill_constant(shape=[1], value=starts[0], dtype=VarType.INT64))


@_always("fill_zeros_like")
def _zeros_like(x: Tensor) -> Results:
    return ops.fill_any_like(x)


@_always("dequantize_linear")
def _dequantize(x: Tensor, scale: Tensor, _: Tensor | None, **attrs: Any) -> Results:
    """Paddle 3's op of this name runs the kernel that quantizes."""
    if attrs["only_observer"]:
        return ops.assign(x)
    step = ops.scale(scale, scale=1 / (attrs["qmax"] or 2 ** (attrs["bit_length"] - 1) - 1))
    axis = attrs["quant_axis"]
    step = ops.reshape2(step, shape=[] if axis < 0 else [-1, *[1] * (x.ndim - axis - 1)])
    return ops.elementwise_mul(ops.cast(x, out_dtype=step.dtype), step)
