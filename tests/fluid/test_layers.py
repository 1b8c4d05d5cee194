import numpy as np
import pytest
from scipy.special import expit, logsumexp

import paddle_compat as paddle
from paddle_compat import fluid, ops
from paddle_compat.fluid import layers
from sample_table import Sample, check, each, wave

X, Y, P = wave(3, 4), wave(3, 4, phase=2), wave(3, 4, low=0.1, high=0.9)
CUBE, IMAGE, COLUMN = wave(2, 3, 4), wave(2, 2, 4, 4), wave(3, 1)
LABEL, INDEX, BITS = np.array([[1], [0], [3]]), np.array([2, 0, 2]), np.array([[1.0], [0], [1]])
TILES = IMAGE.reshape(2, 2, 2, 2, 2, 2)
ANGLES = np.arange(3)[:, None] / [1, 10000]


def exact(function, args, want, **kwargs):
    return Sample(function, args, want, kwargs, grad=False)


SAMPLES = [
    Sample(layers.elementwise_add, (CUBE, wave(3), 1, "relu"), np.maximum(CUBE + COLUMN, 0)),
    Sample(layers.elementwise_div, (X, P), np.divide),
    exact(layers.elementwise_floordiv, (np.array([-7, 7]), np.array([2, 2])), np.array([-3, 3])),
    Sample(layers.addcmul, (X, Y, P, 0.5), X + 0.5 * Y * P),
    Sample(layers.sums, ([X, Y],), X + Y),
    exact(layers.less_than, (X, Y), np.less),
    exact(layers.greater_equal, (X, Y), np.greater_equal),
    Sample(layers.reduce_sum, (X,), [np.array([X.sum()])]),
    Sample(layers.reduce_max, (CUBE, [0, 2], True), CUBE.max((0, 2), keepdims=True)),
    Sample(layers.logsumexp, (X, 1), logsumexp(X, 1)),
    Sample(layers.cumsum, (X,), X.cumsum(-1)),
    exact(layers.argmax, (X,), X.argmax(0)),
    Sample(layers.argsort, (X,), (np.sort(X), np.argsort(X))),
    exact(layers.topk, (X, 1), (X.max(1, keepdims=True), X.argmax(1)[:, None])),
    exact(layers.where, (X > 0,), np.argwhere),
    exact(layers.unique, (INDEX,), (np.array([2, 0]), np.array([0, 1, 0], "int32"))),
    exact(layers.isfinite, (np.array([1, np.inf]),), np.array([False])),
    Sample(layers.leaky_relu, (X,), np.maximum(X, 0.02 * X)),
    Sample(layers.hard_sigmoid, (4 * X,), np.clip(0.8 * X + 0.5, 0, 1)),
    Sample(layers.swish, (X, 2.0), X * expit(X)),
    Sample(layers.softshrink, (X,), X - np.clip(X, -0.5, 0.5)),
    Sample(layers.scale, (X, 2, 1, False, "tanh"), np.tanh(2 * (X + 1))),
    Sample(layers.clip_by_norm, (X, 1.0), X / np.linalg.norm(X), grad=False),
    Sample(layers.matmul, (X, Y, False, True, 0.5), 0.5 * X @ Y.T),
    Sample(layers.mul, (CUBE, wave(12, 2)), CUBE.reshape(2, 12) @ wave(12, 2)),
    Sample(layers.addmm, (COLUMN, X, Y.T, 2.0, 3.0), 3 * COLUMN + 2 * X @ Y.T),
    Sample(layers.flatten, (CUBE, 2), CUBE.reshape(6, 4)),
    Sample(layers.split, (X, 2), tuple(np.split(X, 2, -1))),
    Sample(layers.expand, (X, [2, 1]), np.tile),
    Sample(layers.crop, (X, [2, 2], [1, 1]), X[1:3, 1:3]),
    Sample(layers.gather, (X, INDEX), X[INDEX]),
    Sample(layers.pad, (X, [1, 0, 0, 2], 3.0), np.pad(X, [(1, 0), (0, 2)], constant_values=3)),
    Sample(
        layers.pad2d, (IMAGE, [1, 0, 2, 1], "edge"), np.pad(IMAGE, [(0, 0), (0, 0), (1, 0), (2, 1)], "edge")
    ),
    exact(layers.one_hot, (LABEL, 4), np.eye(4, dtype="float32")[LABEL[:, 0]]),
    exact(fluid.one_hot, (LABEL, 4), np.eye(4, dtype="float32")[LABEL]),
    exact(layers.eye, (2, 3, [2]), np.tile(np.eye(2, 3, dtype="float32"), (2, 1, 1))),
    exact(layers.full_like, (INDEX, 2), np.full(3, 2, "float32")),
    exact(layers.fill_constant_batch_size_like, (X, [-1, 2], "int64", 3), np.full((3, 2), 3)),
    Sample(layers.pool2d, (IMAGE, 2, "avg", 2), TILES.mean((3, 5))),
    Sample(layers.adaptive_pool2d, (IMAGE, 2), TILES.max((3, 5))),
    Sample(layers.l2_normalize, (X, 1), X / np.linalg.norm(X, axis=1, keepdims=True)),
    Sample(layers.dropout, (X, 0.25, True), 0.75 * X),
    Sample(layers.resize_bilinear, (IMAGE, [2, 2]), IMAGE[:, :, ::3, ::3]),
    Sample(layers.resize_nearest, (IMAGE, None, 0.5), IMAGE[:, :, ::2, ::2], {"align_corners": False}),
    Sample(layers.cross_entropy, (P, LABEL), -np.log(np.take_along_axis(P, LABEL, 1))),
    Sample(layers.mse_loss, (X, Y), np.array([np.mean((X - Y) ** 2)])),
    Sample(layers.smooth_l1, (P, P / 2), (P**2 / 8).sum(1, keepdims=True)),
    exact(layers.margin_rank_loss, (BITS, COLUMN, -COLUMN), np.maximum(0.1 - 2 * BITS * COLUMN, 0)),
    Sample(layers.im2sequence, (IMAGE, 2, 2), TILES.transpose(0, 2, 4, 1, 3, 5).reshape(8, 8), static=False),
    Sample(layers.fsp_matrix, (IMAGE, IMAGE**2), np.einsum("nahw,nbhw->nab", IMAGE, IMAGE**2) / 16),
    Sample(
        layers.add_position_encoding,
        (CUBE, 0.5, 2),
        CUBE / 2 + 2 * np.hstack([np.sin(ANGLES), np.cos(ANGLES)]),
    ),
    Sample(ops.conv_shift, (X, Y[:, :3].copy()), sum(np.roll(X, 1 - j, 1) * Y[:, j, None] for j in range(3))),
    exact(layers.similarity_focus, (np.array([[[[8.0, 7], [6, 1]]]]), 1, [0]), np.eye(2)[None, None]),
    exact(layers.continuous_value_model, (P, P[:, :2].copy(), False), P[:, 2:]),
    # Printed by Paddle 2.4.
    exact(
        layers.hash,
        (np.arange(22, dtype="int32").reshape(2, 11), 1000, 2),
        np.array([968, 88, 175, 441], "int32").reshape(2, 2, 1),
    ),
    exact(layers.hash, (LABEL, 1000), np.array([269, 579, 465]).reshape(3, 1, 1)),
]


@each(SAMPLES)
def test_layer(sample):
    check(sample)


def run(feed, *fetch):
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    return executor.run(feed=feed, fetch_list=list(fetch))


def constant(value):
    return fluid.ParamAttr(initializer=fluid.initializer.Constant(value))


def test_a_loop_counts_through_cond_and_increment(static):
    i, limit = layers.zeros([1], "int64"), layers.fill_constant([1], "int64", 4)
    going = layers.less_than(i, limit)
    with layers.While(going).block():
        layers.less_than(layers.increment(i), limit, cond=going)
    assert run({}, i)[0].tolist() == [4]


def test_layers_make_their_own_weights(static):
    x = fluid.data("x", [None, 4], "float64")
    bent = layers.prelu(x, "element")
    product = layers.bilinear_tensor_product(x, x, 2, param_attr=constant(0.5), bias_attr=constant(1))
    label = layers.assign(LABEL)
    distance = layers.center_loss(x, label, 4, 0.1, constant(0.25))
    tree = layers.hsigmoid(x, label, 4, constant(0))
    got = run({"x": X}, bent, product, distance, tree)
    np.testing.assert_allclose(got[0], np.maximum(X, X / 4))
    np.testing.assert_allclose(got[1], np.tile(X.sum(1, keepdims=True) ** 2 / 2 + 1, 2))
    np.testing.assert_allclose(got[2], ((X - 0.25) ** 2).sum(1, keepdims=True) / 2)
    np.testing.assert_allclose(got[3], np.full((3, 1), 2 * np.log(2)))


def test_nce_averages_over_the_label_and_the_noise(static):
    cost = layers.nce(fluid.data("x", [3, 4], "float64"), layers.assign(LABEL), 4, None, constant(0), None, 2)
    np.testing.assert_allclose(run({"x": X}, cost)[0], np.full((3, 1), np.log(2)))


def test_dropout_follows_the_last_train_or_eval():
    x = paddle.ones([200])
    with fluid.dygraph.guard():
        assert set(layers.dropout(x, 0.5).tolist()) == {0, 1}
        paddle.nn.Layer().eval()
        assert set(layers.dropout(x, 0.5).tolist()) == {0.5}


def test_random_crop_cuts_each_sample_anew_on_each_run(static):
    out = layers.random_crop(layers.assign(np.tile(np.arange(9, dtype="float32"), (40, 1))), [3], seed=1)
    (first,) = run({}, out)
    (second,) = fluid.Executor().run(fetch_list=[out])
    assert (np.diff(first) == 1).all() and len(set(first[:, 0])) > 3 and (first != second).any()


def test_shuffle_batch_says_where_each_row_went():
    out, places, _ = ops.shuffle_batch(paddle.to_tensor(X), startup_seed=3)
    np.testing.assert_array_equal(out.numpy()[places.numpy()], X)


@pytest.mark.parametrize(("wanted", "rows", "weights"), [(2, X[[0, 2]], [1, 1]), (7, np.zeros((1, 4)), [0])])
def test_filter_by_instag(wanted, rows, weights):
    out, weight = layers.filter_by_instag(*map(paddle.to_tensor, (X, INDEX[:, None], [wanted])), False)
    np.testing.assert_array_equal(out, rows)
    assert weight.numpy().ravel().tolist() == weights


def test_stack_takes_a_bare_tensor_only_at_1_8(static, level):
    x = fluid.data("x", [3])
    with pytest.raises(TypeError):
        layers.stack(x)
    level("1.8")
    assert tuple(layers.stack(x).shape) == (1, 3)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: layers.pool2d(x), "pool_size"),
        (lambda x: layers.pool2d(x, 2, pool_padding="VALID", ceil_mode=True), "ceil_mode"),
        (lambda x: layers.image_resize(x), "out_shape"),
        (lambda x: layers.resize_trilinear(x, scale=2), "5 dimensions"),
        (lambda x: layers.prelu(x, "row"), "mode"),
        (lambda x: layers.flatten(x, 5), "axis"),
    ],
)
def test_bad_arguments_are_named(static, call, error):
    with pytest.raises(ValueError, match=error):
        call(fluid.data("x", [1, 2, 4, 4]))


def test_a_generator_repeats_from_a_saved_state():
    stream = fluid.generator.Generator().manual_seed(5)
    saved, first = stream.get_state(), stream.random()
    assert stream.random() != first
    stream.set_state(saved)
    assert stream.random() == first


def test_contrib_shuffles_and_joins_columns():
    x = paddle.to_tensor(X)
    assert sorted(fluid.contrib.layers.shuffle_batch(x, 1).tolist()) == sorted(X.tolist())
    np.testing.assert_allclose(fluid.contrib.layers.partial_sum([x, x], 1, 2), 2 * X[:, 1:3])
    np.testing.assert_allclose(fluid.contrib.layers.partial_concat([x, x], 3), X[:, [3, 3]])


def test_get_places_lists_devices():
    assert layers.device.get_places(2, "CPU") == [fluid.CPUPlace()] * 2


def test_matmul_of_a_transposed_vector_has_its_static_shape(static):
    out = layers.matmul(fluid.data("x", [-1]), fluid.data("y", [4]), True, True)
    assert tuple(out.shape) == (-1, 4)


def test_reshape_in_place_changes_the_variable_for_later_readers(static):
    x = fluid.data("x", [2, 6])
    x.stop_gradient = False
    hidden = x * 2
    early = layers.reduce_sum(hidden, dim=0)
    assert layers.reshape(hidden, [3, 4], inplace=True) is hidden and tuple(hidden.shape) == (3, 4)
    late = layers.reduce_sum(hidden, dim=0)
    fetches = [early, late, *fluid.gradients(layers.reduce_sum(late * late), x)]
    assert layers.reshape(x, [12], inplace=True) is x
    early, late, grad = fluid.Executor().run(
        feed={"x": np.arange(12, dtype="f").reshape(2, 6)}, fetch_list=fetches
    )
    assert early.tolist() == [12, 16, 20, 24, 28, 32] and late.tolist() == [24, 30, 36, 42]
    assert grad.tolist() == [[96, 120, 144, 168, 96, 120], [144, 168, 96, 120, 144, 168]]


def test_a_plateau_keeps_its_best_loss_as_a_tensor():
    schedule = fluid.dygraph.ReduceLROnPlateau(1.0, decay_rate=0.5, patience=0)
    for loss in (3.0, 2.0, 4.0):
        schedule.step(paddle.to_tensor([loss]))
    assert schedule.best_loss.tolist() == [2] and schedule.state_dict()["best_loss"] == 2
    assert schedule().item() == 0.5


def test_a_lod_tensor_goes_through_dlpack():
    capsule = paddle.to_tensor(X).value().get_tensor()._to_dlpack()
    np.testing.assert_array_equal(fluid.core.from_dlpack(capsule), X)
