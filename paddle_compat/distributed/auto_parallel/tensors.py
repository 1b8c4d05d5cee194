"""Placing tensors and layers on a mesh."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import tensor as dtensor
from torch.distributed.device_mesh import DeviceMesh

from ..._core import ranks
from ..._core.checks import check_axis, check_type
from ..._core.dtensors import local_part, placed, whole
from ..._core.dtype import torch_dtype
from ..._core.errors import at_user_line
from ..._core.gloo_groups import one_gloo_worker
from ..._core.parameter import Parameter
from ..._core.place import current_device
from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from ...nn import Layer
from ...tensor import to_tensor
from ...tensor._methods import attribute, method
from .entries import allow_dtensors
from .mesh import DistAttr, Partial, Placement, ProcessMesh, ReduceType, Replicate, Shard

__all__ = ["dtensor_from_fn", "reshard", "shard_layer", "shard_tensor", "unshard_dtensor"]

_REDUCTIONS = {
    ReduceType.kRedSum: "sum",
    ReduceType.kRedMax: "max",
    ReduceType.kRedMin: "min",
    ReduceType.kRedAvg: "avg",
}
_meshes: dict[Any, DeviceMesh] = {}


def _device_mesh(mesh: ProcessMesh) -> DeviceMesh:
    check_type(mesh, "mesh", ProcessMesh)
    if state.static:
        raise NotImplementedError(at_user_line("Tensors on a ProcessMesh work in dygraph mode only."))
    world = ranks.world_size()
    if max(mesh.process_ids) >= world:
        raise ValueError(
            at_user_line(f"The mesh has rank {max(mesh.process_ids)}, but the job has {world} ranks.")
        )
    if mesh.size < world:
        raise NotImplementedError(
            at_user_line(f"A mesh must have all {world} ranks of the job, not only {mesh.process_ids}.")
        )
    if world > 1:
        ranks.connect()
    elif not dist.is_initialized():
        with one_gloo_worker():
            dist.init_process_group(store=dist.HashStore(), rank=0, world_size=1)
    allow_dtensors()
    key = mesh, tuple(mesh.dim_names), current_device().type, dist.group.WORLD
    if key not in _meshes:
        with one_gloo_worker():
            _meshes[key] = DeviceMesh(key[2], mesh.mesh.tolist(), mesh_dim_names=key[1])
    return _meshes[key]


def _torch_placements(placements: Sequence[Placement], mesh: ProcessMesh, ndim: int) -> list[Any]:
    """One for each axis of the mesh. Those that are left out are Replicate."""
    check_type(placements, "placements", (list, tuple))
    if any(placement != Replicate() for placement in placements[mesh.ndim :]):
        raise ValueError(f"The mesh has {mesh.ndim} axes, but the placements are {list(placements)}.")
    found: list[Any] = [dtensor.Replicate()] * mesh.ndim
    for axis, placement in enumerate(placements[: mesh.ndim]):
        check_type(placement, "Each of placements", Placement)
        if isinstance(placement, Shard):
            found[axis] = dtensor.Shard(check_axis(placement.dim, ndim, "Shard's dim"))
        elif isinstance(placement, Partial):
            if placement.reduce_type not in _REDUCTIONS:
                raise NotImplementedError(f"{placement} is not supported.")
            found[axis] = dtensor.Partial(_REDUCTIONS[placement.reduce_type])
    return found


def _placed(value: Any, mesh: ProcessMesh, placements: Sequence[Placement]) -> Any:
    result = placed(value, _device_mesh(mesh), _torch_placements(placements, mesh, value.ndim))
    return result.view_as(result) if result is value else result


def _leaf(value: Any, mesh: ProcessMesh, placements: Sequence[Placement]) -> Any:
    """With memory of its own. DTensor's `clone` would complete a partial value."""
    own = _placed(value.detach(), mesh, placements)
    layout = own.device_mesh, own.placements
    return dtensor.DTensor.from_local(local_part(own).clone(), *layout, shape=own.shape, stride=own.stride())


def _keep_gradient_placed(value: Any) -> None:
    """Without this, the ranks' parts of a gradient would be summed again at each use."""
    if value.requires_grad:
        layout = [dtensor.Replicate() if p.is_partial() else p for p in value.placements]
        value.register_hook(
            torch.utils.hooks.unserializable_hook(lambda g: g.redistribute(placements=layout))
        )


def _place_in_slot(tensor: Any, mesh: ProcessMesh, placements: Sequence[Placement]) -> None:
    old = tensor._t
    value = _leaf(old, mesh, placements)
    tensor._t = torch.nn.Parameter(value, old.requires_grad) if isinstance(tensor, Parameter) else value
    _keep_gradient_placed(tensor._t)


def place_parameter(tensor: Any, mesh: ProcessMesh, placements: Sequence[Placement]) -> None:
    """The same parameter or buffer lies on the mesh from now on, so an optimizer that has it goes on working."""
    if tensor._t.is_meta:
        tensor.initialize()
    _place_in_slot(tensor, mesh, placements)


def shard_tensor(
    data: Any,
    mesh: ProcessMesh,
    placements: Sequence[Placement],
    dtype: Any = None,
    place: Any = None,
    stop_gradient: bool | None = None,
) -> Any:
    """Every rank gives the same whole value, and keeps its part. A parameter gives a parameter of its name."""
    if isinstance(data, Parameter):
        if data._t.is_meta:
            data.initialize()
        made = Parameter(data._t.detach().to(torch_dtype(dtype or data.dtype)), data.name, data.trainable)
        vars(made).update({k: v for k, v in vars(data).items() if k not in ("_store", "_key", "_slots")})
        _place_in_slot(made, mesh, placements)
        return made
    _device_mesh(mesh)
    tensor = data if isinstance(data, Tensor) else to_tensor(data, dtype, place)
    value = tensor._t.to(torch_dtype(dtype or tensor.dtype))
    if not (tensor._t.is_leaf or stop_gradient):
        return wrap(_placed(value, mesh, placements))
    result = wrap(_leaf(value, mesh, placements))
    result.stop_gradient = tensor.stop_gradient if stop_gradient is None else stop_gradient
    _keep_gradient_placed(result._t)
    return result


def dtensor_from_fn(
    fn: Callable[..., Tensor], mesh: ProcessMesh, placements: Sequence[Placement], *args: Any, **kwargs: Any
) -> Tensor:
    return shard_tensor(fn(*args, **kwargs), mesh, placements)


def reshard(dist_tensor: Tensor, mesh: ProcessMesh, placements: Sequence[Placement]) -> Tensor:
    check_type(dist_tensor, "dist_tensor", Tensor)
    _device_mesh(mesh)
    return wrap(_placed(dist_tensor._t, mesh, placements))


def unshard_dtensor(dist_tensor: Tensor) -> Tensor:
    """The whole value, as a plain tensor on every rank."""
    if not dist_tensor.is_dist():
        raise ValueError("unshard_dtensor needs a tensor that is on a ProcessMesh.")
    value = whole(dist_tensor._t)
    if isinstance(dist_tensor, Parameter):
        return Parameter(value.detach().clone(), dist_tensor.name, dist_tensor.trainable)
    return wrap(value)


def shard_layer(
    layer: Layer,
    process_mesh: ProcessMesh,
    shard_fn: Callable[[str, Layer, ProcessMesh], Any] | None = None,
    input_fn: Callable[[Any, ProcessMesh], Any] | None = None,
    output_fn: Callable[[Any, ProcessMesh], Any] | None = None,
) -> Layer:
    """Calls `shard_fn(name, sublayer, mesh)` on each sublayer, and replicates what that leaves off the mesh."""
    if not isinstance(process_mesh, ProcessMesh):
        raise ValueError(f"process_mesh must be a ProcessMesh, not {type(process_mesh).__name__}.")
    _device_mesh(process_mesh)
    for name, sublayer in layer.named_sublayers(include_self=True) if shard_fn else ():
        shard_fn(name, sublayer, process_mesh)  # type: ignore[misc]
    for tensor in layer.parameters() + layer.buffers():
        if not tensor.is_dist():
            place_parameter(tensor, process_mesh, [])
    if input_fn is not None:
        layer.register_forward_pre_hook(lambda _, inputs: _as_arguments(input_fn(inputs, process_mesh)))
    if output_fn is not None:
        layer.register_forward_post_hook(lambda _, __, outputs: output_fn(outputs, process_mesh))
    return layer


def _as_arguments(inputs: Any) -> Any:
    return tuple(inputs) if isinstance(inputs, list) else inputs


@attribute
def process_mesh(x: Any) -> ProcessMesh | None:
    return (
        ProcessMesh(x._t.device_mesh.mesh.tolist(), x._t.device_mesh.mesh_dim_names) if x.is_dist() else None
    )


@attribute
def placements(x: Any) -> list[Placement] | None:
    def ours(placement: Any) -> Placement:
        if placement.is_partial():
            kinds = {name: kind for kind, name in _REDUCTIONS.items()}
            return Partial(kinds.get(placement.reduce_op, ReduceType.kRedSum))
        return Replicate() if placement.is_replicate() else Shard(placement.dim)

    return [ours(placement) for placement in x._t.placements] if x.is_dist() else None


@attribute
def dist_attr(x: Any) -> DistAttr | None:
    if not x.is_dist():
        return None
    names = {p.dim: name for p, name in zip(x.placements, x.process_mesh.dim_names) if p.is_shard()}
    return DistAttr(x.process_mesh, [names.get(axis) for axis in range(x.ndim)])


@attribute
def _local_shape(x: Tensor) -> list[int]:
    return list(local_part(x._t).shape)


@method
def _local_value(x: Tensor) -> Tensor:
    return wrap(local_part(x._t).detach())
