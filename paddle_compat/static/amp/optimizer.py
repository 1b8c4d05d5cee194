"""The optimizer that rewrites its program for mixed precision and scales the loss."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from ..._core import unique_name
from ..._core.checks import check_choice
from ..._core.dtype import VarType, as_dtype
from ..._graph.program import (
    Program,
    default_main_program,
    default_startup_program,
    device_guard,
    program_guard,
)
from ..._graph.scope import Scope
from ..._graph.storage import new_state
from ..._graph.updating import updating
from ..._ops import ops
from ...amp.casting import amp_dtype
from .amp_nn import update_loss_scaling
from .lists import AutoMixedPrecisionLists
from .rewrite import WIDE, Rewrite, cast_parameters_to_fp16

__all__ = ["OptimizerWithMixedPrecision", "decorate"]

Pairs = list[tuple[Any, Any]]


class OptimizerWithMixedPrecision:
    """`minimize` is `backward`, which gives scaled gradients, then `apply_gradients`, which unscales them."""

    #: Applied to the overflow flag before it is used, so that the stages of a pipeline can agree on it.
    reduce_found_inf: Callable[[Any], Any] | None = None

    def __init__(
        self,
        optimizer: Any,
        amp_lists: AutoMixedPrecisionLists | None,
        level: str,
        dtype: str,
        init_loss_scaling: float,
        use_dynamic_loss_scaling: bool,
        incr_every_n_steps: int,
        decr_every_n_nan_or_inf: int,
        incr_ratio: float,
        decr_ratio: float,
        use_amp_guard: bool | None = None,
        use_master_grad: bool = False,
        use_promote: bool = False,
    ) -> None:
        self._optimizer, self._amp_level, self._amp_vartype = optimizer, level, as_dtype(amp_dtype(dtype))
        self._amp_lists = amp_lists or AutoMixedPrecisionLists(dtype=dtype)
        self._use_fp16_guard, self._use_promote = bool(use_amp_guard), use_promote
        self._use_master_grad = use_master_grad
        #: bfloat16 has float32's range, so it needs no scaling.
        self._scales = self._amp_vartype is VarType.FP16 and level != "O0"
        self._init_loss_scaling = init_loss_scaling if self._scales else 1.0
        self._use_dynamic_loss_scaling = use_dynamic_loss_scaling and self._scales
        self._schedule: dict[str, Any] = {
            "incr_every_n_steps": incr_every_n_steps,
            "decr_every_n_nan_or_inf": decr_every_n_nan_or_inf,
            "incr_ratio": incr_ratio,
            "decr_ratio": decr_ratio,
        }
        self._is_distributed = False
        self._train_program: Program | None = None
        self._loss_scaling: Any = None
        self._scaled_loss: Any = None
        self._to_fp16_var_names: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        if name == "_optimizer":
            raise AttributeError(name)
        return getattr(self._optimizer, name)

    def _set_distributed(self, flag: bool) -> None:
        """Check each gradient with an op of its own, so that checks can overlap with all-reduces."""
        self._is_distributed = flag

    def get_loss_scaling(self) -> Any:
        assert self._loss_scaling is not None, "Call minimize before get_loss_scaling."
        return self._loss_scaling

    def get_scaled_loss(self) -> Any:
        return self._scaled_loss

    def _rewrite(self, program: Program, level: str) -> Rewrite:
        return Rewrite(
            program, self._amp_lists, self._amp_vartype, level, self._use_fp16_guard, self._use_promote
        )

    def backward(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> Pairs:
        program = self._train_program = loss.block.program
        with program_guard(program, startup_program):
            self._to_fp16_var_names = self._rewrite(program, self._amp_level).run()
            name = unique_name.generate("loss_scaling")
            self._loss_scaling = new_state(name, [1], WIDE, float(self._init_loss_scaling))
            with device_guard(loss.op.attrs.get("op_device") if loss.op else None), torch.enable_grad():
                if loss.dtype is self._amp_vartype:
                    loss = ops.cast(loss, out_dtype=WIDE)
                if self._scales:
                    scale = self._loss_scaling
                    wide = scale if loss.dtype is WIDE else ops.cast(scale, out_dtype=loss.dtype)
                    loss = ops.elementwise_mul(loss, wide)
            self._scaled_loss = loss
            return self._optimizer.backward(loss, startup_program, parameter_list, no_grad_set, callbacks)

    def apply_gradients(self, params_grads: Pairs) -> list[Any]:
        # A pipeline updates its own stage's program, which has fewer parameters.
        pairs, self._train_program = list(params_grads), default_main_program()
        with torch.no_grad():
            for i, (param, grad) in enumerate(pairs if self._use_master_grad else ()):
                if grad.dtype is self._amp_vartype:
                    with updating(param, grad):
                        pairs[i] = param, ops.cast(grad, out_dtype=WIDE)
            if self._scales:
                found_inf = self._unscale(pairs)
                if self._use_dynamic_loss_scaling:
                    self._move_scale([grad for _, grad in pairs], found_inf)
                # As in Paddle, the other optimizers take a step with the gradients that have been zeroed.
                if self._innermost().type in ("adam", "adamw", "lamb") or not self._use_dynamic_loss_scaling:
                    self._innermost()._set_auxiliary_var("found_inf", found_inf)
        try:
            made = self._optimizer.apply_gradients(pairs)
        finally:
            self._innermost()._set_auxiliary_var("found_inf", None)
        self._narrow_first_values()
        return made

    def _innermost(self) -> Any:
        optimizer = self._optimizer
        while wrapped := [x for n in ("inner_opt", "_optimizer") if (x := vars(optimizer).get(n))]:
            optimizer = wrapped[0]
        return optimizer

    def _unscale(self, pairs: Pairs) -> Any:
        flags = []
        for group in [[pair] for pair in pairs] if self._is_distributed and pairs else [pairs]:
            with updating(*(group[0] if len(group) == 1 else ())):
                flags.append(ops.check_finite_and_unscale([g for _, g in group], self._loss_scaling)[1])
        with updating():
            found = flags[0]
            for flag in flags[1:]:
                found = ops.logical_or(found, flag)
            return found if self.reduce_found_inf is None else self.reduce_found_inf(found)

    def _move_scale(self, grads: list[Any], found_inf: Any) -> None:
        good, bad = (
            new_state(unique_name.generate(f"num_{kind}_steps"), [1], "int32") for kind in ("good", "bad")
        )
        with updating():
            update_loss_scaling(grads, found_inf, self._loss_scaling, good, bad, **self._schedule)

    def _narrow_first_values(self) -> None:
        """The startup program casts the 16-bit parameters last, after it has copied their master weights."""
        block = default_startup_program().global_block()
        for name in sorted(self._to_fp16_var_names & block.vars.keys()):
            var = block.vars[name]
            if var.dtype is WIDE:
                attrs: dict[str, Any] = {"in_dtype": WIDE, "out_dtype": self._amp_vartype}
                attrs["op_device"] = var.op.attrs.get("op_device", "") if var.op else ""
                block.append_op("cast", {"X": var}, {"Out": var}, attrs)
                var._dtype = self._amp_vartype

    def apply_optimize(self, loss: Any, startup_program: Program | None, params_grads: Pairs) -> list[Any]:
        with program_guard(loss.block.program, startup_program):
            return self.apply_gradients(params_grads)

    def minimize(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Any], Pairs]:
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs

    def amp_init(
        self,
        place: Any,
        scope: Scope | None = None,
        test_program: Program | None = None,
        use_fp16_test: bool = False,
        rewrite_master_weight: bool = False,
    ) -> None:
        """Cast loaded float32 values of 16-bit parameters, and make a test program work with those parameters."""
        assert self._train_program is not None, "Call minimize before amp_init."
        names, masters = self._to_fp16_var_names, getattr(self._innermost(), "_master_weights", None)
        cast_parameters_to_fp16(
            place, self._train_program, scope, names, self._amp_vartype, rewrite_master_weight, masters
        )
        if test_program is not None:
            narrow = use_fp16_test or self._amp_level == "O2"
            self._rewrite(test_program, self._amp_level if narrow else "O0").run(names)


def _with_master_weights(mixed: OptimizerWithMixedPrecision, wanted: bool) -> OptimizerWithMixedPrecision:
    if mixed._optimizer is not None:
        mixed._innermost()._multi_precision = wanted
    return mixed


def decorate_by_switches(
    optimizer: Any,
    amp_lists: AutoMixedPrecisionLists | None = None,
    init_loss_scaling: float = 2**15,
    incr_every_n_steps: int = 1000,
    decr_every_n_nan_or_inf: int = 2,
    incr_ratio: float = 2.0,
    decr_ratio: float = 0.8,
    use_dynamic_loss_scaling: bool = True,
    use_pure_fp16: bool = False,
    use_fp16_guard: bool | None = None,
    use_bf16: bool = False,
    use_promote: bool = False,
) -> OptimizerWithMixedPrecision:
    mixed = OptimizerWithMixedPrecision(
        *(optimizer, amp_lists, "O2" if use_pure_fp16 else "O1", "bfloat16" if use_bf16 else "float16"),
        *(init_loss_scaling, use_dynamic_loss_scaling, incr_every_n_steps, decr_every_n_nan_or_inf),
        *(incr_ratio, decr_ratio, use_pure_fp16 if use_fp16_guard is None else use_fp16_guard),
        use_promote=use_promote,
    )
    return _with_master_weights(mixed, True) if use_pure_fp16 else mixed


def decorate_by_level(
    optimizer: Any,
    amp_lists: AutoMixedPrecisionLists | None = None,
    level: str = "O1",
    dtype: str = "float16",
    master_weight: bool | None = None,
    master_grad: bool = False,
    init_loss_scaling: float = 2**16,
    incr_every_n_steps: int = 2000,
    decr_every_n_nan_or_inf: int = 1,
    incr_ratio: float = 2.0,
    decr_ratio: float = 0.5,
    use_dynamic_loss_scaling: bool | None = None,
    use_amp_guard: bool = False,
    use_promote: bool = False,
) -> OptimizerWithMixedPrecision:
    check_choice(level.upper(), "level", ("O0", "OD", "O1", "O2"))
    mixed = OptimizerWithMixedPrecision(
        *(
            optimizer,
            amp_lists,
            level.upper(),
            dtype,
            init_loss_scaling,
            use_dynamic_loss_scaling is not False,
        ),
        *(incr_every_n_steps, decr_every_n_nan_or_inf, incr_ratio, decr_ratio),
        *(use_amp_guard, master_grad, use_promote),
    )
    return _with_master_weights(mixed, master_weight is not False)


def decorate(optimizer: Any, *args: Any, **kwargs: Any) -> OptimizerWithMixedPrecision:
    """Wrap an optimizer so that its `minimize` makes a mixed-precision program.

    It takes the arguments of either `decorate_by_switches` (`use_pure_fp16`, ...) or `decorate_by_level`
    (`level`, `dtype`, ...), as Paddle's does.
    """
    older = inspect.signature(decorate_by_switches).parameters
    by_level = any(isinstance(x, str) for x in args) or any(name not in older for name in kwargs)
    return (decorate_by_level if by_level else decorate_by_switches)(optimizer, *args, **kwargs)
