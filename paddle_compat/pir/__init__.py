"""Paddle 3's names for the parts of a static program. We have one form of program."""

from .._core.namespace import lazy_names as _lazy_names
from .._graph.block import Block as Block
from .._graph.operator import Operator as Operation
from .._graph.program import Program as Program
from .._graph.variable import Variable as _Variable


class _ValueType(type):
    """What a program reads from the class, or adds to it, is the variables'."""

    def __instancecheck__(cls, value: object) -> bool:
        return issubclass(type(value), _Variable)

    def __getattr__(cls, name: str) -> object:
        return getattr(_Variable, name)

    def __setattr__(cls, name: str, value: object) -> None:
        setattr(_Variable, name, value)


class Value(metaclass=_ValueType):
    """The type of a static variable. Unlike with `static.Variable`, a dygraph tensor is no instance."""


__getattr__ = _lazy_names(__name__)
