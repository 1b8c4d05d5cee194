"""Datasets, and the ways to join and split them."""

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from types import GenericAlias
from typing import Any

import torch

from .._core.state import state

__all__ = [
    "ChainDataset",
    "ComposeDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]


def require(condition: Any, message: str) -> None:
    """Paddle's data classes refuse most arguments with an AssertionError."""
    if not condition:
        raise AssertionError(message)


class Dataset:
    """Samples by index. A subclass defines `__getitem__` and `__len__`."""

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__.")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__.")


class _NoLength(RuntimeError, TypeError):
    """Paddle raises a RuntimeError, and `list(dataset)` passes over a TypeError."""


class IterableDataset(Dataset):
    """A stream of samples. A subclass defines `__iter__`."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__.")

    def __getitem__(self, idx: Any) -> Any:
        raise RuntimeError(f"{type(self).__name__} is an IterableDataset, so it can't be indexed.")

    def __len__(self) -> int:
        raise _NoLength(f"{type(self).__name__} is an IterableDataset, so it has no length.")


class TensorDataset(Dataset):
    """Sample `i` is row `i` of each tensor."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        if state.static:
            raise RuntimeError("TensorDataset needs dygraph mode.")
        require(len({x.shape[0] for x in tensors}) == 1, "The tensors must have the same number of rows.")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Any, ...]:
        return tuple(x[index] for x in self.tensors)

    def __len__(self) -> int:
        return self.tensors[0].shape[0]


def _members(datasets: Iterable[Any], streams: bool) -> list[Any]:
    members = list(datasets)
    require(members, "datasets can't be empty.")
    right = all(isinstance(x, IterableDataset) == streams for x in members)
    require(right, f"The datasets must {'all' if streams else 'not'} be IterableDatasets.")
    return members


class ComposeDataset(Dataset):
    """Sample `i` joins the fields of each dataset's sample `i`."""

    def __init__(self, datasets: Iterable[Dataset]) -> None:
        self.datasets = _members(datasets, streams=False)
        require(len(set(map(len, self.datasets))) == 1, "The datasets must have the same length.")

    def __getitem__(self, idx: Any) -> tuple[Any, ...]:
        samples = (dataset[idx] for dataset in self.datasets)
        return tuple(
            x for sample in samples for x in (sample if isinstance(sample, list | tuple) else [sample])
        )

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset):
    def __init__(self, datasets: Iterable[IterableDataset]) -> None:
        self.datasets = _members(datasets, streams=True)

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class _OutOfRange(IndexError, ValueError):
    """Paddle raises one of these for each end."""


class ConcatDataset(Dataset):
    def __init__(self, datasets: Iterable[Dataset]) -> None:
        self.datasets = _members(datasets, streams=False)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> Any:
        if not -len(self) <= idx < len(self):
            raise _OutOfRange(f"The index {idx} is outside a dataset of {len(self)} samples.")
        idx %= len(self)
        which = bisect.bisect_right(self.cumulative_sizes, idx)
        return self.datasets[which][idx - (self.cumulative_sizes[which - 1] if which else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset):
    def __init__(self, dataset: Dataset, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int) -> Any:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(dataset: Dataset, lengths: Sequence[Any], generator: Any = None) -> list[Subset]:
    """Disjoint random subsets. `lengths` are counts, or fractions that sum to 1."""
    total = len(dataset)
    if math.isclose(sum(lengths), 1) and any(isinstance(x, float) for x in lengths):
        lengths = [math.floor(total * share) for share in lengths]
        left_over = total - sum(lengths)
        lengths = [count + (i < left_over) for i, count in enumerate(lengths)]
    if sum(lengths) != total or min(lengths) < 0:
        raise ValueError(f"The lengths {list(lengths)} must sum to the dataset's, {total}.")
    order = torch.randperm(total, generator=generator if isinstance(generator, torch.Generator) else None)
    return [Subset(dataset, part.tolist()) for part in order.split(list(lengths))]
