"""Turning a list of ops into one Python function.

The source holds only generated identifiers. Names and attributes reach it as objects, never as text.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn

import torch

from .._core.dispatch import as_slots, plain, with_one_axis
from .._core.dtype import COMPLEX, TO_TORCH, VarType
from .._core.lod import carry_lod, share_lod
from .._core.op_table import Op
from .._core.ranks import ring_ranks
from .._core.state import state
from .._ops import find_op
from .._ops.collective import start_sum
from .._ops.updates.operands import read_together, with_number
from .block import Block
from .collector import collector_paused
from .dataflow import SUMS, Dataflow, SlotValues, Value, is_derived_grad, seed_slot, values_in
from .function import Compiled, Line
from .merged_updates import with_merged_updates
from .operator import Operator
from .shapes import KEEP_ONE_AXIS
from .step_numbers import number_slots, numbers_from, with_rates_first
from .stretches import with_compiled_stretches
from .tape import Position, detached, each_tensor, replaying, taping
from .tensor_attrs import supplied_attrs
from .variable import GRAD

#: How many sums for other ranks may be under way. Each holds its message until it is waited for.
_SENDS_IN_FLIGHT = 2


@collector_paused()
def compile_ops(
    block: Block,
    ops: Sequence[Operator],
    feeds: Sequence[str],
    fetches: Sequence[str],
    *,
    lod: bool = False,
    connected: bool = False,
    is_body: bool = False,
    pause_before: Collection[Operator] = (),
    may_compile: bool = True,
) -> Compiled:
    """A function `(feed values, storage) -> fetched values`. `storage` has `load`, `find` and `store`.

    Args:
        lod: Some values may have LoD, so results must inherit it.
        connected: The caller's autograd graph runs through the whole function.
        is_body: The ops are a sub-block, whose enclosing block loads and stores the outer variables.
        pause_before: Makes it a generator, which yields before each of these ops.
        may_compile: Under the compile switch, the ops go through `torch.compile`.
    """
    ops = [op for op in _with_elided(ops, fetches) if op.type not in ("feed", "fetch")]
    if not state.observers:
        ops = with_merged_updates(with_rates_first(ops), pause_before)
    compiles = may_compile and state.compiles and not (lod or state.observers)
    return _Writer(block, Dataflow(ops), lod, connected, is_body, compiles).write(
        feeds, fetches, pause_before
    )


def _with_elided(ops: Sequence[Operator], fetches: Sequence[str]) -> list[Operator]:
    """Bring back the ops that a pass folded away, where something still wants their results."""
    wanted, kept = set(fetches), []
    for op in reversed(ops):
        for candidate in (op, *reversed(op.elided)):
            if candidate is op or wanted.intersection(candidate.output_arg_names):
                kept.append(candidate)
                wanted.update(candidate.input_arg_names)
    return kept[::-1]


class _Body:
    """What the entry of `while` or `conditional_block` gets as its `sub_block`."""

    def __init__(self, op: Operator, compiled: Compiled, names: list[str]) -> None:
        self._compiled = compiled
        #: Where the op's outputs, and its condition, stand among the values that the body takes and returns.
        self.outputs = [names.index(name) for name in op.output("Out")]
        self.condition = next((names.index(name) for name in op.input("Condition")), None)

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        return self._compiled(values, _NoStorage)


class _NoStorage:
    @staticmethod
    def load(name: str) -> NoReturn:
        raise RuntimeError(f"The variable {name!r} is read in a sub-block before anything has written it.")

    @staticmethod
    def find(name: str) -> None:
        return None


def _copied(value: Any) -> Any:
    return each_tensor(lambda x: carry_lod(x, x.clone()), value)


def _unversioned(value: Any) -> Any:
    """An alias whose writes no tape notices: Paddle allows a backward pass after a weight's update."""
    if isinstance(value, torch.Tensor):
        return carry_lod(value, value.data)
    return each_tensor(_unversioned, value)


def _positions(slots: SlotValues) -> Iterator[tuple[Position, Value]]:
    return (((slot, i), v) for slot, values in slots.items() for i, v in enumerate(values) if v is not None)


class _Writer:
    def __init__(
        self, block: Block, flow: Dataflow, lod: bool, connected: bool, is_body: bool, compiles: bool
    ) -> None:
        self.compiles = compiles
        self.block, self.flow, self.lod, self.connected, self.is_body = block, flow, lod, connected, is_body
        self.lines: list[Line] = []
        self.constants: dict[str, Any] = {
            "plain": plain,
            "copied": _copied,
            "with_number": with_number,
            "unversioned": _unversioned,
            "detached": partial(each_tensor, detached),
        }
        #: The local variable for each Value, for each op's tape, and for each shape that a gradient keeps.
        self.locals: dict[Any, str] = {}
        #: Values that belong to the scope alone, so an op may change them in place.
        self.owned: set[Value] = set()
        #: Sums that have been started and not waited for, and the one that each value comes from.
        self.started: list[Operator] = []
        self.arriving: dict[Value, Operator] = {}
        #: The source that gives the number of each value that has been read as one.
        self.numbers: dict[Value | None, str] = {}
        self.op: Operator | None = None
        self.hand_written: dict[Operator, bool] = {}
        self.wanted = self._differentiated_inputs()

    def write(self, feeds: Sequence[str], fetches: Sequence[str], pauses: Collection[Operator]) -> Compiled:
        for i, name in enumerate(feeds):
            value = self.flow.history.setdefault(name, [Value(name)])[0]
            if value.writer is None:
                self._line(f"{self._define(value)} = feeds[{i}]")
                if self.is_body and self._is_persistable(value):
                    self.owned.add(value)
        self.fetched = {self.flow.latest(name) for name in fetches}
        for op in self.flow.ops:
            self.op = op
            if op in pauses:
                self._line("yield")
            (self._grad_op if is_derived_grad(op) else self._start if self._overlaps(op) else self._op)(op)
            self._after(op)
        self.op = None
        for op in list(self.started):
            self._wait(op)
        results = [self._read(self.flow.latest(name)) for name in fetches]
        self._line(f"return [{', '.join(results)}]")
        if self.compiles:
            grads_of = {op: self.flow.grads.get(op, ()) for op in self.wanted}
            tapes = {op: [g for g in grads if not self._is_hand_written(g)] for op, grads in grads_of.items()}
            return Compiled(with_compiled_stretches(self.lines, self.constants, tapes), self.constants)
        return Compiled(self.lines, self.constants)

    def _line(self, text: str) -> None:
        self.lines.append((text, self.op))

    def _constant(self, value: Any) -> str:
        name = f"k{len(self.constants)}"
        self.constants[name] = value
        return name

    def _define(self, key: Any) -> str:
        return "_" if key is None else self.locals.setdefault(key, f"v{len(self.locals)}")

    def _read(self, value: Value | None, may_be_unset: bool = False) -> str:
        if value is None:
            return "None"
        if value in self.arriving:
            self._wait(self.arriving[value])
        if value not in self.locals:
            if value.writer is not None:  # An output that the entry doesn't have, such as XShape.
                return "None"
            var = self.block._find_var_recursive(value.name)
            is_array = var is not None and var.type is VarType.LOD_TENSOR_ARRAY  # It starts empty.
            fetch = f"storage.{'find' if may_be_unset or is_array else 'load'}({self._constant(value.name)})"
            fetch += " or []" * is_array
            self._line(f"{self._define(value)} = {fetch}")
            if self._is_persistable(value):
                self.owned.add(value)
        return self.locals[value]

    def _is_persistable(self, value: Value) -> bool:
        var = self.block._find_var_recursive(value.name)
        return var is not None and var.persistable

    def _differentiated_inputs(self) -> dict[Operator, set[Position]]:
        """For each op that needs a tape, the inputs that some grad op, of any order, differentiates."""
        wanted: dict[Operator, set[Position]] = {}
        for op in reversed(self.flow.ops):
            if op in self.flow.forward and not self._is_hand_written(op):
                asked = {(slot.removesuffix(GRAD), i) for (slot, i), _ in _positions(self.flow.outputs[op])}
                wanted.setdefault(self.flow.forward[op], set()).update(asked, wanted.get(op, ()))
        return wanted

    def _is_hand_written(self, grad: Operator) -> bool:
        if grad not in self.hand_written:
            self.hand_written[grad] = self._has_own_gradient(grad)
        return self.hand_written[grad]

    def _has_own_gradient(self, grad: Operator) -> bool:
        forward = self.flow.forward[grad]
        if forward in self.flow.forward or grad in self.flow.grads or forward.attrs.get(KEEP_ONE_AXIS):
            return False
        entry = find_op(forward.type)
        if entry.gradient is None or any(supplied_attrs(forward, entry)):
            return False
        seeds = {seed_slot(forward, slot) for slot in forward.outputs}.intersection(grad.inputs)
        if not seeds <= set(entry.gradient.takes) or (
            entry.gradient.when and not entry.gradient.when(**forward.attrs)
        ):
            return False
        found = [self.block._find_var_recursive(value.name) for value in values_in(self.flow.inputs[grad])]
        dense = (
            v is not None and v.type is VarType.LOD_TENSOR and TO_TORCH[v.dtype] not in COMPLEX for v in found
        )
        return all(dense) and all(t in grad.inputs for t in entry.gradient.takes if t.endswith(GRAD))

    def _overlaps(self, op: Operator) -> bool:
        """Whether the op sums dense gradients, so that the backward pass can go on meanwhile."""
        if op.type not in SUMS or not op._is_backward_op() or op in self.wanted:
            return False
        var = self.block._var_recursive(op.inputs["X"][0])
        is_plain = var.type is VarType.LOD_TENSOR and not (var.lod_level or self.connected or state.observers)
        return is_plain and self._are_temporaries(op) and len(ring_ranks(op.attrs.get("ring_id", 0))) > 1

    def _are_temporaries(self, op: Operator) -> bool:
        return not any(map(self._is_persistable, values_in(self.flow.outputs[op])))

    def _start(self, op: Operator) -> None:
        """Begin a sum. The first op that reads its result waits for it."""
        x: Any = self.flow.inputs[op]["X"][0]
        result = next(values_in(self.flow.outputs[op]), None)
        if result is None:
            sends = [other for other in self.started if not other.output_arg_names]
            for other in sends[: 1 - _SENDS_IN_FLIGHT]:
                self._wait(other)
        start = partial(
            start_sum,
            ring_id=op.attrs.get("ring_id", 0),
            root_id=op.attrs.get("root_id", 0) if op.type == "c_reduce_sum" else None,
            in_place=x.writer is not None and x.writer.type == "pack_bucket" and x.readers == [op],
        )
        source = self._read(x)
        self._line(
            f"{self._define(result or (op, 'sent'))}, {self._define(op)} = {self._constant(start)}({source})"
        )
        self.started.append(op)
        self.arriving |= {result: op} if result else {}

    def _wait(self, op: Operator) -> None:
        if op in self.started:
            self.started.remove(op)
            self.lines.append((f"{self.locals[op]}.wait()", op))

    def _op(self, op: Operator) -> None:
        entry = find_op(op.type)
        inputs, outputs = self.flow.inputs[op], self.flow.outputs[op]
        if op.type == "unpack_bucket" and (bucket := inputs["Bucket"][0]) in self.arriving:
            if len(bucket.readers) == 1 and self._are_temporaries(op):
                self.arriving |= dict.fromkeys(values_in(outputs), self.arriving.pop(bucket))
        if any(value not in self.numbers for slot in number_slots(op) for value in inputs[slot] if value):
            self._read_numbers(op)
        arguments = [self._argument(op, entry, slot.name, slot.many, slot.optional) for slot in entry.inputs]
        for attr, slot in supplied_attrs(op, entry):
            if slot.name in number_slots(op):
                arguments.append(f"{attr}={self.numbers[inputs[slot.name][0]]}")
                continue
            given = [self._read(value) for value in inputs[slot.name]]
            source = f"[{', '.join(given)}]" if slot.many else given[0]
            arguments.append(f"{attr}=plain({source}, {self._constant(entry.attrs[attr])})")
        targets = [self._target(outputs.get(slot.name, []), slot.many) for slot in entry.outputs]
        fn: Callable[..., Any] = partial(entry.fn, **attrs) if (attrs := self._attrs(op, entry)) else entry.fn
        is_taped = op in self.wanted
        if is_taped or self.lod or state.observers or op.attrs.get(KEEP_ONE_AXIS) or not targets:
            fn = _by_slots(entry, fn, bool(op.attrs.get(KEEP_ONE_AXIS)), self.lod and not entry.own_lod)
            left = f"[{', '.join(targets)}]"
        else:
            left = targets[0] if len(targets) == 1 else f"[{', '.join(targets)}]"
        if is_taped:
            slots = [[(slot.name, slot.many) for slot in side] for side in (entry.inputs, entry.outputs)]
            fn = taping(fn, slots[0], slots[1], self.wanted[op], self.connected)
            left += f", {self._define(op)}"
        self._line(f"{left} = {self._constant(fn)}({', '.join(arguments)})")
        self._keep_shapes(op, entry)

    def _read_numbers(self, op: Operator) -> None:
        values = [value for value in dict.fromkeys(numbers_from(self.flow, op)) if value not in self.numbers]
        sources, found = ", ".join(map(self._read, values)), self._define((op, "numbers"))
        self._line(f"{found} = {self._constant(read_together)}([{sources}])")
        self.numbers |= {value: f"{found}[{i}]" for i, value in enumerate(values)}

    def _attrs(self, op: Operator, entry: Op) -> dict[str, Any]:
        attrs = {name: op.attrs[name] for name in entry.attrs if name in op.attrs}
        if "all_outputs" in entry.attrs and any(s.optional and op.outputs.get(s.name) for s in entry.outputs):
            attrs["all_outputs"] = True
        if op.sub_block is not None:
            names = op.input(entry.inputs[0].name)
            connected = self.connected or op in self.wanted
            options = {"lod": self.lod, "connected": connected, "is_body": True}
            options["may_compile"] = self.compiles and op not in self.wanted  # A tape may be replayed twice.
            body = compile_ops(op.sub_block, op.sub_block.ops, names, names, **options)  # type: ignore[arg-type]
            attrs["sub_block"] = _Body(op, body, names)
        return attrs

    def _argument(self, op: Operator, entry: Op, slot: str, many: bool, optional: bool) -> str:
        values = self.flow.inputs[op].get(slot, [])
        written = set(op.output_arg_names)
        # A sub-block's result has no value before the sub-block runs.
        items = [
            self._read(v, v is not None and v.name in written and op.sub_block is not None) for v in values
        ]
        if slot in entry.overwritten:
            results = next(
                self.flow.outputs[op].get(s.name, []) for s in entry.outputs if s.overwrites == slot
            )
            for i, value in enumerate(values):
                result = results[i] if i < len(results) else None
                if value in self.owned and (result is None or result.name == value.name):
                    items[i] = f"unversioned({items[i]})"
                    self.owned.add(result or value)
                else:
                    items[i] = f"copied({items[i]})"
        if slot in number_slots(op):
            items = [f"with_number({x}, {self.numbers[v]})" if v else x for x, v in zip(items, values)]
        if many and (items or not optional):
            return f"[{', '.join(items)}]"
        return items[0] if items else "None"

    def _target(self, values: list[Value | None], many: bool) -> str:
        names = [self._define(value) for value in values]
        return "_" if not names else f"[{', '.join(names)}]" if many else names[0]

    def _keep_shapes(self, op: Operator, entry: Op) -> None:
        """Save the shapes that a hand-written gradient takes, so that the tensors needn't be kept."""
        if entry.gradient and any(map(self._is_hand_written, self.flow.grads.get(op, ()))):
            for take in entry.gradient.takes:
                if take.endswith(".shape"):
                    source = self._taken(op, None, take.removesuffix(".shape"))
                    self._line(
                        f"{self._define((op, take))} = {source if source == 'None' else source + '.shape'}"
                    )

    def _taken(self, forward: Operator, grad: Operator | None, take: str) -> str:
        if take.endswith(".shape"):
            return self.locals.get((forward, take)) or f"{self._taken(forward, grad, take[:-6])}.shape"
        slots = self.flow.outputs[forward] | self.flow.inputs[grad or forward]
        entry = find_op(forward.type.removesuffix("_grad"))
        many = any(s.many and s.name == take.removesuffix(GRAD) for s in entry.inputs + entry.outputs)
        items = [self._read(value) for value in slots.get(take, [])]
        return f"[{', '.join(items)}]" if many else items[0] if items else "None"

    def _grad_op(self, op: Operator) -> None:
        forward, outputs = self.flow.forward.get(op, op), self.flow.outputs[op]
        if forward is op or self._is_hand_written(op):
            entry = find_op(op.type.removesuffix("_grad"))
            assert entry.gradient is not None
            needs = tuple(bool(outputs.get(slot.name + GRAD)) for slot in entry.inputs)
            fn = partial(entry.gradient.fn, needs, **self._attrs(forward, entry))
            arguments = [self._taken(forward, op, take) for take in entry.gradient.takes]
            targets = [self._target(outputs.get(slot.name + GRAD, []), slot.many) for slot in entry.inputs]
            self._line(f"[{', '.join(targets)}] = {self._constant(fn)}({', '.join(arguments)})")
            return
        seeds, arguments = {}, [self.locals[forward]]
        for slot in forward.outputs:
            for i, value in enumerate(self.flow.inputs[op].get(seed_slot(forward, slot), ())):
                if value is not None:
                    seeds[seed_slot(forward, slot), i] = (slot, i)
                    arguments.append(self._read(value))
        asked = {(slot, i): (slot.removesuffix(GRAD), i) for (slot, i), _ in _positions(outputs)}
        replay = self._constant(replaying(seeds, asked, self.wanted.get(op), self.connected))
        results = ", ".join(self._define(value) for value in values_in(outputs))
        self._line(
            f"[{results}], {self._define(op if op in self.wanted else None)} = {replay}({', '.join(arguments)})"
        )

    def _after(self, op: Operator) -> None:
        """Cut gradients, and save persistable results."""
        views_scope = not is_derived_grad(op) and find_op(op.type).view
        views_scope = views_scope and any(value in self.owned for value in values_in(self.flow.inputs[op]))
        for value in values_in(self.flow.outputs[op]):
            var, local = self.block._find_var_recursive(value.name), self.locals.get(value)
            if var is None or local is None or value in self.owned:
                continue
            if self.connected and var.stop_gradient:
                self._line(f"{local} = detached({local})")
            if var.persistable and not self.is_body:
                fresh = not op.inputs  # Otherwise it may share memory with a value that is still in use.
                call = f"storage.store({self._constant(value.name)}, {local}, {fresh})"
                self._line(call if self.connected else f"{local} = {call}")
                if not self.connected:
                    self.owned.add(value)
            elif views_scope and value in self.fetched:
                self._line(f"{local} = copied({local})")


def _by_slots(entry: Op, fn: Callable[..., Any], keep_one_axis: bool, lod: bool) -> Callable[..., list[Any]]:
    """`fn`, giving one item for each output slot, and with what the dispatch point does in dygraph."""
    observers = state.observers

    def run(*values: Any, **attrs: Any) -> list[Any]:
        outputs = as_slots(entry, fn(*values, **attrs))
        if keep_one_axis:
            outputs = with_one_axis(outputs)
        if lod:
            share_lod(values, outputs)
        for observer in observers:
            observer(entry, values, outputs)
        return outputs

    return run
