"""Readers: functions that return an iterator over samples, and the decorators that combine them."""

import itertools
import os
import random
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

__all__ = [
    "ComposeNotAligned",
    "batch",
    "buffered",
    "cache",
    "chain",
    "compose",
    "firstn",
    "map_readers",
    "multiprocess_reader",
    "shuffle",
    "xmap_readers",
]

Reader = Callable[[], Iterable[Any]]


class ComposeNotAligned(ValueError):
    """Readers that were composed have different lengths."""


def _chunks(samples: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rest = iter(samples)
    while chunk := list(itertools.islice(rest, size)):
        yield chunk


def batch(reader: Reader, batch_size: int, drop_last: bool = False) -> Reader:
    """A reader of lists of `batch_size` samples."""
    size = int(batch_size)
    if size <= 0:
        raise ValueError(f"batch_size must be positive, not {batch_size}.")

    def batches() -> Iterator[list[Any]]:
        yield from (chunk for chunk in _chunks(reader(), size) if len(chunk) == size or not drop_last)

    return batches


def shuffle(reader: Reader, buf_size: int) -> Reader:
    """Shuffle each run of `buf_size` samples."""

    def shuffled() -> Iterator[Any]:
        for chunk in _chunks(reader(), max(buf_size, 1)):
            random.shuffle(chunk)
            yield from chunk

    return shuffled


def cache(reader: Reader) -> Reader:
    samples = tuple(reader())
    return lambda: iter(samples)


def map_readers(func: Callable[..., Any], *readers: Reader) -> Reader:
    return lambda: map(func, *(reader() for reader in readers))


def chain(*readers: Reader) -> Reader:
    return lambda: itertools.chain.from_iterable(reader() for reader in readers)


def firstn(reader: Reader, n: int) -> Reader:
    return lambda: itertools.islice(reader(), n)


def compose(*readers: Reader, check_alignment: bool = True) -> Reader:
    """A reader of tuples that join one sample from each reader."""

    def joined() -> Iterator[tuple[Any, ...]]:
        ended = object()
        for parts in itertools.zip_longest(*(reader() for reader in readers), fillvalue=ended):
            if any(part is ended for part in parts):
                if check_alignment:
                    raise ComposeNotAligned("The composed readers have different lengths.")
                return
            yield tuple(x for part in parts for x in (part if isinstance(part, tuple) else (part,)))

    return joined


def buffered(reader: Reader, size: int) -> Reader:
    """Read up to `size` samples ahead, in a thread."""

    def ahead() -> Iterator[Any]:
        samples, ended = iter(reader()), object()
        pool = ThreadPoolExecutor(1)
        try:
            pending = [pool.submit(next, samples, ended) for _ in range(max(size, 1))]
            while (sample := pending.pop(0).result()) is not ended:
                pending.append(pool.submit(next, samples, ended))
                yield sample
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    return ahead


def xmap_readers(
    mapper: Callable[[Any], Any], reader: Reader, process_num: int, buffer_size: int, order: bool = False
) -> Reader:
    """Apply `mapper` in `process_num` threads. Samples keep their order, whatever `order` says."""

    def mapped() -> Iterator[Any]:
        with ThreadPoolExecutor(process_num) as pool:
            for chunk in _chunks(reader(), max(buffer_size, process_num)):
                yield from pool.map(mapper, chunk)

    return mapped


def multiprocess_reader(readers: list[Reader], use_pipe: bool = True, queue_size: int = 1000) -> Reader:
    """Run each reader in a process of its own, and take their samples in turn."""
    from torch.utils import data

    if not hasattr(os, "fork"):
        raise NotImplementedError("multiprocess_reader needs fork, which this system lacks. Use `chain`.")
    if not isinstance(readers, list | tuple) or not readers:
        raise ValueError("readers must be a list of at least one reader.")

    class Shares(data.IterableDataset):
        def __iter__(self) -> Iterator[Any]:
            worker: Any = data.get_worker_info()
            for sample in readers[worker.id]():
                if sample is None:
                    raise ValueError("A reader gave None as a sample.")
                yield sample

    def samples() -> Iterator[Any]:
        options: dict[str, Any] = {"num_workers": len(readers), "multiprocessing_context": "fork"}
        yield from data.DataLoader(Shares(), None, collate_fn=lambda sample: sample, **options)

    return samples
