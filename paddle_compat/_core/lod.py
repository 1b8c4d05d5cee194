"""LoD: the offsets that divide a tensor's rows into sequences. They travel on the torch tensor."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import torch

#: One tuple of offsets a level, outermost first. Each starts at 0.
LoD = tuple[tuple[int, ...], ...]
_LISTS = (list, tuple)


def lod_of(value: Any) -> LoD:
    return getattr(value, "paddle_lod", ())


def with_lod(value: torch.Tensor, lod: Sequence[Iterable[int]]) -> torch.Tensor:
    """The same values under other offsets. `value` keeps its own. Under `torch.export` a level is a tensor."""
    alias, is_traced = value.view_as(value), torch.compiler.is_exporting()
    alias.paddle_lod = tuple(level if is_traced else tuple(map(int, level)) for level in lod)  # type: ignore[attr-defined]
    return alias


def carry_lod(source: Any, value: torch.Tensor) -> torch.Tensor:
    """Give `value`, a fresh copy or alias of `source`, the same offsets."""
    if lod := getattr(source, "paddle_lod", ()):
        value.paddle_lod = lod  # type: ignore[attr-defined]
    return value


def share_lod(inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
    """The default rule: a result with as many rows as the first LoD input takes its offsets."""
    for slot in inputs:
        for source in slot if isinstance(slot, _LISTS) else (slot,):
            if lod := getattr(source, "paddle_lod", ()):
                return _give(lod, source.shape[:1], outputs)


def _give(lod: LoD, rows: Sequence[int], outputs: Sequence[Any]) -> None:
    for out in outputs:
        if isinstance(out, torch.Tensor):
            if not getattr(out, "paddle_lod", ()) and out.shape[:1] == rows:
                out.paddle_lod = lod  # type: ignore[attr-defined]
        elif isinstance(out, _LISTS):
            _give(lod, rows, [item for item in out if isinstance(item, torch.Tensor)])


def flattened(slots: Sequence[Any]) -> list[Any]:
    """The values in some slots, each of which is a value, a list of values or None."""
    return [x for slot in slots for x in (slot if isinstance(slot, _LISTS) else (slot,)) if x is not None]


def each_tensor(f: Callable[[torch.Tensor], Any], value: Any) -> Any:
    """`f` of a tensor, or of each one in nested lists."""
    if isinstance(value, torch.Tensor):
        return f(value)
    return [each_tensor(f, item) for item in value] if isinstance(value, list | tuple) else value


def lengths_to_offsets(lengths: Sequence[Sequence[int]]) -> LoD:
    return tuple((0, *accumulate(map(int, level))) for level in lengths)


def offsets_to_lengths(lod: Sequence[Sequence[int]]) -> list[list[int]]:
    return [[end - start for start, end in pairwise(level)] for level in lod]


def is_valid_lod(lod: LoD, rows: int) -> bool:
    """Whether each level ascends from 0 and covers the level below it, and the last covers `rows`."""
    sizes = [len(level) - 1 for level in lod[1:]] + [rows]
    return all(
        len(level) > 1 and level[0] == 0 and level[-1] == size and all(a <= b for a, b in pairwise(level))
        for level, size in zip(lod, sizes)
    )
