"""All of a model's parameters as one vector."""

from collections.abc import Sequence

import torch

from ..._core.tensor import Tensor, wrap

__all__ = ["parameters_to_vector", "vector_to_parameters"]


def parameters_to_vector(parameters: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A copy, through which no gradient reaches the parameters."""
    return wrap(torch.cat([p._t.detach().reshape(-1) for p in parameters]).requires_grad_())


def vector_to_parameters(vec: Tensor, parameters: Sequence[Tensor], name: str | None = None) -> None:
    values = [p._t.data for p in parameters]
    for value, part in zip(values, vec._t.detach().split([value.numel() for value in values])):
        value.copy_(part.view_as(value))
