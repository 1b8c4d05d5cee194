"""Gradients by central differences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from .._core.dtype import HALF
from .._core.lod import carry_lod
from .._core.place import Place, on_place
from .._graph.scope import Scope
from .op import Operator
from .testsuite import by_name, set_input


def get_numeric_gradient(
    place: Place,
    scope: Scope,
    op: Operator,
    inputs: Mapping[str, Any],
    input_to_check: str,
    output_names: Sequence[str],
    delta: float = 0.005,
    in_place: bool = False,
) -> np.ndarray:
    """The gradient of the average of the outputs' means. Half types are differenced in float32."""
    set_input(scope, op, inputs, place)
    if scope.load(input_to_check).dtype in HALF:
        for name in by_name(inputs):
            if (value := scope.load(name)).dtype in HALF:
                scope.store(name, carry_lod(value, value.float()))
    x = scope.load(input_to_check)
    if not (x.is_floating_point() or x.is_complex()):
        raise ValueError(f"The input {input_to_check!r} is of type {x.dtype}, so it has no gradient.")
    # A NumPy view sets an element ten times quicker than torch does.
    flat: Any = x.view(-1).numpy() if x.is_cpu else x.view(-1)
    supplies_attr = not any(input_to_check in op.inputs().get(slot.name, ()) for slot in op.entry.inputs)
    arguments = op.arguments(scope)

    def outputs() -> list[np.ndarray]:
        results = op.compute(*(op.arguments(scope) if supplies_attr else arguments))
        return [_snapshot(results[name]) for name in output_names]

    def slope(index: int, step: complex) -> float:
        origin = flat[index].item()
        flat[index] = origin + step
        high, after = flat[index].item(), outputs()
        flat[index] = origin - step
        low, before = flat[index].item(), outputs()
        flat[index] = origin
        # Subtracting before summing keeps the elements that didn't move out of the rounding error.
        rise = sum((a - b).sum().real / max(a.size, 1) for a, b in zip(after, before))
        return (
            rise / len(output_names) / (abs(high - low) if abs(high - low) > 0 else 2 * delta)
        )  # NaN doesn't move.

    with on_place(place), torch.no_grad(), np.errstate(invalid="ignore"):
        gradient = np.array([slope(i, delta) for i in range(len(flat))])
        if x.is_complex():
            gradient = gradient + 1j * np.array([slope(i, 1j * delta) for i in range(len(flat))])
    return gradient.reshape(x.shape)


def _snapshot(value: torch.Tensor) -> np.ndarray:
    """A copy, since a result may be a view of the input that is being moved."""
    if value.dtype is torch.bfloat16 or value.dtype is torch.bool:
        value = value.float()
    return value.numpy(force=True).copy()
