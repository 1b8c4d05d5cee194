"""The order of samples. Shuffles draw from NumPy as Paddle's do, so `np.random.seed` gives Paddle's order."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from types import GenericAlias
from typing import Any

import numpy as np
import torch

from .._core import ranks
from .._core.checks import check_type
from ..reader import batch
from .datasets import IterableDataset, require

__all__ = [
    "BatchSampler",
    "DistributedBatchSampler",
    "RandomSampler",
    "Sampler",
    "SequenceSampler",
    "SubsetRandomSampler",
    "WeightedRandomSampler",
]


class Sampler:
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__.")


class SequenceSampler(Sampler):
    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


def _check_count(num_samples: Any) -> None:
    if not isinstance(num_samples, int) or num_samples <= 0:
        raise ValueError(f"num_samples must be a positive integer, not {num_samples!r}.")


class RandomSampler(Sampler):
    """Random indices, or those that the iterator `generator` gives."""

    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Any = None,
    ) -> None:
        check_type(replacement, "replacement", bool)
        self.data_source, self.replacement = data_source, replacement
        self._num_samples, self.generator = num_samples, generator
        _check_count(self.num_samples)
        if not replacement and self.num_samples > len(data_source):
            raise ValueError(f"num_samples is {num_samples}, but there are only {len(data_source)} samples.")

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator:
            yield from itertools.islice(self.generator, self.num_samples)
        else:
            yield from np.random.choice(len(self.data_source), self.num_samples, self.replacement).tolist()

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler):
    """`num_samples` indices for each row of `weights`."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        _check_count(num_samples)
        check_type(replacement, "replacement", bool)
        self.weights, self.num_samples, self.replacement = weights, num_samples, replacement

    def __iter__(self) -> Iterator[int]:
        rows = np.atleast_2d(np.asarray(self.weights, "float64"))
        require(rows.ndim == 2, "weights must have one or two dimensions.")
        require(np.isfinite(rows).all() and (rows >= 0).all(), "weights must be finite, and not negative.")
        needed = 1 if self.replacement else self.num_samples
        require(((rows > 0).sum(1) >= needed).all(), f"At least {needed} of the weights must be positive.")
        draws = [
            np.random.choice(len(row), self.num_samples, self.replacement, row / row.sum()) for row in rows
        ]
        return iter(np.concatenate(draws).tolist())

    def __len__(self) -> int:
        return self.num_samples * len(np.atleast_2d(self.weights))


class SubsetRandomSampler(Sampler):
    def __init__(self, indices: Sequence[int]) -> None:
        if len(indices) == 0:
            raise ValueError("indices can't be empty.")
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[i] for i in torch.randperm(len(self.indices)).tolist())

    def __len__(self) -> int:
        return len(self.indices)


class BatchSampler(Sampler):
    """Lists of indices, of `dataset` or from `sampler`."""

    #: Subclasses in toolkits read this many batches at once.
    _acc_steps = 1

    def __init__(
        self,
        dataset: Any = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        require((dataset is None) != (sampler is None), "Give either dataset or sampler.")
        require(not isinstance(dataset, IterableDataset), "An IterableDataset has no indices to sample.")
        require(sampler is None or isinstance(sampler, Iterable), "sampler must be a Sampler.")
        require(sampler is None or not shuffle, "shuffle can't be set together with sampler.")
        self._set_options(batch_size, shuffle, drop_last)
        self.sampler = (
            (RandomSampler if shuffle else SequenceSampler)(dataset) if sampler is None else sampler
        )

    def _set_options(self, batch_size: int, shuffle: bool, drop_last: bool) -> None:
        positive = isinstance(batch_size, int) and batch_size > 0
        require(positive, f"batch_size must be a positive integer, not {batch_size!r}.")
        require(isinstance(shuffle, bool) and isinstance(drop_last, bool), "shuffle and drop_last are bools.")
        self.batch_size, self.shuffle, self.drop_last = batch_size, shuffle, drop_last

    def _batches(self, indices: Iterable[int]) -> Iterator[list[int]]:
        return iter(batch(lambda: indices, self.batch_size, self.drop_last)())

    def _count(self, samples: int) -> int:
        return samples // self.batch_size if self.drop_last else math.ceil(samples / self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        return self._batches(self.sampler)

    def __len__(self) -> int:
        return self._count(len(self.sampler))


class DistributedBatchSampler(BatchSampler):
    """One rank's batches. The first samples are repeated, so that every rank gets as many."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        self._set_options(batch_size, shuffle, drop_last)
        self.nranks = ranks.world_size() if num_replicas is None else num_replicas
        self.local_rank = ranks.rank() if rank is None else rank
        require(isinstance(self.nranks, int) and self.nranks > 0, "num_replicas must be a positive integer.")
        require(self.local_rank in range(self.nranks), f"rank must be an integer below {self.nranks}.")
        self.dataset, self.epoch = dataset, 0
        self.num_samples = math.ceil(len(dataset) / self.nranks)
        self.total_size = self.num_samples * self.nranks

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        # Whole batches are dealt to the ranks in turn, and then the rest in equal parts.
        dealt, rest = np.split(order, [self.total_size - self.total_size % (self.batch_size * self.nranks)])
        own = dealt.reshape(-1, self.nranks, self.batch_size)[:, self.local_rank].reshape(-1)
        yield from self._batches(own.tolist() + np.split(rest, self.nranks)[self.local_rank].tolist())

    def __len__(self) -> int:
        return self._count(self.num_samples)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
