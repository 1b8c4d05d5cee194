"""The op that lets a static program run an image transform, with fresh random draws at each run."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from .._core.op_table import Meta, op


def _rule(x: Meta, *, shape: Sequence[int], **_: Any) -> Meta:
    return x._replace(shape=tuple(shape))


@op("image_transform", "X -> Out", infer=_rule)
def image_transform(x: Tensor, *, function: Callable[[Tensor], Tensor], shape: Sequence[int] = ()) -> Tensor:
    """`shape` is what is known of the result while the program is built."""
    return function(x)
