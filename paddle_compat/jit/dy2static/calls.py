"""What a traced function calls in place of each function that it names."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple, ParamSpec, TypeVar

from ... import tensor
from ..._core.state import state
from ..._core.tensor import Tensor
from ...autograd import PyLayer, PyLayerContext
from ...nn import Layer
from ...optimizer import Optimizer
from ...optimizer.lr import LRScheduler
from . import sequences
from .effects import at_run_time, with_trial
from .source import converted
from .values import as_tensor, leaves

P = ParamSpec("P")
T = TypeVar("T")

#: The attribute of a function that holds its ConversionOptions.
CONVERSION_OPTIONS = "__jst_not_to_static"
#: Top-level packages, and single modules, whose functions are called as they are.
ignored_modules = {"paddle_compat", "torch", "numpy", "scipy", "six", *sys.stdlib_module_names} - {"test"}
#: The trace is for a file, which holds only the forward pass of a PyLayer.
forward_only = ContextVar("forward_only", default=False)
_TRAINING_STEPS = {
    Tensor: ("backward", "clear_grad", "clear_gradient", "register_hook", "set_value"),
    Optimizer: ("step", "minimize", "clear_grad", "clear_gradients", "set_lr"),
    LRScheduler: ("step",),
    Layer: ("clear_gradients",),
}


class ConversionOptions(NamedTuple):
    not_convert: bool = False

    def attach(self, func: Callable[..., object]) -> None:
        setattr(getattr(func, "__func__", func), CONVERSION_OPTIONS, self)


def is_left_alone(function: object) -> bool:
    return getattr(function, CONVERSION_OPTIONS, ConversionOptions()).not_convert


def _cast(kind: type, dtype: str) -> Callable[..., object]:
    def cast(*args: object, **kwargs: object) -> object:
        return args[0].astype(dtype) if args and isinstance(args[0], Tensor) else kind(*args, **kwargs)

    return cast


def _extreme(
    builtin: Callable[..., object], of_two: Callable[[Tensor, Tensor], Tensor]
) -> Callable[..., object]:
    def extreme(*args: object, **kwargs: object) -> object:
        like = next((x for x in args if isinstance(x, Tensor)), None)
        if like is None or len(args) < 2 or kwargs:
            return builtin(*args, **kwargs)
        first, *rest = (as_tensor(x, "float32" if isinstance(x, float) else like.dtype) for x in args)
        for other in rest:
            first = of_two(first, other)
        return first

    return extreme


def _print(*args: object, **kwargs: Any) -> None:
    """A line with a tensor in it is printed at each run, and any other while tracing."""
    (at_run_time(print) if any(isinstance(x, Tensor) for x in leaves(args)) else print)(*args, **kwargs)


_BUILTINS: dict[int, Callable[..., object]] = {
    id(len): sequences.length,
    id(range): sequences.range_,
    id(enumerate): sequences.enumerate_,
    id(zip): sequences.zip_,
    id(reversed): sequences.reversed_,
    id(bool): _cast(bool, "bool"),
    id(int): _cast(int, "int32"),
    id(float): _cast(float, "float32"),
    id(min): _extreme(min, tensor.minimum),
    id(max): _extreme(max, tensor.maximum),
    id(print): _print,
}


def _forward_pass(layer: type[PyLayer], /, *args: object, **kwargs: object) -> object:
    results = convert_call(layer.forward)(PyLayerContext(), *args, **kwargs)
    return results[0] if isinstance(results, tuple) and len(results) == 1 else results


def _method(owner: object, name: str, function: MethodType) -> Callable[..., object] | None:
    """The traced form of a method that reads a tensor's value or trains, or None for any other."""
    if isinstance(owner, Tensor) and name in ("numpy", "item", "tolist"):
        return lambda *index: owner[index] if index else owner.reshape([]) if name == "item" else owner
    if isinstance(owner, type) and issubclass(owner, PyLayer) and name == "apply":
        return partial(_forward_pass, owner) if forward_only.get() else with_trial(function)
    if any(isinstance(owner, kind) and name in names for kind, names in _TRAINING_STEPS.items()):
        return partial(at_run_time(function.__func__), owner)
    return None


def _converting(function: Callable[P, T]) -> Callable[P, T]:
    """The way into converted code from a plain static program."""

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with state.changed(convert=convert_call):
            return convert_call(function)(*args, **kwargs)

    return call


def convert_to_static(function: FunctionType) -> Any:
    """The function with its own control flow rewritten, whatever the mode."""
    from . import runtime

    return converted(function, runtime)


def convert_call(function: Any) -> Any:
    """The function with its control flow converted, and that of all that it calls. A Layer converts itself."""
    if not state.static:
        return function
    if id(function) in _BUILTINS:
        return _BUILTINS[id(function)]
    if state.convert is None:
        return _converting(function)
    if isinstance(function, MethodType):
        special = state.tracing and _method(function.__self__, function.__name__, function)
        return special or MethodType(convert_call(function.__func__), function.__self__)
    if isinstance(function, partial):
        return partial(convert_call(function.func), *function.args, **function.keywords)
    if not isinstance(function, FunctionType):
        call = getattr(type(function), "__call__", None)  # noqa: B004
        return MethodType(convert_call(call), function) if isinstance(call, FunctionType) else function
    module = function.__globals__.get("__name__", "")
    if is_left_alone(function) or ignored_modules & {module, module.partition(".")[0]}:
        return function
    return convert_to_static(function)
