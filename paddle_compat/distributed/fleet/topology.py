"""The grid of ranks in a job with several kinds of parallelism."""

import math
from collections import namedtuple
from collections.abc import Sequence
from itertools import product
from typing import Any

__all__ = ["CommunicateTopology", "ParallelMode"]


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
        self.coordinate: Any = namedtuple("Coordinate", self._parallel_names)  # type: ignore[misc]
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
