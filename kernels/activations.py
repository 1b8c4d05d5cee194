"""The activations that a gemm can absorb, and their gradients, in torch."""

import torch
from torch import Tensor

ACTIVATIONS = ("none", "relu", "gelu", "gelu_tanh")

_APPROXIMATE = {"gelu": "none", "gelu_tanh": "tanh"}


def check_activation(activation: str) -> None:
    if activation not in ACTIVATIONS:
        raise ValueError(f"Unknown activation {activation!r}; use one of {', '.join(ACTIVATIONS)}.")


def activate(z: Tensor, activation: str) -> Tensor:
    if activation == "none":
        return z
    if activation == "relu":
        return torch.relu(z)
    return torch.nn.functional.gelu(z, approximate=_APPROXIMATE[activation])


def activation_backward(dout: Tensor, z: Tensor, activation: str) -> Tensor:
    """The gradient with respect to `z`, given the one with respect to `activate(z)`. Differentiable."""
    if activation == "none":
        return dout
    if activation == "relu":
        return torch.ops.aten.threshold_backward.default(dout, z, 0)
    return torch.ops.aten.gelu_backward.default(dout, z, approximate=_APPROXIMATE[activation])
