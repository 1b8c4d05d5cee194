"""The values that a weight or a constant had when a graph saved it.

torch's backward needs some tensors that Paddle's doesn't, such as the input of `relu6`, so a program may change them
first. A weight can't move out of the graph's way. So its values are copied before the write, and a backward pass
first points the graph at the copy. The same goes for memory that other code shares. An input that Paddle's backward
needs too is left to torch's refusal.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import torch
from torch.autograd.graph import Node, get_gradient_edge
from torch.compiler import is_dynamo_compiling
from torch.utils.weak import WeakTensorKeyDictionary

from .. import _torch_private as private
from .aliases import is_plain, root_of, same_memory

#: Nodes that serve only functions for which Paddle 2.4, 2.6 and 3.3 all refuse a changed input.
_REFUSING = frozenset(
    f"{name}Backward0"
    for name in """Mul Div Mm Addmm Convolution NativeLayerNorm Pow Log Log2 Log10 Log1P Logit Sin Cos Sinh Cosh Asin
    Acos Atan Atan2 Asinh Acosh Atanh Angle Erf Lgamma Digamma Celu Gelu Silu Mish Softplus LogSigmoid LeakyRelu
    Hardswish Hardshrink Softshrink Threshold BinaryCrossEntropy CholeskySolve LinalgDet LinalgSlogdet LinalgPinv
    LinalgSolveEx LinalgSolveTriangular""".split()
) | {"PowBackward1", "PowBackward2", "OnednnProductBackward"}


@dataclass
class _Copy:
    values: torch.Tensor
    #: Where the tensor began in its memory.
    offset: int
    #: The copy has the tensor's strides, so that views can be taken again.
    has_layout: bool
    #: The tensor was given other memory, which Paddle allows before any backward pass.
    was_left: bool


@dataclass
class _Past:
    by_version: dict[int, _Copy] = field(default_factory=dict)
    #: How many nodes autograd had made at the last copy.
    made_at: int = -1


_pasts = WeakTensorKeyDictionary()
#: Whether `_pasts` has anything is asked at each backward pass, and this answers without Python.
_any_past = _pasts.data


def nodes_below(values: Iterable[torch.Tensor]) -> Iterator[Node]:
    """Each node of the graph that computed `values`."""
    waiting = [get_gradient_edge(value).node for value in values]
    seen = set(waiting)
    while waiting:
        yield (node := waiting.pop())
        for below, _ in node.next_functions:
            if below is not None and below not in seen:
                seen.add(below)
                waiting.append(below)


def _savers(root: torch.Tensor, views: int) -> int:
    """At most how many times graphs have saved `root`, or views of it other than the `views` that Tensors have."""
    if private.holders(root) <= 1 + views or not (root.requires_grad and root.is_leaf):
        return max(private.holders(root) - 1 - views, 0)
    _accumulator = get_gradient_edge(root)  # It holds the leaf too. Now it is sure to exist.
    count: int = private.holders(root) - 2 - views
    return count


def keep(root: torch.Tensor, values: Iterable[torch.Tensor] = (), leaving: bool = False) -> bool:
    """`root` is about to be written to, or to leave its memory. Returns whether a graph may have saved it.

    `values` are those of the Tensors that share the memory.
    """
    if not is_plain(root):
        return False
    views = [value for value in values if private.base_of(value) is root]
    past = _pasts.get(root)
    if past is not None and past.made_at == private.nodes_made():
        return True
    savers = _savers(root, len(views)) + sum(private.holders(view) - 1 for view in views)
    if savers <= 0:
        if past is not None:
            del _pasts[root]
        return False
    past = _pasts[root] = past or _Past()
    old = root.detach() if leaving else root.detach().clone()
    copy = _Copy(old, int(root.storage_offset()), old.stride() == root.stride(), leaving)
    past.by_version[private.version_of(root)] = copy
    past.by_version = dict(list(past.by_version.items())[-1 - savers :])
    past.made_at = private.nodes_made()
    return True


def keep_result(root: torch.Tensor) -> None:
    """`root` is about to be written to. The node that computed it may have saved it, as `tanh`'s does."""
    for saved, value, _ in private.saved_by(root.grad_fn):
        if same_memory(value, root):
            saved.register_hooks(partial(_instead, value.detach().clone()), torch.Tensor.detach)


def restore(outputs: Iterable[torch.Tensor]) -> None:
    """Before a backward pass from `outputs`: give their graph the values that it saved."""
    if is_dynamo_compiling() or not _any_past:
        return
    for node in nodes_below(outputs):
        for saved, value, unpack in private.saved_by(node):
            if (past := _pasts.get(root := root_of(value))) is None:
                continue
            if (copy := past.by_version.get(private.outdated_version(unpack))) is None:
                continue
            old = copy.values
            if value is not root:
                if value.dtype != old.dtype or not copy.has_layout:
                    continue
                start = value.storage_offset() - copy.offset + old.storage_offset()
                old = old.as_strided(value.shape, value.stride(), start)
            elif node.name() in _REFUSING and root.is_leaf and not copy.was_left:
                continue
            saved.register_hooks(partial(_instead, old), torch.Tensor.detach)


def _instead(old: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
    return old


def release() -> None:
    """After a backward pass: drop the copies that no graph can need."""
    if not is_dynamo_compiling() and _any_past:
        for root in list(_pasts.keys()):
            if _savers(root, 0) <= 0:
                del _pasts[root]
