"""An op test's dicts of inputs and outputs, as named values, an Operator and a scope's variables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.place import Place
from .._graph.scope import LoDTensor, Scope
from .op import Operator

__all__ = ["create_op", "set_input"]


def named_values(slot: str, given: Any) -> list[tuple[str, Any]]:
    """A slot holds one value, which takes the slot's name, or a list of (name, value) pairs."""
    return [(item[0], item[1]) for item in given] if isinstance(given, list) else [(slot, given)]


def by_name(slots: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for slot, given in slots.items() for name, value in named_values(slot, given)}


def names_in(slots: Mapping[str, Any]) -> dict[str, list[str]]:
    return {slot: [name for name, _ in named_values(slot, given)] for slot, given in slots.items()}


def array_of(value: Any) -> np.ndarray:
    """A value is an array, or a pair of an array and its sequences' lengths."""
    return np.asarray(value[0] if isinstance(value, tuple) else value)


def as_lod_tensor(value: Any, place: Place) -> LoDTensor:
    tensor = LoDTensor()
    tensor.set(array_of(value), place)
    if isinstance(value, tuple):
        tensor.set_recursive_sequence_lengths(value[1])
    return tensor


def plain_attrs(attrs: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        for name, value in attrs.items()
        if value is not None
    }


def create_op(
    scope: Scope,
    op_type: str,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    attrs: Mapping[str, Any],
    cache_list: Any = None,
) -> Operator:
    for name in by_name(inputs) | by_name(outputs):
        scope.var(name)
    return Operator(op_type, **(plain_attrs(attrs) | names_in(outputs) | names_in(inputs)))


def set_input(scope: Scope, op: Operator, inputs: Mapping[str, Any], place: Place) -> None:
    for name, value in by_name(inputs).items():
        scope.store(name, as_lod_tensor(value, place)._t)
