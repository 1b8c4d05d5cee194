"""Stopping a leaf's gradient. In Paddle that affects only later ops, and in torch also the graphs that exist."""

from typing import cast

import torch

from .. import _torch_private as private
from .aliases import is_plain
from .state import state


def freeze(leaf: torch.Tensor) -> None:
    """From now on `leaf` takes no gradient, except from what has already been computed from it."""
    if not torch.compiler.is_compiling() and is_plain(leaf) and private.holders(leaf) > 1:
        with torch.enable_grad():
            node = torch.autograd.graph.get_gradient_edge(leaf).node

        is_outlasted = state.level.gradient_outlasts_freezing

        def accumulate(grads: tuple[torch.Tensor | None, ...]) -> None:
            if grads[0] is not None and not leaf.requires_grad:
                grad = grads[0].clone() if is_outlasted else torch.zeros_like(grads[0])
                leaf.grad = grad if leaf.grad is None else leaf.grad + grad

        notes = cast(dict[str, bool], node.metadata)
        if not notes.get("outlasts_freezing"):
            notes["outlasts_freezing"] = True
            node.register_prehook(accumulate)
    leaf.requires_grad_(False)
