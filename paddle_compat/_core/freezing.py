"""Stopping a leaf's gradient. In Paddle that affects only later ops, and in torch also the graphs that exist."""

import torch

from .. import _torch_private as private
from .aliases import is_plain
from .state import state


def freeze(leaf: torch.Tensor) -> None:
    """From now on `leaf` takes no gradient, except from what has already been computed from it."""
    is_outlasted = state.level.gradient_outlasts_freezing and not torch.compiler.is_compiling()
    if is_outlasted and is_plain(leaf) and private.holders(leaf) > 1:
        with torch.enable_grad():
            node = torch.autograd.graph.get_gradient_edge(leaf).node

        def accumulate(grads: tuple[torch.Tensor | None, ...]) -> None:
            if grads[0] is not None and not leaf.requires_grad:
                leaf.grad = grads[0].clone() if leaf.grad is None else leaf.grad + grads[0]

        if not node.metadata.get("outlasts_freezing"):
            node.metadata["outlasts_freezing"] = True
            node.register_prehook(accumulate)
    leaf.requires_grad_(False)
