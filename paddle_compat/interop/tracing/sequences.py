"""Forms of the decoders, and of the ops that make a LoD or take one apart."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._core.lod import lod_of, with_lod
from .forms import (
    Unconvertible,
    form,
    lengths_of,
    owners_of,
    padded_rows,
    size_from,
    under,
    unpadded_rows,
    within,
)
from .markers import branch, repeat


def _padded(x: Tensor, given: Tensor | None) -> tuple[Tensor, Tensor]:
    """`[batch, time, ...]` and which steps exist, from a padded tensor with lengths or from a LoD tensor."""
    return padded_rows(x, lengths_of(x)) if given is None else (x, within(given.reshape(-1), x.shape[1]))


@form("ctc_align")
def ctc_align(
    x: Tensor, given: Tensor | None, *, blank: int, merge_repeated: bool, padding_value: int
) -> tuple[Tensor, Tensor | None]:
    tokens, live = _padded(x, given)
    tokens = tokens.flatten(1)
    keep, steps = live & (tokens != blank), torch.arange(tokens.shape[1])
    if merge_repeated:
        keep = keep & ((tokens != tokens[:, (steps - 1).clamp(min=0)]) | (steps == 0))
    counts = keep.sum(1)
    if given is None:
        (out,) = branch(keep.any(), lambda: [tokens[keep].unsqueeze(1)], lambda: [x.new_full((1, 1), -1)])
        return under(out, counts), None
    kept_first = tokens.gather(1, torch.where(keep, steps, steps + tokens.shape[1]).argsort(1))
    return torch.where(steps < counts[:, None], kept_first, padding_value), counts[:, None].to(x.dtype)


def _followed_back(links: Tensor, last: Tensor) -> Tensor:
    """`links[t]` gives, for each choice at time `t`, the one before it. Returns the choices at each time."""
    steps = links.shape[0]

    def step(count: Tensor, path: Tensor, choice: Tensor) -> list[Tensor]:
        t = steps - 1 - count
        return [path.index_put((t,), choice[None]), links[t].squeeze(0).gather(1, choice)]

    return repeat(steps, [last.new_zeros(steps, *last.shape), last], step)[0]


@form("gather_tree")
def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    return ids.gather(2, _followed_back(parents.long(), torch.arange(ids.shape[2]).expand(ids.shape[1], -1)))


def _best_path(
    emission: Tensor, moves: Tensor, live: Tensor, start: Tensor | int, stop: Tensor | int
) -> tuple[Tensor, Tensor]:
    batch, steps, tags = emission.shape

    def step(count: Tensor, score: Tensor, links: Tensor) -> list[Tensor]:
        t = count + 1
        best, previous = (score.unsqueeze(2) + moves).max(1)
        goes_on = live.index_select(1, t)
        links = links.index_put((t,), torch.where(goes_on, previous, torch.arange(tags))[None])
        return [torch.where(goes_on, best + emission.index_select(1, t).squeeze(1), score), links]

    first = [emission[:, 0] + start, torch.zeros(steps, batch, tags, dtype=torch.int64)]
    score, links = repeat(steps - 1, first, step)
    total, last = (score + stop).max(1, keepdim=True)
    return total.squeeze(1), _followed_back(links, last).squeeze(2).T * live.long()


@form("viterbi_decode")
def viterbi_decode(
    x: Tensor, moves: Tensor, lengths: Tensor, *, include_bos_eos_tag: bool
) -> tuple[Tensor, Tensor]:
    x = x.index_select(1, torch.arange(size_from(lengths.max().clamp(max=x.shape[1]), 1)))
    ends = (moves[-1], moves[-2]) if include_bos_eos_tag else (0, 0)
    return _best_path(x, moves, within(lengths, x.shape[1]), *ends)


@form("crf_decoding")
def crf_decoding(x: Tensor, moves: Tensor, label: Tensor | None, given: Tensor | None) -> Tensor:
    emission, live = _padded(x, given)
    path = _best_path(emission, moves[2:], live, moves[0], moves[1])[1]
    if given is None:
        path = unpadded_rows(path, lengths_of(x), x.shape[0]).unsqueeze(1)
    if label is None:
        return path
    right = path == label.reshape(path.shape)
    return (right if given is None else right & live).long()


@form("im2sequence")
def im2sequence(
    x: Tensor,
    real_sizes: Tensor | None,
    *,
    kernels: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    out_stride: Sequence[int],
) -> Tensor:
    if real_sizes is not None:
        raise Unconvertible("it is given each image's real size")
    top, left, bottom, right = paddings
    x = F.pad(x, (left, right, top, bottom))
    down, across = (
        torch.arange((size - kernel) // stride + 1)[:, None] * stride + torch.arange(kernel)
        for size, kernel, stride in zip(x.shape[2:], kernels, strides)
    )
    patches = x[:, :, down[:, None, :, None], across[:, None]].permute(0, 2, 3, 1, 4, 5)
    return under(patches.flatten(3).flatten(0, 2), torch.full([x.shape[0]], down.shape[0] * across.shape[0]))


@form("sequence_pad")
def sequence_pad(x: Tensor, value: Tensor, *, padded_length: int) -> tuple[Tensor, Tensor]:
    lengths = lengths_of(x)
    padded, live = padded_rows(x, lengths, None if padded_length == -1 else padded_length)
    filler = value.to(x.dtype).reshape(x.shape[1:] if value.numel() > 1 else ())
    return torch.where(live.reshape(*live.shape, *[1] * (x.ndim - 1)), padded, filler), lengths


@form("sequence_unpad")
def sequence_unpad(x: Tensor, lengths: Tensor) -> Tensor:
    out = x[within(lengths.reshape(-1), x.shape[1])]
    return under(out if x.ndim > 2 else out[:, None], lengths.reshape(-1))


@form("sequence_expand")
def sequence_expand(x: Tensor, y: Tensor, *, ref_level: int) -> Tensor:
    chosen = owners_of(lengths_of(y), y.shape[0])
    if not lod_of(x):
        return x[chosen]
    lengths = lengths_of(x)[chosen]
    return under(
        unpadded_rows(padded_rows(x, lengths_of(x))[0][chosen], lengths, size_from(lengths.sum())), lengths
    )


@form("sequence_reshape")
def sequence_reshape(x: Tensor, *, new_dim: int) -> Tensor:
    return under(x.reshape(-1, new_dim), lengths_of(x) * x.shape[1:].numel() // new_dim)


@form("sequence_slice")
def sequence_slice(x: Tensor, offsets: Tensor, lengths: Tensor) -> Tensor:
    padded, live = padded_rows(x, lengths_of(x))
    steps = torch.arange(live.shape[1]) - offsets.reshape(-1, 1)
    return under(padded[(steps >= 0) & (steps < lengths.reshape(-1, 1))], lengths.reshape(-1))


@form("sequence_erase")
def sequence_erase(x: Tensor, *, tokens: Sequence[int]) -> Tensor:
    kept = (x.reshape(-1, 1) != x.new_tensor(tokens)).all(1)
    return under(x[kept], padded_rows(kept.long(), lengths_of(x))[0].sum(1))


@form("lod_reset")
def lod_reset(x: Tensor, y: Tensor | None, *, target_lod: Sequence[int], append: bool) -> Tensor:
    if append and lod_of(x):
        raise Unconvertible("it makes a second level of LoD")
    return with_lod(x, lod_of(y) or [torch.tensor(target_lod) if y is None else y.reshape(-1).long()])
