"""Beam search on LoD tensors. The first level divides prefixes among sources, the second candidates among prefixes."""

from typing import Any

import torch
from torch import Tensor

from .._core.dtype import FLOAT32_64
from .._core.lod import lengths_to_offsets, lod_of, with_lod
from .._core.op_table import Meta, op


def _owners(offsets: Tensor, rows: Tensor) -> Tensor:
    return torch.searchsorted(offsets, rows, right=True) - 1


def _search_rule(pre_ids: Meta, pre_scores: Meta, *_: Any, **__: Any) -> tuple[Meta, ...]:
    return Meta((-1, 1), torch.int64, 2), Meta((-1, 1), pre_scores.dtype, 2), Meta((-1,), torch.int32)


@op(
    "beam_search",
    "pre_ids pre_scores ids? scores -> selected_ids selected_scores parent_idx",
    dtypes={"pre_ids": {torch.int64}, "ids": {torch.int64}, "pre_scores": FLOAT32_64, "scores": FLOAT32_64},
    infer=_search_rule,
    differentiable=False,
    own_lod=True,
)
def beam_search(
    pre_ids: Tensor,
    pre_scores: Tensor,
    ids: Tensor | None,
    scores: Tensor,
    *,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
) -> tuple[Tensor, ...]:
    """Each source's best candidates, grouped by prefix. A source whose beams have all ended gets none."""
    if len(lod_of(scores)) <= level:
        raise ValueError(f"The scores of beam_search need a LoD with a level {level}.")
    bounds = lod_of(scores)[level]
    for inner in lod_of(scores)[level + 1 :]:
        bounds = tuple(inner[i] for i in bounds)
    count, scores = bounds[-1], scores.flatten(1)
    ended, before = pre_ids.reshape(-1)[:count] == end_id, pre_scores.reshape(-1, 1)[:count]
    totals, columns = (scores if is_accumulated else before + scores.log()).sort(descending=True, stable=True)
    totals, columns = totals[:, :beam_size], columns[:, :beam_size]
    words = (columns if ids is None else ids.flatten(1).gather(1, columns)).masked_fill(
        ended[:, None], end_id
    )
    # A prefix that has ended has one candidate, itself. Of equal scores, the later prefix's wins.
    offered = ~ended[:, None] | (torch.arange(totals.shape[1], device=scores.device) == 0)
    rows, places = offered.flip(0).nonzero(as_tuple=True)
    rows = count - 1 - rows
    words, totals = words[rows, places], torch.where(ended[:, None], before, totals)[rows, places]
    sources = _owners(rows.new_tensor(bounds), rows)
    order = totals.argsort(descending=True, stable=True)
    order = order[sources[order].argsort(stable=True)]
    ranks = torch.arange(len(order), device=rows.device) - torch.searchsorted(sources[order], sources[order])
    order = order[ranks < beam_size]
    order = order[torch.isin(sources[order], sources[order][~ended[rows[order]]])]
    order = order[rows[order].argsort(stable=True)]
    lod = bounds, *lengths_to_offsets([rows[order].bincount(minlength=count).tolist()])
    return with_lod(words[order, None], lod), with_lod(totals[order, None], lod), rows[order].int()


@op(
    "beam_search_decode",
    "Ids Scores -> SentenceIds SentenceScores",
    dtypes={"Ids": {torch.int64}, "Scores": FLOAT32_64},
    infer=lambda ids, scores, **_: (Meta((-1,), torch.int64, 2), Meta((-1,), scores.dtype, 2)),
    differentiable=False,
    own_lod=True,
)
def beam_search_decode(ids: list[Tensor], scores: list[Tensor], *, beam_size: int, end_id: int) -> Any:
    """Follow the beams back through arrays of `beam_search`'s results. A source's best sentence is its first."""
    if not ids or len(ids) != len(scores) or any(len(lod_of(step)) != 2 for step in ids):
        raise ValueError(
            "beam_search_decode needs two arrays of one length, whose items have two LoD levels."
        )
    beams = torch.arange(beam_size, device=ids[0].device)
    rows = beams.new_zeros(len(lod_of(ids[0])[0]) - 1, beam_size)
    live, last, steps = rows.bool(), scores[0].new_full(rows.shape, 0), []
    for step_ids, step_scores in zip(reversed(ids), reversed(scores)):
        if not step_ids.numel():
            continue
        prefixes, candidates = map(beams.new_tensor, lod_of(step_ids))
        bounds = candidates[prefixes]
        starts = ~live.any(1, keepdim=True) & (beams < bounds.diff()[:, None])
        live = live | starts
        rows = torch.where(starts, bounds[:-1, None] + beams, rows) * live
        words, totals = step_ids.reshape(-1)[rows], step_scores.reshape(-1)[rows]
        steps.append((words, totals, starts | (live & (words != end_id))))
        last, rows = torch.where(starts, totals, last), _owners(candidates, rows)
    order = torch.arange(len(rows))[:, None], last.argsort(descending=True, stable=True)
    words, totals, kept = (torch.stack(parts[::-1], 2)[order] for parts in zip(*steps))
    lod = lengths_to_offsets([live.sum(1).tolist(), kept.sum(2)[live[order]].tolist()])
    return with_lod(words[kept], lod), with_lod(totals[kept], lod)
