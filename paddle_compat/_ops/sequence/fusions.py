"""The fused ops that Paddle's CPU passes leave in an optimized model, each written as the ops that it joins."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ... import kernels
from ..._core.dtype import FLOAT, INT
from ..._core.lod import carry_lod
from ..._core.op_table import Meta, op
from ..click_models import cvm
from ..embedding import lookup_table_v2
from ..lod_recurrent import ACTIVATIONS, gru, lstm
from ..native import suits_native
from ..peeking import wants_gradient
from ..quick_cells import projected_states
from .pooling import sequence_pool
from .segments import segments
from .windows import sequence_conv

#: A choice between two schedules, and the scales of oneDNN's 8-bit kernels.
_ENGINE = "use_seq Scale_data Shift_data Scale_weights force_fp32_output"


def _as_wide_as(rows: Meta, width: int, like: Meta) -> Meta:
    return Meta((rows.shape[0], width), like.dtype, rows.lod_level)


@op(
    "fusion_gru",
    "X H0? WeightX WeightH Bias? -> Hidden",
    dtypes=FLOAT,
    ignores=_ENGINE,
    infer=lambda x, h0, into, within, bias, **_: _as_wide_as(x, within.shape[0], x),
)
def fusion_gru(
    x: Tensor,
    h0: Tensor | None,
    into: Tensor,
    within: Tensor,
    bias: Tensor | None,
    *,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    is_reverse: bool = False,
    origin_mode: bool = False,
) -> Tensor:
    options: Any = {"activation": activation, "gate_activation": gate_activation, "origin_mode": origin_mode}
    return projected_gru(x, h0, into, None, within, bias, is_reverse=is_reverse, **options)


@op(
    "projected_gru",
    "X H0? WeightX BiasX? WeightH Bias? -> Hidden",
    infer=lambda x, h0, into, shift, within, bias, **_: _as_wide_as(x, within.shape[0], x),
)
def projected_gru(
    x: Tensor,
    h0: Tensor | None,
    into: Tensor,
    shift: Tensor | None,
    within: Tensor,
    bias: Tensor | None,
    *,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    is_reverse: bool = False,
    origin_mode: bool = False,
) -> Tensor:
    """`fusion_gru`, with the projection's own bias kept apart."""
    inputs, is_usual = (
        (x, into, shift, within, bias, h0),
        activation == "tanh" and gate_activation == "sigmoid",
    )
    if suits_native(*inputs) and is_usual and not wants_gradient(*inputs):
        if (out := projected_states(bool(is_reverse), bool(origin_mode), *inputs)) is not None:
            return out
    options: Any = {"activation": activation, "gate_activation": gate_activation, "origin_mode": origin_mode}
    given = kernels.matmul(x.flatten(1), into)
    given = carry_lod(x, given if shift is None else given + shift)
    return gru(given, h0, within, bias, is_reverse=is_reverse, **options)[-1]


def _fused_lstm(op_type: str, slots: str, project: Any) -> None:
    @op(
        op_type,
        f"{slots} WeightH Bias H0? C0? -> Hidden Cell",
        ignores=_ENGINE,
        infer=lambda x, into, within, *_, **__: (_as_wide_as(x, within.shape[0], within),) * 2,
    )
    def entry(
        x: Tensor,
        into: Tensor,
        within: Tensor,
        bias: Tensor,
        h0: Tensor | None,
        c0: Tensor | None,
        *,
        use_peepholes: bool = True,
        is_reverse: bool = False,
        gate_activation: str = "sigmoid",
        cell_activation: str = "tanh",
        candidate_activation: str = "tanh",
    ) -> Any:
        return lstm(
            carry_lod(x, project(x, into, bias.reshape(-1)[: within.shape[1]])), h0, c0, within, bias,
            use_peepholes=use_peepholes,
            is_reverse=is_reverse,
            gate_activation=gate_activation,
            cell_activation=cell_activation,
            candidate_activation=candidate_activation,
        )  # fmt: skip


_fused_lstm("fusion_lstm", "X WeightX", lambda x, weight, bias: x @ weight)
# This table already holds the gates' bias, which `lstm` adds again.
_fused_lstm(
    "fused_embedding_fc_lstm", "Ids Embeddings", lambda ids, table, bias: table[ids.reshape(-1)] - bias
)


@op(
    "fusion_seqconv_eltadd_relu",
    "X Filter Bias -> Out",
    dtypes=FLOAT,
    infer=lambda x, filter, bias, **_: _as_wide_as(x, filter.shape[1], x),
)
def fusion_seqconv_eltadd_relu(
    x: Tensor,
    filter: Tensor,
    bias: Tensor,
    *,
    contextLength: int,
    contextStart: int = 0,
    contextStride: int = 1,
) -> Tensor:
    window: Any = {
        "contextLength": contextLength,
        "contextStart": contextStart,
        "contextStride": contextStride,
    }
    return torch.relu(sequence_conv(x, None, filter, **window) + bias)


@op(
    "fusion_seqexpand_concat_fc",
    "X* FCWeight FCBias? -> Out",
    dtypes=FLOAT,
    infer=lambda xs, weight, bias, **_: _as_wide_as(xs[0], weight.shape[1], weight),
)
def fusion_seqexpand_concat_fc(
    xs: Sequence[Tensor], weight: Tensor, bias: Tensor | None, *, fc_activation: str = "identity"
) -> Tensor:
    """The inputs after the first have one row for each of its sequences."""
    owners = segments(xs[0]).owners
    out = torch.cat([xs[0], *(x[owners] for x in xs[1:])], 1) @ weight
    return ACTIVATIONS[fc_activation](out if bias is None else out + bias)


def _joined_rule(xs: Sequence[Meta], *_: Any, use_cvm: bool = True, **__: Any) -> Meta:
    return Meta((-1, sum(x.shape[1] - 2 * (not use_cvm) for x in xs)), xs[0].dtype)


@op("fusion_seqpool_concat", "X* -> Out", dtypes=FLOAT, infer=_joined_rule, own_lod=True)
def fusion_seqpool_concat(xs: Sequence[Tensor], *, pooltype: str = "SUM", axis: int = 1) -> Tensor:
    return torch.cat([sequence_pool(x, pooltype=pooltype)[0] for x in xs], axis)


@op("fusion_seqpool_cvm_concat", "X* CVM -> Out", infer=_joined_rule, differentiable=False, own_lod=True)
def fusion_seqpool_cvm_concat(
    xs: Sequence[Tensor], counts: Tensor, *, pooltype: str = "SUM", use_cvm: bool = True, axis: int = 1
) -> Tensor:
    pooled = [sequence_pool(x, pooltype=pooltype)[0] for x in xs]
    return torch.cat([cvm(x, counts, use_cvm=use_cvm) for x in pooled], axis)


def _bag_rule(table: Meta, ids: Meta, **_: Any) -> Meta:
    return Meta((-1, torch.Size(ids.shape[1:]).numel() * table.shape[1]), table.dtype)


@op(
    "fused_embedding_seq_pool",
    "W Ids -> Out",
    dtypes={"Ids": INT},
    ignores="grad_inplace",
    sparse_grad=lambda *, is_sparse, **_: ("W",) * is_sparse,
    infer=_bag_rule,
    own_lod=True,
)
def fused_embedding_seq_pool(
    table: Tensor, ids: Tensor, *, combiner: str = "sum", padding_idx: int = -1, is_sparse: bool = False
) -> Tensor:
    if combiner != "sum":
        raise ValueError(f"combiner must be 'sum', not {combiner!r}.")
    rows = lookup_table_v2(table, ids, padding_idx=padding_idx, is_sparse=is_sparse).flatten(1)
    return sequence_pool(carry_lod(ids, rows), pooltype="SUM")[0]


@op("fusion_repeated_fc_relu", "X W* Bias* -> ReluOut* Out", dtypes=FLOAT)
def fusion_repeated_fc_relu(x: Tensor, weights: Sequence[Tensor], biases: Sequence[Tensor]) -> Any:
    layers = [x]
    for weight, bias in zip(weights, biases, strict=True):
        layers.append(torch.addmm(bias, layers[-1], weight).relu())
    return layers[1:-1], layers[-1]


@op("fusion_squared_mat_sub", "X Y -> Out", dtypes=FLOAT)
def fusion_squared_mat_sub(x: Tensor, y: Tensor, *, scalar: float = 1.0) -> Tensor:
    return scalar * ((x @ y).square() - x.square() @ y.square())
