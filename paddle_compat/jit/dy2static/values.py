"""Python values as the variables of a program."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch

from ... import tensor
from ..._core import unique_name
from ..._core.dtype import VarType
from ..._core.tensor import Tensor
from ..._graph.block import Block
from ..._graph.storage import write_to
from ..._graph.variable import Variable
from ..._ops import ops
from ...tensor.array import is_array
from .places import Unusable

NUMBERS = (bool, int, float, np.generic, np.ndarray)


def as_tensor(value: object, dtype: VarType | torch.dtype | str | None = None) -> Tensor:
    return value if isinstance(value, Tensor) else tensor.to_tensor(value, dtype)


def as_condition(value: object) -> Tensor:
    if is_array(value):
        return tensor.array_length(value) > 0
    value = as_tensor(value)
    if any(size not in (1, -1) for size in value.shape):
        raise ValueError(f"A condition must have one element, but has shape {list(value.shape)}.")
    return value if value.dtype is VarType.BOOL else value.astype("bool")


def as_array(items: object) -> Variable | None:
    """A list of tensors or numbers as a new tensor array, or None if it holds anything else."""
    if is_array(items):
        return items
    if not isinstance(items, list) or not all(
        isinstance(x, (Tensor, *NUMBERS)) and not is_array(x) for x in items
    ):
        return None
    return tensor.create_array("float32", [as_tensor(x) for x in items])


def is_same(a: object, b: object) -> bool:
    if a is b or isinstance(a, Tensor | Unusable) or type(a) is not type(b):
        return a is b
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.dtype == b.dtype and np.array_equal(a, b)
    return isinstance(a, (str, bytes, range, slice, set, *NUMBERS)) and bool(a == b)


def children(value: object) -> dict[Hashable, object] | None:
    """The items of a list, tuple or dict by key, or None for a leaf."""
    if isinstance(value, dict):
        return dict(value)
    return dict(enumerate(value)) if isinstance(value, list | tuple) else None


def rebuilt(like: Any, items: dict[Hashable, object]) -> object:
    if isinstance(like, defaultdict):
        return defaultdict(like.default_factory, items)
    if isinstance(like, dict):
        return type(like)(items)
    return type(like)(*items.values()) if hasattr(like, "_fields") else type(like)(items.values())


def each_leaf(f: Callable[[object], object], value: object) -> Any:
    items = children(value)
    return (
        f(value)
        if items is None
        else rebuilt(value, {key: each_leaf(f, item) for key, item in items.items()})
    )


def leaves(nest: object) -> list[object]:
    found: list[object] = []
    each_leaf(found.append, nest)
    return found


def is_same_nest(a: object, b: object) -> bool:
    """Whether two values are containers of one kind, with the same keys."""
    first, second = children(a), children(b)
    if first is None or second is None:
        return False
    return isinstance(a, dict) == isinstance(b, dict) and first.keys() == second.keys()


def copy_into(block: Block, value: Tensor) -> Variable:
    """A new variable of `block`, which the current block sets to `value`."""
    copy = Variable(block, name=unique_name.generate("carried"))
    write_to(copy, ops.assign(value))
    copy._may_be_unset = getattr(value, "_may_be_unset", False)
    if is_array(value):
        copy._shape = value._shape
    return copy
