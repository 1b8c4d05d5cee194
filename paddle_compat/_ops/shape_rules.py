"""Shape rules that many ops share."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import torch

from .._core.op_table import UNKNOWN, Meta


def like_first(x: Meta, *_: Any, **__: Any) -> Meta:
    """The result has the shape and type of the first input."""
    return x


def bool_like_first(x: Meta, *_: Any, **__: Any) -> Meta:
    return x._replace(dtype=torch.bool)


def sizes(shape: Sequence[Any]) -> tuple[int, ...]:
    """A shape attribute, with -1 for the sizes that tensors supply."""
    return tuple(-1 if size is UNKNOWN else int(size) for size in shape)


def broadcast_shapes(a: Sequence[int], b: Sequence[int]) -> tuple[int, ...]:
    """NumPy's rule. An unknown size must be 1 or equal to the other, so it yields to any but 1."""
    shape = []
    for m, n in zip_longest(reversed(a), reversed(b), fillvalue=1):
        if m != n and m not in (1, -1) and n not in (1, -1):
            raise ValueError(f"The shapes {list(a)} and {list(b)} can't be broadcast together.")
        shape.append(n if m == 1 or (m == -1 and n != 1) else m)
    return tuple(reversed(shape))
