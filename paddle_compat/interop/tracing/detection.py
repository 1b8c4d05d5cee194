"""Forms of suppression and proposals. They work on all images and classes at once, with masks for what is kept."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ... import _torch_private as private
from ..._core.lod import lod_of
from ..._ops.detection.geometry import GROWTH_LIMIT, centres_and_sizes, clipped, decoded, descending, overlaps
from ..._ops.detection.proposals import pyramid_levels
from ..._ops.detection.suppression import detections
from ..._ops.rounding import rounded
from .forms import Unconvertible, for_onnx, form, lengths_of, owners_of, padded_rows, size_from, under
from .markers import FREE, branch, loop, repeat, with_sizes


def _counts(x: Tensor, counts: Tensor | None) -> Tensor:
    """How many rows each image has."""
    if counts is not None:
        return counts.reshape(-1).long()
    return lengths_of(x) if lod_of(x) else torch.full([1], x.shape[0])


def _best(scores: Tensor, alive: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """The indices of each row's best live scores, in order, and which are live. A negative limit is none."""
    most = alive.sum(1).max().clamp(min=1)
    count = size_from(most.clamp(max=limit) if limit > 0 else most, 1)
    private.assume(count <= scores.shape[1])
    scores = scores.masked_fill(~alive, -torch.inf)
    # Only ONNX's TopK keeps ties in their order.
    order = scores.topk(count)[1] if for_onnx.get() else descending(scores).narrow(1, 0, count)
    return order, alive.gather(1, order) & (limit != 0)


def _boxes_at(boxes: Tensor, index: Tensor) -> Tensor:
    return boxes.gather(1, index.unsqueeze(2).expand(-1, -1, boxes.shape[2]))


def _overlaps(a: Tensor, b: Tensor, offset: int) -> Tensor:
    """Boxes with any gap between them don't overlap, whatever the offset."""
    if b.shape[-1] != 4:
        raise Unconvertible("its boxes are polygons")
    sides = torch.minimum(a[..., None, 2:], b[..., 2:]) - torch.maximum(a[..., None, :2], b[..., :2])
    return overlaps(a, b, offset).masked_fill(sides.amin(-1) < 0, 0)


def _kept_by_loop(
    boxes: Tensor, alive: Tensor, threshold: float, offset: int, eta: float, limit: int
) -> Tensor:
    places = torch.arange(alive.shape[1])

    def step(alive: Tensor, kept: Tensor, worst: Tensor, bound: Tensor, count: Tensor) -> list[Tensor]:
        first = alive.int().argmax(1, keepdim=True)
        chosen = alive & (places == first)
        worst = torch.maximum(worst, _overlaps(_boxes_at(boxes, first).squeeze(1), boxes, offset))
        bound = torch.where(bound > 0.5, bound * eta, bound) if eta < 1 else bound
        alive = alive & ~chosen & (worst <= bound)
        return [alive.any() & (count + 1 != limit), alive, kept | chosen, worst, bound, count + 1]

    first = alive, torch.zeros_like(alive), boxes.new_zeros(alive.shape), boxes.new_full((), threshold)
    return loop(alive.any(), [*first, torch.zeros((), dtype=torch.int64)], step)[1]


def _kept_by_onnx(boxes: Tensor, alive: Tensor, threshold: float, offset: int, limit: int) -> Tensor:
    """ONNX would turn an inverted box round, so that gets no area. Ranks stand in for scores, which may tie."""
    near, far = boxes[..., :2], boxes[..., 2:]
    far = torch.where((far - near).amin(2, keepdim=True) < 0, near, far + offset)
    ranks = (alive.shape[1] - torch.arange(alive.shape[1])) * alive.long()
    settings = (
        torch.tensor([limit if limit >= 0 else 2**31 - 1]),
        torch.tensor([threshold]),
        torch.tensor([0.5]),
    )
    inputs = [torch.cat([near, far], 2).float(), ranks.unsqueeze(1).float(), *settings]
    found = torch.onnx.ops.symbolic("NonMaxSuppression", inputs, dtype=torch.int64, shape=[1, 3])
    group, _, index = with_sizes(found, [FREE, 3]).unbind(1)
    return torch.zeros_like(ranks).index_put((group, index), torch.ones_like(index)) > 0


def _kept(
    boxes: Tensor, alive: Tensor, threshold: float, offset: int = 0, eta: float = 1, limit: int = -1
) -> Tensor:
    """Which live boxes no kept box overlaps by more than `threshold`, in rows that go from best to worst."""
    by_loop = partial(_kept_by_loop, boxes, alive, threshold, offset, eta, limit)
    if not for_onnx.get() or (eta < 1 and threshold > 0.5) or not 0 < threshold <= 1 or boxes.shape[2] != 4:
        return by_loop()
    by_onnx = partial(_kept_by_onnx, boxes, alive, threshold, offset, limit)
    if not offset:
        return by_onnx()
    # Boxes that have grown by a pixel may overlap across a gap. That matters only for two that are this thin.
    thin = alive & ((boxes[..., 2:] - boxes[..., :2]).amin(2) + 1 < 1 / threshold)
    return branch(thin.sum(1).max() > 1, lambda: [by_loop()], lambda: [by_onnx()])[0]


def _marked(index: Tensor, flags: Tensor, size: int) -> Tensor:
    """A mask of `size` columns, with `flags` at `index`."""
    return index.new_zeros(index.shape[0], size).scatter(1, index, flags.long()) > 0


@form("nms")
def nms(boxes: Tensor, *, iou_threshold: float) -> Tensor:
    alive = torch.ones(1, boxes.shape[0], dtype=torch.bool)
    return _kept(boxes[None], alive, iou_threshold)[0].nonzero().squeeze(1)


@form("scored_nms")
def scored_nms(
    boxes: Tensor,
    scores: Tensor,
    labels: Tensor | None,
    *,
    iou_threshold: float,
    categories: Sequence[int],
    top_k: int,
) -> Tensor:
    order = descending(scores)
    alive = (order >= 0)[None] if labels is None else labels[order] == labels.new_tensor(categories)[:, None]
    kept = _kept(boxes[order].expand(alive.shape[0], -1, -1), alive, iou_threshold).any(0)
    return order[kept & (kept.long().cumsum(0) <= top_k) if top_k >= 0 else kept]


def _candidates(scores: Tensor, live: Tensor, background: int, limit: int) -> tuple[Tensor, Tensor]:
    """`_best` for a row of scores for each image and class."""
    live = live & (torch.arange(scores.shape[1]) != background)[:, None]
    return _best(scores.flatten(0, 1), live.flatten(0, 1), limit)


def _found(out: Tensor, index: Tensor, kept: Tensor, counted: bool) -> tuple[Tensor, Tensor, Tensor]:
    counts, index = kept.flatten(1).sum(1), index.int()[:, None]
    return (out, index, counts.int()) if counted else (under(out, counts), under(index, counts), counts.int())


@form("multiclass_nms2 multiclass_nms3")
def multiclass_nms(
    boxes: Tensor,
    scores: Tensor,
    counts: Tensor | None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    background_label: int,
    nms_threshold: float,
    nms_eta: float,
    normalized: bool,
    all_outputs: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    by_row = scores.ndim == 2
    if by_row:
        counts = _counts(boxes, counts)
        (boxes, live), scores = padded_rows(boxes, counts), padded_rows(scores, counts)[0].transpose(1, 2)
        boxes, live = boxes.transpose(1, 2), live[:, None] & (scores > score_threshold)
    else:
        boxes, live = boxes[:, None].expand(-1, scores.shape[1], -1, -1), scores > score_threshold
    images, classes, size = scores.shape
    order, alive = _candidates(scores, live, background_label, nms_top_k)
    groups = torch.arange(images * classes)[:, None]
    ordered = boxes[groups // classes, groups % classes, order]
    kept = _kept(ordered, alive, nms_threshold, int(not normalized), nms_eta, keep_top_k)
    width = order.shape[1]
    if keep_top_k >= 0:
        own = scores.flatten(0, 1).gather(1, order).reshape(images, classes * width)
        kept = _marked(*_best(own, kept.reshape(own.shape), keep_top_k), classes * width).reshape(order.shape)
    if by_row:
        kept, width = _marked(order, kept, size), size
    group, place = kept.nonzero().unbind(1)
    image, label, index = group // classes, group % classes, place if by_row else order[group, place]
    out = detections(label, scores[image, label, index], boxes[image, label, index])
    if counts is not None and by_row:
        index = ((counts.cumsum(0) - counts)[image] + index) * classes + label
    else:
        index = image * size + index
    return _found(out, index, kept.reshape(images, classes * width), all_outputs)


@form("multiclass_nms")
def first_multiclass_nms(*inputs: Tensor, **attrs: object) -> tuple[Tensor, Tensor, Tensor]:
    """If nothing is found, the result is `[[-1]]`."""
    out, index, counts = multiclass_nms(*inputs, **attrs)  # type: ignore[arg-type]
    out, lengths = branch(
        counts.sum() > 0,
        lambda: [out, counts.long()],
        lambda: [out.new_full((1, 1), -1), torch.ones(1, dtype=torch.int64)],
    )
    return under(out, lengths), index, counts


@form("matrix_nms")
def matrix_nms(
    boxes: Tensor,
    scores: Tensor,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float,
    use_gaussian: bool,
    gaussian_sigma: float,
    background_label: int,
    normalized: bool,
    all_outputs: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """One class at a time, since the overlaps of all would fill the memory."""
    images, classes, size = scores.shape
    order, alive = _candidates(scores, scores > score_threshold, background_label, nms_top_k)

    def step(group: Tensor, decays: Tensor) -> list[Tensor]:
        places = torch.arange(size_from(alive[group].sum().clamp(min=1), 1))
        own = boxes[group // classes, order[group, places]]
        overlap = _overlaps(own, own, int(not normalized)).masked_fill(places[:, None] >= places, 0)
        worst = overlap.amax(0)[:, None]
        if use_gaussian:
            decay = torch.exp((worst**2 - overlap**2) * gaussian_sigma)
        else:
            decay = torch.where(worst < 1, (1 - overlap) / (1 - worst), 1)
        return [decays.index_put((group.expand_as(places), places), decay.amin(0).clamp(max=1))]

    (decays,) = repeat(images * classes, [scores.new_zeros(order.shape)], step)
    width = order.shape[1]
    decayed = (scores.flatten(0, 1).gather(1, order) * decays).reshape(images, classes * width)
    best, kept = _best(decayed, alive.reshape(decayed.shape) & (decayed > post_threshold), keep_top_k)
    image, place = kept.nonzero().unbind(1)
    place = best[image, place]
    index = order.reshape(decayed.shape)[image, place]
    out = detections(place // width, decayed[image, place], boxes[image, index])
    return _found(out, image * size + index, kept, all_outputs)


def _generate_proposals(
    columns: int,
    scores: Tensor,
    deltas: Tensor,
    infos: Tensor,
    anchors: Tensor,
    variances: Tensor,
    *,
    pre_nms_topN: int,
    post_nms_topN: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
    pixel_offset: bool,
    all_outputs: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    offset, scores, infos = int(pixel_offset), scores.movedim(1, -1).flatten(1), infos[:, None, :columns]
    best, kept = _best(scores, torch.ones_like(scores, dtype=torch.bool), pre_nms_topN or -1)
    deltas = _boxes_at(deltas.movedim(1, -1).reshape(scores.shape[0], -1, 4), best)
    boxes = decoded(
        anchors.reshape(-1, 4)[best], deltas * variances.reshape(-1, 4)[best], offset, GROWTH_LIMIT
    )
    boxes = clipped(boxes, infos, offset)
    centres, sizes = centres_and_sizes(boxes, offset)
    sizes = (sizes - 1) / infos[..., 2:] + 1 if infos.shape[2] > 2 else sizes
    kept = kept & (sizes.amin(2) >= max(min_size, 1))
    kept = kept & (centres <= infos[..., :2].flip(2)).all(2) if offset else kept
    if nms_thresh > 0:
        kept = _kept(boxes, kept, nms_thresh, offset, eta, post_nms_topN or -1)
    # An image with no proposal gets one of zeros.
    kept = torch.cat([kept, ~kept.any(1, keepdim=True)], 1)
    rows = torch.cat([boxes, scores.gather(1, best).unsqueeze(2)], 2)
    rows, counts = torch.cat([rows, rows.new_zeros(rows.shape[0], 1, 5)], 1)[kept], kept.sum(1)
    if all_outputs and columns == 2:
        return rows[:, :4], rows[:, 4:], counts.int()
    return under(rows[:, :4], counts), under(rows[:, 4:], counts), counts.int()


form("generate_proposals")(partial(_generate_proposals, 3))
form("generate_proposals_v2")(partial(_generate_proposals, 2))


@form("retinanet_detection_output")
def retinanet_detection_output(
    deltas: Sequence[Tensor],
    scores: Sequence[Tensor],
    anchors: Sequence[Tensor],
    infos: Tensor,
    *,
    score_threshold: float,
    nms_top_k: int,
    nms_threshold: float,
    nms_eta: float,
    keep_top_k: int,
) -> Tensor:
    images, _, classes = scores[0].shape
    levels, scale = [], infos[:, None, 2:]
    for level, (delta, score, anchor) in enumerate(zip(deltas, scores, anchors)):
        flat = score.flatten(1)
        best, alive = _best(flat, flat > (score_threshold if level < len(scores) - 1 else 0.0), nms_top_k)
        boxes = decoded(anchor[best // classes], _boxes_at(delta, best // classes), 1) / scale
        boxes = clipped(boxes, rounded(infos[:, None, :2] / scale), 1)
        levels.append((best % classes, flat.gather(1, best), boxes, alive))
    labels, score, boxes, alive = (torch.cat(parts, 1) for parts in zip(*levels))
    order, alive = _best(score, alive, -1)
    labels, score, boxes = labels.gather(1, order), score.gather(1, order), _boxes_at(boxes, order)
    by_class = (alive[:, None] & (labels[:, None] == torch.arange(classes)[:, None])).flatten(0, 1)
    kept = _kept(boxes.repeat_interleave(classes, 0), by_class, nms_threshold, 1, nms_eta, keep_top_k)
    kept = kept.reshape(images, classes, order.shape[1]).any(1)
    kept = kept & (kept.long().cumsum(1) <= keep_top_k) if keep_top_k >= 0 else kept
    image, place = kept.nonzero().unbind(1)
    return under(detections(labels[image, place] + 1, score[image, place], boxes[image, place]), kept.sum(1))


def _tally(images: Tensor, flags: Tensor, like: Tensor) -> Tensor:
    return torch.zeros_like(like).scatter_add(0, images, flags.long())


@form("distribute_fpn_proposals")
def distribute_fpn_proposals(
    rois: Tensor, given: Tensor | None, **attrs: Any
) -> tuple[list[Tensor], Tensor, list[Tensor]]:
    counts, level = _counts(rois, given), pyramid_levels(rois, **attrs)
    images = owners_of(counts, rois.shape[0])
    masks = [level == wanted for wanted in range(attrs["min_level"], attrs["max_level"] + 1)]
    places, tallies = (
        [mask.nonzero().squeeze(1) for mask in masks],
        [_tally(images, m, counts) for m in masks],
    )
    restore = torch.zeros_like(images).scatter(
        0, torch.cat(places), torch.arange(sum(p.shape[0] for p in places))
    )
    parts = [under(rois[own], tally) for own, tally in zip(places, tallies)]
    return parts, restore.int()[:, None], [tally.int() for tally in tallies]


@form("collect_fpn_proposals")
def collect_fpn_proposals(
    rois: Sequence[Tensor], scores: Sequence[Tensor], given: Sequence[Tensor] | None, *, post_nms_topN: int
) -> tuple[Tensor, Tensor]:
    counts = [_counts(level, given[i] if given else None) for i, level in enumerate(rois)]
    order = descending(torch.cat([level.flatten() for level in scores]))
    best = order[torch.arange(order.shape[0]) < post_nms_topN]
    images = torch.cat([owners_of(own, level.shape[0]) for own, level in zip(counts, rois)])[best]
    tally = _tally(images, torch.ones_like(images), counts[0])
    return under(torch.cat(list(rois))[best[images.argsort(stable=True)]], tally), tally.int()


@form("roi_align")
def roi_align(
    x: Tensor,
    rois: Tensor,
    counts: Tensor | None,
    *,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    if not for_onnx.get():
        return NotImplemented
    attrs: dict[str, Any] = {
        "coordinate_transformation_mode": "half_pixel" if aligned else "output_half_pixel",
        "output_height": pooled_height,
        "output_width": pooled_width,
        "sampling_ratio": max(sampling_ratio, 0),
        "spatial_scale": float(spatial_scale),
    }
    inputs = [x, rois.to(x.dtype), owners_of(_counts(rois, counts), rois.shape[0])]
    shape = [rois.shape[0], x.shape[1], pooled_height, pooled_width]
    return torch.onnx.ops.symbolic("RoiAlign", inputs, attrs, dtype=x.dtype, shape=shape)


@form("roi_pool")
def roi_pool(
    x: Tensor,
    rois: Tensor,
    counts: Tensor | None,
    *,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
) -> tuple[Tensor, None]:
    if not for_onnx.get():
        return NotImplemented
    images = owners_of(_counts(rois, counts), rois.shape[0])
    inputs = [x, torch.cat([images[:, None].to(x.dtype), rois.to(x.dtype)], 1)]
    size = [pooled_height, pooled_width]
    attrs: dict[str, Any] = {"pooled_shape": size, "spatial_scale": float(spatial_scale)}
    shape = [rois.shape[0], x.shape[1], *size]
    return torch.onnx.ops.symbolic("MaxRoiPool", inputs, attrs, dtype=x.dtype, shape=shape), None
