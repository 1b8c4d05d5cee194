"""Loaders that run a Python generator in a thread, or read a dataset of slot files."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import torch

from .._core.arrays import from_numpy
from .._core.errors import at_user_line
from .._core.lod import carry_lod
from .._core.place import CPUPlace, Place, as_place
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._graph.feeds import check_feed
from .._graph.program import default_main_program
from .._graph.scope import LoDTensor
from .._graph.variable import Variable
from .._ops.reading import READERS, BlockingQueue, EOFException
from ..reader import batch
from .data_feeder import DataFeeder

Reader = Callable[[], Iterable[Any]]


def _as_torch(field: Any) -> torch.Tensor:
    """A copy, since a generator may fill the same array again."""
    if isinstance(field, LoDTensor | Tensor):
        return carry_lod(field._t, field._t.detach().clone())
    try:
        array = np.asarray(field)
    except ValueError:
        array = None
    if array is None or array.dtype == object:
        raise TypeError(
            "A field's rows differ in length. Give a LoDTensor, or samples and an input with a lod_level."
        )
    return from_numpy(np.atleast_1d(array))


def _fill(queue: BlockingQueue, batches: Reader) -> None:
    try:
        for fields in batches():
            if not queue.push([_as_torch(field) for field in fields]):
                break
    except BaseException as error:
        queue.close(error)
    queue.close()


def _filling(queue: BlockingQueue, batches: Reader | None) -> threading.Thread:
    assert batches is not None, "Data source of DataLoader has not set yet"
    thread = threading.Thread(target=_fill, args=(queue, batches), daemon=True)
    thread.start()
    return thread


def _as_places(places: Any) -> list[Place]:
    return [as_place(place) for place in (places if isinstance(places, list | tuple) else [places])]


def _feed(
    variables: Sequence[Variable], values: Sequence[torch.Tensor], place: Place
) -> dict[str, LoDTensor]:
    return {var.name: LoDTensor(carry_lod(x, x.to(place.device))) for var, x in zip(variables, values)}


class GeneratorLoader:
    """Iterated, it gives feeds, or tensors in dygraph. Otherwise the program reads it, between `start` and `reset`."""

    def __init__(
        self,
        feed_list: Sequence[Variable] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
        drop_last: bool = True,
    ) -> None:
        if not capacity:
            raise ValueError("Please give value to capacity.")
        self._static = state.static
        if self._static and not feed_list:
            raise ValueError("Feed list must be given under static mode.")
        self._feed_list = list(feed_list or ())
        self.iterable, self._return_list, self._drop_last = (
            iterable or not self._static,
            return_list,
            drop_last,
        )
        self._queue = BlockingQueue(capacity)
        self._batches: Reader | None = None
        self._places = [as_place(None)]
        self._epoch: Any = None
        self.thread: threading.Thread | None = None
        #: The user has the queue, and may fill it without `start`.
        self._is_shared = False
        if not self.iterable:
            self._add_read_op()

    def _add_read_op(self) -> None:
        name, block = f"reader_{len(READERS)}", default_main_program().current_block()
        READERS[name] = self._read
        attrs = {"reader": name, "drop_last": self._drop_last}
        block.place(block.make_op("read", {}, {"Out": self._feed_list}, attrs))

    @property
    def queue(self) -> BlockingQueue:
        self._is_shared = True
        return self._queue

    def set_sample_generator(
        self, reader: Reader, batch_size: int, drop_last: bool = True, places: Any = None
    ) -> "GeneratorLoader":
        assert batch_size > 0, "batch_size must be larger than 0"
        return self.set_sample_list_generator(batch(reader, batch_size, drop_last), places)

    def set_sample_list_generator(self, reader: Reader, places: Any = None) -> "GeneratorLoader":
        if not self._static:
            return self.set_batch_generator(
                lambda: (zip(*samples, strict=True) for samples in reader()), places
            )
        feeder = DataFeeder(self._feed_list, CPUPlace())
        return self.set_batch_generator(
            lambda: (feeder.feed(samples).values() for samples in reader()), places
        )

    def set_batch_generator(self, reader: Reader, places: Any = None) -> "GeneratorLoader":
        assert places is not None or not (self._static and self.iterable), (
            "An iterable DataLoader needs places."
        )
        self._batches, self._places = reader, _as_places(places)
        return self

    def _pop(self, queue: BlockingQueue) -> list[torch.Tensor]:
        values = [field if isinstance(field, torch.Tensor) else _as_torch(field) for field in queue.pop()]
        if self._static:
            if len(values) != len(self._feed_list):
                names = [var.name for var in self._feed_list]
                raise ValueError(at_user_line(f"A batch has {len(values)} fields for the inputs {names}."))
            for var, value in zip(self._feed_list, values):
                check_feed(var, value)
        return values

    def _read(self) -> list[torch.Tensor]:
        if self.thread is None and not self._is_shared:
            raise RuntimeError("The program's reader isn't running. Call its start() before each pass.")
        return self._pop(self._queue)

    def start(self) -> None:
        assert not self.iterable, "start() cannot be called when DataLoader is iterable"
        if self.thread is not None:
            self.reset()
        self.thread = _filling(self._queue, self._batches)

    def reset(self) -> None:
        assert not self.iterable, "reset() cannot be called when DataLoader is iterable"
        self._queue.close()
        if self.thread is not None:
            self.thread.join()
        self.thread = None
        self._queue.reopen()

    def _steps(self) -> Iterator[Any]:
        with closing(BlockingQueue(self._queue.capacity())) as queue:
            self._queue, self.thread = queue, _filling(queue, self._batches)
            while group := self._next_group(queue):
                if not self._static:
                    yield [wrap(carry_lod(x, x.to(self._places[0].device))) for x in group[0]]
                elif len(group) == len(self._places) or not self._drop_last:
                    feeds = [_feed(self._feed_list, *pair) for pair in zip(group, self._places)]
                    yield [list(feed.values()) for feed in feeds] if self._return_list else feeds

    def _next_group(self, queue: BlockingQueue) -> list[list[torch.Tensor]]:
        """A batch for each place, or as many as are left."""
        group = []
        for _ in range(len(self._places) if self._static else 1):
            try:
                group.append(self._pop(queue))
            except EOFException:
                break
        return group

    def __iter__(self) -> "GeneratorLoader":
        assert self.iterable, "DataLoader is not iterable"
        assert self._batches is not None, "Data source of DataLoader has not set yet"
        self._reset()
        self._epoch = self._steps()
        return self

    def _reset(self) -> None:
        """Abandon the pass that is being iterated."""
        if self._epoch is not None:
            self._epoch.close()
        if self.thread is not None:
            self.thread.join()

    def __call__(self) -> "GeneratorLoader":
        return self

    def __next__(self) -> Any:
        if self._epoch is None:
            iter(self)
        return next(self._epoch)

    next = __next__


class DatasetLoader:
    """Feeds from a dataset of slot files, one for each place."""

    def __init__(self, dataset: Any, places: Any, drop_last: bool) -> None:
        assert state.static, "DataLoader.from_dataset needs static mode."
        self._dataset, self._places, self._drop_last = dataset, _as_places(places), drop_last
        assert len(dataset.filelist) >= len(self._places), "The dataset needs a file for each place."

    def __iter__(self) -> Iterator[list[dict[str, LoDTensor]]]:
        dataset, count = self._dataset, len(self._places)
        for group in itertools.zip_longest(
            *(dataset._batches(i, count, self._drop_last) for i in range(count))
        ):
            feeds = [
                _feed(dataset.use_var, *pair) for pair in zip(group, self._places) if pair[0] is not None
            ]
            if len(feeds) == count or not self._drop_last:
                yield feeds

    def __call__(self) -> Iterator[list[dict[str, LoDTensor]]]:
        return iter(self)
