"""Which of Paddle 3's kernels holds an op of a Program, and with what arguments."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..._core.op_table import Op
from ..._core.signatures import Argument, kernel, rows
from ..._graph.binding import Binding, bind_to, default_of, own_kernel
from ..._graph.operator import Operator
from ..._graph.tensor_attrs import supplied_attrs
from ..._graph.variable import Variable
from ..._ops import load_all
from ..interfaces import Interface, interface
from ..program_writer import is_users
from ..respelling import VALUE_LISTS, is_dispensable, respell
from .nodes import RELEASES

RELEASE = RELEASES[-1]
_NO_INTERFACE = Interface(0, {}, {}, {}, False)


class Names(NamedTuple):
    """An argument that variables supply."""

    names: list[str]
    many: bool


@cache
def _names_by_type() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in sorted(rows("pir", RELEASE)):  # A kernel comes before its form that works in place.
        if its := kernel(name, "pir", RELEASE):
            found.setdefault(its.type, []).append(name)
    return found


@cache
def bindings(entry: Op) -> list[Binding]:
    """The kernels that an entry serves, with the usual one first. A user's op is a custom op of that name."""
    names = [
        *_names_by_type().get(entry.type, ()),
        *(name + end for name in entry.kernels for end in ("", "_")),
    ]
    known = [found for name in names if (found := kernel(name, "pir", RELEASE))]
    kernels = [own_kernel(entry)] if is_users(entry) and not known else known
    return [binding for found in kernels if (binding := bind_to(found, entry))]


def runs_on_cpu(op: Operator, entry: Op) -> bool:
    try:
        return choose(op, entry)[0].kernel.on_cpu
    except ValueError:
        return False


def choose(op: Operator, entry: Op) -> tuple[Binding, dict[str, Any]]:
    """The first kernel that fits, and its arguments by name. A ValueError says what the usual one lacks."""
    attrs, reasons = _attrs(op, entry), []
    supplied = {attr: Names(op.inputs[slot.name], slot.many) for attr, slot in supplied_attrs(op, entry)}
    for binding in bindings(entry):
        if not (reason := _misfit(op, binding, attrs, supplied)):
            every = (*binding.kernel.arguments, *binding.kernel.attrs)
            return binding, {x.name: _argument(op, binding, x, attrs, supplied) for x in every}
        reasons.append(reason)
    raise ValueError(reasons[0] if reasons else "no such op")


def _attrs(op: Operator, entry: Op) -> dict[str, Any]:
    attrs = {name: value for name, value in (entry.attrs | op.attrs).items() if value is not None}
    respell(op, attrs, interface(op.type, RELEASE) or _NO_INTERFACE)
    attrs = {name: x.tolist() if isinstance(x, np.ndarray | np.generic) else x for name, x in attrs.items()}
    if "values" in entry.attrs:
        lists = [attrs.pop(name, ()) for name in VALUE_LISTS]
        attrs["values"] = next(filter(len, lists), [])
    if text := attrs.pop("str_value", ""):
        attrs["value"] = int(text) if text.lstrip("-").isdigit() else float(text)
    if attrs.get("reduce_all"):
        attrs["dim" if "dim" in entry.attrs else "axis"] = []
    result = op.block._var_recursive(op.output_arg_names[0]) if op.type in ("reduce_sum", "range") else None
    return attrs if result is None else attrs | {"out_dtype": result.dtype, "dtype": result.dtype}


def _misfit(op: Operator, binding: Binding, attrs: dict[str, Any], supplied: dict[str, Names]) -> str | None:
    entry, operands = binding.entry, binding.kernel.arguments
    for slot in entry.inputs:
        if op.input(slot.name) and slot.name not in binding.inputs.values():
            return f"the input {slot.name}"
    for x in (*operands, *binding.kernel.attrs):
        names = op.input(binding.inputs.get(x.name, ""))
        if x.name in binding.inputs and not (names or x.optional or x.kind == "DenseTensorArray"):
            return f"no {binding.inputs[x.name]}"
        if names and not _takes(x, op.block._var_recursive(names[0]), x in operands):
            return f"such a variable as {binding.inputs[x.name]}"
    if lacking := supplied.keys() - {binding.attrs.get(x.name) for x in operands}:
        return f"a tensor as {min(lacking)}"
    for name in entry.attrs.keys() & attrs.keys() - {*binding.attrs.values(), "reduce_all"}:
        value = attrs[name]
        if not (
            value == binding.fixed[name]
            if name in binding.fixed
            else is_dispensable(op, name, value, entry.attrs[name])
        ):
            return f"{name}={value!r:.40}"
    return None


def _takes(argument: Argument, var: Variable, is_operand: bool) -> bool:
    if not is_operand:
        return _number(var) is not None
    return var._meta.is_array == ("DenseTensorArray" in argument.kind)


def _number(var: Variable) -> Any:
    """The value of a variable that holds one number, and always the same. Otherwise None."""
    writers = [op for op in var.block.program._all_ops() if var.name in op.output_arg_names]
    if len(writers) != 1 or writers[0].input_arg_names or var.shape not in ((), (1,)):
        return None
    (op,) = writers
    if op.type not in ("fill_constant", "assign_value"):
        return None
    attrs = _attrs(op, load_all()[op.type])
    return attrs["value"] if op.type == "fill_constant" else attrs["values"][0]


def _argument(
    op: Operator, binding: Binding, argument: Argument, attrs: dict[str, Any], supplied: dict[str, Names]
) -> Any:
    if slot := binding.inputs.get(argument.name):
        if argument in binding.kernel.attrs:
            return _number(op.block._var_recursive(op.input(slot)[0]))
        return (
            Names(op.input(slot), argument.kind[0] == "[" or argument.kind == "tensors")
            if op.input(slot)
            else None
        )
    ours = binding.attrs.get(argument.name)
    if argument in binding.kernel.arguments:
        if ours in supplied:
            return supplied[ours]
        if argument.is_tensor and sum(name == ours for name in binding.attrs.values()) > 1:
            return None  # An attribute holds the numbers.
    names = [ours] if ours else [argument.older_name, argument.name]
    if (value := next((attrs[name] for name in names if name in attrs), None)) is not None:
        return value
    return default_of(binding.kernel, argument)
