"""What a spelling sees of the op that it spells, and the table of spellings."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import torch

from .expressions import DEVICE, Code, Expr, Leaf, Operand, Value, as_code, call, changed, code, short_float
from .statements import Assign, Body, Construction, Scope, Statement
from .weights import Held, Layer, Layers, Weight

#: A Python number, or the local that holds one.
Number = Value | int | float


@dataclass(frozen=True)
class Numbers(Operand):
    """A small tensor whose elements the source keeps as Python numbers. It is made only where an op needs it."""

    items: tuple[Number, ...]
    ndim: int
    dtype: torch.dtype
    is_list = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.items),) * self.ndim

    @property
    def written(self) -> list[Number]:
        return [
            short_float(x) if isinstance(x, float) and self.dtype is not torch.float64 else x
            for x in self.items
        ]

    def as_code(self) -> Code:
        usual = (
            torch.float32
            if self.dtype.is_floating_point
            else torch.bool
            if self.dtype is torch.bool
            else torch.int64
        )
        dtype = changed({"dtype": usual if self.items else None}, dtype=self.dtype)
        return call("torch.tensor", self.written if self.ndim else self.written[0], **dtype, device=DEVICE)


#: An op's input.
Input = Value | Numbers


@dataclass(frozen=True)
class Copied(Leaf):
    """One of this package's functions, of which the file gets a copy."""

    function: Callable[..., object]


class Spelled(NamedTuple):
    """The op's first result."""

    value: Code
    #: A module without weights that does the same.
    module: Construction | None = None


class Unpacked(NamedTuple):
    """An expression that gives all of the op's results."""

    value: Code


#: None leaves the op to a copy of its entry.
Result = Code | Numbers | Spelled | Unpacked | list["Result"] | None


@dataclass
class Site:
    """The place in a function where statements are being added."""

    layers: Layers
    #: The ops were recorded in training mode.
    is_training: bool = False
    #: Spellings that are Paddle's only for usual sizes and values are not used.
    is_strict: bool = False
    #: The ops were recorded in both modes, so one that ignores the mode is meant to.
    knows_modes: bool = False
    body: Body = field(default_factory=Body)
    scope: Scope = ()
    #: As declared, the first result of the op at hand.
    result: Value = field(default_factory=Value)
    definitions: dict[Value, Code] = field(default_factory=dict)
    _numbers: dict[tuple[Body, Scope, Code], Value] = field(default_factory=dict)

    def add(self, statement: Statement) -> None:
        statement.scope = self.scope
        self.body.statements.append(statement)

    def bind(self, value: Code, target: Value, module: Construction | None = None) -> Value:
        self.add(Assign(target, value, module))
        self.definitions[target] = value
        return target

    def tensor(self, value: Code, like: Input | None = None, hint: str = "") -> Value:
        like = like or self.result
        return self.bind(
            value,
            Value(
                hint or ("out" if self.result.is_list else self.result.hint),
                like.shape,
                like.dtype,
                is_named=bool(hint),
            ),
        )

    def number(self, value: Code, hint: str = "n", kind: type = int) -> Value:
        if (key := (self.body, self.scope, value)) not in self._numbers:
            self._numbers[key] = self.bind(value, Value(hint, number=kind))
        return self._numbers[key]

    def size(self, x: Input, axis: int) -> Number:
        if isinstance(x, Numbers | Weight):
            return x.shape[axis]
        names = (
            ("batch", "channels", "height", "width")
            if x.ndim == 4
            else ("batch", "length")[: max(x.ndim - 1, 0)]
        )
        hint = dict(enumerate(names)).get(axis, "size")
        return self.number(code("{}.shape[{}]", x, axis), hint)

    def made_by(self, x: object, template: str) -> tuple[Code, ...] | None:
        """The operands of the expression that gave `x`, if it has that form."""
        value = self.definitions.get(x) if isinstance(x, Value) else None
        return value.operands if isinstance(value, Expr) and value.template == template else None

    def is_data(self, number: Number) -> bool:
        """Whether it was read straight from a tensor's values, and not from a shape."""
        return isinstance(number, Value) and (
            number not in self.definitions or bool(self.made_by(number, "int({})"))
        )

    def follows_mode(self, is_test: bool) -> bool:
        return is_test != self.is_training

    def layer(self, made: Construction, **tensors: Input | Held | None) -> Layer | None:
        """One of torch's layers, to hold these under their keys. None if they aren't all weights that are free."""
        held = {key: x if isinstance(x, Held) else Held(x) for key, x in tensors.items() if x is not None}  # type: ignore[arg-type]
        if not all(isinstance(x.weight, Weight) and not x.weight.is_state for x in held.values()):
            return None
        if (
            len(dtypes := {x.weight.value.dtype for x in held.values()}) != 1
            or not (dtype := dtypes.pop()).is_floating_point
        ):
            return None
        arguments, defaults = (
            made.arguments | {"dtype": as_code(dtype)},
            made.defaults | {"dtype": as_code(torch.float32)},
        )
        return self.layers.claim(Construction(made.callee, arguments, defaults), held)


Speller = TypeVar("Speller", bound=Callable[..., Result])


class Spelling(NamedTuple):
    function: Callable[..., Result]
    #: The attributes that it takes, those that may be locals, and those that make no difference to it.
    takes: frozenset[str]
    dynamic: frozenset[str]
    ignores: frozenset[str]
    is_loose: bool
    gives_all: bool

    def fits(self, attrs: Mapping[str, object], defaults: Mapping[str, object]) -> bool:
        """An attribute that it doesn't know must have its default, so that a new one is never passed over."""
        for name, value in attrs.items():
            items = list(value) if isinstance(value, list | tuple) else [value]
            if name in self.takes:
                is_local = any(isinstance(item, Value) for item in items)
                if isinstance(value, Expr) or is_local and name not in self.dynamic:
                    return False
            elif name == "all_outputs" and not self.gives_all:  # It is used only if they aren't read.
                continue
            elif name not in self.ignores and not is_default(value, defaults.get(name)):
                return False
        return True


def is_default(value: object, default: object) -> bool:
    if isinstance(value, list | tuple) and isinstance(default, list | tuple):
        return list(value) == list(default)
    return isinstance(value, int | float | str | None) and value == default


SPELLINGS: dict[str, Spelling] = {}


def spells(
    types: str, dynamic: str = "", ignores: str = "", loose: bool = False, gives_all: bool = False
) -> Callable[[Speller], Speller]:
    """Enter a function of the Site, the op's inputs, and the attributes that it names as keyword-only parameters.

    Args:
        dynamic: Attributes that may hold locals, where tensors supply them.
        ignores: Attributes that make no difference to it.
        loose: torch's function differs from Paddle's at rare sizes or values.
        gives_all: It gives a result for each output slot, and not only the first.
    """

    def enter(function: Speller) -> Speller:
        takes = frozenset(inspect.getfullargspec(function).kwonlyargs)
        spelling = Spelling(
            function, takes, frozenset(dynamic.split()), frozenset(ignores.split()), loose, gives_all
        )
        SPELLINGS.update(dict.fromkeys(types.split(), spelling))
        return function

    return enter


def is_float(x: Input) -> bool:
    return x.dtype is not None and x.dtype.is_floating_point


def scalar(x: Input, beside: Input) -> Number | Input:
    """`x` as a Python number, where that does the same in arithmetic with the other."""
    fits = isinstance(x, Numbers) and not isinstance(beside, Numbers) and x.dtype is beside.dtype
    return x.written[0] if fits and x.shape in ((), (1,)) and x.ndim <= beside.ndim else x  # type: ignore[union-attr]


def one_or_all(values: Sequence[Number]) -> Number | tuple[Number, ...]:
    return values[0] if len(set(values)) == 1 else tuple(values)
