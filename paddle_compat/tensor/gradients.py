"""Tensor's side of autograd, and the switches that turn it on and off."""

import inspect
from collections.abc import Callable
from functools import wraps
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from .. import _torch_private as private
from .._core import old_values
from .._core.aliases import is_plain, link
from .._core.checks import check_type
from .._core.dtype import VarType
from .._core.in_place import is_thawed
from .._core.integer_gradients import Twinned
from .._core.lod import carry_lod
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._core.zero_gradients import restore_zeros
from .._ops import ops
from ._methods import attribute, method

__all__ = ["enable_grad", "is_grad_enabled", "no_grad", "set_grad_enabled"]


class _GradMode:
    """A context manager that is also a decorator, with or without its parentheses."""

    mode: bool

    def __new__(cls, func: Any = None, **_: Any) -> Any:
        return cls()(func) if callable(func) else super().__new__(cls)

    def __init__(self, func: None = None) -> None:
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(torch.is_grad_enabled())
        private.set_grad_enabled(self._wanted())

    def _wanted(self) -> bool:
        is_ignored = state.static and not (
            state.tracing or state.convert or state.level.no_grad_acts_in_programs
        )
        return torch.is_grad_enabled() if is_ignored else self.mode

    def __exit__(self, *_: Any) -> None:
        private.set_grad_enabled(self._before.pop())

    def __call__(self, func: Callable[..., Any]) -> Any:
        switch = torch.enable_grad if self.mode else torch.no_grad
        if inspect.isgeneratorfunction(func):
            return switch()(func)

        @wraps(func)
        def switched(*args: Any, **kwargs: Any) -> Any:
            with torch.set_grad_enabled(self._wanted()):
                return func(*args, **kwargs)

        switched.__signature__ = inspect.signature(func)  # type: ignore[attr-defined]
        return switched


class no_grad(_GradMode):
    """Results computed inside take no gradient."""

    mode = False


class enable_grad(_GradMode):
    """Undoes `no_grad`."""

    mode = True


class set_grad_enabled(_GradMode):
    """From 2.5 it switches at once. As a context manager it switches back at the end."""

    def __init__(self, mode: bool) -> None:
        self.mode, self._before = bool(mode), []
        if state.level.grad_switch_acts_at_once:
            super().__enter__()

    def __enter__(self) -> None:
        if not self._before:
            super().__enter__()

    def __call__(self, func: Callable[..., Any]) -> Any:
        if self._before:
            self.__exit__()
        return super().__call__(func)


def is_grad_enabled() -> bool:
    return torch.is_grad_enabled()


def seed_gradient(output: Tensor, given: Tensor | None) -> torch.Tensor:
    """The gradient that a backward pass starts from: ones, unless one is given."""
    value = output._t
    if given is None:
        return torch.ones_like(value)
    assert isinstance(given, Tensor), f"A gradient must be a Tensor or None, not {type(given).__name__}."
    if given.shape != output.shape and not given.size == output.size == 1:
        raise ValueError(f"A gradient of shape {given.shape} doesn't fit a tensor of shape {output.shape}.")
    # A copy, since torch may make the seed itself a leaf's `grad`, and add to it later.
    return given._t.reshape(value.shape).to(value.dtype, copy=True)


@method
def backward(
    x: Tensor,
    grad_tensor: Tensor | None = None,
    retain_graph: bool = False,
    *,
    backward_strategy: object = None,
) -> None:
    """Add to the `grad` of each leaf that `x` depends on. `x` needn't be a scalar."""
    assert not x._is_variable, "backward needs dygraph mode. A program uses append_backward or minimize."
    if (
        grad_tensor is not None
        and not isinstance(grad_tensor, Tensor)
        and hasattr(grad_tensor, "sort_sum_gradient")
    ):
        grad_tensor = None  # 1.x's BackwardStrategy, which only orders the additions.
    if (value := x._t).requires_grad:
        seed = seed_gradient(x, grad_tensor)
        if not state.level.gradients_accumulate:
            _drop_gradients_below(value)
        old_values.restore([value])
        private.differentiate([value], [seed], None, bool(retain_graph))
        old_values.release()
    elif isinstance(value, Twinned):
        value.twin.backward(seed_gradient(x, grad_tensor).detach().double(), retain_graph=bool(retain_graph))
    restore_zeros()


def _drop_gradients_below(value: torch.Tensor) -> None:
    """Forget the gradient of each leaf that `value` was computed from."""
    for node in old_values.nodes_below([value]):
        if (leaf := getattr(node, "variable", None)) is not None:
            leaf.grad = None


def _held_gradient(x: Tensor) -> torch.Tensor | None:
    restore_zeros()
    value = x._t
    if x._retained is not None:
        return x._retained.grad
    return value.grad if value.is_leaf or value.retains_grad else None


@method
def _grad_ivar(x: Tensor) -> Tensor | None:
    held = _held_gradient(x)
    if held is None:
        return None
    out = wrap(held)
    out._place, out._is_gradient, out._wants_gradient = x._place, True, True
    return out


@method
def _grad_value(x: Tensor) -> Any:
    grad = _grad_ivar(x)
    return None if grad is None else grad.value().get_tensor()


def _set_grad(x: Tensor, value: Tensor | None) -> None:
    if value is not None:
        check_type(value, "grad", Tensor)
    restore_zeros()
    (x._t if x._retained is None else x._retained).grad = None if value is None else value._t.detach()


def _assign_grad(x: Tensor, value: Tensor | None) -> None:
    """Copy the values, into the gradient that there is if they fit."""
    if value is None:
        _set_grad(x, None)
        return
    check_type(value, "grad", Tensor)
    held, new = _held_gradient(x), value._t.detach()
    if held is None or held.requires_grad or _layout(held) != _layout(new) or not is_plain(held):
        _set_grad(x, wrap(new.clone()))
    else:
        held.data.copy_(new)


def _layout(value: torch.Tensor) -> tuple[object, ...]:
    return value.shape, value.dtype, value.layout


Tensor.grad = property(_grad_ivar, _assign_grad)
Tensor.grad_ = property(_grad_ivar, _set_grad)


@method
def _copy_gradient_from(x: Tensor, source: Tensor) -> None:
    _set_grad(x, source)


@method
def gradient(x: Tensor) -> Any:
    """`grad` as an array. A sparse gradient is a pair: its values, and their rows."""
    assert not x._is_variable, "gradient needs dygraph mode. A program fetches the variable `grad_name`."
    held = _held_gradient(x)
    if held is not None and held.is_sparse:
        return np.array(wrap(private.sparse_values(held))), np.array(wrap(private.sparse_indices(held)[0]))
    return None if held is None else np.array(wrap(held))


@method
def _zero_grads(x: Tensor) -> None:
    clear_gradient(x)


@method
def clear_gradient(x: Tensor, set_to_zero: bool = True) -> None:
    assert not x._is_variable, "clear_gradient needs dygraph mode."
    held = _held_gradient(x)
    if held is not None and set_to_zero and not held.is_sparse and not held.requires_grad:
        held.data.zero_()
    elif held is not None:
        _set_grad(x, wrap(torch.zeros_like(held)) if set_to_zero and not held.is_sparse else None)


@method
def clear_grad(x: Tensor, set_to_zero: bool = True) -> None:
    clear_gradient(x, set_to_zero)


@method
def retain_grads(x: Tensor) -> None:
    """Keep this intermediate result's latest gradient in `grad`, as it is before any later hook."""
    if x._t.is_leaf or x._retained is not None:
        return
    x._is_watched = True
    kept = x._retained = SimpleNamespace(grad=None)

    def keep(grad: torch.Tensor | None) -> None:
        kept.grad = None if grad is None else grad.clone()

    x._t.register_hook(keep)


class HookHandle:
    def __init__(self, handle: torch.utils.hooks.RemovableHandle) -> None:
        self._handle: torch.utils.hooks.RemovableHandle | None = handle

    def remove(self) -> bool:
        """Returns whether the hook was still there."""
        handle, self._handle = self._handle, None
        if handle is not None:
            handle.remove()
        return handle is not None


def _require_gradient(x: Tensor) -> None:
    assert not x._is_variable, "A hook needs dygraph mode."
    if not x._t.requires_grad:
        raise RuntimeError("A hook can't be registered on a tensor whose stop_gradient is True.")


@method
def register_hook(x: Tensor, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
    """Call `hook` on each gradient of `x`. A tensor that it returns replaces the gradient."""
    _require_gradient(x)

    def on_gradient(grad: torch.Tensor | None) -> torch.Tensor | None:
        if grad is None:
            return None
        given = wrap(grad.clone())  # The hook may write to it, and torch shares gradients among tensors.
        result = hook(given)
        return (given if result is None else result)._t

    x._is_watched = True
    return HookHandle(x._t.register_hook(on_gradient))


@method
def _register_backward_hook(x: Tensor, hook: Callable[[], Any]) -> None:
    """Call `hook` after each gradient has been added to this leaf's `grad`."""
    _require_gradient(x)

    def on_added(_: torch.Tensor) -> None:
        hook()

    x._t.register_post_accumulate_grad_hook(on_added)


@method
def detach(x: Tensor) -> Tensor:
    """The same memory, outside the graph. In Paddle 1, a copy."""
    if state.static:
        assert x.type in (VarType.LOD_TENSOR, VarType.SELECTED_ROWS), f"A {x.type.name} can't be detached."
        return ops.share_data(x)
    value = x._t.detach()
    out = wrap(carry_lod(x._t, value if state.level.has_views else value.clone()))
    out._place = x._place
    link(out, x)
    if x._family and not x._t.is_leaf:
        x._family.was_computed = True
    return out


@method
def detach_(x: Tensor) -> Tensor:
    x.stop_gradient = True
    x._connected = None
    return x


@attribute
def is_leaf(x: Tensor) -> bool:
    return x._t.is_leaf and not is_thawed(x)


@attribute
def grad_fn(x: Tensor) -> Any:
    """torch's node that computes this tensor's gradient, or None for a leaf."""
    return x._t.grad_fn


def _set_requires_grad(x: Tensor, wanted: bool) -> None:
    x.stop_gradient = not wanted


Tensor.requires_grad = property(lambda x: not x.stop_gradient, _set_requires_grad)


@method
def requires_grad_(x: Tensor, requires_grad: bool = True) -> Tensor:
    x.stop_gradient = not requires_grad
    return x
