import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import metric, ops
from sample_table import Sample, check, each

SCORES = np.array([[0.1, 0.7, 0.2], [0.5, 0.3, 0.2], [0.1, 0.3, 0.6], [0.2, 0.3, 0.5]], "float32")
LABELS = np.array([[1], [1], [2], [0]])
GUESSES = np.array([[1], [0], [2], [2]])
BINARY = np.array([[0.9, 0.1], [0.6, 0.4], [0.65, 0.35], [0.2, 0.8]], "float32")
TRUTH = np.array([[0], [0], [1], [1]])
AVERAGES = np.array([0.5, 0.5, 0.5, 0.5, 0.5, 0.5])
STATES = np.array([[0, 1, 2, 1], [1, 0, 2, 1], [1, 1, 2, 0]], "float32")

SAMPLES = [
    Sample(metric.accuracy, (SCORES, LABELS), np.float32(0.5)),
    Sample(metric.accuracy, (SCORES, LABELS), np.float32(0.75), {"k": 2}),
    Sample(
        ops.mean_iou,
        (GUESSES, LABELS),
        [np.float32([1 / 3]), np.int32([2, 1, 1, 0]), np.int32([0, 1, 1, 0])],
        {"num_classes": 4},
    ),
    Sample(
        ops.precision_recall,
        (SCORES[:, :1], GUESSES, LABELS),
        [AVERAGES, AVERAGES, STATES],
        {"class_number": 3},
    ),
]


@each(SAMPLES)
def test_samples(sample):
    check(sample)


def test_accuracy_accumulates():
    accuracy = metric.Accuracy((1, 2))
    for rows in (slice(0, 1), slice(1, 4)):
        accuracy.update(accuracy.compute(paddle.to_tensor(SCORES[rows]), paddle.to_tensor(LABELS[rows])))
    assert dict(zip(accuracy.name(), accuracy.accumulate())) == {"acc_top1": 0.5, "acc_top2": 0.75}


@pytest.mark.parametrize(
    ("kind", "preds", "want"),
    [(metric.Precision, BINARY[:, 1], 1), (metric.Recall, BINARY[:, 1], 0.5), (metric.Auc, BINARY, 0.75)],
)
def test_binary_metrics(kind, preds, want):
    score = kind()
    score.update(preds, TRUTH)
    assert score.accumulate() == want
    score.reset()
    assert score.accumulate() == 0


def test_static_auc_has_a_total_and_a_window(static):
    x, label = paddle.static.data("x", [None, 2]), paddle.static.data("label", [None, 1], "int64")
    total, latest, _ = paddle.static.auc(x, label)
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    runs = [
        executor.run(feed={"x": BINARY, "label": y}, fetch_list=[total, latest]) for y in (TRUTH, 1 - TRUTH)
    ]
    assert runs == [[0.75, 0.75], [0.5, 0.25]]


@pytest.mark.usefixtures("static")
def test_accuracy_takes_labels_fed_without_their_unit_axis():
    scores, labels = paddle.static.data("scores", [None, 2]), paddle.static.data("labels", [None, 1], "int64")
    feed = {"scores": np.eye(2, dtype="float32")[[0, 1, 1]], "labels": np.array([0, 1, 0])}
    (correct,) = paddle.static.Executor().run(
        feed=feed, fetch_list=[paddle.metric.Accuracy().compute(scores, labels)]
    )
    assert correct.tolist() == [[1], [1], [0]]
