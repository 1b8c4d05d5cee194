"""Local SGD: replicas update alone, and every few steps take the mean of their changes."""

from collections.abc import Sequence
from typing import Any

from ..._core import ranks, unique_name
from ..._core.dtype import VarType
from ..._graph.program import default_main_program, default_startup_program
from ..._graph.storage import new_state, write_to
from ..._graph.sub_blocks import conditional_block
from ..._ops import ops


def average_periodically(parameters: Sequence[Any], k_steps: int, begin_step: int) -> None:
    """Average after each of the first `begin_step` steps, and then after every `k_steps`."""
    if k_steps < 1:
        raise ValueError(f"localsgd_configs: k_steps must be 1 or more, not {k_steps}.")
    with default_main_program()._optimized_guard():
        # The steps since `begin_step`.
        step = new_state(unique_name.generate("local_sgd_step"), [1], VarType.INT64, -begin_step)
        write_to(step, ops.increment(step))
        zero, period = (ops.fill_constant(shape=[1], dtype=VarType.INT64, value=n) for n in (0, k_steps))
        is_due = ops.logical_or(ops.less_than(step, zero), ops.equal(ops.elementwise_mod(step, period), zero))
        snapshots = [_snapshot(parameter) for parameter in parameters]
        with conditional_block([is_due]):
            for parameter, snapshot in zip(parameters, snapshots):
                change = ops.c_allreduce_sum(ops.elementwise_sub(parameter, snapshot))
                write_to(
                    snapshot, ops.elementwise_add(snapshot, ops.scale(change, scale=1 / ranks.world_size()))
                )
                write_to(parameter, ops.assign(snapshot))


def _snapshot(parameter: Any) -> Any:
    """The parameter as the replicas last agreed on it."""
    startup = default_startup_program().global_block()
    first = startup.vars.get(parameter.name)
    maker = 0.0 if first is None else lambda shape, dtype: ops.assign(first)
    return new_state(f"{parameter.name}@SNAPSHOT", parameter.shape, parameter.dtype, maker)
