"""`to_static` and its switches."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from types import ModuleType
from typing import Any

from .._core.checks import check_type
from .._core.state import state
from .._core.tensor import Tensor
from ..nn import Layer
from ..static import BuildStrategy
from ..utils.nests import flatten
from .dy2static.calls import NOT_TO_STATIC, ignored_modules
from .static_function import StaticFunction

__all__ = [
    "ProgramTranslator",
    "declarative",
    "enable_to_static",
    "ignore_module",
    "not_to_static",
    "set_code_level",
    "set_verbosity",
    "to_static",
]


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: BuildStrategy | None = None,
    backend: str | None = None,
    *,
    full_graph: bool | None = None,
    property: bool = False,
) -> Any:
    """Run a function, or a Layer's `forward`, as a static program. Control flow on tensors becomes ops."""
    check_type(build_strategy or None, "build_strategy", (BuildStrategy, type(None)))
    if property:
        return _as_property if function is None else _as_property(function)
    if function is None:
        return partial(to_static, input_spec=input_spec)
    if isinstance(function, Layer):
        function.forward = to_static(function.forward, input_spec)  # type: ignore[method-assign]
        return function
    if isinstance(function, StaticFunction):
        return StaticFunction(function.dygraph_function, input_spec or function._input_spec)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(to_static(function.__func__, input_spec))
    return StaticFunction(function, input_spec)


def _as_property(function: Any) -> Any:
    """A property is a constant of the model, so it is never traced."""
    function.is_property = True
    return function


declarative = to_static


def not_to_static(func: Callable[..., Any] | None = None) -> Any:
    """Leave a function's source alone. Its ops are still recorded."""
    if func is None:
        return not_to_static
    setattr(getattr(func, "__func__", func), NOT_TO_STATIC, True)
    return func


def ignore_module(modules: Sequence[ModuleType]) -> None:
    """Leave the source of these modules' functions alone."""
    ignored_modules.update(module.__name__ for module in modules)


def enable_to_static(enable_to_static_bool: bool) -> None:
    check_type(enable_to_static_bool, "enable_to_static_bool", bool)
    StaticFunction.enabled = enable_to_static_bool


def set_dynamic_shape(variable: Any, shape_list: Sequence[int]) -> None:
    """Declare a traced tensor's shape, with -1 for sizes that vary. A dygraph tensor is left as it is."""
    if variable._is_variable:
        variable.desc.set_shape(shape_list)


def set_code_level(level: int = 100, also_to_stdout: bool = False) -> None:
    """Print each function's rewritten source when it is first traced, for any level above 0."""
    check_type(level, "level", int)
    StaticFunction.shows_code = level > 0


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """Print a line for each trace, for any level above 0."""
    check_type(level, "level", int)
    StaticFunction.shows_traces = level > 0


class ProgramTranslator:
    """The interface of Paddle 1.8 to 2.4."""

    @classmethod
    def get_instance(cls) -> "ProgramTranslator":
        return cls()

    @property
    def enable_to_static(self) -> bool:
        return StaticFunction.enabled

    def enable(self, enable_to_static: bool) -> None:
        check_type(enable_to_static, "enable_to_static", bool)
        StaticFunction.enabled = enable_to_static

    def get_func(self, dygraph_func: Callable[..., Any]) -> Any:
        return to_static(dygraph_func)

    def get_output(self, dygraph_func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return to_static(dygraph_func)(*args, **kwargs)

    def get_program(self, dygraph_func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        traced, _ = to_static(dygraph_func).get_concrete_program(*args, **kwargs)
        return traced.main_program, traced.startup_program, traced.inputs, traced.outputs

    def get_code(self, dygraph_func: Callable[..., Any]) -> str:
        return to_static(dygraph_func).code


def dygraph_to_static_func(dygraph_func: Callable[..., Any]) -> Callable[..., Any]:
    """In static mode, the function adds its ops to the current program, with its control flow converted."""

    @wraps(dygraph_func)
    def call(*args: Any, **kwargs: Any) -> Any:
        translator = ProgramTranslator()
        converts = state.static and translator.enable_to_static
        return (translator.get_func(dygraph_func) if converts else dygraph_func)(*args, **kwargs)

    return call


def extract_vars(inputs: Any) -> list[Tensor]:
    """The tensors of nested inputs, in order."""
    found = flatten(inputs)
    for item in found:
        check_type(item, "Each input", Tensor)
    return found
