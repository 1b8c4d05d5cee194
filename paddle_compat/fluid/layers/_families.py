"""What the layer functions share: their checks, their names, and where they leave a result."""

from collections.abc import Callable, Collection
from typing import Any

import torch

from ..._core.checks import check_dtype, check_type
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..legacy import legacy

FLOATS = frozenset({torch.float16, torch.bfloat16, torch.float32, torch.float64})
INDICES = frozenset({torch.int32, torch.int64})
REALS = FLOATS | INDICES


def expect(dtypes: Collection[torch.dtype], **inputs: Any) -> None:
    """Each input is a tensor, and in a static program has one of these types."""
    for name, x in inputs.items():
        check_type(x, name, Tensor)
        if state.static:
            check_dtype(x.dtype, name, dtypes)


def named(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """One member of a family of layers."""
    function.__name__ = function.__qualname__ = name
    return legacy(function)


def into(out: Tensor | None, result: Tensor) -> Tensor:
    if out is None:
        return result
    check_type(out, "out", Tensor)
    return write_to(out, result)
