"""DataLoader, on torch's."""

import itertools
import multiprocessing
import random
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing import connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import data

from .. import _torch_private as private
from .._core.arrays import from_numpy
from .._core.lod import carry_lod
from .._core.place import CPUPlace, Place, as_place, set_place
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.scope import LoDTensor
from .batching import default_collate_fn, default_convert_fn, map_fields
from .datasets import IterableDataset, require
from .generator_loader import DatasetLoader, GeneratorLoader
from .parcels import Parcel, pack, unpack
from .samplers import BatchSampler

__all__ = ["DataLoader", "get_worker_info"]

#: Each is told how many seconds the program waited for a batch. The profiler listens here.
wait_listeners: list[Callable[[float], None]] = []


class WorkerInfo(NamedTuple):
    id: int
    num_workers: int
    dataset: Any
    seed: int


def get_worker_info() -> WorkerInfo | None:
    """Inside a loader's worker process: which one it is. Elsewhere None."""
    info: Any = data.get_worker_info()
    if info is None:
        return None
    is_ours = isinstance(info.dataset, _Indexed | _Stream)
    dataset = info.dataset.dataset if is_ours else info.dataset
    return WorkerInfo(
        info.id, info.num_workers, dataset, info.dataset.seed if is_ours else info.seed - info.id
    )


class _Indexed(data.Dataset):
    def __init__(self, dataset: Any, seed: int) -> None:
        self.dataset, self.seed = dataset, seed

    def __getitem__(self, index: Any) -> Any:
        return self.dataset[index]

    def __len__(self) -> int:
        return len(self.dataset)


class _Stream(data.IterableDataset):
    def __init__(self, dataset: Any, seed: int) -> None:
        self.dataset, self.seed = dataset, seed

    def __iter__(self) -> Iterator[Any]:
        return iter(self.dataset)


def _start_worker(worker_init_fn: Callable[[int], None] | None, seed: int, worker_id: int) -> None:
    # Python's and NumPy's streams are those of Paddle's workers, so a seeded run augments its data in the same way.
    random.seed(seed + worker_id)
    np.random.seed(np.random.SeedSequence([worker_id, seed % 2**32, seed >> 32, 0]).generate_state(4))
    set_place(CPUPlace())  # A forked process can't use CUDA.
    if worker_init_fn is not None:
        worker_init_fn(worker_id)


def _collate(collate_fn: Callable[[Any], Any], send: Callable[[Any], Parcel] | None, samples: Any) -> Any:
    copies = collate_fn is not default_collate_fn and send is None

    def portable(field: Any) -> Any:
        if isinstance(field, np.ndarray):  # A user's function may fill the same array again.
            return from_numpy(field, copy=copies)
        return field._t.detach() if isinstance(field, Tensor) else field

    batch = map_fields(portable, collate_fn(samples))
    return batch if send is None else send(batch)


def _delivered(batch: Any, place: Place, static: bool) -> Any:
    def deliver(field: Any) -> Any:
        if not isinstance(field, torch.Tensor):
            return field
        if field.ndim == 0 and not state.level.zero_dim:
            field = field.reshape(1)
        value = field.to(
            place.device, non_blocking=field.is_pinned() if place.device.type == "cuda" else False
        )
        return LoDTensor(carry_lod(field, value)) if static else Tensor(value, place)

    if isinstance(batch, Parcel):
        batch = unpack(batch, borrows=place.device.type == "cuda")
    return map_fields(deliver, batch)


class DataLoader:
    """Batches of a dataset: lists of Tensors in dygraph mode, and feeds in static mode."""

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Any] | None = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        persistent_workers: bool = False,
        *,
        reader_buffer_size: int = 2,
    ) -> None:
        require(
            return_list or feed_list is not None or not state.static, "return_list=False needs feed_list."
        )
        require(num_workers >= 0 and timeout >= 0, "num_workers and timeout can't be negative.")
        require(prefetch_factor > 0, "prefetch_factor must be positive.")
        require(batch_size is None or batch_size > 0, "batch_size must be positive, or None.")
        if num_workers and sys.platform in ("darwin", "win32"):
            warnings.warn("As in Paddle, a DataLoader uses no workers on macOS and Windows.", stacklevel=2)
            num_workers = 0
        self._is_stream = isinstance(dataset, IterableDataset | data.IterableDataset)
        if self._is_stream and (shuffle or batch_sampler is not None):
            raise ValueError("An IterableDataset can't be given shuffle or batch_sampler.")
        if batch_sampler is not None:
            alone = batch_size == 1 and not shuffle and not drop_last
            require(alone, "batch_size, shuffle and drop_last can't be set together with batch_sampler.")
            batch_size = None
        elif batch_size is not None and not self._is_stream:
            batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        self.dataset, self.feed_list, self.return_list = dataset, feed_list, return_list
        self.places = [
            as_place(place) for place in (places if isinstance(places, list | tuple) else [places])
        ]
        self.batch_sampler, self.batch_size, self.drop_last = batch_sampler, batch_size, drop_last
        self.auto_collate_batch = batch_sampler is not None or batch_size is not None
        self.collate_fn, self.worker_init_fn, self.timeout = collate_fn, worker_init_fn, timeout
        self.num_workers, self.prefetch_factor = num_workers, prefetch_factor
        self.use_buffer_reader, self.use_shared_memory = use_buffer_reader, use_shared_memory
        self._persistent_workers = persistent_workers
        self._kept: data.DataLoader | None = None

    @staticmethod
    def from_generator(
        feed_list: Sequence[Any] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
        use_multiprocess: bool = False,
        drop_last: bool = True,
    ) -> GeneratorLoader:
        """A loader of 1.x, which is then given a generator of samples or batches."""
        return GeneratorLoader(feed_list, capacity, use_double_buffer, iterable, return_list, drop_last)

    @staticmethod
    def from_dataset(dataset: Any, places: Any, drop_last: bool = True) -> DatasetLoader:
        """A loader of 1.x over an InMemoryDataset or a QueueDataset."""
        return DatasetLoader(dataset, places, drop_last)

    def _torch_loader(self) -> data.DataLoader:
        """Made for each epoch, since programs replace `batch_sampler` and `collate_fn` between them."""
        options: dict[str, Any] = {"generator": torch.Generator(), "batch_size": None}
        if self.batch_sampler is not None:
            options |= {"batch_size": 1, "batch_sampler": self.batch_sampler}
        elif self.batch_size is not None:
            options |= {"batch_size": self.batch_size, "drop_last": self.drop_last}
        seed = int(np.random.randint(0, 2**63 - 1, dtype="int64")) if self.num_workers else 0
        if self.num_workers:
            # Python 3.14 doesn't fork by default, and Paddle programs have no main guard.
            spawns = multiprocessing.get_start_method(allow_none=True) == "spawn"
            options["generator"].manual_seed(seed)
            options |= {
                "num_workers": self.num_workers,
                "multiprocessing_context": "spawn" if spawns else "fork",
                "prefetch_factor": self.prefetch_factor,
                "timeout": self.timeout,
                "persistent_workers": self._persistent_workers,
                "worker_init_fn": partial(_start_worker, self.worker_init_fn, seed),
                "pin_memory": self.use_buffer_reader and self.places[0].device.type == "cuda",
            }
        collate_fn = self.collate_fn or (
            default_collate_fn if self.auto_collate_batch else default_convert_fn
        )
        send = partial(pack, use_shared_memory=self.use_shared_memory) if self.num_workers else None
        collate = partial(_collate, collate_fn, send)
        dataset = (_Stream if self._is_stream else _Indexed)(self.dataset, seed)
        return data.DataLoader(dataset, collate_fn=collate, **options)

    def __iter__(self) -> "_DataLoaderIterBase":
        loader = self._torch_loader() if self._kept is None else self._kept
        if self._persistent_workers:
            self._kept = loader
        return _DataLoaderIterBase(self, iter(loader))

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def __len__(self) -> int:
        if self._is_stream:
            raise _NoLength("A DataLoader over an IterableDataset has no length.")
        return len(self.batch_sampler if self.auto_collate_batch else self.dataset)


class _NoLength(ValueError, TypeError):
    """Paddle raises a ValueError, and `list(loader)` passes over a TypeError."""


class _DataLoaderIterBase:
    def __init__(self, loader: DataLoader, batches: Iterator[Any]) -> None:
        self._loader, self._batches = loader, batches
        self._dataset, self._batch_sampler = loader.dataset, loader.batch_sampler

    def __iter__(self) -> "_DataLoaderIterBase":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        start = time.perf_counter()
        try:
            if state.static:
                batch = self._feeds()
            else:
                batch = _delivered(next(self._batches), self._loader.places[0], static=False)
        except (OSError, EOFError, RuntimeError) as error:
            _name_dead_worker(private.loader_workers(self._batches), error, self._loader._is_stream)
            raise
        for listener in wait_listeners:
            listener(time.perf_counter() - start)
        return batch

    next = __next__

    def _feeds(self) -> Any:
        """A batch for each place. Those left over at the end are dropped."""
        loader = self._loader
        batches = list(itertools.islice(self._batches, len(loader.places)))
        if len(batches) < len(loader.places):
            raise StopIteration
        batches = [_delivered(batch, place, static=True) for batch, place in zip(batches, loader.places)]
        if loader.return_list:
            return batches[0] if len(batches) == 1 else batches
        return [_named(batch, [variable.name for variable in loader.feed_list or ()]) for batch in batches]


def _name_dead_worker(workers: list[BaseProcess], error: Exception, may_finish: bool) -> None:
    """A worker's death may first show as a connection that broke, a moment before the process ends."""
    connection.wait([worker.sentinel for worker in workers], timeout=0.2 if workers else 0)
    for number, worker in enumerate(workers):
        worker.join(0.01)
        code = worker.exitcode
        # torch ends a worker with status 0 when its parent terminates it.
        if code or (code == 0 and isinstance(error, ConnectionError | EOFError) and not may_finish):
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
            hint = " The system may have run out of memory." if code == -signal.SIGKILL else ""
            raise RuntimeError(f"DataLoader worker {number} (pid {worker.pid}) {how}.{hint}") from error


def _named(batch: Any, names: list[str]) -> dict[str, LoDTensor]:
    fields: list[Any] = []
    map_fields(fields.append, batch)
    tensors = [field for field in fields if isinstance(field, LoDTensor)]
    if len(tensors) != len(names):
        raise ValueError(f"A batch has {len(tensors)} tensors, but feed_list names {names}.")
    return dict(zip(names, tensors))
