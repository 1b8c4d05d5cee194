"""Clipping gradients in place."""

import math
from collections.abc import Iterable

import torch

from ..._core.checks import check_choice
from ..._core.state import state
from ..._core.tensor import Tensor, wrap

__all__ = ["clip_grad_norm_", "clip_grad_value_"]


def _values(parameters: Tensor | Iterable[Tensor]) -> list[torch.Tensor]:
    if state.static:
        raise RuntimeError(
            "Gradients can be clipped in place in dygraph mode only. Use an optimizer's grad_clip."
        )
    values = [p._t for p in ([parameters] if isinstance(parameters, Tensor) else parameters)]
    for value in values:
        if value.grad is not None and value.grad.is_sparse:
            value.grad = value.grad.to_dense()
    return values


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Scale the gradients so that their joint norm is at most `max_norm`. Returns the norm before."""
    values = _values(parameters)
    check_choice(norm_type, "norm_type", (0, 1, 2, math.inf))
    total = torch.nn.utils.clip_grad_norm_(values, float(max_norm), norm_type, error_if_nonfinite)
    return wrap(total if state.level.zero_dim else total.reshape(1))


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    if values := [value for value in _values(parameters) if value.grad is not None]:
        torch.nn.utils.clip_grad_value_(values, float(clip_value))
