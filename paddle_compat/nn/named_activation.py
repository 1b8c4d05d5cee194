"""The `act` argument of older layers, which names an activation op."""

from typing import Any

from .._core.checks import check_type
from .._core.tensor import Tensor
from .._ops import ops


def activate(x: Tensor, act: str | dict[str, Any] | None) -> Tensor:
    """`act` is None, an op's type, or a dict of the op's `type` and attributes."""
    if act is None:
        return x
    check_type(act, "act", (str, dict))
    attrs = {"type": act} if isinstance(act, str) else dict(act)
    return getattr(ops, attrs.pop("type"))(x, **attrs)
