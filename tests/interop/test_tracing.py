"""Whole models as `.pt2` and ONNX. Each conversion checks itself too, at other inputs than these."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from converting import assert_same, converted, exported, noise, onnx_operators

import paddle_compat as paddle
from paddle_compat import fluid, nn
from paddle_compat.vision import ops

pytestmark = pytest.mark.cpu
SAMPLES = Path(__file__).parents[1] / "formats/samples"
BOTH = pytest.mark.parametrize("kind", ["pt2", "onnx"])


@BOTH
def test_a_loop_with_a_branch_grows_a_tensor_and_fills_a_list(kind, tmp_path):
    def build(x):
        def body(step, seen, items):
            row = x[step]
            row = paddle.static.nn.cond(row.sum() > 0, lambda: linear(row), lambda: row * 2)
            paddle.tensor.array_write(seen, step, items)
            return step + 1, paddle.concat([seen, row]), items

        linear, count = nn.Linear(2, 2), paddle.shape(x)[0].astype("int64")
        first = [paddle.zeros([], "int64"), paddle.ones([1]), paddle.tensor.create_array("float32")]
        _, seen, items = paddle.static.nn.while_loop(lambda step, *_: step < count, body, first)
        return [seen, paddle.tensor.manipulation.tensor_array_to_tensor(items, 0)[0]]

    prefix = exported(tmp_path, build, x=([None, 2],))
    seen, items = assert_same(prefix, converted(prefix, kind), x=noise(6, 2))
    assert (len(seen), len(items)) == (13, 36)
    assert kind == "pt2" or {"Loop", "If"} <= onnx_operators(prefix)


@BOTH
def test_paddles_static_rnn_keeps_its_batch_free(kind, tmp_path):
    folder = str(shutil.copytree(SAMPLES / "1.8/fluid_static_rnn", tmp_path / "model"))
    results = assert_same(folder, converted(folder, kind, "-o", f"{folder}.{kind}"), x=noise(4, 7, 3))
    assert [x.shape for x in results] == [(4, 7, 2)] * 2


def test_onnx_keeps_an_epsilon_and_takes_int32_indices(tmp_path):
    def build(x, index):
        return [x / (x.abs() + 1e-10), x * 1.000005 - x, paddle.gather_nd(x, index)]

    prefix = exported(tmp_path, build, x=([2, 2],), index=([3, 2], "int32"))
    x, index = np.float32([[0, 1e-10], [-2, 1e6]]), np.int32([[1, 0], [0, 0], [1, 1]])
    ratios, rest, picked = assert_same(prefix, converted(prefix, "onnx"), x=x, index=index)
    assert (ratios[0].tolist(), rest[1, 1].round(), picked.tolist()) == ([0, 0.5], 5, [-2, 0, 1e6])


@BOTH
def test_sizes_and_shifts_that_are_inputs(kind, tmp_path):
    def build(x, n, shape):
        mixed = paddle.stack([paddle.full([], 0, "int64"), paddle.full([], -1, "int64"), n])
        resized = nn.functional.interpolate(x[None], [n - 1, n + 3], mode="bilinear")
        rolled = paddle.roll(x, paddle.stack([-n, n]), [1, 2])
        return [x.reshape(mixed), x.reshape(shape), rolled, resized, paddle.masked_select(x, x > 0)]

    prefix = exported(tmp_path, build, x=([2, 3, 4],), n=([], "int64"), shape=([2], "int64"))
    x, n = noise(2, 3, 4), np.array(2)
    np.savez(tmp_path / "inputs", x=x, n=n, shape=[6, 4])
    run = converted(prefix, kind, "--inputs", str(tmp_path / "inputs.npz"))
    for shape, wanted in (([0, -1], (2, 12)), ([-1, 3], (8, 3))):
        results = assert_same(prefix, run, x=x, n=n, shape=np.array(shape))
        assert [y.shape for y in results[:4]] == [(2, 6, 2), wanted, (2, 3, 4), (1, 2, 1, 5)]


def test_a_range_of_a_free_size_at_level_3_3(tmp_path, level):
    level("3.3")
    prefix = exported(
        tmp_path, lambda x: [x + paddle.arange(paddle.shape(x)[0]).astype(x.dtype)], x=([None],)
    )
    (out,) = assert_same(prefix, converted(prefix, "pt2"), x=np.ones(3, "float32"))
    assert out.tolist() == [1, 2, 3]


@BOTH
def test_suppression_finds_many_boxes_or_none(kind, tmp_path):
    def build(boxes, scores):
        return list(paddle._C_ops.multiclass_nms3(boxes, scores, None, 0.5, 20, 9, 0.3, True, 1.0, 0))

    prefix = exported(tmp_path, build, boxes=([2, 30, 4],), scores=([2, 3, 30],))
    run, boxes = converted(prefix, kind), np.abs(noise(2, 30, 2, 2)).cumsum(2).reshape(2, 30, 4)
    ties = noise(2, 3, 30).round()
    assert assert_same(prefix, run, boxes=boxes, scores=ties)[2].sum() > 9
    assert assert_same(prefix, run, boxes=boxes, scores=ties - 9)[0].shape == (0, 6)
    assert kind == "pt2" or "NonMaxSuppression" in onnx_operators(prefix)


def test_proposals_go_through_a_pyramid(tmp_path):
    def build(scores, deltas, anchors):
        size, ones = paddle.full([2, 2], 60.0), paddle.ones_like(anchors)
        rois, _, counts = ops.generate_proposals(
            scores, deltas, size, anchors, ones, 8, 5, 0.5, return_rois_num=True
        )
        levels, restore, counts = ops.distribute_fpn_proposals(rois, 2, 3, 3, 10, rois_num=counts)
        return [*levels, restore, *counts]

    shapes = {"scores": [2, 1, 3, 3], "deltas": [2, 4, 3, 3], "anchors": [3, 3, 1, 4]}
    prefix = exported(tmp_path, build, **{name: (shape,) for name, shape in shapes.items()})
    anchors = 15 * np.abs(noise(3, 3, 2, 2)).cumsum(2).reshape(3, 3, 1, 4)
    inputs = {"scores": noise(2, 1, 3, 3), "deltas": noise(2, 4, 3, 3) / 4, "anchors": anchors}
    small, large, *_ = assert_same(prefix, converted(prefix, "pt2"), **inputs)
    assert len(small) and len(large)


@BOTH
def test_a_recurrent_layer_keeps_its_length_free(kind, tmp_path):
    prefix = exported(tmp_path, lambda x: [nn.LSTM(3, 4, direction="bidirect")(x)[0]], x=([None, None, 3],))
    assert_same(prefix, converted(prefix, kind), x=noise(4, 7, 3))
    assert kind == "pt2" or "LSTM" in onnx_operators(prefix)


def test_a_lod_input_and_result_come_with_their_lengths(tmp_path):
    def build(x):
        hidden = fluid.layers.dynamic_gru(x, 3, is_reverse=True)
        return [fluid.layers.ctc_greedy_decoder(hidden, blank=0), fluid.layers.sequence_pool(hidden, "max")]

    prefix = exported(tmp_path, build, x=([None, 9], "float32", 1))
    inputs = {"x": noise(11, 9), "x_lengths": np.array([4, 0, 7])}
    tokens, _, lengths = assert_same(prefix, converted(prefix, "pt2"), **inputs)
    assert lengths.sum() == len(tokens) > 1 and lengths[1] == 0


def test_onnx_pads_odd_and_even_sizes_as_paddle_does(tmp_path):
    def build(x):
        x = nn.Conv2D(1, 1, 3, 2, "SAME")(x)
        return [nn.functional.adaptive_avg_pool2d(nn.functional.avg_pool2d(x, 3, 2, ceil_mode=True), [1, 3])]

    prefix = exported(tmp_path, build, x=([1, 1, 9, None],))
    run = converted(prefix, "onnx")
    for width in range(20, 24):
        assert_same(prefix, run, x=noise(1, 1, 9, width))


def test_a_pt2_keeps_its_weights_as_parameters(net, prefix):
    converted(prefix, "pt2")
    module = torch.export.load(f"{prefix}.pt2").module()
    weights = [p for p in net.parameters() if not p.stop_gradient]
    assert sorted(p.numel() for p in module.parameters()) == sorted(int(p.numel()) for p in weights)
