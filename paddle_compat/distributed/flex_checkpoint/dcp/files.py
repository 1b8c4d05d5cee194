"""Paddle's own folders: `N.metadata`, and each rank's `RANK_N.distcp`. Also a folder of safetensors files."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from ...._core import ranks
from ...._core.arrays import from_numpy
from ...._core.checks import check_type
from ...._core.dtensors import whole
from ...._core.dtype import FLOAT8, torch_dtype
from ...._core.tensor import Tensor, wrap
from ...._formats.files import FormatError, together
from ...._formats.safetensors_files import read_table
from ....io import checkpoints
from ...communication import Group, barrier
from ...communication.objects import gathered
from ..aoa.conversion import Conversion
from .metadata import LocalTensorIndex, LocalTensorMetadata, Metadata
from .parts import Part, Whole, fill, from_parts
from .sharded_weight import ShardedWeight, make_replicated_sharded_weight


def _leaves(holder: Mapping[str, Any], keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in holder.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*keys, key))
        else:
            yield (*keys, key), value


def has_sharded_weights(state_dict: Mapping[str, Any]) -> bool:
    return any(isinstance(value, ShardedWeight) for _, value in _leaves(state_dict))


def flatten_state_dict(state_dict: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, tuple[str, ...]]]:
    """The values by their dotted names, and the keys that each name stands for."""
    leaves = dict(_leaves(state_dict))
    return {".".join(keys): value for keys, value in leaves.items()}, {
        ".".join(keys): keys for keys in leaves
    }


def _weights(state_dict: Mapping[str, Any]) -> dict[str, ShardedWeight]:
    weights = flatten_state_dict(state_dict)[0]
    for name, value in weights.items():
        check_type(value, f"In Paddle's format, {name}", (Tensor, ShardedWeight))
        if isinstance(value, Tensor):
            weights[name] = make_replicated_sharded_weight(name, value)
    return weights


def metadata_file(folder: Path, unique_id: int | None = None) -> Path | None:
    """That of this save, or of the one with the highest number."""
    numbers = [int(path.stem) for path in folder.glob("*.metadata") if path.stem.isdecimal()]
    number = max(numbers, default=None) if unique_id is None else unique_id
    return folder / f"{number}.metadata" if number in numbers else None


def save(
    state_dict: Mapping[str, Any], folder: Path, group: Group, unique_id: int | None, safetensors: bool
) -> None:
    """The first rank that has a part writes it."""
    weights, latest = _weights(state_dict), metadata_file(folder)
    number = max(gathered(int(latest.stem) if latest else 0, group)) if unique_id is None else unique_id
    own_file = f"{ranks.rank()}_{number}.{'safetensors' if safetensors else 'distcp'}"
    own = (
        own_file,
        {name: weight._described() for name, weight in weights.items()},
        flatten_state_dict(state_dict)[1],
    )
    places: dict[str, list[LocalTensorMetadata]] = {}
    files: dict[LocalTensorIndex, str] = {}
    nesting: dict[str, tuple[str, ...]] = {}
    for file, described, keys in gathered(own, group):
        nesting |= keys
        for name, place in described.items():
            if place not in places.setdefault(name, []):
                places[name].append(place)
                run = place.is_flattened, place.flattened_range
                files[LocalTensorIndex(name, place.global_offset, *run, None, place.local_shape)] = file
    values = {name: wrap(whole(weight.local_tensor._t.detach())) for name, weight in weights.items()}
    written = {
        index.tensor_key: values[index.tensor_key] for index, file in files.items() if file == own_file
    }
    table, is_first = folder / f"{number}.metadata", ranks.rank() == group.ranks[0]
    with together():
        if written:
            checkpoints.save(written, folder / own_file, safetensors=safetensors)
        if group.nranks == 1:
            return checkpoints.save(Metadata(places, files, nesting), table)
        barrier(group)
        if is_first:  # No table may describe a mixture of old and new files.
            table.unlink(missing_ok=True)
        barrier(group)
    barrier(group)
    if is_first:
        checkpoints.save(Metadata(places, files, nesting), table)
    barrier(group)


def _from_table(table: Path) -> dict[str, Whole]:
    metadata = checkpoints.load(table)
    if not (isinstance(metadata, Metadata) and metadata.state_dict_metadata is not None):
        raise FormatError(f"{table} is not the table of a distributed checkpoint.")

    @cache
    def contents(file: str) -> Mapping[str, Any]:
        path = table.with_name(Path(file).name)
        return (
            read_table(path) if path.suffix == ".safetensors" else checkpoints.load(path, return_numpy=True)
        )

    def read(file: str, name: str, dtype: str | None) -> torch.Tensor:
        if name not in contents(file):
            raise FormatError(f"{table} says that {file} has a part of {name}, but it has none.")
        held = contents(file)[name]
        value = held.read() if file.endswith(".safetensors") else from_numpy(held, copy=False)
        return value.view(torch_dtype(dtype)) if dtype and torch_dtype(dtype) in FLOAT8 else value

    stored = (metadata.storage_metadata or {}).items()
    files = {(i.tensor_key, tuple(i.global_offset), i.flattened_range): file for i, file in stored}
    parts: dict[str, list[Part]] = defaultdict(list)
    for name, places in metadata.state_dict_metadata.items():
        for place in places:
            if file := files.get((name, tuple(place.global_offset), place.flattened_range)):
                parts[name].append((place, partial(read, file, name, place.dtype)))
    return {name: from_parts(name, own) for name, own in parts.items()}


def saved_tensors(folder: Path, unique_id: int | None, safetensors: bool) -> dict[str, Whole]:
    if table := metadata_file(folder, unique_id):
        return _from_table(table)
    paths = sorted(folder.glob("*.safetensors")) if safetensors else []
    if not paths:
        raise FileNotFoundError(f"There is no complete checkpoint in {folder}.")
    return {name: Whole(1, entry.read) for path in paths for name, entry in read_table(path).items()}


def load(
    state_dict: Mapping[str, Any], saved: dict[str, Whole], group: Group, aoa_config: Mapping[str, Any] | None
) -> None:
    weights = _weights(state_dict)
    if aoa_config is None:
        if missing := sorted(weights.keys() - saved.keys()):
            warnings.warn(
                f"The checkpoint has no {', '.join(missing)}, so those keep their values.", stacklevel=3
            )
        for name in weights.keys() & saved.keys():
            fill(weights[name], saved[name].read())
        return
    offsets = gathered({name: tuple(weight.global_offset) for name, weight in weights.items()}, group)
    splits = {name: len({each[name] for each in offsets if name in each}) for own in offsets for name in own}
    conversion = Conversion(aoa_config, saved, splits)
    for name in filter(conversion.gives, weights):
        fill(weights[name], conversion.read(name))
