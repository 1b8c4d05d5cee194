"""Branches and loops whose path depends on tensors. In dygraph mode they are plain Python."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..._core import unique_name
from ..._core.checks import check_dtype, check_type
from ..._core.dtype import INT, VarType
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.program import default_main_program
from ..._graph.storage import write_to
from ..._graph.sub_blocks import conditional_block
from ..._graph.variable import Variable
from ..._ops import ops
from ..._torch_private import pytree
from ...tensor import to_tensor
from ...tensor.loops import check_callable, check_condition, flatten_nest, while_loop
from ..callbacks import Assert
from .statements import ConditionalBlock, Switch, While

__all__ = ["Assert", "ConditionalBlock", "Switch", "While", "case", "cond", "switch_case", "while_loop"]

Branch = Callable[[], Any]


def cond(
    pred: Any,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
    return_names: Any = None,
) -> Any:
    """`true_fn()` if `pred` holds, else `false_fn()`. Both return the same nest of tensors."""
    for fn, label in ((true_fn, "true_fn"), (false_fn, "false_fn")):
        if fn is not None:
            check_callable(fn, label)
    if not state.static:
        chosen = true_fn if pred else false_fn
        return chosen() if chosen else None
    check_condition(pred, "pred")
    check_type(name, "name", (str, type(None)))
    otherwise, mask = ops.logical_not(pred), ops.cast(pred, out_dtype=VarType.INT32)
    (if_true, shape), (if_false, other_shape) = _branch(pred, true_fn), _branch(otherwise, false_fn)
    if len(if_true) != len(if_false) or _skeleton(shape) != _skeleton(other_shape):
        raise ValueError(
            f"true_fn and false_fn must return the same structure, not {shape} and {other_shape}."
        )
    return pytree.tree_unflatten([_select(mask, *pair) for pair in zip(if_false, if_true)], shape)


def _skeleton(spec: Any) -> str:
    """A nest's structure, with lists and tuples alike."""
    return str(spec).replace("tuple", "list")


def _branch(pred: Tensor, fn: Branch | None) -> tuple[list[Any], Any]:
    if fn is None:
        return flatten_nest(None)
    parent = default_main_program().current_block()
    with conditional_block([pred]):
        results, shape = flatten_nest(fn())
        for i, result in enumerate(results):
            if isinstance(result, Tensor):
                results[i] = write_to(
                    Variable(parent, name=unique_name.generate("branch")), ops.assign(result)
                )
    return results, shape


def _select(mask: Tensor, if_false: Any, if_true: Any) -> Any:
    pair = [if_false, if_true]
    tensors = [x for x in pair if isinstance(x, Tensor)]
    if not tensors and type(if_false) is type(if_true) and (if_false is if_true or if_false == if_true):
        return if_true
    if tensors and any(x is None for x in pair):
        warnings.warn(
            "One branch returns None, so the result has a value only after the other.", stacklevel=4
        )
        return tensors[0]
    if not all(isinstance(x, Tensor | bool | int | float) for x in pair):
        raise ValueError(f"One branch returns {if_true!r} where the other returns {if_false!r}.")
    dtype = tensors[0].dtype if tensors else None
    return ops.select_input([x if isinstance(x, Tensor) else to_tensor(x, dtype) for x in pair], mask)


def case(
    pred_fn_pairs: Sequence[tuple[Any, Branch]], default: Branch | None = None, name: str | None = None
) -> Any:
    """The result of the first function whose condition holds. Without `default`, the last one serves."""
    check_type(pred_fn_pairs, "pred_fn_pairs", (list, tuple))
    for pair in pred_fn_pairs:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError(
                f"Each item of pred_fn_pairs must be a (condition, function) tuple, not {pair!r}."
            )
        check_type(pair[0], "A condition", Tensor)
        check_callable(pair[1], "A branch")
    if default is None:
        *pred_fn_pairs, (_, default) = pred_fn_pairs
    check_callable(default, "default")
    for pred, fn in reversed(pred_fn_pairs):
        default = partial(cond, pred, fn, default)
    return default()


def switch_case(
    branch_index: Tensor, branch_fns: Any, default: Branch | None = None, name: str | None = None
) -> Any:
    """The result of the function for `branch_index`. Without `default`, the highest index serves."""
    check_type(branch_index, "branch_index", Tensor)
    check_dtype(branch_index.dtype, "branch_index", INT)
    check_type(branch_fns, "branch_fns", (list, tuple, dict))
    pairs = list(branch_fns.items()) if isinstance(branch_fns, dict) else list(branch_fns)
    if all(map(callable, pairs)):
        pairs = list(enumerate(pairs))
    for pair in pairs:
        if not isinstance(pair, tuple) or len(pair) != 2 or not isinstance(pair[0], int):
            raise TypeError(f"Each item of branch_fns must be an (int, function) tuple, not {pair!r}.")
    if len(dict(pairs)) < len(pairs):
        raise ValueError(f"The indices in branch_fns must differ, but are {[index for index, _ in pairs]}.")
    return case(
        [(branch_index == index, fn) for index, fn in sorted(pairs, key=lambda pair: pair[0])], default
    )
