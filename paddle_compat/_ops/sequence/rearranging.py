"""Ops that move, repeat or drop the rows of sequences, or change their LoD."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._core.dtype import FLOAT32_64, INT32_64, REAL
from ..._core.lod import carry_lod, is_valid_lod, lengths_to_offsets, lod_of, with_lod
from ..._core.op_table import Meta, gradient, op
from ..._core.samples import chosen_samples
from ..peeking import is_plain
from ..picking import masked
from .segments import Segments, added_rows, from_segments, offsets_of, padded_rows, segments


def _rows_vary(x: Meta, *_: Any, **__: Any) -> Meta:
    return x._replace(shape=(-1, *x.shape[1:]))


def _same_count(name: str, count: int, wanted: int) -> None:
    if count != wanted:
        raise ValueError(f"{name} must have one item for each of the {wanted} sequences, not {count}.")


def _interleaving(*parts: Segments) -> tuple[Tensor, Any]:
    """The order of the joined rows, and the result's offsets."""
    for part in parts:
        _same_count("Each input", len(part.lengths), len(parts[0].lengths))
    owners = torch.cat([part.owners for part in parts])
    offsets = offsets_of(torch.stack([part.lengths for part in parts]).sum(0))
    if is_plain(owners):  # NumPy merges sorted runs.
        return torch.from_numpy(owners.numpy().argsort(kind="stable")), offsets
    return owners.argsort(stable=True), offsets


@op(
    "sequence_concat",
    "X* -> Out",
    dtypes=REAL,
    infer=lambda xs: _rows_vary(xs[0])._replace(lod_level=1),
    own_lod=True,
)
def sequence_concat(xs: Sequence[Tensor]) -> Tensor:
    """Sequence i of the result is sequence i of each input, one after another."""
    order, offsets = from_segments(_interleaving, xs)
    return with_lod(torch.cat(list(xs)).index_select(0, order), [offsets])


@gradient("sequence_concat", "X Out@GRAD")
def sequence_concat_grad(needs: Sequence[bool], xs: Sequence[Tensor], grad: Tensor) -> Any:
    order, _ = from_segments(_interleaving, xs)
    places = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
    grad, parts = grad.contiguous(), places.split_with_sizes([x.shape[0] for x in xs])
    return [[carry_lod(x, grad.index_select(0, own)) for x, own in zip(xs, parts)]]


@op("sequence_erase", "X -> Out", dtypes=INT32_64, infer=_rows_vary, differentiable=False, own_lod=True)
def sequence_erase(x: Tensor, *, tokens: Sequence[int] = ()) -> Tensor:
    _, lengths, owners, _ = segments(x)
    kept = ~torch.isin(x.reshape(-1), x.new_tensor(tokens))
    return with_lod(x[kept], [*lod_of(x)[:-1], offsets_of(owners[kept].bincount(minlength=len(lengths)))])


@op("sequence_expand", "X Y -> Out", dtypes=REAL, no_grad="Y", infer=_rows_vary, own_lod=True)
def sequence_expand(x: Tensor, y: Tensor, *, ref_level: int = -1) -> Tensor:
    """Each sample of X, as often as its sequence of Y is long at `ref_level`."""
    if not -1 <= ref_level < len(lod_of(y)) or not lod_of(y) or len(lod_of(x)) > 1:
        raise ValueError(f"Y must have a LoD level {ref_level}, and X at most one level.")
    times = np.diff(lod_of(y)[ref_level])
    if not len(times):
        return with_lod(x, lod_of(x))
    _same_count("X", len(lod_of(x)[0]) - 1 if lod_of(x) else len(x), len(times))
    return chosen_samples(x, lod_of(x), np.repeat(np.arange(len(times)), times))


@gradient("sequence_expand", "X Y Out@GRAD")
def sequence_expand_grad(
    needs: Sequence[bool], x: Tensor, y: Tensor, grad: Tensor, *, ref_level: int = -1
) -> Any:
    numbers = with_lod(torch.arange(len(x), device=x.device), lod_of(x))
    return added_rows(grad, sequence_expand(numbers, y, ref_level=ref_level), x), None


def _expand_as_rule(x: Meta, y: Meta) -> Meta:
    return _rows_vary(x)._replace(lod_level=y.lod_level)


@op("sequence_expand_as", "X Y -> Out", dtypes=REAL, no_grad="Y", infer=_expand_as_rule, own_lod=True)
def sequence_expand_as(x: Tensor, y: Tensor) -> Tensor:
    _, lengths, owners, _ = segments(y, "Y")
    _same_count("X", len(x), len(lengths))
    return with_lod(x.index_select(0, owners), lod_of(y))


@gradient("sequence_expand_as", "X Y Out@GRAD")
def sequence_expand_as_grad(needs: Sequence[bool], x: Tensor, y: Tensor, grad: Tensor) -> Any:
    return added_rows(grad, segments(y).owners, x), None


def _pad_rule(x: Meta, value: Meta, *, padded_length: int) -> tuple[Meta, Meta]:
    return Meta((-1, padded_length, *x.shape[1:]), x.dtype), Meta((-1,), torch.int64)


@op(
    "sequence_pad", "X PadValue -> Out Length", dtypes=REAL, no_grad="PadValue", infer=_pad_rule, own_lod=True
)
def sequence_pad(x: Tensor, value: Tensor, *, padded_length: int = -1) -> tuple[Tensor, Tensor]:
    """PadValue is one number, or one step."""
    parts = segments(x)
    longest = int(parts.lengths.max())
    if -1 != padded_length < longest:
        raise ValueError(f"padded_length is {padded_length}, but the longest sequence has {longest} steps.")
    filler = value.detach().to(x.dtype).reshape(x.shape[1:] if value.numel() > 1 else ())
    return padded_rows(x, x, max(padded_length, longest), filler), parts.lengths.clone()


@gradient("sequence_pad", "X Out@GRAD")
def sequence_pad_grad(needs: Sequence[bool], x: Tensor, grad: Tensor, **_: Any) -> Any:
    return carry_lod(
        x, grad.flatten(0, 1).index_select(0, from_segments(Segments.places, [x], grad.shape[1]))
    ), None


def _unpad_rule(x: Meta, lengths: Meta) -> Meta:
    return Meta((-1, *(x.shape[2:] or (1,))), x.dtype, 1)


@op(
    "sequence_unpad",
    "X Length -> Out",
    dtypes={"X": REAL, "Length": {torch.int64}},
    infer=_unpad_rule,
    own_lod=True,
)
def sequence_unpad(x: Tensor, lengths: Tensor) -> Tensor:
    lengths = lengths.reshape(-1)
    _same_count("Length", len(lengths), len(x))
    sizes = lengths.tolist()
    if sizes and not 0 <= min(sizes) <= max(sizes) <= x.shape[1]:
        raise ValueError(f"Each length must be in [0, {x.shape[1]}].")
    out = masked(x, torch.arange(x.shape[1], device=x.device) < lengths[:, None])
    return with_lod(out if x.ndim > 2 else out[:, None], lengths_to_offsets([sizes]))


@gradient("sequence_unpad", "X.shape Out Out@GRAD")
def sequence_unpad_grad(needs: Sequence[bool], shape: torch.Size, out: Tensor, grad: Tensor) -> Any:
    return padded_rows(grad, out, shape[1], grad.new_zeros(())).view(shape), None


@op(
    "sequence_reshape",
    "X -> Out",
    dtypes=REAL,
    infer=lambda x, new_dim: Meta((-1, new_dim), x.dtype, 1),
    own_lod=True,
)
def sequence_reshape(x: Tensor, *, new_dim: int) -> Tensor:
    sizes = segments(x).lengths * math.prod(x.shape[1:])
    if (sizes % new_dim).any():
        raise ValueError(f"new_dim={new_dim} must divide the number of elements in each sequence.")
    return with_lod(x.reshape(-1, new_dim).clone(), [offsets_of(sizes // new_dim)])


@gradient("sequence_reshape", "X Out@GRAD")
def sequence_reshape_grad(needs: Sequence[bool], x: Tensor, grad: Tensor, **_: Any) -> Any:
    return [with_lod(grad.reshape(x.shape), lod_of(x))]


def _backwards(parts: Segments) -> Tensor:
    ends = (2 * parts.starts + parts.lengths - 1).index_select(0, parts.owners)
    return ends - torch.arange(ends.shape[0], device=ends.device)


@op("sequence_reverse", "X -> Y", dtypes=FLOAT32_64 | INT32_64 | {torch.uint8, torch.int8}, infer=lambda x: x)
def sequence_reverse(x: Tensor) -> Tensor:
    return carry_lod(x, x.index_select(0, from_segments(_backwards, [x])))


@gradient("sequence_reverse", "Y Y@GRAD")
def sequence_reverse_grad(needs: Sequence[bool], out: Tensor, grad: Tensor) -> Any:
    return [sequence_reverse(with_lod(grad, lod_of(out)))]


@op(
    "sequence_scatter",
    "X Ids Updates -> Out",
    dtypes={"X": REAL, "Ids": INT32_64},
    infer=lambda x, *_: x,
    own_lod=True,
)
def sequence_scatter(x: Tensor, ids: Tensor, updates: Tensor) -> Tensor:
    """Add sequence i of Updates to row i of X, at the columns in sequence i of Ids."""
    _, lengths, owners, _ = segments(ids, "Ids")
    _same_count("X", len(x), len(lengths))
    return (
        x.flatten(1)
        .index_put((owners, ids.reshape(-1).long()), updates.reshape(-1), accumulate=True)
        .view_as(x)
    )


@op(
    "sequence_slice",
    "X Offset Length -> Out",
    dtypes={"X": REAL, "Offset": INT32_64},
    infer=_rows_vary,
    own_lod=True,
)
def sequence_slice(x: Tensor, offsets: Tensor, lengths: Tensor) -> Tensor:
    parts, offsets, lengths = segments(x), offsets.reshape(-1), lengths.reshape(-1)
    _same_count("Offset", len(offsets), len(parts.lengths))
    if ((offsets < 0) | (lengths < 0) | (offsets + lengths > parts.lengths)).any():
        raise ValueError("Each Offset and Length must lie inside its sequence.")
    inside = parts.steps() - offsets[parts.owners]
    return with_lod(masked(x, (inside >= 0) & (inside < lengths[parts.owners])), [offsets_of(lengths)])


def _reset_rule(x: Meta, y: Meta | None, *, append: bool, **_: Any) -> Meta:
    return x._replace(lod_level=x.lod_level + 1 if append else max(y.lod_level if y else 0, 1))


@op("lod_reset", "X Y? -> Out", dtypes=REAL, no_grad="Y", infer=_reset_rule, own_lod=True)
def lod_reset(x: Tensor, y: Tensor | None, *, target_lod: Sequence[int] = (), append: bool = False) -> Tensor:
    """Y's LoD, or else the offsets in Y or in `target_lod`. `append` adds those as a new innermost level."""
    lod = lod_of(y) or (
        *(lod_of(x) if append else ()),
        tuple(target_lod if y is None else y.reshape(-1).tolist()),
    )
    if not is_valid_lod(lod[-1:], len(x)):
        raise ValueError(f"The offsets {list(lod[-1])!s:.200} must rise from 0 to the {len(x)} rows of X.")
    return with_lod(x.clone(), lod)
