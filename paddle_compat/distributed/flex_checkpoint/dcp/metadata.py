"""What a checkpoint's `N.metadata` file holds. Files of older releases lack the fields that have defaults."""

from dataclasses import dataclass

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class LocalTensorMetadata:
    global_offset: Sizes
    local_shape: Sizes
    dtype: str | None = None
    global_shape: Sizes | None = None
    is_flattened: bool = False
    #: The run of the part's elements that is stored, if not all are.
    flattened_range: tuple[int, int] | None = None


@dataclass(frozen=True)
class LocalTensorIndex:
    tensor_key: str
    global_offset: Sizes
    is_flattened: bool = False
    flattened_range: tuple[int, int] | None = None
    replica_id: int | None = None
    local_shape: Sizes | None = None


@dataclass
class Metadata:
    state_dict_metadata: dict[str, list[LocalTensorMetadata]] | None = None
    #: The file of each part.
    storage_metadata: dict[LocalTensorIndex, str] | None = None
    #: For each dotted name, its keys in a nest of dicts.
    flat_mapping: dict[str, tuple[str, ...]] | None = None
