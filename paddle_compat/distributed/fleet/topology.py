"""The grid of ranks in a job with several kinds of parallelism."""

import math
from collections import namedtuple
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, ClassVar

from ..._core import ranks
from ..._core.errors import at_user_line
from ..communication import Group, new_group

__all__ = ["CommunicateTopology", "HybridCommunicateGroup", "ParallelMode"]


class ParallelMode:
    DATA_PARALLEL, TENSOR_PARALLEL, PIPELINE_PARALLEL, SHARDING_PARALLEL, SEGMENT_PARALLEL = range(5)


class CommunicateTopology:
    """Ranks fill the grid in row-major order."""

    def __init__(
        self,
        hybrid_group_names: Sequence[str] = ("data", "pipe", "sharding", "sep", "model"),
        dims: Sequence[int] = (1, 1, 1, 1, 1),
    ) -> None:
        if len(hybrid_group_names) != len(dims):
            raise ValueError(f"There are {len(hybrid_group_names)} hybrid_group_names, but {len(dims)} dims.")
        self._parallel_names, self._dims = list(hybrid_group_names), list(dims)
        make: Any = namedtuple
        self.coordinate = make("Coordinate", self._parallel_names)
        self._coords = [self.coordinate(*coord) for coord in product(*map(range, dims))]

    def get_hybrid_group_names(self) -> list[str]:
        return self._parallel_names

    def get_dim(self, axis_name: str) -> int:
        return self._dims[self._parallel_names.index(axis_name)]

    get_dim_size = get_dim

    def world_size(self) -> int:
        return math.prod(self._dims)

    def get_rank(self, **args: int) -> int:
        return self._coords.index(self.coordinate(**args))

    def get_coord(self, rank: int) -> Any:
        assert 0 <= rank < len(self._coords), f"There is no rank {rank} among {len(self._coords)}."
        return self._coords[rank]

    def get_axis_list(self, axis_name: str, index: int) -> list[int]:
        """The ranks with one coordinate along an axis."""
        return [rank for rank, coord in enumerate(self._coords) if getattr(coord, axis_name) == index]

    def get_fused_ranks(self, fused_axis: Sequence[str]) -> list[list[int]]:
        """The groups of ranks that differ only along these axes."""
        groups: dict[Any, list[int]] = {}
        for rank, coord in enumerate(self._coords):
            groups.setdefault(coord._replace(**dict.fromkeys(fused_axis)), []).append(rank)
        return list(groups.values())

    def get_comm_list(self, axis_name: str) -> list[list[int]]:
        return self.get_fused_ranks([axis_name])

    def get_rank_from_stage(self, global_rank: int, **kwargs: int) -> int:
        return self._coords.index(self.get_coord(global_rank)._replace(**kwargs))


#: Each axis of the grid, by its name in `hybrid_configs`.
AXES = {"dp": "data", "pp": "pipe", "sharding": "sharding", "sep": "sep", "mp": "model"}
_JOINT_AXES = ("data sep", "pipe model", "data pipe sep model", "pipe sharding sep model")


def topology_of(hybrid_configs: Mapping[str, Any], world: int) -> CommunicateTopology:
    """A `dp_degree` of -1 takes the ranks that the other degrees leave."""
    order = list(hybrid_configs["order"])
    if len(AXES.keys() & order) < len(order):
        raise ValueError(f"The order of hybrid_configs may name each of {list(AXES)} once, but is {order}.")
    degrees = {axis: hybrid_configs[f"{axis}_degree"] for axis in AXES}
    degrees = {axis: 1 if degree == -1 and axis != "dp" else degree for axis, degree in degrees.items()}
    for axis, degree in degrees.items():
        if degree < 1 and degree != -1:
            raise ValueError(f"{axis}_degree must be 1 or more, not {degree}.")
        if degree > 1 and axis not in order:
            raise ValueError(f"{axis}_degree is {degree}, but the order of hybrid_configs has no {axis!r}.")
    degrees = {axis: degrees[axis] for axis in [*order, *AXES]}
    others = math.prod(degree for axis, degree in degrees.items() if axis != "dp")
    if degrees["dp"] < 0 or (degrees["dp"] == others == 1):
        degrees["dp"] = max(world // others, 1)
    if math.prod(degrees.values()) != world:
        factors = " x ".join(f"{axis}_degree={degree}" for axis, degree in degrees.items())
        raise ValueError(
            f"The degrees of hybrid_configs don't multiply to {world} ranks, the size of the job: "
            f"{factors} is {math.prod(degrees.values())}."
        )
    return CommunicateTopology([AXES[axis] for axis in degrees], list(degrees.values()))


def _accessors(axis: str) -> tuple[Any, ...]:
    """The methods for an axis's group: itself, this rank's index in it, its size and its first rank."""
    return (
        lambda self: self._groups[axis],
        lambda self: self._groups[axis].rank,
        lambda self: self._groups[axis].nranks,
        lambda self: self._groups[axis].ranks[0],
    )


class HybridCommunicateGroup:
    """This rank's group along each axis of a topology."""

    #: The one made last, which split layers use unless they are given a group.
    latest: ClassVar["HybridCommunicateGroup | None"] = None

    def __init__(self, topology: CommunicateTopology) -> None:
        self._topo, self.global_rank, self.nranks = topology, ranks.rank(), ranks.world_size()
        if topology.world_size() != self.nranks:
            raise ValueError(
                f"The topology has {topology.world_size()} ranks, but the job has {self.nranks}."
            )
        if self.global_rank >= self.nranks:
            raise ValueError(f"This is rank {self.global_rank}, but the job has {self.nranks} ranks.")
        self._groups: dict[str, Group] = {}
        made: dict[str, list[Group]] = {}
        for name in (*AXES.values(), *_JOINT_AXES):
            lists = topology.get_fused_ranks(
                [x for x in name.split() if x in topology.get_hybrid_group_names()]
            )
            if name not in _JOINT_AXES or str(lists) not in made:
                made[str(lists)] = [Group(0)] if len(lists) == 1 else [new_group(ids) for ids in lists]
            self._groups[name] = next(group for group in made[str(lists)] if group.is_member())
        self._dp_degree, self._pp_degree, self._sharding_degree, self._sep_degree, self._mp_degree = (
            self._groups[axis].nranks for axis in AXES.values()
        )
        self.is_first_stage = self.get_stage_id() == 0
        self.is_last_stage = self.get_stage_id() == self._pp_degree - 1
        HybridCommunicateGroup.latest = self

    (
        get_data_parallel_group,
        get_data_parallel_rank,
        get_data_parallel_world_size,
        get_data_parallel_group_src_rank,
    ) = _accessors("data")
    (
        get_model_parallel_group,
        get_model_parallel_rank,
        get_model_parallel_world_size,
        get_model_parallel_group_src_rank,
    ) = _accessors("model")
    (
        get_sharding_parallel_group,
        get_sharding_parallel_rank,
        get_sharding_parallel_world_size,
        get_sharding_parallel_group_src_rank,
    ) = _accessors("sharding")
    (
        get_sep_parallel_group,
        get_sep_parallel_rank,
        get_sep_parallel_world_size,
        get_sep_parallel_group_src_rank,
    ) = _accessors("sep")
    get_pipe_parallel_group, get_stage_id, get_pipe_parallel_world_size = _accessors("pipe")[:3]

    def topology(self) -> CommunicateTopology:
        return self._topo

    def create_fuse_group(self, fused_strategy_list: Sequence[str]) -> tuple[list[int], Group]:
        """The ranks that differ from this one only along these axes, and their group. Every rank must call it."""
        groups = [new_group(ids) for ids in sorted(self._topo.get_fused_ranks(fused_strategy_list))]
        return next((group.ranks, group) for group in groups if group.is_member())

    def get_moe_sharding_parallel_world_size(self) -> int:
        """0 says that there is no axis for experts."""
        return 0

    def get_dp_sep_parallel_group(self) -> Group:
        return self._groups["data sep"]

    def get_pp_mp_parallel_group(self) -> Group:
        return self._groups["pipe model"]

    def get_check_parallel_group(self, sharding: bool = False) -> Group:
        """The ranks that have this one's place among the replicas, or among the shards."""
        return self._groups["data pipe sep model" if sharding else "pipe sharding sep model"]

    def get_global_rank(self) -> int:
        return self.global_rank

    def get_rank_from_stage(self, stage_id: int, **kwargs: int) -> int:
        return self._topo.get_rank_from_stage(self.global_rank, pipe=stage_id, **kwargs)

    def get_parallel_mode(self) -> int:
        modes = {
            "pipe": ParallelMode.PIPELINE_PARALLEL,
            "model": ParallelMode.TENSOR_PARALLEL,
            "sep": ParallelMode.SEGMENT_PARALLEL,
            "sharding": ParallelMode.SHARDING_PARALLEL,
        }
        return next(
            (mode for axis, mode in modes.items() if self._groups[axis].nranks > 1),
            ParallelMode.DATA_PARALLEL,
        )


def current_groups() -> HybridCommunicateGroup:
    if HybridCommunicateGroup.latest is None:
        raise ValueError(at_user_line("Call fleet.init first, with a strategy that has hybrid_configs."))
    return HybridCommunicateGroup.latest
