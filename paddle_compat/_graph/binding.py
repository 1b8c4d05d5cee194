"""Which entry of the op table serves a kernel, and what it calls each of the kernel's arguments and results."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._core.level import Level
from .._core.op_table import IGNORED_ATTRS, Op
from .._core.signatures import Argument, Kernel
from .._ops import load_all


class Binding(NamedTuple):
    """The three mappings are from the kernel's names."""

    entry: Op
    inputs: dict[str, str]
    attrs: dict[str, str]
    outputs: dict[str, str]
    fixed: Mapping[str, Any]
    #: Arguments that the entry has no place for. They must keep their defaults.
    lacking: list[Argument]


def implied_attrs(entry: Op, level: Level) -> dict[str, Any]:
    """What a release's kernel does unasked, and the entry only with an attribute."""
    implied = {
        "truncate": level.floor_divide_truncates,
        "halves_to_even": level.round_halves_to_even,
        "correct_bias": level.lamb_corrects_bias,
        "plain_epsilon": level.adam_epsilon_is_plain,
        "exact": not level.equality_has_tolerance,
        "share_ties": level.ties_share_gradient,
        "closed": level.ties_share_gradient,
    }
    return {name: value for name, value in implied.items() if name in entry.attrs}


def entry_for(name: str, type: str) -> Op | None:
    """`type` is the kernel's op in a ProgramDesc."""
    name, table = name.removesuffix("_"), load_all()
    return next((entry for entry in table.values() if name in entry.kernels), None) or table.get(type)


def _among(ours: Iterable[str], entry: Op, argument: Argument) -> str | None:
    """Names are alike if they differ only in case and underscores."""
    ours = list(ours)
    for name in (entry.spellings.get(argument.name), argument.older_name, argument.name):
        alike = [x for x in ours if name and x.replace("_", "").lower() == name.replace("_", "").lower()]
        if alike:
            return name if name in alike else alike[0]
    return None


def bind(kernel: Kernel) -> Binding | None:
    """None if we lack the kernel."""
    if (entry := entry_for(kernel.name, kernel.type)) is None:
        return None
    slots = [slot.name for slot in entry.inputs]
    supplied = {slot.name: attr for attr, suppliers in entry.attr_slots.items() for slot in suppliers}
    found = Binding(entry, {}, {}, {}, entry.kernels.get(kernel.name.removesuffix("_"), {}), [])
    for argument in (*kernel.arguments, *kernel.attrs):
        slot, attr = _among(slots, entry, argument), _among(entry.attrs, entry, argument)
        if argument.is_tensor and (supplier := _among(supplied, entry, argument)):
            attr = supplied[supplier]
        if slot and (argument.is_tensor or not attr):
            found.inputs[argument.name] = slot
        elif attr:
            found.attrs[argument.name] = attr
        elif not _is_unused(kernel, entry, argument):
            found.lacking.append(argument)
    # If one tensor is left on each side, they are the same.
    free = [slot.name for slot in entry.inputs if not slot.optional and slot.name not in found.inputs.values()]
    left = [argument for argument in found.lacking if argument.is_tensor and not argument.optional]
    if len(free) == len(left) == 1:
        found.inputs[left[0].name] = free.pop()
        found.lacking.remove(left[0])
    outputs = [slot.name for slot in entry.outputs]
    found.outputs.update({x.name: slot for x in kernel.results if (slot := _among(outputs, entry, x))})
    if outputs and kernel.results and outputs[0] not in found.outputs.values():
        found.outputs.setdefault(kernel.results[0].name, outputs[0])
    return None if free else found


def _is_unused(kernel: Kernel, entry: Op, argument: Argument) -> bool:
    is_target = argument.name == "output" and "output" in kernel.in_place.values()
    is_ignored = _among([*entry.ignores, *IGNORED_ATTRS, "use_gpudnn"], entry, argument)
    return is_target or argument.kind.lower() == "place" or is_ignored is not None
