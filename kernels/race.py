"""Times alternative ways to do one job, and remembers the winner for operands of that kind."""

import functools
import math
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor

Entrant = TypeVar("Entrant")
Layout = tuple[torch.Size, tuple[int, ...], bool]

# A later entrant must win by more than the noise of so short a measurement.
_MARGIN = 0.97
_ROUNDS = 3
_CALLS_PER_ROUND = 4


class Race(Generic[Entrant]):
    """The winners of the most recently used `capacity` keys."""

    def __init__(self, capacity: int = 1024) -> None:
        self._capacity = capacity
        self._winners: OrderedDict[Hashable, Entrant] = OrderedDict()

    def known(self, key: Hashable) -> Entrant | None:
        """The winner, if that race has been run and its result may be used."""
        winner = self._winners.get(key)
        if winner is None or torch.are_deterministic_algorithms_enabled():
            return None
        self._winners.move_to_end(key)
        return winner

    def winner(
        self,
        key: Hashable,
        device: torch.device,
        entrants: Callable[[], Sequence[Entrant]],
        run: Callable[[Entrant], object],
        withdraws: Callable[[Entrant, Exception], bool],
    ) -> Entrant:
        """The fastest entrant. The first one wins ties, and serves where timing is not allowed.

        `withdraws` says whether an entrant's error only takes it out of the race, or is raised.
        """
        if (winner := self.known(key)) is not None:
            return winner
        field = entrants()
        is_capturing = device.type == "cuda" and torch.cuda.is_current_stream_capturing()
        if len(field) == 1 or is_capturing or torch.are_deterministic_algorithms_enabled():
            return field[0]
        self._winners[key] = winner = _fastest(field, device, run, withdraws)
        if len(self._winners) > self._capacity:
            self._winners.popitem(last=False)
        return winner


def layout(tensor: Tensor | None) -> Layout | None:
    """All that a kernel is compiled or launched for, but the dtype: sizes, strides, and 16-byte alignment."""
    return None if tensor is None else (tensor.shape, tensor.stride(), tensor.data_ptr() % 16 == 0)


def operand_kind(tensor: Tensor | None) -> Hashable:
    """What decides an operand's speed: its layout, its alignment, and its sizes to within an eighth.

    Exact sizes would start a new race at every step of a model whose batches vary in length.
    """
    return _kind(layout(tensor))


def seconds_per_call(call: Callable[[], object], device: torch.device, calls: int) -> float:
    """The time from one call to the next in a run of them: that of its Python or its kernels, whichever is longer."""
    if device.type != "cuda":
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls
    stream = torch.cuda.current_stream(device)
    first, last = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    stream.synchronize()
    call()  # An idle GPU waits for the Python of the first call, as a busy one doesn't.
    first.record(stream)
    for _ in range(calls):
        call()
    last.record(stream)
    last.synchronize()
    return float(first.elapsed_time(last)) / 1000 / calls


@functools.lru_cache(maxsize=4096)
def _kind(exact: Layout | None) -> Hashable:
    if exact is None:
        return None
    sizes, strides, aligned = exact
    axes = zip(sizes, strides, strict=True)
    return (
        aligned,
        *((_leading_bits(size), size % 16 == 0, stride == 1, stride % 16 == 0) for size, stride in axes),
    )


def _fastest(
    field: Sequence[Entrant],
    device: torch.device,
    run: Callable[[Entrant], object],
    withdraws: Callable[[Entrant, Exception], bool],
) -> Entrant:
    best: dict[int, float] = {}
    for index, entrant in enumerate(field):
        try:
            run(entrant)  # Compiles, and warms the caches.
        except Exception as error:
            if not withdraws(entrant, error):
                raise
        else:
            best[index] = math.inf
    # Interleaved rounds keep a GPU that is still raising its clock from favouring the last entrant.
    for _ in range(_ROUNDS):
        for index in best:
            seconds = seconds_per_call(functools.partial(run, field[index]), device, _CALLS_PER_ROUND)
            best[index] = min(best[index], seconds * _MARGIN if index == 0 else seconds)
    return field[min(best, key=best.__getitem__, default=0)]


def _leading_bits(size: int) -> int:
    dropped = max(size.bit_length() - 4, 0)
    return size >> dropped << dropped
