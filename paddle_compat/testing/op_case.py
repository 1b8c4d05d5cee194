"""One op with its inputs and attributes, and the three ways to run it: a program, dygraph and a Python API."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from .._core.arrays import from_numpy, to_numpy
from .._core.lod import carry_lod
from .._core.place import Place
from .._core.signatures import ArgumentOrder, argument_order
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._executor.executor import Executor
from .._graph.backward import gradients
from .._graph.by_slots import call_by_slots
from .._graph.operator import as_list
from .._graph.program import Program, program_guard
from .._graph.scope import LoDTensor, Scope
from .._ops import find_op
from ..fluid.dygraph import guard
from .testsuite import array_of, as_lod_tensor, by_name, names_in

#: Outputs that only carry a shape to Paddle's backward op. No entry has them.
SHAPE_ONLY = frozenset({"XShape"})
#: Parameters of a Python API that keep their defaults, though each uses up one of the op's arguments.
_NOT_PASSED = frozenset({"name", "dtype", "out", "output"})
_ABSENT: Any = object()


@dataclass
class OpCase:
    type: str
    inputs: Mapping[str, Any]
    #: Variable names by output slot.
    outputs: Mapping[str, list[str]]
    attrs: Mapping[str, Any]
    place: Place
    python_api: Callable[..., Any] | None = None
    #: The slots or variables that `python_api` returns, if not all.
    python_outputs: Sequence[str] | None = None
    #: The test was written for a release before 2.5.
    old: bool = False

    def in_float32(self) -> "OpCase":
        def widened(value: Any) -> Any:
            if isinstance(value, list):
                return [(name, widened(item)) for name, item in value]
            if isinstance(value, tuple):
                return widened(value[0]), value[1]
            return value.astype(np.float32) if value.dtype == np.float16 else value

        return replace(self, inputs={slot: widened(value) for slot, value in self.inputs.items()})

    def program(self, differentiated: Collection[str] = ()) -> Program:
        program = Program()
        block = program.global_block()
        for name, value in by_name(self.inputs).items():
            array, lod_level = array_of(value), len(value[1]) if isinstance(value, tuple) else 0
            var = block.create_var(name=name, shape=array.shape, dtype=array.dtype, lod_level=lod_level)
            var.stop_gradient = name not in differentiated
        for names in self.outputs.values():
            for name in names:
                block.create_var(name=name)
        with state.changed(static=True), program_guard(program, Program()):
            block.append_op(self.type, names_in(self.inputs), self.outputs, self.attrs)
        return program

    def execute(self, program: Program, fetch: Sequence[Any], **more_feeds: Any) -> list[Any]:
        feed = {name: as_lod_tensor(value, self.place) for name, value in by_name(self.inputs).items()}
        return Executor(self.place).run(program, feed | more_feeds, fetch, scope=Scope(), return_numpy=False)

    def static_gradients(
        self, wrt: Sequence[str], of: Sequence[str], seeds: Sequence[Any] | None
    ) -> list[Any]:
        program = self.program(wrt)
        block = program.global_block()
        values = _seeds([out._t for out in self.execute(program, of)], seeds)
        fed = {f"{name}@SEED": LoDTensor(value) for name, value in zip(of, values)}
        with state.changed(static=True), program_guard(program, Program()):
            seed_vars = [
                block.create_var(name=name, shape=seed.shape(), dtype=seed._dtype(), stop_gradient=True)
                for name, seed in fed.items()
            ]
            found = gradients([block.var(name) for name in of], [block.var(name) for name in wrt], seed_vars)
        results = iter(self.execute(program, [var for var in found if var is not None], **fed))
        return self._filled(
            wrt, [None if var is None else getattr(next(results), "_t", None) for var in found]
        )

    def dygraph_outputs(self, through_api: bool) -> dict[str, LoDTensor]:
        with guard(self.place):
            results = self._call(self._tensors(), through_api)
        return {
            name: LoDTensor(x._t if isinstance(x, Tensor) else from_numpy(x)) for name, x in results.items()
        }

    def dygraph_gradients(
        self, wrt: Sequence[str], of: Sequence[str], seeds: Sequence[Any] | None, through_api: bool
    ) -> list[Any]:
        with guard(self.place):
            tensors = self._tensors()
            leaves = [tensors[name]._t.requires_grad_() for name in wrt]
            results = self._call(tensors, through_api)
            outs = [results[name]._t for name in of]
            pairs = [(out, seed) for out, seed in zip(outs, _seeds(outs, seeds)) if out.requires_grad]
            if not pairs:
                return self._filled(wrt, [None] * len(wrt))
            roots, weights = zip(*pairs)
            return self._filled(wrt, torch.autograd.grad(roots, leaves, weights, allow_unused=True))

    def _filled(self, wrt: Sequence[str], found: Sequence[Any]) -> list[Any]:
        """The gradients as arrays. Where there is none, it is zero."""
        inputs = by_name(self.inputs)
        return [np.zeros_like(array_of(inputs[n])) if g is None else to_numpy(g) for n, g in zip(wrt, found)]

    def _tensors(self) -> dict[str, Tensor]:
        values = {name: as_lod_tensor(value, self.place)._t for name, value in by_name(self.inputs).items()}
        return {name: wrap(carry_lod(value, value.detach())) for name, value in values.items()}

    def _call(self, tensors: Mapping[str, Tensor], through_api: bool) -> dict[str, Any]:
        inputs = {slot: [tensors[name] for name in names] for slot, names in names_in(self.inputs).items()}
        order = argument_order(self.type, "2.4" if self.old else "2.5", self._holds) if through_api else None
        if self.python_api and order:
            slots = self._call_api(self.python_api, inputs, order)
        else:
            slots = call_by_slots(self.type, inputs, self.attrs, self.outputs)
        named = (zip(names, as_list(slots.get(slot))) for slot, names in self.outputs.items())
        # `python_outputs` may name the variables of a list slot one by one.
        one_by_one = {name: slots[name] for names in self.outputs.values() for name in names if name in slots}
        return one_by_one | {name: result for pairs in named for name, result in pairs}

    def _holds(self, condition: str) -> bool:
        if condition == "axis":
            return self.attrs.get("axis", -1) != -1
        return condition in self.inputs or bool(self.attrs.get(condition))

    def _call_api(
        self, api: Callable[..., Any], inputs: dict[str, Any], order: ArgumentOrder
    ) -> dict[str, Any]:
        """Call a function with the op's arguments in Paddle's order. What the test omits keeps its default."""

        def slot_value(slot: str) -> Any:
            given = inputs.get(slot) or [_ABSENT]
            return given[0] if len(given) == 1 else given

        def attr_value(attr: str) -> Any:
            slots = [
                s.name for s in find_op(self.type).attr_slots.get(attr, ()) if s.name not in order.inputs
            ]
            supplier = next((slot for slot in slots if inputs.get(slot)), None)
            return slot_value(supplier) if supplier else self.attrs.get(attr, slot_value(attr))

        values = [*map(slot_value, order.inputs), *map(attr_value, order.attrs)]
        parameters = [
            p for p in inspect.signature(api).parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD
        ]
        arguments = [] if parameters else [[value for value in values if value is not _ABSENT]]
        for parameter, value in zip(parameters, values):
            value = parameter.default if value is _ABSENT or parameter.name in _NOT_PASSED else value
            if value is parameter.empty:
                raise AssertionError(
                    f"The test gives no value for python_api's parameter {parameter.name!r}."
                )
            arguments.append(value)
        results, slots = as_list(api(*arguments)), self.python_outputs or order.outputs
        if len(slots) != len(results) and len(slots) > 1:
            raise AssertionError(f"python_api gave {len(results)} results for {slots}. Set python_out_sig.")
        return dict(zip(slots, results)) if len(slots) == len(results) else {slots[0]: results}


def _seeds(outs: Sequence[torch.Tensor], given: Sequence[Any] | None) -> list[torch.Tensor]:
    """The outputs' gradients: the test's own, or those of the average of their means."""
    if given is None:
        return [torch.full_like(out, 1 / max(out.numel(), 1) / len(outs)) for out in outs]
    return [from_numpy(seed).to(out).reshape(out.shape) for out, seed in zip(outs, given)]
