"""Local SGD: replicas update alone, and every few steps take the mean of their changes."""

from collections.abc import Sequence
from typing import Any

from ... import tensor as T
from ..._core import ranks, unique_name
from ..._core.dtype import VarType
from ..._graph.program import default_main_program, default_startup_program
from ..._graph.storage import new_state, write_to
from ..._graph.sub_blocks import conditional_block
from ..._ops import ops


def average_periodically(parameters: Sequence[Any], ring_id: int, k_steps: int, begin_step: int) -> None:
    """Average after each of the first `begin_step` steps, and then after every `k_steps`."""
    if k_steps < 1:
        raise ValueError(f"localsgd_configs: k_steps must be 1 or more, not {k_steps}.")
    with default_main_program()._optimized_guard():
        # The steps since `begin_step`.
        step = new_state(unique_name.generate("local_sgd_step"), [1], VarType.INT64, -begin_step)
        write_to(step, ops.increment(step))
        zero, period = (ops.fill_constant(shape=[1], dtype=VarType.INT64, value=n) for n in (0, k_steps))
        is_due = ops.logical_or(ops.less_than(step, zero), ops.equal(ops.elementwise_mod(step, period), zero))
        with conditional_block([is_due]):
            _average(parameters, ring_id)


def average_adaptively(
    parameters: Sequence[Any], ring_id: int, loss: Any, rate: Any, init_k_steps: int, begin_step: int
) -> None:
    """The period is `sqrt(init_k_steps * r / r0)`, from 1 to 16, where r is the mean loss over the rate."""

    def ratio() -> Any:
        total = ops.c_allreduce_sum(T.reshape(T.cast(loss, "float32"), [1]), ring_id=ring_id)
        return total / T.cast(rate, "float32")

    with default_main_program()._optimized_guard():
        step, due, first = (
            new_state(unique_name.generate(f"local_sgd_{name}"), [1], dtype, value)
            for name, dtype, value in (
                ("step", "int64", 0),
                ("due", "int64", begin_step + init_k_steps),
                ("ratio", "float32", 0),
            )
        )
        write_to(step, ops.increment(step))
        with conditional_block([step == 1]):
            write_to(first, ratio())
        with conditional_block([ops.logical_or(step <= begin_step, step == due)]):
            _average(parameters, ring_id)
        with conditional_block([step == due]):
            period = T.clip(T.ceil(T.sqrt(ratio() / first * init_k_steps)), 1, 16)
            write_to(due, step + T.cast(period, "int64"))


def _average(parameters: Sequence[Any], ring_id: int) -> None:
    for parameter in parameters:
        snapshot = _snapshot(parameter)
        change = ops.c_allreduce_sum(ops.elementwise_sub(parameter, snapshot), ring_id=ring_id)
        write_to(
            snapshot,
            ops.elementwise_add(snapshot, ops.scale(change, scale=1 / len(ranks.ring_ranks(ring_id)))),
        )
        write_to(parameter, ops.assign(snapshot))


def _snapshot(parameter: Any) -> Any:
    """The parameter as the replicas last agreed on it."""
    startup = default_startup_program().global_block()
    first = startup.vars.get(parameter.name)
    maker = 0.0 if first is None else lambda shape, dtype: ops.assign(first)
    return new_state(f"{parameter.name}@SNAPSHOT", parameter.shape, parameter.dtype, maker)
