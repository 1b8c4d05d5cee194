from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import fluid, inference
from paddle_compat._core.state import state
from paddle_compat.kernels import half_matmul, onednn_matmul


def predict(predictor, array):
    predictor.get_input_handle("x").copy_from_cpu(array)
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


@pytest.mark.parametrize("optimize", [True, False])
def test_batch_norm_is_folded_and_results_are_kept(optimize, net, prefix, image):
    config = inference.Config(f"{prefix}.pdmodel", f"{prefix}.pdiparams")
    config.switch_ir_optim(optimize)
    predictor = inference.create_predictor(config)
    assert ("batch_norm" in [op.type for op in predictor._program.global_block().ops]) is not optimize
    np.testing.assert_allclose(predict(predictor, image), net(paddle.to_tensor(image)), atol=1e-5)


def test_random_ops_are_not_folded(tmp_path):
    paddle.jit.save(
        lambda x: x + paddle.rand([4]) * 2, tmp_path / "f", [paddle.static.InputSpec([4], name="x")]
    )
    predictor, zeros = inference.create_predictor(inference.Config(tmp_path)), np.zeros(4, "float32")
    assert not np.array_equal(predict(predictor, zeros), predict(predictor, zeros))


def test_clones_serve_threads(net, prefix, image):
    pool, inputs = inference.PredictorPool(inference.Config(prefix), 4), [image * i for i in range(4)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(predict, map(pool.retrieve, range(4)), inputs))
    np.testing.assert_allclose(results, [net(paddle.to_tensor(x)).numpy() for x in inputs], atol=1e-5)


def test_mistakes_are_named(prefix):
    config = inference.Config(prefix)
    predictor = inference.create_predictor(config)
    with pytest.raises(ValueError, match="no input 'image', only x"):
        predictor.get_input_handle("image")
    with pytest.raises(RuntimeError, match="'x' has no value"):
        predictor.run()
    with pytest.raises(ValueError, match=r"'x' is float64 \[1, 2, 4, 4\] where it declares float32 \[-1, 2,"):
        predictor.run([np.ones((1, 2, 4, 4))])
    with pytest.raises(NotImplementedError, match="enable_xpu"):
        config.enable_xpu()


def test_the_1x_predictor(net, prefix, image):
    predictor = fluid.core.create_paddle_predictor(fluid.core.AnalysisConfig(prefix))
    (result,) = predictor.run([fluid.core.PaddleTensor(image)])
    np.testing.assert_allclose(result.as_ndarray(), net(paddle.to_tensor(image)), atol=1e-5)


@pytest.mark.parametrize("keep_io_types", [True, False])
def test_a_model_is_converted_to_mixed_precision(keep_io_types, net, prefix, image, tmp_path):
    files = [
        f"{stem}.{suffix}" for stem in (prefix, tmp_path / "half") for suffix in ("pdmodel", "pdiparams")
    ]
    half, gpu = inference.PrecisionType.Half, inference.PlaceType.GPU
    inference.convert_to_mixed_precision(*files, half, gpu, keep_io_types, black_list={"matmul_v2"})
    types = {tuple(x.shape): x.dtype for x in paddle.jit.load(tmp_path / "half").parameters()}
    assert (types[3, 2, 3, 3], types[3, 2]) == (paddle.float16, paddle.float32)
    predictor, dtype = (
        inference.create_predictor(inference.Config(*files[2:])),
        "f4" if keep_io_types else "f2",
    )
    assert predictor.get_input_names() == ["x"]
    result = predictor.run([image.astype(dtype)])[0].numpy()
    assert result.dtype == dtype
    np.testing.assert_allclose(result, net(paddle.to_tensor(image)), atol=1e-2)
    with pytest.raises(ValueError, match="Half or Bfloat16"):
        inference.convert_to_mixed_precision(*files, inference.PrecisionType.Int8, gpu)


class Branches(paddle.nn.Layer):
    """Each convolution is followed by something else that a packed one takes in, or must leave."""

    def __init__(self):
        super().__init__()
        options = [
            {"padding": 1},
            {"padding": 2, "dilation": 2},
            {"padding": 1, "groups": 4},
            {"padding": "SAME"},
        ]
        self.convs = paddle.nn.LayerList([paddle.nn.Conv2D(4, 4, 3, **each) for each in options])

    def forward(self, x):
        F, (plain, dilated, depthwise, same) = paddle.nn.functional, self.convs
        a = F.hardswish(plain(x)) * paddle.full([1], -1.5) + paddle.full([1], 0.25)
        b = F.relu(dilated(a) + depthwise(a))
        c = F.sigmoid(plain(b) + x.mean([2, 3], keepdim=True))
        shared = depthwise(F.relu(plain(F.relu(dilated(c))) + c))
        return F.relu6(dilated(same(shared)) * 9) + F.leaky_relu(plain(shared), 0.3) + F.swish(plain(a))


def test_packed_convolutions_keep_the_results_as_shapes_change(tmp_path):
    net = Branches()
    paddle.jit.save(net, tmp_path / "m", [paddle.static.InputSpec([-1, 4, -1, -1], name="x")])
    predictor = inference.create_predictor(inference.Config(tmp_path))
    if torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        types = [op.type for op in predictor._program.global_block().ops]
        assert (types.count("packed_conv2d"), types.count("conv2d"), types.count("relu")) == (10, 1, 0)
    for shape in [(2, 4, 7, 5)] * 3 + [(1, 4, 1, 1)] * 3 + [(2, 4, 7, 5)]:
        x = np.random.default_rng(0).normal(size=shape).astype("float32")
        np.testing.assert_allclose(predict(predictor, x), net(paddle.to_tensor(x)), atol=1e-5)
    with pytest.raises(ValueError, match="4 channels"):
        predict(predictor, np.zeros((1, 3, 5, 5), "float32"))


class Dense(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv, self.layers = paddle.nn.Conv2D(128, 128, 1), paddle.nn.LayerList()
        self.layers.extend(paddle.nn.Linear(128, 128, bias_attr=bias) for bias in (None, None, None, False))

    def forward(self, x):
        F, (first, second, third, bare) = paddle.nn.functional, self.layers
        h = F.gelu(second(F.gelu(first(x))), approximate=True)
        h = (
            F.relu6(third(h) * 9)
            + F.leaky_relu(bare(h), 0.3)
            + paddle.matmul(h, bare.weight, transpose_y=True)
        )
        return F.swish(first(h)) + F.hardswish(self.conv(h.mean(1)[:, :, None, None])).flatten(1)[:, None]


@pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="oneDNN is for x86."
)
@pytest.mark.parametrize("has_quick_onednn", [True, False])
def test_packed_linears_keep_the_results(has_quick_onednn, tmp_path, monkeypatch):
    monkeypatch.setattr(onednn_matmul, "IS_FASTER", has_quick_onednn)
    net = Dense()
    paddle.jit.save(net, tmp_path / "m", [paddle.static.InputSpec([-1, -1, 128], name="x")])
    predictor = inference.create_predictor(inference.Config(tmp_path))
    types = [op.type for op in predictor._program.global_block().ops]
    assert [types.count(type) for type in ("packed_linear", "matmul_v2", "gelu")] == [5, 1, 0]
    for shape in (1, 1, 128), (3, 11, 128), (1, 64, 128), (0, 4, 128):
        x = np.random.default_rng(0).normal(size=shape).astype("float32")
        np.testing.assert_allclose(predict(predictor, x), net(paddle.to_tensor(x)), atol=2e-5)
    with pytest.raises(ValueError, match="128 elements"):
        predict(predictor, np.zeros((1, 2, 64), "float32"))


class Forked(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.layers = paddle.nn.LayerList(paddle.nn.Linear(6, width) for width in (3, 6, 5, 6))

    def forward(self, x):
        a, b, c, twice = self.layers
        return paddle.concat([a(x), b(x) * x, twice(twice(x)), c(x)], -1)


@pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="oneDNN is for x86."
)
def test_linears_of_one_input_are_one_product(tmp_path):
    net, x = Forked(), np.random.default_rng(0).normal(size=(2, 4, 6)).astype("float32")
    paddle.jit.save(net, tmp_path / "m", [paddle.static.InputSpec([-1, -1, 6], name="x")])
    predictor = inference.create_predictor(inference.Config(tmp_path))
    types = [op.type for op in predictor._program.global_block().ops]
    assert [types.count(type) for type in ("packed_linear", "split")] == [3, 1]
    np.testing.assert_allclose(predict(predictor, x), net(paddle.to_tensor(x)), atol=1e-5)


@pytest.mark.skipif(torch.bfloat16 in half_matmul.EMULATED_DTYPES, reason="This CPU has no bfloat16.")
@pytest.mark.parametrize(("make", "shape"), [(Dense, (3, 11, 128)), (Branches, (2, 4, 7, 5))])
def test_bfloat16_is_used_when_asked_for(make, shape, tmp_path):
    net, x = make(), np.random.default_rng(0).normal(size=shape).astype("float32")
    paddle.jit.save(net, tmp_path / "m", [paddle.static.InputSpec(shape, name="x")])
    exact, errors = net(paddle.to_tensor(x)).numpy(), []
    for types in {"conv2d", "fc"}, {"pool2d"}:
        config = inference.Config(tmp_path)
        config.enable_mkldnn_bfloat16()
        config.set_bfloat16_op(types)
        predictor = inference.create_predictor(config)
        errors.append(
            max(np.linalg.norm(predict(predictor, x) - exact) for _ in range(3)) / np.linalg.norm(exact)
        )
    assert errors[1] < 1e-5 < errors[0] < 0.03


def test_bfloat16_without_instructions_says_so(prefix, monkeypatch):
    monkeypatch.setattr("paddle_compat.inference.predictor.EMULATED_DTYPES", {torch.bfloat16})
    config = inference.Config(prefix)
    config.enable_mkldnn_bfloat16()
    with pytest.warns(UserWarning, match="runs in float32"):
        inference.create_predictor(config)


def test_a_predictor_runs_on_its_own_threads(prefix, image, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    before, seen, config = torch.get_num_threads(), set(), inference.Config(prefix)
    config.set_cpu_math_library_num_threads(before + 1)
    with state.changed(observers=(lambda *_: seen.add(torch.get_num_threads()),)):
        predictor = inference.create_predictor(config)
        seen.clear()
        predict(predictor, image)
    assert (seen, torch.get_num_threads()) == ({before + 1}, before)
