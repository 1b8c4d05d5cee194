"""Updating many small parameters as one long vector, with a function that is written for one parameter.

The parameters and their gradients are copied side by side into scratch memory, updated there, and copied back. So is
their state, unless it lies side by side already. Either way it keeps its own tensors, under Paddle's names.
"""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor

from ... import _torch_private as private
from ..._core.dtype import FLOAT32_64
from ..._core.op_table import TABLE
from ..peeking import is_plain
from .operands import DEVICE, DTYPE, IS_SPARSE, NUMBER_SLOTS, SHAPE, Tensors, batches, numbers, side_by_side

#: The elements in a pack, which stays in a processor's cache. A parameter of over a quarter of that goes alone,
#: since copying it would take longer than the calls that it saves.
_PACK = 1 << 16
Shapes = tuple[torch.Size, ...]
#: For each column of a pack: the long vector, and a view of it for each parameter.
Room = list[tuple[Tensor, list[Tensor]]]


def sizes_in(x: Tensor) -> list[int] | None:
    """How many elements each parameter has, if `x` is a pack."""
    return x.__dict__.get("sizes")


def part_norms(x: Tensor, sizes: list[int] | None) -> Tensor:
    """The L2 norm of each parameter's part."""
    if sizes is None:
        return x.norm()
    if is_plain(x) and x.dtype in FLOAT32_64 and all(sizes):
        starts = [0, *accumulate(sizes[:-1])]
        with np.errstate(all="ignore"):
            return torch.from_numpy(np.add.reduceat(x.square().numpy(), starts)).sqrt_()
    return torch.stack(private.foreach_norm(x.split_with_sizes(sizes), 2))


def scale_parts(x: Tensor, factors: Tensor, sizes: list[int] | None) -> Tensor:
    if sizes is None:
        return x.mul_(factors)
    if is_plain(x, factors) and factors.dtype in FLOAT32_64:
        return x.mul_(torch.from_numpy(factors.numpy().repeat(sizes)))
    private.foreach_mul_(x.split_with_sizes(sizes), factors.unbind())
    return x


def _laid_out(memories: Iterable[Tensor], shapes: Shapes) -> Room:
    sizes, room = [shape.numel() for shape in shapes], []
    for memory in memories:
        vector = memory[: sum(sizes)]
        vector.__dict__["sizes"] = sizes
        room.append((vector, list(map(Tensor.view, vector.split_with_sizes(sizes), shapes))))
    return room


@lru_cache(64)
def _scratch(thread: int, column: int, dtype: torch.dtype) -> Tensor:
    return torch.empty(_PACK, dtype=dtype, device="cpu")


@lru_cache(256)
def _kept_room(thread: int, dtypes: tuple[torch.dtype, ...], shapes: Shapes) -> Room:
    with torch.inference_mode(False):
        return _laid_out((_scratch(thread, *column) for column in enumerate(dtypes)), shapes)


def _room(firsts: Tensors, shapes: Shapes) -> Room:
    """On a CPU, making the views would cost as much as the update, so they are kept."""
    if firsts[0].is_cpu and not (torch.compiler.is_compiling() or private.dispatch_modes()):
        return _kept_room(threading.get_ident(), tuple(map(DTYPE, firsts)), shapes)
    return _laid_out((x.new_empty(_PACK) for x in firsts), shapes)


def _packs(rows: list[int], sizes: Sequence[int]) -> Iterator[list[int]]:
    pack: list[int] = []
    filled = 0
    for i in rows:
        if (size := sizes[i]) > _PACK // 4:
            yield [i]
            continue
        if filled + size > _PACK:
            yield pack
            pack, filled = [], 0
        pack.append(i)
        filled += size
    if pack:
        yield pack


def in_packs(
    update: Callable[..., object],
    columns: Sequence[Tensors | None],
    *,
    grad: int,
    scalars: Collection[int],
    written: Collection[int],
) -> None:
    """Call `update` with an item of each column, for each parameter or for a pack of them.

    The first column has the parameters. `grad`, `scalars` and `written` are positions of columns. A pack's
    parameters agree on the values of their scalars, which are one-element tensors.
    """
    count = len(columns[0] or ())
    shaped = {at: column for at, column in enumerate(columns) if column and at not in scalars}
    single = {at: column for at, column in enumerate(columns) if column and at in scalars}
    keys: list[Sequence[Hashable]] = [[*map(DEVICE, shaped[0])], *([*map(DTYPE, x)] for x in shaped.values())]
    keys += [numbers(column, count) for column in single.values()]
    varied = [column for column in keys if column.count(column[0]) < count]
    shapes, grads = list(map(SHAPE, shaped[0])), shaped[grad]
    sizes = list(map(torch.Size.numel, shapes))
    if any(map(IS_SPARSE, grads)) or not all(map(Tensor.is_same_size, shaped[0], grads)):  # Those go alone.
        sizes = [_PACK if g.is_sparse or g.shape != own else own.numel() for g, own in zip(grads, shapes)]
    for _, rows in batches(zip(*varied), range(count)) if varied else [((), list(range(count)))]:
        for pack in _packs(rows, sizes):
            values = [column[pack[0] % len(column)] if column else None for column in columns]
            if len(pack) == 1:
                update(*values)
                continue
            pick = itemgetter(*pack)
            members = list(map(pick, shaped.values()))
            room = _room([some[0] for some in members], pick(shapes))
            copied = []
            for at, some, (vector, views) in zip(shaped, members, room):
                values[at] = None if at in (0, grad) else side_by_side(some, vars(vector)["sizes"])
                if values[at] is None:
                    private.foreach_copy_(views, some)
                    values[at] = vector
                    copied += [(some, views)] * (at in written)
            update(*values)
            for some, views in copied:
                private.foreach_copy_(some, views)
            for at in single.keys() & written:
                _repeat_first(pick(single[at]))


def _repeat_first(scalars: Tensors) -> None:
    if (vector := side_by_side(scalars)) is not None:
        vector[1:] = scalars[0]
    else:
        private.foreach_copy_(scalars[1:], [scalars[0]] * (len(scalars) - 1))


def lay_side_by_side(state: Tensors) -> None:
    """Move the small tensors of one kind of state into shared memory, so that a pack needn't copy them."""
    small = [x for x in state if type(x) is Tensor and 0 < x.numel() <= _PACK // 4 and not x.is_meta]
    own = [x for x in small if not private.shares_storage(x)]
    for _, some in (
        batches([(x.dtype, x.device) for x in own], own) if len({*map(id, own)}) == len(own) else ()
    ):
        vector = torch.cat([x.reshape(-1) for x in some])
        for x, part in zip(some, vector.split_with_sizes([x.numel() for x in some])):
            x.data = part.view(x.shape)


def merged(type: str, scalars: Collection[str] = NUMBER_SLOTS) -> None:
    """Enter `merged_<type>`, which takes a list in each slot. `type` must treat a pack as it does its parts."""
    entry = TABLE[type]
    names = [slot.name for slot in entry.inputs]
    TABLE[f"merged_{type}"] = replace(
        entry,
        type=f"merged_{type}",
        fn=partial(
            _update_all,
            entry.fn,
            names.index("Grad") if "Grad" in names else 0,
            {at for at, name in enumerate(names) if name in scalars},
            [names.index(slot.overwrites) for slot in entry.outputs],
        ),
        inputs=tuple(slot._replace(many=True) for slot in entry.inputs),
        outputs=tuple(slot._replace(many=True) for slot in entry.outputs),
        kernels={},
    )


def _update_all(
    update: Callable[..., object],
    grad: int,
    scalars: set[int],
    written: list[int],
    /,
    *columns: Tensors | None,
    **attrs: object,
) -> object:
    in_packs(partial(update, **attrs), columns, grad=grad, scalars=scalars, written=written)
    return columns[written[0]] if len(written) == 1 else tuple(columns[at] for at in written)
