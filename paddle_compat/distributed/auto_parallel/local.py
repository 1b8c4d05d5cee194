"""Computing on a rank's own part of the tensors on a mesh."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from torch.distributed.tensor import DTensor

from ..._core.checks import require
from ..._core.tensor import Tensor, wrap
from ...nn import Layer
from ...utils.nests import flatten, pack_sequence_as
from .mesh import Placement, ProcessMesh
from .tensors import _device_mesh, _torch_placements, reshard

__all__ = ["LocalLayer", "dtensor_from_local", "dtensor_to_local", "is_dist_tensor", "local_map"]

Placements = Sequence[Placement]


def is_dist_tensor(value: object) -> bool:
    return isinstance(value, Tensor) and value.is_dist()


def dtensor_from_local(local_tensor: Tensor, mesh: ProcessMesh, placements: Placements) -> Tensor:
    """The tensor of which each rank gives its part. The parts must be of one shape."""
    require(not local_tensor.is_dist(), "local_tensor is already on a mesh.")
    layout = _device_mesh(mesh), _torch_placements(placements, mesh, local_tensor.ndim)
    return wrap(DTensor.from_local(local_tensor._t, *layout))


def dtensor_to_local(dist_tensor: Any, mesh: ProcessMesh, placements: Placements | None) -> Tensor:
    """This rank's part. `placements` say how the ranks' gradients of their parts make up the whole one."""
    require(dist_tensor.is_dist(), "dist_tensor is not on a mesh.")
    layout = None if placements is None else _torch_placements(placements, mesh, dist_tensor.ndim)
    return wrap(dist_tensor._t.to_local(grad_placements=layout))


def _on_mesh(outputs: Any, layouts: Sequence[tuple[Any, Placements | None]]) -> Any:
    values = flatten(outputs)
    require(
        len(values) == len(layouts), f"There are {len(values)} results, but placements for {len(layouts)}."
    )
    placed = [x if p is None else dtensor_from_local(x, mesh, p) for x, (mesh, p) in zip(values, layouts)]
    return pack_sequence_as(outputs, placed)


def local_map(
    func: Callable[..., Any],
    out_placements: Sequence[Placements | None],
    in_placements: Sequence[Placements | None] | None = None,
    process_mesh: ProcessMesh | None = None,
    reshard_inputs: bool = False,
) -> Callable[..., Any]:
    """`func` gets each rank's parts of its arguments, and its results are parts with `out_placements`."""

    def own_part(value: Any, wanted: Placements | None) -> Any:
        if not is_dist_tensor(value):
            return value
        if wanted is not None and list(wanted) != value.placements:
            require(
                reshard_inputs, f"An input has {value.placements}, not {wanted}, and reshard_inputs is False."
            )
            value = reshard(value, value.process_mesh, wanted)
        return dtensor_to_local(value, value.process_mesh, None)

    @wraps(func)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        values = flatten(args)
        mesh = process_mesh or next((x.process_mesh for x in values if is_dist_tensor(x)), None)
        parts = [own_part(*pair) for pair in zip(values, in_placements or [None] * len(values), strict=True)]
        return _on_mesh(func(*pack_sequence_as(args, parts), **kwargs), [(mesh, p) for p in out_placements])

    return mapped


class LocalLayer(Layer):
    """`forward` sees each rank's parts. The attributes are a mesh and placements for each result and input."""

    def __init__(self, out_dist_attrs: Sequence[Any], grad_dist_attrs: Sequence[Any] | None = None) -> None:
        super().__init__()
        self.out_dist_attrs, self.grad_dist_attrs = out_dist_attrs, grad_dist_attrs

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        parts = [
            dtensor_to_local(x, *(layout or (x.process_mesh, None))) if is_dist_tensor(x) else x
            for x, layout in zip(inputs, self.grad_dist_attrs or [None] * len(inputs), strict=True)
        ]
        return _on_mesh(super().__call__(*parts, **kwargs), self.out_dist_attrs)
