"""Running a backward pass, and choosing how the graph stores what it saves."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch

from .. import _torch_private as private
from .._core import old_values
from .._core.errors import OpError
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._core.zero_gradients import restore_zeros
from ..tensor.gradients import seed_gradient

__all__ = ["backward", "grad", "saved_tensors_hooks"]


def _tensors(given: Any, name: str) -> list[Tensor]:
    items = list(given) if isinstance(given, list | tuple | set) else [given]
    assert items and all(isinstance(x, Tensor) for x in items), f"{name} must be a Tensor, or a list of them."
    return items


def _starting_points(outputs: list[Tensor], given: Any) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """The outputs that take a gradient, and that gradient for each."""
    gradients = (list(given) if isinstance(given, list | tuple) else [given] * (given is not None)) or None
    assert gradients is None or len(gradients) == len(outputs), "There must be a gradient for each output."
    seeds = [seed_gradient(*pair) for pair in zip(outputs, gradients or [None] * len(outputs))]
    live = [i for i, out in enumerate(outputs) if out._t.requires_grad]
    return [outputs[i]._t for i in live], [seeds[i] for i in live]


def backward(tensors: Any, grad_tensors: Any = None, retain_graph: bool = False) -> None:
    """`Tensor.backward` from several tensors at once."""
    assert not state.static, "backward needs dygraph mode. A program uses append_backward."
    outputs = _tensors(tensors, "tensors")
    assert len(set(map(id, outputs))) == len(outputs), "tensors holds one tensor twice."
    assert isinstance(retain_graph, bool), "retain_graph must be True or False."
    starts, seeds = _starting_points(outputs, grad_tensors)
    old_values.restore(starts)
    private.differentiate(starts, seeds, None, retain_graph)
    old_values.release()
    restore_zeros()


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Any = None,
    *,
    backward_strategy: object = None,
) -> list[Any]:
    """The gradient of the sum of `outputs` for each input. No `grad` attribute changes.

    With `create_graph` the results can be differentiated again. No gradient passes through `no_grad_vars`.
    """
    outputs, inputs = _tensors(outputs, "outputs"), _tensors(inputs, "inputs")
    if state.static:
        from .._graph.backward import gradients

        return gradients(outputs, inputs, grad_outputs, no_grad_vars)
    retain_graph = create_graph if retain_graph is None else retain_graph
    flags = (create_graph, retain_graph, allow_unused)
    assert all(isinstance(flag, bool) for flag in flags), "grad's switches must be True or False."
    assert only_inputs is True, "only_inputs=False is not supported."
    if len(set(map(id, inputs))) != len(inputs):
        raise OpError("inputs holds a duplicate tensor.")
    empty = no_grad_vars is None or (isinstance(no_grad_vars, list | tuple | set) and not no_grad_vars)
    starts, seeds = _starting_points(outputs, grad_outputs)
    live = [x for x in inputs if x._t.requires_grad]
    found: dict[int, Any] = {}
    with ExitStack() as hooks:
        for barrier in () if empty else _tensors(no_grad_vars, "no_grad_vars"):
            if barrier._t.requires_grad:
                hooks.enter_context(barrier._t.register_hook(torch.zeros_like))
        if starts and live:
            places = [_places(x) for x in live]
            values: list[Any] = [place for own in places for place in own]
            old_values.restore(starts)
            results = private.differentiate(starts, seeds, values, retain_graph, create_graph)
            old_values.release()
            parts = iter(results)
            found = {id(x): _joined(x, [next(parts) for _ in own]) for x, own in zip(live, places)}
    for i, x in enumerate(inputs):
        if found.get(id(x)) is None and not allow_unused:
            raise OpError(
                f"The outputs don't depend on input {i}. With allow_unused=True its gradient is None."
            )
    return [_result(found.get(id(x)), x, create_graph) for x in inputs]


def _places(x: Tensor) -> list[torch.Tensor | torch.autograd.graph.GradientEdge]:
    """Where `x` has stood in the graph, latest first. A write to a tensor that shares its memory moves it."""
    if not x._earlier or x._t.is_leaf:
        return [x._t]
    return [x._t, *(edge for edge in reversed(x._earlier) if edge.node is not x._t.grad_fn)]


def _joined(x: Tensor, parts: list[torch.Tensor | None]) -> torch.Tensor | None:
    """A view's places each have their own uses. A source's earlier place has those of its later ones too."""
    found = [part for part in parts if part is not None]
    if not found:
        return None
    return found[0] if private.base_of(x._t) is None else sum(found[1:], found[0])


def _result(value: torch.Tensor | None, like: Tensor, create_graph: bool) -> Tensor | None:
    if value is None:
        return None
    # torch may hand one gradient to several inputs, or give a broadcast view.
    value = value.clone() if create_graph else value.detach().clone()
    out = wrap(value.requires_grad_() if create_graph else value)
    out._place = like._place
    return out


class saved_tensors_hooks(torch.autograd.graph.saved_tensors_hooks):
    """The graph keeps `pack_hook(x)` for each tensor that it saves, and calls `unpack_hook` to get it back."""

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        super().__init__(lambda value: pack_hook(wrap(value.detach())), lambda packed: unpack_hook(packed)._t)


_registered = threading.local()


def register_saved_tensors_hooks(
    pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
) -> None:
    """`saved_tensors_hooks`, until `reset_saved_tensors_hooks`."""
    reset_saved_tensors_hooks()
    _registered.hooks = saved_tensors_hooks(pack_hook, unpack_hook)
    _registered.hooks.__enter__()


def reset_saved_tensors_hooks() -> None:
    if hooks := vars(_registered).pop("hooks", None):
        hooks.__exit__(None, None, None)
