"""DataFeeder, which makes a feed from samples."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .._core.arrays import from_numpy
from .._core.checks import check_type
from .._core.dtype import numpy_dtype
from .._core.errors import at_user_line
from .._core.lod import lengths_to_offsets, with_lod
from .._core.place import as_place
from .._graph.program import Program, default_main_program
from .._graph.scope import LoDTensor
from .._graph.variable import Variable
from ..framework.places import cpu_places, cuda_places


class DataFeeder:
    """Stacks samples into tensors of the declared types and shapes, with LoD where that is declared."""

    def __init__(self, feed_list: Sequence[Any], place: Any, program: Program | None = None) -> None:
        block = (program or default_main_program()).global_block()
        self._variables = [block.var(item) if isinstance(item, str) else item for item in feed_list]
        for var in self._variables:
            check_type(var, "Each item of feed_list", Variable)
        self.feed_names, self.place = [var.name for var in self._variables], as_place(place)

    def feed(self, iterable: Iterable[Sequence[Any]]) -> dict[str, LoDTensor]:
        rows = list(iterable)
        for row in rows:
            if len(row) != len(self._variables):
                raise ValueError(
                    at_user_line(f"A sample has {len(row)} fields for the inputs {self.feed_names}.")
                )
        return {
            var.name: self._stacked(var, [row[i] for row in rows]) for i, var in enumerate(self._variables)
        }

    def _stacked(self, var: Variable, items: list[Any]) -> LoDTensor:
        lengths = []
        try:
            for _ in range(var.lod_level):
                lengths.append([len(item) for item in items])
                items = [inner for item in items for inner in item]
            array = np.array(items, numpy_dtype(var.dtype))
            if array.ndim != var.ndim and var.shape and var.shape.count(-1) <= 1:
                array = array.reshape(var.shape)
        except (TypeError, ValueError) as error:
            declared = f"shape {var.shape} and lod_level {var.lod_level}"
            raise ValueError(
                at_user_line(f"The samples for {var.name!r} don't fit its {declared}: {error}")
            ) from None
        return LoDTensor(
            with_lod(from_numpy(array, copy=False).to(self.place.device), lengths_to_offsets(lengths))
        )

    def feed_parallel(
        self, iterable: Sequence[Any], num_places: int | None = None
    ) -> Iterator[dict[str, LoDTensor]]:
        """One feed for each replica, from one batch each."""
        if num_places is not None and num_places != len(iterable):
            raise ValueError(f"There are {len(iterable)} batches for {num_places} places.")
        return map(self.feed, iterable)

    def decorate_reader(
        self,
        reader: Callable[[], Any],
        multi_devices: bool,
        num_places: int | None = None,
        drop_last: bool = True,
    ) -> Callable[[], Iterator[Any]]:
        """A reader of feeds, or with `multi_devices` of lists with one feed for each replica."""

        def feeds() -> Iterator[Any]:
            places = cuda_places if self.place.is_gpu_place() else cpu_places
            group = []
            for batch in reader():
                group.append(self.feed(batch))
                if not multi_devices or len(group) == (num_places or len(places())):
                    yield group if multi_devices else group[0]
                    group = []
            if group and not drop_last:
                raise ValueError(
                    f"The last {len(group)} batches can't fill the replicas. Use drop_last=True."
                )

        return feeds
