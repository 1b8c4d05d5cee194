"""Attributes that our ops spell in one way and Paddle's files in another."""

from typing import Any

import numpy as np

from .._core.dtype import VarType
from .._core.state import state
from .._graph.binding import implied_attrs
from .._graph.operator import Operator
from .._graph.shapes import KEEP_ONE_AXIS
from .interfaces import Interface

#: Attributes that had other names in 1.8.
RENAMED = {"flip": {"dims": "axis"}, "roll": {"dims": "axis"}, "trace": {"dim1": "axis1", "dim2": "axis2"}}
#: Axes that Paddle's kernels can't count from the end.
_FORWARD_AXES = {"split": "axis", "gather": "axis", "repeat_interleave": "dim"}
#: The largest float32 that each type of integer holds.
_WHOLE_LIMITS = {VarType.INT32: 2**31 - 2**7, VarType.INT64: 2**63 - 2**39}
_TYPED_LISTS = {
    VarType.BOOL: "bool_values",
    VarType.INT8: "int8_values",
    VarType.INT32: "int32_values",
    VarType.INT64: "int64_values",
    VarType.FP16: "fp16_values",
    VarType.FP32: "fp32_values",
    VarType.FP64: "fp64_values",
}
VALUE_LISTS = ("values", *_TYPED_LISTS.values())
#: These choose outputs, seeds, messages or the form of a gradient. None changes what the op computes.
_DISPENSABLE = frozenset(
    "all_outputs share_ties closed is_sparse scale_grad_by_freq fix_seed seed name runs message is_test".split()
)


def is_dispensable(op: Operator, name: str, value: Any, default: Any) -> bool:
    """Whether an attribute that Paddle's op lacks can be left out."""
    if name in (implied := implied_attrs(state.level)) and name not in _DISPENSABLE:
        return bool(value == implied[name])
    if name in ("qmin", "qmax"):
        return bool(value == _quantized_range(op)[name])
    if name == "axis" and op.type.startswith(("elementwise_", "logical_")) and value == -1:
        return True
    return name in _DISPENSABLE or np.array_equal(value, default) or _is_float32_of(value, default)


def _quantized_range(op: Operator) -> dict[str, int]:
    """What Paddle 3's attributes must say to agree with `bit_length`, which alone counted before."""
    half = 2 ** (op.attrs.get("bit_length", 8) - 1)
    return {"qmin": -half, "qmax": half - 1}


def _is_float32_of(value: Any, default: Any) -> bool:
    return isinstance(default, float) and isinstance(value, float) and value == np.float32(default)


def respell(op: Operator, attrs: dict[str, Any], expected: Interface) -> None:
    """Change `attrs` in place."""
    if op.attrs.get(KEEP_ONE_AXIS) and "shape" in attrs and not len(attrs["shape"]):
        attrs["shape"] = [] if any(names for slot, names in op.inputs.items() if "Shape" in slot) else [1]
    for old, new in RENAMED.get(op.type, {}).items():
        if old in expected.attrs:
            attrs[old] = attrs.pop(new)
    if (name := _FORWARD_AXES.get(op.type)) and isinstance(attrs.get(name), int) and attrs[name] < 0:
        attrs[name] += op.block._var_recursive(op.input("X")[0]).ndim
    if op.type in ("strided_slice", "set_value") and not state.level.minus_one_ends_reverse_slice:
        _respell_backward_ends(op, attrs)
    if op.type in ("assign_value", "set_value"):
        _respell_values(op, attrs, expected)
    elif op.type == "fill_constant" and not attrs["str_value"] and not op.inputs.get("ValueTensor"):
        if not isinstance(value := attrs["value"], complex):  # `value` is only a float32.
            is_whole = attrs["dtype"] in (VarType.INT32, VarType.INT64, VarType.BOOL)
            attrs["str_value"] = str(int(value) if is_whole else float(value))
    elif op.type in ("cast", "transfer_dtype"):
        attrs["in_dtype"] = op.block._var_recursive(op.input("X")[0]).dtype
    elif op.type == "rnn":  # Our op reads these from its weights.
        weights = [op.block._var_recursive(name) for name in op.input("WeightList")]
        attrs |= {"input_size": weights[0].shape[1], "hidden_size": weights[1].shape[1]}
    elif op.type == "unique_consecutive":  # Ours gives every output, and Paddle's only those asked for.
        attrs |= {"return_inverse": True, "return_counts": True}
    elif op.type in ("slice", "strided_slice"):
        has_tensors = any(names for slot, names in op.inputs.items() if slot != "Input")
        attrs["infer_flags"] = [-1 if has_tensors else 1] * len(attrs["axes"])
        attrs |= {name: np.clip(attrs[name], -(2**31) + 1, 2**31 - 1) for name in ("starts", "ends")}
    elif op.type == "clip" and (limit := _WHOLE_LIMITS.get(op.block._var_recursive(op.input("X")[0]).dtype)):
        attrs |= {"min": max(attrs["min"], -limit), "max": min(attrs["max"], limit)}
    elif "qmax" in expected.attrs:
        attrs |= _quantized_range(op) | attrs
    elif op.type == "unpool":
        attrs["unpooling_type"] = "max"
        if (
            not any(attrs["output_size"])
            and min(sizes := op.block._var_recursive(op.output("Out")[0]).shape[2:]) > 0
        ):
            attrs["output_size"] = sizes
    elif op.type == "fill_any" and "value_float" in expected.attrs:
        value = attrs.pop("value", None) or attrs["value_float"] or attrs["value_int"]
        attrs |= {"value_float": value, "value_int": int(value) if abs(value) < 2**31 else 0}
    elif "size_list" in attrs:  # With tensors among the sizes, the slots hold them all.
        sizes = attrs.pop("size_list")
        attrs |= dict(zip(("out_w", "out_h", "out_d"), reversed(sizes)))


def _respell_backward_ends(op: Operator, attrs: dict[str, Any]) -> None:
    """Going backwards, an end of -1 meant "through the first element". In Paddle 3 it means the last."""
    steps = attrs["strides" if op.type == "strided_slice" else "steps"]
    if len(steps) == len(attrs["ends"]) and not any(
        names for slot, names in op.inputs.items() if "Ends" in slot
    ):
        attrs["ends"] = [
            -(2**31) + 1 if step < 0 and end == -1 else end for end, step in zip(attrs["ends"], steps)
        ]


def _respell_values(op: Operator, attrs: dict[str, Any], expected: Interface) -> None:
    lists = [attrs.pop(name, ()) for name in VALUE_LISTS]
    values: Any = next((np.ravel(given).tolist() for given in lists if np.size(given)), [])
    if op.type == "set_value":
        attrs["dtype"] = op.block._var_recursive(op.input("Input")[0]).dtype
        attrs["shape"] = attrs["shape"] or [1] * len(values)
    typed = _TYPED_LISTS.get(attrs["dtype"], "values")
    attrs[typed if typed in expected.attrs and values else "values"] = values
