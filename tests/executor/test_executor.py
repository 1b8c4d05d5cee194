import gc
import linecache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat import static as S

pytestmark = pytest.mark.usefixtures("static")
ONES = np.ones((2, 3), "float32")


@pytest.fixture
def loss(static):
    return S.nn.fc(S.data("image", [None, 3]), 2).mean()


def started():
    executor = S.Executor()
    executor.run(S.default_startup_program())
    return executor


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"imgae": ONES}, "'imgae'.*not fed: image"),
        ({}, "'image' is not fed"),
        ({"image": ONES.T}, r"'image' is declared with shape \(-1, 3\), but is fed \(3, 2\)"),
        ({"image": ONES.astype("float64")}, "'image' is declared as float32, but is fed float64"),
    ],
)
def test_a_wrong_feed_names_the_variable_and_the_line(loss, feed, message):
    with pytest.raises(ValueError, match=message) as raised:
        started().run(feed=feed, fetch_list=[loss])
    assert "started().run(feed=feed" in str(raised.value)


def test_a_spare_feed_only_warns(loss):
    with pytest.warns(UserWarning, match="'label'"):
        assert len(started().run(feed={"image": ONES, "label": ONES}, fetch_list=[loss])) == 1


def test_running_before_the_startup_program(loss):
    with pytest.raises(
        RuntimeError, match=r"'fc_0.w_0' has no value.*startup program[\s\S]*test_executor.py"
    ):
        S.Executor().run(feed={"image": ONES})


def test_an_unknown_fetch_suggests_names(loss):
    with pytest.raises(ValueError, match="no variable 'fc_0.w0'. Nearest: fc_0.w_0"):
        started().run(feed={"image": ONES}, fetch_list=["fc_0.w0"])


def test_a_failing_op_shows_the_line_that_built_it():
    total = S.data("a", [None]) + S.data("b", [None])
    with pytest.raises(ValueError, match=r'elementwise_add\(a, b\)[\s\S]*total = S.data\("a"'):
        S.Executor().run(feed={"a": ONES[0], "b": ONES[:, 0]}, fetch_list=[total])


@given(st.text(min_size=1))
def test_any_name_stays_text(name):
    with S.program_guard(S.Program()):
        doubled = S.data(name, [2, 3]) * 2
        np.testing.assert_array_equal(S.Executor().run(feed={name: ONES}, fetch_list=[doubled])[0], 2 * ONES)


def test_feeds_and_fetches_share_no_memory_with_the_scope():
    kept = S.create_global_var([2, 3], 0, "float32", persistable=True)
    paddle.assign(S.data("x", [2, 3]).reshape([2, 3]), kept)
    fed = ONES.copy()
    (got,) = started().run(feed={"x": fed}, fetch_list=[kept])
    fed[:], got[:] = 5, 7
    np.testing.assert_array_equal(np.array(S.global_scope().find_var(kept.name).get_tensor()), ONES)


def test_an_edit_reaches_the_next_run():
    y = paddle.scale(S.data("x", [2, 3]), 2.0)
    executor = S.Executor()
    assert executor.run(feed={"x": ONES}, fetch_list=[y])[0][0, 0] == 2
    y.op._set_attr("scale", 3.0)
    assert executor.run(feed={"x": ONES}, fetch_list=[y])[0][0, 0] == 3


def test_a_test_clone_neither_trains_nor_drops():
    x = S.data("x", [None, 3])
    dropped = paddle.nn.functional.dropout(x, 0.5)
    paddle.optimizer.SGD(1.0).minimize(S.nn.fc(dropped, 1).mean())
    test = S.default_main_program().clone(for_test=True)
    assert [op.type for op in test.global_block().ops] == ["dropout", "mul", "elementwise_add", "reduce_mean"]
    np.testing.assert_array_equal(started().run(test, {"x": ONES}, [dropped])[0], ONES)


def test_shapes_with_unknown_sizes():
    x = S.data("x", [-1, 6])
    assert (x + paddle.ones([8, 6])).shape == (8, 6)
    assert x[:5].shape == (-1, 6)
    assert paddle.cumsum(x, axis=1).shape == (-1, 6)
    assert paddle.nonzero(x).shape == (-1, 2)


def test_a_variable_has_no_truth_value(level):
    with pytest.warns(UserWarning):  # Before 3.0, every variable is true.
        assert S.data("y", [1]) > 0
    level("3.3")
    with pytest.raises(TypeError, match="cond"):
        bool(S.data("x", [1]) > 0)


def test_printing(loss):
    text = str(S.default_main_program())
    assert "persist trainable param fc_0.w_0 : LOD_TENSOR.shape(3, 2).dtype(float32)" in text
    assert "= mul(inputs={X=['image'], Y=['fc_0.w_0']}" in text


def test_data_feeder_casts_reshapes_and_builds_lod():
    image = fluid.layers.data("image", [2, 2])
    words = fluid.layers.data("words", [1], dtype="int64", lod_level=2)
    feed = fluid.DataFeeder([image, "words"], fluid.CPUPlace()).feed(
        [([1, 2, 3, 4], [[1, 2], [3]]), ([5, 6, 7, 8], [[4]])]
    )
    assert (feed["image"].shape(), np.array(feed["image"]).dtype) == ([2, 2, 2], np.float32)
    assert (feed["words"].shape(), feed["words"].lod()) == ([4, 1], [[0, 2, 3], [0, 2, 3, 4]])
    with pytest.raises(ValueError, match="'image' don't fit"):
        fluid.DataFeeder([image, words], fluid.CPUPlace()).feed([([1, 2, 3], [[1]])])


@pytest.mark.parametrize(
    ("pool", "want"),
    [
        ("sum", [4, 9, 2]),
        ("average", [2, 9, 2]),
        ("max", [3, 9, 2]),
        ("first", [3, 9, 2]),
        ("last", [1, 9, 2]),
    ],
)
def test_lod_travels_through_ops(pool, want):
    x = fluid.layers.data("x", [1], lod_level=1)
    pooled = fluid.layers.sequence_pool(paddle.abs(x), pool, pad_value=9.0)
    feed = fluid.create_lod_tensor(np.array([[-3], [1], [2]], "float32"), [[2, 0, 1]], fluid.CPUPlace())
    assert S.Executor().run(feed={"x": feed}, fetch_list=[pooled])[0].ravel().tolist() == want


@pytest.mark.parametrize("wrap", [lambda program: program, S.CompiledProgram])
def test_fetching_an_update_runs_that_update_alone(wrap):
    weights = [
        S.create_parameter([1], "float32", default_initializer=paddle.nn.initializer.Constant(1))
        for _ in "ab"
    ]
    updates = [paddle.optimizer.SGD(0.25).minimize(w.sum(), parameters=[w]) for w in weights]
    started().run(wrap(S.default_main_program()), fetch_list=[updates[1]])
    assert [np.array(w.get_value()).item() for w in weights] == [1, 0.75]


@pytest.mark.parametrize("wrap", [lambda program: program, S.CompiledProgram])
def test_a_pruned_run_starts_from_a_fed_intermediate(wrap):
    middle = S.data("x", [2, 3]) * 5
    end = middle + 1
    (got,) = started().run(wrap(S.default_main_program()), {middle.name: ONES}, [end], use_prune=True)
    assert (got == 2).all()


def test_a_program_that_is_dropped_leaves_no_source_behind():
    def run_one():
        with S.program_guard(program := S.Program()):
            y = S.data("x", [1]) * 2
        S.Executor().run(program, {"x": np.ones(1, "float32")}, [y])
        del program, y
        gc.collect()
        return len(linecache.cache)

    assert run_one() >= run_one()
