"""Running one step on parts of a batch, as replicas and micro-batches do, and then one update."""

from collections.abc import Sequence
from typing import Any

import torch

from .._core.lod import LoD, lod_of, with_lod
from .dataflow import Dataflow, values_in
from .operator import Operator


def batch_size(value: torch.Tensor) -> int:
    """The number of samples: rows, or with LoD the outermost sequences."""
    return len(lod_of(value)[0]) - 1 if lod_of(value) else len(value)


def samples(value: torch.Tensor, start: int, stop: int) -> torch.Tensor:
    levels = []
    for offsets in lod_of(value):
        chosen = offsets[start : stop + 1]
        levels.append([offset - chosen[0] for offset in chosen])
        start, stop = chosen[0], chosen[-1]
    return with_lod(value[start:stop], levels) if levels else value[start:stop]


def joined(parts: Sequence[Any]) -> Any:
    """The parts' results one after another. Scalars become a vector."""
    if isinstance(parts[0], list):
        return [joined(items) for items in zip(*parts)]
    whole = torch.cat([torch.atleast_1d(part.to_dense()) for part in parts])
    lod: LoD = lod_of(parts[0])
    for part in parts[1:] if lod else ():
        lod = tuple((*a, *(a[-1] + offset for offset in b[1:])) for a, b in zip(lod, lod_of(part)))
    return with_lod(whole, lod) if lod else whole


def handed_over(first: Sequence[Operator], second: Sequence[Operator], given: Sequence[str]) -> list[str]:
    """The variables that the `second` ops read and that the `first` wrote or were given."""
    available = {name for op in first for name in op.output_arg_names}.union(given)
    flow = Dataflow(second)
    read = (value.name for op in second for value in values_in(flow.inputs[op]) if value.writer is None)
    return [name for name in dict.fromkeys(read) if name in available]
