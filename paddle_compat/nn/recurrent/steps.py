"""Loops over time, in Python where the count can be known, and otherwise as a `while` op."""

from collections.abc import Callable
from typing import Any

from ... import tensor as T
from ..._core.tensor import Tensor
from ..._graph.program import block_guard, default_main_program
from ...tensor.loops import while_loop
from ...utils.nests import flatten, map_structure, pack_sequence_as

#: `step(time, carried)` gives `(outputs, carried)`. `time` is an int64 tensor of shape `[1]`.
Step = Callable[[Tensor, Any], tuple[Any, Any]]


def stacked(outputs: list[Any], axis: int = 0) -> Any:
    """One nest of sequences, from a nest for each step."""
    return map_structure(lambda *steps: T.stack(list(steps), axis), *outputs)


def swap_batch_and_time(x: Tensor) -> Tensor:
    return T.transpose(x, [1, 0, *range(2, x.ndim)])


def where_rows(chosen: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`x` where `chosen`, which covers the leading axes, is True, and `y` elsewhere."""
    extra = list(range(chosen.ndim, x.ndim))
    return T.where(T.unsqueeze(chosen, extra) if extra else chosen, x, y)


def repeat_while(step: Step, carried: Any, more: Callable[[Tensor, Any], Tensor]) -> tuple[Any, Any]:
    """Step once, and again while `more(time, carried)`. Returns the outputs, time first, and what is carried."""
    time = T.zeros([1], "int64")
    if time._is_variable:
        return _record_loop(step, more, time, carried)
    outputs: list[Any] = []
    while not outputs or more(time, carried):
        latest, carried = step(time, carried)
        outputs.append(latest)
        time = time + 1
    return stacked(outputs), carried


def _record_loop(step: Step, more: Callable[..., Tensor], time: Tensor, carried: Any) -> tuple[Any, Any]:
    """`step` is called once only, as it may make parameters."""
    outside, arrays = default_main_program().current_block(), []

    def body(time: Tensor, *values: Tensor) -> list[Tensor]:
        outputs, after = step(time, pack_sequence_as(carried, values))
        with block_guard(outside):
            arrays.append(map_structure(lambda x: T.create_array(x.dtype), outputs))
        map_structure(lambda x, array: T.array_write(x, time, array), outputs, arrays[0])
        return [time + 1, *flatten(after)]

    def test(time: Tensor, *values: Tensor) -> Tensor:
        return T.logical_or(time == 0, more(time, pack_sequence_as(carried, values)))

    # Copies, as the loop overwrites its variables, and a cell may return one tensor twice.
    _, *values = while_loop(test, body, [time, *map(T.assign, flatten(carried))])
    sequences = map_structure(lambda array: T.tensor_array_to_tensor(array, 0, use_stack=True)[0], arrays[0])
    return sequences, pack_sequence_as(carried, values)
