"""Calls to copies of the op table's entries. A copy loses the parameters that are the same in all of its calls."""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._core.op_table import Op, parameter_name
from ..checking import ConversionError
from .copying import Library, entry_function
from .expressions import Code, Expr, Leaf, Text, as_code, call, code
from .sites import Copied, is_default
from .statements import Function


@dataclass(eq=False)
class _Entry(Leaf):
    """The first operand of a call. The others are the op's inputs, and then its attributes."""

    entry: Op
    attrs: Mapping[str, object]


def entry_call(entry: Op, inputs: Sequence[object], attrs: Mapping[str, object]) -> Expr:
    operands = [*inputs, *attrs.values()]
    return code(f"{{}}({', '.join(['{}'] * len(operands))})", _Entry(entry, attrs), *operands)


def refusal(type: str, why: object) -> ConversionError:
    return ConversionError(
        f"The op {type!r} can't be written as torch source: {why}.\n"
        "Export the model without it, or run it as a torch module with paddle_compat.to_torch(path)."
    )


def _calls_in(tree: Code) -> Iterator[tuple[_Entry, Sequence[Code]]]:
    if isinstance(tree, Expr) and tree.operands:
        if isinstance(tree.operands[0], _Entry):
            yield tree.operands[0], tree.operands[1:]
        for operand in tree.operands:
            yield from _calls_in(operand)


def _always(entry: Op, calls: list[tuple[_Entry, Sequence[Code]]]) -> dict[str, object]:
    """The inputs that no call gives, and the attributes that no call changes."""
    slots = inspect.getfullargspec(entry_function(entry)).args
    absent = [name for i, name in enumerate(slots) if all(given[i] == Text("None") for _, given in calls)]
    usual = (
        key
        for key, value in entry.attrs.items()
        if all(is_default(head.attrs[key], value) for head, _ in calls)
    )
    fixed = {
        parameter_name(key): entry.attrs[key] for key in usual if type(entry.attrs[key]) not in (int, float)
    } | dict.fromkeys(absent)
    # A switch that all calls set chooses code too.
    for key, value in calls[0][0].attrs.items():
        if isinstance(value, bool) and all(head.attrs[key] is value for head, _ in calls):
            fixed[parameter_name(key)] = value
    return fixed


def with_copies(functions: list[Function], library: Library) -> list[Function]:
    """The functions, calling what this adds to the library."""
    calls: dict[Op, list[tuple[_Entry, Sequence[Code]]]] = defaultdict(list)
    for statement in (item for function in functions for item in function.body.walk()):
        for head, given in (found for part in statement.operands for found in _calls_in(part)):
            calls[head.entry].append((head, given))
    copies = {}
    for entry, found in calls.items():
        try:
            copies[entry] = library.entry(entry, _always(entry, found))
        except NotImplementedError as error:
            raise refusal(entry.type, error) from None

    def linked(tree: Code) -> Code:
        if isinstance(tree, Copied):
            return Expr(library.reference(tree.function))
        if not isinstance(tree, Expr):
            return tree
        head, *given = [x if isinstance(x, _Entry) else linked(x) for x in tree.operands] or [as_code(None)]
        if not isinstance(head, _Entry):
            return Expr(tree.template, (head, *given)[: len(tree.operands)])
        entry, (name, lost) = head.entry, copies[head.entry]
        slots = inspect.getfullargspec(entry_function(entry)).args
        keywords = {
            parameter_name(key): value
            for (key, own), value in zip(head.attrs.items(), given[len(slots) :])
            if parameter_name(key) not in lost
            and (entry.attrs[key] is None or not is_default(own, entry.attrs[key]))
        }
        return call(name, *(x for slot, x in zip(slots, given) if slot not in lost), **keywords)

    return [Function(function.parameters, function.body.rewritten(linked)) for function in functions]
