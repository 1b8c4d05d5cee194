"""DataParallel: torch's DDP around a Layer's twin."""

import inspect
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.nn.parallel import DistributedDataParallel

from .._core.errors import at_user_line
from .._core.state import state
from .._core.tensor import Tensor
from .._ops.collective import reduced
from ..nn import Layer
from ..nn.twin import to_paddle, to_torch
from .communication import Group, broadcast
from .model_wrapper import ModelWrapper, hidden_tensors

__all__ = ["DataParallel", "sync_params_buffers"]

#: As in Paddle, each rank keeps its own buffers. Newer torch releases have another name for the option.
_NEWER = "forward_sync_buffers" in inspect.signature(DistributedDataParallel).parameters
_LOCAL_BUFFERS: dict[str, Any] = {"forward_sync_buffers" if _NEWER else "broadcast_buffers": False}


def sync_params_buffers(
    model: Layer,
    comm_group: Group | None = None,
    src_rank: int = 0,
    is_model_parallel: bool = False,
    fuse_params: bool = True,
    *,
    with_buffers: bool = True,
) -> None:
    """Give every rank `src_rank`'s state dict, but for the tensors marked `no_sync`."""
    for tensor in model._state_dict_impl(use_hook=False).values() if with_buffers else model.parameters():
        if not (
            getattr(tensor, "no_sync", False)
            or (is_model_parallel and getattr(tensor, "is_distributed", False))
        ):
            broadcast(tensor, src_rank, comm_group)


class _Reducer(DistributedDataParallel):
    def _run_ddp_forward(self, *inputs: Any, **kwargs: Any) -> Any:
        result = super()._run_ddp_forward(*inputs, **kwargs)
        return result, hidden_tensors(result) if self.find_unused_parameters else ()

    def _build_params_for_reducer(self) -> tuple[list[Any], list[bool]]:
        """DDP expects sparse gradients only of torch's own embeddings, and knows nothing of `no_sync` marks."""
        root: Any = self.module.layer
        layers = (
            x for x in root.sublayers(True) if getattr(x, "_sparse", False) or getattr(x, "_is_sparse", False)
        )
        sparse = {id(p._t) for layer in layers for p in layer.parameters(False)}
        if any(getattr(p, "no_sync", False) for p in root.parameters()):
            raise NotImplementedError("DataParallel does not support parameters that are marked no_sync.")
        parameters, expected = super()._build_params_for_reducer()
        expected = [flag or id(p) in sparse for p, flag in zip(parameters, expected)]
        self.has_sparse_gradients = any(expected)
        return parameters, expected


def _average(group: Group, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """NCCL can't sum sparse tensors, so the ranks exchange their rows."""
    if not bucket.buffer().is_sparse:
        return allreduce_hook(group.process_group, bucket)
    done: torch.futures.Future[torch.Tensor] = torch.futures.Future()
    done.set_result(reduced(bucket.buffer(), group.id) / group.nranks)
    return done


class DataParallel(ModelWrapper):
    """Starts every rank from the first one's weights, and averages gradients during the backward pass."""

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        super().__init__(layers, "data_parallel")
        self.group, self.find_unused_parameters = group or Group(0), find_unused_parameters
        self._reducer: _Reducer | None = None
        if self.group.nranks <= 1:
            return
        if not dist.is_initialized():
            raise RuntimeError(at_user_line("Call paddle.distributed.init_parallel_env before DataParallel."))
        sync_params_buffers(layers, self.group, self.group.ranks[0])
        if any(parameter.trainable for parameter in layers.parameters()):
            self._reducer = _Reducer(
                layers._twin,
                init_sync=False,
                process_group=self.group.process_group,
                bucket_cap_mb=comm_buffer_size,
                find_unused_parameters=find_unused_parameters,
                **_LOCAL_BUFFERS,
            )
            if self._reducer.has_sparse_gradients:
                self._reducer.register_comm_hook(self.group, _average)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._reducer is None or state.static:
            return self._layers(*inputs, **kwargs)
        inputs, kwargs = to_torch((inputs, kwargs))
        return to_paddle(self._reducer(*inputs, **kwargs)[0])

    def no_sync(self) -> AbstractContextManager[None]:
        """Gradients of the passes inside add up locally, and are averaged with those of the next pass outside."""
        return nullcontext() if self._reducer is None else self._reducer.no_sync()

    def scale_loss(self, loss: Tensor) -> Tensor:
        """For 1.x programs. The backward pass averages, so the loss is left as it is."""
        return loss

    def apply_collective_grads(self) -> None:
        """For 1.x programs. The backward pass has already done it."""
