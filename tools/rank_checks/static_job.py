"""Training the transformer as a static program under a fleet strategy."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from paddle_compat import distributed, static
from paddle_compat._core import unique_name
from paddle_compat._core.state import state
from paddle_compat.distributed import fleet

from .comparison import Run, adamw, share
from .transformer import BLOCKS, LENGTH, WHOLE, Parts, Transformer, attr, batches, first_value


class SplitParts(Parts):
    """Layers made by `distributed.split`. `axes` says how each split parameter is divided."""

    def __init__(self, count: int) -> None:
        self.count, self.index, self.axes = count, distributed.get_rank() % count, dict[str, int]()

    def _attr(self, name: str, axis: int | None, *shape: int) -> Any:
        if axis is None:
            return attr(name, first_value(name, *shape))
        self.axes[name] = axis
        return attr(name, np.split(first_value(name, *shape), self.count, axis)[self.index])

    def _layer(self, operation: str, axis: int, size: Any, **options: Any) -> Any:
        options |= {"size": size, "operation": operation, "axis": axis, "num_partitions": self.count}
        return partial(distributed.split, **options)

    def column(self, name: str, inputs: int, outputs: int) -> Any:
        weight, bias = self._attr(f"{name}.w", 1, inputs, outputs), self._attr(f"{name}.b", 0, outputs)
        size = (inputs, outputs)
        return self._layer("linear", 1, size, weight_attr=weight, bias_attr=bias, gather_out=name == "head")

    def row(self, name: str, inputs: int, outputs: int) -> Any:
        weight, bias = self._attr(f"{name}.w", 0, inputs, outputs), self._attr(f"{name}.b", None, outputs)
        return self._layer("linear", 0, (inputs, outputs), weight_attr=weight, bias_attr=bias)

    def embedding(self, name: str, rows: int, width: int) -> Any:
        return self._layer("embedding", 0, (rows, width), weight_attr=self._attr(name, 0, rows, width))


@dataclass
class Job:
    """The ranks that the degrees leave are replicas. `options` are more fields of the strategy."""

    stages: int = 1
    shards: int = 1
    parts: int = 1
    options: dict[str, Any] = field(default_factory=dict)
    optimizer: Callable[[], Any] = adamw
    tied: bool = False
    #: Without fleet, and on whole batches.
    alone: bool = False

    def build(self) -> "Job":
        self.main, self.startup, self.scope = static.Program(), static.Program(), static.Scope()
        world, rank = (1, 0) if self.alone else (distributed.get_world_size(), distributed.get_rank())
        self.replicas = world // (self.stages * self.shards * self.parts)
        replica, _, shard, _ = np.unravel_index(rank, (self.replicas, self.stages, self.shards, self.parts))
        self.index, self.count = int(replica * self.shards + shard), self.replicas * self.shards
        self.layers = SplitParts(self.parts) if self.parts > 1 else WHOLE
        with state.changed(static=True), static.program_guard(self.main, self.startup), unique_name.guard():
            checkpoints = self._forward()
            self.wrapped = self.optimizer()
            if not self.alone:
                fleet.init(is_collective=True, strategy=self._strategy(checkpoints))
                self.wrapped = fleet.distributed_optimizer(self.wrapped)
            self.wrapped.minimize(self.loss)
        self.executor = static.Executor()
        self.executor.run(self.startup, scope=self.scope)
        if hasattr(self.wrapped, "amp_init"):
            self.wrapped.amp_init(self.executor.place, self.scope)
        return self

    def _forward(self) -> list[str]:
        def stage(step: int) -> Any:
            """The embeddings, the blocks and the loss are spread evenly."""
            tag = f"gpu:{step * self.stages // (BLOCKS + 2)}"
            return static.device_guard(tag) if self.stages > 1 else nullcontext()

        ids, labels = (
            static.data("ids", [None, LENGTH], "int64"),
            static.data("labels", [None, LENGTH, 1], "int64"),
        )
        model = Transformer(self.layers, self.tied)
        with stage(0):
            results = [model.embeddings(ids)]
        for step, block in enumerate(model.blocks, 1):
            with stage(step):
                results.append(block(results[-1]))
        with stage(BLOCKS + 1):
            x = model.norm(results[-1])
            logits = WHOLE.logits(x, model.embeddings.words.weight) if model.head is None else model.head(x)
            self.loss = WHOLE.loss(logits, labels)
        return [x.name for x in results]

    def _strategy(self, checkpoints: list[str]) -> Any:
        strategy: Any = fleet.DistributedStrategy()
        strategy.pipeline, strategy.pipeline_configs = self.stages > 1, {"accumulate_steps": 2}
        strategy.sharding, strategy.tensor_parallel = self.shards > 1, self.parts > 1
        strategy.tensor_parallel_configs = {"tensor_parallel_degree": self.parts}
        degrees = {"dp": self.replicas, "pp": self.stages, "sharding": self.shards, "mp": self.parts}
        strategy.sharding_configs = {f"{axis}_degree": degree for axis, degree in degrees.items()}
        strategy.sharding_configs = {"segment_broadcast_MB": 0.005}
        strategy.recompute_configs = {"checkpoints": checkpoints}
        for name, value in self.options.items():
            setattr(strategy, name, value)
        return strategy

    def step(self, batch: Any) -> float:
        """This rank's loss, which is NaN on a stage that has none."""
        feed = {name: share(array, self.index, self.count) for name, array in zip(("ids", "labels"), batch)}
        (loss,) = self.executor.run(self.main, feed, [self.loss], scope=self.scope)
        return np.nan if loss is None else loss.item()

    def held(self) -> dict[str, np.ndarray]:
        """Everything that this rank keeps from one step to the next."""
        values = {name: self.scope.load(name) for name in self.scope.local_var_names()}
        return {name: value.cpu().numpy().copy() for name, value in values.items() if value is not None}

    def weights(self) -> dict[str, np.ndarray]:
        """This rank's parameters, with the other ranks' parts of split ones. A master weight stands for its copy."""
        held = self.held()
        own = {
            p.name: held.get(f"{p.name}_fp32_master_0", held.get(p.name)) for p in self.main.all_parameters()
        }
        weights = {name: value for name, value in own.items() if value is not None}
        if isinstance(self.layers, SplitParts):
            distributed.all_gather_object(everyone := list[Any](), weights)
            first = distributed.get_rank() - self.layers.index
            for name in weights.keys() & self.layers.axes.keys():
                parts = [each[name] for each in everyone[first : first + self.parts]]
                weights[name] = np.concatenate(parts, self.layers.axes[name])
        return weights

    def train(self) -> Run:
        self.build()
        losses = [[self.step(batch) for batch in batches()]]
        if not self.alone:
            distributed.all_gather_object(everyone := list[Any](), losses[0])
            losses = everyone
        return Run(np.nanmean(losses, 0).tolist(), self.weights())
