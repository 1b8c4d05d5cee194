"""PipelineParallel: training and evaluating a PipelineLayer, a batch at a time."""

from collections.abc import Mapping
from itertools import islice
from types import MappingProxyType
from typing import Any

import torch
import torch.distributed as dist

from ...._core.checks import check_choice, check_type, require
from ...._core.place import current_device
from ...._core.state import state
from ...._core.tensor import Tensor, wrap
from ..topology import HybridCommunicateGroup
from .hybrid_optimizer import HybridParallelOptimizer
from .pipeline_engine import Engine
from .pipeline_layer import PipelineLayer
from .wrappers import MetaParallelBase

__all__ = ["PipelineParallel", "PipelineParallelWithInterleave"]


class PipelineParallel(MetaParallelBase):
    """A batch is `[inputs, labels]`, or an iterator of such micro-batches.

    Each of the two is a tensor of `accumulate_steps * micro_batch_size` rows, a list with an item for each
    micro-batch, None, or a tuple or dict of those. Only the first stage needs inputs, and the last labels.
    """

    _layers: PipelineLayer
    #: Paddle's Trainer reads these. Gradients are joined after the last micro-batch, so nothing overlaps.
    _dp_comm_overlap = _sharding_comm_overlap = False
    _chunk_2_comm_buffers: Mapping[int, Any] = MappingProxyType({})

    def __init__(self, layers: PipelineLayer, hcg: HybridCommunicateGroup, strategy: Any) -> None:
        check_type(layers, "The model of a job with a pp_degree", PipelineLayer)
        self.num_stages, self.stage_id = hcg.get_pipe_parallel_world_size(), hcg.get_stage_id()
        if (layers._num_stages, layers._stage_id) != (self.num_stages, self.stage_id):
            raise ValueError(
                f"The PipelineLayer is stage {layers._stage_id} of {layers._num_stages}, "
                f"but hybrid_configs makes this rank stage {self.stage_id} of {self.num_stages}."
            )
        configs = strategy.pipeline_configs
        check_choice(configs["schedule_mode"], "schedule_mode", ("1F1B", "F-then-B"))
        super().__init__(layers, hcg, strategy)
        self.micro_batch_size, self.accumulate_steps = (
            configs["micro_batch_size"],
            configs["accumulate_steps"],
        )
        self._delay_scale_loss = strategy.hybrid_configs["pp_configs"].delay_scale_loss
        self.pp_group, self.global_rank = hcg.get_pipe_parallel_group(), hcg.get_global_rank()
        self._engine = Engine(layers, self.pp_group, configs["schedule_mode"])

    def is_pipeline_first_stage(self, ignore_virtual: bool = False) -> bool:
        return self.stage_id == 0

    def is_pipeline_last_stage(self, ignore_virtual: bool = False) -> bool:
        return self.stage_id == self.num_stages - 1

    def _micro_batch(self, data: Any, index: int) -> Any:
        count, rows = self.accumulate_steps, self.micro_batch_size
        if isinstance(data, tuple):
            return tuple(self._micro_batch(item, index) for item in data)
        if isinstance(data, dict):
            return {key: self._micro_batch(item, index) for key, item in data.items()}
        if isinstance(data, list):
            require(
                len(data) == count, f"A list has {len(data)} micro-batches, but accumulate_steps is {count}."
            )
            return data[index].detach() if isinstance(data[index], Tensor) else data[index]
        if data is None:
            return None
        check_type(data, "A pipeline's data", Tensor)
        require(
            data.shape[:1] == [count * rows],
            f"A tensor of shape {data.shape} isn't accumulate_steps={count} times micro_batch_size={rows} rows.",
        )
        return data[index * rows : (index + 1) * rows].detach()

    def _micro_batches(self, data: Any) -> tuple[list[Any], list[Any]]:
        """The inputs and the labels, with None for those that this stage doesn't need."""
        count, needed = self.accumulate_steps, (self.is_pipeline_first_stage(), self.is_pipeline_last_stage())
        require(count > 0, f"accumulate_steps must be 1 or more, not {count}.")
        require(data is not None or not any(needed), "The first and the last stage need the data.")
        if not any(needed):
            pairs = [(None, None)] * count
        elif isinstance(data, list | tuple):
            require(len(data) == 2, f"A batch must be [inputs, labels], but has {len(data)} items.")
            own = tuple(part if needs else None for part, needs in zip(data, needed))
            pairs = [self._micro_batch(own, index) for index in range(count)]
        else:
            pairs = list(islice(data, count))
            require(len(pairs) == count, f"The data ended after {len(pairs)} of {count} micro-batches.")
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    def _mean_loss(self, data: Any, scaler: Any = None) -> Tensor:
        """Run the batch, with its backward passes if gradients are on. Every stage gets the loss."""
        (inputs, labels), losses, loss_fn = self._micro_batches(data), [], self._layers._loss_fn

        def finish(index: int, result: Any) -> Tensor:
            if loss_fn is None:
                raise ValueError("The PipelineLayer needs a loss_fn.")
            check_type(loss := loss_fn(result, labels[index]), "The result of loss_fn", Tensor)
            losses.append(loss._t.detach() / self.accumulate_steps)
            loss = loss if self._delay_scale_loss else wrap(loss._t / self.accumulate_steps)
            return scaler.scale(loss) if scaler else loss

        self._engine.run(inputs, finish)
        message: list[Any] = [torch.stack(losses).sum(0).cpu() if losses else None]
        dist.broadcast_object_list(message, self.pp_group.ranks[-1], self.pp_group.process_group)
        return wrap(message[0].to(current_device()))

    def forward_backward_pipeline(self, data: Any, scaler: Any = None) -> Tensor:
        """Add the batch's gradients to the parameters', and give its mean loss."""
        require(torch.is_grad_enabled(), "A pipeline can't train under no_grad.")
        with self._layers.summing_shared_gradients():
            return self._mean_loss(data, scaler)

    def _prepare_training(self, data: Any, optimizer: Any, lr_scheduler: Any) -> Any:
        check_type(
            optimizer, "The optimizer, which fleet.distributed_optimizer makes,", HybridParallelOptimizer
        )
        self.optimizer, self.lr_scheduler = optimizer, lr_scheduler
        self._layers.train()
        return data

    def train_batch(self, data: Any, optimizer: Any, lr_scheduler: Any = None, scaler: Any = None) -> Tensor:
        """One update. It also clears the gradients, and steps the scheduler."""
        loss = self.forward_backward_pipeline(self._prepare_training(data, optimizer, lr_scheduler), scaler)
        for parameter in self._layers.parameters() if self._delay_scale_loss else ():
            if parameter._t.grad is not None:
                parameter._t.grad.div_(self.accumulate_steps)
        with state.changed(cast_inputs=None):
            if scaler:
                scaler.step(optimizer)
                scaler.update()
            else:
                optimizer.step()
        optimizer.clear_grad()
        if lr_scheduler:
            lr_scheduler.step()
        return loss

    def eval_batch(self, data: Any, compute_loss: bool = False) -> Any:
        """The mean loss, or else the last stage's result for each micro-batch. Other stages get an empty list."""
        self._layers.eval()
        results: dict[int, Any] = {}
        with torch.no_grad():
            if compute_loss:
                return self._mean_loss(data)
            self._engine.run(self._micro_batches(data)[0], results.__setitem__)
        return [results[index] for index in sorted(results)]


PipelineParallelWithInterleave = PipelineParallel
