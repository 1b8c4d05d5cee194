"""`to_static` and its switches."""

import os
from collections.abc import Callable, Sequence
from functools import partial, wraps
from types import ModuleType
from typing import Any, TypeVar, overload

from .._core.checks import check_type
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.program import Program
from .._graph.variable import Variable
from ..nn import Layer
from ..static import BuildStrategy
from ..utils.nests import flatten
from .dy2static.calls import ConversionOptions, ignored_modules
from .dy2static.logging_utils import set_code_level, set_verbosity
from .static_function import Mode, StaticFunction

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

F = TypeVar("F", bound=Callable[..., object])

_NO = ("0", "f", "false", "n", "no", "off")


def to_static(
    function: Any = None,
    input_spec: Sequence[object] | None = None,
    build_strategy: BuildStrategy | None = None,
    backend: str | None = None,
    *,
    full_graph: bool | None = None,
    property: bool = False,
) -> Any:
    """Make a function, or a Layer's `forward`, convertible to a program, in which control flow becomes ops.

    Calls run that program before level 2.6 or with `full_graph=True`, and otherwise run the Python itself.
    """
    check_type(build_strategy or None, "build_strategy", (BuildStrategy, type(None)))
    if property:
        return _as_property if function is None else _as_property(function)
    if full_graph is None and os.environ.get("ENABLE_FALL_BACK", "").lower() in _NO:
        full_graph = True
    mode = Mode(full_graph, falls_back=bool(build_strategy and build_strategy.build_cinn_pass))
    wrap = partial(_wrapped, input_spec=input_spec, mode=mode)
    return wrap if function is None else wrap(function)


def _wrapped(function: Any, input_spec: Sequence[object] | None, mode: Mode) -> Any:
    if isinstance(function, Layer):
        function.forward = _wrapped(function.forward, input_spec, mode)  # type: ignore[method-assign]
        return function
    if isinstance(function, StaticFunction):
        return StaticFunction(function.dygraph_function, input_spec or function._input_spec, mode)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(_wrapped(function.__func__, input_spec, mode))
    return StaticFunction(function, input_spec, mode)


def _as_property(function: Any) -> object:
    """A property is a constant of the model, so it is never traced."""
    function.is_property = True
    return function


def declarative(
    function: Any = None,
    input_spec: Sequence[object] | None = None,
    build_strategy: BuildStrategy | None = None,
    property: bool = False,
) -> Any:
    """`to_static` as it was before 2.5, when it always traced a whole program."""
    return to_static(function, input_spec, build_strategy, full_graph=True, property=property)


@overload
def not_to_static(func: F) -> F: ...
@overload
def not_to_static(func: None = None) -> Callable[[F], F]: ...
def not_to_static(func: Callable[..., object] | None = None) -> Callable[..., object]:
    """Leave a function's source alone. Its ops are still recorded."""
    if func is None:
        return not_to_static
    ConversionOptions(not_convert=True).attach(func)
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

    def get_func(self, dygraph_func: Callable[..., object]) -> Any:
        return declarative(dygraph_func)

    def get_output(self, dygraph_func: Callable[..., object], *args: object, **kwargs: object) -> Any:
        return declarative(dygraph_func)(*args, **kwargs)

    def get_program(
        self, dygraph_func: Callable[..., object], *args: object, **kwargs: object
    ) -> tuple[Program, Program, list[Variable], list[Variable]]:
        traced, _ = declarative(dygraph_func).get_concrete_program(*args, **kwargs)
        return traced.main_program, traced.startup_program, traced.inputs, traced.outputs

    def get_code(self, dygraph_func: Callable[..., object]) -> str:
        return to_static(dygraph_func).code


def dygraph_to_static_func(dygraph_func: Callable[..., object]) -> Callable[..., Any]:
    """In static mode, the function adds its ops to the current program, with its control flow converted."""

    @wraps(dygraph_func)
    def call(*args: object, **kwargs: object) -> object:
        translator = ProgramTranslator()
        converts = state.static and translator.enable_to_static
        return (translator.get_func(dygraph_func) if converts else dygraph_func)(*args, **kwargs)

    return call


def extract_vars(inputs: object) -> list[Tensor]:
    """The tensors of nested inputs, in order."""
    found = flatten(inputs)
    for item in found:
        check_type(item, "Each input", Tensor)
    return found
