"""Turning the statements that a layer's call made into the `forward` of a module of its own."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby

from .expressions import DEVICE, Code, Expr, Leaf, Text, Value, code, values_in
from .statements import (
    Assign,
    Body,
    Construction,
    Frame,
    Function,
    If,
    Member,
    Path,
    Pattern,
    Statement,
    While,
)

IDENTITY = Construction("nn.Identity")


@dataclass(eq=False)
class Node:
    """A module of the generated model, or one of its tensors."""

    path: Path
    kind: str = ""
    children: dict[str, "Node"] = field(default_factory=dict)
    #: For one of torch's own modules, or a tensor.
    made: Construction | None = None
    #: One function, or one for evaluation and one for training.
    forwards: list[Function] = field(default_factory=list)
    is_sequential: bool = False

    def at(self, path: Path) -> "Node":
        node = self
        for name in path:
            node = node.children.setdefault(name, Node((*node.path, name)))
        return node

    def find(self, path: Path) -> "Node | None":
        """By its path from the model. None for a tensor inside one of torch's modules."""
        node: Node | None = self
        for name in path[len(self.path) :]:
            node = node and node.children.get(name)
        return node

    def walk(self) -> Iterator["Node"]:
        """Children first."""
        for child in self.children.values():
            yield from child.walk()
        yield self

    @property
    def is_list(self) -> bool:
        is_own = not self.forwards or self.is_sequential
        holds_tensors = any(child.is_tensor for child in self.children.values())
        return is_own and not holds_tensors and _are_positions(self.children)

    @property
    def is_tensor(self) -> bool:
        return self.made is not None and self.made.callee in ("nn.Parameter", "nn.Buffer")


def _are_positions(names: Collection[str]) -> bool:
    positions = {str(i) for i in range(4 * len(names) + 8)}
    return bool(names) and positions.issuperset(names)


def skeleton(function: Function, depth: int, constants: list[Text] | None = None) -> object:
    """Equal for functions that have the same code. Given a list, the literals go there and don't count."""
    numbers: dict[Leaf, int] = {}

    def of(part: Code | Pattern | list[Value]) -> object:
        if isinstance(part, Expr):
            return part.template, *map(of, part.operands)
        if isinstance(part, list):
            return tuple(map(of, part))
        if isinstance(part, Text) and constants is not None:
            constants.append(part)
            return None
        if isinstance(part, Member):
            return "self", part.path[depth:]
        return numbers.setdefault(part, len(numbers)) if isinstance(part, Leaf) else part

    def of_body(body: Body) -> object:
        return tuple(map(of_statement, body.statements)), *map(of, body.results)

    def of_statement(item: Statement) -> object:
        targets = item.target if isinstance(item, Assign) else [*item.defines]
        return type(item), *map(of, item.operands), *map(of_body, item.bodies), of(targets)

    return of([*function.parameters]), of_body(function.body)


def called(statement: Statement) -> tuple[Path, Value, Value] | None:
    """For `y = self.module(x)`: the module's path, `x` and `y`."""
    if (
        isinstance(statement, Assign)
        and isinstance(value := statement.value, Expr)
        and value.template == "{}({})"
    ):
        module, x, y = *value.operands, statement.target
        if isinstance(module, Member) and isinstance(x, Value) and isinstance(y, Value):
            return module.path, x, y
    return None


def _as_module(statement: Statement, x: Value) -> Construction | None:
    is_plain = isinstance(statement, Assign) and isinstance(statement.target, Value)
    return statement.module if is_plain and set(values_in(statement.value)) == {x} else None  # type: ignore[attr-defined]


def _as_chain(function: Function, path: Path) -> dict[str, Construction | None] | None:
    """If the function hands one tensor from child to child: each position, with the module to add for it, if any."""
    if len(function.parameters) != 1:
        return None
    x = function.parameters[0]
    spare: list[Construction] = []
    chain: list[Construction | None] = []
    for statement in function.body.statements:
        found = called(statement)
        if found and found[0][:-1] == path and found[1] is x:
            gap = int(found[0][-1]) - len(chain) - len(spare)
            if gap < 0:
                return None
            chain, spare = [*chain, *spare, *[IDENTITY] * gap, None], []
        elif module := _as_module(statement, x):
            spare.append(module)
        else:
            return None
        x = statement.defines[0]
    return {str(i): item for i, item in enumerate(chain + spare)} if function.body.results == [x] else None


class _Outliner:
    def __init__(self, made: Mapping[Path, Construction], refused: Collection[Path]) -> None:
        self.made, self.refused = made, refused
        self.calls: dict[Path, list[Function]] = defaultdict(list)
        self.kinds: dict[Path, str] = {}

    def root(self, function: Function) -> Function:
        self.uses = Counter(function.body.reads())
        return Function(function.parameters, self._body(function.body, 0))

    def _body(self, body: Body, depth: int) -> Body:
        done: list[Statement] = []
        for frames, run in groupby(body.statements, lambda item: item.scope[depth : depth + 1]):
            statements = list(run)
            done += (
                self._call(frames[0], statements, depth)
                if frames
                else [self._inside(s, depth) for s in statements]
            )
        return Body(done, body.results)

    def _inside(self, statement: Statement, depth: int) -> Statement:
        if isinstance(statement, If):
            then, otherwise = (self._body(body, depth) for body in statement.bodies)
            return replace(statement, then=then, otherwise=otherwise)
        return (
            replace(statement, body=self._body(statement.body, depth))
            if isinstance(statement, While)
            else statement
        )

    def _call(self, frame: Frame, statements: list[Statement], depth: int) -> list[Statement]:
        path, reads = frame.path, Counter(Body(statements).reads())
        inner = self._body(Body(statements), depth + 1)
        members = [leaf.path for leaf in inner.reads() if isinstance(leaf, Member)]
        is_torchs = any(path[:n] in self.made for n in range(len(path) + 1))
        reaches_out = any(member[: len(path)] != path or member == path for member in members)
        self.kinds.setdefault(path, frame.kind)
        if path in self.refused or is_torchs or reaches_out or not (members or frame.is_named) or not path:
            return inner.statements
        own = {value for item in Body(statements).walk() for value in item.defines}
        inputs = [x for x in reads if isinstance(x, Value) and x not in own]
        inputs.sort(key=lambda x: x.dtype is None)
        if inputs and inputs[0].dtype and not inputs[0].is_list and DEVICE in inputs:
            inputs.remove(DEVICE)
        outputs = [x for item in statements for x in item.defines if self.uses[x] > reads[x]]
        outputs.sort(key=lambda x: x.dtype is None)
        self.calls[path].append(Function(inputs, Body(inner.statements, list(outputs))))
        value = code(f"{{}}({', '.join(['{}'] * len(inputs))})", Member(path), *inputs)
        target: Pattern = outputs[0] if len(outputs) == 1 else [*outputs]
        return [Assign(target, value, is_impure=any(item.has_effect for item in statements))]


def _tree(functions: list[Function], made: Mapping[Path, Construction], refused: set[Path]) -> Node | None:
    """None if more layers turn out to have no single `forward`. They are added to `refused`."""
    modes = [_Outliner(made, refused) for _ in functions]
    root = Node((), forwards=_distinct([mode.root(f) for mode, f in zip(modes, functions)], 0))
    for forward in root.forwards:
        _add_members(root, forward, modes)
    faults = set()
    for node in list(root.walk()):
        calls = [mode.calls[node.path] for mode in modes if mode.calls.get(node.path)]
        node.kind = next((mode.kinds[node.path] for mode in modes if node.path in mode.kinds), "")
        if calls:
            is_steady = all(len(_distinct(same, len(node.path))) == 1 for same in calls)
            node.forwards = _distinct([same[0] for same in calls], len(node.path))
            ends = {(len(f.parameters), len(f.body.results)) for f in node.forwards}
            if not (is_steady and len(ends) == 1 and _simplify(node)):
                faults.add(node.path)
        node.made = made.get(node.path, node.made)
    if not faults and len(root.forwards) == 1 and root.children:
        _simplify(root)
    # A parent may be steady once its child's statements stand in it.
    refused |= {path for path in faults if not any(other[: len(path)] == path != other for other in faults)}
    return None if faults else root


def _add_members(root: Node, function: Function, modes: list[_Outliner]) -> None:
    """In the order of their first use."""
    for leaf in function.body.reads():
        if isinstance(leaf, Member):
            made = modes[0].made
            path = next((leaf.path[:n] for n in range(len(leaf.path)) if leaf.path[:n] in made), leaf.path)
            node = root.at(path)
            if node.made is None and not node.forwards:
                node.made = made.get(path)
                node.forwards = [call for mode in modes for call in mode.calls.get(path, ())]
                for call in node.forwards:
                    _add_members(root, call, modes)


def _distinct(functions: list[Function], depth: int) -> list[Function]:
    return list({skeleton(function, depth): function for function in functions}.values())


def _simplify(node: Node) -> bool:
    """Use one of torch's modules where it does the same. Says whether the node can keep its `forward`."""
    first = node.forwards[0]
    is_plain = len(node.forwards) == 1
    if _are_positions(node.children) and not any(child.is_tensor for child in node.children.values()):
        chain = _as_chain(first, node.path) if is_plain else None
        if chain is None or {key for key, added in chain.items() if added is None} != node.children.keys():
            return node.kind not in ("", "Sequential", "LayerList")
        for key, added in chain.items():
            node.at((key,)).made = added or node.at((key,)).made
        node.is_sequential = True
    elif is_plain and not node.children and len(first.body.statements) == len(first.parameters) == 1:
        if module := _as_module(first.body.statements[0], first.parameters[0]):
            node.made, node.forwards = module, []
    return True


def outline(functions: list[Function], made: Mapping[Path, Construction]) -> Node:
    """The tree of modules, from the model's one function or those of its two modes, and its layers and tensors."""
    refused: set[Path] = set()
    while (root := _tree(functions, made, refused)) is None:
        pass
    return root
