"""Distances, best paths and CRFs on the CPU by kernels. Each gives None for arguments that they can't trust."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, from_numpy

from .._core.dtype import FLOAT32_64
from .._core.lod import is_valid_lod, lod_of
from .alignment_loops import best_paths, crf_backward, crf_forward, edit_distances, transducer
from .native import Array, array_of

#: Within this bound on a CRF's moves, no path whose probability underflows in float64 can matter later.
_MOST_MOVE = 100


def spans_of(x: Tensor, lengths: Tensor | None) -> Array | None:
    """The sequences' first rows and their lengths, as two rows. With `lengths`, time and batch count as one axis."""
    if lengths is not None:
        if x.ndim < 2 or lengths.numel() != x.shape[0]:
            return None
        sizes = array_of(lengths).reshape(-1).astype(np.int64)
        return np.array([np.arange(len(sizes)) * x.shape[1], np.minimum(np.maximum(sizes, 0), x.shape[1])])
    return _lod_spans(lod_of(x)[-1], x.shape[0]) if lod_of(x) else None


@lru_cache(maxsize=64)
def _lod_spans(offsets: tuple[int, ...], rows: int) -> Array | None:
    edges = np.array(offsets)
    return np.array([edges[:-1], edges[1:] - edges[:-1]]) if is_valid_lod((offsets,), rows) else None


def _tokens(x: Tensor, lengths: Tensor | None, ignored: Any) -> tuple[Array, Array] | None:
    spans, tokens = spans_of(x, lengths), array_of(x).reshape(-1).astype(np.int64, copy=False)
    if spans is None or len(tokens) != x.shape[: 1 if lengths is None else 2].numel():
        return None
    if len(ignored):
        kept = ~np.isin(tokens, ignored)
        first, end = np.concatenate([[0], kept.cumsum()])[spans.cumsum(0)]
        return tokens[kept], np.array([first, end - first])
    return tokens, spans


def distances(
    x: Tensor, y: Tensor, x_lengths: Any, y_lengths: Any, ignored: Any
) -> tuple[Tensor, Tensor] | None:
    """The edit distances as a column, and the lengths of `y`."""
    first, second = _tokens(x, x_lengths, ignored), _tokens(y, y_lengths, ignored)
    if first is None or second is None or first[1].shape != second[1].shape:
        return None
    out = np.empty(first[1].shape[1], np.float32)
    edit_distances(*first, *second, out)
    return from_numpy(out[:, None]), from_numpy(second[1][1].copy())


def _scores_tags(x: Tensor, lengths: Tensor | None, moves: Tensor, extra_rows: int) -> bool:
    fits = x.ndim == (2 if lengths is None else 3) and moves.shape == (x.shape[-1] + extra_rows, x.shape[-1])
    return fits and x.numel() > 0 and x.dtype is moves.dtype and x.dtype in FLOAT32_64


def viterbi(
    x: Tensor, lengths: Tensor | None, moves: Tensor, ends: tuple[int, int] | None, skipped: int
) -> Any:
    """The best scores, and a tag for each row. `ends` are the rows of `moves` for the first and the last tag."""
    spans = spans_of(x, lengths)
    if spans is None or not _scores_tags(x, lengths, moves, skipped):
        return None
    rows, table = array_of(x).reshape(-1, x.shape[-1]), array_of(moves)
    start, stop = [table[end] for end in ends] if ends else [np.zeros_like(table[0])] * 2
    totals, path = np.empty(spans.shape[1], rows.dtype), np.zeros(len(rows), np.int64)
    best_paths(rows, table[skipped:], start, stop, spans[0], spans[1], totals, path)
    return from_numpy(totals), from_numpy(path.reshape(x.shape[:-1]))


def crf_setting(
    x: Tensor, moves: Tensor, label: Tensor, lengths: Tensor | None
) -> tuple[Array, Array] | None:
    """The first two arguments of `crf`."""
    spans = spans_of(x, lengths)
    if spans is None or not _scores_tags(x, lengths, moves, 2) or label.numel() != x.shape[:-1].numel():
        return None
    labels = array_of(label).reshape(-1).astype(np.int64)
    if lengths is not None:
        labels *= (np.arange(x.shape[1]) < spans[1, :, None]).reshape(-1)
    is_tame = np.abs(array_of(moves)).max() <= _MOST_MOVE
    return (spans, labels) if is_tame and labels.min() >= 0 and labels.max() < x.shape[-1] else None


def crf(spans: Array, labels: Array, x: Tensor, moves: Tensor) -> Any:
    """For `shortcut`: the losses, and for each row its forward probabilities and its scores' exponentials."""
    scores = x.detach().flatten(0, -2).double()
    logs, table = scores - scores.amax(1, keepdim=True), array_of(moves).astype(np.float64)
    exps, weights = array_of(logs.exp()), np.exp(table)
    alpha, losses = np.zeros(exps.shape), np.zeros(spans.shape[1])
    crf_forward(array_of(logs), exps, table, weights, labels, *spans, alpha, losses)

    def backward(grad: Tensor, *_: Any) -> Any:
        dx, dmoves = np.zeros(exps.shape), np.zeros(table.shape)
        crf_backward(exps, weights, labels, *spans, alpha, array_of(grad.double()).reshape(-1), dx, dmoves)
        return from_numpy(dx.reshape(x.shape)).to(x.dtype), from_numpy(dmoves).to(x.dtype)

    results = losses[:, None], alpha.reshape(x.shape), exps.reshape(x.shape)
    return [from_numpy(result).to(x.dtype, copy=True) for result in results], backward


def transducer_setting(x: Tensor, label: Tensor, steps: Tensor, lengths: Tensor, blank: int) -> Any:
    """The first argument of `transducer_loss`."""
    if x.ndim != 4 or x.dtype not in FLOAT32_64 or not x.numel() or label.ndim != 2:
        return None
    batch, times, places, classes = x.shape
    labels, last, end = (array_of(v).astype(np.int64) for v in (label.clamp(min=0), steps, lengths))
    if not (last.shape == end.shape == labels.shape[:1] == (batch,) and labels.shape[1] >= places - 1):
        return None
    fits = ((last > 0) & (last <= times) & (end >= 0) & (end < places)).all() and (labels < classes).all()
    return (labels, last, end, blank) if fits and 0 <= blank < classes else None


def transducer_loss(setting: Any, boost: float, x: Tensor) -> Any:
    slopes = torch.zeros(x.shape, dtype=x.dtype)
    losses = transducer(array_of(x), *setting, float(boost), slopes.numpy())
    return [from_numpy(losses).to(x.dtype)], lambda grad: [slopes * grad.reshape(-1, 1, 1, 1)]
