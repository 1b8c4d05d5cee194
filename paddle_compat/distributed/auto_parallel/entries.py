"""Calling an op's entry when some of its inputs are DTensors. A plain input is taken to be the same on every rank.

An entry is written for plain tensors, and may read their memory or call what DTensor has no rule for. So only the
listed ops see DTensors, or their own rows. Any other gets whole values, which is slower but always right.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor.experimental import implicit_replication

from ..._core.dtensors import is_dtensor, local_part, overwrite, replicated, whole
from ..._core.op_table import Op
from ..._core.state import state
from ..._torch_private import pytree

_WITH_RULES = frozenset(
    """assign cast concat elementwise_add elementwise_div elementwise_mul elementwise_sub exp fill_any_like
    flatten_contiguous_range gelu layer_norm matmul_v2 pow reduce_mean reduce_sum relu reshape2 rsqrt scale
    sigmoid silu slice softmax split sqrt square squared_l2_norm squeeze2 sum tanh transpose2 unsqueeze2""".split()
)
#: Ops that treat the rows of a batch apart, with the positions of the inputs that have rows.
_BY_ROWS = {
    "matmul_v2": (0, 1),
    "lookup_table_v2": (1,),
    "softmax_with_cross_entropy": (0, 1),
    "conv2d": (0,),
    "pool2d": (0,),
}
#: Updates in which each element depends only on the same element of each input.
_ELEMENTWISE_UPDATES = frozenset(
    "adadelta adagrad adam adamax adamw momentum nadam radam rmsprop sgd".split()
)


def run_entry(op: Op, values: list[Any], attrs: dict[str, Any]) -> Any:
    first = next((x for x in pytree.tree_leaves(values) if is_dtensor(x)), None)
    if first is None:
        return op.fn(*values, **attrs)
    if op.type.removeprefix("merged_") in _ELEMENTWISE_UPDATES:
        return _update_parts(op, values, attrs)
    mesh = first.device_mesh

    def on_mesh(x: Any) -> Any:
        return x if is_dtensor(x) and x.device_mesh == mesh else replicated(whole(x), mesh)

    if op.type in _WITH_RULES or op.type in _BY_ROWS:
        spread = pytree.tree_map_only(torch.Tensor, on_mesh, values)
        if rows := _own_rows(op, spread, attrs):
            return _on_own_rows(op, spread, attrs, rows)
    if op.type == "layer_norm":  # torch 2.11's rule for the backward pass leaves a split scale split.
        everywhere = [Replicate()] * mesh.ndim
        spread[1:] = [x if x is None else x.redistribute(placements=everywhere) for x in spread[1:]]
    if op.type in _WITH_RULES:
        # DTensor refuses some placements. If the inputs themselves are wrong, the entry will raise again.
        with suppress(RuntimeError):
            result = op.fn(*spread, **attrs)
            return result if op.type == "squared_l2_norm" else pytree.tree_map_only(DTensor, _settled, result)
    return _on_whole_values(op, values, attrs, first)


def _settled(value: DTensor) -> DTensor:
    """Completes a partial result, so that a rank can print a loss without the others.

    It also gives the gradient these placements. Left to choose, DTensor takes minutes to plan for a mesh of two axes.
    """
    is_kept = value.numel() > 1
    return value.redistribute(
        placements=[p if is_kept and not p.is_partial() else Replicate() for p in value.placements]
    )


def _own_rows(op: Op, values: list[Any], attrs: dict[str, Any]) -> list[Any] | None:
    """The placements with which each rank can run the op on its own, equal, part of a batch, if there are any."""
    if op.type not in _BY_ROWS or attrs.get("is_sparse"):
        return None
    lead, batch_axes = values[_BY_ROWS[op.type][0]], 1
    if op.type == "matmul_v2":
        batch_axes = lead.ndim - 2 if lead.shape[:-2] == values[1].shape[:-2] else 0
    elif attrs.get("axis", 1) in (0, -lead.ndim):
        return None
    rows = [p if type(p) is Shard and p.dim < batch_axes else Replicate() for p in lead.placements]
    sizes = list(zip(rows, lead.device_mesh.shape))
    is_even = all(
        lead.shape[i] % math.prod(n for p, n in sizes if p == Shard(i)) == 0 for i in range(batch_axes)
    )
    return rows if is_even and any(p.is_shard() for p in rows) else None


def _on_own_rows(op: Op, values: list[Any], attrs: dict[str, Any], rows: list[Any]) -> Any:
    """The other inputs, such as weights, are whole on each rank, which gets a term of their gradient."""
    terms = [Partial() if p.is_shard() else p for p in rows]

    def own(position: int, x: Any) -> torch.Tensor:
        if position in _BY_ROWS[op.type]:
            return x.redistribute(placements=rows).to_local()
        return x.full_tensor(grad_placements=terms)

    result = op.fn(*(x if x is None else own(position, x) for position, x in enumerate(values)), **attrs)
    return pytree.tree_map_only(
        torch.Tensor, lambda x: DTensor.from_local(x, values[0].device_mesh, rows), result
    )


def _on_whole_values(op: Op, values: list[Any], attrs: dict[str, Any], first: DTensor) -> Any:
    """A result of the first input's shape is split as that was, so that later ops stay parallel."""
    wholes = pytree.tree_map_only(DTensor, whole, values)
    result = op.fn(*wholes, **attrs)
    for slot, given, changed in zip(op.inputs, values, wholes):
        for target, value in (
            zip(pytree.tree_leaves(given), pytree.tree_leaves(changed)) if slot.name in op.overwritten else ()
        ):
            if is_dtensor(target):
                overwrite(target, value)
    shards = [p if isinstance(p, Shard) else Replicate() for p in first.placements]

    def spread(x: torch.Tensor) -> Any:
        value = replicated(x, first.device_mesh)
        return value.redistribute(placements=shards) if x.shape == first.shape else value

    return pytree.tree_map_only(torch.Tensor, spread, result)


def _update_parts(op: Op, values: list[Any], attrs: dict[str, Any]) -> Any:
    """Each rank updates the part of each parameter whose state it has. The parameter is the first input."""
    merged = op.type.startswith("merged_")
    columns = [list(x) if merged and x is not None else [x] for x in values]
    writes = [slot.name in op.overwritten for slot in op.inputs]
    afterwards: list[Callable[[], None]] = []
    for index, parameter in enumerate(list(columns[0])):
        row = [(column, written) for column, written in zip(columns, writes) if index < len(column)]
        held = [column[index] for column, written in row if written and is_dtensor(column[index])]
        splits = [x for x in held if x.shape == parameter.shape and x.numel() > 1]
        like = max(splits, key=lambda x: sum(p.is_shard() for p in x.placements), default=None)
        for column, written in row:
            if isinstance(value := column[index], torch.Tensor):
                column[index] = _part(value, like, afterwards if written else [])
    result = op.fn(*(c if merged and x is not None else c[0] for x, c in zip(values, columns)), **attrs)
    for write_back in afterwards:
        write_back()
    return result


def _part(value: Any, like: DTensor | None, afterwards: list[Callable[[], None]]) -> torch.Tensor:
    """This rank's part of `value` when it is split as `like` is. If that is a copy, `afterwards` can store it."""
    if like is None or value.shape != like.shape:
        if not is_dtensor(value):
            return value
        moved = whole(value)
    elif is_dtensor(value) and (value.device_mesh, value.placements) == (like.device_mesh, like.placements):
        return local_part(value)
    else:
        moved = torch.empty_like(like, dtype=value.dtype)
        overwrite(moved, value)
    afterwards.append(lambda: overwrite(value, moved))
    return local_part(moved)


@contextmanager
def dtensors_allowed() -> Iterator[None]:
    if state.run_entry:
        yield
    else:
        with state.changed(run_entry=run_entry), implicit_replication():
            yield


@cache
def allow_dtensors() -> ExitStack:
    """From now on, or until the result is closed."""
    stack = ExitStack()
    stack.enter_context(dtensors_allowed())
    stack.callback(allow_dtensors.cache_clear)
    return stack
