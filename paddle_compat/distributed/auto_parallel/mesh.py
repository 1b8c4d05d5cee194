"""ProcessMesh, and the ways that a tensor can lie along each of its axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from ..._core import ranks
from ..._core.checks import check_axis, check_type, require
from ..communication.group import Group, new_group

__all__ = ["DistAttr", "Partial", "Placement", "ProcessMesh", "ReduceType", "Replicate", "Shard"]


@cache
def _group_of(*members: int) -> Group:
    return new_group(list(members))


class ProcessMesh:
    """A grid of ranks, with a name for each axis."""

    def __init__(
        self,
        mesh: Any = None,
        dim_names: Sequence[str] | None = None,
        shape: Sequence[int] | None = None,
        process_ids: Sequence[int] | None = None,
    ) -> None:
        if mesh is None and shape is not None and process_ids is not None:
            mesh = np.reshape(process_ids, shape)
        if not isinstance(mesh, list | np.ndarray):
            raise ValueError(f"mesh must be a list or an array of ranks, not {type(mesh).__name__}.")
        self.mesh = np.array(mesh)
        self.shape, self.ndim, self.size = list(self.mesh.shape), self.mesh.ndim, self.mesh.size
        ids = self.process_ids = self.mesh.flatten().tolist()
        require(
            self.mesh.dtype.kind in "iu" and min(ids, default=-1) >= 0 and len(set(ids)) == len(ids),
            f"A mesh's ranks must be distinct whole numbers, not {ids}.",
        )
        self.dim_names = [f"d{axis}" for axis in range(self.ndim)] if dim_names is None else list(dim_names)
        require(
            len(set(self.dim_names)) == len(self.dim_names) == self.ndim,
            f"dim_names must be {self.ndim} distinct names, not {dim_names}.",
        )

    def _axis(self, dim: str | int) -> int:
        require(
            isinstance(dim, int) or dim in self.dim_names, f"The mesh has no axis {dim!r}: {self.dim_names}."
        )
        return dim if isinstance(dim, int) else self.dim_names.index(dim)

    def get_dim_size(self, dim_name: str | int) -> int:
        return self.shape[self._axis(dim_name)]

    dim_size = get_dim_size

    def contains(self, process_id: int) -> bool:
        return process_id in self.process_ids

    def get_mesh_with_dim(self, dim_name: str, index: int | None = None) -> "ProcessMesh":
        """The same mesh with this axis first, or its part at an `index` of the axis."""
        names = sorted(self.dim_names, key=lambda name: name != dim_name)
        turned = ProcessMesh(np.moveaxis(self.mesh, self._axis(dim_name), 0), names)
        return turned if index is None else turned[index]

    def get_submesh_with_dim(self, dim_name: str) -> "ProcessMesh | None":
        """The line of ranks along an axis that has this rank, or None if the mesh lacks it."""
        own = (line for line in self._lines(dim_name) if ranks.rank() in line)
        return next((ProcessMesh(line, [dim_name]) for line in own), None)

    def get_group(self, dim_name: str | None = None) -> Group:
        """The group of that line. Every rank must ask, since the first call makes the axis's groups."""
        require(dim_name is not None or self.ndim == 1, "A mesh of several axes needs dim_name.")
        require(self.contains(ranks.rank()), f"The mesh lacks this rank, {ranks.rank()}.")
        groups = [_group_of(*line) for line in self._lines(dim_name or 0)]
        return next(group for group in groups if group.is_member())

    def _lines(self, dim: str | int) -> list[list[int]]:
        return np.moveaxis(self.mesh, self._axis(dim), -1).reshape(-1, self.get_dim_size(dim)).tolist()

    def get_rank_by_dim_and_process_id(self, dim: str | int | None, process_id: int) -> int:
        """A rank's position along an axis, or -1 if the mesh lacks it."""
        if not self.contains(process_id):
            return -1
        return 0 if dim is None else int(np.argwhere(self.mesh == process_id)[0, self._axis(dim)])

    def __getitem__(self, index: Any) -> "ProcessMesh":
        items = (*(index if isinstance(index, tuple) else (index,)), *[slice(None)] * self.ndim)
        names = [name for name, item in zip(self.dim_names, items) if isinstance(item, slice)]
        return ProcessMesh(np.atleast_1d(self.mesh[index]), names or None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProcessMesh) and np.array_equal(self.mesh, other.mesh)

    def __hash__(self) -> int:
        return hash((*self.shape, *self.process_ids))

    def __repr__(self) -> str:
        return f"shape {self.shape}, process_ids {self.process_ids}, dim_names {self.dim_names}"


class ReduceType(IntEnum):
    kRedSum, kRedMax, kRedMin, kRedProd, kRedAvg, kRedAny, kRedAll = range(7)


class Placement:
    def is_shard(self, dim: int | None = None) -> bool:
        return isinstance(self, Shard) and dim in (None, self.dim)

    def is_replicated(self) -> bool:
        return isinstance(self, Replicate)

    def is_partial(self) -> bool:
        return isinstance(self, Partial)


@dataclass(frozen=True)
class Shard(Placement):
    """Each rank has a run of the tensor's axis `dim`."""

    dim: int

    def get_dim(self) -> int:
        return self.dim


@dataclass(frozen=True)
class Replicate(Placement):
    """Each rank has the whole value."""


@dataclass(frozen=True, repr=False)
class Partial(Placement):
    """The value is what the ranks' tensors give when they are reduced."""

    reduce_type: ReduceType = ReduceType.kRedSum

    def __repr__(self) -> str:
        return f"Partial(reduce_type={self.reduce_type.name.removeprefix('kRed').upper()})"


class DistAttr:
    """Placements said the other way round: for each axis of a tensor, the mesh's axis that splits it, or None."""

    def __init__(self, mesh: ProcessMesh, sharding_specs: list[str | None]) -> None:
        check_type(mesh, "mesh", ProcessMesh)
        check_type(sharding_specs, "sharding_specs", list)
        self.process_mesh, self.sharding_specs = mesh, sharding_specs
        self.dims_mapping = [-1 if name is None else mesh._axis(name) for name in sharding_specs]

    @property
    def placements(self) -> list[Placement]:
        axes = range(self.process_mesh.ndim)
        return [Shard(self.dims_mapping.index(i)) if i in self.dims_mapping else Replicate() for i in axes]


def split_mesh(global_mesh: ProcessMesh, sub_mesh_dim: int) -> list[ProcessMesh]:
    """A mesh for each position along an axis, which stays with size 1."""
    members = np.reshape(global_mesh.process_ids, global_mesh.shape)
    axis = check_axis(sub_mesh_dim, members.ndim, "sub_mesh_dim")
    return [ProcessMesh(part, global_mesh.dim_names) for part in np.split(members, members.shape[axis], axis)]


def _cal_local_shape(
    global_shape: Sequence[int], mesh: ProcessMesh, placements: Sequence[Placement]
) -> list[int]:
    shape = list(global_shape)
    for size, placement in zip(mesh.shape, placements):
        if isinstance(placement, Shard):
            shape[placement.get_dim()] //= size
    return shape
