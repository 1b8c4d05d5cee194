"""Names and keywords that Paddle dropped between 1.5 and 2.0."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.fluid.layers.layer_function_generator import generate_layer_fn

ONES = {"x": np.ones((1, 1), "float32")}


def after_a_step(optimizer, **attr):
    """A weight and a bias of 1, whose gradients are 1."""
    paddle.enable_static()
    one = fluid.initializer.Constant(1.0)
    attrs = fluid.ParamAttr("w", one, **attr), fluid.ParamAttr("b", one)
    with fluid.initializer.init_on_cpu():
        optimizer.minimize(
            fluid.layers.mean(fluid.layers.fc(fluid.data("x", [1, 1]), 1, 1, *attrs, is_test=False))
        )
    exe = fluid.Executor()
    exe.run(fluid.default_startup_program())
    return [value.item() for value in exe.run(feed=ONES, fetch_list=["w", "b"])]


def test_a_parameter_brings_its_own_clipping():
    assert after_a_step(fluid.optimizer.SGD(1.0, []), gradient_clip=fluid.clip.GradientClipByValue(0.25)) == [
        0.75,
        0,
    ]


@pytest.mark.parametrize("kind", ["Value", "Norm", "GlobalNorm"])
def test_a_function_chooses_what_is_clipped(kind):
    clip = getattr(fluid.clip, f"GradientClipBy{kind}")(0.25, need_clip=lambda p: p.name == "b")
    assert after_a_step(fluid.optimizer.SGD(1.0, grad_clip=clip)) == pytest.approx([0, 0.75])


def test_decoupled_weight_decay_ignores_the_rate():
    kind = fluid.contrib.extend_with_decoupled_weight_decay(fluid.optimizer.SGD)
    assert after_a_step(kind(0.25, lambda name: name == "w", learning_rate=0.5)) == [0.25, 0.5]


def test_regions_by_their_offsets():
    x, rois = paddle.arange(32.0).reshape([2, 1, 4, 4]), paddle.to_tensor([[0.0, 0, 3, 3]] * 3)
    pooled = fluid.layers.roi_pool(x, rois, rois_lod=paddle.to_tensor([0, 1, 3]))[0]
    assert pooled.flatten().tolist() == [15, 31, 31]


def test_a_layer_function_is_made_from_an_op():
    x = paddle.to_tensor([-2.0, 1.0])
    assert generate_layer_fn("elementwise_sub")(x, y=x * 2, act="relu").tolist() == [2, 0]
    assert generate_layer_fn("leaky_relu")(x, alpha=0.5).tolist() == [-1, 1]


def test_layers_are_found_where_1_6_had_them():
    assert fluid.layers.nn.cross_entropy is fluid.layers.cross_entropy
    assert fluid.layers.ops.uniform_random is fluid.layers.uniform_random


def test_complex_arithmetic_of_1_8(level):
    level("1.8")
    a, b = np.array([[1 + 1j, 2], [3j, 4]]), np.array([2.0, 4.0])
    x, y = map(fluid.dygraph.to_variable, (a, b))
    np.testing.assert_allclose(paddle.complex.elementwise_div(x, y, axis=0).numpy(), a / b[:, None])
    np.testing.assert_allclose(paddle.complex.matmul(x, x, True, alpha=2).numpy(), 2 * a.T @ a)
    np.testing.assert_allclose(paddle.complex.kron(y, x).numpy(), np.kron(b, a))
    assert paddle.complex.trace(x).tolist() == [5 + 1j] and paddle.complex.sum(x, 0).tolist() == [1 + 4j, 6]


def test_color_jitter_of_1_8_blends_with_gray():
    from paddle_compat.incubate.hapi.vision.transforms import ColorJitter

    blue, kept = np.float32([[[100, 0, 0]]]), np.random.RandomState(0).uniform(0.5, 1.5)
    np.random.seed(0)
    want = (blue * kept + 11.4 * (1 - kept)).clip(0)
    np.testing.assert_allclose(ColorJitter(saturation=0.5)(blue), want, rtol=1e-5)


def test_names_go_on_after_switching_back():
    assert fluid.unique_name.generate("n") == "n_0"
    generator, checker = fluid.unique_name.switch()
    assert fluid.unique_name.generate("n") == "n_0"
    fluid.unique_name.switch(generator, checker)
    assert fluid.unique_name.generate("n") == "n_1"
