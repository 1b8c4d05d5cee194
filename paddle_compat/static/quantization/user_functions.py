"""A user's function of one variable, such as PACT's clipping, put into a program that may already train."""

from collections.abc import Callable
from typing import Any

from ... import tensor
from ..._core import unique_name
from ..._core.state import state
from ..._graph.operator import Operator, OpRole
from ..._graph.program import Program, program_guard
from ..._graph.scope import Scope
from ..._graph.variable import GRAD, Variable
from ..variables import data


def insert_function(
    function: Callable[[Variable], Variable],
    var: Variable,
    op: Operator,
    slot: str,
    grad: Operator | None,
    make_optimizer: Callable[[], Any] | None,
    executor: Any,
    scope: Scope,
) -> Variable:
    """Compute `function(var)` ahead of `op`. With `op`'s grad op, its parameters train by their own optimizer."""
    if executor is None or (grad and make_optimizer is None):
        raise AssertionError("A quantize or preprocess function needs executor, and optimizer_func to train.")
    main, startup, block = Program(), Program(), op.block
    with state.changed(static=True), program_guard(main, startup), unique_name.guard(f"{var.name}_"):
        given = data(f"{var.name}_tmp_input", var.shape, var.dtype)
        given.stop_gradient = False
        out = function(given)
        forward = list(main.global_block().ops)
        if grad and make_optimizer:
            make_optimizer().minimize(tensor.mean(out))
    if main.num_blocks > 1:
        raise NotImplementedError("A quantize or preprocess function can't have branches or loops.")
    executor.run(startup, scope=scope)
    # The mean only stood in for the rest of the model.
    later = main.global_block().ops[len(forward) :]
    seeded = (i + 1 for i, step in enumerate(later) if out.name + GRAD in step.output_arg_names)
    later = later[next(seeded, len(later)) :]
    renames = {given.name: var.name}
    if grad:
        if wanted := grad.output(slot + GRAD):
            renames[given.name + GRAD] = wanted[0]
        grad.outputs[slot + GRAD] = [out.name + GRAD]
        variable = main.global_block().vars[out.name + GRAD]
        variable._copy_to(block)
    after_grad = next(iter(block.ops[grad.idx + 1 :]), None) if grad else None
    for step in forward + later:
        twin = step._copy_to(block)
        for name in {*twin.input_arg_names, *twin.output_arg_names}:
            if name in renames:
                twin._rename_input(name, renames[name])
                twin._rename_output(name, renames[name])
            elif block._find_var_recursive(name) is None:
                source = main.global_block().vars[name]
                source._copy_to(block.program.global_block() if source.persistable else block)
        if step in forward:
            block.place(twin, op)
        else:
            block.place(twin, after_grad if step.attrs.get("op_role", 0) & OpRole.Backward else None)
    block.program._before_run += main._before_run
    return block._var_recursive(renames.get(out.name, out.name))
