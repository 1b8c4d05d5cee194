"""What the update ops share: master weights, sparse rows, and batches for torch's multi-tensor kernels."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, repeat
from operator import attrgetter, is_, mul
from typing import Any

import torch
from torch import Tensor

from ... import _torch_private as private
from ..._core.dtype import FLOAT32_64, HALF
from ..peeking import is_plain

Tensors = Sequence[Tensor]
DTYPE, DEVICE, SHAPE = attrgetter("dtype"), attrgetter("device"), attrgetter("shape")
IS_SPARSE = attrgetter("is_sparse")


#: The inputs that updates read as numbers. A program reads them all at once, and gives them as `with_number` does.
NUMBER_SLOTS = frozenset(
    """LearningRate SkipUpdate Beta1Pow Beta2Pow Beta1Tensor Beta2Tensor EpsilonTensor M Step in_num_accumulates
    in_old_num_accumulates in_num_updates FoundInfinite InGoodSteps InBadSteps""".split()
)


def read_together(tensors: Tensors) -> list[float | None]:
    """The value of each tensor that has one element, for one wait on the device."""
    if is_plain(*tensors):  # There is nothing to wait for.
        return [float(x.item()) if x.numel() == 1 else None for x in tensors]
    found: list[float | None] = [None] * len(tensors)
    alike = defaultdict(list)
    for i, x in enumerate(tensors):
        alike[x.dtype, x.shape, x.device].append(i)
    groups = [indices for (_, shape, _), indices in alike.items() if shape.numel() == 1]
    if stacks := [torch.stack([tensors[i] for i in indices]).reshape(-1).double() for indices in groups]:
        values = torch.cat([x.to(stacks[0].device) for x in stacks]).tolist()
        for i, value in zip(chain.from_iterable(groups), values):
            found[i] = value
    return found


def with_number(x: Tensor, value: float | None) -> Tensor:
    """An alias of `x` whose value `number` knows."""
    alias = x.data
    alias.__dict__["number"] = value
    return alias


def number(x: Tensor) -> float:
    """The value that a one-element input had when its op began. Ask before changing it."""
    value = x.__dict__.get("number")
    return x.item() if value is None else value


def counted(counter: Tensor) -> int:
    """Add one, and give the new count."""
    count = int(number(counter)) + 1
    counter.add_(1)
    return count


def skipped(flags: Tensor | Tensors | None) -> bool:
    if flags is None:
        return False
    return any(map(number, [flags] if isinstance(flags, Tensor) else {id(x): x for x in flags}.values()))


def listed(x: Tensor | None) -> Any:
    return None if x is None else [x]


def numbers(scalars: Tensors, count: int) -> list[float]:
    """The values of one-element tensors: one for each of `count` parameters, or one for them all."""
    if len(scalars) not in (1, count):
        raise ValueError(f"Expected 1 or {count} one-element tensors, not {len(scalars)}.")
    first = scalars[0]
    if first is scalars[-1] and all(map(is_, scalars, repeat(first))):
        return [number(first)] * count
    if count > 8 and "number" not in first.__dict__ and (vector := side_by_side(scalars)) is not None:
        return vector.tolist()
    return list(map(number, scalars))


def rounded_like(power: Tensor, *betas: float) -> list[float]:
    """The betas in the precision of their stored powers, so that `1 - beta` and `1 - power` agree."""
    return list(betas) if power.dtype is torch.float64 else array("f", betas).tolist()


def batches(keys: Iterable[Hashable], *columns: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """Each distinct key, followed by the items of each column that have it."""
    keys = list(keys)
    if len(set(keys)) == 1:
        yield keys[0], *map(list, columns)
        return
    rows = defaultdict(list)
    for key, *row in zip(keys, *columns, strict=True):
        rows[key].append(row)
    for key, found in rows.items():
        yield key, *map(list, zip(*found))


def weights_for(params: Tensors, masters: Tensors | None) -> list[Tensor]:
    """What an update computes on: the master weight, a float32 copy of a 16-bit parameter, or the parameter."""
    if masters:
        return list(masters)
    if HALF.isdisjoint(map(DTYPE, params)):
        return list(params)
    return [x.float() if x.dtype in HALF else x for x in params]


def write_back(targets: Tensors, values: Tensors) -> None:
    if all(map(is_, targets, values)):
        return
    changed = [(target, value) for target, value in zip(targets, values) if target is not value]
    private.foreach_copy_([target for target, _ in changed], [value for _, value in changed])


def dense_like(grad: Tensor, weight: Tensor) -> Tensor:
    if grad.is_sparse:
        grad = grad.to_dense()
    if not grad.is_same_size(weight):
        if grad.numel() != weight.numel():
            raise ValueError(
                f"The gradient has shape {list(grad.shape)}, but the parameter has {list(weight.shape)}."
            )
        grad = grad.reshape(weight.shape)
    return grad if grad.dtype is weight.dtype else grad.to(weight.dtype)


def are_alike(*columns: Tensors) -> bool:
    """Whether torch's one-pass kernels can walk them: plain memory of one wide type, and one shape in each row.

    On a CPU they only count the elements, which is the quicker to compare.
    """
    firsts = columns[0]
    size: Callable[[Tensor], object] = Tensor.numel if firsts[0].is_cpu else SHAPE
    dtype, shapes = firsts[0].dtype, list(map(size, firsts))
    return (
        dtype in FLOAT32_64
        and len(set(map(DEVICE, firsts))) == 1
        and all({dtype}.issuperset(map(DTYPE, column)) for column in columns)
        and all(all(map(Tensor.is_contiguous, column)) for column in columns)
        and all(shapes == list(map(size, column)) for column in columns[1:])
    )


def side_by_side(tensors: Tensors, sizes: Iterable[int] | None = None) -> Tensor | None:
    """One vector over all their elements, if they follow each other in memory. By default each has one."""
    first = tensors[0]
    if type(first) is not Tensor or first.is_meta or torch.compiler.is_compiling():
        return None
    width, start = first.element_size(), first.data_ptr()
    if sizes is None:
        *places, end = range(start, start + (len(tensors) + 1) * width, width)
    else:
        *places, end = accumulate(map(mul, sizes, repeat(width)), initial=start)
    if len(tensors) < 2 or tensors[1].data_ptr() != places[1]:
        return None
    total = (end - start) // width
    if (first.storage_offset() + total) * width > first.untyped_storage().nbytes():
        return None
    if list(map(Tensor.data_ptr, tensors)) != places:
        return None
    return (
        first.as_strided([total], [1]) if sizes is None or all(map(Tensor.is_contiguous, tensors)) else None
    )


def multiply_all(xs: Tensors, factor: float) -> None:
    """For one-element tensors. On a CPU, torch would make a tensor of the number again for each."""
    wide = torch.float64 if xs[0].dtype is torch.float64 else torch.float32
    vector = side_by_side(xs) if len(xs) > 8 else None
    private.foreach_mul_(
        xs if vector is None else [vector], torch.full((), factor, dtype=wide, device=xs[0].device)
    )


@contextmanager
def editing(
    param: Tensor, master: Tensor | None, grad: Tensor, *state: Tensor, lazy: bool = False
) -> Iterator[list[Tensor]]:
    """The weight, a dense gradient and the state, in one precision, to be changed in place.

    With `lazy`, a sparse gradient gives only its own rows of each, and the other rows stay as they are.
    """
    (weight,) = weights_for([param], listed(master))
    whole = [weight, *state]
    if lazy and grad.is_sparse:
        grad = grad.coalesce()
        rows = grad.indices()[0]
        parts = [x.index_select(0, rows).to(weight.dtype) for x in whole]
        yield [parts[0], grad.values().to(weight.dtype), *parts[1:]]
        for x, part in zip(whole, parts):
            x.index_copy_(0, rows, part.to(x.dtype))
    else:
        parts = [x if x.dtype is weight.dtype else x.to(weight.dtype) for x in state]
        yield [weight, dense_like(grad, weight), *parts]
        write_back(state, parts)
    write_back([param], [weight])
