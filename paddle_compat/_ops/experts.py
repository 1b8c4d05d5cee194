"""Routing tokens to the experts of a mixture, and gathering their results."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import torch_dtype
from .._core.op_table import op


def _own(table: Tensor, columns: Tensor) -> Tensor:
    """Each row's element in its own column."""
    return table.gather(1, columns[:, None])[:, 0]


@op(
    "moe_gate_dispatch", "x gate_logits corr_bias? -> y combine_weights scatter_index expert_offset expert_id"
)
def moe_gate_dispatch(
    x: Tensor, gate_logits: Tensor, corr_bias: Tensor | None, *, k: int, capacity: int, use_pad: bool = True
) -> Any:
    """Each token goes to its `k` best experts. First choices are seated first, and the rest get weight 0."""
    if not use_pad:
        raise NotImplementedError("use_pad=False is not supported.")
    tokens, experts = gate_logits.shape
    scores = gate_logits if corr_bias is None else gate_logits + corr_bias
    chosen = scores.sort(dim=1, descending=True, stable=True).indices[:, :k]
    wanted = chosen.T.flatten()
    queues = F.one_hot(wanted, experts).cumsum(0)
    seat = _own(queues, wanted) - 1
    seated, row = seat < capacity, wanted * capacity + seat
    y = x.new_zeros(experts * capacity + 1, x.shape[1])  # The last row takes the tokens that are dropped.
    y = y.index_put((torch.where(seated, row, -1),), x.repeat(k, 1))[:-1]
    weights = gate_logits.gather(1, chosen).float() * seated.view(k, tokens).T
    return y, weights, (row * seated).view(k, tokens).int(), queues[-1].cumsum(0), chosen.int()


@op(
    "moe_gate_dispatch_partial_nosoftmaxtopk",
    "x combine_weights expert_id -> y combine_weights_out scatter_index scatter_index_rev expert_offset "
    "expert_nums_local",
)
def moe_gate_dispatch_partial(
    x: Tensor,
    weights: Tensor,
    expert_id: Tensor,
    *,
    k: int,
    capacity: int,
    num_experts: int,
    use_pad: bool,
    expert_start_index: int,
    expert_end_index: int,
    reverse_token_drop: bool = False,
) -> Any:
    """The rows of one rank's experts, for choices that are already made. An expert's rows are in the tokens' order."""
    tokens, start = len(x), expert_start_index
    wanted = expert_id.T.flatten().long()
    chooses = F.one_hot(wanted, num_experts)
    counts, seat = chooses.sum(0), _own(chooses.cumsum(0), wanted) - 1
    if reverse_token_drop and not use_pad:
        seat = counts[wanted] - 1 - seat
    is_local = (start <= wanted) & (wanted < expert_end_index)
    seated = is_local & (seat < capacity)
    # As in Paddle, the counts of a padded result include the tokens that were dropped.
    local_counts = torch.bincount(wanted[is_local if use_pad else seated], minlength=num_experts)

    kept = seated.nonzero().flatten()
    kept = kept[(wanted[kept] * tokens + kept % tokens).argsort(stable=True)]
    rows = torch.arange(len(kept), device=x.device)
    if use_pad:
        rows = (wanted[kept] - start) * capacity + _own(chooses[kept].cumsum(0), wanted[kept]) - 1
    size = (expert_end_index - start) * capacity if use_pad else max(len(kept), 1)
    sources = wanted.new_full([size], tokens).index_put((rows,), kept % tokens)
    return (
        F.pad(x, (0, 0, 0, 1))[sources],
        weights.float() * seated.view(k, tokens).T,
        torch.zeros_like(wanted).index_put((kept,), rows).view(k, tokens).int(),
        (sources if use_pad or len(kept) else sources[0]).int(),  # A 0-D index says that no token came.
        counts,
        local_counts,
    )


@op("moe_combine", "x combine_weights scatter_index -> y")
def moe_combine(x: Tensor, combine_weights: Tensor, scatter_index: Tensor) -> Tensor:
    rows = x[scatter_index.reshape(combine_weights.shape).long()]
    return (rows * combine_weights[..., None]).sum(1).to(x.dtype)


@op("expand_modality_expert_id", "expert_id -> expert_id_out", differentiable=False)
def expand_modality_expert_id(
    expert_id: Tensor,
    *,
    num_expert_per_modality: int,
    group_size: int,
    modality_offset: int,
    is_group_expert: bool,
) -> Tensor:
    """An expert's number among those of both modalities, which alternate in runs of `num_expert_per_modality`."""
    if is_group_expert:
        expert_id = expert_id + group_size * torch.arange(expert_id.shape[1]).to(expert_id)
    if num_expert_per_modality <= 0:
        return expert_id
    return expert_id + (expert_id // num_expert_per_modality + modality_offset) * num_expert_per_modality


@op(
    "build_src_rank_and_local_expert_id",
    "expert_num_global_tensor -> vector local_expert_id",
    differentiable=False,
)
def build_src_rank_and_local_expert_id(
    counts: Tensor, *, expert_num_global: Sequence[int] = (), num_local_experts: int
) -> Any:
    expert = torch.repeat_interleave(counts.flatten(), output_size=sum(expert_num_global)).int()
    return expert // num_local_experts, expert % num_local_experts


@op("int_bincount", "x -> out", differentiable=False)
def int_bincount(x: Tensor, *, low: int, high: int, dtype: int) -> Tensor:
    return (x.reshape(-1, 1) == torch.arange(low, high, device=x.device)).sum(0).to(torch_dtype(dtype))


@op(
    "cal_aux_loss", "gate_prob dispatch_mask tokens_mask? dispatch_tokens_mask? -> l_aux_loss seqlen_float ce"
)
def cal_aux_loss(
    gate_prob: Tensor,
    dispatch_mask: Tensor,
    tokens_mask: Tensor | None,
    dispatch_tokens_mask: Tensor | None,
    *,
    num_experts: int,
    use_group: bool,
    moe_k: int,
    clip_min: float,
) -> Any:
    """The loss that balances experts: the product of their shares of tokens and of probability."""
    counted = tokens_mask if dispatch_tokens_mask is None else dispatch_tokens_mask
    count = gate_prob.new_full((), gate_prob.numel() / num_experts) if counted is None else counted.sum()
    count = count.detach().to(gate_prob.dtype)
    length = count.clamp(min=clip_min)
    share = torch.atleast_2d(dispatch_mask.detach()).sum(0) / length
    loss = (gate_prob.sum(0) / length * share).sum() * num_experts / (moe_k if use_group else 1)
    if (
        tokens_mask is not None
        and dispatch_tokens_mask is not None
        and len(dispatch_tokens_mask) != len(gate_prob)
    ):
        # This rank holds a part of the tokens. The value stands for all, and the gradient for its own.
        loss = loss + (count / tokens_mask.sum().to(count).clamp(min=clip_min) - 1).detach() * loss.detach()
    return loss, length, share


@op(
    "moe_permute",
    "hidden_states scale? expert_routemap_topk expert_prob_topk -> hidden_states_unzipped zipped_expertwise_rowmap "
    "token_prob_unzipped scale_unzipped expert_indices",
    differentiable=False,
)
def moe_permute(
    hidden_states: Tensor,
    scale: Tensor | None,
    routes: Tensor,
    probs: Tensor,
    *,
    num_experts: int,
    tokens_per_expert: Sequence[int] = (),
    padding_alignment: int,
    do_gather: bool = True,
    using_ue8m0_scale: bool = False,
    return_expert_indices: bool = False,
    override_buffer_size: int = -1,
) -> Any:
    """A run of rows for each expert, padded with zeros to a multiple of `padding_alignment`."""
    matches = routes[..., None] == torch.arange(num_experts, device=routes.device)
    goes = matches.any(1)
    counts = (
        goes.sum(0) if override_buffer_size >= 0 else goes.new_tensor(tokens_per_expert, dtype=torch.int64)
    )
    lengths = counts + -counts % padding_alignment
    rowmap = torch.where(goes, lengths.cumsum(0) - lengths + goes.cumsum(0) - 1, -1)
    total = override_buffer_size if override_buffer_size >= 0 else int(lengths.sum())
    token, expert = goes.nonzero(as_tuple=True)

    def spread(values: Tensor, fill: int = 0) -> Tensor:
        out = values.new_full((total, *values.shape[1:]), fill)
        out[rowmap[token, expert]] = values
        return out

    return (
        spread(hidden_states[token]) if do_gather else hidden_states[:0],
        rowmap.int(),
        spread((probs[..., None] * matches).sum(1)[token, expert]),
        probs.new_empty(0) if scale is None else spread(scale[token]),
        spread(expert.int(), -1),
    )


@op(
    "moe_unpermute",
    "hidden_states_unzipped zipped_expertwise_rowmap expert_routemap_topk unzipped_token_probs "
    "-> hidden_states expert_prob_topk",
    differentiable=False,
    ignores="total_zipped_tokens_num num_experts use_mix_precision",
)
def moe_unpermute(
    rows: Tensor, rowmap: Tensor, routes: Tensor, probs: Tensor, *, using_weighted_combine: bool = False
) -> Any:
    token, expert = (rowmap >= 0).nonzero(as_tuple=True)
    at, probs = rowmap[token, expert].long(), probs.flatten()
    terms = rows[at].float() * (probs[at, None] if using_weighted_combine else 1)
    out = terms.new_zeros(len(rowmap), rows.shape[1]).index_add(0, token, terms)
    by_expert = probs.new_zeros(rowmap.shape).index_put((token, expert), probs[at])
    return out.to(rows.dtype), by_expert.gather(1, routes.clamp(min=0).long()) * (routes >= 0)
