import numpy as np
import pytest
from PIL import Image

import paddle_compat as paddle
from paddle_compat import ops
from paddle_compat._core.lod import lod_of, with_lod
from paddle_compat._core.tensor import wrap
from paddle_compat.nn import functional as F
from paddle_compat.vision import ops as vision
from sample_table import Sample, check, each, wave


def floats(rows):
    return np.array(rows, "float32")


def counts(*values):
    return np.array(values, "int32")


def by_image(rows, *offsets, dtype="float32"):
    return wrap(with_lod(paddle.to_tensor(rows, dtype)._t, [offsets]))


def tensor(rows):
    return paddle.to_tensor(rows, "float32")


#: Each pixel is x + 10 y, and 100 more in the second image, so a bin's mean is the value at its centre.
RAMP = (np.arange(6.0) + 10 * np.arange(6.0)[:, None]) + np.array([0.0, 100.0]).reshape(2, 1, 1, 1)
REGIONS = floats([[0, 0, 4, 2], [1, 2, 3, 4]])
BOXES = floats([[0, 0, 2, 2], [0, 0, 2, 3], [5, 5, 6, 6]])
SCORES = floats([0.5, 0.9, 0.7])
X, W = wave(1, 2, 4, 5), wave(3, 2, 1, 1)


def pooled(*regions):
    return np.array(regions, float).reshape(len(regions), 1, 1, -1)


def precise_pool(x, boxes, number):
    return ops.prroi_pool(x, boxes, number, pooled_width=2)


def a_quarter_right(x, weight, mask):
    moved = 0.75 * x + 0.25 * np.pad(x, [(0, 0)] * 3 + [(0, 1)])[..., 1:]
    return np.einsum("nchw,oc->nohw", moved * mask, weight[:, :, 0, 0])


def deformed_right(x, weight, mask):
    return vision.deform_conv2d(
        x, paddle.to_tensor(np.zeros((1, 2, 4, 5)) + [[[0]], [[0.25]]]), weight, mask=mask
    )


def yolo_loss(x):
    truth = paddle.to_tensor([[[0.5, 0.5, 0.5, 0.5], [0, 0, 0, 0]]], "float64")
    return vision.yolo_loss(
        x, truth, paddle.to_tensor([[1, 0]], "int32"), [4, 4], [0], 2, 0.7, 8, use_label_smooth=False
    )


def by_hand(x):
    x = x.ravel()
    entropy = np.log1p(np.exp(x)) - x * [0.5, 0.5, 0, 0, 1, 0, 1]
    return np.array([1.75 * (entropy[:2].sum() + abs(x[2:4]).sum()) + entropy[4:].sum()])


def matrix_nms(boxes, scores):
    return vision.matrix_nms(boxes, scores, 0.1, 0.0, -1, -1, background_label=-1, return_index=True)


def distribute(rois, number):
    levels, restore, per_level = vision.distribute_fpn_proposals(rois, 1, 2, 2, 2, rois_num=number)
    return *(level.tolist() for level in levels), restore.tolist(), *(n.tolist() for n in per_level)


SAMPLES = [
    Sample(
        vision.roi_align,
        (RAMP, REGIONS, counts(1, 1), (1, 2)),
        pooled([11, 13], [131.5, 132.5]),
        {"aligned": False},
    ),
    Sample(vision.roi_align, (RAMP, REGIONS[1:], counts(1, 0), 1), pooled([26.5]), {"sampling_ratio": 2}),
    Sample(vision.roi_pool, (RAMP, REGIONS, counts(1, 1), (1, 2)), pooled([22, 24], [142, 143])),
    Sample(vision.psroi_pool, (RAMP.reshape(1, 2, 6, 6), REGIONS[:1], counts(1), (1, 2)), pooled([11, 113])),
    Sample(
        precise_pool,
        (RAMP, REGIONS + np.float64([0.25]), counts(1, 1)),
        pooled([13.75, 15.75], [134.25, 135.25]),
    ),
    Sample(deformed_right, (X, W, wave(1, 1, 4, 5)), a_quarter_right),
    Sample(vision.nms, (BOXES,), np.array([0, 2])),
    Sample(vision.nms, (BOXES, 0.3, SCORES), np.array([1, 2])),
    Sample(vision.nms, (BOXES, 0.3, SCORES, np.array([0, 1, 2]), [0, 1], 3), np.array([1, 0])),
    Sample(
        matrix_nms,
        (BOXES[None], SCORES[None, None]),
        (
            floats([[0, 0.9, *BOXES[1]], [0, 0.7, *BOXES[2]], [0, 0.5 / 3, *BOXES[0]]]),
            counts(3),
            counts([1], [2], [0]),
        ),
    ),
    Sample(vision.box_coder, (BOXES[:1], [0.5] * 4, BOXES[1:2]), floats([[[0, 0.5, 0, 2 * np.log(1.5)]]])),
    Sample(
        vision.box_coder,
        (BOXES[:1], None, floats([[[0, 0.25, 0, np.log(1.5)]]]), "decode_center_size"),
        BOXES[None, 1:2],
    ),
    Sample(
        vision.prior_box,
        (floats(np.zeros((1, 1, 1, 1))), floats(np.zeros((1, 1, 10, 10))), [2], [8], [4]),
        (
            floats([[[[0.4, 0.4, 0.6, 0.6], [0.3, 0.45, 0.7, 0.55], [0.3, 0.3, 0.7, 0.7]]]]),
            floats([[[[0.1, 0.1, 0.2, 0.2]] * 3]]),
        ),
    ),
    Sample(
        vision.yolo_box,
        (floats(np.zeros((1, 6, 1, 1))), counts([10, 20]), [4, 2], 1, 0.1, 8),
        (floats([[[5, 3.75, 15, 6.25]]]), floats([[[0.25]]])),
    ),
    Sample(yolo_loss, (wave(1, 7, 1, 1),), by_hand),
    Sample(ops.iou_similarity, (BOXES[:1], BOXES), floats([[1, 2 / 3, 0]])),
    Sample(ops.box_clip, (BOXES, floats([[6, 12, 2]])), floats([[0, 0, 2, 2], [0, 0, 2, 2], [5, 2, 5, 2]])),
]


@each(SAMPLES)
def test_samples(sample):
    check(sample)


def test_deformable_layer_without_offsets_is_a_convolution():
    layer, x = vision.DeformConv2D(4, 6, 3, 2, 1, deformable_groups=2, groups=2), tensor(wave(2, 4, 5, 5))
    want = F.conv2d(x, layer.weight, layer.bias, 2, 1, groups=2).numpy()
    np.testing.assert_allclose(layer(x, paddle.zeros([2, 36, 3, 3])).numpy(), want, atol=1e-5)


def test_counts_must_cover_the_boxes():
    with pytest.raises(ValueError, match="add up to 1"):
        vision.RoIAlign(2)(tensor(RAMP), tensor(REGIONS), paddle.to_tensor(counts(1, 0)))


def test_multiclass_nms_marks_each_image_and_an_empty_result():
    def kept(threshold):
        boxes, scores = tensor(np.stack([BOXES] * 2)), tensor([[SCORES] * 2, [0 * SCORES] * 2])
        return ops.multiclass_nms(boxes, scores, score_threshold=threshold, nms_top_k=-1, keep_top_k=-1)[0]

    np.testing.assert_allclose(kept(0.1).numpy(), [[1, 0.9, *BOXES[1]], [1, 0.7, *BOXES[2]]], rtol=1e-6)
    assert lod_of(kept(0.1)._t) == ((0, 2, 2),)
    assert kept(0.95).tolist() == [[-1]]


def test_proposals_are_clipped_and_suppressed():
    anchors = tensor(BOXES.reshape(1, 1, 3, 4))
    inputs = tensor(SCORES.reshape(1, 3, 1, 1)), paddle.zeros([1, 12, 1, 1]), tensor([[2.5, 9]])
    rois, _, number = vision.generate_proposals(
        *inputs, anchors, paddle.ones_like(anchors), return_rois_num=True
    )
    assert (rois.tolist(), number.tolist()) == ([[0, 0, 2, 2.5]], [1])


def test_boxes_go_to_levels_by_size():
    got = distribute(tensor(BOXES), paddle.to_tensor(counts(1, 2)))
    assert got == (BOXES[2:].tolist(), BOXES[:2].tolist(), [[1], [2], [0]], [0, 1], [1, 1])


def test_matching_takes_the_best_pair_first():
    similarity = by_image([[0.9, 0.8, 0.6], [0.85, 0.1, 0.0]], 0, 2)
    assert ops.bipartite_match(similarity)[0].tolist() == [[0, 1, -1]]
    matches = ops.bipartite_match(similarity, match_type="per_prediction")[0]
    labels, _ = ops.target_assign(by_image([[[7]], [[8]]], 0, 2), matches)
    assert labels.tolist() == [[[7], [8], [7]]]


def test_anchor_targets():
    truth, crowd = by_image(BOXES[:1], 0, 1), by_image([0], 0, 1, dtype="int32")
    located, scored, deltas, labels, _ = ops.rpn_target_assign(
        tensor(BOXES), truth, crowd, tensor([[9, 9, 1]])
    )
    assert (located.tolist(), scored.tolist(), labels.tolist()) == ([0, 1], [0, 1, 2], [[1], [1], [0]])
    np.testing.assert_allclose(deltas.numpy(), [[0, 0, 0, 0], [0, -0.125, 0, np.log(0.75)]], atol=1e-6)


def test_a_second_find_of_a_box_is_false():
    found = by_image([[1, 0.9, 0, 0, 0.5, 0.5], [1, 0.8, 0, 0, 0.5, 0.5], [1, 0.7, 0.5, 0.5, 1, 1]], 0, 3)
    truth = by_image([[1, 0, 0, 0.5, 0.5], [1, 0.5, 0.5, 1, 1]], 0, 2)
    assert ops.detection_map(found, truth, class_num=2)[3].item() == pytest.approx((1 + 2 / 3) / 2)


def test_polygons_may_be_concave_or_clockwise():
    square, dart = floats([0, 0, 0, 2, 2, 2, 2, 0]), floats([2, 0, 0.5, 0.5, 0, 2, 0, 0])
    for first, second, overlap in (square, dart, 0.25), (dart, square, 0.25), (square, square + 1, 1 / 7):
        both = tensor(np.stack([first, second]))
        assert ops.nms(both, iou_threshold=overlap + 1e-6).tolist() == [0, 1]
        assert ops.nms(both, iou_threshold=overlap - 1e-6).tolist() == [0]


def test_an_upright_quadrilateral_is_a_crop():
    quad = by_image([[1, 1, 3, 1, 3, 2, 1, 2]], 0, 0, 1)
    out, mask, _ = ops.roi_perspective_transform(
        tensor(RAMP), quad, transformed_height=2, transformed_width=4
    )
    np.testing.assert_allclose(out.numpy()[0, 0], [[111, 112, 113, 0], [121, 122, 123, 0]], rtol=1e-6)
    assert mask.tolist() == [[[[1, 1, 1, 0]] * 2]]


def test_jpeg(tmp_path):
    Image.new("RGB", (5, 3), (200, 100, 50)).save(tmp_path / "a.jpg", quality=100)
    data = vision.read_file(tmp_path / "a.jpg")
    assert np.abs(vision.decode_jpeg(data).numpy()[:, 2, 4] - np.array([200, 100, 50])).max() <= 2
    assert vision.decode_jpeg(data, "gray").shape == [1, 3, 5]
