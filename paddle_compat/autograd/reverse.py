"""Running a backward pass, and choosing how the graph stores what it saves."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from .. import _torch_private as private
from .._core import old_values
from .._core.aliases import is_plain
from .._core.errors import OpError
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._core.zero_gradients import restore_zeros
from ..tensor.gradients import seed_gradient

__all__ = ["backward", "grad", "saved_tensors_hooks"]


def _tensors(given: Any, name: str) -> list[Tensor]:
    if isinstance(given, Tensor):
        return [given]
    is_list = isinstance(given, list | tuple | set) and given and all(isinstance(x, Tensor) for x in given)
    assert is_list, f"{name} must be a Tensor, or a list of them."
    return list(given)


def _starting_points(outputs: list[Tensor], given: Any) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """The outputs that take a gradient, and that gradient for each."""
    if given is not None:
        given = given if isinstance(given, list | tuple) else [given]
        assert len(given) in (0, len(outputs)), "There must be a gradient for each output."
    starts, seeds = [], []
    for i, output in enumerate(outputs):
        seed = seed_gradient(output, given[i] if given else None)
        if output._t.requires_grad:
            starts.append(output._t)
            seeds.append(seed)
    return starts, seeds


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
    is_boolean = type(create_graph) is type(retain_graph) is type(allow_unused) is bool
    assert is_boolean, "grad's switches must be True or False."
    assert only_inputs is True, "only_inputs=False is not supported."
    if len(inputs) > 1 and len(set(map(id, inputs))) != len(inputs):
        raise OpError("inputs holds a duplicate tensor.")
    starts, seeds = _starting_points(outputs, grad_outputs)
    if no_grad_vars is None:
        found = _gradients(starts, seeds, inputs, retain_graph, create_graph)
    else:
        with _barriers(no_grad_vars):
            found = _gradients(starts, seeds, inputs, retain_graph, create_graph)
    for i, x in enumerate(inputs):
        if found[i] is not None:
            found[i] = result = wrap(_unshared(found, i, create_graph))
            if x._place:
                result._place = x._place
        elif not allow_unused:
            raise OpError(
                f"The outputs don't depend on input {i}. With allow_unused=True its gradient is None."
            )
    return found


def _barriers(given: Any) -> ExitStack:
    """Until it closes, no gradient passes through these tensors."""
    hooks, is_empty = ExitStack(), isinstance(given, list | tuple | set) and not given
    for barrier in () if is_empty else _tensors(given, "no_grad_vars"):
        if barrier._t.requires_grad:
            hooks.enter_context(barrier._t.register_hook(torch.zeros_like))
    return hooks


def _gradients(
    starts: list[torch.Tensor], seeds: list[torch.Tensor], inputs: list[Tensor], retain: bool, create: bool
) -> list[Any]:
    """torch's gradient for each input, or None."""
    places, is_one_each = [], True
    for x in inputs:
        places += (own := _places(x))
        is_one_each &= len(own) == 1
    if not (starts and places):
        return [None] * len(inputs)
    old_values.restore(starts)
    results = private.differentiate(starts, seeds, places, retain, create)
    old_values.release()
    if is_one_each:
        return [*results]
    parts = iter(results)
    return [_joined(x, [next(parts) for _ in _places(x)]) for x in inputs]


def _places(x: Tensor) -> list[torch.Tensor | torch.autograd.graph.GradientEdge]:
    """Where `x` has stood in the graph, latest first. A write to a tensor that shares its memory moves it."""
    if not x._t.requires_grad:
        return []
    if not x._earlier or x._t.is_leaf:
        return [x._t]
    return [x._t, *(edge for edge in reversed(x._earlier) if edge.node is not x._t.grad_fn)]


def _joined(x: Tensor, parts: list[torch.Tensor | None]) -> torch.Tensor | None:
    """A view's places each have their own uses. A source's earlier place has those of its later ones too."""
    found = [part for part in parts if part is not None]
    if not found:
        return None
    return found[0] if private.base_of(x._t) is None else sum(found[1:], found[0])


def _unshared(found: list[Any], at: int, create_graph: bool) -> torch.Tensor:
    """torch may hand one gradient to several inputs, or give a broadcast view, and a hook may have kept it."""
    if create_graph:
        return found[at].clone().requires_grad_()
    found[at] = value = found[at].data  # The first object is gone now, unless something else holds it.
    if is_dynamo_compiling() or not (is_plain(value) and value.is_contiguous()):
        return value.clone()
    is_lazy = private.is_zero_tensor(value) or value.is_conj()
    return value.clone() if is_lazy or private.shares_storage(value) else value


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
