"""Making statements read well: no dead lines, one `if` for both branches, and no name for what is used once."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from .expressions import Code, Expr, Leaf, Text, Value, code, leaves, render, replaced, values_in
from .statements import Assign, Body, If, Member, Pattern, Statement, Store, While

#: Past these, an expression is harder to read than two lines are. A local's name counts as four characters.
_LONGEST, _MOST_MEMBERS, _DEEPEST = 68, 3, 3


def _used(codes: Iterable[Code]) -> set[Leaf]:
    return {leaf for part in codes for leaf in leaves(part)}


def _named(pattern: Pattern, live: set[Leaf]) -> Pattern:
    if isinstance(pattern, list):
        parts = [_named(part, live) for part in pattern]
        return parts if any(part is not None for part in parts) else None
    return pattern if pattern in live else None


def without_dead(body: Body) -> Body:
    live, kept = _used(body.results), []
    for statement in reversed(body.statements):
        is_wanted = isinstance(statement, Store) and statement.owner in live
        if not (is_wanted or statement.has_effect or live.intersection(statement.defines)):
            continue
        if isinstance(statement, Assign):
            statement = replace(statement, target=_named(statement.target, live))
        elif isinstance(statement, If):
            wanted = [i for i, target in enumerate(statement.targets) if target in live]
            then, otherwise = (_giving(branch, wanted) for branch in statement.bodies)
            targets = [statement.targets[i] for i in wanted]
            statement = replace(statement, then=then, otherwise=otherwise, targets=targets)
        elif isinstance(statement, While):
            statement = _live_loop(statement, live)
        live.update(Body([statement]).reads())
        kept.append(statement)
    return Body(kept[::-1], body.results)


def _giving(body: Body, wanted: list[int]) -> Body:
    return without_dead(Body(body.statements, [body.results[i] for i in wanted]))


def _live_loop(loop: While, live: set[Leaf]) -> While:
    """A carried value lives if it is read after the loop, or by what computes one that lives."""
    read = _used([loop.condition]) | {
        inner for inner, outer in zip(loop.carried, loop.targets) if outer in live
    }
    while True:
        wanted = [i for i, value in enumerate(loop.carried) if value in read]
        body = _giving(loop.body, wanted)
        if not (more := set(body.reads()).intersection(loop.carried) - read):
            break
        read |= more
    firsts = [loop.firsts[i] for i in wanted]
    carried, targets = ([values[i] for i in wanted] for values in (loop.carried, loop.targets))
    return replace(loop, body=body, firsts=firsts, carried=carried, targets=targets)


def negated(condition: Code) -> Code:
    is_negation = isinstance(condition, Expr) and condition.template == "not {}"
    return condition.operands[0] if is_negation else code("not {}", condition)  # type: ignore[union-attr]


def with_joined_branches(body: Body) -> Body:
    """Paddle's `cond` is two conditional blocks and a choice, one after another."""
    done: list[Statement] = []
    for statement in body.statements:
        for inner in statement.bodies:
            inner.statements = with_joined_branches(inner).statements
        last = done[-1] if done else None
        if isinstance(last, If) and isinstance(statement, If):
            if statement.condition == last.condition:
                done[-1] = _joined(last, statement.bodies, statement)
                continue
            if statement.condition == negated(last.condition):
                done[-1] = _joined(last, statement.bodies[::-1], statement)
                continue
        done.append(statement)
    return Body(done, body.results)


def _joined(first: If, branches: list[Body], second: If) -> If:
    def after(early: Body, late: Body) -> Body:
        known = dict(zip(first.targets, early.results))
        late = late.rewritten(lambda part: replaced(part, known))
        return Body(early.statements + late.statements, early.results + late.results)

    then, otherwise = map(after, first.bodies, branches)
    return replace(first, then=then, otherwise=otherwise, targets=first.targets + second.targets)


def _depth(tree: Code) -> int:
    """How deeply brackets nest. A chain of methods is flat."""
    if not isinstance(tree, Expr) or not tree.operands:
        return 0
    is_chained = tree.template.startswith(("{}.", "{}["))
    return max(_depth(part) + (i > 0 or not is_chained) for i, part in enumerate(tree.operands))


def _is_small(tree: Code) -> bool:
    """Such as `x.shape[0]` or `n + 1`, which is clearer in place however long the line is."""
    return isinstance(tree, Leaf | Text) or _depth(tree) <= 1 and len(render(tree, lambda _: "name")) <= 16


class _Inliner:
    def __init__(self, body: Body, names: Mapping[Member, str], main: Collection[Member]) -> None:
        self.uses, self.names, self.main = Counter(body.reads()), names, main

    def _main_calls(self, tree: Code) -> int:
        """The longest chain of main layers, each of which takes the last one's result."""
        if not isinstance(tree, Expr) or not tree.operands:
            return 0
        return (tree.operands[0] in self.main) + max(map(self._main_calls, tree.operands))

    def _reads_well(self, tree: Code) -> bool:
        members = [leaf for leaf in leaves(tree) if isinstance(leaf, Member)]
        if len(members) > _MOST_MEMBERS or _depth(tree) > _DEEPEST or self._main_calls(tree) > 1:
            return False
        if any(self.names[member].endswith("]") for member in members):  # It may be a line of a `for`.
            return False
        return len(render(tree, lambda x: self.names[x] if isinstance(x, Member) else "name")) <= _LONGEST

    def body(self, body: Body, is_returned: bool = False) -> Body:
        waiting: dict[Value, Assign] = {}
        done: dict[Statement, None] = {}

        def filled(tree: Code) -> Code:
            is_alone = isinstance(tree, Value)
            for value in values_in(tree):
                if (source := waiting.pop(value, None)) is not None:
                    longer = replaced(tree, {value: source.value})
                    is_number = value.dtype is None and _is_small(source.value)
                    if is_alone or is_number or not value.is_named and self._reads_well(longer):
                        del done[source]
                        tree = longer
            return tree

        for item in body.statements:
            if isinstance(item, If):
                then, otherwise = map(self.body, item.bodies)
                item = replace(item, condition=filled(item.condition), then=then, otherwise=otherwise)
            elif isinstance(item, While):
                item = replace(item, firsts=[*map(filled, item.firsts)], body=self.body(item.body))
            else:
                item = item.rewritten(filled)
            done[item] = None
            if item.has_effect:
                waiting.clear()
            elif item.bodies or any(value.is_list for value in item.defines):  # A list may grow in its place.
                for value in [
                    x for x, source in waiting.items() if any(y.is_list for y in values_in(source.value))
                ]:
                    del waiting[value]
            if isinstance(item, Assign) and isinstance(item.target, Value) and not item.has_effect:
                waiting |= {item.target: item} if self.uses[item.target] == 1 else {}
        if is_returned and len(body.results) > 1:  # They share a line.
            whole = filled(code(", ".join(["{}"] * len(body.results)), *body.results))
            assert isinstance(whole, Expr)
            return Body([*done], [*whole.operands])
        results = [*map(filled, body.results)]
        return Body([*done], results)


def inlined(body: Body, names: Mapping[Member, str], main: Collection[Member]) -> Body:
    """Each value that is used once goes into its user, while that stays short.

    `names` has each member's text. The `main` ones, such as a convolution or a block, start a line each.
    """
    return _Inliner(body, names, main).body(body, is_returned=True)
