"""A dygraph step that goes straight to the merged update op.

The general step passes each parameter through a dozen methods that a subclass may override, which takes a
small model longer than its update does.
"""

from typing import Any

import torch

from .. import _torch_private as private
from .._core.dispatch import plain
from .._core.state import state
from .._core.tensor import Tensor
from .._core.zero_gradients import restore_zeros
from .._ops import find_op

_USUAL_RATE = {"learning_rate": 1.0}
#: The methods that the general step calls, and that a program may replace on one optimizer.
_HOOKS = frozenset(
    """_apply_optimize apply_gradients append_regularization_ops _create_optimization_pass _create_accumulators
    _append_optimize_op _create_param_lr _finish_update""".split()
)


def step_directly(optimizer: Any) -> bool:
    """Take the step, unless it needs more than the op does. Says whether it was taken."""
    is_ours = vars(type(optimizer)).get("_merges") and _HOOKS.isdisjoint(vars(optimizer))
    if (
        not is_ours
        or state.observers
        or state.cast_inputs
        or optimizer._auxiliary_vars.get("found_inf") is not None
    ):
        return False
    if optimizer._grad_clip is not None or optimizer._multi_precision or optimizer._has_groups():
        return False
    restore_zeros()
    batches: list[tuple[dict[str, Any], list[Any]]] = []
    parameters = optimizer._parameters()
    if len(set(map(id, parameters))) < len(parameters):
        return False
    for param in parameters:
        value = param._t
        if value.requires_grad and (grad := value.grad) is not None:
            slots = optimizer._slots.get(param.name)
            if slots is None or optimizer._regularizer_of(param, optimizer.regularization) is not None:
                return False
            rate = getattr(param, "optimize_attr", None)
            if rate and (type(rate.get("learning_rate")) is not float or rate != _USUAL_RATE):
                return False
            attrs = optimizer._attrs(param)
            if any(
                isinstance(attr, Tensor) for attr in attrs.values()
            ):  # Each read would wait for the device.
                return False
            for others, rows in batches:
                if others == attrs:
                    rows.append((value.data, grad, slots))
                    break
            else:
                batches.append((attrs, [(value.data, grad, slots)]))
    optimizer._create_global_learning_rate()
    entry, tracking = find_op(f"merged_{optimizer.type}"), torch.is_grad_enabled()
    private.set_grad_enabled(False)
    try:
        for attrs, rows in batches:
            params, grads, states = zip(*rows)
            given = {"Param": params, "Grad": grads, "LearningRate": [optimizer._scaled_rate(1.0)._t]}
            for slot in states[0]:
                given[slot] = [own[slot]._t for own in states]
            entry.fn(
                *[given.get(slot.name) for slot in entry.inputs], **{k: plain(v) for k, v in attrs.items()}
            )
    finally:
        private.set_grad_enabled(tracking)
    return True
