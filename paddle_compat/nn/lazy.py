"""Building layers without their memory."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._core.dtype import torch_dtype
from .._core.parameter import Parameter
from .._core.place import current_device


class LazyGuard:
    """Inside it, a new parameter has a shape but no values until its `initialize()`, or a state dict, sets them."""

    active = False

    def __enter__(self) -> None:
        self._before, LazyGuard.active = LazyGuard.active, True

    def __exit__(self, *error: Any) -> None:
        LazyGuard.active = self._before


def allocate(parameter: Any) -> None:
    """Give a lazy parameter its memory."""
    if (value := parameter._t).is_meta:
        parameter._t = torch.nn.Parameter(
            torch.empty_like(value, device=current_device()), value.requires_grad
        )


def lazy_parameter(name: str, shape: Sequence[int], dtype: Any, initializer: Callable[..., Any]) -> Parameter:
    parameter = Parameter(torch.empty(list(shape), dtype=torch_dtype(dtype), device="meta"), name)

    def initialize() -> None:
        allocate(parameter)
        initializer(parameter, None)

    vars(parameter).update(initialize=initialize, _init_func=initializer)
    return parameter
