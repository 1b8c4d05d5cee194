"""ConcreteProgram: a function traced for one kind of arguments, and run under autograd."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch

from .._core import unique_name
from .._core.parameter import Trainable
from .._core.place import current_device
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._executor.executor import Storage, compiled
from .._graph.program import Program, program_guard
from .._graph.recorder import variable_in
from .._graph.scope import Scope
from .._graph.storage import write_to
from .._graph.variable import is_variable
from ..static import InputSpec, data
from .dy2static.calls import convert_call
from .dy2static.places import UNSET, Changes, Place, Unusable, watching
from .dy2static.values import children, each_leaf, leaves, rebuilt


def in_port_order(nest: object) -> list[object]:
    """The leaves in the order of a program's inputs or outputs. As in Paddle, a dict's go by sorted key."""
    if (items := children(nest)) is None:
        return [nest]
    keys: list[Any] = list(items)
    with suppress(TypeError):  # Paddle refuses keys that have no order.
        keys = sorted(keys)
    return [leaf for key in keys for leaf in in_port_order(items[key])]


def number_results(result: object) -> None:
    """Lets `jit.save` take them in `output_spec`, whichever call or trace they came from."""
    tensors = [x for x in in_port_order(result) if isinstance(x, Tensor)]
    for position, x in reversed([*enumerate(tensors)]):
        vars(x)["_result_position"] = position


class ConcreteProgram:
    """`arguments` holds an InputSpec in place of each tensor. Anything else is a constant of the program."""

    def __init__(self, function: Callable[..., object], arguments: inspect.BoundArguments) -> None:
        self.arguments = arguments
        self.function, self.main_program, self.startup_program = function, Program(), Program()
        with (
            state.changed(static=True, convert=convert_call, tracing=True),
            program_guard(self.main_program, self.startup_program),
            torch.enable_grad(),
            watching(Changes([], [])) as attributes,
        ):
            given = {name: self._declared(value, name) for name, value in arguments.arguments.items()}
            self.inputs = [x for x in in_port_order([*given.values()]) if is_variable(x)]
            call = inspect.BoundArguments(arguments.signature, given)
            try:
                self._result = each_leaf(self._output, convert_call(function)(*call.args, **call.kwargs))
            finally:
                stores = [self._undo(place) for place in attributes.values()]
        self._stores = [store for store in stores if store]
        self.outputs = [x for x in in_port_order(self._result) if is_variable(x)]
        self.parameters = [
            x for x in self.main_program._captured.values() if isinstance(x, Trainable) or x.persistable
        ]
        self._changed = [i for i, var in enumerate(self.inputs) if var.op is not None]
        fetched = self._result, [value for _, value in self._stores], [self.inputs[i] for i in self._changed]
        self._fetches = [x.name for x in leaves(fetched) if is_variable(x)]
        number_results(self._result)

    def _declared(self, value: object, name: str) -> object:
        if (items := children(value)) is not None:
            stem = "" if isinstance(value, dict) else f"{name}_"
            return rebuilt(value, {key: self._declared(item, f"{stem}{key}") for key, item in items.items()})
        if not isinstance(value, InputSpec):
            return value
        name = value.name or name
        taken = self.main_program.global_block().has_var(name)
        var = data(unique_name.generate(name) if taken else name, value.shape, value.dtype)
        var.stop_gradient = value.stop_gradient
        return var

    def _output(self, value: object) -> object:
        if isinstance(value, Unusable):
            value.refuse()
        return variable_in(self.main_program.global_block(), value) if isinstance(value, Tensor) else value

    def _undo(self, place: Place) -> tuple[Place, object] | None:
        """Take a variable back out of an attribute. Each run will put its value there."""
        value, block = place.get(), self.main_program.global_block()
        found = [x for x in leaves(value) if is_variable(x) or isinstance(x, Unusable)]
        if found:
            place.set(place.original)
        return (
            (place, value)
            if found and all(getattr(x, "__dict__", {}).get("block") is block for x in found)
            else None
        )

    def __call__(self, tensors: list[Tensor]) -> Any:
        feeds = {var.name: tensor._t for var, tensor in zip(self.inputs, tensors)}
        function = compiled(self.main_program, feeds, self._fetches, connected=True)
        values = iter(function(list(feeds.values()), Storage(self.main_program, Scope(), current_device())))

        def filled(leaf: object) -> object:
            return _wrapped(next(values)) if is_variable(leaf) else leaf

        number_results(result := each_leaf(filled, self._result))
        for place, value in self._stores:
            _store(place, each_leaf(filled, value))
        for i in self._changed:
            write_to(tensors[i], _wrapped(next(values)))
        return result


def _wrapped(value: Any) -> Any:
    return [_wrapped(x) for x in value] if isinstance(value, list) else None if value is None else wrap(value)


def _store(place: Place, value: object) -> None:
    """The program reads the tensors that the attribute held when it was traced, so those take the new values."""
    old: list[Any] = leaves(place.original)
    new: list[Any] = leaves(value)
    if place.original is UNSET or len(old) != len(new) or not all(isinstance(x, Tensor) for x in old + new):
        return place.set(value)
    for held, fresh in zip(old, new):
        held._t = fresh._t
