"""Loops and branches that treat each sample of a batch by itself."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ... import tensor
from ..._core import unique_name
from ..._core.checks import check_type
from ..._core.dtype import as_dtype
from ..._core.tensor import Tensor
from ..._graph.program import block_guard, default_main_program
from ..._graph.storage import write_to
from ..._graph.sub_blocks import conditional_block
from ..._graph.variable import Variable
from ..._ops import ops
from ...static.nn.stepping import Stepper

__all__ = [
    "DynamicRNN",
    "IfElse",
    "array_to_lod_tensor",
    "lod_rank_table",
    "lod_tensor_to_array",
    "max_sequence_len",
    "merge_lod_tensor",
    "reorder_lod_tensor_by_rank",
    "shrink_memory",
    "split_lod_tensor",
]


def lod_rank_table(x: Tensor, level: int = 0) -> Tensor:
    """The sequences of one LoD level, longest first."""
    return ops.lod_rank_table(x, level=level)


def max_sequence_len(rank_table: Tensor) -> Tensor:
    return ops.max_sequence_len(rank_table)


def lod_tensor_to_array(x: Tensor, table: Tensor) -> Tensor:
    return ops.lod_tensor_to_array(x, table)


def array_to_lod_tensor(x: Tensor, table: Tensor) -> Tensor:
    return ops.array_to_lod_tensor(x, table)


def shrink_memory(x: Tensor, i: Tensor, table: Tensor) -> Tensor:
    return ops.shrink_rnn_memory(x, i, table)


def reorder_lod_tensor_by_rank(x: Tensor, rank_table: Tensor) -> Tensor:
    return ops.reorder_lod_tensor_by_rank(x, rank_table)


def split_lod_tensor(input: Tensor, mask: Tensor, level: int = 0) -> tuple[Tensor, Tensor]:
    check_type(level, "level", int)
    return ops.split_lod_tensor(input, mask, level=level)


def merge_lod_tensor(in_true: Tensor, in_false: Tensor, x: Tensor, mask: Tensor, level: int = 0) -> Tensor:
    return ops.merge_lod_tensor(x, mask, in_true, in_false, level=level)


class DynamicRNN(Stepper):
    """Steps through LoD sequences together. The batch is sorted longest first, and shrinks as they end."""

    lod_rank_table: Tensor | None = None
    block = Stepper._steps

    @property
    def step_idx(self) -> Tensor:
        return self._step

    def _table(self, method: str) -> Tensor:
        if self.lod_rank_table is None:
            raise ValueError(f"{method} must follow a step_input.")
        return self.lod_rank_table

    def _running(self, x: Tensor) -> Tensor:
        return shrink_memory(x, self._step, self._table("memory"))

    def step_input(self, x: Tensor, level: int = 0) -> Tensor:
        self._check_open("step_input", x)
        with self._outside():
            if self.lod_rank_table is None:
                self.lod_rank_table = lod_rank_table(x, level)
                self._length = max_sequence_len(self.lod_rank_table)
            steps = lod_tensor_to_array(x, self.lod_rank_table)
        return tensor.array_read(steps, self._step)

    def static_input(self, x: Tensor) -> Tensor:
        """One sample for each sequence, the same at every step."""
        self._check_open("static_input", x)
        if self.lod_rank_table is None:
            raise RuntimeError("static_input must follow a step_input.")
        with self._outside():
            ranked = reorder_lod_tensor_by_rank(x, self.lod_rank_table)
        return self._running(ranked)

    def memory(
        self,
        init: Tensor | None = None,
        shape: Sequence[int] | None = None,
        value: float = 0.0,
        need_reorder: bool = False,
        dtype: Any = "float32",
    ) -> Tensor:
        """A value for each sequence. `need_reorder` says that `init` is in the batch's order, not yet sorted."""
        self._check_open("memory", *([] if init is None else [init]))
        check_type(shape, "shape", (list, tuple, type(None)))
        table = self._table("memory")
        with self._outside():
            if init is None:
                check_type(shape, "shape", (list, tuple))
                sizes = [-1, *(shape or ())]
                init = ops.fill_constant_batch_size_like(
                    table, shape=sizes, value=value, dtype=as_dtype(dtype)
                )
            elif need_reorder:
                init = reorder_lod_tensor_by_rank(init, table)
        return self._remember(init, self._running)

    def update_memory(self, ex_mem: Tensor, new_mem: Tensor) -> None:
        super().update_memory(ex_mem, new_mem)

    def _collected(self, array: Tensor) -> Tensor:
        return array_to_lod_tensor(array, self._table("output"))


class IfElse:
    """Sends each sample through the true block or the false one, by its row of `cond`, and merges the outputs."""

    def __init__(self, cond: Tensor, name: str | None = None) -> None:
        check_type(cond, "cond", Tensor)
        check_type(name, "name", (str, type(None)))
        self.cond, self._parent = cond, default_main_program().current_block()
        self._side: bool | None = None
        self._outputs: dict[bool, list[Tensor]] = {True: [], False: []}

    def true_block(self) -> AbstractContextManager[None]:
        return self._block(True)

    def false_block(self) -> AbstractContextManager[None]:
        return self._block(False)

    @contextmanager
    def _block(self, side: bool) -> Iterator[None]:
        if self._side is not None:
            raise ValueError("An IfElse's blocks can't be nested in each other.")
        with conditional_block([tensor.any(self.cond if side else ops.logical_not(self.cond))]):
            self._side = side
            yield
            self._side = None
        if not self._outputs[side]:
            raise ValueError("Each block of an IfElse must call output.")

    def _open_side(self, method: str) -> bool:
        if self._side is None:
            raise ValueError(f"{method} must be called inside true_block or false_block.")
        return self._side

    def input(self, x: Tensor) -> Tensor:
        """This block's samples of `x`."""
        side = self._open_side("input")
        with block_guard(self._parent):
            return split_lod_tensor(x, self.cond)[not side]

    def output(self, *outs: Tensor) -> None:
        for out in outs:
            check_type(out, "Each output", Tensor)
            kept = Variable(self._parent, name=unique_name.generate("branch"))
            self._outputs[self._open_side("output")].append(write_to(kept, ops.assign(out)))

    def __call__(self) -> list[Tensor]:
        """The merged outputs. With only one block, that block's own."""
        if_true, if_false = self._outputs[True], self._outputs[False]
        if self._side is not None or not (if_true or if_false):
            raise ValueError("An IfElse has outputs only after its blocks.")
        if not (if_true and if_false):
            return if_true or if_false
        if len(if_true) != len(if_false):
            raise ValueError(
                f"The blocks must have equally many outputs, not {len(if_true)} and {len(if_false)}."
            )
        return [merge_lod_tensor(a, b, self.cond, self.cond) for a, b in zip(if_true, if_false)]
