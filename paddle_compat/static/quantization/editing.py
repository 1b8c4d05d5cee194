"""What the passes share: adding ops to a block, and variables whose values go straight into a scope."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..._core.checks import check_type
from ..._core.dtype import VarType, numpy_dtype
from ..._core.place import as_place
from ..._core.state import state
from ..._graph.block import Block
from ..._graph.operator import Operator
from ..._graph.passes.quantization import insert_linear_pair, variable_like
from ..._graph.scope import Scope
from ..._graph.variable import Variable
from ..ir_graph import IrGraph

#: What a scale is until it has been measured.
FIRST_SCALE = 0.001


def scale_name(name: str) -> str:
    """That of the variable that holds an operand's scale. Its result's is always `name@scale`."""
    return f"{name}.scale" if state.level.quantizes_as_paddle_1 else f"{name}@scale"


def block_of(graph: IrGraph) -> Block:
    check_type(graph, "graph", IrGraph)
    graph.resolve_hazard()
    return graph.graph.block


def insert(
    before: Operator | None, like: Operator, type: str, inputs: Any, outputs: Any, **attrs: Any
) -> None:
    """Add an op with the role and device of another."""
    labels = {label: like.attrs[label] for label in ("op_device", "op_role") if label in like.attrs}
    like.block.place(like.block.make_op(type, inputs, outputs, labels | attrs), before)


def free_stem(block: Block, name: str, suffix: str) -> str:
    """`name`, unless that with the suffix is taken, as when a variable is quantized again after a new write."""
    stem, count = name, 0
    while block._find_var_recursive(stem + suffix) is not None:
        stem, count = f"{name}.{count + 1}", count + 1
    return stem


def drop_unused(block: Block, names: Iterable[str]) -> None:
    ops = (op for op in block.program._all_ops() if not op.sub_block)
    used = {name for op in ops for name in op.input_arg_names + op.output_arg_names}
    for name in set(names) - used:
        if (var := block._find_var_recursive(name)) is not None:
            var.block._remove_var(name)


class ScopePass:
    def __init__(self, scope: Scope | None, place: Any) -> None:
        if scope is None or place is None:
            raise AssertionError(f"{type(self).__name__} needs a scope and a place.")
        self._scope, self._place = scope, as_place(place)

    def _store(self, block: Block, name: str, value: np.ndarray, dtype: Any = None) -> Variable:
        (self._scope.find_var(name) or self._scope.var(name)).get_tensor().set(value, self._place)
        return self._declare(block, name, value.shape, dtype or value.dtype)

    def _declare(self, block: Block, name: str, shape: Any, dtype: Any) -> Variable:
        fields = {"name": name, "shape": shape, "dtype": dtype, "persistable": True, "stop_gradient": True}
        return block.program.global_block().create_var(**fields)

    def _kept(self, block: Block, name: str, dtype: VarType, first: float, size: int = 1) -> Variable:
        """A measured figure. The graphs for training and for testing share it through the scope."""
        if getattr(self._scope.load(name), "shape", None) == (size,):
            return self._declare(block, name, [size], dtype)
        return self._store(block, name, np.full(size, first, numpy_dtype(dtype)), dtype)

    def _scale(
        self, block: Block, name: str, var: Variable, first: float, given: Mapping[str, Any] | None
    ) -> Variable:
        if given and var.name in given:
            return self._store(block, name, np.array(given[var.name], numpy_dtype(var.dtype)).reshape(-1))
        return self._kept(block, name, var.dtype, first)

    def _sums(
        self, block: Block, stem: str, dtype: VarType
    ) -> tuple[dict[str, Variable], dict[str, Variable]]:
        """The numerator and denominator of a moving average, as input slots and as output slots."""
        sums = {
            part: self._store(block, f"{stem}@{part.lower()}", np.ones(1, numpy_dtype(dtype)), dtype)
            for part in ("Accum", "State")
        }
        return {f"In{k}": var for k, var in sums.items()}, {f"Out{k}": var for k, var in sums.items()}

    def _linear_pair(self, op: Operator, var: Variable, stem: str, scale: Variable, **attrs: Any) -> Variable:
        zeros = self._store(op.block, f"{stem}.quantized@zero_point", np.zeros(scale.shape, "int32"))
        sums = {} if attrs["is_test"] else self._sums(op.block, stem, var.dtype)[0]
        return insert_linear_pair(op, var, stem, {"Scale": scale, "ZeroPoint": zeros, **sums}, **attrs)

    def _averaged(
        self, op: Operator, type: str, var: Variable, name: str, scale: Variable, **attrs: Any
    ) -> Variable:
        """A fake-quantize op whose scale is a moving average."""
        out = variable_like(var, name, op.block)
        sums, moved = ({}, {}) if attrs["is_test"] else self._sums(op.block, name, var.dtype)
        inputs, outputs = {"X": var, "InScale": scale, **sums}, {"Out": out, "OutScale": scale, **moved}
        insert(op, op, type, inputs, outputs, **attrs)
        return out
