"""A predictor's GPU settings: 16 bits, ranges of shapes, and what reaches torch-tensorrt's compiler."""

import importlib.metadata
import sys
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import inference, nn
from paddle_compat._formats.files import FormatError
from paddle_compat._formats.shape_ranges import ShapeRange, read_ranges, write_ranges
from paddle_compat.inference import tensorrt
from paddle_compat.static import InputSpec
from paddle_compat.tensorrt.export import Input, PrecisionMode, TensorRTConfig, convert

pytestmark = [pytest.mark.cpu, pytest.mark.usefixtures("virtual_gpus")]
HALF = inference.PrecisionType.Half


def predict(predictor, array):
    predictor.get_input_handle("x").copy_from_cpu(array)
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def on_gpu(prefix, precision=inference.PrecisionType.Float32):
    config = inference.Config(prefix)
    config.enable_use_gpu(100, 0, precision)
    return config


def images(batch, side=4):
    return np.random.default_rng(0).standard_normal((batch, 2, side, side), "float32")


def types_in(predictor, *ops):
    block = predictor._program.global_block()
    found = {op.type: block.var(op.input_arg_names[0]).dtype for op in block.ops if op.type in ops}
    return [found[op] for op in ops]


@pytest.fixture
def builds(monkeypatch):
    """The calls of a compiler whose engine is the traced graph."""
    calls = []

    def compile(program, **options):
        calls.append(SimpleNamespace(program=program, **options))
        return program.module()

    compiler = SimpleNamespace(Input=dict, dynamo=SimpleNamespace(compile=compile))
    monkeypatch.setattr(tensorrt, "load_compiler", lambda device: compiler)
    return calls


@pytest.fixture
def linear(tmp_path):
    """A config with TensorRT on, for a model that is quick to trace."""
    paddle.jit.save(nn.Linear(2, 1), tmp_path / "linear", [InputSpec([None, 2], name="x")])
    config = on_gpu(tmp_path / "linear")
    config.enable_tensorrt_engine()
    return config


def rows(count):
    return np.ones((count, 2), "float32")


@pytest.mark.parametrize("name", ["matmul_v2", "matmul", "pd_op.matmul"])
def test_half_spares_the_excluded_ops(name, net, prefix, image):
    config = on_gpu(prefix, HALF)
    config.exp_disable_mixed_precision_ops({"feed", "fetch", name})
    predictor = inference.create_predictor(config)
    assert types_in(predictor, "conv2d", "matmul_v2") == [paddle.float16, paddle.float32]
    result = predict(predictor, image)
    assert result.dtype == "float32"
    np.testing.assert_allclose(result, net(paddle.to_tensor(image)), atol=1e-2)
    with pytest.raises(TypeError, match="op types"):
        config.exp_disable_mixed_precision_ops("softmax")


def test_half_takes_in_the_included_ops_and_the_ends(tmp_path):
    paddle.jit.save(lambda x: nn.functional.softmax(x), tmp_path / "f", [InputSpec([None, 2], name="x")])
    config = on_gpu(tmp_path, HALF)
    assert types_in(inference.create_predictor(config), "softmax") == [paddle.float32]
    config.exp_enable_mixed_precision_ops({"softmax"})
    config.enable_low_precision_io()
    predictor = inference.create_predictor(config)
    assert types_in(predictor, "softmax") == [paddle.float16]
    result = predict(predictor, rows(1).astype("float16"))
    assert (result.dtype, result.tolist()) == ("float16", [[0.5, 0.5]])


def test_without_a_gpu_tensorrt_says_so_once(net, prefix, image):
    config = inference.Config(prefix)
    config.enable_tensorrt_engine()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        predictors = [inference.create_predictor(config) for _ in range(2)]
    assert sum("not TensorRT" in str(warning.message) for warning in caught) == 1
    np.testing.assert_allclose(predict(predictors[0], image), net(paddle.to_tensor(image)), atol=1e-5)


def test_a_broken_install_is_a_warning(tmp_path, monkeypatch):
    (tmp_path / "torch_tensorrt.py").write_text("raise Exception('no libnvinfer')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch_tensorrt", raising=False)
    with pytest.warns(UserWarning, match="not TensorRT.*no libnvinfer"):
        assert tensorrt.load_compiler(torch.device("cuda")) is None


@pytest.mark.parametrize("name", ["tensorrt", "tensorrt-cu13"])
def test_the_version_is_found_under_each_name(name, monkeypatch):
    def version(asked):
        if asked != name:
            raise importlib.metadata.PackageNotFoundError(asked)
        return "11.1.0.106"

    monkeypatch.setattr(importlib.metadata, "version", version)
    assert inference.get_trt_runtime_version() == (11, 1, 0)


def test_one_engine_serves_a_range_and_its_graph_states_the_precision(net, prefix, image, builds):
    config = on_gpu(prefix)
    config.enable_tensorrt_engine(1 << 20, precision_mode=HALF)
    config.set_trt_dynamic_shape_info({"x": [1, 2, 2, 2]}, {"x": [4, 2, 8, 9]}, {"x": [2, 2, 4, 4]})
    inference.InternalUtils.disable_tensorrt_half_ops(config, {"matmul_v2"})
    predictor = inference.create_predictor(config)
    for x in (image, image[:1, :, :3]):
        result = predict(predictor, x)
        assert result.dtype == "float32"
        np.testing.assert_allclose(result, net(paddle.to_tensor(x)), atol=1e-2)
    (build,) = builds
    shapes = {"min_shape": (1, 2, 2, 2), "opt_shape": (2, 2, 4, 4), "max_shape": (4, 2, 8, 9)}
    assert build.arg_inputs == [shapes | {"dtype": torch.float32}]
    assert build.workspace_size == 1 << 20 and "enable_autocast" not in vars(build)
    weights = {x.ndim: x.dtype for x in build.program.state_dict.values()}
    assert (weights[4], weights[2]) == (torch.float16, torch.float32)
    with pytest.raises(ValueError, match="outside TensorRT's range"):
        predict(predictor, images(5))


class Tagger(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table, self.lstm, self.head = nn.Embedding(9, 4), nn.LSTM(4, 4), nn.Linear(4, 6)

    def forward(self, x, unused):
        first, second = self.head(self.lstm(self.table(x))[0]).split(2, axis=-1)
        return paddle.topk(first + second, 2)


def test_half_with_an_embedding_an_lstm_several_results_and_an_unused_input(tmp_path, builds):
    layer = Tagger()
    paddle.jit.save(
        layer, tmp_path / "f", [InputSpec([None, 3], "int64", "x"), InputSpec([1], name="unused")]
    )
    config = on_gpu(tmp_path)
    config.enable_tensorrt_engine(precision_mode=HALF)
    config.set_trt_dynamic_shape_info({"x": [1, 3]}, {"x": [4, 3]}, {"x": [2, 3]})
    predictor = inference.create_predictor(config)
    assert predictor.get_input_names() == ["x", "unused"]
    for x in (np.arange(6).reshape(2, 3), np.arange(9).reshape(3, 3)):
        result = predict(predictor, x)
        assert result.dtype == "float32"
        np.testing.assert_allclose(result, layer(paddle.to_tensor(x), None)[0], atol=1e-2)
    assert {len(build.arg_inputs) for build in builds} == {1}


def test_a_model_that_can_not_be_traced_runs_on_torch(tmp_path, builds):
    def branch(x):
        return paddle.static.nn.cond(x.sum() > 0, lambda: x * 2, lambda: -x)

    paddle.jit.save(branch, tmp_path / "f", [InputSpec([None, 2], name="x")])
    config = on_gpu(tmp_path)
    config.enable_tensorrt_engine()
    config.set_trt_dynamic_shape_info({"x": [1, 2]}, {"x": [4, 2]}, {"x": [2, 2]})
    with pytest.warns(UserWarning, match="not TensorRT: it can't be traced"):
        assert predict(inference.create_predictor(config), rows(1)).tolist() == [[2, 2]]
    assert not builds


def test_only_the_latest_engines_are_kept(linear, builds, monkeypatch):
    monkeypatch.setattr(tensorrt, "MOST_ENGINES", 2)
    predictor = inference.create_predictor(linear)
    for count in (1, 2, 1, 3, 1, 2):
        assert predict(predictor, rows(count)).shape == (count, 1)
    assert [build.arg_inputs[0]["shape"][0] for build in builds] == [1, 2, 3, 2]


def test_collected_shapes_tune_the_engine(linear, builds, tmp_path):
    collecting, path = inference.Config(linear), str(tmp_path / "ranges.pbtxt")
    collecting.collect_shape_range_info(path)
    collecting.enable_tuned_tensorrt_dynamic_shape(path)  # PaddleOCR 2 asks for both at its first run.
    assert (collecting.shape_range_info_collected(), collecting.shape_range_info_path()) == (True, path)
    predictor = inference.create_predictor(collecting)
    for count in (1, 5, 3, 3, 9):
        predict(predictor, rows(count))
    assert read_ranges(path) == {"x": ((1, 2), (3, 2), (9, 2))} and not builds

    linear.enable_tuned_tensorrt_dynamic_shape(path)
    predictor = inference.create_predictor(linear)
    for count in (2, 9, 12, 4):
        assert predict(predictor, rows(count)).shape == (count, 1)
    assert [build.arg_inputs[0]["max_shape"] for build in builds] == [(9, 2), (12, 2)]
    linear.enable_tuned_tensorrt_dynamic_shape(path, False)
    with pytest.raises(ValueError, match="outside TensorRT's range"):
        predict(inference.create_predictor(linear), rows(12))


def test_without_a_file_the_range_grows_with_the_inputs(linear, builds):
    linear.enable_tuned_tensorrt_dynamic_shape()
    predictor = inference.create_predictor(linear)
    for count in (2, 6, 4, 3):
        predict(predictor, rows(count))
    assert len(builds) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_paddles_is_read(encoding, tmp_path):
    fields = "min_shape: 1,min_shape: 2,max_shape: 9,max_shape: 2,opt_shape: 3,opt_shape: 2,min_value: 0"
    lines = ["shape_range_info {", '  name: "x"', *fields.split(","), "}"]
    (tmp_path / "f").write_bytes("\r\n".join(lines).encode(encoding))
    assert read_ranges(tmp_path / "f") == {"x": ((1, 2), (3, 2), (9, 2))}


def test_bad_ranges_are_named(linear, builds, tmp_path):
    linear.enable_tuned_tensorrt_dynamic_shape(tmp_path / "f")
    with pytest.raises((OSError, ValueError), match="/f|\\\\f"):
        inference.create_predictor(linear)
    (tmp_path / "f").write_text("shape_range_info { name: ")
    with pytest.raises(FormatError, match="not a file of shape ranges"):
        inference.create_predictor(linear)
    write_ranges(tmp_path / "f", {"x": ShapeRange((4, 2), (3, 2), (9, 2))})
    with pytest.raises(ValueError, match="shapes of 'x' are out of order"):
        inference.create_predictor(linear)


@given(st.lists(st.lists(st.integers(0, 9), min_size=2, max_size=2).map(tuple), min_size=1))
def test_a_widened_range_holds_every_shape(shapes):
    found = ShapeRange(*[shapes[0]] * 3)
    for shape in shapes:
        found = found.widened(shape)
    assert all(map(found.holds, shapes))


def test_a_converted_model_brings_its_settings(net, prefix, builds, tmp_path):
    settings = TensorRTConfig([Input((images(1, 2), images(2), images(3, 6)))], workspace_size=1 << 21)
    settings.save_model_dir = str(tmp_path / "cache/trt")
    settings.precision_mode, settings.ops_run_float = PrecisionMode.FP16, "pd_op.fused_conv2d_add_act"
    convert(prefix, settings)
    config = inference.Config(tmp_path / "cache/trt.json", tmp_path / "cache/trt.pdiparams")
    config.enable_use_gpu(100, 0)
    predictor = inference.create_predictor(config)
    np.testing.assert_allclose(predict(predictor, images(2)), net(paddle.to_tensor(images(2))), atol=1e-2)
    assert (builds[0].workspace_size, builds[0].arg_inputs[0]["max_shape"]) == (1 << 21, (3, 2, 6, 6))
    assert types_in(predictor, "conv2d", "matmul_v2") == [paddle.float32, paddle.float16]
    (tmp_path / "cache/trt.json.tensorrt").write_text("[]")
    with pytest.raises(FormatError, match="Convert the model again"):
        inference.create_predictor(config)
    settings.inputs = []
    with pytest.raises(ValueError, match="one Input for each of x"):
        convert(prefix, settings)
    with pytest.raises(ValueError, match="either warmup_data or"):
        Input(min_input_shape=[1])
