import itertools

import numpy as np
import pytest
from scipy import special

import paddle_compat as paddle
from paddle_compat import nn, ops
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from paddle_compat.nn import functional as F
from sample_table import Sample, check, each, wave

X, Y, Z = wave(3, 4, low=-2, high=2), wave(3, 4, phase=2.5), wave(3, 4, phase=4.0)
P, Q = special.softmax(X, 1), special.softmax(Y, 1)
IDS, SIGNS, WEIGHT = np.array([1, 0, 3]), np.array([1, -1, -1]), np.array([1.0, 2.0, 3.0, 4.0])
HOT = np.eye(4)[IDS]
NLL = -np.log(P[range(3), IDS])
COSINE = (X * Y).sum(1) / np.linalg.norm(X, axis=1) / np.linalg.norm(Y, axis=1)
BCE = -Q * np.log(special.expit(X)) - (1 - Q) * np.log(special.expit(-X))
HINGES = np.maximum(1 - X[range(3), IDS][:, None] + X, 0) * (1 - HOT)


def given(function, *constants, **options):
    """`function(x, *constants)`, for losses whose labels take no gradient."""

    def call(x):
        return function(x, *map(paddle.to_tensor, constants), **options)

    call.__name__ = function.__name__
    return call


def distance(a, b):
    return np.linalg.norm(a - b + 1e-6, axis=1)


def ctc_by_enumeration(logits, label):
    p = special.softmax(logits, 1)
    paths = itertools.product(range(p.shape[1]), repeat=len(p))
    return -np.log(
        sum(
            p[range(len(p)), path].prod()
            for path in paths
            if [k for k, _ in itertools.groupby(path) if k] == label
        )
    )


SAMPLES = [
    Sample(F.cross_entropy, (X, IDS), NLL.mean()),
    Sample(F.cross_entropy, (X.T, IDS[None]), NLL[None], {"axis": 0, "reduction": "none"}),
    Sample(F.cross_entropy, (X, IDS), NLL[:2].mean(), {"ignore_index": 3}),
    Sample(F.cross_entropy, (X, IDS, WEIGHT), np.average(NLL, weights=WEIGHT[IDS])),
    Sample(F.cross_entropy, (P, IDS), NLL.mean(), {"use_softmax": False}),
    Sample(F.cross_entropy, (X, IDS), -((0.8 * HOT + 0.05) * np.log(P)).sum() / 3, {"label_smoothing": 0.2}),
    Sample(given(F.cross_entropy, Q, soft_label=True), (X,), -(Q * np.log(P)).sum() / 3),
    Sample(F.softmax_with_cross_entropy, (X, IDS[:, None]), [NLL[:, None], P], {"return_softmax": True}),
    Sample(given(F.nll_loss, IDS, WEIGHT), (np.log(P),), np.average(NLL, weights=WEIGHT[IDS])),
    Sample(F.label_smooth, (HOT,), 0.9 * HOT + 0.025),
    Sample(F.dice_loss, (P, IDS[:, None]), np.mean(1 - 2 * np.exp(-NLL) / (2 + 1e-5))),
    Sample(F.mse_loss, (X, Y), np.mean((X - Y) ** 2)),
    Sample(F.l1_loss, (X, Y, "sum"), abs(X - Y).sum()),
    Sample(F.smooth_l1_loss, (X, Y, "none", 0.7), special.huber(0.7, X - Y)),
    Sample(given(F.kl_div, Q, reduction="batchmean"), (np.log(P),), special.rel_entr(Q, P).sum() / 3),
    Sample(F.poisson_nll_loss, (X, Q), np.mean(np.exp(X) - Q * X)),
    Sample(given(F.gaussian_nll_loss, Y, Q), (X,), np.mean(np.log(Q) + (X - Y) ** 2 / Q) / 2),
    Sample(given(F.binary_cross_entropy, Q), (special.expit(X),), BCE.mean()),
    Sample(given(F.binary_cross_entropy_with_logits, Q, WEIGHT), (X,), (BCE * WEIGHT).mean()),
    Sample(given(F.log_loss, Q, epsilon=0.0), (special.expit(X),), BCE),
    Sample(
        given(F.sigmoid_focal_loss, np.ones((3, 4))),
        (X,),
        np.sum(0.25 * special.expit(-X) ** 2 * np.logaddexp(0, -X)),
    ),
    Sample(F.soft_margin_loss, (X[:, 0], SIGNS), np.logaddexp(0, -X[:, 0] * SIGNS).mean()),
    Sample(F.multi_label_soft_margin_loss, (X, Q), BCE.mean()),
    Sample(F.cosine_similarity, (X, Y), COSINE),
    Sample(F.pairwise_distance, (X, Y), distance),
    Sample(F.margin_ranking_loss, (X, Y, Z, 0.5), np.maximum((Y - X) * Z + 0.5, 0).mean()),
    Sample(
        F.hinge_embedding_loss,
        (X[:, 0], SIGNS),
        np.where(SIGNS > 0, X[:, 0], np.maximum(1 - X[:, 0], 0)).mean(),
    ),
    Sample(
        F.cosine_embedding_loss, (X, Y, SIGNS), np.where(SIGNS > 0, 1 - COSINE, np.maximum(COSINE, 0)).mean()
    ),
    Sample(F.triplet_margin_loss, (X, Y, Z, 3.0), np.maximum(distance(X, Y) - distance(X, Z) + 3, 0).mean()),
    Sample(F.multi_margin_loss, (X, IDS), HINGES.mean()),
    Sample(
        F.multi_label_margin_loss,
        (X, np.pad(IDS[:, None], [(0, 0), (0, 3)], constant_values=-1)),
        HINGES.mean(),
    ),
    Sample(F.npair_loss, (X, Y, IDS, 0.0), -np.diag(special.log_softmax(X @ Y.T, 1)).mean()),
    Sample(
        F.margin_cross_entropy,
        (Y, IDS, 1.0, 0.0, 0.3, 2.0),
        -(special.log_softmax(2 * (Y - 0.3 * HOT), 1) * HOT).sum() / 3,
    ),
    Sample(
        F.hsigmoid_loss, (X, np.array([0, 1, 1]), 2, Y[:1]), np.logaddexp(0, X @ Y[:1].T * SIGNS[:, None])
    ),
    Sample(
        F.ctc_loss,
        (X[:, None], np.array([[1, 2]], "int32"), np.array([3]), np.array([2])),
        ctc_by_enumeration(X, [1, 2]) / 2,
    ),
    Sample(
        F.edit_distance,
        (
            np.array([[1, 2, 3, 9], [4, 5, 0, 0]]),
            np.array([[1, 3, 4], [5, 4, 5]]),
            False,
            [9],
            np.array([4, 2]),
            np.array([3, 3]),
        ),
        [np.array([2]), np.array([[2], [1]], "float32")],
        static=False,
    ),
    Sample(
        F.gather_tree,
        (np.array([[[1, 2]], [[3, 4]]]), np.array([[[0, 0]], [[1, 0]]])),
        np.array([[[2, 1]], [[3, 4]]]),
    ),
    Sample(given(ops.hinge_loss, HOT), (X,), np.maximum(1 - X * (2 * HOT - 1), 0)),
    Sample(
        ops.bpr_loss,
        (X, IDS[:, None]),
        (np.logaddexp(0, X - X[range(3), IDS][:, None]) * (1 - HOT)).sum(1, keepdims=True) / 3,
    ),
]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


def test_rnnt_loss_takes_log_probabilities_on_a_cpu_and_logits_on_a_gpu():
    x = X.ravel()[:8].reshape(4, 2)
    p = x - np.logaddexp(x[:, :1], x[:, 1:]) if paddle.zeros([1]).is_cuda else x
    want = -np.logaddexp(p[0, 1] + p[1, 0], p[0, 0] + p[2, 1]) - p[3, 0]
    counts = (np.array(n, "int32") for n in ([[1]], [2], [1]))
    check(Sample(F.rnnt_loss, (x.reshape(1, 2, 2, 2), *counts, 0, 0.0), want))


@pytest.mark.parametrize(("level", "count"), [("2.4", 3), ("2.5", 2), ("2.6", 2), ("3.3", 3)])
def test_the_mean_counts_a_negative_ignored_label_in_some_releases(level, count):
    with state.changed(level=LEVELS[level]):
        loss = nn.CrossEntropyLoss()(paddle.to_tensor(X), paddle.to_tensor([1, 0, -100]))
    assert float(loss) == pytest.approx(NLL[:2].sum() / count)


@pytest.mark.parametrize(("level", "want"), [("2.5", [0.9595805, 3.939785]), ("3.3", [0.9175805, 3.939785])])
def test_pos_weight(level, want):
    logit, label, weight = map(paddle.to_tensor, ([0.2, -1.0], [0.3, 1.0], [2.0, 3.0]))
    with state.changed(level=LEVELS[level]):
        loss = nn.BCEWithLogitsLoss(reduction="none", pos_weight=weight)(logit, label)
    assert loss.tolist() == pytest.approx(want)


def test_the_gradient_for_soft_labels_is_paddles_even_if_they_do_not_sum_to_one():
    x = paddle.to_tensor([[0.2, -1.0]], stop_gradient=False)
    F.cross_entropy(x, paddle.to_tensor([[0.3, 0.9]]), soft_label=True).backward()
    assert x.grad.tolist()[0] == pytest.approx([0.4685248, -0.6685247])


@pytest.mark.cpu
def test_bad_arguments_are_refused():
    x = paddle.to_tensor(X)
    with pytest.raises(ValueError, match="reduction"):
        nn.MSELoss("average")
    with pytest.raises(ValueError, match="out of bounds"):
        F.cross_entropy(x, paddle.to_tensor([0, 1, 4]))
    with pytest.raises(ValueError, match="soft_label"):
        F.cross_entropy(x, paddle.to_tensor([0.0, 1.0, 2.0]))
    with pytest.raises(ValueError, match="variance"):
        F.gaussian_nll_loss(x, x, x)


def test_sampled_class_centers_include_every_label():
    label = paddle.to_tensor([7, 2, 7, 15])
    places, classes = F.class_center_sample(label, 20, 6)
    assert len(set(classes.tolist())) == 6
    assert classes[places].tolist() == label.tolist()


def test_adaptive_softmax_is_a_distribution():
    layer, x = nn.AdaptiveLogSoftmaxWithLoss(4, 6, [2, 4], div_value=2.0), paddle.to_tensor(X, "float32")
    table = layer.log_prob(x).numpy()
    np.testing.assert_allclose(np.exp(table).sum(1), 1, rtol=1e-5)
    np.testing.assert_allclose(
        layer(x, paddle.to_tensor([0, 3, 5]))[0], table[range(3), [0, 3, 5]], rtol=1e-5
    )


def test_crf_ops_agree_with_enumeration():
    moves, tags = wave(6, 4, phase=3.0), list(itertools.product(range(4), repeat=3))
    scores = [
        X[range(3), t].sum() + moves[0, t[0]] + moves[1, t[2]] + moves[2:][t[:2], t[1:]].sum() for t in tags
    ]
    x, table, length = map(paddle.to_tensor, (X[None], moves, [3]))
    loss = ops.linear_chain_crf(x, table, paddle.to_tensor([tags[9]]), length)[-1]
    assert float(loss) == pytest.approx(special.logsumexp(scores) - scores[9])
    assert ops.crf_decoding(x, table, None, length).tolist() == [list(tags[np.argmax(scores)])]
    plain = [X[range(3), t].sum() + moves[2:][t[:2], t[1:]].sum() for t in tags]
    best, path = paddle.text.ViterbiDecoder(table[2:], False)(x, length)
    assert (float(best), path.tolist()) == (pytest.approx(max(plain)), [list(tags[np.argmax(plain)])])


@pytest.mark.cpu
def test_a_confident_mistake_keeps_a_finite_loss_through_softmax():
    logits = paddle.to_tensor([[120.0, 0]], stop_gradient=False)
    loss = F.cross_entropy(F.softmax(logits), paddle.to_tensor([1]), use_softmax=False)
    loss.backward()
    np.testing.assert_allclose([loss.item(), *logits.grad[0].tolist()], [64, 1, -1], rtol=1e-6)


@pytest.mark.parametrize("gap", [1000, np.inf])
@pytest.mark.parametrize(("dtype", "expected"), [("float32", 87.5993), ("float64", 708.6592)])
def test_ctc_floors_probabilities_as_paddle_does(dtype, expected, gap):
    logits = paddle.to_tensor([[[0, -gap, 1.0]], [[0, -gap, 0.0]]], dtype, stop_gradient=False)
    lengths = paddle.to_tensor([2]), paddle.to_tensor([1])
    loss = F.ctc_loss(logits, paddle.to_tensor([[1]], "int32"), *lengths)
    loss.backward()
    assert loss.item() == pytest.approx(expected, abs=1e-4)
    gradient = [-0.0808, -0.6502, 0.7311, -0.1502, -0.3498, 0.5]
    np.testing.assert_allclose(logits.grad.numpy().ravel(), gradient, atol=1e-4)


@pytest.mark.parametrize(("api", "want"), [("2.5", 6.380784), ("2.6", 2.380784), ("3.3", 6.380784)])
def test_pos_weight_of_a_negative_logit_follows_the_release(level, api, want):
    level(api)
    logit, label, weight = (paddle.to_tensor([x]) for x in (-2.0, 1.0, 3.0))
    assert float(F.binary_cross_entropy_with_logits(logit, label, pos_weight=weight)) == pytest.approx(want)


def test_binary_cross_entropy_takes_labels_outside_0_to_1():
    x = paddle.to_tensor([0.2, 0.7], stop_gradient=False)
    loss = F.binary_cross_entropy(x, paddle.to_tensor([2.0, -1.0]), reduction="none")
    loss.sum().backward()
    assert loss.tolist() + x.grad.tolist() == pytest.approx([2.995732, 2.051271, -11.25, 8.095238])
