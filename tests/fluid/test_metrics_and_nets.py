import numpy as np
import pytest
from scipy.special import expit, softmax
from static_runs import Run

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.fluid import metrics, nets
from sample_table import wave


def test_metrics_add_up_and_reset():
    both = metrics.CompositeMetric()
    both.add_metric(metrics.Precision())
    both.add_metric(metrics.Recall())
    both.update(np.array([[0.9], [0.8], [0.1]]), np.array([[1], [0], [1]]))
    both.update(np.array([[0.2]]), np.array([[1]]))
    assert both.eval() == pytest.approx([1 / 2, 1 / 3])
    both.reset()  # It doesn't reach the parts.
    both._metrics[0].reset()
    assert both.eval() == pytest.approx([0, 1 / 3])

    accuracy, distance, area = metrics.Accuracy(), metrics.EditDistance("d"), metrics.Auc("a")
    with pytest.raises(ValueError, match="before an update"):
        accuracy.eval()
    accuracy.update(1.0, 1), accuracy.update(0.5, 4)
    distance.update(np.array([[0.0], [3.0]]), 2)
    area.update(np.array([[0.9, 0.1], [0.6, 0.4], [0.7, 0.3], [0.2, 0.8]]), np.array([[0], [0], [1], [1]]))
    assert (accuracy.eval(), *distance.eval(), area.eval()) == pytest.approx((0.6, 1.5, 0.5, 0.75))


def test_ctr_metrics_add_up_over_runs():
    with Run() as run:
        totals = paddle.static.ctr_metric_bundle(run.data([[0.2], [0.6]]), run.data([[0.0], [1.0]]))
        run(totals)
        got = np.ravel(run(totals))
    np.testing.assert_allclose(got, 2 * np.array([0.2, 0.6, 0.8, expit([0.2, 0.6]).sum(), 1, 2]), rtol=1e-6)


def test_attention_and_glu():
    q, k, v = wave(2, 3, 4), wave(2, 5, 4, phase=1), wave(2, 5, 2, phase=2)
    with Run() as run:
        attended, gated = run(
            [nets.scaled_dot_product_attention(*map(run.data, (q, k, v))), nets.glu(run.data(q))]
        )
    np.testing.assert_allclose(attended, softmax(q @ k.transpose(0, 2, 1) / 2, -1) @ v, atol=1e-6)
    np.testing.assert_allclose(gated, q[..., :2] * expit(q[..., 2:]), atol=1e-6)


def test_convolution_groups():
    x, ones = wave(1, 1, 2, 2), fluid.initializer.Constant(1.0)
    with Run() as run:
        simple = nets.simple_img_conv_pool(run.data(x), 1, 1, 2, 2, param_attr=ones)
        simple, group = run([simple, nets.img_conv_group(run.data(x), [2, 1], 2, param_attr=ones)])
    assert (simple.item(), group.item()) == pytest.approx((x.max(), 8 * x.sum()), rel=1e-5)


def test_shuffle_batch_draws_a_new_order_at_each_run():
    with Run() as run:
        shuffled = fluid.contrib.layers.shuffle_batch(run.data(np.arange(20.0)[:, None]), 7)
        first, second = (run([shuffled])[0].ravel().tolist() for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(20))


def test_partial_layers_and_places():
    x = paddle.to_tensor([[1.0, 2, 3]])
    assert fluid.contrib.layers.partial_concat([x, 2 * x], 1, 1).tolist() == [[2, 4]]
    assert fluid.contrib.layers.partial_sum([x, 2 * x], 1).tolist() == [[6, 9]]
    assert fluid.layers.device.get_places(2, "CPU") == [fluid.CPUPlace()] * 2


def test_sequence_convolution_layers_stay_within_a_sequence():
    ones = fluid.initializer.Constant(1.0)
    window = fluid.dygraph.nn.SequenceConv("window", 1, param_attr=ones)
    ahead = fluid.dygraph.nn.RowConv("ahead", 1, ones)
    with Run() as run:
        x = run.data([[1.0], [2], [4], [8]], [[3, 1]])
        got = [np.array(out).ravel().tolist() for out in run([window(x), ahead(x)], return_numpy=False)]
    assert got == [[3, 7, 6, 8], [3, 6, 4, 8]]
