"""Choosing where on a mesh an optimizer's state lies."""

from collections.abc import Callable
from typing import Any

from ..._core.tensor import Tensor
from ...amp.grad_scaler import any_rank, parameters_of
from ..optimizer_wrapper import OptimizerWrapper, make_state
from .mesh import ProcessMesh, Replicate, Shard
from .tensors import place_parameter, shard_tensor

__all__ = ["ShardingStage1", "ShardingStage2", "ShardingStage3", "shard_optimizer", "shard_scaler"]

ShardFn = Callable[[str, Any, Tensor], Tensor]


class ShardingStage1:
    """A `shard_fn` that also splits each accumulator along one axis of the mesh: the first, unless told."""

    def __init__(self, sharding_mesh_dim: Any = 0, mesh: ProcessMesh | None = None) -> None:
        if isinstance(sharding_mesh_dim, ProcessMesh):  # Older releases take the mesh alone.
            sharding_mesh_dim, mesh = 0, sharding_mesh_dim
        self._dim, self._mesh = sharding_mesh_dim, mesh

    def _layout(self, param: Any) -> tuple[ProcessMesh, list[Any]] | None:
        mesh = param.process_mesh or self._mesh
        if mesh is None or param.size == 1:
            return None
        placements, axis = param.placements or [Replicate()] * mesh.ndim, mesh._axis(self._dim)
        free = [Shard(dim) for dim in range(param.ndim) if Shard(dim) not in placements]
        if free and placements[axis].is_replicated():
            placements[axis] = free[0]
        return mesh, placements

    def __call__(self, key: str, param: Any, accumulator: Tensor) -> Tensor:
        layout = self._layout(param) if accumulator.shape == param.shape else None
        return shard_tensor(accumulator, *layout) if layout else accumulator


class ShardingStage2(ShardingStage1):
    """Gradients stay whole here, so this is the first stage."""


class ShardingStage3(ShardingStage1):
    """The parameters are split too, and so their gradients."""


class ShardOptimizer(OptimizerWrapper):
    _shard_fn: ShardFn | None = None
    _placed: Any = None

    def __init__(self, optimizer: Any, shard_fn: ShardFn | None) -> None:
        super().__init__(optimizer)
        self._shard_fn, self._placed = shard_fn, set()
        if isinstance(shard_fn, ShardingStage3):
            for parameter in parameters_of(optimizer):
                if layout := shard_fn._layout(parameter):
                    place_parameter(parameter, *layout)

    def _place_state(self) -> None:
        inner = self._inner_opt
        new = [p for p in parameters_of(inner) if not p.stop_gradient and p not in self._placed]
        self._placed.update(new)
        for parameter in new:
            make_state(inner, [parameter])
            owner = inner._master_weights.get(parameter.name, parameter).name
            for key, made in inner._accumulators.items():
                if self._shard_fn and owner in made:
                    made[owner]._t = self._shard_fn(key, parameter, made[owner])._t

    def step(self) -> None:
        self._place_state()
        self._update_inner()

    def state_dict(self) -> dict[str, Any]:
        self._place_state()
        return self._inner_opt.state_dict()


def shard_optimizer(
    optimizer: Any, shard_fn: ShardFn | None = None, gradient_accumulation_steps: int = 1
) -> ShardOptimizer:
    """Each accumulator is placed as its parameter is, or as `shard_fn(key, parameter, accumulator)` gives it."""
    return ShardOptimizer(optimizer, shard_fn)


def shard_scaler(scaler: Any) -> Any:
    """Makes every rank skip an update if one overflowed."""
    scaler.reduce_found_inf = any_rank
    return scaler
