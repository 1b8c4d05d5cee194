"""The compiled detection loops, against the torch routes that GPUs and traces take."""

from unittest import mock

import pytest
import torch
from both_routes import assert_routes_agree, plain_routes
from hypothesis import given, settings
from hypothesis import strategies as st

from paddle_compat._ops import find_op
from paddle_compat._ops.detection import suppression

seeded = settings(max_examples=15)
seeds = st.integers(0, 2**16)
limits = st.sampled_from([-1, 0, 3, 40])


def boxes(count, side=12):
    """Whole numbers, so that some boxes are equal, touch or are inside out."""
    corner = torch.randint(-2, side, (count, 2))
    return torch.cat([corner, corner + torch.randint(-1, side // 2, (count, 2))], 1).float()


@seeded
@given(seeds, st.integers(0, 60), limits, limits, st.sampled_from([1.0, 0.9]), st.booleans(), st.booleans())
def test_multiclass_nms(seed, count, top_k, keep, eta, normalized, is_shared):
    torch.manual_seed(seed)
    scores = torch.randint(0, 20, (2, 3, count)) / 20
    if is_shared:
        inputs = boxes(2 * count).reshape(2, count, 4), scores, None
    else:
        inputs = boxes(6 * count).reshape(-1, 3, 4), scores.mT.flatten(0, 1), torch.tensor([count] * 2)
    attrs = {"score_threshold": 0.1, "nms_top_k": top_k, "keep_top_k": keep, "normalized": normalized}
    assert_routes_agree("multiclass_nms3", *inputs, nms_threshold=0.31 + (eta < 1) / 3, nms_eta=eta, **attrs)


@seeded
@given(seeds, st.integers(0, 40), limits, st.booleans(), st.booleans())
def test_matrix_nms(seed, count, top_k, normalized, gaussian):
    torch.manual_seed(seed)
    attrs = {"nms_top_k": top_k, "keep_top_k": 30, "normalized": normalized, "use_gaussian": gaussian}
    assert_routes_agree(
        "matrix_nms", boxes(count)[None], torch.rand(1, 3, count), score_threshold=0.2, **attrs
    )


def test_a_chain_of_boxes_across_blocks_keeps_every_other_one():
    chain = torch.tensor([0.0, 0, 10, 1]) + torch.arange(600)[:, None] * torch.tensor([2, 0, 2, 0])
    with plain_routes():
        assert suppression.survivors(chain, 0.5).tolist() == list(range(0, 600, 2))
    assert suppression.survivors(chain, 0.5).tolist() == list(range(0, 600, 2))


def test_the_device_route_waits_a_few_times_for_each_block():
    torch.manual_seed(0)
    found = boxes(1024, side=200)
    with plain_routes(), mock.patch.object(torch, "equal", wraps=torch.equal) as waits:
        kept = suppression.survivors(found, 0.5)
    assert kept.tolist() == suppression.survivors(found, 0.5).tolist()
    assert waits.call_count <= 6


def test_a_gpu_keeps_its_boxes_only_on_request(monkeypatch):
    elsewhere = torch.empty(3, 4, device="meta")
    assert suppression._suits_host(elsewhere)
    monkeypatch.setenv(suppression.ON_DEVICE, "1")
    assert not suppression._suits_host(elsewhere)


@seeded
@given(seeds, st.integers(0, 4), st.integers(1, 6), st.booleans())
def test_matching_takes_the_best_free_pair_again_and_again(seed, rows, columns, fills):
    torch.manual_seed(seed)
    similarity = torch.randint(0, 5, (rows, columns)) / 4
    wanted, free = [-1] * columns, similarity.clone()
    while free.numel() and free.max() > 0:
        row, column = divmod(int(free.argmax()), columns)
        wanted[column], free[row], free[:, column] = row, 0, 0
    for column in range(columns) if fills and rows else ():
        if wanted[column] < 0 and similarity[:, column].max() >= 0.5:
            wanted[column] = int(similarity[:, column].argmax())
    kind = "per_prediction" if fills else "bipartite"
    assert find_op("bipartite_match").fn(similarity, match_type=kind)[0].tolist() == [wanted]


@pytest.mark.parametrize(
    "op_type, attrs",
    [
        ("roi_align", {}),
        ("roi_align", {"aligned": True}),
        ("roi_align", {"aligned": True, "sampling_ratio": 2}),
        ("roi_pool", {}),
        ("psroi_pool", {"output_channels": 3}),
    ],
)
@settings(seeded, max_examples=8)
@given(seed=seeds, layout=st.sampled_from([torch.contiguous_format, torch.channels_last]))
def test_region_pooling(op_type, attrs, seed, layout):
    torch.manual_seed(seed)
    x = torch.randint(-9, 9, (2, 18, 6, 7)).float().contiguous(memory_format=layout)
    regions, counts = boxes(9, 16) + torch.rand(9, 4), torch.tensor([5, 4])
    grid = {"pooled_height": 2, "pooled_width": 3, "spatial_scale": 0.5}
    assert_routes_agree(op_type, x, regions, counts, orders=(0, 1), **grid, **attrs)


@seeded
@given(seeds, st.booleans(), st.booleans())
def test_yolo_box(seed, clips, aware):
    torch.manual_seed(seed)
    x, sizes = torch.randn(2, 16 + 2 * aware, 3, 4), torch.tensor([[96, 128], [50, 70]], dtype=torch.int32)
    attrs = {"anchors": [10, 13, 40, 30], "class_num": 3, "conf_thresh": 0.4, "scale_x_y": 1.05}
    assert_routes_agree("yolo_box", x, sizes, clip_bbox=clips, iou_aware=aware, **attrs)


@settings(seeded, max_examples=10)
@given(seeds, st.booleans())
def test_yolo_loss(seed, scored):
    torch.manual_seed(seed)
    x, truth, labels = torch.randn(2, 16, 3, 3), torch.rand(2, 7, 4), torch.randint(0, 3, (2, 7)).int()
    truth[0, 2] = 0
    attrs = {"anchors": [10, 13, 40, 30, 60, 70], "anchor_mask": [2, 1], "class_num": 3, "ignore_thresh": 0.4}
    scores = torch.rand(2, 7) if scored else None
    assert_routes_agree("yolov3_loss", x, truth, labels, scores, orders=(0, 1, 2), **attrs)


def test_a_true_box_outside_the_image_is_an_error():
    truth, labels = torch.tensor([[[1.5, 1.5, 0.1, 0.1]]]), torch.zeros(1, 1, dtype=torch.int32)
    attrs = {"anchors": [10, 13], "anchor_mask": [0], "class_num": 1}
    with pytest.raises((IndexError, RuntimeError), match="out of bounds"):
        find_op("yolov3_loss").fn(torch.zeros(1, 6, 2, 2), truth, labels, None, **attrs)


def test_changing_prior_boxes_leaves_the_next_call_alone():
    def priors():
        return find_op("prior_box").fn(torch.zeros(1, 1, 2, 2), torch.zeros(1, 1, 8, 8), min_sizes=[4.0])[0]

    priors().zero_()
    assert priors()[0, 0, 0].tolist() == [0, 0, 0.5, 0.5]


@seeded
@given(seeds, st.integers(0, 30), st.booleans())
def test_dealing_boxes_to_pyramid_levels(seed, count, pixel_offset):
    torch.manual_seed(seed)
    levels = {"min_level": 2, "max_level": 5, "refer_level": 4, "refer_scale": 8}
    counts = torch.tensor([count, 0, 3])
    assert_routes_agree(
        "distribute_fpn_proposals", boxes(count + 3, 40), counts, pixel_offset=pixel_offset, **levels
    )
