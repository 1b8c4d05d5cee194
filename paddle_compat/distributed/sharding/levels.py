"""group_sharded_parallel, and saving what it made."""

from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import Any

from ..._core import ranks
from ..._core.checks import check_choice, check_type
from ..._core.dtensors import whole
from ..._core.dtype import VarType
from ..._core.tensor import Tensor, wrap
from ..._formats.files import together
from ...amp.grad_scaler import any_rank
from ...io.checkpoints import save
from ...nn import Layer
from ..communication import Group, all_gather_object, barrier, broadcast
from ..data_parallel import sync_params_buffers
from ..fleet.topology import HybridCommunicateGroup
from ..model_wrapper import ModelWrapper
from ..optimizer_wrapper import clip_across
from .owners import GroupShardedOptimizerStage2
from .slices import GroupShardedStage3, SlicedOptimizer

__all__ = ["GroupShardedScaler", "GroupShardedStage2", "group_sharded_parallel", "save_group_sharded_model"]


class GroupShardedStage2(ModelWrapper):
    """A rank keeps the gradients of its own parameters only, and sends the others during the backward pass."""

    def __init__(
        self,
        layer: Layer,
        sharding_optimizer: Any,
        group: Group | None = None,
        sync_buffers: bool = False,
        buffer_max_size: int = 2**23,
        auto_refresh_trainable: bool = True,
        device: str = "gpu",
        dp_group: Group | None = None,
    ) -> None:
        super().__init__(layer, "group_sharded")
        self._group = group or Group(0)
        for optimizer in sharding_optimizer if isinstance(sharding_optimizer, list) else [sharding_optimizer]:
            check_type(optimizer, "sharding_optimizer", GroupShardedOptimizerStage2)
            optimizer._dp_group = optimizer._dp_group or dp_group
            optimizer._shard_gradients(buffer_max_size)
        for buffer in layer.buffers() if sync_buffers else ():
            broadcast(buffer, self._group.ranks[0], self._group)

    @property
    def _layer(self) -> Layer:
        return self._layers

    def __getattr__(self, name: str) -> Any:
        return self._own_or_wrapped(name)

    def _set_reduce_overlap(self, reduce_overlap: bool) -> None:
        """A tuning hint."""


def GroupShardedScaler(scaler: Any) -> Any:
    """Makes every rank skip an update if one overflowed."""
    scaler.reduce_found_inf = any_rank
    return scaler


#: Their names up to 2.4.
ShardingScaler, ShardingStage2 = GroupShardedScaler, GroupShardedStage2
ShardingOptimizerStage2 = GroupShardedOptimizerStage2


class Type(Enum):
    fp16 = VarType.FP16
    bf16 = VarType.BF16
    fp32 = VarType.FP32


def group_sharded_parallel(
    model: Layer,
    optimizer: Any,
    level: str,
    scaler: Any = None,
    group: Group | None = None,
    offload: bool = False,
    sync_buffers: bool = False,
    buffer_max_size: int = 2**23,
    segment_size: int = 2**20,
    sync_comm: bool = False,
    dp_group: Group | None = None,
    exclude_layer: Sequence[Any] | None = None,
) -> tuple[Any, Any, Any]:
    """Gives the model, optimizer and scaler to train with.

    `os` shards the optimizer's state, `os_g` the gradients too, and `p_g_os` the parameters too.
    """
    check_type(model, "model", Layer)
    check_choice(level, "level", ("os", "os_g", "p_g_os"))
    if offload:
        raise NotImplementedError("group_sharded_parallel does not support offload.")
    if hasattr(optimizer, "_reduce_found_inf"):
        raise ValueError(f"This {type(optimizer).__name__} is already distributed. Give the plain optimizer.")
    group, sharded = group or Group(0), model
    for each in filter(None, (group, dp_group)):
        if each.nranks > 1:
            sync_params_buffers(model, each, each.ranks[0], with_buffers=sync_buffers)
    if level == "p_g_os":
        sharded = GroupShardedStage3(model, group=group, exclude_layer=exclude_layer)
        optimizer = SlicedOptimizer(optimizer, sharded, dp_group)
    else:
        optimizer = GroupShardedOptimizerStage2(
            None, optimizer, group, pertrain_sync_models=False, dp_group=dp_group
        )
        sharded = GroupShardedStage2(model, [optimizer] * (level == "os_g"), group, False, buffer_max_size)
    if (hcg := HybridCommunicateGroup.latest) and any(p.is_distributed for p in model.parameters()):
        split = hcg.get_model_parallel_group()
        clip_across(optimizer, (split, lambda p: p.is_distributed or split.rank == 0))
    return sharded, optimizer, scaler and GroupShardedScaler(scaler)


def _on_host(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _on_host(value) for key, value in state.items()}
    if not isinstance(state, Tensor):
        return state
    value = wrap(whole(state._t.detach()).cpu())
    value.name = state.name
    return value


def save_group_sharded_model(model: Layer, output: str, optimizer: Any = None) -> None:
    """Every rank calls this. It writes `model.pdmodel` and `model.pdopt` whole, for any number of ranks to load."""
    check_type(model, "model, which group_sharded_parallel makes,", (GroupShardedStage2, GroupShardedStage3))
    if Path(output).is_file():
        raise NotADirectoryError(f"output must be a folder, but {output} is a file.")
    group, files = model._group, {"model.pdmodel": _on_host(model.state_dict())}
    if optimizer is not None:
        files["model.pdopt"] = state = _on_host(optimizer.state_dict())
        parts: list[dict[str, Any]] = []
        if isinstance(optimizer, GroupShardedOptimizerStage2):
            all_gather_object(parts, state, group)
        masters = {name: value for part in parts for name, value in part.get("master_weights", {}).items()}
        for part in [*parts, {"master_weights": masters} if masters else {}]:
            state.update(part)
    if ranks.rank() == group.ranks[0]:
        with together(replacing=[str(Path(output, "model.pdopt"))]):
            for name, content in files.items():
                save(content, str(Path(output, name)))
    barrier(group)
