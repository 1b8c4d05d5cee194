"""Saving a model whose results are derivatives."""

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import inference, static
from paddle_compat._formats.derivatives import FORWARD_POSITION
from paddle_compat._formats.schema import program_message

X = np.array([[0.3, -0.7], [1.1, 0.4]], "float32")
SPEC = [static.InputSpec([None, 2], name="x")]


def derivative(function, order=1):
    def forward(x):
        x.stop_gradient = False
        y = function(x)
        for _ in range(order):
            (y,) = paddle.grad([y], [x], create_graph=True)
        return y

    return forward


def written(prefix):
    return program_message().FromString(prefix.with_suffix(".pdmodel").read_bytes())


@pytest.mark.parametrize(
    ("type", "function", "wanted"),
    [
        ("scale", lambda x: paddle.sin(2 * x + 1), 2 * np.cos(2 * X + 1)),
        ("cast", lambda x: paddle.sin(x.astype("float64")), np.cos(X)),
        ("assign", lambda x: paddle.sin(paddle.assign(x)), np.cos(X)),
        ("sum", lambda x: paddle.add_n([x * x, x, x]), 2 * X + 2),
        ("flip", lambda x: paddle.sin(paddle.flip(x, [1])), np.cos(X)),
        ("split", lambda x: paddle.sin(paddle.split(x, 2, 1)[1]), np.cos(X) * [0, 1]),
    ],
)
def test_gradients_that_paddle_makes_of_ordinary_ops(type, function, wanted, tmp_path):
    paddle.jit.save(derivative(function), tmp_path / "f", SPEC)
    types = [op.type for op in written(tmp_path / "f").blocks[0].ops]
    assert type in types and f"{type}_grad" not in types
    np.testing.assert_allclose(paddle.jit.load(tmp_path / "f")(paddle.to_tensor(X)), wanted, atol=1e-6)


def test_a_predictor_and_torch_run_a_gradient(net, image, tmp_path):
    class Saliency(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.net = net

        def forward(self, x):
            return derivative(self.net)(x)

    wanted = Saliency()(paddle.to_tensor(image)).numpy()
    paddle.jit.save(Saliency(), tmp_path / "f", [static.InputSpec([None, 2, 4, 5], name="x")])
    predictor = inference.create_predictor(inference.Config(str(tmp_path / "f")))
    predictor.get_input_handle("x").copy_from_cpu(image)
    predictor.run()
    got = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(got, wanted, atol=1e-6)
    module = paddle.to_torch(paddle.jit.load(tmp_path / "f")).cpu()
    np.testing.assert_allclose(module(torch.from_numpy(image)).detach(), wanted, atol=1e-6)


def test_a_static_program_keeps_only_the_gradients_that_are_fetched(tmp_path):
    paddle.enable_static()
    with static.program_guard(static.Program(), static.Program()):
        x = static.data("x", [None, 2])
        x.stop_gradient = False
        y = paddle.sin(
            x
            * static.create_parameter([1], "float32", default_initializer=paddle.nn.initializer.Constant(3.0))
        )
        (slope,) = static.gradients(y, x)
        paddle.optimizer.SGD(1.0).minimize(y.mean())
        executor = static.Executor()
        executor.run(static.default_startup_program())
        static.save_inference_model(str(tmp_path / "f"), [x], [slope], executor)
    program, _, fetches = static.load_inference_model(str(tmp_path / "f"), executor)
    assert not {"sgd", "reduce_mean_grad"} & {op.type for op in program.global_block().ops}
    np.testing.assert_allclose(executor.run(program, {"x": X}, fetches)[0], 3 * np.cos(3 * X), atol=1e-6)


@pytest.mark.parametrize(
    ("forward", "reason", "wanted"),
    [
        (derivative(paddle.sin, 2), "a higher derivative", -np.sin(X)),
        (derivative(lambda x: paddle.sin(2 * x), 3), "a higher derivative", -8 * np.cos(2 * X)),
        (derivative(lambda x: paddle.sin(paddle.unbind(x, 1)[0])), "no such op", np.cos(X) * [1, 0]),
    ],
)
def test_grad_ops_of_our_own_need_the_switch(forward, reason, wanted, tmp_path, monkeypatch):
    with pytest.raises(NotImplementedError, match=rf"_grad \({reason}\)"):
        paddle.jit.save(forward, tmp_path / "f", SPEC)
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("PADDLE_COMPAT_SAVE_OWN_OPS", "1")
    with pytest.warns(UserWarning, match=reason):
        paddle.jit.save(forward, tmp_path / "f", SPEC)
    np.testing.assert_allclose(paddle.jit.load(tmp_path / "f")(paddle.to_tensor(X)), wanted, atol=1e-5)


@pytest.mark.parametrize("position", [None, -1, 0, 1000])
@pytest.mark.filterwarnings("ignore:Paddle")
def test_a_higher_derivative_must_name_its_forward_op(position, tmp_path, monkeypatch):
    """Paddle's own name none."""
    monkeypatch.setenv("PADDLE_COMPAT_SAVE_OWN_OPS", "1")
    paddle.jit.save(derivative(paddle.sin, 2), tmp_path / "f", SPEC)
    message = written(tmp_path / "f")
    (op,) = (op for op in message.blocks[0].ops if op.type == "sin_grad_grad")
    (attr,) = (attr for attr in op.attrs if attr.name == FORWARD_POSITION)
    if position is None:
        op.attrs.remove(attr)
    else:
        attr.i = position
    (tmp_path / "f.pdmodel").write_bytes(message.SerializeToString())
    with pytest.raises((ValueError, NotImplementedError), match="sin_grad_grad"):
        paddle.jit.load(tmp_path / "f")


def looped(x):
    while x.sum() < 10:
        x = x * x + 1
    return x


def test_the_gradient_of_a_loop_is_not_written_for_paddle(tmp_path):
    with pytest.raises(NotImplementedError, match=r"while_grad \(the gradient of a sub-block\)"):
        paddle.jit.save(derivative(looped), tmp_path / "f", SPEC)
