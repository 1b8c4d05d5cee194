"""Splitting a model that was written for one device, by a configuration."""

import math
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

from ..._core.checks import check_choice, check_type, require
from ..._core.tensor import Tensor
from ...nn import Layer
from .mesh import ProcessMesh
from .optimizers import ShardingStage1, ShardingStage2, ShardingStage3, shard_optimizer
from .plans import PlanBase
from .tensors import shard_layer

__all__ = [
    "SplitPoint",
    "create_mesh",
    "get_mesh",
    "parallelize",
    "parallelize_model",
    "parallelize_optimizer",
    "set_mesh",
]

Config = Mapping[str, Any]
_mesh: ProcessMesh | None = None


class SplitPoint(Enum):
    """Whether a pipeline's stage ends before or after a layer."""

    BEGINNING = 0
    END = 1


def set_mesh(mesh: ProcessMesh | None) -> None:
    global _mesh
    _mesh = mesh


def get_mesh() -> ProcessMesh | None:
    return _mesh


def create_mesh(mesh_dims: Sequence[tuple[str, int]]) -> ProcessMesh:
    """Make a mesh with these axes and sizes the one that `get_mesh` gives."""
    names, sizes = zip(*mesh_dims)
    set_mesh(mesh := ProcessMesh(dim_names=names, shape=sizes, process_ids=range(math.prod(sizes))))
    return mesh


def _chosen(mesh: ProcessMesh | None) -> ProcessMesh:
    set_mesh(mesh or _mesh)
    if _mesh is None:
        raise ValueError("parallelize needs a mesh. Pass one, or call set_mesh first.")
    return _mesh


def _apply_plans(model: Layer, mesh: ProcessMesh, plans: Mapping[str, Any]) -> None:
    """A key is a pattern for a sublayer's name, which may go on to name one of its parameters."""
    for name, layer in model.named_sublayers():
        for key, given in plans.items():
            parent, _, last = key.rpartition(".")
            pattern, names = (parent, [last]) if isinstance(getattr(layer, last, None), Tensor) else (key, [])
            if pattern == name or re.fullmatch(pattern, name):
                for plan in given if isinstance(given, list) else [given]:
                    check_type(plan, f"The plan for {key}", PlanBase)
                    plan.apply(layer, mesh, names)


def parallelize_model(model: Layer, mesh: ProcessMesh | None = None, config: Config | None = None) -> Layer:
    """Place the parameters as `mp_config`'s plans say, and copy the others to every rank."""
    if config is None:
        return model
    for option in ("pp_config", "cp_config"):
        if config.get(option) is not None:
            raise NotImplementedError(f"parallelize's {option} is not supported.")
    mesh = _chosen(mesh)
    if plans := (config.get("mp_config") or {}).get("parallelize_plan"):
        require("mp" in mesh.dim_names, f"mp_config needs a mesh with the axis 'mp', not {mesh.dim_names}.")
        _apply_plans(model, mesh, plans)
    return shard_layer(model, mesh)


def parallelize_optimizer(
    optimizer: Any, mesh: ProcessMesh | None = None, config: Config | None = None
) -> Any:
    if config is None:
        return optimizer
    options = config.get("dp_config") or {}
    level = int(options.get("sharding_level") or 0)
    check_choice(level, "sharding_level", (0, 1, 2, 3))
    stage = (ShardingStage1, ShardingStage2, ShardingStage3)[level - 1]
    return shard_optimizer(
        optimizer, stage(options.get("sharding_mesh_dim", "dp"), _chosen(mesh)) if level else None
    )


def parallelize(
    model: Layer, optimizer: Any = None, mesh: ProcessMesh | None = None, config: Config | None = None
) -> tuple[Layer, Any]:
    model = parallelize_model(model, mesh, config)
    return model, None if optimizer is None else parallelize_optimizer(optimizer, mesh, config)
