"""Python expressions as trees.

A template is always our own text. What comes from a model reaches the source only as a literal, or as a name that
`identifier` has made, so it can't become code.
"""

import ast
import builtins
import keyword
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

_LONGEST_NAME = 48
#: Python's own names, those that the file imports, and those that linters take for digits.
RESERVED = frozenset(
    {*keyword.kwlist, *dir(builtins), *"self torch Tensor nn F Path load load_file WEIGHTS l O I".split()}
)


class Leaf:
    """Something that has a name only once the whole file is laid out."""


@dataclass(frozen=True)
class Text:
    """A literal."""

    text: str


@dataclass(frozen=True)
class Expr:
    template: str
    operands: tuple["Code", ...] = ()


Code = Leaf | Text | Expr


class Operand:
    """Something that stands for an expression."""

    def as_code(self) -> Code:
        raise NotImplementedError


@dataclass(eq=False)
class Value(Leaf):
    """A local variable. It is assigned once, and may share its name with others."""

    hint: str = "x"
    #: As the program declares them, with -1 for a free size. A Python number or list has no dtype.
    shape: tuple[int, ...] = ()
    dtype: torch.dtype | None = None
    is_list: bool = False
    number: type = int
    #: The hint is worth a line of its own, and is better than an operand's name.
    is_named: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)


#: Where new tensors go. Each function takes it from one of its tensors.
DEVICE = Value("device")


def as_code(value: object) -> Code:
    if isinstance(value, Operand):
        return value.as_code()
    if isinstance(value, Leaf | Text | Expr):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return as_code(value.tolist())
    if isinstance(value, list | tuple):
        inner = ", ".join(["{}"] * len(value))
        whole = code(
            f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})", *value
        )
        is_literal = all(isinstance(item, Text) for item in whole.operands)
        return Text(render(whole, str)) if is_literal else whole
    return Text(_literal(value))


def _literal(value: object) -> str:
    if value is None or isinstance(value, bool | torch.dtype):
        return str(value)
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f"{'-' * (value < 0)}torch.{abs(value)}"
    if isinstance(value, complex):
        return f"complex({_literal(value.real)}, {_literal(value.imag)})"
    if isinstance(value, str):
        return ascii(str(value))
    if isinstance(value, bytes):
        return repr(bytes(value))
    raise NotImplementedError(f"an attribute of type {type(value).__name__} can't be written as source")


def code(template: str, *operands: object) -> Expr:
    return Expr(template, tuple(map(as_code, operands)))


def spread(sizes: Sequence[object]) -> Sequence[object]:
    """Sizes as separate arguments. No size at all is written as an empty tuple."""
    return sizes or [()]


def call(function: str, /, *arguments: object, **keywords: object) -> Expr:
    """A function that starts with a dot is a method of the first argument."""
    is_method = function.startswith(".")
    parts = ["{}"] * (len(arguments) - is_method) + [f"{name}={{}}" for name in keywords]
    return code(f"{'{}' * is_method}{function}({', '.join(parts)})", *arguments, *keywords.values())


def changed(defaults: Mapping[str, object], **keywords: object) -> dict[str, object]:
    """The keywords that don't have their default values."""
    return {key: value for key, value in keywords.items() if key not in defaults or value != defaults[key]}


def leaves(tree: Code) -> Iterator[Leaf]:
    if isinstance(tree, Expr):
        for operand in tree.operands:
            yield from leaves(operand)
    elif isinstance(tree, Leaf):
        yield tree


def values_in(tree: Code) -> list[Value]:
    return [leaf for leaf in leaves(tree) if isinstance(leaf, Value)]


def replaced(tree: Code, new: Mapping[Leaf, Code] | Mapping[Value, Code]) -> Code:
    if isinstance(tree, Expr):
        return Expr(tree.template, tuple(replaced(operand, new) for operand in tree.operands))
    return new.get(tree, tree) if isinstance(tree, Leaf) else tree  # type: ignore[call-overload]


def render(tree: Code, name: Callable[[Leaf], str]) -> str:
    def bracketed(part: Code) -> str:
        if isinstance(part, Expr):
            return part.template.format(*(f"({bracketed(operand)})" for operand in part.operands))
        return part.text if isinstance(part, Text) else name(part)

    if not isinstance(tree, Expr):
        return bracketed(tree)
    text = ast.unparse(ast.parse(bracketed(tree), mode="eval"))
    return text if re.search("['\"]", text) else re.sub(r"\b(and|or) \((not \w+)\)", r"\1 \2", text)


def short_float(value: float) -> float:
    """Files hold 0.1 as a float32. This is the shortest number that rounds to the same one."""
    if not 0 < abs(value) <= torch.finfo(torch.float32).max or value % 1 == 0 and abs(value) < 2**53:
        return value
    return float(str(np.float32(value))) if float(np.float32(value)) == value else value


def identifier(text: str, taken: Collection[str] = (), otherwise: str = "x") -> str:
    """A plain ASCII name that looks like `text`, and is not taken."""
    stem = re.sub(r"[^A-Za-z0-9]+", "_", text)[:_LONGEST_NAME].strip("_") or otherwise
    stem = f"{otherwise}_{stem}" if stem[0].isdigit() else stem
    name, number = stem, 1
    while name in taken or keyword.iskeyword(name):
        number += 1
        name = f"{stem}{'_' * stem[-1].isdigit()}{number}"
    return name


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[^_])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
