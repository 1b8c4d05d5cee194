"""save_state_dict and load_state_dict, on torch's distributed checkpoints or in Paddle's own format."""

import warnings
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Shard

from ..._core import ranks
from ..._core.checks import check_type
from ..._core.dtensors import is_dtensor
from ..._core.place import current_device
from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from ..communication import Group, barrier
from ..communication.objects import gathered
from ..fleet.topology import current_groups
from ..flex_checkpoint.aoa.conversion import Conversion
from ..flex_checkpoint.dcp import files as paddles_format
from . import folders
from .reading import DataPlanner, DataReader

__all__ = ["load_merged_state_dict", "load_state_dict", "save_state_dict"]


class _Item(NamedTuple):
    holder: Any
    key: Any
    #: The keys that lead to it, joined with slashes.
    name: str

    @property
    def value(self) -> Any:
        return self.holder[self.key]

    @property
    def parameter(self) -> Any:
        """The value, or the parameter whose optimizer state it is."""
        return getattr(self.value, "_state_of", self.value)


def _items(holder: Any, prefix: str = "") -> Iterator[_Item]:
    for key, value in list(holder.items()):
        if isinstance(value, dict):
            yield from _items(value, f"{prefix}{key}/")
            continue
        owner, name = getattr(value, "_state_of", None), str(key)
        if hasattr(owner, "_name_in_job"):
            name = name.replace(owner.name, owner._name_in_job, 1)  # type: ignore[union-attr]
        yield _Item(holder, key, prefix + name)


def _stored(item: _Item) -> Any:
    """What torch reads or fills. A rank's part of a split layer's tensor is marked as a shard of the whole."""
    if not isinstance(item.value, Tensor):
        return item.value
    value, parameter = item.value._t.detach(), item.parameter
    is_scalar_state = value.shape != parameter._t.shape or "_pow_acc" in str(item.key)
    if not getattr(parameter, "is_distributed", False) or is_scalar_state:
        return value
    if is_dtensor(value):
        raise NotImplementedError(f"{item.name} is split by both tensor parallelism and the level p_g_os.")
    if not hasattr(parameter, "split_axis"):
        raise ValueError(f"{item.name} is marked is_distributed, so it needs a split_axis too.")
    group = getattr(parameter, "_split_group", None) or current_groups().get_model_parallel_group()
    mesh = DeviceMesh.from_group(group.process_group, value.device.type)
    return DTensor.from_local(value, mesh, [Shard(parameter.split_axis)])


def _without_idle_copies(items: list[_Item], group: Group) -> list[_Item]:
    """The stages that share a layer each have its other parameters too. The copy that trains is the one to keep."""
    own = {
        item.name: (not hasattr(item.parameter, "_is_trained"), item.parameter._copy_in_stage)
        for item in items
        if hasattr(item.parameter, "_copy_in_stage")
    }
    everyone = gathered(own, group)
    claims = {name: sorted({each[name] for each in everyone if name in each}) for x in everyone for name in x}
    for name, stages in claims.items():
        if sum(not is_idle for is_idle, _ in stages) > 1:
            raise NotImplementedError(f"Several stages train their own {name}. Add it to shared_weight_attr.")
    return [item for item in items if item.name not in own or own[item.name] == claims[item.name][0]]


def _warn_of_unequal_copies(stored: dict[str, Any], group: Group) -> None:
    """Only the first rank's copy is saved. Running statistics may well differ, but a matrix that does is a part."""
    plain = {
        k: v for k, v in stored.items() if isinstance(v, torch.Tensor) and not is_dtensor(v) and v.ndim > 1
    }
    own = {name: value.flatten()[:16].cpu().to(torch.complex64) for name, value in plain.items()}
    for other in gathered(own, group):
        for name in sorted(own.keys() & other.keys()):
            if own[name].shape != other[name].shape or not own[name].allclose(
                other[name], 1e-2, equal_nan=True
            ):
                message = f"The ranks have different values of {name}, and only the first one's is saved."
                return warnings.warn(
                    f"{message} A split tensor needs is_distributed and split_axis.", stacklevel=3
                )


@contextmanager
def _torch_options(group: Group) -> Iterator[dict[str, Any]]:
    """Torch's error is no Exception, and holds every rank's. This raises the first."""
    assert not state.static, "Distributed checkpoints work in dygraph mode only."
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "torch.distributed is disabled")
        try:
            yield {"process_group": group.process_group} if group.nranks > 1 else {"no_dist": True}
        except dcp.CheckpointException as error:
            raise next(iter(error.failures.values()))[0] from None


def save_state_dict(
    state_dict: dict[str, Any],
    path: str | PathLike[str],
    process_group: Group | None = None,
    coordinator_rank: int = 0,
    unique_id: int | None = None,
    async_save: bool = False,
    safetensors: bool = False,
    save_replicas: bool = False,
) -> None:
    """Every rank gives what it has, and writes its share. Dicts may nest. All ranks must see the folder.

    With a `sharded_state_dict`, a `unique_id` or `safetensors`, the files are those that Paddle 3 writes.
    """
    check_type(state_dict, "state_dict", dict)
    if save_replicas:
        raise NotImplementedError("save_replicas is not supported: all ranks must see one folder.")
    group, path = process_group or Group(0), Path(path)
    if (
        safetensors
        or unique_id is not None
        or any(gathered(paddles_format.has_sharded_weights(state_dict), group))
    ):
        return paddles_format.save(state_dict, path, group, unique_id, safetensors)
    stored = {item.name: _stored(item) for item in _without_idle_copies(list(_items(state_dict)), group)}
    _warn_of_unequal_copies(stored, group)
    number = max(gathered(folders.next_number(path), group))
    with _torch_options(group) as options:
        planner = dcp.DefaultSavePlanner(flatten_state_dict=False, dedup_save_to_lowest_rank=True)
        dcp.save(stored, checkpoint_id=folders.folder_for(path, number), planner=planner, **options)
    if ranks.rank() == (coordinator_rank if coordinator_rank in group.ranks else group.ranks[0]):
        folders.remove_before(path, number)
    barrier(group)


def _fill_if_empty(holder: Any, saved: dict[str, Any], prefix: str = "") -> None:
    """A new optimizer has no tensors to load into yet, so a dict without any is given all that were saved in it."""
    if any(isinstance(item.value, Tensor) for item in _items(holder)):
        for key, value in holder.items():
            if isinstance(value, dict):
                _fill_if_empty(value, saved, f"{prefix}{key}/")
        return
    for name, entry in saved.items():
        if name.startswith(prefix):
            *path, key = name.removeprefix(prefix).split("/")
            inner = holder
            for step in path:
                inner = inner.setdefault(step, {})
            is_tensor = isinstance(entry, dcp.TensorStorageMetadata)
            inner.setdefault(
                key, wrap(torch.empty(entry.size, dtype=entry.properties.dtype)) if is_tensor else None
            )


def _own_folder(path: Path, unique_id: int | None) -> Path | None:
    """Our latest checkpoint, unless one in Paddle's format is asked for or is newer."""
    folder, table = folders.latest(path), paddles_format.metadata_file(path, unique_id)
    if folder is None or table is None:
        return folder
    is_newer = table.stat().st_mtime_ns > (folder / ".metadata").stat().st_mtime_ns
    return None if unique_id is not None or is_newer else folder


def load_state_dict(
    state_dict: MutableMapping[str, Any],
    path: str | PathLike[str],
    process_group: Group | None = None,
    coordinator_rank: int = 0,
    unique_id: int | None = None,
    offload: bool = False,
    mw_name_compatibility: bool = True,
    aoa_config: dict[str, Any] | None = None,
    safetensors: bool = False,
    worker_groups: list[Group] | None = None,
    comm_method: str = "broadcast",
) -> None:
    """Fill each tensor, in place, with this rank's part of the saved one, and replace the other values.

    With `safetensors`, `path` may be a model's folder from Hugging Face, whose tensors `aoa_config` converts.
    """
    check_type(state_dict, "state_dict", dict)
    group, folder = process_group or Group(0), _own_folder(Path(path), unique_id)
    if folder is None:
        return paddles_format.load(
            state_dict, paddles_format.saved_tensors(Path(path), unique_id, safetensors), group, aoa_config
        )
    if aoa_config or paddles_format.has_sharded_weights(state_dict):
        raise NotImplementedError(
            f"{path} was saved from a plain state dict, so it loads into one, with no aoa_config. "
            "Save a sharded_state_dict to load into one."
        )
    saved = DataReader(folder).read_metadata().state_dict_metadata
    _fill_if_empty(state_dict, saved)
    items = list(_items(state_dict))
    if missing := sorted(
        {x for own in gathered([i.name for i in items if i.name not in saved], group) for x in own}
    ):
        raise KeyError(
            f"The checkpoint in {path} has no {', '.join(missing[:5])}{' ...' * (len(missing) > 5)}"
        )
    stored = {item.name: _stored(item) for item in items}
    with _torch_options(group) as options:
        dcp.load(stored, storage_reader=DataReader(folder), planner=DataPlanner(folder), **options)
    for item in items:
        if not isinstance(item.value, Tensor):
            item.holder[item.key] = stored[item.name]


def load_merged_state_dict(
    path: str | PathLike[str],
    prefix: str | None = None,
    unique_id: int | None = None,
    offload: bool = False,
    aoa_config: dict[str, Any] | None = None,
    safetensors: bool = False,
) -> dict[str, Tensor]:
    """The whole tensors of a checkpoint in Paddle's format, in one process. `offload` keeps them on the CPU."""
    if _own_folder(Path(path), unique_id):
        raise NotImplementedError(
            f"The latest checkpoint in {path} was saved from a plain state dict, so only load_state_dict reads it. "
            "Save with a unique_id to merge it."
        )
    saved = paddles_format.saved_tensors(Path(path), unique_id, safetensors)
    conversion = Conversion(aoa_config, saved) if aoa_config else None
    names = (
        name for name in (conversion.results() if conversion else saved) if name.startswith(prefix or "")
    )
    values = ((name, conversion.read(name) if conversion else saved[name].read()) for name in names)
    return {name: wrap(value.to("cpu" if offload else current_device())) for name, value in values}
