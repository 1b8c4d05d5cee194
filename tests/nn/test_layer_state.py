import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn


def model():
    net = nn.Sequential(
        ("first", nn.Linear(2, 3)), ("act", nn.ReLU()), ("last", nn.Linear(3, 1, bias_attr=False))
    )
    net.register_buffer("steps", paddle.to_tensor([3]))
    net.scratch = paddle.zeros([1])
    return net


def test_a_state_dict_carries_a_model():
    source, target, x = model(), model(), paddle.ones([1, 2])
    assert list(source.state_dict()) == ["steps", "first.weight", "first.bias", "last.weight"]
    assert target.set_state_dict({k: v.numpy() for k, v in source.state_dict().items()}) == ([], [])
    assert target(x).tolist() == source(x).tolist()


def test_values_that_do_not_fit_are_reported():
    with pytest.warns(UserWarning, match="Skip loading"):
        keys = nn.Linear(2, 2).set_state_dict({"weight": np.ones((3, 3), "float32"), "other": 1})
    assert keys == (["weight", "bias"], ["weight", "other"])
    with (
        pytest.warns(UserWarning, match="is not found in the provided dict"),
        pytest.raises(RuntimeError, match="bias"),
    ):
        nn.Linear(2, 2).load_state_dict({})


def test_a_cast_keeps_the_parameters_and_their_gradients():
    net = model()
    weight = net.get_parameter("first.weight")
    net(paddle.ones([1, 2])).backward()
    net.to(dtype="float64")
    assert net.first.weight is weight
    assert (weight.dtype, weight.grad.dtype, net.steps.dtype) == (
        paddle.float64,
        paddle.float64,
        paddle.float64,
    )
    net.clear_gradients()
    assert not weight.grad.any()


def test_lazy_parameters_wait_for_their_values():
    with paddle.LazyGuard():
        layer = nn.Linear(2, 2, nn.initializer.Constant(3.0))
    assert (layer.weight.shape, layer.weight._is_initialized()) == ([2, 2], False)
    for parameter in layer.parameters():
        parameter.initialize()
    assert layer(paddle.ones([2])).tolist() == [6, 6]


def test_a_layer_list_renumbers_its_layers():
    a, b, c = (nn.Linear(1, n) for n in (1, 2, 3))
    layers = nn.LayerList([a, c])
    layers.insert(1, b)
    del layers[0]
    assert (list(layers), layers[-1], list(layers[1:])) == ([b, c], c, [c])
    assert (
        list(layers.state_dict())
        == list(layers._twin.state_dict())
        == ["0.weight", "0.bias", "1.weight", "1.bias"]
    )
    with pytest.raises(IndexError):
        layers[2]


def test_keyed_containers_own_their_items():
    layers = nn.LayerDict({"a": nn.Linear(1, 1), "b": nn.PReLU()})
    parameters = nn.ParameterList(layers.pop("a").parameters())
    assert (list(layers.state_dict()), list(parameters.state_dict())) == (["b._weight"], ["0", "1"])


def test_weight_norm_leaves_the_function_as_it_was():
    layer, x = nn.Linear(2, 3), paddle.ones([1, 2])
    before, weight = layer(x).numpy(), layer.weight.numpy()
    nn.utils.weight_norm(layer)
    np.testing.assert_allclose(layer.weight_g, np.linalg.norm(weight, axis=1), rtol=1e-5)
    np.testing.assert_allclose(layer(x), before, atol=1e-6)
    layer(x).sum().backward()
    assert layer.weight_g.grad.any()
    np.testing.assert_allclose(nn.utils.remove_weight_norm(layer).weight, weight, atol=1e-6)


def test_spectral_norm_makes_the_greatest_singular_value_one():
    layer = nn.utils.spectral_norm(
        nn.Linear(2, 2, nn.initializer.Assign([[3, 0], [1, 1]])), n_power_iterations=10
    )
    (layer(paddle.ones([2])) + layer(paddle.ones([2]))).sum().backward()
    assert np.linalg.norm(layer.weight.numpy(), 2) == pytest.approx(1, rel=1e-4)


def test_gradients_are_clipped_in_place():
    x = paddle.zeros([2])
    x.stop_gradient = False
    (x * paddle.to_tensor([3.0, 4.0])).sum().backward()
    assert float(nn.utils.clip_grad_norm_(x, 1.0)) == 5
    nn.utils.clip_grad_value_([x], 0.7)
    assert x.grad.tolist() == pytest.approx([0.6, 0.7], rel=1e-5)


def test_parameters_as_a_vector():
    layer = nn.Linear(2, 1)
    nn.utils.vector_to_parameters(paddle.to_tensor([1.0, 2.0, 3.0]), layer.parameters())
    assert (layer.bias.tolist(), nn.utils.parameters_to_vector(layer.parameters()).tolist()) == (
        [3],
        [1, 2, 3],
    )


def test_a_parameter_made_from_a_tensor_is_registered():
    layer = nn.Layer()
    layer.scale, layer.frozen = nn.Parameter(paddle.ones([2])), nn.Parameter(paddle.ones([1]), False)
    assert [p.trainable for p in layer.parameters()] == [True, False]


@pytest.mark.parametrize(("name", "wanted"), [("2.6", paddle.float64), ("3.3", paddle.int64)])
def test_which_casts_take_integer_buffers(level, name, wanted):
    level(name)
    assert model().astype("float64").steps.dtype is wanted
    assert model().float().steps.dtype is paddle.int64


def test_hooks_can_go_first_see_keywords_and_outlive_an_error():
    layer, seen = paddle.nn.Identity(), []
    layer.forward = lambda x, by: x / by
    layer.register_forward_pre_hook(lambda _, args: args[0] + 2)
    layer.register_forward_pre_hook(lambda _, args, kw: ((args[0] * 2,), kw), prepend=True, with_kwargs=True)
    layer.register_forward_hook(
        lambda _, args, kw, out: seen.append((kw, out)), with_kwargs=True, always_call=True
    )
    assert layer(1, by=2) == 2
    with pytest.raises(ZeroDivisionError):
        layer(1, by=0)
    assert seen == [({"by": 2}, 2), ({"by": 0}, None)]
