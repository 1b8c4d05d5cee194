import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_net import BATCHES, SPEC, Net, filled, loaded

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.framework import IrGraph, core
from paddle_compat.static import quantization as passes

PLACE = paddle.CPUPlace()
WEIGHTED = ["conv2d", "depthwise_conv2d", "matmul_v2"]


def close(found, from_paddle):
    np.testing.assert_allclose(found, from_paddle, rtol=1e-4, atol=1e-5)


def calibrated(folder, net=None, **options):
    net = net or filled(Net())
    net.eval()
    paddle.jit.save(net, str(folder / "m"), SPEC)
    paddle.enable_static()

    class Samples(paddle.io.Dataset):
        def __len__(self):
            return 12

        def __getitem__(self, i):
            return (BATCHES[i // 4][i % 4],)

    feeds = [paddle.static.data("x", [None, 3, 6, 6])]
    loader = paddle.io.DataLoader(Samples(), feeds, PLACE, return_list=False, batch_size=4)
    files = {"model_filename": "m.pdmodel", "params_filename": "m.pdiparams"}
    quantizer = passes.PostTrainingQuantization(
        paddle.static.Executor(PLACE), str(folder), data_loader=loader, **files, **options
    )
    quantizer.quantize()
    quantizer.save_quantized_model(str(folder / "quantized"))
    return loaded(folder / "quantized" / "model")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"algo": "KL"}, [3.77437, -1.21738, -2.71401]),
        ({"algo": "hist", "onnx_format": True}, [3.73609, -1.15897, -2.75643]),
        ({"algo": "avg", "weight_quantize_type": "abs_max"}, [3.6373, -1.01025, -2.67231]),
        ({"algo": "mse", "bias_correction": True}, [3.74748, -1.17992, -2.72868]),
        ({"algo": "emd", "optimize_model": True}, [3.74644, -1.14656, -2.71348]),
        ({"algo": "abs_max", "is_full_quantize": True}, [3.69603, -1.19227, -2.74222]),
        ({"algo": "ptf"}, [3.73794, -1.15954, -2.7578]),
        ({"algo": "min_max"}, [3.7609, -1.18851, -2.72275]),
    ],
)
def test_calibration_gives_paddles_results(tmp_path, options, expected):
    close(calibrated(tmp_path, **options)[0], expected)


def programs():
    paddle.enable_static()
    net = Net()
    out = net(paddle.static.data("x", [None, 3, 6, 6]))
    loss, main = (out * out).mean(), paddle.static.default_main_program()
    test = main.clone(for_test=True)
    paddle.optimizer.SGD(0.01).minimize(loss)
    executor = paddle.static.Executor(PLACE)
    executor.run(paddle.static.default_startup_program())
    filled(net)
    return executor, main, test, loss, out


def transformed(program, for_test, kind="QuantizationTransformPass", **options):
    graph, scope = IrGraph(core.Graph(program.desc), for_test), paddle.static.global_scope()
    getattr(passes, kind)(scope, PLACE, quantizable_op_type=WEIGHTED, **options).apply(graph)
    passes.OutScaleForTrainingPass(scope, PLACE).apply(graph)
    return graph


@pytest.mark.parametrize(
    ("kind", "activations", "expected"),
    [
        ("QuantizationTransformPass", "abs_max", [1.335, 1.36031, 1.22265, 0.995283]),
        ("QuantizationTransformPass", "range_abs_max", [1.335, 1.35331, 1.23678, 0.997822]),
        ("QuantizationTransformPass", "moving_average_abs_max", [1.12624, 1.32449, 1.26464, 1.0303]),
        ("QuantizationTransformPassV2", "moving_average_abs_max", [1.12595, 1.32423, 1.26444, 1.03017]),
    ],
)
def test_a_program_trains_as_in_paddle_and_freezing_keeps_its_results(kind, activations, expected):
    executor, main, test, loss, out = programs()
    options = {"activation_quantize_type": activations, "weight_quantize_type": "channel_wise_abs_max"}
    testing = transformed(test, True, kind, **options)
    training = paddle.static.CompiledProgram(transformed(main, False, kind, window_size=2, **options).graph)
    close([executor.run(training, {"x": x}, [loss.name])[0] for x in BATCHES[::-1] + BATCHES[:1]], expected)
    before = executor.run(testing.to_program(), {"x": BATCHES[0]}, [out.name])[0]
    scope = paddle.static.global_scope()
    if kind.endswith("V2"):
        passes.QuantWeightPass(scope, PLACE).apply(testing)
        passes.AddQuantDequantForInferencePass(scope, PLACE).apply(testing)
    else:
        passes.OutScaleForInferencePass(scope).apply(testing)
        passes.QuantizationFreezePass(scope, PLACE).apply(testing)
    close(executor.run(testing.to_program(), {"x": BATCHES[0]}, [out.name])[0], before)
    weight = np.array(scope.find_var("conv2d_0.w_0").get_tensor())
    assert (weight == weight.round()).all()
    assert np.abs(weight.astype("float32")).max() >= 126


def test_a_preprocess_function_trains_its_own_parameter():
    def clipped(x):
        limit = paddle.static.create_parameter([1], "float32", f"{x.name}_limit", None, False, ones)
        return paddle.minimum(x, limit)

    executor, main, _, loss, _ = programs()
    ones, scope = nn.initializer.Constant(1.0), paddle.static.global_scope()
    options = {"optimizer_func": lambda: paddle.optimizer.SGD(0.1), "executor": executor}
    program = transformed(main, False, act_preprocess_func=clipped, **options).to_program()
    losses = [executor.run(program, {"x": BATCHES[0]}, [loss.name])[0] for _ in range(3)]
    limits = [
        np.array(scope.find_var(v.name).get_tensor())
        for v in program.list_vars()
        if v.name.endswith("_limit")
    ]
    assert len(limits) == 3
    assert all(limit != 1 for limit in limits)
    assert losses[2] < losses[0]


class Tied(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(6, 6)

    def forward(self, x):
        y = self.linear(x)
        if x.mean() > -100:
            y = self.linear(y) + self.linear.weight
        return y


@pytest.mark.parametrize("onnx_format", [False, True])
def test_a_weight_that_other_ops_and_branches_read_keeps_its_values(tmp_path, onnx_format):
    net = Tied()
    expected = net(paddle.to_tensor(BATCHES[0])).numpy()[0]
    result, _ = calibrated(tmp_path, net, algo="abs_max", onnx_format=onnx_format)
    assert 0 < np.abs(result - expected).max() < 0.15


def test_fluid_calibrates_from_a_generator_and_saves_a_folder(tmp_path, level):
    level("2.4")
    net = filled(Net())
    net.eval()
    paddle.jit.save(net, str(tmp_path / "m"), SPEC)
    paddle.enable_static()
    options = {"sample_generator": lambda: ((x,) for x in BATCHES[0]), "algo": "abs_max"}
    executor = paddle.static.Executor(PLACE)
    with pytest.raises(ValueError, match="no batch"):
        passes.PostTrainingQuantization(executor, str(tmp_path), **options).quantize()
    quantizer = passes.PostTrainingQuantization(executor, str(tmp_path), batch_size=2, **options)
    quantizer.quantize()
    quantizer.save_quantized_model(str(tmp_path / "quantized"))
    assert (tmp_path / "quantized" / "__model__").exists()
    np.testing.assert_allclose(loaded(tmp_path / "quantized")[0], loaded(tmp_path / "m")[0], atol=0.03)


def test_weight_quantization_stores_integers_and_their_scales(tmp_path):
    paddle.jit.save(filled(Net()), str(tmp_path / "m"), SPEC)
    passes.WeightQuantization(str(tmp_path)).quantize_weight_to_int(str(tmp_path), generate_test_model=True)
    result, ops = loaded(tmp_path / "test_model" / "model")
    np.testing.assert_allclose(result, loaded(tmp_path / "m")[0], atol=0.02)
    assert len(next(op for op in ops if op.type == "conv2d").attr("conv2d_0.w_0_quant_scale")) == 4
    sizes = [
        (tmp_path / folder / "model.pdiparams").stat().st_size for folder in ("test_model", "quantized_model")
    ]
    assert sizes[0] - sizes[1] == 3 * 4 * 3 * 3 * 3


def test_a_users_pass_adds_an_op_ahead_of_its_reader(static, tmp_path):
    out = paddle.exp(paddle.static.data("x", [1]))
    graph = IrGraph(core.Graph(out.block.program.desc))
    (reader,) = graph.all_op_nodes()
    (x,) = reader.inputs
    doubled = graph.create_var_node("doubled", x.type(), x.shape(), x.dtype())
    graph.link_to(x, graph.create_op_node("scale", {"scale": 2.0}, {"X": x}, {"Out": doubled}))
    graph.update_input_link(x, doubled, reader)
    close(
        paddle.static.Executor().run(graph.to_program(), {"x": np.ones(1, "float32")}, [out.name]),
        [[np.e**2]],
    )
    assert len(out.block.ops) == 1
    graph.draw(str(tmp_path), "graph")
    assert (tmp_path / "graph.dot").read_text().count("->") == 4


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=20, max_size=40))
def test_the_kl_threshold_has_the_least_divergence(counts):
    def divergence(cut):
        p = np.r_[hist[: cut - 1], hist[cut - 1 :].sum()]
        groups = np.split(hist[:cut], np.arange(1, 7) * (cut // 7))
        q = np.concatenate([(group > 0) * group.sum() / max((group > 0).sum(), 1) for group in groups])
        return (p[p > 0] * np.log(p[p > 0] / q[p > 0] * q.sum() / p.sum())).sum()

    hist = np.array([*counts, 1, 1], "float64")
    cuts = [cut for cut in range((len(hist) - 1) // 2, len(hist)) if hist[cut - 1]]
    found = int(passes.cal_kl_threshold.cal_kl_threshold(hist, 1.0, 4))
    assert divergence(found) == pytest.approx(min(map(divergence, cuts)), abs=1e-9)
