"""GradScaler: scaling the loss so that small float16 gradients don't round to zero."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

import numpy as np
import torch

from .._core.checks import check_type
from .._core.dtensors import is_dtensor, local_part
from .._core.dtype import VarType
from .._core.place import current_place
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._ops import ops
from .._ops.loss_scaling import moved_scale, next_counts
from .._ops.updates.operands import read_together
from .casting import LastUsed

__all__ = ["AmpScaler", "GradScaler", "OptimizerState"]

_OPTIONS = ("incr_ratio", "decr_ratio", "incr_every_n_steps", "decr_every_n_nan_or_inf")
_SAVED = (*_OPTIONS, "incr_count", "decr_count", "use_dynamic_loss_scaling")


class OptimizerState(Enum):
    INIT = 0
    UNSCALED = 1
    STEPPED = 2


def _fresh_state() -> dict[str, Any]:
    return {"state": OptimizerState.INIT}


def parameters_of(optimizer: Any) -> list[Any]:
    listed = getattr(optimizer, "_param_groups", None) or optimizer._parameter_list
    return [p for item in listed for p in (item["params"] if isinstance(item, dict) else [item])]


def any_rank(flag: Tensor) -> Tensor:
    return ops.cast(ops.c_allreduce_max(ops.cast(flag, out_dtype="int32")), out_dtype="bool")


class AmpScaler:
    """Multiplies the loss by a scale, divides the gradients by it, and skips an update that overflowed."""

    #: A job that splits its parameters over ranks sets this, to make the ranks agree on an overflow.
    reduce_found_inf: Callable[[Tensor], Tensor] | None = None
    _scale: Tensor

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**15,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 1000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        if enable and not current_place().is_gpu_place():
            warnings.warn(
                f"GradScaler has no effect on {current_place()}. It needs a GPU place.", stacklevel=2
            )
            enable = False
        self._enable, self._use_dynamic_loss_scaling = enable, use_dynamic_loss_scaling
        self._incr_every_n_steps, self._decr_every_n_nan_or_inf = incr_every_n_steps, decr_every_n_nan_or_inf
        self.set_init_loss_scaling(init_loss_scaling)
        self.set_incr_ratio(incr_ratio)
        self.set_decr_ratio(decr_ratio)
        self._incr_count = self._decr_count = 0
        self._found_inf = Tensor(np.array([False]))
        #: Some optimizer has skipped its update since the scale last moved on. The spelling is Paddle's.
        self._cache_founf_inf = False
        #: Read with the overflow flag, so that a step waits for the device once.
        self._scale_at_step: float | None = None
        self._optimizer_states: dict[int, dict[str, Any]] = defaultdict(_fresh_state)

    def scale(self, var: Tensor) -> Tensor:
        check_type(var, "var", Tensor)
        if self._enable and self._use_dynamic_loss_scaling and LastUsed.dtype == "bfloat16":
            warnings.warn("bfloat16 needs no dynamic loss scaling, so GradScaler is now off.", stacklevel=2)
            self._enable = self._use_dynamic_loss_scaling = False
        if not self._enable:
            return var
        with state.changed(cast_inputs=None):
            if var.dtype in (VarType.FP16, VarType.BF16):  # The scale itself may be too large for float16.
                var = ops.cast(var, out_dtype=VarType.FP32)
            return ops.elementwise_mul(var, wrap(self._scale._t.to(var._t)))

    def _unscale(self, optimizer: Any) -> None:
        if not self._enable:
            return
        progress = self._optimizer_states[id(optimizer)]
        if progress["state"] is not OptimizerState.INIT:
            earlier = "unscale_()" if progress["state"] is OptimizerState.UNSCALED else "step()"
            raise RuntimeError(
                f"{earlier} has already been called for this optimizer since the last update()."
            )
        grads = [p._t.grad for p in parameters_of(optimizer) if p._t.grad is not None]
        with torch.no_grad():
            _, found = ops.check_finite_and_unscale([wrap(local_part(grad)) for grad in grads], self._scale)
        agree = self.reduce_found_inf or getattr(optimizer, "_reduce_found_inf", None)
        if agree is None and any(map(is_dtensor, grads)):
            agree = any_rank
        self._found_inf = found if agree is None else agree(found)
        progress.update(state=OptimizerState.UNSCALED, found_inf=self._found_inf)

    def _unless_overflowed(self, optimizer: Any, update: Callable[[], Any]) -> Any:
        progress = self._optimizer_states[id(optimizer)]
        if progress["state"] is OptimizerState.STEPPED:
            raise RuntimeError("step() has already been called for this optimizer since the last update().")
        if progress["state"] is OptimizerState.INIT:
            self._unscale(optimizer)
        progress["state"] = OptimizerState.STEPPED
        found = progress.get("found_inf", self._found_inf)._t.any()
        overflowed, self._scale_at_step = read_together([found, self._scale._t])
        if overflowed:
            self._cache_founf_inf = True
            return None
        return update()

    def minimize(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """`optimizer.minimize` with unscaled gradients, then an update of the scale."""
        if not self._enable:
            return optimizer.minimize(*args, **kwargs)
        result = self._unless_overflowed(optimizer, lambda: optimizer.minimize(*args, **kwargs))
        self._update()
        return result or (None, None)

    def _update(self) -> None:
        if self._enable and self._use_dynamic_loss_scaling:
            overflowed, limits = (
                self._cache_founf_inf,
                (self._incr_every_n_steps, self._decr_every_n_nan_or_inf),
            )
            self._incr_count, self._decr_count, moves = next_counts(
                self._incr_count, self._decr_count, overflowed, *limits
            )
            if moves and overflowed:
                now = self._scale_at_step or self._scale._t.item()
                print(f"Found inf or nan, current scale is: {now}, decrease to: {now}*{self._decr_ratio}")
            if moves:
                self._scale = wrap(
                    moved_scale(self._scale._t, self._decr_ratio if overflowed else self._incr_ratio)
                )
        self._cache_founf_inf, self._scale_at_step = False, None
        self._optimizer_states.clear()

    def is_enable(self) -> bool:
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        return self._use_dynamic_loss_scaling

    def get_init_loss_scaling(self) -> float:
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        self._init_loss_scaling = new_init_loss_scaling
        self._scale = Tensor(np.array([new_init_loss_scaling], "float32"))

    def get_incr_ratio(self) -> float:
        return self._incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        assert new_incr_ratio > 1 or not self._enable, "incr_ratio must be more than 1."
        self._incr_ratio = new_incr_ratio

    def get_decr_ratio(self) -> float:
        return self._decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        assert new_decr_ratio < 1 or not self._enable, "decr_ratio must be less than 1."
        self._decr_ratio = new_decr_ratio

    def get_incr_every_n_steps(self) -> int:
        return self._incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        self._incr_every_n_steps = new_incr_every_n_steps

    def get_decr_every_n_nan_or_inf(self) -> int:
        return self._decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        self._decr_every_n_nan_or_inf = new_decr_every_n_nan_or_inf

    def state_dict(self) -> dict[str, Any]:
        if not self._enable:
            return {}
        return {"scale": self._scale.numpy()} | {key: getattr(self, f"_{key}") for key in _SAVED}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if not self._enable:
            return
        if not state_dict:
            raise RuntimeError("The scaler's saved state is empty. It was saved from one that was off.")
        self.set_init_loss_scaling(np.asarray(state_dict["scale"]).item())
        for key in _SAVED:
            setattr(self, f"_{key}", state_dict[key])


class GradScaler(AmpScaler):
    """Use `scale(loss).backward()`, `step(optimizer)` and `update()`. The None defaults depend on the API level."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float | None = None,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int | None = None,
        decr_every_n_nan_or_inf: int | None = None,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        given = init_loss_scaling, incr_every_n_steps, decr_every_n_nan_or_inf
        chosen: Any = [usual if x is None else x for x, usual in zip(given, state.level.scaler_defaults)]
        super().__init__(
            enable, chosen[0], incr_ratio, decr_ratio, chosen[1], chosen[2], use_dynamic_loss_scaling
        )

    def unscale_(self, optimizer: Any) -> None:
        """Divide the gradients by the scale now, as clipping them by hand needs."""
        self._unscale(optimizer)

    def step(self, optimizer: Any) -> Any:
        if not self._enable:
            return optimizer.step()
        result = self._unless_overflowed(optimizer, optimizer.step)
        if not self._use_dynamic_loss_scaling:
            del self._optimizer_states[id(optimizer)]
        return result

    def update(self) -> None:
        """Move the scale on, after every optimizer's `step`."""
        self._update()
