"""Paddle 3's `.json` programs. `tools/roundtrip.py` checks what we write against Paddle itself."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import fluid, inference, nn, static
from paddle_compat._core.op_table import TABLE
from paddle_compat._core.signatures import kernel
from paddle_compat._formats.pir.nodes import all_ops, attribute_node, attributes_of, body_of, name_of

X = np.sin(np.arange(12) + 1).reshape(4, 3).astype("float32")


@pytest.fixture(autouse=True)
def at_3_3(level):
    level("3.3")


class Holding(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.linear, self.function = nn.Linear(3, 3), function

    def forward(self, x):
        return self.function(self.linear(x))


def saved(layer, folder):
    paddle.jit.save(layer, folder / "m", [static.InputSpec([None, 3], name="x")])
    return folder / "m"


def written_ops(prefix):
    return list(all_ops(body_of(json.loads(prefix.with_suffix(".json").read_text())["program"], 0)))


def early_return(x):
    if x.shape[0] > 2:
        return x * 2
    return x - 1


def swapping_loop(x):
    a, b, i = x, x * 2, paddle.zeros([1])
    while i < 3:
        a, b, i = b, a + b, i + 1
    return a - x


def nested_loops(x):
    total = x[0]
    for i in range(paddle.shape(x)[0]):
        rows = []
        for j in range(i + 1):
            if j == 1:
                continue
            rows.append(x[j])
        total = total + paddle.stack(rows).sum(0)
    return total


def list_of_nested_loops(x):
    rows = []
    for i in range(paddle.shape(x)[0]):
        for j in range(i + 1):
            rows.append(x[j] * x[i])
    return paddle.stack(rows)


def growing_tensor(x):
    y = x[:1]
    while paddle.shape(y)[0] < 5:
        y = paddle.concat([y, y[-1:] * 2])
    return y


def two_lists(x):
    first = []
    for i in range(paddle.shape(x)[0]):
        first.append(x[i])
    last = first.pop()
    return paddle.stack(first[:1]) + last + first[-1]


def writes(x):
    y = x * 1
    kept = y.clone()
    y[1:, ::2] = 0.5
    y[0] = kept[-1]
    return y + kept + x[::-1]


def whole_numbers(x):
    n = (x * 9).astype("int32")
    return (n.sum() + fluid.layers.elementwise_div(n, paddle.full([1], 2, "int32")).sum()).astype(
        "float32"
    ) + x


def odd_numbers(x):
    return paddle.where(x > 0, x, paddle.full_like(x, -math.inf)).exp() + paddle.nan_to_num(x.log())


def old_axis(x):
    return fluid.layers.elementwise_add(x.unsqueeze(2).tile([1, 1, 2]), x[0], axis=1)


FUNCTIONS = [early_return, swapping_loop, nested_loops, growing_tensor, two_lists, writes]
FUNCTIONS += [list_of_nested_loops, whole_numbers, odd_numbers, old_axis]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_model_comes_back_and_each_op_has_its_kernels_signature(function, tmp_path):
    layer = Holding(function)
    loaded = paddle.jit.load(prefix := saved(layer, tmp_path))
    for x in map(paddle.to_tensor, (X, X[:2])):
        np.testing.assert_allclose(loaded(x).numpy(), layer(x).numpy(), rtol=1e-5)
    for node in written_ops(prefix):
        if node["#"].startswith("1.") and name_of(node) not in ("if", "while"):
            expected = kernel(name_of(node), "pir", "3.3")
            assert (len(node["I"]), len(node["O"])) == (len(expected.arguments), len(expected.results))
            assert list(attributes_of(node)) == [x.name for x in expected.attrs]


class Counting(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([3]))

    def forward(self, x):
        before = self.total.clone()
        paddle.assign(self.total + x[0], self.total)
        return before + self.total


def test_a_model_keeps_its_state_between_calls(tmp_path):
    loaded = paddle.jit.load(saved(Counting(), tmp_path))
    np.testing.assert_allclose(
        [loaded(X).numpy() for _ in range(3)], [X[0] * n for n in (1, 3, 5)], rtol=1e-6
    )


def test_a_loaded_model_trains_as_the_layer_does(tmp_path):
    layer = Holding(lambda y: (y * y.detach()).sum())
    loaded = paddle.jit.load(saved(layer, tmp_path))
    for model in (layer, loaded):
        model.train()
        model(paddle.to_tensor(X)).backward()
    gradients = [{x.ndim: x.grad.numpy() for x in model.parameters()} for model in (layer, loaded)]
    np.testing.assert_allclose(gradients[0][2], gradients[1][2], rtol=1e-5)


def test_the_flag_chooses_the_format(tmp_path):
    saved(nn.Linear(3, 2), tmp_path)
    assert (tmp_path / "m.json").exists() and paddle.get_flags("FLAGS_enable_pir_api")["FLAGS_enable_pir_api"]
    assert paddle.framework.use_pir_api()
    paddle.set_flags({"FLAGS_enable_pir_api": 0})
    assert not paddle.framework.use_pir_api()
    saved(nn.Linear(3, 2), tmp_path)
    assert (tmp_path / "m.pdmodel").exists() and not (tmp_path / "m.json").exists()


def test_ops_that_only_a_program_desc_has_are_saved_in_one(tmp_path):
    layer = Holding(lambda y: fluid.layers.cos_sim(y, y + 1))
    with pytest.warns(UserWarning, match="cos_sim"):
        prefix = saved(layer, tmp_path)
    assert prefix.with_suffix(".pdmodel").exists()
    np.testing.assert_allclose(
        paddle.jit.load(prefix)(X).numpy(), layer(paddle.to_tensor(X)).numpy(), rtol=1e-5
    )


def test_a_users_op_is_a_custom_op(tmp_path, monkeypatch):
    monkeypatch.setitem(TABLE, "blend", None)
    del TABLE["blend"]
    paddle.register_op("blend", "A B* -> Out")(
        lambda a, b, *, shares=(): a + sum(x * s for x, s in zip(b, shares))
    )
    layer = Holding(lambda y: paddle.ops.blend(y, [y, y.exp()], shares=[0.5, 2.0]))
    prefix = saved(layer, tmp_path)
    assert "3.blend" in [node["#"] for node in written_ops(prefix)]
    np.testing.assert_allclose(
        paddle.jit.load(prefix)(X).numpy(), layer(paddle.to_tensor(X)).numpy(), rtol=1e-5
    )


def test_a_mixed_precision_copy_has_the_format_that_its_name_says(tmp_path):
    layer = nn.Linear(3, 2)
    saved(layer, tmp_path)
    files = [str(tmp_path / name) for name in ("m.json", "m.pdiparams", "half.json", "half.pdiparams")]
    inference.convert_to_mixed_precision(*files, inference.PrecisionType.Half, inference.PlaceType.CPU)
    assert "t_f16" in (tmp_path / "half.json").read_text()
    got = paddle.jit.load(tmp_path / "half")(X).numpy()
    np.testing.assert_allclose(got, layer(paddle.to_tensor(X)).numpy(), atol=1e-2)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("1.tanh", "1.unheard_of", "pd_op.unheard_of"),
        ("t_f32", "t_f4", "the type f4"),
        ('"N":"transpose_x"', '"N":"sideways"', "pd_op.matmul with sideways"),
    ],
)
def test_what_we_lack_is_named_and_not_called_damage(old, new, named, tmp_path):
    file = saved(Holding(paddle.tanh), tmp_path).with_suffix(".json")
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(NotImplementedError, match=named):
        paddle.jit.load(file)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.floats() | st.integers(-(2**63), 2**63 - 1) | st.booleans(), max_size=4))
def test_an_attribute_survives_json(values):
    text = json.dumps({"A": [{"N": "values", "AT": attribute_node("[Scalar]", values)}]}, allow_nan=False)
    np.testing.assert_equal(attributes_of(json.loads(text))["values"], values)


def test_the_program_alone_says_which_parameters_are_frozen(tmp_path):
    layer = Holding(paddle.tanh)
    layer.linear.bias.stop_gradient = True
    loaded = paddle.jit.load(saved(layer, tmp_path))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.json", "m.pdiparams"]
    assert {weight.ndim: weight.stop_gradient for weight in loaded.parameters()} == {1: True, 2: False}
