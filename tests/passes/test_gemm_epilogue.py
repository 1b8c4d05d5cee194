from collections import Counter

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import kernels, nn
from paddle_compat import static as S
from paddle_compat.distributed.passes import new_pass
from sample_table import wave

pytestmark = pytest.mark.usefixtures("static")
FEED = {"x": wave(2, 3, 5).astype("float32")}


def data():
    x = S.data("x", [None, 3, 5])
    x.stop_gradient = False
    return x


def fused_counts(loss=None, fetches=None):
    """Fuse a copy of the program, and check that what is fetched, by default every variable, is as before."""
    if loss is not None:
        S.append_backward(loss)
    plain = S.default_main_program()
    fused = plain.clone()
    new_pass("fuse_gemm_epilogue").apply([fused], [S.default_startup_program()])
    executor = S.Executor()
    executor.run(S.default_startup_program())
    names = list(plain.global_block().vars)
    for fetch in [fetches] if fetches else [names, *([name] for name in names)]:
        for want, got in zip(executor.run(plain, FEED, fetch), executor.run(fused, FEED, fetch)):
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)
    return Counter(op.type for op in fused.global_block().ops)


def linear(inputs, outputs):
    return nn.Linear(inputs, outputs, bias_attr=nn.initializer.Uniform())


@pytest.mark.parametrize(
    ("name", "make"), [("relu", nn.ReLU), ("gelu", nn.GELU), ("gelu", lambda: nn.GELU(True))]
)
def test_a_grad_op_absorbs_only_the_activation_that_feeds_it(name, make):
    net = nn.Sequential(linear(5, 7), make(), linear(7, 4), linear(4, 3), make())
    counts = fused_counts(net(data()).square().mean())
    assert (counts["fused_gemm_epilogue"], counts["fused_gemm_epilogue_grad"]) == (3, 3)
    assert (counts[name], counts[f"{name}_grad"], counts["matmul_v2"]) == (0, 1, 0)


def test_values_with_other_users_stay():
    before = linear(5, 5)(data())
    after = nn.GELU()(before)
    counts = fused_counts((linear(5, 5)(after) * after * before).mean())
    assert (counts["fused_gemm_epilogue"], counts["gelu"], counts["gelu_grad"]) == (2, 1, 1)


@pytest.mark.parametrize(("weight", "bias"), [([1, 5, 4], [4]), ([5, 4], [3, 4]), ([5, 4], [1])])
def test_other_ranks_are_left_alone(weight, bias):
    weight, bias = (paddle.create_parameter(shape, "float32") for shape in (weight, bias))
    assert not fused_counts((paddle.matmul(data(), weight) + bias).mean())["fused_gemm_epilogue"]


def test_shared_transposed_and_frozen_weights():
    weight, bias = paddle.create_parameter([5, 5], "float32"), paddle.create_parameter([5], "float32")
    frozen = nn.Linear(5, 5, weight_attr=paddle.ParamAttr(trainable=False))
    out = nn.ReLU()(frozen(data()))
    for _ in range(2):
        out = nn.GELU()(paddle.matmul(out, weight, transpose_y=True) + bias)
    assert fused_counts(out.mean())["fused_gemm_epilogue_grad"] == 3


def test_an_operand_that_is_overwritten_in_between():
    x = data() * 1.0
    product = paddle.matmul(x, paddle.create_parameter([5, 4], "float32"))
    paddle.assign(x * 9, x)
    _ = product + paddle.create_parameter([4], "float32")
    assert not fused_counts()["fused_gemm_epilogue"]


def test_second_order_gradients_are_left_alone():
    x = data()
    (slope,) = S.gradients(nn.GELU()(linear(5, 4)(x)), x)
    assert not fused_counts(slope.square().mean(), ["linear_0.w_0@GRAD"])["fused_gemm_epilogue"]


def test_fusing_before_the_backward_pass():
    loss = nn.GELU()(linear(5, 4)(data())).mean()
    fused = S.default_main_program().clone()
    new_pass("fuse_gemm_epilogue").apply([fused], [S.default_startup_program()])
    S.append_backward(fused.global_block().var(loss.name))
    S.append_backward(loss)
    executor = S.Executor()
    executor.run(S.default_startup_program())
    got, want = (executor.run(program, FEED, ["x@GRAD"])[0] for program in (fused, None))
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("make", [nn.ReLU, nn.GELU])
def test_the_triton_kernels_run_a_fused_program(make, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("PADDLE_COMPAT_KERNELS", "triton")
    net = nn.Sequential(linear(5, 7), make(), linear(7, 3))
    loss = net(data()).square().mean()
    before = kernels.launch_counts()
    fused_counts(loss, [loss, "x@GRAD", *(f"{p.name}@GRAD" for p in net.parameters())])
    launched = {name: count - before[name] for name, count in kernels.launch_counts().items()}
    assert launched == {"forward": 2, "backward_dx": 2, "backward_dw": 2}


@pytest.mark.parametrize("make", [nn.ReLU, nn.GELU])
@pytest.mark.cpu
def test_in_float16_on_a_cpu_fusing_changes_no_bit(make):
    net = nn.Sequential(linear(64, 256), make(), linear(256, 64), linear(64, 64), make())
    loss = net(S.data("x", [None, 32, 64])).mean()
    optimizer = S.amp.decorate(paddle.optimizer.SGD(0.0), S.amp.AutoMixedPrecisionLists({"gelu"}))
    fetches = [loss, *(grad for _, grad in optimizer.minimize(loss)[1])]
    fused = S.default_main_program().clone()
    new_pass("fuse_gemm_epilogue").apply([fused], [S.default_startup_program()])
    assert [op.type for op in fused.global_block().ops].count("fused_gemm_epilogue_grad") == 3
    executor, feed = S.Executor(), {"x": np.random.RandomState(0).randn(16, 32, 64).astype("float32")}
    executor.run(S.default_startup_program())
    for got, want in zip(executor.run(fused, feed, fetches), executor.run(None, feed, fetches)):
        np.testing.assert_array_equal(got, want)
