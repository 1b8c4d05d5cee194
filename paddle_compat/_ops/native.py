"""Loops that numba compiles. It loads when the first one runs, and keeps the machine code on disk.

A kernel is plain Python over NumPy arrays, so it also runs uncompiled. Compiled, it checks no index: its caller
does. It calls only kernels of its own file, since numba's cache watches no other.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, cached_property, update_wrapper
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core.collector import collector_paused
from .peeking import is_plain, wants_gradient

Array = np.ndarray[Any, Any]


@cache
def _numba() -> ModuleType | None:
    try:
        with collector_paused():
            import numba
    except (ImportError, OSError) as error:  # It refuses a NumPy newer than itself.
        warnings.warn(
            f"Detection and sequence ops run slowly, since numba doesn't load: {error}", stacklevel=2
        )
        return None
    return numba


def has_numba() -> bool:
    return _numba() is not None


def suits_native(*tensors: Tensor | None) -> bool:
    """Whether a kernel can take the place of torch's calls on these."""
    return is_plain(*tensors) and _numba() is not None


class Kernel:
    def __init__(self, function: Callable[..., Any], fastmath: set[str]) -> None:
        update_wrapper(self, function)
        self.function, self.fastmath = function, fastmath

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        numba, plain = _numba(), self.function
        if numba is None:
            return np.errstate(all="ignore")(plain)
        scope = dict(plain.__globals__)
        for name in plain.__code__.co_names:
            if isinstance(scope.get(name), Kernel):
                scope[name] = scope[name].compiled
        linked = FunctionType(plain.__code__, scope)
        options = {"nogil": True, "error_model": "numpy", "fastmath": self.fastmath}
        try:
            return numba.njit(linked, cache=True, **options)
        except RuntimeError:  # No folder for the cache can be written.
            return numba.njit(linked, **options)

    def __call__(self, *args: Any) -> Any:
        if "compiled" in self.__dict__:
            return self.compiled(*args)
        with collector_paused():  # Loading the code imports the rest of numba.
            return self.compiled(*args)


def native(function: Callable[..., Any]) -> Kernel:
    """Compiles a kernel that rounds exactly as it is written."""
    return Kernel(function, set())


def native_sums(function: Callable[..., Any]) -> Kernel:
    """Compiles a kernel whose sums and products may be fused and regrouped, as vector units need."""
    return Kernel(function, {"contract", "reassoc", "nsz"})


def array_of(x: Tensor) -> Array:
    """The values in C order, since each other layout would compile a kernel again. They may be `x`'s memory."""
    if x.requires_grad or not (x.is_cpu and x.is_contiguous()) or x.is_neg():
        return x.contiguous().numpy(force=True)
    return x.numpy()


#: From an op's output gradients, each of which may be None, to its inputs'.
Backward = Callable[..., Sequence[Tensor | None]]


class _Shortcut(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, quick: Any, plain: Any, *inputs: Tensor | None) -> tuple[Tensor, ...]:
        outputs, ctx.quick_backward = quick(*inputs)
        ctx.quick, ctx.plain = quick, plain
        ctx.save_for_backward(*inputs)
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        inputs, needs = ctx.saved_tensors, ctx.needs_input_grad[2:]
        if all(grad is None for grad in grads):
            return (None,) * (2 + len(inputs))
        # What it holds goes now, as torch's saved tensors do. A second pass has to make it again.
        quick_backward, ctx.quick_backward = ctx.quick_backward, None
        is_recorded = torch.is_grad_enabled()
        if not is_recorded and is_plain(*grads):
            return None, None, *(quick_backward or ctx.quick(*inputs)[1])(*grads)
        with torch.enable_grad():
            inputs = [
                x.view_as(x) if need else x for x, need in zip(inputs, needs)
            ]  # One may be given twice.
            seeded = [(y, g) for y, g in zip(ctx.plain(*inputs), grads) if g is not None and y.requires_grad]
        outputs, seeds = [y for y, _ in seeded], [g for _, g in seeded]
        wanted = [x for x, need in zip(inputs, needs) if need]
        found = iter(torch.autograd.grad(outputs, wanted, seeds, create_graph=is_recorded, allow_unused=True))
        return None, None, *(next(found) if need else None for need in needs)


def shortcut(
    quick: Callable[..., tuple[Sequence[Tensor], Backward]],
    plain: Callable[..., Sequence[Tensor]],
    *inputs: Tensor | None,
) -> Sequence[Tensor]:
    """The results of `plain(*inputs)`, by way of `quick`, which gives them and their backward function.

    That function must hold none of the results, which would never be freed. Higher derivatives are `plain`'s.
    """
    return _Shortcut.apply(quick, plain, *inputs) if wants_gradient(*inputs) else quick(*inputs)[0]
