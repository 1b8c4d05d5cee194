"""Scoring sequence labelling by whole chunks."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.checks import check_choice
from .._core.lod import lod_of, with_lod
from .._core.op_table import Meta, op
from .alignment import padded

#: A scheme's count of tags, the tags that always open a chunk, and those that always close one.
_SCHEMES: dict[str, tuple[int, list[int], list[int]]] = {
    "IOB": (2, [0], []),
    "IOE": (2, [], [1]),
    "IOBES": (4, [0, 3], [2, 3]),
    "plain": (1, [], []),
}


def _chunks(labels: Tensor, lengths: Tensor, scheme: str, types: int, excluded: Sequence[int]) -> Tensor:
    """At each chunk's last token, a number for its start and type. Elsewhere -1."""
    tags, opening, closing = _SCHEMES[scheme]
    places = torch.arange(labels.shape[1], device=labels.device)
    labels = labels.where(places < lengths[:, None], types * tags)
    if (labels > types * tags).any():
        raise ValueError(
            f"With {types} chunk types in the {scheme} scheme, no label can exceed {types * tags}."
        )
    kind, tag = labels // tags, labels % tags
    cut = (kind[:, 1:] != kind[:, :-1]) | torch.isin(tag[:, 1:], tag.new_tensor(opening))
    cut |= torch.isin(tag[:, :-1], tag.new_tensor(closing))
    starts = (places * F.pad(cut, (1, 0))).cummax(1).values
    ends = F.pad(cut, (0, 1), value=True) & ~torch.isin(kind, kind.new_tensor([types, *excluded]))
    return (starts * types + kind).where(ends, -1)


@op(
    "chunk_eval",
    "Inference Label SeqLength? -> Precision Recall F1-Score NumInferChunks NumLabelChunks NumCorrectChunks",
    dtypes={"Inference": {torch.int64}, "Label": {torch.int64}},
    infer=lambda *_, **__: (*[Meta((1,), torch.float32)] * 3, *[Meta((1,), torch.int64)] * 3),
    differentiable=False,
    own_lod=True,
)
def chunk_eval(
    inference: Tensor,
    label: Tensor,
    given: Tensor | None,
    *,
    num_chunk_types: int,
    chunk_scheme: str = "IOB",
    excluded_chunk_types: Sequence[int] = (),
) -> Any:
    """A label is `type * tags + tag`, and the one after the last type's means "outside"."""
    check_choice(chunk_scheme, "chunk_scheme", _SCHEMES)
    if inference.numel() != label.numel():
        raise ValueError(
            f"chunk_eval needs a label for each tag: {list(inference.shape)}, {list(label.shape)}."
        )
    both = torch.stack([inference.reshape(label.shape), label], -1)
    both, lengths = padded(with_lod(both, lod_of(label)), None if lod_of(label) else given)
    found, wanted = (
        _chunks(x.flatten(1), lengths, chunk_scheme, num_chunk_types, excluded_chunk_types)
        for x in both.unbind(-1)
    )
    counts = [x.sum().reshape(1) for x in (found >= 0, wanted >= 0, (found >= 0) & (found == wanted))]
    totals = counts[0], counts[1], (counts[0] + counts[1]) / 2
    return *((counts[2] / total).nan_to_num(0).float() for total in totals), *counts
