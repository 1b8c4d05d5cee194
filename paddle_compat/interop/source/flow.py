"""Paddle's conditional blocks and loops as `if` and `while`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..._core.dtype import INT32_64
from ..._fx.module import body_of
from ..._fx.nodes import op_type
from .expressions import Code, Expr, Leaf, Text, Value, as_code, call, code, render, replaced, values_in
from .sites import Input, Numbers, Site
from .statements import Body, If, While
from .steps import Step
from .tidying import negated
from .translating import Translator, declared
from .weights import Weight

#: How far back a loop's condition is followed.
_DEEPEST = 6


@contextmanager
def _inside(site: Site, body: Body) -> Iterator[None]:
    outer, scope, site.body = site.body, site.scope, body
    yield
    site.body, site.scope = outer, scope


def _sub_block(step: Step) -> GraphModule:
    owner = step.node.graph.owning_module
    body = owner and body_of(owner, step.node)
    assert body is not None
    return body


def _is_boolean(translator: Translator, node: Node) -> bool:
    is_cast = op_type(node) in ("cast", "assign") and _is_boolean(translator, node.all_input_nodes[0])
    return is_cast or translator.read(node).dtype is torch.bool


def _truth(translator: Translator, node: Node) -> Code:
    """The same expression for a condition however it was copied, so that the branches of one `cond` find each other."""
    is_copy = (
        op_type(node) == "assign"
        or op_type(node) == "cast"
        and _is_boolean(translator, node.all_input_nodes[0])
    )
    if is_copy or op_type(node) == "logical_not":
        inner = _truth(translator, node.all_input_nodes[0])
        return inner if is_copy else negated(inner)
    value = translator.read(node)
    return as_code(value.items[0] if isinstance(value, Numbers) else value)


def _is_counter(x: Input | None) -> bool:
    return isinstance(x, Numbers) and len(x.items) == 1 and (x.dtype in INT32_64 or x.dtype is torch.bool)


class _Variable:
    """What a branch or a loop leaves in one variable: a Python number if all that it is given is, or else a tensor."""

    def __init__(self, like: Value, given: Sequence[Input | None]) -> None:
        known = [x for x in given if x is not None]
        is_number = bool(known) and all(_is_counter(x) and x.dtype is like.dtype for x in known)
        self.like, self.numbers = like, known[0] if is_number and like.shape in ((), (1,)) else None

    def local(self, translator: Translator, hint: str) -> tuple[Value, Input]:
        if not isinstance(self.numbers, Numbers):
            like = self.like
            value = Value(hint if like.hint == "out" else like.hint, like.shape, like.dtype, like.is_list)
            return value, translator.holding_offsets(value)
        is_flag = self.numbers.dtype is torch.bool
        value = Value("flag" if is_flag else "step", number=bool if is_flag else int)
        return value, Numbers((value,), self.numbers.ndim, self.numbers.dtype)

    def taking(self, translator: Translator, x: Input | None) -> Code:
        if self.numbers is None or x is None:
            return as_code(translator.with_offsets(x))
        kind = bool if self.numbers.dtype is torch.bool else int
        if isinstance(x, Numbers):
            return as_code(x.items[0])
        return translator.site.number(call(kind.__name__, x), "flag" if kind is bool else "step", kind)


def _choice(
    translator: Translator, condition: Code, branches: list[Body], rows: dict[Node, list[Any]]
) -> None:
    """`rows` has, for each result, what each branch gives."""
    targets = []
    for node, given in rows.items():
        if given[0] is given[1]:
            translator.values[node] = given[0]
            continue
        variable = _Variable(declared(node.meta["var"]), given)
        for body, x in zip(branches, given):
            with _inside(translator.site, body):
                body.results.append(variable.taking(translator, x))
        target, translator.values[node] = variable.local(translator, "out")
        targets.append(target)
    translator.site.add(If(condition, branches[0], branches[1], targets))


def conditional_block(translator: Translator, step: Step) -> bool:
    block, given = _sub_block(step), translator.read(step.inputs[0])
    if step.attrs["is_scalar_condition"]:
        condition = _truth(translator, step.inputs[1][0])
    else:
        condition = code(" and ".join(["{}.numel()"] * len(step.inputs[1])), *translator.read(step.inputs[1]))
    positions = block.meta["outputs"]
    if (known := _outcome(condition)) is not None:
        made = given if known in ("False", "0") else translator.run(block, given)
        translator.values.update((node, made[positions[i]]) for i, node in step.outputs[0].items())
        return True
    with _inside(translator.site, then := Body()):
        made = translator.run(block, given)
    rows = {node: [made[positions[i]], given[positions[i]]] for i, node in step.outputs[0].items()}
    _choice(translator, condition, [then, Body()], rows)
    return True


def select_input(translator: Translator, step: Step) -> bool:
    if len(given := translator.read(step.inputs[0])) != 2:
        return False
    if (known := _outcome(condition := _truth(translator, step.inputs[1]))) is not None:
        translator.values[step.node] = given[known not in ("False", "0")]
    else:
        _choice(translator, condition, [Body(), Body()], {step.node: given[::-1]})
    return True


def loop(translator: Translator, step: Step) -> bool:
    site, block, given = translator.site, _sub_block(step), translator.read(step.inputs[0])
    inputs = [node for node in block.graph.nodes if node.op == "placeholder"]
    test, positions = block.meta["condition"], block.meta["outputs"]
    given[test] = translator.read(step.inputs[1])
    is_fixed = [isinstance(x, Weight) and not x.is_state for x in given]
    changing = [i for i in dict.fromkeys([*positions, test]) if not is_fixed[i]]
    variables = {i: _Variable(declared(inputs[i].meta["var"]), [given[i]]) for i in changing}
    statement = While(
        as_code(True), Body(), [v.taking(translator, given[i]) for i, v in variables.items()], [], []
    )
    inside, after = list(given), list(given)
    for i, variable in variables.items():
        for values, stand_ins in ((statement.carried, inside), (statement.targets, after)):
            value, stand_ins[i] = variable.local(translator, "state")
            values.append(value)
    with _inside(site, statement.body):
        scope, made = site.scope, translator.run(block, inside)
        site.scope = scope
        statement.body.results = [variable.taking(translator, made[i]) for i, variable in variables.items()]
    for value, result in zip(statement.carried, statement.body.results):
        value.hint = result.hint if isinstance(result, Value) and result.is_named else value.hint
    statement.condition = _condition(site, statement, changing.index(test))
    site.add(statement)
    translator.values.update((node, after[positions[i]]) for i, node in step.outputs[0].items())
    return True


def _outcome(test: Code) -> str | None:
    """The value of a test of whole numbers, as text."""
    text = render(test, lambda _: "unknown")
    return str(eval(text, {})) if re.fullmatch(r"([-+<=>!() \d]|True|False|not|and|or)+", text) else None


def _condition(site: Site, loop: While, test: int) -> Code:
    """Paddle computes it before the loop, and again at the end of each round. If both are alike, it is written once."""
    rounds: dict[Leaf, Code] = {
        x: value for x, value in zip(loop.body.results, loop.carried) if isinstance(x, Value)
    }
    rounds.pop(loop.body.results[test], None)  # type: ignore[arg-type]
    inner = {*loop.carried, *(value for item in loop.body.walk() for value in item.defines)}

    def opened(tree: Code, depth: int) -> Code | None:
        if isinstance(tree, Expr):
            parts = [opened(operand, depth) for operand in tree.operands]
            return None if None in parts else Expr(tree.template, tuple(filter(None, parts)))
        if tree in rounds:
            return rounds[tree]
        if not isinstance(tree, Value) or tree not in inner:
            return tree
        return (
            opened(site.definitions[tree], depth + 1)
            if tree in site.definitions and depth < _DEEPEST
            else None
        )

    def is_same(ours: Code, theirs: Code, depth: int) -> bool:
        if ours != theirs and isinstance(theirs, Value) and theirs in site.definitions and depth < _DEEPEST:
            return is_same(ours, site.definitions[theirs], depth + 1)
        if isinstance(ours, Expr) and isinstance(theirs, Text):
            return _outcome(ours) == theirs.text
        if isinstance(ours, Expr) and isinstance(theirs, Expr) and ours.template == theirs.template:
            return all(is_same(a, b, depth) for a, b in zip(ours.operands, theirs.operands))
        return ours == theirs

    found = opened(loop.body.results[test], 0)
    if found is not None and values_in(found):
        if is_same(replaced(found, dict(zip(loop.carried, loop.firsts))), loop.firsts[test], 0):
            return found
    loop.carried[test].hint = "running"
    return loop.carried[test]


CONTROL = {"conditional_block": conditional_block, "select_input": select_input, "while": loop}
