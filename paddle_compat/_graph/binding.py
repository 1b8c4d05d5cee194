"""Which entry of the op table serves a kernel, and what it calls each of the kernel's arguments and results."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._core.dtype import as_dtype
from .._core.level import Level
from .._core.op_table import IGNORED_ATTRS, Op, Slot
from .._core.signatures import REQUIRED, Argument, Kernel, kernels_near, row
from .._core.tensor import Tensor
from .._ops import load_all

#: Going backwards, the op table takes an end of -1 to mean "through the first element". This is the last.
_LAST = 2**31 - 1


class Binding(NamedTuple):
    """The three mappings are from the kernel's names."""

    kernel: Kernel
    entry: Op
    inputs: dict[str, str]
    attrs: dict[str, str]
    outputs: dict[str, str]
    fixed: Mapping[str, Any]
    #: Arguments that the entry has no place for. They must keep their defaults.
    lacking: list[Argument]

    def unsupported(self, given: Mapping[str, Any]) -> list[str]:
        return [x.name for x in self.lacking if not _is_default(self.kernel, x, given.get(x.name))]

    def arguments(self, given: Mapping[str, Any], level: Level) -> tuple[dict[str, Any], dict[str, Any]]:
        """The entry's inputs and attributes, from the kernel's arguments. None stands for one that is absent."""
        inputs = {slot: given[name] for name, slot in self.inputs.items() if given.get(name) is not None}
        # A tensor that supplies an attribute comes first, and so wins.
        attrs = {
            ours: given[name] for name, ours in reversed(self.attrs.items()) if given.get(name) is not None
        }
        steps, ends = attrs.get("strides", attrs.get("steps")), attrs.get("ends")
        if isinstance(steps, list) and isinstance(ends, list) and not level.minus_one_ends_reverse_slice:
            attrs["ends"] = [_LAST if _ends_backwards(*pair) else pair[0] for pair in zip(ends, steps)]
        return inputs, implied_for(self.entry, level) | dict(self.fixed) | attrs


def _ends_backwards(end: Any, step: Any) -> bool:
    return not isinstance(end, Tensor) and not isinstance(step, Tensor) and end == -1 and step < 0


def _is_default(kernel: Kernel, argument: Argument, value: Any) -> bool:
    if value is None or argument.is_tensor:
        return value is None
    return np.array_equal(value, default_of(kernel, argument))


def default_of(kernel: Kernel, argument: Argument) -> Any:
    """None if there is none. PIR states no defaults, so those of the kernel's function or its op serve."""
    calls = kernels_near(kernel.name, "call", "3.3")[:1]
    alike = [argument, *(x for call in calls for x in call.arguments if x.name == argument.name)]
    default = next((x.default for x in alike if x.default is not REQUIRED), REQUIRED)
    if default is REQUIRED:
        attrs = (row(kernel.type, "op", "3.3") or [{}] * 4)[3]
        return (attrs.get(argument.older_name) or attrs.get(f"{argument.older_name}?") or [None])[-1]
    return as_dtype(default) if default and argument.kind in ("dtype", "DataType") else default


def implied_attrs(level: Level) -> dict[str, bool]:
    """What a release's kernels do unasked, and our entries only with these attributes."""
    return {
        "truncate": level.floor_divide_truncates,
        "halves_to_even": level.round_halves_to_even,
        "correct_bias": level.lamb_corrects_bias,
        "plain_epsilon": level.adam_epsilon_is_plain,
        "exact": not level.equality_has_tolerance,
        "share_ties": level.ties_share_gradient,
        "closed": level.ties_share_gradient,
    }


def implied_for(entry: Op, level: Level) -> dict[str, bool]:
    return {name: value for name, value in implied_attrs(level).items() if name in entry.attrs}


def own_kernel(entry: Op) -> Kernel:
    """For an op that Paddle's tables lack, such as a user's: its inputs and then its attributes, in their order."""

    def tensors(slots: Iterable[Slot]) -> tuple[Argument, ...]:
        return tuple(Argument(s.name, s.name, "tensor" + "s" * s.many, s.optional) for s in slots)

    attrs = tuple(Argument(name, name, "plain", False, default) for name, default in entry.attrs.items())
    return Kernel(entry.type, entry.type, tensors(entry.inputs), attrs, tensors(entry.outputs), {}, False)


def bind(kernel: Kernel) -> Binding | None:
    """None if we lack the kernel."""
    name, table = kernel.name.removesuffix("_"), load_all()
    entries = [entry for entry in table.values() if name in entry.kernels]
    entries += [table[kernel.type]] if kernel.type in table else []
    return next(filter(None, (bind_to(kernel, entry) for entry in entries)), None)


def bind_to(kernel: Kernel, entry: Op) -> Binding | None:
    """None if a tensor that one side needs has no place on the other."""
    if entry.view and not entry.differentiable:  # It shares its input's memory, and changes nothing.
        kernel = kernel._replace(in_place={})
    slots = [slot.name for slot in entry.inputs]
    supplied = {slot.name: attr for attr, suppliers in entry.attr_slots.items() for slot in suppliers}
    found = Binding(kernel, entry, {}, {}, {}, entry.kernels.get(kernel.name.removesuffix("_"), {}), [])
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
    free = [
        slot.name for slot in entry.inputs if not slot.optional and slot.name not in found.inputs.values()
    ]
    left = [argument for argument in found.lacking if argument.is_tensor and not argument.optional]
    if len(free) == len(left) == 1:  # They can only be the same.
        found.inputs[left[0].name] = free.pop()
        found.lacking.remove(left.pop())
    outputs = [slot.name for slot in entry.outputs]
    found.outputs.update({x.name: slot for x in kernel.results if (slot := _among(outputs, entry, x))})
    if outputs and kernel.results and outputs[0] not in found.outputs.values():
        found.outputs.setdefault(kernel.results[0].name, outputs[0])
    return None if free or left else found


def _among(ours: Iterable[str], entry: Op, argument: Argument) -> str | None:
    """Names are alike if they differ only in case and underscores."""
    ours = list(ours)
    for name in (entry.spellings.get(argument.name), argument.older_name, argument.name):
        alike = [x for x in ours if name and x.replace("_", "").lower() == name.replace("_", "").lower()]
        if alike:
            return name if name in alike else alike[0]
    return None


def _is_unused(kernel: Kernel, entry: Op, argument: Argument) -> bool:
    is_target = argument.name == "output" and "output" in kernel.in_place.values()
    is_ignored = _among([*entry.ignores, *IGNORED_ATTRS, "use_gpudnn"], entry, argument)
    return is_target or argument.kind.lower() == "place" or is_ignored is not None
