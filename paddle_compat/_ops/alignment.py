"""Losses and decoders that align sequences: CTC, transducers, edit distance, CRFs and beams."""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .._core.dtype import FLOAT, FLOAT32_64, INT32_64
from .._core.lod import LoD, is_valid_lod, lod_of, with_lod
from .._core.op_table import Meta, op
from .alignment_loops import follow_beams
from .native import array_of, shortcut, suits_native
from .peeking import is_plain
from .quick_alignment import crf, crf_setting, distances, transducer_loss, transducer_setting, viterbi
from .sequence.segments import offsets_of, padded_rows, segments


def padded(x: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor]:
    """`[batch, time, ...]` and the lengths, from a padded tensor with lengths or from a LoD tensor."""
    if lengths is not None:
        return x, lengths.reshape(-1).long()
    if not lod_of(x):
        raise ValueError("The input needs a LoD, or a tensor of lengths beside it.")
    sizes = [end - start for start, end in pairwise(lod_of(x)[-1])]
    if is_plain(x) and is_valid_lod(lod_of(x), len(x)):
        return padded_rows(x, x, max(sizes), x.new_zeros(())), torch.tensor(sizes, device=x.device)
    return pad_sequence(list(x.split(sizes)), batch_first=True), torch.tensor(sizes, device=x.device)


def _within(lengths: Tensor, steps: int) -> Tensor:
    return torch.arange(steps, device=lengths.device) < lengths.unsqueeze(1)


def _gradient_scaled(x: Tensor, factor: Any) -> Tensor:
    return x.detach() + (x - x.detach()) * factor


@op(
    "warpctc",
    "Logits Label LogitsLength? LabelLength? -> Loss",
    dtypes={"Logits": FLOAT32_64, "Label": INT32_64, "LogitsLength": INT32_64, "LabelLength": INT32_64},
    infer=lambda x, label, steps, *_, **__: Meta((x.shape[1] if steps else -1, 1), x.dtype),
    own_lod=True,
)
def warpctc(
    logits: Tensor,
    label: Tensor,
    steps: Tensor | None,
    lengths: Tensor | None,
    *,
    blank: int = 0,
    norm_by_times: bool = False,
) -> Tensor:
    """Padded logits are `[time, batch, classes]`. A label that can't fit its input has loss 0."""
    if steps is None:
        logits, steps = padded(logits, None)
        logits = logits.transpose(0, 1)
    label, lengths = padded(label, lengths)
    steps = steps.reshape(-1).long()
    if 0 in logits.shape:
        raise ValueError(f"The logits can't be empty, but have shape {list(logits.shape)}.")
    # As in Paddle, a probability counts as at least the least normal float, and keeps its gradient.
    log_p = logits.log_softmax(2).clone()
    log_p.detach().clamp_(min=math.log(torch.finfo(log_p.dtype).tiny))
    loss = F.ctc_loss(log_p, label.flatten(1).long(), steps, lengths, blank, "none", zero_infinity=True)
    return (_gradient_scaled(loss, 1 / steps.to(loss.dtype)) if norm_by_times else loss).unsqueeze(1)


@op(
    "warprnnt",
    "input label input_lengths label_lengths -> loss",
    dtypes={"input": FLOAT32_64, **dict.fromkeys(("label", "input_lengths", "label_lengths"), {torch.int32})},
    infer=lambda x, *_, **__: Meta(x.shape[:1], x.dtype),
)
def warprnnt(
    x: Tensor,
    label: Tensor,
    steps: Tensor,
    lengths: Tensor,
    *,
    blank: int = 0,
    fastemit_lambda: float = 0.0,
    num_threads: int = 1,
) -> Tensor:
    """`x` is `[batch, time, labels + 1, classes]`. As in Paddle, only a GPU applies log-softmax to it."""
    plain = partial(_transducer_loss, label, steps, lengths, blank, 1 + fastemit_lambda)
    if suits_native(x, label, steps, lengths) and (
        setting := transducer_setting(x, label, steps, lengths, blank)
    ):
        return shortcut(partial(transducer_loss, setting, 1 + fastemit_lambda), lambda x: [plain(x)], x)[0]
    return plain(x)


def _transducer_loss(
    label: Tensor, steps: Tensor, lengths: Tensor, blank: int, boost: float, x: Tensor
) -> Tensor:
    log_p = x.log_softmax(3) if x.is_cuda else x
    batch, times, places = x.shape[:3]
    wanted = label[:, None, : places - 1, None].long().clamp(min=0).expand(-1, times, -1, -1)
    emit = _gradient_scaled(log_p[:, :, :-1].gather(3, wanted).squeeze(3), boost)
    emitted, stay = F.pad(emit.double().cumsum(2), (1, 0)).unbind(1), log_p[..., blank].double().unbind(1)
    leaving = [emitted[0] + stay[0]]
    for t in range(1, times):
        leaving.append(emitted[t] + (leaving[-1] - emitted[t]).logcumsumexp(1) + stay[t])
    rows = torch.arange(batch, device=x.device)
    return -torch.stack(leaving)[steps.long() - 1, rows, lengths.long()].to(x.dtype)


def _align_rule(x: Meta, lengths: Meta | None, **_: Any) -> Any:
    return (x, Meta((x.shape[0], 1), x.dtype)) if lengths else (Meta((-1, 1), x.dtype, 1), None)


@op(
    "ctc_align",
    "Input InputLength? -> Output OutputLength?",
    infer=_align_rule,
    differentiable=False,
    own_lod=True,
)
def ctc_align(
    x: Tensor, given: Tensor | None, *, blank: int = 0, merge_repeated: bool = True, padding_value: int = 0
) -> Any:
    if given is None and lod_of(x) and x.numel() == x.shape[0]:
        parts, tokens = segments(x), x.reshape(-1)
        keep = tokens != blank
        if merge_repeated:
            keep &= (tokens != tokens.roll(1)) | (parts.steps() == 0)
        counts = parts.owners[keep].bincount(minlength=len(parts.lengths))
        out = tokens[keep].unsqueeze(1)
        return with_lod(out if len(out) else x.new_full((1, 1), -1), [offsets_of(counts)]), None
    if given is None:
        raise ValueError("The input must be a column with a LoD, or have a tensor of lengths beside it.")
    tokens, lengths = padded(x, given)
    tokens = tokens.flatten(1)
    keep = (tokens != blank) & _within(lengths, tokens.shape[1])
    if merge_repeated:
        keep[:, 1:] &= tokens[:, 1:] != tokens[:, :-1]
    counts = keep.sum(1)
    out = torch.full_like(tokens, padding_value).masked_scatter(
        _within(counts, tokens.shape[1]), tokens[keep]
    )
    return out, counts.unsqueeze(1).to(x.dtype)


def _distance_rule(x: Meta, y: Meta, lengths: Meta | None, *_: Any, **__: Any) -> Any:
    return Meta((1,), torch.int64), Meta((x.shape[0] if lengths else -1, 1), torch.float32)


@op(
    "edit_distance",
    "Hyps Refs HypsLength? RefsLength? -> SequenceNum Out",
    dtypes={"Hyps": INT32_64, "Refs": INT32_64},
    infer=_distance_rule,
    differentiable=False,
    own_lod=True,
)
def edit_distance(
    x: Tensor,
    y: Tensor,
    x_lengths: Tensor | None,
    y_lengths: Tensor | None,
    *,
    normalized: bool = False,
    ignored_tokens: Any = (),
) -> Any:
    found = None
    if suits_native(x, y, x_lengths, y_lengths):
        found = distances(x, y, x_lengths, y_lengths, ignored_tokens)
    distance, sizes = found or _distances(x, y, x_lengths, y_lengths, ignored_tokens)
    if normalized and not sizes.all():
        raise ValueError("A normalized edit distance needs labels that aren't empty.")
    return sizes.new_tensor([len(sizes)]), distance / sizes.unsqueeze(1) if normalized else distance


def _distances(
    x: Tensor, y: Tensor, x_lengths: Any, y_lengths: Any, ignored_tokens: Any
) -> tuple[Tensor, Tensor]:
    (x, x_lengths), (y, y_lengths) = (
        _without(*padded(tokens, lengths), ignored_tokens)
        for tokens, lengths in ((x, x_lengths), (y, y_lengths))
    )
    ramp = torch.arange(y.shape[1] + 1, device=y.device)
    row = ramp.expand(len(y), -1)
    for i, token in enumerate(x.unbind(1)):
        best = torch.minimum(row[:, 1:] + 1, row[:, :-1] + (y != token.unsqueeze(1)))
        inserted = (F.pad(best, (1, 0), value=i + 1) - ramp).cummin(1).values + ramp
        row = torch.where((i < x_lengths).unsqueeze(1), inserted, row)
    return row.gather(1, y_lengths.unsqueeze(1)).float(), y_lengths


def _without(tokens: Tensor, lengths: Tensor, ignored: Any) -> tuple[Tensor, Tensor]:
    tokens = tokens.flatten(1)
    keep = _within(lengths, tokens.shape[1]) & ~torch.isin(tokens, tokens.new_tensor(ignored))
    return tokens.gather(1, (~keep).byte().argsort(dim=1, stable=True)), keep.sum(1)


@op(
    "gather_tree",
    "Ids Parents -> Out",
    dtypes={"Ids": INT32_64, "Parents": INT32_64},
    differentiable=False,
    infer=lambda ids, _: ids,
)
def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """Follow each final beam back through `[time, batch, beam]`."""
    if suits_native(ids, parents) and ids.ndim == 3 and ids.shape == parents.shape:
        followed = array_of(ids).copy()
        if follow_beams(array_of(ids), array_of(parents), followed):
            return torch.from_numpy(followed)
    beams, out = torch.arange(ids.shape[2], device=ids.device).expand(ids.shape[1], -1), torch.empty_like(ids)
    for t in reversed(range(len(ids))):
        out[t], beams = ids[t].gather(1, beams), parents[t].gather(1, beams).long()
    return out


def _best_path(
    emission: Tensor, moves: Tensor, lengths: Tensor, start: Any, stop: Any
) -> tuple[Tensor, Tensor]:
    """The best score of each sequence, and its tags, padded with 0."""
    steps, tags = emission.shape[1:]
    live, same = _within(lengths, steps), torch.arange(tags, device=emission.device)
    score, history = emission[:, 0] + start, []
    for t in range(1, steps):
        best, previous = (score.unsqueeze(2) + moves).max(1)
        score = torch.where(live[:, t, None], best + emission[:, t], score)
        history.append(torch.where(live[:, t, None], previous, same))
    total, last = (score + stop).max(1, keepdim=True)
    path = [last]
    for previous in reversed(history):
        path.append(previous.gather(1, path[-1]))
    return total.squeeze(1), torch.cat(path[::-1], 1) * live


@op(
    "viterbi_decode",
    "Input Transition Length -> Scores Path",
    dtypes={"Input": FLOAT, "Transition": FLOAT, "Length": {torch.int64}},
    infer=lambda x, *_, **__: (Meta(x.shape[:1], x.dtype), Meta((x.shape[0], -1), torch.int64)),
    differentiable=False,
)
def viterbi_decode(x: Tensor, moves: Tensor, lengths: Tensor, *, include_bos_eos_tag: bool = True) -> Any:
    """The last row of `moves` scores the first tag, and the row before it the last tag."""
    x = x[:, : int(lengths.max())]
    if suits_native(x, moves, lengths):
        if found := viterbi(x, lengths, moves, (-1, -2) if include_bos_eos_tag else None, 0):
            return found
    ends = (moves[-1], moves[-2]) if include_bos_eos_tag else (0, 0)
    return _best_path(x, moves, lengths, *ends)


def _decoding_rule(x: Meta, moves: Meta, label: Meta | None, lengths: Meta | None) -> Meta:
    return Meta(x.shape[:2] if lengths else (x.shape[0], 1), torch.int64, x.lod_level)


@op(
    "crf_decoding",
    "Emission Transition Label? Length? -> ViterbiPath",
    infer=_decoding_rule,
    differentiable=False,
)
def crf_decoding(x: Tensor, moves: Tensor, label: Tensor | None, given: Tensor | None) -> Tensor:
    """The best tags or, given labels, 1 where they are right. The first two rows of `moves` score the ends."""
    found = None
    if suits_native(x, moves, given):
        found = viterbi(x, given, moves, (0, 1), 2)
    if found:
        path = found[1]
    else:
        emission, lengths = padded(x, given)
        path = _best_path(emission, moves[2:], lengths, moves[0], moves[1])[1]
        path = path[_within(lengths, emission.shape[1])] if given is None else path
    path = path.unsqueeze(1) if given is None else path
    if label is None:
        return path
    right = path == label.reshape(path.shape)
    return (right if given is None else right & _within(given.reshape(-1), x.shape[1])).long()


def _crf_rule(x: Meta, moves: Meta, label: Meta, lengths: Meta | None, *, all_outputs: bool) -> Any:
    table = x._replace(lod_level=0)
    return *((table, table, moves) if all_outputs else [None] * 3), Meta(
        (x.shape[0] if lengths else -1, 1), x.dtype
    )


@op(
    "linear_chain_crf",
    "Emission Transition Label Length? -> Alpha? EmissionExps? TransitionExps? LogLikelihood",
    dtypes={"Emission": FLOAT32_64, "Label": {torch.int64}},
    infer=_crf_rule,
    own_lod=True,
)
def linear_chain_crf(
    x: Tensor, moves: Tensor, label: Tensor, given: Tensor | None, *, all_outputs: bool = False
) -> Any:
    """The negative log likelihood of each sequence's tags."""
    plain = partial(_crf_loss, lod_of(x), label, given)
    if suits_native(x, moves, label, given) and (setting := crf_setting(x, moves, label, given)):
        loss, *tables = shortcut(partial(crf, *setting), plain, x, moves)
    else:
        loss, *tables = plain(x, moves)
    if not all_outputs:
        return None, None, None, loss
    kept = [table.detach() for table in tables]
    if given is not None:
        past = ~_within(given.reshape(-1), x.shape[1]).unsqueeze(2)
        kept = [table.masked_fill(past, padding) for padding, table in enumerate(kept)]
    return *kept, moves.detach().exp(), loss


def _crf_loss(lod: LoD, label: Tensor, given: Tensor | None, x: Tensor, moves: Tensor) -> tuple[Tensor, ...]:
    """The losses, and for each step the forward probabilities and the exponentials of its scores."""
    emission, lengths = padded(with_lod(x, lod) if lod else x, given)
    live = _within(lengths, emission.shape[1])
    tags = (
        label.reshape(live.shape) * live
        if given is not None
        else torch.zeros_like(live, dtype=label.dtype).masked_scatter(live, label)
    )
    start, stop, between = moves[0], moves[1], moves[2:]
    alphas = [emission[:, 0] + start]
    for t in range(1, emission.shape[1]):
        reached = (alphas[-1].unsqueeze(2) + between).logsumexp(1) + emission[:, t]
        alphas.append(torch.where(live[:, t, None], reached, alphas[-1]))
    last = tags.gather(1, (lengths - 1).clamp(min=0).unsqueeze(1)).squeeze(1)
    score = start[tags[:, 0]] + stop[last] + (emission.gather(2, tags.unsqueeze(2)).squeeze(2) * live).sum(1)
    score = score + (between[tags[:, :-1], tags[:, 1:]] * live[:, 1:]).sum(1)
    loss = (((alphas[-1] + stop).logsumexp(1) - score) * (lengths > 0)).unsqueeze(1)
    tables = torch.stack(alphas, 1).softmax(2), (emission - emission.amax(2, keepdim=True)).exp()
    return loss, *(table.detach()[live] if given is None else table.detach() for table in tables)
