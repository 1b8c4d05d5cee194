"""Batches whose rows are spread over an axis of a mesh."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

from ..._core import ranks
from ..._core.checks import require
from ..._core.tensor import Tensor
from ...io import DataLoader, DistributedBatchSampler
from .local import dtensor_from_local
from .mesh import ProcessMesh, Replicate, Shard

__all__ = ["ShardDataloader", "shard_dataloader"]


def _for_field(option: Any, index: int) -> Any:
    """An option is given once for all the fields of a batch, or for each."""
    return option[index if len(option) > 1 else 0] if isinstance(option, list | tuple) else option


class ShardDataloader:
    """Each rank reads only its own rows of a batch, unless `is_dataset_splitted` says that it has no others."""

    def __init__(
        self,
        dataloader: DataLoader,
        meshes: ProcessMesh | Sequence[Any],
        input_keys: Sequence[str] | None = None,
        shard_dims: Any = None,
        is_dataset_splitted: bool = False,
        dense_tensor_idx: Sequence[Sequence[int]] | None = None,
    ) -> None:
        require(shard_dims is not None or not is_dataset_splitted, "is_dataset_splitted needs shard_dims.")
        self._meshes, self._input_keys, self._shard_dims = meshes, input_keys, shard_dims
        self.dense_tensor_idx, self._dataloader = dense_tensor_idx, dataloader
        mesh, dim = (_for_field(_for_field(option, 0), 0) for option in (meshes, shard_dims))
        sampler: Any = dataloader.batch_sampler
        if not (dim is None or is_dataset_splitted or isinstance(sampler, DistributedBatchSampler)):
            require(
                hasattr(sampler, "shuffle"), "To be split here, a loader needs a dataset that has indices."
            )
            count, position = (
                mesh.get_dim_size(dim),
                mesh.get_rank_by_dim_and_process_id(dim, ranks.rank()),
            )
            options = count, position, sampler.shuffle, sampler.drop_last
            sampler = DistributedBatchSampler(dataloader.dataset, sampler.batch_size // count, *options)
            self._dataloader = copy(dataloader)
            self._dataloader.batch_sampler = sampler
        self.batch_sampler, self.batch_size = sampler, getattr(sampler, "batch_size", None)

    def __len__(self) -> int:
        return len(self._dataloader)

    def __iter__(self) -> Iterator[Any]:
        return map(self._placed_batch, self._dataloader)

    __call__ = __iter__

    def _placed_batch(self, batch: Any) -> Any:
        if isinstance(batch, dict):
            return {key: self._placed_field(batch[key], i) for i, key in enumerate(self._input_keys or batch)}
        if isinstance(batch, list | tuple):
            return [self._placed_field(field, i) for i, field in enumerate(batch)]
        return self._placed_field(batch, 0)

    def _placed_field(self, field: Any, index: int) -> Any:
        meshes, dims = _for_field(self._meshes, index), _for_field(self._shard_dims, index)
        dense = self.dense_tensor_idx[index] if self.dense_tensor_idx else ()

        def placed(value: Any, at: int) -> Any:
            mesh, dim = _for_field(meshes, at), _for_field(dims, at)
            if not isinstance(value, Tensor):
                return value
            split = None if dim is None else mesh._axis(dim)
            return dtensor_from_local(
                value, mesh, [Shard(0) if i == split else Replicate() for i in range(mesh.ndim)]
            )

        if isinstance(field, list | tuple):
            return [value if at in dense else placed(value, at) for at, value in enumerate(field)]
        return field if dense else placed(field, 0)


shard_dataloader = ShardDataloader
