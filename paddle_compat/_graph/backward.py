"""Differentiation: adding grad ops to a program."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from .._core import unique_name
from .._core.checks import check_type
from .._core.collector import collector_paused
from .._core.dtype import COMPLEX, FLOAT, TO_TORCH, VarType
from .._core.errors import at_user_line
from .._ops import find_op
from .block import Block
from .dataflow import Dataflow, Value, is_derived_grad, seed_slot, values_in
from .operator import Operator, OpRole, as_list
from .passes.recompute import recompute
from .tensor_attrs import attrs_while_building
from .variable import EMPTY, GRAD, Variable, name_of


@collector_paused()
def append_backward(
    loss: Variable,
    parameter_list: Sequence[Any] | None = None,
    no_grad_set: Collection[Any] | None = None,
    callbacks: Sequence[Callable[..., Any]] | None = None,
    checkpoints: Any = None,
    distop_context: Any = None,
) -> list[tuple[Any, Variable]]:
    """Add the ops that compute `loss`'s gradients, as `<name>@GRAD`. Returns (parameter, gradient) pairs."""
    check_type(loss, "loss", Variable)
    check_type(parameter_list, "parameter_list", (list, tuple, set, type(None)))
    check_type(callbacks, "callbacks", (list, tuple, type(None)))
    if distop_context:
        raise NotImplementedError("append_backward does not support distop_context.")
    block = loss.block
    if parameter_list:
        parameters = [block._var_recursive(name) for name in _names(parameter_list, "parameter_list")]
    else:
        parameters = [p for p in block.program.global_block().all_parameters() if p.trainable]
    if loss.op is not None:
        loss.op._set_attr("op_role", OpRole.Forward | OpRole.Loss)
    backward = _Backward(block, no_grad_set, callbacks or ())
    # Paddle differentiates every result, also one that no parameter leads to. We do where that is the point.
    backward.requested = {p.name for p in parameters} or set(block.vars)
    grads = backward.run([loss], [None], None)
    pairs = [(p, grads[p.name]) for p in parameters if p.name in grads]
    for parameter, grad in pairs:
        if grad.op is not None:
            earlier = grad.op.attrs.get("op_role_var", ())
            grad.op._set_attr("op_role_var", [*earlier, parameter.name, grad.name])
    if checkpoints:
        recompute(block, checkpoints)
    return pairs


@collector_paused()
def gradients(targets: Any, inputs: Any, target_gradients: Any = None, no_grad_set: Any = None) -> list[Any]:
    """Add the ops that differentiate the sum of `targets`. An input that they don't depend on gives None."""
    targets, inputs = _variables(targets, "targets"), _variables(inputs, "inputs")
    seeds = [None] * len(targets)
    if target_gradients is not None:
        seeds = _variables(target_gradients, "target_gradients")
    if len(seeds) != len(targets):
        raise ValueError(f"There are {len(targets)} targets, but {len(seeds)} target_gradients.")
    block = targets[0].block.program.current_block()
    if any(x.block.program is not block.program for x in targets + inputs):
        raise ValueError("The targets and inputs must all be in one program.")
    grads = _Backward(block, no_grad_set, ()).run(targets, seeds, {x.name for x in inputs} or None)
    return [grads.get(x.name) for x in inputs]


def _variables(given: Any, name: str) -> list[Any]:
    check_type(given, name, (Variable, list, tuple))
    return as_list(given)


def _names(given: Iterable[Any], name: str) -> list[str]:
    for item in given:
        if not hasattr(item, "trainable"):
            check_type(item, f"Each item of {name}", (Variable, str))
    return [name_of(item) for item in given]


def _enclosing(block: Block) -> list[Block]:
    """Outermost first."""
    return [] if block.parent is None else [*_enclosing(block.parent), block.parent]


class _Backward:
    def __init__(self, block: Block, no_grad_set: Any, callbacks: Sequence[Callable[..., Any]]) -> None:
        check_type(no_grad_set, "no_grad_set", (set, list, tuple, type(None)))
        self.block, self.flow, self.callbacks = block, Dataflow(block.ops), callbacks
        self.blocked = set(_names(no_grad_set or (), "no_grad_set"))
        #: Variables that take a gradient even if their inputs take none.
        self.requested: set[str] = set()
        #: The values that take a gradient, and the number of terms in each one's.
        self.wanted: set[Value] = set()
        self.terms: Counter[Value] = Counter()
        self.partial: dict[Value, list[Variable]] = {}
        self.total: dict[Value, Variable] = {}

    def run(self, targets: list[Variable], seeds: list[Any], sources: set[str] | None) -> dict[str, Variable]:
        """Returns the gradient of each variable's earliest value that has one."""
        ends = [self.flow.latest(target.name) for target in targets]
        if sources is None:
            outer = self._computed_outside()
            self._mark_wanted(None)
        else:
            outer = self._derived_outside(sources)
            self._mark_wanted(sources | outer)
        self.terms.update(ends)
        active = []
        for op in reversed(self.flow.ops):
            if any(value in self.terms for value in values_in(self.flow.outputs[op])):
                if receivers := [value for value in self._through(op) if value in self.wanted]:
                    self.terms.update(receivers)
                    active.append(op)
        self._refuse_outer_values(outer)
        with self.block.program._backward_role_guard():
            for end, seed in zip(ends, seeds):
                self._seed(end, seed)
            for op in active:
                self._append_grad_op(op)
        histories = self.flow.history.items()
        return {
            name: self.total[v] for name, values in histories for v in reversed(values) if v in self.total
        }

    def _var(self, value: Value) -> Variable:
        return self.block._var_recursive(value.name)

    def _origin(self, op: Operator) -> Operator:
        while op in self.flow.forward:
            op = self.flow.forward[op]
        return op

    def _open_slots(self, op: Operator) -> list[str]:
        """The input slots that a gradient can flow back to."""
        origin = self._origin(op)
        entry = find_op(origin.type)
        if not entry.differentiable:
            return []
        closed = {*entry.no_grad, *entry.overwritten}
        slots = {slot.name for slot in entry.inputs} - closed
        return [slot for slot in self.flow.inputs[op] if slot in slots or slot not in origin.inputs]

    def _through(self, op: Operator) -> list[Value]:
        if op.type in ("feed", "fetch"):
            return []
        return list(values_in({slot: self.flow.inputs[op][slot] for slot in self._open_slots(op)}))

    def _mark_wanted(self, sources: set[str] | None) -> None:
        def consider(value: Value, inherits: bool, is_leaf: bool) -> None:
            var = self.block._find_var_recursive(value.name)
            if var is None or var.stop_gradient or value.name in self.blocked:
                return
            is_source = (is_leaf or var._wants_gradient) if sources is None else value.name in sources
            is_reached = inherits or is_source or value.name in self.requested
            if is_reached and TO_TORCH[var.dtype] in FLOAT | COMPLEX:
                self.wanted.add(value)

        for values in self.flow.history.values():
            var = self.block._find_var_recursive(values[0].name)
            # A sub-block's result counts among its op's inputs, but has no value before it.
            is_set = var is not None and (
                var.op is None or var.is_data or var.persistable or var.block is not self.block
            )
            if values[0].writer is None and is_set:
                consider(values[0], False, True)
        for op in self.flow.ops:
            through = self._through(op)
            inherits = any(value in self.wanted for value in through)
            for value in values_in(self.flow.outputs[op]):
                consider(value, inherits, not through)

    def _computed_outside(self) -> set[str]:
        """The temporaries that the enclosing blocks compute."""
        declared = (var for block in _enclosing(self.block) for var in block.vars.values())
        return {var.name for var in declared if var.op and not var.persistable}

    def _derived_outside(self, sources: set[str]) -> set[str]:
        """The variables that the enclosing blocks compute from the sources, with a path for a gradient."""
        derived: set[str] = set()
        for op in (op for block in _enclosing(self.block) for op in block.ops):
            reads = {name for name in op.input_arg_names if name in sources or name in derived}
            if reads and (is_derived_grad(op) or find_op(op.type).differentiable):
                results = (
                    op.block._var_recursive(n) for n in op.output_arg_names if n != EMPTY and reads - {n}
                )
                derived.update(var.name for var in results if not var.stop_gradient)
        return derived

    def _refuse_outer_values(self, outer: set[str]) -> None:
        for value in self.terms:
            var = self._var(value)
            if value.writer is None and var.block is not self.block and var.name in outer:
                message = f"A backward pass inside a sub-block can't continue outside it, to {var.name!r}."
                raise NotImplementedError(at_user_line(message))

    def _declare(self, value: Value, name: str, type: VarType) -> Variable:
        var = self._var(value)
        taken = self.block._find_var_recursive(name)
        if taken is not None and (taken.op is not None or taken.is_data):
            return self._declare(value, unique_name.generate(name), type)
        return Variable(self.block, type, name, var._shape, var.dtype, var.lod_level)

    def _total_name(self, value: Value) -> str:
        history = self.flow.history[value.name]
        is_earliest = value is next(v for v in history if v in self.terms)
        return value.name + GRAD + ("" if is_earliest else f"@{history.index(value)}")

    def _new_term(self, value: Value, sparse: bool = False) -> Variable:
        terms = self.partial.setdefault(value, [])
        name = self._total_name(value) + ("" if self.terms[value] == 1 else f"@RENAME@{len(terms)}")
        terms.append(self._declare(value, name, VarType.SELECTED_ROWS if sparse else self._var(value).type))
        return terms[-1]

    def _emit(
        self, like: Operator | None, type: str, inputs: Any, outputs: Any, attrs: Any = None
    ) -> Operator:
        op = self.block.make_op(type, inputs, outputs, attrs)
        if like is not None:
            op.attrs["op_device"], op.line = like.attrs.get("op_device", ""), like.line
        return self.block.place(op)

    def _close(self, value: Value, like: Operator | None) -> None:
        """Add up a gradient's terms once they are all there."""
        terms = self.partial[value]
        if value in self.total or len(terms) < self.terms[value]:
            return
        self.total[value] = terms[0]
        if len(terms) > 1:
            dense: list[VarType] = [term.type for term in terms if term.type is not VarType.SELECTED_ROWS]
            self.total[value] = self._declare(value, self._total_name(value), (dense or [terms[0].type])[0])
            self._emit(like, "sum", {"X": terms}, {"Out": self.total[value]})

    def _seed(self, end: Value, seed: Variable | None) -> None:
        var, term = self._var(end), self._new_term(end)
        role = {"op_role": OpRole.Backward | OpRole.Loss}
        if seed is not None:
            sizes = zip(seed.shape, var.shape)
            if seed.ndim != var.ndim or any(m != n and -1 not in (m, n) for m, n in sizes):
                raise ValueError(f"The gradient for {var.name!r} has shape {seed.shape}, not {var.shape}.")
            self._emit(end.writer, "assign", {"X": seed}, {"Out": term})
        elif var._shape is None or -1 in var.shape or var.shape[1:] or var.shape[:1] > (1,):
            self._emit(end.writer, "fill_any_like", {"X": var}, {"Out": term}, {"value": 1.0, **role})
        else:
            attrs = {"shape": list(var.shape), "value": 1.0, "dtype": var.dtype, **role}
            self._emit(end.writer, "fill_constant", {}, {"Out": term}, attrs)
        self._close(end, end.writer)

    def _append_grad_op(self, op: Operator) -> None:
        inputs: dict[str, Any] = dict(op.inputs)
        for slot, values in self.flow.outputs[op].items():
            if any(value in self.total for value in values):
                inputs[seed_slot(op, slot)] = [self.total[v] if v in self.total else EMPTY for v in values]
        entry = find_op(self._origin(op).type)
        sparse = entry.sparse_grad(**attrs_while_building(op, entry)) if entry.sparse_grad else ()
        outputs = {}
        for slot in self._open_slots(op):
            values = self.flow.inputs[op][slot]
            if any(value in self.wanted for value in values):
                outputs[slot + GRAD] = [
                    self._new_term(v, slot in sparse) if v is not None and v in self.wanted else EMPTY
                    for v in values
                ]
        attrs = {k: v for k, v in op.attrs.items() if k not in ("op_role", "op_role_var", "sub_block")}
        self._emit(op, f"{op.type}_grad", inputs, outputs, attrs).forward_id = op.id
        for value in self._through(op):
            if value in self.wanted:
                self._close(value, op)
                self._clip_error(value)
        for callback in self.callbacks:
            callback(block=self.block, context={})

    def _clip_error(self, value: Value) -> None:
        """Apply a variable's `error_clip` to its finished gradient."""
        clip = self._var(value).error_clip
        if clip is not None and value in self.total:
            grad = self.total[value]
            self._emit(grad.op, "clip", {"X": grad}, {"Out": grad}, {"min": clip.min, "max": clip.max})
