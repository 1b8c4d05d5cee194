"""The shapes and types of an op's results while a program is built: by rule, or by trial runs."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import torch

from .._core.dispatch import as_slots
from .._core.errors import OpError, at_user_line
from .._core.lod import flattened, lod_of, share_lod, with_lod
from .._core.op_table import IGNORED_ATTRS, UNKNOWN, Meta, Op
from .._core.place import Place, on_place
from .._core.state import state
from .._ops import find_op, load_all
from .operator import Operator
from .tensor_attrs import attrs_while_building, slots_for
from .variable import EMPTY

#: Set on an op that was built at a level without 0-D tensors, where it would have given one.
KEEP_ONE_AXIS = "keep_one_axis"
#: Ops that the executor runs itself.
STRUCTURAL = frozenset({"while", "conditional_block", "feed", "fetch"})


def infer_op(op: Operator) -> None:
    """Check an op that was given by type and slots, and declare its outputs' shapes and types."""
    if op.type in STRUCTURAL or (op.type.endswith("_grad") and op.type not in load_all()):
        return
    entry = find_op(op.type)
    if op.type == "write_to_array":  # Paddle's op reads the array through its output.
        op.inputs.setdefault("Array", op.output("Out"))
    check_slots(op, entry)
    # Tools read an op's defaults, and `clone(for_test=True)` looks for `is_test`.
    op.attrs = {name: value for name, value in entry.attrs.items() if value is not None} | op.attrs
    if any(op.block._var_recursive(name)._shape is None for name in op.input_arg_names):
        return
    wants_optional = any(slot.optional and op.outputs.get(slot.name) for slot in entry.outputs)
    if wants_optional and "all_outputs" in entry.attrs:
        op.attrs["all_outputs"] = True
    for slot, metas in zip(entry.outputs, output_metas(op, entry)):
        for name, meta in zip(op.outputs.get(slot.name, ()), metas if isinstance(metas, list) else [metas]):
            var = op.block._var_recursive(name) if name != EMPTY else None
            if var is not None and meta and not (var._shape is not None and (var.persistable or var.is_data)):
                var._set_meta(meta)


def check_slots(op: Operator, entry: Op) -> None:
    known = {slot.name for slot in entry.inputs} | {s.name for a in entry.attrs for s in slots_for(entry, a)}
    for slot, names in op.inputs.items():
        if names and slot not in known and slot not in entry.ignores:
            raise NotImplementedError(
                at_user_line(f"The op {op.type!r} does not support the input {slot!r}.")
            )
    for wanted in entry.inputs:
        if not (wanted.optional or wanted.many or op.inputs.get(wanted.name)):
            raise ValueError(at_user_line(f"The op {op.type!r} needs the input {wanted.name!r}."))
    # Paddle drops an attribute that its op doesn't define, and programs in the wild carry some.
    for attr in op.attrs.keys() - entry.attrs.keys() - IGNORED_ATTRS - {*entry.ignores, KEEP_ONE_AXIS}:
        warnings.warn(f"The op {op.type!r} has no attribute {attr!r}, so it has no effect.", stacklevel=2)


def output_metas(op: Operator, entry: Op) -> list[Any]:
    """A Meta, a list of them or None for each output slot."""
    inputs: list[Any] = []
    for slot in entry.inputs:
        metas = [op.block._var_recursive(name)._meta for name in op.inputs.get(slot.name, ())]
        inputs.append(metas if slot.many and (metas or not slot.optional) else next(iter(metas), None))
    attrs = attrs_while_building(op, entry)
    by_name = {slot.name: meta for slot, meta in zip(entry.inputs, inputs)}
    try:
        if all(slot.overwrites for slot in entry.outputs):
            return [by_name[slot.overwrites] for slot in entry.outputs]
        ruled = entry.infer(*inputs, **attrs) if entry.infer else None
        results = _by_trial(entry, inputs, attrs) if ruled is None else as_slots(entry, ruled)
    except (RuntimeError, ValueError, IndexError) as error:
        if isinstance(error, NotImplementedError):
            raise
        given = ", ".join(f"{n}{list(op.block._var_recursive(n).shape)}" for n in op.input_arg_names)
        raise OpError(at_user_line(f"{op.type}({given}): {error}")) from error
    needs_axis = not state.level.zero_dim or op.attrs.get(KEEP_ONE_AXIS)
    if needs_axis and any(not meta.shape for meta in _metas(results)):
        op.attrs[KEEP_ONE_AXIS] = True
        results = _mapped(lambda m: m if m.shape or m.is_array else m._replace(shape=(1,)), results)
    return results


def _metas(slots: Sequence[Any]) -> list[Meta]:
    return [m for slot in slots for m in (slot if isinstance(slot, list) else [slot]) if m is not None]


def _mapped(f: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list) or type(value) is tuple:
        return [_mapped(f, item) for item in value]
    return None if value is None else f(value)


@dataclass(unsafe_hash=True)
class _Key:
    """Lets the inputs of a trial, which hold lists, key a cache by their text."""

    text: str
    inputs: list[Any] = field(compare=False)
    attrs: dict[str, Any] = field(compare=False)


def _by_trial(entry: Op, inputs: list[Any], attrs: dict[str, Any]) -> list[Any]:
    if entry.impure:
        raise NotImplementedError(f"The op {entry.type!r} has side effects, so it needs a shape rule.")
    return _cached_trials(entry, _Key(repr((inputs, attrs)), inputs, attrs))


@lru_cache(maxsize=4096)
def _cached_trials(entry: Op, key: _Key) -> list[Any]:
    """Run the op with stand-ins for what is unknown. A size that changes with them is unknown too.

    Meta tensors cost no memory. An op that reads its inputs' values fails on them, and gets small real ones.
    """
    metas = _metas(key.inputs)
    axes = {axis for meta in metas for axis, size in enumerate(meta.shape) if size < 0}
    known = sorted({size for meta in metas for size in meta.shape if size > 0}, reverse=True)
    has_unknown_attr = "UNKNOWN" in key.text
    errors: list[Exception] = []

    def attempt(trial: _Trial) -> list[Any] | None:
        try:
            return trial.run(entry, key)
        except (RuntimeError, ValueError, IndexError, TypeError, ArithmeticError, AssertionError) as error:
            errors.append(error)
            return None

    for device, usual in (("meta", 240), ("cpu", 12)):
        for base in _first_guesses(device, axes, [usual, *known, 1], has_unknown_attr):
            if (results := attempt(base)) is not None:
                for alternatives in base.variations(has_unknown_attr):
                    if other := next(filter(None, map(attempt, alternatives)), None):
                        results = _merged(results, other)
                return results
            if device == "meta" and _needs_values(errors[-1]):
                break
        else:
            if device == "meta" and sum(map(_elements, metas)) > 2**24:
                break
    raise errors[-1] if not axes else next((e for e in errors if not _needs_values(e)), errors[-1])


def _needs_values(error: Exception) -> bool:
    return "meta" in str(error).lower()


def _elements(meta: Meta) -> int:
    return torch.Size(abs(size) for size in meta.shape).numel()


def _first_guesses(
    device: str, axes: set[int], sizes: list[int], has_unknown_attr: bool
) -> Iterator["_Trial"]:
    for size in sizes if axes else sizes[:1]:
        for number in (1, 0, 2, *sizes[1:]) if has_unknown_attr else (1,):
            yield _Trial(device, dict.fromkeys(axes, size), number)


@dataclass
class _Trial:
    """Stand-ins: a size for each unknown axis, a number for unknown attributes, and a value for real inputs."""

    device: str
    sizes: dict[int, int]
    number: int
    fill: int = 0

    def variations(self, has_unknown_attr: bool) -> Iterator[list["_Trial"]]:
        """Groups of other trials. The first of a group that runs is compared with this one."""
        doubled = {axis: 2 * size for axis, size in self.sizes.items()}
        if doubled:
            yield [replace(self, sizes=doubled)]
        if len(doubled) > 1:
            for axis, size in doubled.items():
                yield [replace(self, sizes=self.sizes | {axis: size})]
        if has_unknown_attr:
            yield [replace(self, number=n) for n in (self.number + 1, 2 * self.number, 0)]
        if self.device == "cpu":
            yield [replace(self, fill=1)]

    def _tensor(self, meta: Meta) -> Any:
        shape = [self.sizes[axis] if size < 0 else size for axis, size in enumerate(meta.shape)]
        value = torch.full(shape, self.fill, dtype=meta.dtype, device=self.device)
        if meta.lod_level and shape:
            value = with_lod(value, [range(shape[0] + 1)] * meta.lod_level)
        return [value] if meta.is_array else value

    def run(self, entry: Op, key: _Key) -> list[Any]:
        place = Place()
        place.device = torch.device(self.device)
        attrs = {
            name: _mapped(lambda x: self.number if x is UNKNOWN else x, value)
            for name, value in key.attrs.items()
        }
        with on_place(place), torch.no_grad(), torch.random.fork_rng([]), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            values = _mapped(self._tensor, key.inputs)
            outputs = as_slots(entry, entry.fn(*values, **attrs))
        if not entry.own_lod and any(map(lod_of, flattened(values))):
            share_lod(values, outputs)
        return _mapped(lambda out: Meta(tuple(out.shape), out.dtype, len(lod_of(out))), outputs)


def _merged(a: Any, b: Any) -> Any:
    if isinstance(a, list):
        return [_merged(x, y) for x, y in zip(a, b)] if len(a) == len(b) else a
    if a is None or b is None or len(a.shape) != len(b.shape):
        return a
    return a._replace(shape=tuple(m if m == n else -1 for m, n in zip(a.shape, b.shape)))
