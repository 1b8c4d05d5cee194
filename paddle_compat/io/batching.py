"""Joining samples into a batch."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from .._core.tensor import Tensor, wrap

__all__ = ["default_collate_fn", "default_convert_fn"]


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stack each field of the samples along a new first axis."""
    first = batch[0]
    if isinstance(first, np.ndarray):
        return np.stack(batch)
    if isinstance(first, Tensor):
        return wrap(torch.stack([x._t for x in batch]))
    if isinstance(first, numbers.Number | np.bool_):
        return np.array(batch)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Mapping):
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if isinstance(first, Sequence):
        if any(len(sample) != len(first) for sample in batch):
            raise RuntimeError("The samples of a batch must have the same number of fields.")
        return [default_collate_fn(field) for field in zip(*batch)]
    raise TypeError(
        f"A sample may hold tensors, arrays, numbers, strings, dicts and lists, but not a {type(first).__name__}."
    )


def map_fields(function: Callable[[Any], Any], batch: Any) -> Any:
    """The batch as plain lists and dicts, with `function` applied to what they hold."""
    if isinstance(batch, Mapping):
        return {key: map_fields(function, field) for key, field in batch.items()}
    if isinstance(batch, Sequence) and not isinstance(batch, str | bytes):
        return [map_fields(function, field) for field in batch]
    return function(batch)


def default_convert_fn(batch: Any) -> Any:
    return map_fields(lambda field: field, batch)
