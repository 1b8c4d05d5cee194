"""Adam, and the optimizers that are built on its two moments."""

from collections.abc import Callable, Iterable
from typing import Any

from .._core.checks import check_type
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.updating import updating
from .._ops import ops
from ..nn.clip import ClipGradBase
from .base import Accumulator, Optimizer, Pairs, check_fraction, check_not_negative, gradients_of
from .lr import LRScheduler

__all__ = ["Adam", "AdamW", "Adamax", "Lamb", "NAdam", "RAdam"]


class TwoMoments(Optimizer):
    """Keeps running means of the gradient and of its square, and the powers that correct their bias."""

    _wide_state = True
    _moment1_acc_str, _moment2_acc_str = "moment1", "moment2"
    _beta1_pow_acc_str, _beta2_pow_acc_str = "beta1_pow_acc", "beta2_pow_acc"
    _beta1: Any
    _beta2: Any
    _epsilon: Any

    def _set_betas(self, beta1: Any, beta2: Any, epsilon: Any) -> None:
        check_fraction(beta1=beta1, beta2=beta2)
        check_not_negative(epsilon=epsilon)
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon)

    def _state(self) -> dict[str, Accumulator]:
        # Paddle starts the powers from the default betas when tensors supply the real ones.
        first1 = 0.9 if isinstance(self._beta1, Tensor) else self._beta1
        first2 = 0.999 if isinstance(self._beta2, Tensor) else self._beta2
        return {
            "Moment1": Accumulator(self._moment1_acc_str),
            "Moment2": Accumulator(self._moment2_acc_str),
            "Beta1Pow": Accumulator(self._beta1_pow_acc_str, first1, scalar=True),
            "Beta2Pow": Accumulator(self._beta2_pow_acc_str, first2, scalar=True),
        }

    def _attrs(self) -> dict[str, Any]:
        return {"beta1": self._beta1, "beta2": self._beta2, "epsilon": self._epsilon}


class Adam(TwoMoments):
    """Adam. With `lazy_mode`, a sparse gradient updates only its own rows."""

    type = "adam"
    _lazy_mode: bool

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        name: str | None = None,
        amsgrad: bool = False,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision, self._amsgrad = multi_precision, amsgrad
        self._set_betas(beta1, beta2, epsilon)
        self._set_options(lazy_mode=lazy_mode)

    def _state(self) -> dict[str, Accumulator]:
        return super()._state() | ({"Moment2Max": Accumulator("moment2_max")} if self._amsgrad else {})

    def _attrs(self) -> dict[str, Any]:
        old = {"plain_epsilon": True} if state.level.adam_epsilon_is_plain and self.type == "adam" else {}
        return super()._attrs() | {"lazy_mode": self._lazy_mode, "amsgrad": self._amsgrad} | old

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        decays = self.regularization is not None and not state.static
        if decays and any(grad._t.is_sparse for _, grad in gradients_of(self._parameters())):
            raise RuntimeError("Adam's weight_decay can't be used with sparse gradients. Use AdamW.")
        return super().step(closure)


class AdamW(Adam):
    """Adam, with weight decay applied to the parameter and not through the gradient."""

    type = "adamw"
    _weight_decay: Any

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Iterable[Any] | None = None,
        weight_decay: float | Tensor = 0.01,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        name: str | None = None,
        amsgrad: bool = False,
        use_lowprecision_moment: bool = False,
    ) -> None:
        check_type(
            weight_decay, "weight_decay", (float, Tensor, *[int] * state.level.weight_decay_may_be_int)
        )
        assert lr_ratio is None or callable(lr_ratio), "lr_ratio must be a function of a parameter."
        self._lr_ratio, self._apply_decay_param_fun = lr_ratio, apply_decay_param_fun
        self._use_lowprecision_moment, self._wide_state = use_lowprecision_moment, not use_lowprecision_moment
        given = learning_rate, beta1, beta2, epsilon, parameters, None, grad_clip, lazy_mode, multi_precision
        super().__init__(*given, name=name, amsgrad=amsgrad)
        self._set_options(weight_decay=weight_decay)
        for group in self._param_groups if self._has_groups() else ():
            if group["weight_decay"] is None:
                group["weight_decay"] = weight_decay

    def _decay_in_group(self, param: Any, weight_decay: Any) -> None:
        """A group's `weight_decay` is an attribute of the op here, and no regularizer."""

    def _attrs(self) -> dict[str, Any]:
        return super()._attrs() | {"coeff": self._weight_decay}

    def _attrs_may_differ(self, pairs: Pairs) -> bool:
        return self._apply_decay_param_fun is not None or self._lr_ratio is not None

    def _own_attrs(self, param: Any) -> dict[str, Any]:
        decays = self._apply_decay_param_fun is None or bool(self._apply_decay_param_fun(param.name))
        return {
            "lr_ratio": 1.0 if self._lr_ratio is None else float(self._lr_ratio(param)),
            "with_decay": decays and self._weight_decay is not None,
        }

    def sharded_state_dict(self, model_sharded_state_dict: dict[str, Any]) -> dict[str, Any]:
        """The accumulators and master weights, named and split as their parameters are."""
        from ..distributed.flex_checkpoint.dcp.sharded_weight import sharded_optimizer_state

        return sharded_optimizer_state(self, model_sharded_state_dict)


class Adamax(Optimizer):
    """Adam with a decaying maximum of the gradient in place of its second moment."""

    type = "adamax"
    _wide_state = True
    _moment_acc_str, _inf_norm_acc_str, _beta1_pow_acc_str = "moment", "inf_norm", "beta1_pow_acc"
    _beta1: Any
    _beta2: Any
    _epsilon: Any

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        check_fraction(beta1=beta1, beta2=beta2)
        check_not_negative(epsilon=epsilon)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon)

    def _state(self) -> dict[str, Accumulator]:
        return {
            "Moment": Accumulator(self._moment_acc_str),
            "InfNorm": Accumulator(self._inf_norm_acc_str),
            "Beta1Pow": Accumulator(self._beta1_pow_acc_str, self._beta1, scalar=True),
        }

    def _attrs(self) -> dict[str, Any]:
        return {"beta1": self._beta1, "beta2": self._beta2, "epsilon": self._epsilon}

    def _finish_update(self, block: Any, parameters_and_grads: Any) -> None:
        powers = [self._get_accumulator_master(self._beta1_pow_acc_str, p) for p, _ in parameters_and_grads]
        if self._updates_together(parameters_and_grads):
            ops.merged_scale_unless_skipped(powers, scale=self._beta1)
            return
        for pair, power in zip(parameters_and_grads, powers):
            with updating(*pair):
                self._scale_state(power, self._beta1)


class Lamb(TwoMoments):
    """Adam, with each parameter's step scaled to the size of that parameter."""

    type = "lamb"
    _lamb_weight_decay: float
    _exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-06,
        parameters: Iterable[Any] | None = None,
        grad_clip: ClipGradBase | None = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._multi_precision = multi_precision
        self.always_adapt = always_adapt or state.level.lamb_always_adapts
        self._set_betas(beta1, beta2, epsilon)
        self._set_options(
            lamb_weight_decay=lamb_weight_decay, exclude_from_weight_decay_fn=exclude_from_weight_decay_fn
        )

    def _attrs(self) -> dict[str, Any]:
        own = {"always_adapt": self.always_adapt, "correct_bias": state.level.lamb_corrects_bias}
        return super()._attrs() | own

    def _attrs_may_differ(self, pairs: Pairs) -> bool:
        return self._exclude_from_weight_decay_fn is not None

    def _own_attrs(self, param: Any) -> dict[str, Any]:
        excludes = self._exclude_from_weight_decay_fn
        return {"weight_decay": 0.0 if excludes is not None and excludes(param) else self._lamb_weight_decay}


class NAdam(TwoMoments):
    """Adam with Nesterov's momentum."""

    type = "nadam"
    _momentum_decay: float

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.002,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float = 1e-08,
        momentum_decay: float = 0.004,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        check_not_negative(learning_rate=learning_rate, momentum_decay=momentum_decay)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_betas(beta1, beta2, epsilon)
        self._set_options(momentum_decay=momentum_decay)

    def _state(self) -> dict[str, Accumulator]:
        return _ones_and_moments(
            MomentumDecayPow="momentum_decay_pow", Beta2Pow="beta2_pow", MuProduct="mu_product"
        )

    def _attrs(self) -> dict[str, Any]:
        return super()._attrs() | {"momentum_decay": self._momentum_decay}


class RAdam(TwoMoments):
    """Adam that takes plain momentum steps until its second moment can be trusted."""

    type = "radam"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float = 1e-08,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        check_not_negative(learning_rate=learning_rate)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_betas(beta1, beta2, epsilon)

    def _state(self) -> dict[str, Accumulator]:
        return _ones_and_moments(Beta1Pow="beta1_pow", Beta2Pow="beta2_pow", Rho="rho")


def _ones_and_moments(**names: str) -> dict[str, Accumulator]:
    ones = {slot: Accumulator(name, 1.0) for slot, name in names.items()}
    return ones | {"Moment1": Accumulator("moment1"), "Moment2": Accumulator("moment2")}
