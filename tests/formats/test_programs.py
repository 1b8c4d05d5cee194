"""Writing programs in Paddle's terms, and reading them back."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid, nn, static
from paddle_compat._formats.schema import program_message
from paddle_compat.nn import functional as F

X = np.sin(np.arange(24) + 1).reshape(2, 3, 4).astype("float32")
LABEL = np.array([[0, 3, 1], [2, 1, 0]])


def written_ops(data):
    return {op.type: op for block in program_message().FromString(data).blocks for op in block.ops}


def exported(function, tmp_path):
    paddle.jit.save(function, tmp_path / "f", [static.InputSpec([None, 3, 4], name="x")])
    return paddle.jit.load(tmp_path / "f"), written_ops((tmp_path / "f.pdmodel").read_bytes())


@pytest.mark.parametrize(
    ("ours", "function"),
    [
        ("variance", lambda x: x.var(axis=[0, 2], keepdim=True)),
        ("variance", lambda x: x.std()),
        ("vector_norm", lambda x: paddle.linalg.vector_norm(x, 3, [1, 2])),
        ("local_response_norm", lambda x: F.local_response_norm(x.unsqueeze(-1), 3, alpha=0.5)),
        ("nan_to_num", lambda x: paddle.nan_to_num(x.log() / (x > 0.5).astype("float32"), 1.0, 2.0, 3.0)),
        ("outer", lambda x: paddle.outer(x[0, 0], x[1, 1])),
        ("inner", lambda x: paddle.inner(x, x[0])),
        ("hypot", lambda x: paddle.hypot(x, x + 1)),
        ("logaddexp", lambda x: paddle.logaddexp(x, x * 3)),
        ("swiglu", lambda x: paddle.ops.swiglu(x)),
        (
            "counted_mean",
            lambda x: F.cross_entropy(x, paddle.to_tensor(LABEL), x[0, 0].abs(), ignore_index=1),
        ),
    ],
)
def test_our_ops_are_written_as_paddles(ours, function, tmp_path):
    layer, ops = exported(function, tmp_path)
    assert ours not in ops
    np.testing.assert_allclose(layer(X), function(paddle.to_tensor(X)), rtol=1e-5, atol=1e-6)


def test_ops_that_paddle_lacks_are_all_listed(tmp_path, monkeypatch):
    def function(x):
        return paddle.ops.sinc(paddle.copysign(x, -x))

    with pytest.raises(NotImplementedError, match=r"copysign.*sinc.*PADDLE_COMPAT_SAVE_OWN_OPS"):
        exported(function, tmp_path)
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("PADDLE_COMPAT_SAVE_OWN_OPS", "1")
    with pytest.warns(UserWarning, match="copysign"):
        np.testing.assert_allclose(exported(function, tmp_path)[0](X), np.sinc(X), atol=1e-6)


def test_required_outputs_and_types_are_filled_in(tmp_path):
    _, ops = exported(
        lambda x: x.reshape([-1, 4]).astype("int64") + paddle.full([1], 2**40 + 1, "int64"), tmp_path
    )
    assert [slot.name for slot in ops["reshape2"].outputs if slot.variables] == ["Out", "XShape"]
    assert {a.name: a.i for a in ops["cast"].attrs}["in_dtype"] == int(paddle.float32)
    assert {a.name: a.s for a in ops["fill_constant"].attrs}["str_value"] == b"1099511627777"


def test_a_training_program_survives_serializing(static):
    x = paddle.static.data("x", [None, 3, 4])
    loss = paddle.static.nn.fc(x.transpose([0, 2, 1]), 2, activation="tanh").mean()
    paddle.optimizer.SGD(0.1).minimize(loss)
    program, executor = paddle.static.default_main_program(), paddle.static.Executor()
    data = program.desc.serialize_to_string()
    copy, losses = paddle.static.Program.parse_from_string(data), []
    assert copy.desc.serialize_to_string() == data
    for side in (program, copy):
        paddle.seed(1)
        executor.run(paddle.static.default_startup_program())
        losses.append([executor.run(side, {"x": X}, [loss.name])[0] for _ in range(3)])
    assert losses[0][2] < losses[0][0]
    np.testing.assert_allclose(*losses, rtol=1e-6)


def test_a_loaded_layer_trains_as_its_source_does(net, prefix, image):
    loaded = paddle.jit.load(prefix)
    for layer in (net, loaded):
        optimizer = paddle.optimizer.SGD(0.1, parameters=layer.parameters())
        layer(paddle.to_tensor(image)).square().mean().backward()
        optimizer.step()
    np.testing.assert_allclose(loaded(image), net(paddle.to_tensor(image)), atol=1e-6)
    loaded.train()
    assert not np.allclose(loaded(image), loaded(image))


def test_a_loaded_layer_is_exported_inside_another(net, prefix, image, tmp_path):
    paddle.jit.save(
        nn.Sequential(paddle.jit.load(prefix), nn.Tanh()), tmp_path / "outer", [paddle.to_tensor(image)]
    )
    np.testing.assert_allclose(
        paddle.jit.load(tmp_path / "outer")(image), net(paddle.to_tensor(image)).tanh(), atol=1e-6
    )


@pytest.mark.parametrize("combine", [False, True])
def test_every_static_method_is_saved(combine, tmp_path):
    class Two(nn.Layer):
        def __init__(self):
            super().__init__()
            self.a, self.b = nn.Linear(4, 2), nn.Linear(4, 3)

        @paddle.jit.to_static(input_spec=[static.InputSpec([None, 3, 4])])
        def forward(self, x):
            return self.a(x)

        @paddle.jit.to_static(input_spec=[static.InputSpec([None, 3, 4])])
        def other(self, x):
            return self.b(x)

    layer = Two()
    paddle.jit.save(layer, tmp_path / "two", combine_params=combine)
    loaded = paddle.jit.load(tmp_path / "two")
    np.testing.assert_allclose(loaded(X), layer(X))
    np.testing.assert_allclose(loaded.other(X), layer.other(X))
    assert paddle.load(str(tmp_path / "two")).keys() == layer.state_dict().keys()


def test_traced_layer(net, image, tmp_path):
    result, traced = fluid.dygraph.TracedLayer.trace(net, [paddle.to_tensor(image)])
    np.testing.assert_allclose(traced([image[:1]])[0], result[:1], atol=1e-6)
    traced.save_inference_model(str(tmp_path / "net"), feed=[0], fetch=[0])
    np.testing.assert_allclose(paddle.jit.load(tmp_path / "net")(image), result, atol=1e-6)


@pytest.mark.parametrize("combined", [False, True])
def test_save_and_load_ops(combined, static, tmp_path):
    program, suffix = paddle.static.default_main_program(), "_combine" * combined
    block, attrs = program.global_block(), {"file_path": str(tmp_path / "x")}
    block.append_op("save" + suffix, {"X": [paddle.static.data("x", X.shape)]}, {}, attrs)
    block.append_op("load" + suffix, {}, {"Out": [block.create_var(name="y", shape=X.shape)]}, attrs)
    np.testing.assert_array_equal(paddle.static.Executor().run(program, {"x": X}, ["y"])[0], X)
