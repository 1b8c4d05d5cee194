import numpy as np
import pytest
import scipy.linalg
from scipy.spatial import distance

import paddle_compat as paddle
from paddle_compat import linalg
from sample_table import Sample, check, each, wave

NP = np.linalg
SQUARE = wave(3, 3) + np.diag([2.0, 3.0, 4.0])
TALL = wave(4, 3) + np.eye(4, 3) * [1.0, 2.0, 3.0]
POSITIVE = SQUARE @ SQUARE.T
LOWER = NP.cholesky(POSITIVE)
REFLECTORS, TAU = (np.ascontiguousarray(part) for part in scipy.linalg.qr(TALL, mode="raw")[0])


def symmetric(function):
    def of_gram_matrix(x):
        return function(x @ x.t())

    of_gram_matrix.__name__ = function.__name__
    return of_gram_matrix


def svd_rebuilt(x):
    u, s, vh = linalg.svd(x)
    return s, (u * s) @ vh


def eigh_rebuilt(x):
    values, vectors = linalg.eigh(x @ x.t())
    return values, (vectors * values) @ vectors.t()


def eig_rebuilt(x):
    values, vectors = linalg.eig(x)
    return ((vectors * values) @ linalg.inv(vectors)).real(), linalg.eigvals(x).real().sum()


def lu_unpacked(x):
    return linalg.lu_unpack(*linalg.lu(x))


def lu_solved(x, y, trans):
    return linalg.lu_solve(y, *linalg.lu(x), trans)


SAMPLES = [
    Sample(linalg.norm, (wave(2, 3, 2),), NP.norm),
    Sample(linalg.norm, (wave(2, 3), 3, 1, True), NP.norm),
    Sample(linalg.norm, (wave(2, 3), -np.inf, 0), NP.norm),
    Sample(linalg.norm, (wave(2, 3, 2), "fro", (0, 2)), NP.norm),
    Sample(linalg.norm, (wave(2, 3), 1, (0, 1)), lambda x, *_: np.abs(x).sum()),
    Sample(linalg.vector_norm, (wave(2, 3), 0), np.float64(6), grad=False),
    Sample(linalg.matrix_norm, (TALL, "nuc"), NP.norm),
    Sample(linalg.matrix_norm, (TALL, -1), NP.norm),
    Sample(
        paddle.renorm,
        (np.array([[3.0, 4.0], [0.0, 0.0], [0.3, 0.4]]), 2, 0, 1),
        np.array([[0.6, 0.8], [0, 0], [0.3, 0.4]]),
    ),
    Sample(paddle.dist, (wave(2, 3), wave(3, phase=2), 3), lambda x, y, p: NP.norm((x - y).ravel(), p)),
    Sample(paddle.cdist, (wave(2, 3), wave(4, 3, phase=2)), distance.cdist),
    Sample(paddle.pdist, (wave(4, 3),), distance.pdist),
    Sample(linalg.cov, (TALL, False), lambda x, _: np.cov(x.T)),
    Sample(
        linalg.cov,
        (TALL, True, True, np.array([1, 2, 3]), wave(3, low=1, high=2)),
        lambda x, _, __, f, a: np.cov(x, fweights=f, aweights=a),
    ),
    Sample(linalg.corrcoef, (TALL,), np.corrcoef),
    Sample(symmetric(linalg.cholesky), (SQUARE,), LOWER),
    Sample(symmetric(linalg.eigvalsh), (SQUARE,), NP.eigvalsh(POSITIVE)),
    Sample(eigh_rebuilt, (SQUARE,), (NP.eigvalsh(POSITIVE), POSITIVE)),
    Sample(eig_rebuilt, (SQUARE,), (SQUARE, SQUARE.trace())),
    Sample(linalg.qr, (TALL,), NP.qr),
    Sample(linalg.qr, (TALL, "r"), NP.qr),
    Sample(linalg.householder_product, (REFLECTORS, TAU), NP.qr(TALL)[0]),
    Sample(linalg.ormqr, (REFLECTORS, TAU, wave(4, 2), True, True), NP.qr(TALL)[0].T @ wave(4, 2)),
    Sample(svd_rebuilt, (TALL,), (scipy.linalg.svdvals(TALL), TALL)),
    Sample(linalg.svdvals, (TALL,), scipy.linalg.svdvals),
    Sample(lu_unpacked, (SQUARE[::-1].copy(),), scipy.linalg.lu),
    Sample(lu_solved, (SQUARE, wave(3, 2), "T"), lambda x, y, _: NP.solve(x.T, y)),
    Sample(linalg.det, (SQUARE,), NP.det),
    Sample(linalg.slogdet, (-SQUARE,), lambda x: np.stack(NP.slogdet(x))),
    Sample(linalg.matrix_rank, (np.ones((3, 3)),), np.int32(1)),
    Sample(linalg.matrix_rank, (np.diag([3.0, 2.0, 1.0]), np.array([0.5, 2.5])), np.int32([3, 1])),
    Sample(linalg.matrix_rank, (np.diag([3.0, 2.0, 1.0]),), np.int32(2), {"rtol": 0.5}),
    Sample(linalg.cond, (TALL,), NP.cond),
    Sample(linalg.cond, (SQUARE, "fro"), NP.cond),
    Sample(linalg.inv, (SQUARE,), NP.inv),
    Sample(linalg.pinv, (TALL,), NP.pinv),
    Sample(linalg.cholesky_inverse, (LOWER,), NP.inv(POSITIVE), grad=False),
    Sample(linalg.matrix_power, (SQUARE, -2), NP.matrix_power),
    Sample(linalg.matrix_power, (SQUARE, 0), NP.matrix_power),
    Sample(linalg.matrix_exp, (wave(3, 3),), scipy.linalg.expm),
    Sample(linalg.solve, (SQUARE, wave(3)), NP.solve),
    Sample(linalg.solve, (SQUARE, wave(2, 3), False), lambda x, y, _: y @ NP.inv(x)),
    Sample(
        linalg.triangular_solve, (SQUARE, wave(3, 2), True, True), lambda x, y, *_: NP.solve(np.triu(x).T, y)
    ),
    Sample(linalg.cholesky_solve, (wave(3, 2), LOWER), NP.solve(POSITIVE, wave(3, 2))),
    Sample(
        linalg.lstsq,
        (TALL, wave(4, 2, phase=3), None, "gelsd"),
        lambda x, y, *_: [np.int32(p) if np.ndim(p) == 0 else p for p in NP.lstsq(x, y, None)],
        grad=False,
    ),
]


@each(SAMPLES)
def test_function(sample):
    check(sample)


def test_low_rank_factors_are_exact_at_full_rank():
    u, s, v = linalg.svd_lowrank(paddle.to_tensor(TALL), q=3)
    np.testing.assert_allclose(((u * s) @ v.t()).numpy(), TALL, atol=1e-10)
    s = linalg.pca_lowrank(paddle.to_tensor(TALL))[1]
    np.testing.assert_allclose(s.numpy(), scipy.linalg.svdvals(TALL - TALL.mean(0)), atol=1e-10)


def test_each_tie_in_the_infinity_norm_gets_the_whole_gradient():
    x = paddle.to_tensor([1.0, -1.0, 0.5], stop_gradient=False)
    linalg.norm(x, np.inf).backward()
    assert x.grad.tolist() == [1, -1, 0]


@pytest.mark.cpu
def test_what_3_3_changed(level):
    def facts():
        x = paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]])
        residuals = linalg.lstsq(paddle.to_tensor(TALL), paddle.to_tensor(wave(4, 1)))[1]
        infos = linalg.lu(x, get_infos=True)[2]
        return float(linalg.norm(x, 1, [0, 1])), linalg.matrix_rank(x).dtype, residuals.shape, infos.shape

    assert facts() == (10, paddle.int32, [1], [1])
    level("3.3")
    assert facts() == (6, paddle.int64, [0], [])


@pytest.mark.parametrize(
    "call",
    [
        linalg.inv,
        linalg.cholesky,
        lambda x: linalg.norm(x, "max"),
        lambda x: linalg.cond(x, 3),
        lambda x: linalg.qr(x, "full"),
        lambda x: linalg.det(x[:1]),
        lambda x: linalg.lstsq(x, x, driver="none"),
        lambda x: linalg.cov(x, fweights=paddle.to_tensor([0.5, 1.0])),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(ValueError):
        call(paddle.zeros([2, 2]))


@pytest.mark.parametrize(
    "function",
    [linalg.cholesky, linalg.inv, lambda x: linalg.solve(x, x), lambda x: linalg.matrix_power(x, -1)],
)
def test_a_singular_matrix_in_a_program_is_a_value_error_at_the_users_line(static, function):
    out = function(paddle.static.data("x", [2, 2]))
    with pytest.raises(ValueError, match=r"(?s)The op was built at.*test_linalg\.py"):
        paddle.static.Executor().run(feed={"x": np.float32([[1, 2], [2, 4]])}, fetch_list=[out])
