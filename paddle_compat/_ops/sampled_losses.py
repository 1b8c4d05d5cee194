"""Losses for very many classes: trees, sampled classes and class centers."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import FLOAT, INT32_64
from .._core.op_table import Meta, op
from .._core.random import generator_for
from .cross_entropy import picked

_SERVER_ATTRS = "remote_prefetch trainer_id height_sections epmap table_names"


def _scores(x: Tensor, weight: Tensor, bias: Tensor | None, rows: Tensor, sparse: bool) -> Tensor:
    """Each sample's product with its own rows of the weight."""
    out = (F.embedding(rows, weight, sparse=sparse and weight.is_leaf) @ x.unsqueeze(-1)).squeeze(-1)
    return out if bias is None else out + bias.reshape(-1)[rows]


@op(
    "hierarchical_sigmoid",
    "X W Label PathTable? PathCode? Bias? -> Out PreOut",
    dtypes={
        "X": FLOAT,
        "W": FLOAT,
        "Bias": FLOAT,
        **dict.fromkeys(("Label", "PathTable", "PathCode"), {torch.int64}),
    },
    ignores=_SERVER_ATTRS,
    sparse_grad=lambda *, is_sparse=False, **_: ("W",) if is_sparse else (),
)
def hierarchical_sigmoid(
    x: Tensor,
    weight: Tensor,
    label: Tensor,
    table: Tensor | None,
    codes: Tensor | None,
    bias: Tensor | None,
    *,
    num_classes: int = 2,
    is_sparse: bool = False,
) -> Any:
    """Without a table, the classes are the leaves of a complete binary tree.

    As in Paddle, each unused place of a short path adds log 2 to the loss.
    """
    if x.ndim != 2 or len(label) != len(x) or 0 in (*x.shape, *weight.shape):
        raise ValueError(
            f"Expected features [N, D] and N labels, not {list(x.shape)} and {list(label.shape)}."
        )
    if table is None or codes is None:
        depths = torch.arange((num_classes - 1).bit_length(), device=x.device)
        nodes = (label.reshape(-1, 1) + num_classes) >> depths
        table, codes = (nodes >> 1) - 1, nodes & 1
    used = (table >= 0).cumprod(1)
    logits = _scores(x, weight, bias, table * used, is_sparse) * used
    logits.detach().clamp_(-40, 40)  # The gradient passes the bounds.
    soft = F.softplus(logits, threshold=41)
    return (soft - logits * (codes != 0)).sum(1, keepdim=True), soft.detach()


def _log_uniform(classes: Tensor, count: int) -> Tensor:
    """The chance of each class under the Zipf-like sampler."""
    return torch.log1p(1 / (classes.double() + 1)) / math.log(count + 1)


def _nce_rule(x: Meta, label: Meta, *_: Any, num_neg_samples: int, **__: Any) -> Any:
    shape = (x.shape[0], (label.shape[1] if len(label.shape) > 1 else 1) + num_neg_samples)
    return Meta((x.shape[0], 1), x.dtype), Meta(shape, x.dtype), Meta(shape, torch.int64)


@op(
    "nce",
    "Input Label Weight Bias? SampleWeight? CustomDistProbs? -> Cost SampleLogits SampleLabels",
    dtypes={"Input": FLOAT, "Label": {torch.int64}},
    ignores=f"{_SERVER_ATTRS} CustomDistAlias CustomDistAliasProbs",
    no_grad="SampleWeight CustomDistProbs",
    sparse_grad=lambda *, is_sparse=False, **_: ("Weight",) if is_sparse else (),
    infer=_nce_rule,
)
def nce(
    x: Tensor,
    label: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    sample_weight: Tensor | None,
    custom: Tensor | None,
    *,
    num_total_classes: int,
    num_neg_samples: int = 10,
    sampler: int = 0,
    seed: int = 0,
    is_sparse: bool = False,
    custom_neg_classes: Sequence[int] = (),
) -> Any:
    """Noise-contrastive estimation. The samplers are 0, uniform; 1, log-uniform; 2, `CustomDistProbs`."""
    label = label.reshape(len(x), -1)
    if sampler == 1:
        chances = _log_uniform(torch.arange(num_total_classes, device=x.device), num_total_classes)
    else:
        chances = (
            custom
            if sampler == 2 and custom is not None
            else x.new_full([num_total_classes], 1 / num_total_classes)
        )
    if custom_neg_classes:
        noise = label.new_tensor(custom_neg_classes).expand(len(x), -1)
    else:
        draws = torch.multinomial(
            chances, len(x) * num_neg_samples, True, generator=generator_for(seed, x.device)
        )
        noise = draws.reshape(len(x), -1)
    classes = torch.cat([label, noise], 1)
    real = torch.sigmoid(_scores(x, weight, bias, classes, is_sparse))
    expected = chances[classes].to(x.dtype) * num_neg_samples
    is_label = torch.arange(classes.shape[1], device=x.device) < label.shape[1]
    cost = -torch.log(torch.where(is_label, real, expected) / (real + expected)).sum(1, keepdim=True)
    return (
        cost if sample_weight is None else cost * sample_weight.detach().reshape(-1, 1),
        real.detach(),
        classes,
    )


def _distinct_log_uniform(
    count: int, wanted: int, generator: Any, device: torch.device
) -> tuple[Tensor, int]:
    """`wanted` different classes, and the number of draws that it took."""
    if wanted > count:
        raise ValueError(f"Can't sample {wanted} different classes from {count}.")
    found: dict[int, None] = {}
    tries = 0
    while len(found) < wanted:
        unit = torch.rand(wanted - len(found), dtype=torch.float64, device=device, generator=generator)
        found |= dict.fromkeys(((unit * math.log(count + 1)).exp().long() - 1).remainder(count).tolist())
        tries += len(unit)
    return torch.tensor(list(found), device=device), tries


def _sample_rule(x: Meta, label: Meta, *_: Any, num_samples: int, **__: Any) -> Any:
    wide = Meta((x.shape[0], label.shape[1] + num_samples), x.dtype)
    return wide._replace(dtype=torch.int64), wide, wide, label


@op(
    "sample_logits",
    "Logits Labels CustomizedSamples? CustomizedProbabilities? -> Samples Probabilities SampledLogits SampledLabels",
    dtypes=FLOAT,
    ignores="uniq",
    no_grad="CustomizedProbabilities",
    infer=_sample_rule,
)
def sample_logits(
    x: Tensor,
    label: Tensor,
    samples: Any,
    chances: Any,
    *,
    use_customized_samples: bool = False,
    remove_accidental_hits: bool = True,
    num_samples: int,
    seed: int = 0,
) -> Any:
    """The logits of the labels and of some sampled classes, corrected for the chance of being sampled."""
    known = label.shape[1]
    if not use_customized_samples:
        noise, tries = _distinct_log_uniform(x.shape[1], num_samples, generator_for(seed, x.device), x.device)
        samples = torch.cat([label, noise.expand(len(x), -1)], 1)
        once = _log_uniform(samples, x.shape[1])
        chances = (once * tries if tries == num_samples else -torch.expm1(tries * torch.log1p(-once))).to(
            x.dtype
        )
    logits = x.gather(1, samples)
    if remove_accidental_hits:
        hits = (samples.unsqueeze(2) == label.unsqueeze(1)).any(2)
        hits[:, :known] = False
        logits = logits - 1e20 * hits.to(x.dtype)
    places = torch.arange(known, device=x.device).repeat(len(x), 1)
    return samples, chances, (logits - chances.detach().log()).clamp(-1e20, 1e20), places


@op(
    "center_loss",
    "X Label Centers CenterUpdateRate -> CentersOut=Centers SampleCenterDiff Loss",
    dtypes={"X": FLOAT, "Label": INT32_64},
    ignores="cluster_num lambda",
    no_grad="Centers CenterUpdateRate",
)
def center_loss(x: Tensor, label: Tensor, centers: Tensor, rate: Tensor, *, need_update: bool = True) -> Any:
    label = label.reshape(-1).long()
    diff = x.flatten(1) - centers.detach()[label]
    if need_update:
        counts = x.new_ones(len(centers)).index_add(0, label, x.new_ones(len(label)))
        centers.detach().index_add_(0, label, diff.detach() * rate.detach() / counts[label, None])
    return centers, diff.detach(), 0.5 * diff.square().sum(1, keepdim=True)


def _single_rank(nranks: int) -> None:
    if nranks > 1:
        raise NotImplementedError("Classes that are split over ranks (nranks > 1) are not supported.")


@op(
    "class_center_sample",
    "Label -> RemappedLabel SampledLocalClassCenter",
    dtypes=INT32_64,
    ignores="ring_id rank",
    differentiable=False,
    infer=lambda label, **_: (label, Meta((-1,), label.dtype)),
)
def class_center_sample(
    label: Tensor,
    *,
    num_classes: int,
    num_samples: int,
    nranks: int = 1,
    fix_seed: bool = False,
    seed: int = 0,
) -> Any:
    """The classes in `label`, in order, then random others up to `num_samples`."""
    _single_rank(nranks)
    present, remapped = label.unique(return_inverse=True)
    generator = generator_for(seed + 1 if fix_seed else 0, label.device)
    order = torch.randperm(num_classes, dtype=label.dtype, device=label.device, generator=generator)
    others = order[~torch.isin(order, present)][: max(num_samples - len(present), 0)]
    return remapped.to(label.dtype), torch.cat([present, others])


@op(
    "margin_cross_entropy",
    "Logits Label -> Softmax Loss",
    dtypes={"Logits": FLOAT, "Label": INT32_64},
    ignores="return_softmax ring_id rank",
)
def margin_cross_entropy(
    cosines: Tensor,
    label: Tensor,
    *,
    nranks: int = 1,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
) -> Any:
    """ArcFace and its relatives: the label's cosine becomes `cos(m1 * angle + m2) - m3`."""
    _single_rank(nranks)
    label = label.reshape(-1, 1).long()
    target = cosines.gather(1, label)
    if (margin1, margin2) != (1, 0):
        target = torch.cos(margin1 * torch.acos(target) + margin2)
    log_p = torch.log_softmax(scale * cosines.scatter(1, label, target - margin3), 1)
    return log_p.detach().exp(), picked(log_p, label, 1, -100)


@op("multi_label_margin_loss", "X Label -> Out", dtypes={"X": FLOAT, "Label": INT32_64})
def multi_label_margin_loss(x: Tensor, label: Tensor) -> Tensor:
    return F.multilabel_margin_loss(x, label.long(), reduction="none")
