"""Writing programs in Paddle's terms, and reading them back."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid, nn, static
from paddle_compat._formats.schema import program_message
from paddle_compat.nn import functional as F
from paddle_compat.pir_utils import OldIrGuard

X = np.sin(np.arange(24) + 1).reshape(2, 3, 4).astype("float32")
LABEL = np.array([[0, 3, 1], [2, 1, 0]])


def written_ops(data):
    return {op.type: op for block in program_message().FromString(data).blocks for op in block.ops}


def exported(function, tmp_path):
    with OldIrGuard():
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
        ("ldexp", lambda x: paddle.ldexp(x, paddle.floor(x * 3))),
        ("sinc", lambda x: paddle.sinc(F.relu(x))),
        ("isin", lambda x: paddle.isin(x, x[0, 1], invert=True)),
        ("masked_scatter", lambda x: paddle.masked_scatter(x, x[0] > 0, x * 5)),
        ("diff", lambda x: paddle.diff(x, 2, 1, append=x)),
        ("trapezoid", lambda x: paddle.cumulative_trapezoid(x, x[0, :, 0], axis=1)),
        ("reduce_nanmean", lambda x: paddle.nanmean(x.log(), [0, 2])),
        ("median", lambda x: paddle.median((x + 0.9).log(), 2, keepdim=True)),
        ("quantile", lambda x: paddle.nanquantile(x.log(), [0.2, 1.0], [0, 2], keepdim=True)),
        ("quantile", lambda x: paddle.quantile(x, 0.3, 1, interpolation="higher")),
        ("cov", lambda x: paddle.linalg.cov(x[:, 0], rowvar=False)),
        ("corrcoef", lambda x: paddle.linalg.corrcoef(x[0])),
        ("tensordot", lambda x: paddle.tensordot(x, x[0], [[1], [0]])),
        ("cdist", lambda x: paddle.cdist(x, x[0] * 2, 3.0)),
        ("matrix_norm", lambda x: paddle.linalg.matrix_norm(x, -np.inf, [2, 1])),
        ("matrix_norm", lambda x: paddle.linalg.matrix_norm(x, 2, [0, 2], keepdim=True)),
        ("pinv", lambda x: paddle.linalg.pinv(x, 1e-3)),
        ("fft_resize", lambda x: paddle.fft.rfftn(x, [3, 2, 6]).abs()),
        ("fft_shift", lambda x: paddle.fft.ifftshift(x, [1, 2])),
        (
            "istft",
            lambda x: paddle.signal.istft(paddle.signal.stft(x.flatten(1), 4, 1, 3), 4, 1, 3, length=9),
        ),
        ("local_response_norm", lambda x: F.local_response_norm(x, 2, alpha=0.5)),
        (
            "flash_attn",
            lambda x: F.scaled_dot_product_attention(*[x.reshape([0, 3, 2, 2])] * 3, is_causal=True),
        ),
        (
            "scored_nms",
            lambda x: paddle.vision.ops.nms(x.reshape([-1, 4]).abs().cumsum(1), 0.2, x[..., 0].flatten()),
        ),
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
        return paddle.frexp(paddle.copysign(x, -x))[0]

    with pytest.raises(NotImplementedError, match=r"copysign.*frexp.*PADDLE_COMPAT_SAVE_OWN_OPS"):
        exported(function, tmp_path)
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("PADDLE_COMPAT_SAVE_OWN_OPS", "1")
    with pytest.warns(UserWarning, match="copysign"):
        np.testing.assert_allclose(exported(function, tmp_path)[0](X), np.frexp(-X)[0], atol=1e-6)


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
    np.testing.assert_allclose(loaded(X), layer(paddle.to_tensor(X)))
    np.testing.assert_allclose(loaded.other(X), layer.other(paddle.to_tensor(X)))
    assert paddle.load(str(tmp_path / "two")).keys() == layer.state_dict().keys()


def test_traced_layer(net, image, tmp_path):
    result, traced = fluid.dygraph.TracedLayer.trace(net, [paddle.to_tensor(image)])
    np.testing.assert_allclose(traced([image[:1]])[0], result[:1], atol=1e-6)
    traced.save_inference_model(str(tmp_path / "net"), feed=[0], fetch=[0])
    np.testing.assert_allclose(paddle.jit.load(tmp_path / "net")(image), result, atol=1e-6)


@pytest.mark.parametrize("combined", [False, True])
def test_save_and_load_ops(combined, static, tmp_path):
    x, y = fluid.data("x", X.shape), fluid.layers.create_tensor("float32")
    if combined:
        fluid.layers.tensor.save_combine([x], tmp_path / "x")
        fluid.layers.tensor.load_combine([y], tmp_path / "x")
    else:
        fluid.layers.tensor.save(x, tmp_path / "x")
        fluid.layers.load(y, tmp_path / "x")
    np.testing.assert_array_equal(paddle.static.Executor().run(feed={"x": X}, fetch_list=[y])[0], X)


def test_a_model_with_dropped_ops_is_saved_for_the_release_that_had_them(static, tmp_path):
    x, executor = fluid.data("x", [None, 4]), fluid.Executor(fluid.CPUPlace())
    with pytest.warns(UserWarning, match="cos_sim, so it is saved for Paddle 2.4"):
        fluid.io.save_inference_model(tmp_path, ["x"], [fluid.layers.cos_sim(x, x * -2)], executor)
    program, _, results = fluid.io.load_inference_model(tmp_path, executor)
    np.testing.assert_allclose(executor.run(program, {"x": X[0]}, results)[0], [[-1]] * 3, rtol=1e-6)


def test_ops_are_written_as_paddles_kernels_take_them(tmp_path):
    """They don't broadcast, count some axes from the end or contract three operands, as ours do."""

    def function(x):
        losses = F.cross_entropy(x, paddle.to_tensor(LABEL), reduction="none")
        product = paddle.einsum("...ij,ik,j", x, x[0], x[1, 1])
        return [paddle.where(x[0] > 0, x, 1.0), losses, product, *paddle.split(x, 2, -1)]

    layer, ops = exported(function, tmp_path)
    for got, wanted in zip(layer(X), function(paddle.to_tensor(X)), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-6)
    block = layer.program().global_block()

    def shapes(type):
        return [block.var(name).shape for slot in ops[type].inputs for name in slot.variables]

    assert shapes("where") == [(-1, 3, 4)] * 3
    assert sorted(shape[-1] for shape in shapes("softmax_with_cross_entropy")) == [1, 4]
    assert len(shapes("einsum")) == 2
    assert [op.attr("axis") for op in block.ops if op.type == "split"] == [2]


@pytest.mark.parametrize(("release", "rounded", "equal"), [("2.6", 1, True), ("3.3", 0, False)])
def test_a_file_keeps_the_arithmetic_of_its_release(release, rounded, equal, level, tmp_path):
    level(release)
    layer, _ = exported(lambda x: [paddle.round(x), x * 1e-9 == x * 0], tmp_path)
    assert [x.numpy().flat[0] for x in layer(np.full_like(X, 0.5))] == [rounded, equal]


@pytest.mark.parametrize(("release", "end"), [("2.6", -1), ("3.3", 1 - 2**31)])
def test_a_reversal_ends_as_its_release_spells_it(release, end, level, tmp_path):
    level(release)
    layer, ops = exported(lambda x: x[..., ::-1], tmp_path)
    assert [list(attr.ints) for attr in ops["strided_slice"].attrs if attr.name == "ends"] == [[end]]
    np.testing.assert_array_equal(layer(X), X[..., ::-1])


def test_a_static_rnn_is_saved_in_paddles_ops(tmp_path):
    paddle.enable_static()
    x, rnn, executor = static.data("x", [2, 3, 4]), fluid.layers.StaticRNN(), static.Executor()
    with rnn.step():
        row = rnn.step_input(x)
        total = rnn.memory(shape=[-1, 4], batch_ref=row)
        rnn.update_memory(total, total + row)
        rnn.step_output(total + row)
    static.save_inference_model(tmp_path / "m", [x], [rnn()], executor)
    assert "rows_to_array" not in written_ops((tmp_path / "m.pdmodel").read_bytes())
    program, _, outputs = static.load_inference_model(tmp_path / "m", executor)
    np.testing.assert_allclose(executor.run(program, {"x": X}, outputs)[0], X.cumsum(0), rtol=1e-6)


def test_suppression_by_category_is_saved_in_paddles_ops(tmp_path):
    def kept(x):
        corners = x.reshape([-1, 4])[:, :2] / 4
        boxes, labels = paddle.concat([corners, corners + 1], 1), paddle.to_tensor([0, 1, 0, 1, 2, 0])
        return paddle.vision.ops.nms(boxes, 0.3, corners[:, 0], labels, [0, 1], 5)

    loaded, written = exported(kept, tmp_path)
    assert "scored_nms" not in written
    assert loaded(paddle.to_tensor(X)).tolist() == kept(paddle.to_tensor(X)).tolist()
    assert len(kept(paddle.to_tensor(X))) < 5


def test_detach_is_written_as_a_copy_that_stops_the_gradient(tmp_path):
    """Paddle's executor would compute `2 * shared` in place, and so change `h`."""

    def function(x):
        h = x + 1
        return 2 * h.detach() * h

    loaded, written = exported(function, tmp_path)
    assert "share_data" not in written
    x = paddle.to_tensor(X, stop_gradient=False)
    loaded(x).sum().backward()
    np.testing.assert_allclose(x.grad, 2 * (X + 1), atol=1e-6)


def returns_early(x):
    if x.sum() > 100:
        return x * 0
    while x.sum() < 30:
        if x.max() > 50:
            return -x
        x = x + 1
    return x


def test_a_loop_lists_a_value_that_may_be_unset_only_as_an_output(tmp_path):
    loaded, written = exported(returns_early, tmp_path)
    inputs, outputs = (
        {name for slot in side if slot.name in ("X", "Out") for name in slot.variables}
        for side in (written["while"].inputs, written["while"].outputs)
    )
    assert len(outputs - inputs) == 1  # The result.
    for x in (X, X + 10, np.where(X > 0.99, 60, X - 5).astype("float32")):
        np.testing.assert_allclose(loaded(paddle.to_tensor(x)), returns_early(x), atol=1e-6)


def test_before_2_5_a_value_is_set_before_it_is_copied(level, tmp_path):
    level("2.4")
    loaded, _ = exported(returns_early, tmp_path)
    ops = loaded.program().global_block().ops
    first = next(op for op in ops if op.type == "conditional_block")
    filled = [op.output("Out") for op in ops[: first.idx] if op.type == "assign_value"]
    assert first.output("Out") in filled
    for x in (X, X + 10):
        np.testing.assert_allclose(loaded(paddle.to_tensor(x)), returns_early(x), atol=1e-6)


@pytest.mark.parametrize("api", ["2.4", "2.6", "3.3"])
def test_an_export_keeps_a_buffer_from_call_to_call(level, api, tmp_path):
    class Counter(nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", paddle.zeros([1]))

        def forward(self, x):
            self.calls += 1
            return x * self.calls

    level(api)
    paddle.jit.save(Counter(), str(tmp_path / "counter"), [static.InputSpec([1])])
    for model in (
        paddle.jit.load(str(tmp_path / "counter")),
        paddle.jit.to_static(Counter(), full_graph=True),
    ):
        assert [model(paddle.ones([1])).item() for _ in range(3)] == [1, 2, 3]
