"""Keeping a program's arithmetic on sizes out of tensors.

Paddle computes a `reshape`'s sizes in small integer tensors, whose values a tracer can't see. Held as Python
lists they stay symbolic, so that an exported graph keeps its free batch and image sizes.
"""

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from .._core.dispatch import plain
from .._core.dtype import FLOAT32_64, INT32_64
from .._core.place import current_device
from .._fx.module import body_of
from .._fx.nodes import attrs_of, before, call_at, dense_dtype, op_type, redirect
from .._graph.operator import as_list
from .._ops import find_op
from .editor import Editor
from .matcher import Chain, Pass, Stage

Sizes = list[int]
#: A list, or the node that gives one.
Known = Sizes | Node

_LONGEST = 16
_JOINING = frozenset("assign cast concat stack reshape2 squeeze2 unsqueeze2 flatten_contiguous_range".split())
_CONSTANTS = ("fill_constant", "assign_value")


def _truncated(a: int, b: int) -> int:
    return a // b if (a >= 0) == (b > 0) else -(-a // b)


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "elementwise_add": operator.add,
    "elementwise_sub": operator.sub,
    "elementwise_mul": operator.mul,
    "elementwise_div": _truncated,
    "elementwise_floordiv": operator.floordiv,
    "elementwise_mod": operator.mod,
}


def sizes_of(x: Tensor) -> Sizes:
    return list(x.shape)


def numbers_in(x: Tensor) -> Sizes:
    return x.reshape(-1).tolist()


def joined(*parts: Sizes) -> Sizes:
    return [size for part in parts for size in part]


def sliced(sizes: Sizes, start: int, end: int | None) -> Sizes:
    return sizes[start:end]


def scaled(sizes: Sizes, factor: int, bias: int) -> Sizes:
    return [size * factor + bias for size in sizes]


def combined(a: Sizes, b: Sizes, type: str) -> Sizes:
    return [_ARITHMETIC[type](a[i % len(a)], b[i % len(b)]) for i in range(max(len(a), len(b)))]


def product(sizes: Sizes) -> Sizes:
    return [math.prod(sizes)]


def number(sizes: Sizes) -> int | Sizes:
    return sizes[0] if len(sizes) == 1 else sizes


def counted(start: Sizes, end: Sizes, step: Sizes, dtype: torch.dtype) -> Tensor:
    """An end before the start gives nothing, where torch raises an error."""
    last = (torch.sym_max if step[0] > 0 else torch.sym_min)(start[0], end[0])
    return torch.arange(start[0], last, step[0], device=current_device()).to(dtype)


_ON_LISTS = (sizes_of, numbers_in, joined, sliced, scaled, combined, product, number)


def size_rule(type: str, attrs: Mapping[str, Any]) -> partial[Sizes] | None:
    """The op as a function of a list for each input, if it is one that computes whole numbers from such."""
    if type in _CONSTANTS and math.prod(attrs["shape"]) <= _LONGEST:
        entry = find_op(type)
        values = entry.fn(**{name: attrs[name] for name in entry.attrs}).reshape(-1).tolist()
        is_whole = all(not isinstance(value, complex) and value % 1 == 0 for value in values)
        return partial(joined, list(map(int, values))) if is_whole else None
    if type in _JOINING:
        return partial(joined)
    is_slice = type in ("slice", "strided_slice") and list(attrs.get("strides", [1])) == [1]
    if is_slice and len(attrs["starts"]) == 1:
        start, end = int(attrs["starts"][0]), int(attrs["ends"][0])
        return partial(sliced, start=start, end=None if attrs["decrease_axis"] and start == -1 else end)
    if type == "scale" and attrs["scale"] % 1 == attrs["bias"] % 1 == 0:
        factor, bias = int(attrs["scale"]), int(attrs["bias"])
        return partial(scaled, factor=factor, bias=bias if attrs["bias_after_scale"] else bias * factor)
    if type in _ARITHMETIC:
        return partial(combined, type="elementwise_div" if attrs.get("truncate") else type)
    return partial(product) if type == "reduce_prod" else None


class PlainSizes(Pass):
    """Attributes and ranges get their numbers from lists. A tensor of sizes stays only if an op reads it."""

    name, order, stages, pattern = "plain_sizes", 10, Stage.TRACE, Chain("")

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        (node,) = match
        if body := body_of(editor.module, node):
            self(Editor(body))
        for key, source in node.kwargs.items():
            if isinstance(source, Node) and source.target is plain:
                _supply(node, key, source, editor)
        lists = [_known(x, editor) for slot in node.args for x in as_list(slot)]
        if op_type(node) == "range" and None not in lists and (dtype := dense_dtype(node)):
            made = before(node, counted, *lists, dtype)
            made.meta |= node.meta
            redirect(node, made)
            editor.erase(node)
        elif (sizes := _derived(node, lists)) is not None:
            node.meta["sizes"] = sizes

    def __call__(self, editor: Editor) -> None:
        super().__call__(editor)
        for node in reversed(editor.graph.nodes):
            is_size = node.meta.pop("sizes", None) is not None and not node.meta["var"].persistable
            if not node.users and (is_size or node.target in _ON_LISTS):
                editor.erase(node)


def _known(value: Node, editor: Editor) -> Known | None:
    constant = editor.constant(value)
    if constant is not None and constant.dtype in INT32_64 and constant.ndim < 2:
        return constant.reshape(-1).tolist() if constant.numel() <= _LONGEST else None
    return value.meta.get("sizes")


def _derived(node: Node, lists: list[Any]) -> Known | None:
    type, attrs = call_at(node).type, attrs_of(node)
    # A float is followed only on its way to a `range`.
    allowed = INT32_64 | FLOAT32_64 if type in _JOINING or type in _CONSTANTS else INT32_64
    if dense_dtype(node) not in allowed or node.meta["var"].ndim > 1:
        return None
    if type in ("shape", "size"):
        sizes = before(node, sizes_of, node.args[0])
        return sizes if type == "shape" else before(node, product, sizes)
    if any(isinstance(value, Node) for value in attrs.values()):
        return None
    if type in ("stack", "concat") and dense_dtype(node) in INT32_64 and 0 < lists.count(None) < len(lists):
        # The known parts may be -1 or 0, which a reshape has to tell from sizes.
        parts = as_list(node.args[0])
        if all(x.meta["var"].shape in ((), (1,)) for x, sizes in zip(parts, lists) if sizes is None):
            lists = [
                before(node, numbers_in, x) if sizes is None else sizes for x, sizes in zip(parts, lists)
            ]
    if None in lists or not (rule := size_rule(type, attrs)):
        return None
    if any(isinstance(sizes, Node) for sizes in lists):
        return before(node, rule.func, *lists, **rule.keywords)
    may_divide_by_zero = rule.func is combined and 0 in lists[1] and type.endswith(("div", "mod"))
    return None if may_divide_by_zero else rule(*lists)


def _supply(node: Node, key: str, source: Node, editor: Editor) -> None:
    """`source` reads the attribute from a tensor, or from a list of them."""

    def item(x: Node, as_list: bool = False) -> Known | int:
        sizes = _known(x, editor) if dense_dtype(x) in INT32_64 else None
        if sizes is None or as_list:
            return x if sizes is None else sizes
        return before(source, number, sizes) if isinstance(sizes, Node) else number(sizes)

    given, like = source.args
    value = item(given, like is not None) if isinstance(given, Node) else list(map(item, as_list(given)))
    source.args = (value, like)
    if not source.all_input_nodes:
        editor.fix_attr(node, key, source, value)
