"""`while_loop`, which recurrent layers need too, and the checks that it shares with branches."""

from collections.abc import Callable, Sequence
from typing import Any

from .._core.checks import check_dtype, check_type
from .._core.dtype import BOOL
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import assign_to, write_to
from .._graph.sub_blocks import while_block
from .._graph.variable import is_variable
from .._ops import ops
from .._torch_private import pytree
from .conversion import to_tensor


def flatten_nest(nest: Any) -> tuple[list[Any], Any]:
    return pytree.tree_flatten(nest, is_leaf=lambda x: isinstance(x, Tensor))


def check_callable(fn: Any, name: str) -> None:
    if not callable(fn):
        raise TypeError(f"{name} must be callable, not {type(fn).__name__}.")


def check_condition(pred: Any, name: str) -> None:
    check_type(pred, name, Tensor)
    check_dtype(pred.dtype, name, BOOL)
    if any(size not in (1, -1) for size in pred.shape):
        raise TypeError(f"{name} must have one element, but has shape {list(pred.shape)}.")


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> Any:
    """Repeat `loop_vars = body(*loop_vars)` while `cond(*loop_vars)`. As in Paddle, static ones are overwritten."""
    check_callable(cond, "cond")
    check_callable(body, "body")
    check_type(loop_vars, "loop_vars", (list, tuple))
    if not loop_vars:
        raise ValueError("loop_vars can't be empty.")
    if state.static:
        carried, shape = flatten_nest(loop_vars)
        carried = [_own_variable(x, carried[:i]) for i, x in enumerate(carried)]
        loop_vars = pytree.tree_unflatten(carried, shape)
    going = cond(*loop_vars)
    check_condition(going, "The result of cond")
    if not state.static:
        while going:
            loop_vars = _step(body, loop_vars)
            going = cond(*loop_vars)
        return loop_vars
    going = ops.assign(going)
    with while_block(going):
        _carry(carried, flatten_nest(_step(body, pytree.tree_unflatten(carried, shape)))[0])
        write_to(going, ops.assign(cond(*loop_vars)))
    return loop_vars


def _own_variable(x: Any, others: list[Any]) -> Any:
    """A variable that the loop may overwrite: not a number, a dygraph tensor or another loop variable."""
    if isinstance(x, bool | int | float):
        return to_tensor(x)
    is_shared = isinstance(x, Tensor) and (not is_variable(x) or any(x is other for other in others))
    return ops.assign(x) if is_shared else x


def _step(body: Callable[..., Any], loop_vars: Sequence[Any]) -> Any:
    results = body(*loop_vars)
    results = results if isinstance(results, list | tuple) else [results]
    if len(results) != len(loop_vars):
        raise ValueError(f"body returns {len(results)} values for {len(loop_vars)} loop_vars.")
    return results


def _carry(variables: list[Any], results: list[Any]) -> None:
    """Assign all results at once, so that the body may swap its variables."""
    if len(variables) != len(results):
        raise ValueError(f"body returns {len(results)} tensors for the {len(variables)} in loop_vars.")
    changed = [(var, new) for var, new in zip(variables, results) if new is not var]
    for var, new in changed:
        if not isinstance(var, Tensor) and (isinstance(new, Tensor) or var != new):
            raise ValueError(f"body changes the loop variable {var!r}, which is not a tensor.")
    changed = [(var, new) for var, new in changed if isinstance(var, Tensor)]
    copies = [
        ops.assign(new) if isinstance(new, Tensor) else to_tensor(new, var.dtype) for var, new in changed
    ]
    for (var, _), new in zip(changed, copies):
        if var.ndim == new.ndim and not var.is_data:
            var._shape = tuple(m if m == n else -1 for m, n in zip(var.shape, new.shape))
        assign_to(var, new)
