"""The strategies that wrap or replace an optimizer, each set up from a DistributedStrategy."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ... import optimizer
from ..._core.namespace import lazy_names
from ...optimizer import wrappers
from ...optimizer.lars import LarsMomentum
from .strategy import DistributedStrategy

__all__ = [
    "AMPOptimizer",
    "DGCMomentumOptimizer",
    "GradientMergeOptimizer",
    "LambOptimizer",
    "LarsOptimizer",
    "RecomputeOptimizer",
]


class MetaOptimizer(wrappers.Wrapper):
    """Stands for `wrap(optimizer, user_defined_strategy)`, where the strategy may be set later."""

    def __init__(self, optimizer: Any) -> None:
        self.inner_opt, self.user_defined_strategy = optimizer, DistributedStrategy()

    def _set_basic_info(
        self,
        loss: Any,
        role_maker: Any,
        user_defined_optimizer: Any,
        user_defined_strategy: DistributedStrategy,
    ) -> None:
        self.user_defined_strategy = user_defined_strategy

    @cached_property
    def _optimizer(self) -> Any:
        return self.wrap(self.inner_opt, self.user_defined_strategy)

    @staticmethod
    def wrap(inner: Any, strategy: DistributedStrategy) -> Any:
        raise NotImplementedError


class AMPOptimizer(MetaOptimizer):
    @staticmethod
    def wrap(inner: Any, strategy: DistributedStrategy) -> Any:
        from ...static import amp

        options = dict(strategy.amp_configs)
        options["use_bf16"] = options.pop("use_pure_bf16")
        options["use_pure_fp16"] |= options["use_bf16"]
        if options.pop("use_optimizer_fp16"):
            raise NotImplementedError("amp_configs does not support use_optimizer_fp16.")
        white, black, names = [
            set(options.pop(f"custom_{name}")) for name in ("white_list", "black_list", "black_varnames")
        ]
        dtype = "bfloat16" if options["use_bf16"] else "float16"
        return amp.decorate(inner, amp.AutoMixedPrecisionLists(white, black, names, dtype=dtype), **options)


class RecomputeOptimizer(MetaOptimizer):
    @staticmethod
    def wrap(inner: Any, strategy: DistributedStrategy) -> Any:
        if strategy.recompute_configs["enable_offload"]:
            raise NotImplementedError("recompute_configs does not support enable_offload.")
        wrapped = wrappers.RecomputeOptimizer(inner)
        wrapped._set_checkpoints(list(strategy.recompute_configs["checkpoints"]))
        return wrapped


class GradientMergeOptimizer(MetaOptimizer):
    @staticmethod
    def wrap(inner: Any, strategy: DistributedStrategy) -> Any:
        return wrappers.GradientMergeOptimizer(inner, **strategy.gradient_merge_configs)


def applies_to(inner: Any, strategy: str, *kinds: type) -> bool:
    """As in Paddle, a strategy for other optimizers is left out with a warning."""
    if not isinstance(inner, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        warnings.warn(f"{strategy} is off: it needs {wanted}, not {type(inner).__name__}.", stacklevel=2)
    return isinstance(inner, kinds)


class LambOptimizer(MetaOptimizer):
    @staticmethod
    def wrap(inner: Any, strategy: DistributedStrategy) -> Any:
        if not applies_to(inner, "lamb", optimizer.Adam):
            return inner
        endings = tuple(strategy.lamb_configs["exclude_from_weight_decay"])
        lamb = optimizer.Lamb(
            inner._learning_rate,
            lamb_weight_decay=strategy.lamb_configs["lamb_weight_decay"],
            beta1=inner._beta1,
            beta2=inner._beta2,
            epsilon=inner._epsilon,
            exclude_from_weight_decay_fn=lambda param: param.name.endswith(endings),
            parameters=inner._parameter_list,
            grad_clip=inner._grad_clip,
            always_adapt=True,
        )
        lamb.regularization = inner.regularization
        return lamb


class LarsOptimizer(MetaOptimizer):
    @staticmethod
    def wrap(inner: Any, strategy: DistributedStrategy) -> Any:
        if not applies_to(inner, "lars", optimizer.Momentum):
            return inner
        return LarsMomentum(
            inner._learning_rate,
            inner._momentum,
            parameter_list=inner._parameter_list,
            regularization=inner.regularization,
            grad_clip=inner._grad_clip,
            **strategy.lars_configs,
        )


class DGCMomentumOptimizer:
    """Deep gradient compression is not supported. Scripts import this name, and making one is an error."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        rampup_begin_step: int,
        rampup_step: int = 1,
        sparsity: Sequence[float] = (0.999,),
        *args: Any,
        **kwargs: Any,
    ) -> None:
        wrappers.require_static("DGCMomentumOptimizer")
        raise NotImplementedError("DGCMomentumOptimizer is not supported. Use Momentum.")


__getattr__ = lazy_names(
    __name__,
    {
        "distributed.fleet.meta_parallel.hybrid_optimizer": (
            "dygraph_optimizer.dygraph_sharding_optimizer.DygraphShardingOptimizer"
        ),
        "distributed.optimizer_wrapper": "dygraph_optimizer.hybrid_parallel_optimizer.HybridParallelClipGrad",
        "distributed.io": "sharding.utils.save_persistables",
    },
)
