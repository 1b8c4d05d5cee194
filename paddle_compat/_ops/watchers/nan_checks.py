"""Checking every op's results, and its gradients, for NaN and infinity."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from ... import _torch_private as private
from ..._core.lod import flattened
from ..._core.op_table import Op
from ..._core.state import state
from ..loss_scaling import check_numerics

#: These hand on what they were given, or memory that nothing has written.
_UNCHECKED = frozenset({"empty", "check_finite_and_unscale", "update_loss_scaling", "check_numerics"})


@dataclass
class Settings:
    level: int = 0
    output_dir: str = ""
    #: If not empty, only these ops are checked.
    checked: Collection[str] = ()
    skipped: Collection[str] = ()


settings = Settings()


def _check(type: str, name: str, value: torch.Tensor | None) -> None:
    if value is None or not (value.is_floating_point() or value.is_complex()) or value.is_meta:
        return
    if (
        settings.level >= 2
        or not (private.sparse_values(value) if value.is_sparse else value).isfinite().all()
    ):
        options = {"check_nan_inf_level": settings.level, "output_dir": settings.output_dir}
        check_numerics(value, op_type=type, var_name=name, **options)  # type: ignore[arg-type]


def _is_wanted(type: str) -> bool:
    def on(names: Collection[str]) -> bool:
        return any(name in type for name in names)

    return not on(settings.skipped) and (not settings.checked or on(settings.checked))


def _check_gradients(type: str, grads: Sequence[Any], _: Any) -> None:
    for i, grad in enumerate(grads if is_checking() and _is_wanted(type) else ()):
        _check(type, f"gradient {i}", grad)


def _observe(op: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
    if op.type in _UNCHECKED:
        return
    for slot, output in zip(op.outputs, outputs):
        for value in flattened([output]):
            if _is_wanted(op.type):
                _check(op.type, slot.name, value)
            if value.grad_fn is not None:
                value.grad_fn.register_hook(partial(_check_gradients, f"{op.type}_grad"))


def is_checking() -> bool:
    return _observe in state.observers


def set_checking(on: Any) -> None:
    others = tuple(observer for observer in state.observers if observer is not _observe)
    state.update(observers=(*others, _observe) if on else others)
