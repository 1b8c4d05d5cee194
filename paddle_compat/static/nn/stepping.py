"""Recurrent networks whose step the user writes, on a `while` loop and tensor arrays."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ... import tensor
from ..._core import unique_name
from ..._core.checks import check_type
from ..._core.dtype import VarType, as_dtype
from ..._core.tensor import Tensor
from ..._graph.program import block_guard, default_main_program
from ..._graph.storage import write_to
from ..._graph.sub_blocks import while_block
from ..._graph.variable import Variable
from ..._ops import ops

__all__ = ["StaticRNN"]


class Stepper:
    """What the static and the dynamic RNN share: the step counter, the memories and the outputs."""

    def __init__(self, name: str | None = None) -> None:
        self._is_open = False
        self._length: Tensor | None = None
        #: By the name of the variable that the step sees: the one that the loop carries, and its next value.
        self._carried: dict[str, Tensor] = {}
        self._updates: dict[str, Tensor] = {}
        self._arrays: list[Tensor] = []
        self.outputs: list[Tensor] | None = None

    @contextmanager
    def _steps(self) -> Iterator[None]:
        if self._is_open or self.outputs is not None:
            raise ValueError(f"A {type(self).__name__} can have only one block.")
        self._parent = default_main_program().current_block()
        self._step = ops.fill_constant(shape=[1], value=0, dtype=VarType.INT64)
        going = Variable(self._parent, name=unique_name.generate("going"), shape=[1], dtype="bool")
        with while_block(going):
            self._is_open = True
            yield
            self._is_open = False
            if self._length is None:
                raise ValueError(f"A {type(self).__name__} needs a step_input.")
            for carried, new in [
                (self._carried[name], ops.assign(new)) for name, new in self._updates.items()
            ]:
                write_to(carried, new)
            write_to(self._step, self._step + 1)
            write_to(going, self._step < self._length)
            with self._outside():
                write_to(going, self._step < self._length)
        self.outputs = [self._collected(array) for array in self._arrays]

    def _outside(self) -> AbstractContextManager[None]:
        """Record ops before the loop."""
        return block_guard(self._parent)

    def _check_open(self, method: str, *given: Any) -> None:
        if not self._is_open:
            raise ValueError(f"{method} must be called inside the RNN's block.")
        for value in given:
            check_type(value, f"The argument of {method}", Tensor)

    def _remember(self, first: Tensor, seen: Any) -> Tensor:
        """Carry a value from step to step. `seen` gives what a step gets of it."""
        with self._outside():
            carried = ops.assign(first)
        now = seen(carried)
        self._carried[now.name] = carried
        return now

    def update_memory(self, mem: Tensor, var: Tensor) -> None:
        """Make `var` the next step's `mem`."""
        self._check_open("update_memory", mem, var)
        if mem.name not in self._carried:
            raise ValueError(f"{mem.name!r} is not a result of memory().")
        self._updates[mem.name] = var

    def output(self, *outputs: Tensor) -> None:
        self._check_open("output", *outputs)
        for value in outputs:
            with self._outside():
                self._arrays.append(tensor.create_array(value.dtype))
            tensor.array_write(value, self._step, self._arrays[-1])

    def _collected(self, array: Tensor) -> Tensor:
        raise NotImplementedError

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The outputs of all steps: one tensor, or a list."""
        if not self.outputs:
            raise ValueError("An RNN has outputs only after a block that calls output.")
        return self.outputs[0] if len(self.outputs) == 1 else self.outputs


class StaticRNN(Stepper):
    """Steps along the first axis of its inputs."""

    def __init__(self, name: str | None = None) -> None:
        check_type(name, "name", (str, type(None)))
        super().__init__(name)
        self.seq_len: int | None = None
        self._sources: dict[str, Tensor] = {}

    step = Stepper._steps

    def step_input(self, x: Tensor) -> Tensor:
        self._check_open("step_input", x)
        if self.seq_len is None:
            with self._outside():
                self.seq_len, self._length = x.shape[0], tensor.shape(x)[:1].astype("int64")
        elif -1 not in (self.seq_len, x.shape[0]) and self.seq_len != x.shape[0]:
            raise ValueError(f"The inputs must have one length, not {self.seq_len} and {x.shape[0]}.")
        with self._outside():  # Split once, so that the backward pass joins once.
            rows = ops.rows_to_array(x)
        row = tensor.array_read(rows, self._step)
        self._sources[row.name] = x
        return row

    def memory(
        self,
        init: Tensor | None = None,
        shape: Sequence[int] | None = None,
        batch_ref: Tensor | None = None,
        init_value: float = 0.0,
        init_batch_dim_idx: int = 0,
        ref_batch_dim_idx: int = 1,
    ) -> Tensor:
        """A value that starts as `init`, or as a constant with the batch size of `batch_ref`'s whole sequence."""
        self._check_open("memory", *(x for x in (init, batch_ref) if x is not None))
        if init is None:
            if shape is None or batch_ref is None:
                raise ValueError("memory needs init, or else shape and batch_ref.")
            with self._outside():
                init = ops.fill_constant_batch_size_like(
                    self._sources.get(batch_ref.name, batch_ref),
                    shape=shape,
                    value=init_value,
                    dtype=as_dtype(batch_ref.dtype),
                    input_dim_idx=ref_batch_dim_idx,
                    output_dim_idx=init_batch_dim_idx,
                )
        return self._remember(init, ops.assign)

    def step_output(self, o: Tensor) -> None:
        self.output(o)

    def _collected(self, array: Tensor) -> Tensor:
        stacked = tensor.stack(array)
        stacked._shape = (self.seq_len, *array.shape)
        return stacked
