"""StaticFunction: what `to_static` gives. It traces its function when a program is needed."""

import ast
import copy
import inspect
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import update_wrapper
from types import MethodType
from typing import Any, NamedTuple, TypeGuard

import numpy as np
import torch

from .. import _torch_private as private
from .._core.errors import at_user_line
from .._core.parameter import Trainable
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.program import Program
from .._graph.variable import Variable
from ..nn import Layer
from ..static import InputSpec
from ..tensor import to_tensor
from .dy2static import logging_utils as logs
from .dy2static.calls import convert_call, is_left_alone
from .dy2static.source import func_to_source_code, rewritten_tree
from .dy2static.values import children, each_leaf, leaves, rebuilt
from .tracing import ConcreteProgram, in_port_order, number_results

#: The programs that one function keeps.
CACHE_SIZE = 64


class Mode(NamedTuple):
    full_graph: bool | None = None
    #: A call that can't be traced runs as dygraph code.
    falls_back: bool = False


def _with_tensors(nest: object) -> Any:
    return each_leaf(lambda x: to_tensor(x) if isinstance(x, np.ndarray) else x, nest)


def _is_input(value: object) -> TypeGuard[Tensor]:
    return isinstance(value, Tensor) and not isinstance(value, Trainable)


def _described(value: object, spec: object) -> object:
    """`value` with an InputSpec for each tensor: the given one, where the tensor fits it."""
    if (items := children(value)) is not None:
        specs = children(spec) or {}
        return rebuilt(value, {key: _described(item, specs.get(key)) for key, item in items.items()})
    if not _is_input(value):
        return value
    own = InputSpec(value.shape, value.dtype, getattr(spec, "name", None), value.stop_gradient)
    if isinstance(spec, InputSpec) and len(spec.shape) == value.ndim:
        own.shape = tuple(-1 if wanted < 0 else size for wanted, size in zip(spec.shape, own.shape))
    return own


def _key(value: object) -> "tuple[object, ...] | _Identity":
    if (items := children(value)) is not None:
        return type(value), tuple((key, _key(item)) for key, item in items.items())
    if isinstance(value, InputSpec):
        return value.shape, value.dtype, value.name, value.stop_gradient
    is_plain = isinstance(value, bool | int | float | complex | str | bytes | np.generic | range | type(None))
    return (type(value), value) if is_plain else _Identity(value)


class _Identity:
    """Compares by identity, and keeps its object alive so that the id stays its own."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.value is other.value


class ProgramCache(OrderedDict[Hashable, ConcreteProgram]):
    """A function's programs by their kind of arguments, with the one used last at the end."""

    def concrete_programs(self) -> list[ConcreteProgram]:
        return list(self.values())

    def last(self) -> tuple[Hashable, tuple[ConcreteProgram, Callable[..., Any]]]:
        """The last key, and what `get_concrete_program` gave for it."""
        if not self:
            raise AssertionError("The function has no program yet. Call it, or give it an input_spec.")
        key, program = next(reversed(self.items()))
        return key, (program, program)


class StaticFunction:
    #: `enable_to_static(False)` makes every one run its function in dygraph mode.
    enabled = True

    def __init__(
        self,
        function: Callable[..., object],
        input_spec: Sequence[object] | None = None,
        mode: Mode | None = None,
    ) -> None:
        if not isinstance(input_spec, list | tuple | None):
            raise TypeError(f"input_spec must be a list or tuple, not {type(input_spec).__name__}.")
        update_wrapper(self, function)
        self._function, self._input_spec, self._mode = function, input_spec, mode or Mode()
        self._training = True
        self._signature = inspect.signature(function)
        self._programs = ProgramCache()
        self._failures: dict[Hashable, str] = {}
        #: The arguments of the last call that ran as Python, with an InputSpec for each tensor.
        self._last_call: inspect.BoundArguments | None = None
        self._compiled: Callable[..., object] | None = None

    def __get__(self, instance: object, owner: type | None = None) -> "StaticFunction":
        """Each instance gets its own, with its own programs."""
        if instance is None or isinstance(self._function, MethodType):
            return self
        if isinstance(instance, type):
            raise TypeError(
                at_user_line("to_static can't convert a classmethod. Use a method or a function.")
            )
        own = vars(instance).setdefault("_static_functions", {})
        if id(self) not in own:
            own[id(self)] = StaticFunction(MethodType(self._function, instance), self._input_spec, self._mode)
        return own[id(self)]

    def __deepcopy__(self, memo: dict[int, Any]) -> "StaticFunction":
        return StaticFunction(copy.deepcopy(self._function, memo), self._input_spec, self._mode)

    def __call__(self, *args: object, **kwargs: object) -> Any:
        if not StaticFunction.enabled:
            return self._function(*args, **kwargs)
        if state.static:
            return convert_call(self._function)(*args, **kwargs)
        if self._follows_python:
            return self._run_python(args, kwargs)
        arguments = self._bind(args, kwargs)
        tensors = [x for x in in_port_order([*arguments.arguments.values()]) if _is_input(x)]
        if program := self._runnable(self._key(arguments, self._input_spec), arguments):
            return program(tensors)
        # The caller's own lists and dicts go in, since the code may change them.
        given = [*args, *kwargs.values()]
        if any(isinstance(x, np.ndarray) for x in leaves(given)):
            args, kwargs = _with_tensors((args, kwargs))
        return self._function(*args, **kwargs)

    def _run_python(self, args: Sequence[object], kwargs: Mapping[str, object]) -> object:
        if torch.compiler.is_dynamo_compiling():
            return self._function(*args, **kwargs)
        self._programs.clear()
        self._last_call = None
        # The function itself reports arguments that don't fit it, and may take containers that can't be copied.
        with suppress(Exception):
            self._last_call = self._describe(self._signature.bind(*args, **kwargs), self._input_spec)
        if state.compiles and not state.observers:
            self._compiled = self._compiled or torch.compile(
                self._function, options={"fallback_random": True}
            )
            with private.compiler_errors_suppressed():
                result = self._compiled(*args, **kwargs)
        else:
            result = self._function(*args, **kwargs)
        with suppress(RecursionError):
            number_results(result)
        return result

    def _bind(self, args: Sequence[object], kwargs: Mapping[str, object]) -> inspect.BoundArguments:
        args, kwargs = _with_tensors((args, kwargs))
        return self._signature.bind(*args, **kwargs)

    def _describe(
        self, arguments: inspect.BoundArguments, input_spec: Sequence[object] | None
    ) -> inspect.BoundArguments:
        """Put an InputSpec in place of each tensor in `arguments`."""
        specs = self._signature.bind_partial(*input_spec).arguments if input_spec else {}
        for name, value in arguments.arguments.items():
            arguments.arguments[name] = _described(value, specs.get(name))
        return arguments

    def _key(self, arguments: inspect.BoundArguments, input_spec: Sequence[object] | None) -> Hashable:
        """Describe `arguments`, and give what tells their kind from others."""
        self._describe(arguments, input_spec)
        layers = [
            x for x in (self.class_instance, *leaves(dict(arguments.arguments))) if isinstance(x, Layer)
        ]
        modes = tuple(sub.training for layer in layers for sub in layer.sublayers(include_self=True))
        given = {n: arguments.arguments.get(n, p.default) for n, p in self._signature.parameters.items()}
        return _key(given), modes, self._training, state.level.name, state.cast_inputs

    @property
    def _follows_python(self) -> bool:
        full_graph = self._mode.full_graph
        return state.level.to_static_follows_python if full_graph is None else not full_graph

    def _runnable(self, key: Hashable, arguments: inspect.BoundArguments) -> ConcreteProgram | None:
        """The program for a call, or None if the call must run as dygraph code."""
        if self._failures and key in self._failures:
            return None
        try:
            return self._cached(key) or self._trace(key, arguments)
        except Exception as error:
            if not self._mode.falls_back:
                raise
            warnings.warn(
                f"to_static runs this call as dygraph code, and can't save it. {error}", stacklevel=3
            )
            self._failures[key] = str(error)
            if len(self._failures) > CACHE_SIZE:
                del self._failures[next(iter(self._failures))]
        return None

    def _cached(self, key: Hashable) -> ConcreteProgram | None:
        if (program := self._programs.get(key)) is not None:
            self._programs.move_to_end(key)
        return program

    def _traced(
        self, arguments: inspect.BoundArguments, input_spec: Sequence[object] | None
    ) -> ConcreteProgram:
        """Where calls run as Python, it is traced anew, with the Python values as they are now."""
        key = self._key(arguments, input_spec)
        return (None if self._follows_python else self._cached(key)) or self._trace(key, arguments)

    def _trace(self, key: Hashable, arguments: inspect.BoundArguments) -> ConcreteProgram:
        logs.log(1, "Tracing %r for %s", self._function, arguments.arguments)
        if logs.get_code_level() > 0 and not self._programs:
            logs.log_transformed_code(logs.LOG_AllTransformer, ast.parse(self.code), "the whole rewrite")
        program = self._programs[key] = ConcreteProgram(self._function, arguments)
        if not self._training:
            program.main_program._set_is_test()
        self._programs.move_to_end(key)
        if len(self._programs) > CACHE_SIZE:
            self._programs.popitem(last=False)
        return program

    def get_concrete_program(
        self, *args: object, **kwargs: object
    ) -> tuple[ConcreteProgram, Callable[..., Any]]:
        """The program for these tensors or InputSpecs, and a function that runs it."""
        program = self._traced(self._bind(args, kwargs), self._input_spec)
        return program, program

    def concrete_program_specify_input_spec(
        self, input_spec: Sequence[object] | None = None
    ) -> ConcreteProgram:
        """The program for `input_spec`, or for the function's own, or else for its last call."""
        input_spec = input_spec or self._input_spec
        if input_spec is not None:
            return self._traced(self._bind(input_spec, {}), None)
        if self._last_arguments:
            return self._current_program()
        if self._failures:
            raise RuntimeError(f"The function has no program. {next(reversed(self._failures.values()))}")
        raise ValueError(at_user_line("The function has no program yet. Call it, or give it an input_spec."))

    @property
    def _last_arguments(self) -> inspect.BoundArguments | None:
        return self.concrete_program.arguments if self._programs else self._last_call

    def _current_program(self) -> ConcreteProgram:
        """The program for the last call's or trace's kind of arguments."""
        if (self._follows_python or not self._programs) and (last := self._last_arguments):
            return self._traced(last, None)
        return self.concrete_program

    @property
    def concrete_program(self) -> ConcreteProgram:
        if self._programs:
            return next(reversed(self._programs.values()))
        return self._current_program() if self._last_call else self.concrete_program_specify_input_spec()

    @property
    def main_program(self) -> Program:
        return self.concrete_program.main_program

    @property
    def inputs(self) -> list[Variable]:
        return self.concrete_program.inputs

    @property
    def outputs(self) -> list[Variable]:
        return self.concrete_program.outputs

    def train(self) -> None:
        self._set_training(True)

    def eval(self) -> None:
        """Run a plain function's dropouts and batch norms as in testing."""
        self._set_training(False)

    def _set_training(self, training: bool) -> None:
        if isinstance(self.class_instance, Layer):
            raise RuntimeError("This function follows its Layer's mode. Call the Layer's train or eval.")
        self._training = training

    @property
    def program_cache(self) -> ProgramCache:
        if self._last_call is not None and not self._programs:
            self._current_program()
        return self._programs

    def get_traced_count(self) -> int:
        return len(self.program_cache)

    @property
    def class_instance(self) -> Any:
        return getattr(self._function, "__self__", None)

    @property
    def dygraph_function(self) -> Callable[..., Any]:
        return self._function

    @property
    def code(self) -> str:
        """The rewritten source."""
        function = inspect.unwrap(self._function)
        found = None if is_left_alone(function) else rewritten_tree(function.__code__)
        return func_to_source_code(self._function) if found is None else ast.unparse(found[0])

    def rollback(self) -> Callable[..., Any]:
        """Put the dygraph function back on its layer, and return it."""
        owner = self.class_instance
        if owner is not None:
            setattr(owner, self._function.__name__, self._function)
        for layer in owner.sublayers() if isinstance(owner, Layer) else ():
            if isinstance(layer.forward, StaticFunction):
                layer.forward.rollback()
        return self._function


def unwrap_decorators(func: object) -> tuple[list[StaticFunction], Any]:
    """The `to_static` wrappers, outermost first, and the function inside them."""
    wrappers = []
    while isinstance(func, StaticFunction):
        wrappers.append(func)
        func = func._function
    return wrappers, func
