"""Making LoDTensors to feed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._graph.scope import LoDTensor

__all__ = ["create_lod_tensor", "create_random_int_lodtensor"]


def create_lod_tensor(data: Any, recursive_seq_lens: Sequence[Sequence[int]], place: Any) -> LoDTensor:
    """A LoDTensor from an array, another LoDTensor, or a list of sequences, which becomes one column."""
    if isinstance(data, list):
        if [len(sequence) for sequence in data] != list(recursive_seq_lens[-1]):
            raise AssertionError("The lengths of the sequences in data are not those in recursive_seq_lens.")
        data = np.array([item for sequence in data for item in sequence])[..., None]
    elif not isinstance(data, np.ndarray | LoDTensor):
        raise TypeError(f"data must be a LoDTensor, an array or a list, not {type(data).__name__}.")
    tensor = LoDTensor()
    tensor.set(np.array(data), place)
    tensor.set_recursive_sequence_lengths(recursive_seq_lens)
    if not tensor.has_valid_recursive_sequence_lengths():
        raise AssertionError(f"The lengths {recursive_seq_lens} don't fit data of shape {tensor.shape()}.")
    return tensor


def create_random_int_lodtensor(
    recursive_seq_lens: Sequence[Sequence[int]], base_shape: Sequence[int], place: Any, low: int, high: int
) -> LoDTensor:
    """Random int64 values from `low` to `high`, both included."""
    data = np.random.randint(low, high + 1, [sum(recursive_seq_lens[-1]), *base_shape], dtype="int64")
    return create_lod_tensor(data, recursive_seq_lens, place)
