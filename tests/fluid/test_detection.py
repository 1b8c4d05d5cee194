"""Detection layers on cases small enough to work out by hand."""

import numpy as np
import pytest
from static_runs import Run

from paddle_compat import fluid
from paddle_compat.fluid import layers
from sample_table import wave

PRIORS = [[0.0, 0.0, 0.5, 0.5], [0.5, 0.5, 1.0, 1.0], [0.0, 0.5, 0.5, 1.0]]


def test_ssd_loss_counts_the_match_and_the_hardest_negative():
    chances = [[[0.2, 0.8], [0.9, 0.1], [0.4, 0.6]]]
    with Run() as run:
        outputs = run.data(np.full((1, 3, 4), 0.5)), run.data(np.log(chances))
        truth = run.data(PRIORS[:1], [[1]]), run.data([[1]], [[1]])
        (loss,) = run([layers.ssd_loss(*outputs, *truth, run.data(PRIORS), neg_pos_ratio=1.0)])
    np.testing.assert_allclose(loss, [[4 * 0.125 - np.log(0.8 * 0.4)]], rtol=1e-5)


def test_detections_keep_their_images_and_map_accumulates():
    chances = np.array([[[0.2, 0.8], [0.9, 0.1], [0.9, 0.1]], [[0.9, 0.1], [0.3, 0.7], [0.9, 0.1]]])
    with Run() as run:
        outputs = run.data(np.zeros((2, 3, 4))), run.data(np.log(chances))
        found = layers.detection_output(*outputs, run.data(PRIORS), [1.0] * 4, score_threshold=0.5)
        labels, boxes = run.data([[1], [1]], [[1, 1]]), run.data(PRIORS[:2], [[1, 1]])
        metric = fluid.metrics.DetectionMAP(found, labels, boxes, class_num=2)
        (rows,) = run([found], return_numpy=False)
        run.feed[boxes.name] = fluid.create_lod_tensor(
            np.float32([PRIORS[2]] * 2), [[1, 1]], fluid.CPUPlace()
        )
        batch, total = run(metric.get_map_var())
        metric.reset(run.executor)
        assert run(metric.get_map_var())[1] == 0
    assert rows.recursive_sequence_lengths() == [[1, 1]]
    np.testing.assert_allclose(np.array(rows), [[1, 0.8, *PRIORS[0]], [1, 0.7, *PRIORS[1]]], atol=1e-6)
    assert (batch.item(), total.item()) == pytest.approx((0, (1 + 2 / 3) / 4))


def test_multi_box_head_spreads_sizes_over_its_inputs():
    with Run() as run:
        maps = [run.data(wave(1, 2, 1, 1)) for _ in range(3)]
        heads = layers.multi_box_head(maps, run.data(wave(1, 3, 100, 100)), 100, 5, [1.0] * 3, 20, 50)
        offsets, logits, priors, _ = run(heads)
    assert (offsets.shape, logits.shape) == ((1, 6, 4), (1, 6, 5))
    np.testing.assert_allclose(priors[::2, 2] - priors[::2, 0], [0.1, 0.2, 0.5], atol=1e-6)


def test_mask_labels_fill_the_polygon():
    with Run() as run:
        one, zero = (run.data(np.int32([[n]]), [[1]]) for n in (1, 0))
        corners = run.data([[0.0, 0], [4, 0], [4, 8], [0, 8]], [[1], [1], [4]])
        rois = run.data([[0.0, 0, 16, 16]], [[1]])
        targets = layers.generate_mask_labels(run.data([[16.0, 16, 2]]), one, zero, corners, rois, one, 2, 4)
        mask = np.array(run(targets, return_numpy=False)[2])
    assert mask.reshape(2, 4, 4).tolist() == [[[-1] * 4] * 4, [[1, 1, 0, 0]] * 4]
