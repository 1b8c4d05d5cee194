"""The statements of a generated function. Each Value is assigned once: names are given last."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .expressions import Code, Leaf, Value, leaves

#: Attribute names from the model down, as the model spells them.
Path = tuple[str, ...]
#: What an assignment unpacks into. None is a part that has no name.
Pattern = Value | list["Pattern"] | None
Rewrite = Callable[[Code], Code]


@dataclass(frozen=True)
class Member(Leaf):
    """A module, a parameter or a buffer."""

    path: Path


class Frame(NamedTuple):
    """One call of a layer."""

    path: Path
    #: The layer's class, if that is known.
    kind: str = ""
    call: int = 0
    #: The last part of the path is the model's own, or a position.
    is_named: bool = True


Scope = tuple[Frame, ...]


@dataclass
class Construction:
    """A call that makes a module or a tensor. Arguments that have no default go by position."""

    callee: str
    arguments: dict[str, "Code | Construction"] = field(default_factory=dict)
    defaults: dict[str, "Code | Construction"] = field(default_factory=dict)


def values_of(pattern: Pattern) -> list[Value]:
    if isinstance(pattern, list):
        return [value for part in pattern for value in values_of(part)]
    return [] if pattern is None else [pattern]


@dataclass(eq=False)
class Body:
    statements: list["Statement"] = field(default_factory=list)
    results: list[Code] = field(default_factory=list)

    def rewritten(self, rewrite: Rewrite) -> "Body":
        return Body([item.rewritten(rewrite) for item in self.statements], [*map(rewrite, self.results)])

    def walk(self) -> Iterator["Statement"]:
        for statement in self.statements:
            yield statement
            for body in statement.bodies:
                yield from body.walk()

    def reads(self) -> Iterator[Leaf]:
        """Every use of a leaf, at any depth, in order."""
        for statement in self.statements:
            for part in statement.operands:
                yield from leaves(part)
            for body in statement.bodies:
                yield from body.reads()
        for result in self.results:
            yield from leaves(result)


@dataclass(eq=False, kw_only=True)
class Statement:
    scope: Scope = ()

    @property
    def defines(self) -> list[Value]:
        return []

    @property
    def operands(self) -> list[Code]:
        raise NotImplementedError

    @property
    def bodies(self) -> list[Body]:
        return []

    @property
    def has_effect(self) -> bool:
        """It must run, and in its place, even if nothing reads its results."""
        return any(item.has_effect for body in self.bodies for item in body.statements)

    def rewritten(self, rewrite: Rewrite) -> "Statement":
        """A copy, with every expression in it rewritten: its operands in order, and then its bodies."""
        raise NotImplementedError


@dataclass(eq=False)
class Assign(Statement):
    target: Pattern
    value: Code
    #: A module without weights that does the same to the statement's one tensor.
    module: Construction | None = None
    is_impure: bool = False

    @property
    def defines(self) -> list[Value]:
        return values_of(self.target)

    @property
    def operands(self) -> list[Code]:
        return [self.value]

    @property
    def has_effect(self) -> bool:
        return self.is_impure

    def rewritten(self, rewrite: Rewrite) -> "Assign":
        return replace(self, value=rewrite(self.value))


@dataclass(eq=False)
class Store(Statement):
    """A write to part of `owner`, which is a fresh copy. Without an owner, to a buffer."""

    place: Code
    value: Code
    owner: Value | None = None

    @property
    def operands(self) -> list[Code]:
        return [self.place, self.value]

    @property
    def has_effect(self) -> bool:
        return self.owner is None

    def rewritten(self, rewrite: Rewrite) -> "Store":
        return replace(self, place=rewrite(self.place), value=rewrite(self.value))


@dataclass(eq=False)
class If(Statement):
    """Each target takes the matching result of the branch that runs."""

    condition: Code
    then: Body
    otherwise: Body
    targets: list[Value]

    @property
    def defines(self) -> list[Value]:
        return self.targets

    @property
    def operands(self) -> list[Code]:
        return [self.condition]

    @property
    def bodies(self) -> list[Body]:
        return [self.then, self.otherwise]

    def rewritten(self, rewrite: Rewrite) -> "If":
        condition = rewrite(self.condition)
        then, otherwise = (body.rewritten(rewrite) for body in self.bodies)
        return replace(self, condition=condition, then=then, otherwise=otherwise)


@dataclass(eq=False)
class While(Statement):
    """The `carried` values start as `firsts`, take the body's results in each round, and end as `targets`."""

    condition: Code
    body: Body
    firsts: list[Code]
    carried: list[Value]
    targets: list[Value]

    @property
    def defines(self) -> list[Value]:
        return self.targets + self.carried

    @property
    def operands(self) -> list[Code]:
        return [*self.firsts, self.condition]

    @property
    def bodies(self) -> list[Body]:
        return [self.body]

    def rewritten(self, rewrite: Rewrite) -> "While":
        firsts, condition = [*map(rewrite, self.firsts)], rewrite(self.condition)
        return replace(self, condition=condition, body=self.body.rewritten(rewrite), firsts=firsts)


@dataclass(eq=False)
class Function:
    parameters: list[Value]
    body: Body
