"""A function's statements as lines. A local's name is used again once its value is dead, as in `x = self.conv(x)`."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import count

import torch

from .expressions import DEVICE, Code, Expr, Leaf, Value, identifier, leaves, render, values_in
from .statements import Assign, Body, Function, If, Member, Pattern, Statement, Store, While, values_of
from .tidying import negated

APPENDED = "[*{}, {}]"


def _kind(value: Value) -> str:
    """Values of different kinds never share a name."""
    if value.is_list or value.dtype is None:
        return "list" if value.is_list else "number"
    return (
        "float" if value.dtype.is_floating_point or value.dtype.is_complex else str(value.dtype is torch.bool)
    )


def annotation(value: Code) -> str:
    if not isinstance(value, Value):
        return "Tensor"
    if value.is_list or value.dtype is None:
        return (
            "list[Tensor]" if value.is_list else "torch.device" if value is DEVICE else value.number.__name__
        )
    return "Tensor"


class _Lives:
    """When each value is last read. Time counts statements, and the ends of bodies."""

    def __init__(self, function: Function) -> None:
        self.last: dict[Leaf, int] = {}
        self.start: dict[Statement, int] = {}
        self.end: dict[Statement | Body, int] = {}
        self._clock = count(1)
        self._visit(function.body)

    def _visit(self, body: Body) -> None:
        for statement in body.statements:
            now = self.start[statement] = next(self._clock)
            self.last |= {leaf: now for part in statement.operands for leaf in leaves(part)}
            for inner in statement.bodies:
                self._visit(inner)
            self.end[statement] = next(self._clock) if statement.bodies else now
            if isinstance(statement, While):  # The next round reads them again.
                own = {value for item in Body([statement]).walk() for value in item.defines}
                read = {*statement.body.reads(), *leaves(statement.condition)}
                self.last |= dict.fromkeys(read - own, self.end[statement])
        now = self.end[body] = next(self._clock)
        self.last |= {leaf: now for part in body.results for leaf in leaves(part)}


class Printer:
    def __init__(
        self, function: Function, names: list[str], members: Mapping[Member, str], taken: Collection[str]
    ) -> None:
        """`names` are those of the parameters, and `taken` those of the file."""
        self.function, self.members, self.taken, self.lives = function, members, taken, _Lives(function)
        self.names: dict[Leaf, str] = {}
        #: For each name: the kind of its values, and when the latest of them dies.
        self.kinds: dict[str, str] = {}
        self.busy_until: dict[str, int] = {}
        #: The names of the variables that an enclosing `if` or `while` will leave results in, and who may take them.
        self.promised: dict[Leaf, str] = {}
        self.kept: set[str] = {name for name in names if not re.fullmatch(r"x\d*", name)}
        for value, name in zip(function.parameters, names):
            self._give(value, name)
        tensors = [name for value, name in zip(function.parameters, names) if annotation(value) == "Tensor"]
        self.names.setdefault(DEVICE, f"{tensors[0]}.device" if tensors else "torch.get_default_device()")
        self.may_append = self._lists_are_unshared()

    def _lists_are_unshared(self) -> bool:
        """Whether each list is made here. One that goes to another name is copied, so `append` changes no other."""
        made = [item for item in self.function.body.walk() if isinstance(item, Assign)]
        given = [item.defines for item in made if not getattr(item.value, "template", "").startswith("[")]
        return not any(value.is_list for values in (self.function.parameters, *given) for value in values)

    def lines(self) -> list[str]:
        lines, results = list(self._block(self.function.body)), self.function.body.results
        return [*lines, f"return {', '.join(map(self._text, results))}".strip()]

    def _text(self, tree: Code) -> str:
        return render(tree, lambda leaf: self.members[leaf] if isinstance(leaf, Member) else self.names[leaf])

    def _give(self, value: Value, name: str) -> str:
        self.names[value], self.kinds[name] = name, _kind(value)
        self.busy_until[name] = max(self.busy_until.get(name, 0), self.lives.last.get(value, 0))
        return name

    def _choose(self, value: Value, source: Code | None, now: int, besides: Collection[str] = ()) -> str:
        def is_free(name: str) -> bool:
            is_same_kind = self.kinds.get(name, _kind(value)) == _kind(value)
            is_dead = self.busy_until.get(name, 0) <= now
            return is_same_kind and is_dead and name not in self.taken and name not in besides

        if (name := self.promised.get(value, "")) and is_free(name):
            return name
        wishes = []
        if not value.is_named and source is not None:
            operands = values_in(source) if value.dtype or value.is_list or isinstance(source, Value) else []
            wishes = [self.names[x] for x in operands if x is not DEVICE and not x.is_named]
            wishes += ["x", "out", "y"] * (_kind(value) == "float")
            called = (
                source.operands[:1] if isinstance(source, Expr) and source.template.startswith("{}(") else ()
            )
            wishes += [
                identifier(x.path[-1])
                for x in called
                if isinstance(x, Member) and len(x.path[-1]) in range(3, 12)
            ]
        tried: set[str] = set()
        while True:
            name = wishes.pop(0) if wishes else identifier(value.hint, tried)
            if is_free(name) and name not in self.kept:
                return name
            tried.add(name)

    def _pattern(self, pattern: Pattern, is_outer: bool = True) -> str:
        if not isinstance(pattern, list):
            return "_" if pattern is None else self.names[pattern]
        text = ", ".join(self._pattern(part, False) for part in pattern) + "," * (len(pattern) == 1)
        return text if is_outer else f"({text})"

    def _block(self, body: Body) -> Iterator[str]:
        for statement in body.statements:
            if isinstance(statement, Assign):
                yield self._assign(statement)
            elif isinstance(statement, Store):
                yield f"{self._text(statement.place)} = {self._text(statement.value)}"
            elif isinstance(statement, If):
                yield from self._if(statement)
            elif isinstance(statement, While):
                yield from self._while(statement)

    def _assign(self, statement: Assign) -> str:
        value = statement.value
        chosen: list[str] = []
        for target in values_of(statement.target):
            chosen.append(
                self._give(target, self._choose(target, value, self.lives.start[statement], chosen))
            )
        return self._line(self._pattern(statement.target), value) if chosen else self._text(value)

    def _line(self, target: str, value: Code) -> str:
        is_appended = self.may_append and isinstance(value, Expr) and value.template == APPENDED
        if is_appended and isinstance(value, Expr) and target == self._text(value.operands[0]):
            return f"{target}.append({self._text(value.operands[1])})"
        is_shared = self.may_append and isinstance(value, Value) and value.is_list
        return f"{target} = {self._text(value)}{'.copy()' * is_shared}"

    def _copies(self, names: list[str], sources: list[Code]) -> list[str]:
        """Lines that assign them all at once."""
        left = {name: source for name, source in zip(names, sources) if name != self._text(source)}
        lines = []

        def is_read(name: str) -> bool:
            return any(
                self.names[x] == name for other in left.keys() - {name} for x in values_in(left[other])
            )

        while name := next((name for name in left if not is_read(name)), ""):
            lines.append(self._line(name, left.pop(name)))
        return lines + [f"{', '.join(left)} = {', '.join(map(self._text, left.values()))}"] * bool(left)

    def _branch(self, body: Body, names: list[str]) -> list[str]:
        own = {value for statement in body.statements for value in statement.defines}
        self.promised |= {
            x: name for x, name in zip(body.results, names) if isinstance(x, Value) and x in own
        }
        before, self.kept = self.kept, self.kept | set(names)
        lines = [*self._block(body), *self._copies(names, body.results)]
        self.kept = before
        return [f"    {line}" for line in lines]

    def _if(self, statement: If) -> Iterator[str]:
        names: list[str] = []
        for target, *results in zip(statement.targets, statement.otherwise.results, statement.then.results):
            known = next((x for x in results if isinstance(x, Value) and x in self.names), Expr(""))
            names.append(self._choose(target, known, self.lives.end[statement], names))
            self.kinds[names[-1]] = _kind(target)
        tests = [self._text(test) for test in (statement.condition, negated(statement.condition))]
        then, otherwise = (self._branch(body, names) for body in statement.bodies)
        if then:
            yield from (f"if {tests[0]}:", *then, *["else:"] * bool(otherwise), *otherwise)
        elif otherwise:
            yield from (f"if {tests[1]}:", *otherwise)
        for target, name in zip(statement.targets, names):
            self._give(target, name)

    def _while(self, loop: While) -> Iterator[str]:
        names: list[str] = []
        for value, target, first in zip(loop.carried, loop.targets, loop.firsts):
            self.promised |= {value: self.promised[target]} if target in self.promised else {}
            source = first if isinstance(first, Value) else None
            names.append(self._give(value, self._choose(value, source, self.lives.start[loop], names)))
        yield from self._copies(names, loop.firsts)
        yield f"while {self._text(loop.condition)}:"
        yield from self._branch(loop.body, names) or ["    pass"]
        for target, name in zip(loop.targets, names):
            self._give(target, name)
