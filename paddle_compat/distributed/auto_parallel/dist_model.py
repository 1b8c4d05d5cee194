"""to_static: a layer on a mesh, with its loss and optimizer, as one callable. The steps run in dygraph mode."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from ..._core.checks import check_choice, check_type
from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from ...nn import Layer
from ...tensor import to_tensor
from ..fleet.strategy import Options
from .optimizers import ShardingStage1, ShardOptimizer

__all__ = ["DistModel", "Strategy", "to_static"]


class Strategy:
    """`sharding`, `gradient_merge`, `pipeline` and `fused_passes`. Each is off until its `enable` is set."""

    __slots__ = ("fused_passes", "gradient_merge", "pipeline", "sharding")

    def __init__(self, config: dict[str, dict[str, Any]] | None = None) -> None:
        if not isinstance(config, dict | None):
            raise ValueError(f"config must be a dict, not {type(config).__name__}.")
        self.sharding = Options(enable=False, stage=1, degree=8)
        self.gradient_merge = Options(enable=False, k_steps=1, avg=True)
        self.pipeline = Options(enable=False, schedule_mode="1F1B", micro_batch_size=1, accumulate_steps=1)
        self.fused_passes = Options(enable=False, gemm_epilogue=False, dropout_add=False)
        for name, options in (config or {}).items():
            check_choice(name, "Each key of config", self.__slots__)
            for option, value in options.items():
                setattr(getattr(self, name), option, value)


class DistModel:
    """A call takes the layer's inputs and then, unless it predicts, the labels. It gives NumPy arrays."""

    def __init__(
        self,
        layer: Layer,
        loader: Any = None,
        loss: Callable[..., Tensor] | None = None,
        optimizer: Any = None,
        strategy: Strategy | None = None,
    ) -> None:
        check_type(layer, "layer", Layer)
        check_type(strategy := strategy or Strategy(), "strategy", Strategy)
        if strategy.pipeline.enable:
            raise NotImplementedError("to_static does not support pipeline. Use fleet's PipelineLayer.")
        if strategy.sharding.enable and strategy.sharding.stage != 1:
            raise NotImplementedError(
                "to_static supports sharding's stage 1 only. Use group_sharded_parallel."
            )
        if optimizer is not None and not isinstance(optimizer, ShardOptimizer):
            optimizer = ShardOptimizer(optimizer, None)
        if optimizer is not None and strategy.sharding.enable:
            optimizer._shard_fn = optimizer._shard_fn or ShardingStage1()
        self._layer, self._loss, self._optimizer, self.dist_loader = layer, loss, optimizer, loader
        merge = strategy.gradient_merge
        self._period = merge.k_steps if merge.enable else 1
        self._divisor, self._passes = self._period if merge.avg else 1, 0
        self._enter("predict" if loss is None else "eval" if optimizer is None else "train")

    def _enter(self, mode: str) -> None:
        if (mode != "predict" and self._loss is None) or (mode == "train" and self._optimizer is None):
            raise RuntimeError(f"to_static needs {'an optimizer and ' * (mode == 'train')}a loss, to {mode}.")
        self._mode = mode
        self._layer.train() if mode == "train" else self._layer.eval()

    def train(self) -> None:
        self._enter("train")

    def eval(self) -> None:
        self._enter("eval")

    def predict(self) -> None:
        self._enter("predict")

    def __call__(self, *args: Any) -> Any:
        inputs = [x if isinstance(x, Tensor) else to_tensor(x) for x in args]
        with torch.set_grad_enabled(self._mode == "train"):
            if self._loss is None or self._mode == "predict":
                return [x.numpy() for x in _listed(self._layer(*inputs))]
            loss = self._loss(*_listed(self._layer(*inputs[:-1])), inputs[-1])
            if self._mode == "train":
                wrap(loss._t / self._divisor).backward()
                self._passes += 1
                if self._passes % self._period == 0:
                    self._optimizer.step()
                    self._optimizer.clear_grad()
        return loss.numpy()

    def state_dict(self, mode: str = "all") -> dict[str, Any]:
        """The parameters, the optimizer's tensors, or both, by their own names."""
        check_choice(mode, "mode", ("all", "param", "opt"))
        found = {} if mode == "opt" else {x.name: x for x in self._layer.state_dict().values()}
        if mode != "param" and self._optimizer is not None:
            own = self._optimizer.state_dict()
            tensors = [*own.values(), *own.get("master_weights", {}).values()]
            found |= {x.name: x for x in tensors if isinstance(x, Tensor)}
        return found

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        own = self.state_dict()
        if unknown := state_dict.keys() - own.keys():
            raise ValueError(f"The model has no {sorted(unknown)}.")
        for name, value in state_dict.items():
            own[name].set_value(value)


def _listed(outputs: Any) -> list[Tensor]:
    return list(outputs) if isinstance(outputs, list | tuple) else [outputs]


def to_static(
    layer: Layer,
    loader: Any = None,
    loss: Any = None,
    optimizer: Any = None,
    strategy: Strategy | None = None,
) -> Any:
    """A DistModel, and before Paddle 3 the loader too. Every rank reads whole batches from it."""
    model = DistModel(layer, loader, loss, optimizer, strategy)
    return (model, loader) if state.level.dist_model_with_loader else model
