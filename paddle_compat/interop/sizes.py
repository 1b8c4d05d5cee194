"""Keeping a program's arithmetic on shapes out of tensors.

Paddle computes a `reshape`'s sizes in small integer tensors, whose values a tracer can't see. Held as Python
lists they stay symbolic, so that an exported graph keeps its free batch and image sizes.
"""

import operator
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from .._core.dtype import INT32_64, TO_TORCH
from .._core.place import current_device
from .._formats.models import Model
from .._graph.operator import Operator
from .._graph.program import Program
from .._graph.tensor_attrs import supplied_attrs
from .._graph.variable import Variable
from .._ops import load_all

Sizes = list[Any]


def _truncated(a: Any, b: Any) -> Any:
    return a // b if (a >= 0) == (b > 0) else -(-a // b)


_ARITHMETIC = {
    "elementwise_add": operator.add,
    "elementwise_sub": operator.sub,
    "elementwise_mul": operator.mul,
    "elementwise_div": _truncated,
    "elementwise_floordiv": operator.floordiv,
    "elementwise_mod": operator.mod,
}
_JOINING = frozenset("assign cast concat stack reshape2 squeeze2 unsqueeze2 flatten_contiguous_range".split())
_LONGEST = 16


def inline_sizes(model: Model) -> None:
    """Turn the model's short integer vectors into ops, for `with_symbolic_sizes` to see their values."""
    block = model.program.global_block()
    first = block.ops[0]
    written = {name for op in block.ops for name in op.output_arg_names}
    for name, value in list(model.values.items()):
        if value.dtype in INT32_64 and value.ndim < 2 and value.numel() <= _LONGEST and name not in written:
            var = block.vars[name]
            var.persistable, var._shape = False, tuple(model.values.pop(name).shape)
            attrs = {"shape": list(value.shape), "dtype": var.dtype, "values": value.reshape(-1).tolist()}
            block.place(block.make_op("assign_value", {}, {"Out": name}, attrs), first)


def with_symbolic_sizes(program: Program) -> Program:
    """A copy. Each size variable gets a twin that holds a list, and is itself made only if an op needs a tensor."""
    program = program.clone()
    block = program.global_block()
    writes = Counter(name for owner in program.blocks for op in owner.ops for name in op.output_arg_names)
    lists: dict[str, str] = {}
    tensor_makers = []

    def derive(function: Callable[..., Any], inputs: list[str], name: str, before: Operator) -> Operator:
        if name not in block.vars:
            Variable(block, name=name)
        return block.place(
            block.make_op(
                "call_python", {"X": inputs}, {"Out": name}, {"function": function, "results": None}
            ),
            before,
        )

    for op in list(block.ops):
        entry = load_all().get(op.type)
        for attr, slot in list(supplied_attrs(op, entry)) if entry and not op.sub_block else ():
            given = op.inputs[slot.name]
            for i, name in enumerate(given):
                if name in lists:
                    as_list = not slot.many and isinstance(entry.attrs[attr], tuple)  # type: ignore[union-attr]
                    given[i] = lists[name] if as_list else f"{name}@number"
                    if not as_list:
                        derive(_number, [lists[name]], given[i], op)
        result = block.vars.get(next(iter(op.output("Out")), ""))
        if (
            result is None
            or writes[result.name] != 1
            or result.ndim > 1
            or TO_TORCH[result.dtype] not in INT32_64
        ):
            continue
        operands = op.input("X") or op.input("Input")
        is_known = op.type == "shape" or all(name in lists for name in operands)
        if is_known and op.input_arg_names == operands + op.input("Y") and (function := _rule(op, lists)):
            sources = operands if op.type == "shape" else [lists[name] for name in op.input_arg_names]
            lists[result.name] = f"{result.name}@sizes"
            derive(function, sources, lists[result.name], op)
            as_tensor = partial(_tensor, TO_TORCH[result.dtype], result.ndim)
            tensor_makers.append(derive(as_tensor, [lists[result.name]], result.name, op))
            block.erase(op)
    read = {name for op in block.ops for name in op.input_arg_names}
    for op in tensor_makers:
        if read.isdisjoint(op.output_arg_names):
            block.erase(op)
    return program


def _number(sizes: Sizes) -> list[Any]:
    return [sizes[0] if len(sizes) == 1 else sizes]


def _tensor(dtype: torch.dtype, ndim: int, sizes: Sizes) -> list[torch.Tensor]:
    return [torch.tensor(sizes if ndim else sizes[0], dtype=dtype, device=current_device())]


def _rule(op: Operator, lists: dict[str, str]) -> Callable[..., list[Sizes]] | None:
    """The op as a function of lists, if it is one that computes sizes."""
    attrs = load_all()[op.type].attrs | op.attrs if op.type in load_all() else {}
    if op.type == "shape":
        return lambda x: [list(x.shape)]
    if op.type in ("fill_constant", "assign_value") and torch.Size(attrs["shape"]).numel() <= _LONGEST:
        entry = load_all()[op.type]
        values = entry.fn(**{name: attrs[name] for name in entry.attrs}).reshape(-1).tolist()
        return lambda: [values]
    if op.type in _JOINING:
        return lambda *parts: [[size for part in parts for size in part]]
    if op.type == "slice" and len(attrs["starts"]) == 1:
        start, end = attrs["starts"][0], attrs["ends"][0]
        is_last = bool(attrs["decrease_axis"]) and start == -1
        return lambda sizes: [sizes[start:] if is_last else sizes[start:end]]
    if op.type == "scale" and attrs["scale"] % 1 == attrs["bias"] % 1 == 0:
        factor, bias = int(attrs["scale"]), int(attrs["bias"])
        bias *= 1 if attrs["bias_after_scale"] else factor
        return lambda sizes: [[size * factor + bias for size in sizes]]
    if op.type in _ARITHMETIC and op.input("Y")[0] in lists:
        combine = _truncated if attrs.get("truncate") else _ARITHMETIC[op.type]
        return lambda a, b: [[combine(a[i % len(a)], b[i % len(b)]) for i in range(max(len(a), len(b)))]]
    return None
