"""Scoring sequence labelling by whole chunks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core.checks import check_choice
from .._core.lod import lod_of
from .._core.op_table import Meta, op
from .alignment_loops import chunk_ends
from .native import Array, array_of
from .quick_alignment import spans_of

#: A scheme's count of tags, the tags that always open a chunk, and those that always close one.
_SCHEMES: dict[str, tuple[int, list[int], list[int]]] = {
    "IOB": (2, [0], []),
    "IOE": (2, [], [1]),
    "IOBES": (4, [0, 3], [2, 3]),
    "plain": (1, [], []),
}


def _chunks(x: Tensor, spans: Array, scheme: str, types: int, excluded: Sequence[int]) -> Array:
    """At each chunk's last token, a number for its start and type. Elsewhere -1."""
    (tags, opening, closing), labels = _SCHEMES[scheme], array_of(x.long()).reshape(-1)
    for row in np.flatnonzero(labels > types * tags):
        if ((spans[0] <= row) & (row < spans[0] + spans[1])).any():
            raise ValueError(
                f"With {types} chunk types in the {scheme} scheme, no label can exceed {types * tags}."
            )
    opens, closes = (np.array([tag in chosen for tag in range(tags)]) for chosen in (opening, closing))
    counted = np.array([kind < types and kind not in excluded for kind in range(types + 1)])
    return chunk_ends(labels, *spans, opens, closes, counted)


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
    lengths = None if lod_of(label) else given
    spans = spans_of(label, lengths)
    if spans is None or label.numel() != label.shape[: 1 if lengths is None else 2].numel():
        raise ValueError("The labels must be one to a step, with a LoD or with a length for each row.")
    found, wanted = (
        _chunks(x, spans, chunk_scheme, num_chunk_types, excluded_chunk_types) for x in (inference, label)
    )
    counts = [np.count_nonzero(x) for x in (found >= 0, wanted >= 0, (found >= 0) & (found == wanted))]
    scores = [counts[2] / total if total else 0 for total in (*counts[:2], (counts[0] + counts[1]) / 2)]
    return (
        *(torch.tensor([score], dtype=torch.float32, device=label.device) for score in scores),
        *(torch.tensor([int(count)], device=label.device) for count in counts),
    )
