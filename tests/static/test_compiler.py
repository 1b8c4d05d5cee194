from collections import Counter

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat import static as S
from paddle_compat.testing import simple_nets
from paddle_compat.testing.fake_reader import fake_imdb_reader
from paddle_compat.testing.parallel_executor_test_base import DeviceType
from paddle_compat.testing.parallel_executor_test_base import TestParallelExecutorBase as Base

pytestmark = pytest.mark.usefixtures("static")


@pytest.fixture(autouse=True)
def four_replicas(monkeypatch):
    monkeypatch.setenv("CPU_NUM", "4")


def ramp(rows):
    return {"x": np.arange(2 * rows, dtype="float32").reshape(rows, 2) / 10}


def test_replicas_split_the_batch_as_paddle_1_8_does():
    ones = fluid.ParamAttr("w", fluid.initializer.Constant(1.0))
    y = fluid.layers.fc(fluid.layers.data("x", [2]), 1, param_attr=ones, bias_attr=False)
    loss = fluid.layers.mean(y * y)
    test = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.SGD(0.01).minimize(loss)
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    train = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel(loss.name)
    losses, weights, grads = executor.run(train, ramp(10), [loss, "w", "w@GRAD"])
    np.testing.assert_allclose(losses, [0.3566667, 2.9966667, 8.516667, 13.69], rtol=1e-6)
    np.testing.assert_allclose(weights.ravel(), [0.9383, 0.9339] * 4, rtol=1e-6)
    np.testing.assert_allclose(grads.ravel(), [6.17, 6.61] * 4, rtol=1e-6)
    with pytest.raises(ValueError, match="3 parts.*4 replicas"):
        executor.run(train, ramp(5), [loss])
    evaluate = fluid.CompiledProgram(test).with_data_parallel(share_vars_from=train)
    assert len(executor.run(evaluate, ramp(5), [loss], return_merged=False)[0]) == 3


def text_batch():
    np.random.seed(0)
    return fluid.DataFeeder(["words", "label"], fluid.CPUPlace()).feed(fake_imdb_reader(50, 8, 1, 5)())


def sparse_bag_of_words(use_feed):
    return simple_nets.bow_net(use_feed, 50, is_sparse=True, emb_dim=4, hid_dim=4, hid_dim2=4)


def test_dense_gradients_share_a_bucket_and_an_update():
    loss = sparse_bag_of_words(False)
    paddle.optimizer.Adam().minimize(loss)
    strategy = S.BuildStrategy()
    strategy.fuse_all_optimizer_ops = True
    compiled = S.CompiledProgram(S.default_main_program()).with_data_parallel(loss.name, strategy)
    ops = compiled._build(paddle.CPUPlace()).program.global_block().ops
    assert [len(op.input("X")) for op in ops if op.type == "pack_bucket"] == [6]
    assert sorted(op.input("X")[0] for op in ops if op.type == "c_allreduce_sum") == [
        "bucket_0",
        "embedding_0.w_0@GRAD",
    ]
    counts = Counter(op.type for op in ops)
    assert (counts["merged_adam"], counts["adam"]) == (1, 1)


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: fluid.optimizer.SGD(0.1, regularization=fluid.regularizer.L2Decay(1e-3)),
        lambda: paddle.optimizer.Momentum(0.1, use_nesterov=True, weight_decay=0.01),
        lambda: paddle.optimizer.AdamW(0.01),
    ],
)
def test_fusions_keep_the_losses(optimizer):
    def train(**options):
        return Base.check_network_convergence(
            sparse_bag_of_words,
            DeviceType.CPU,
            get_data_from_feeder=text_batch,
            optimizer=optimizer,
            **options,
        )

    first, last, _ = train()
    assert first.shape == (4,)
    assert last.mean() < first.mean()
    np.testing.assert_allclose(
        train(fuse_all_reduce_ops=True, fuse_all_optimizer_ops=True)[1], last, atol=1e-6
    )
    np.testing.assert_allclose(train(use_parallel_executor=False)[1], last.mean(), atol=1e-6)


def test_each_replica_normalizes_its_own_part():
    x = fluid.layers.data("x", [2])
    out = fluid.layers.batch_norm(x, moving_mean_name="mean")
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    (got,) = executor.run(
        fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel(), ramp(8), [out]
    )
    np.testing.assert_allclose(got[:, 0], [-1, 1] * 4, atol=1e-3)
    np.testing.assert_allclose(
        np.array(S.global_scope().find_var("mean").get_tensor()), [0.01, 0.02], rtol=1e-5
    )


def test_a_misspelt_option():
    with pytest.raises(AttributeError, match="'fuse_all_reduce_op'. Nearest: fuse_all_reduce_ops"):
        S.BuildStrategy().fuse_all_reduce_op = True
