"""Dygraph as 1.5 and 1.6 wrote it."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.fluid import dygraph as D
from paddle_compat.fluid.dygraph_grad_clip import GradClipByGlobalNorm, GradClipByValue

IMAGE = (2, 4, 5, 5)


def wave(*shape):
    return D.to_variable(np.sin(1.0 + 1.7 * np.arange(np.prod(shape))).astype("float32").reshape(shape))


@pytest.fixture(autouse=True)
def in_1_8(level):
    level("1.8")
    with D.guard():
        yield


@pytest.mark.parametrize(
    ("kind", "old", "new", "shapes"),
    [
        ("Conv2D", (6, 3, 2, 1), (4, 6, 3, 2, 1), [IMAGE]),
        ("Conv3D", (2, 2), (1, 2, 2), [(1, 1, 3, 3, 3)]),
        ("Conv2DTranspose", (3, None, 2, 1, 2), (4, 3, 2, None, 1, 2), [IMAGE]),
        ("Conv2DTranspose", (3, 7), (4, 3, 3, 7), [IMAGE]),
        ("Conv3DTranspose", (2, None, 2, 1, 2), (1, 2, 2, 1, 2), [(1, 1, 3, 3, 3)]),
        ("Pool2D", (2, "avg", 2), (2, "avg", 2), [IMAGE]),
        ("BatchNorm", (4, "relu"), (4, "relu"), [IMAGE]),
        ("GroupNorm", (2, 0.1), (4, 2, 0.1), [IMAGE]),
        ("LayerNorm", (True, False, 2, 0.1), ([5, 5], True, False, 0.1), [IMAGE]),
        ("SpectralNorm", (1, 2), ([3, 4], 1, 2), [(3, 4)]),
        ("GRUUnit", (6,), (6,), [(2, 6), (2, 2)]),
        ("PRelu", ("channel",), ("channel", 4), [IMAGE]),
        ("BilinearTensorProduct", (5,), (3, 4, 5), [(2, 3), (2, 4)]),
    ],
)
def test_a_layer_with_a_name_scope_equals_its_successor(kind, old, new, shapes):
    first, successor = getattr(D, kind)("scope", *old), getattr(D, kind)(*new)
    first.set_dict(successor.state_dict())
    inputs = [wave(*shape) for shape in shapes]
    np.testing.assert_array_equal(first(*inputs)[0].numpy(), successor(*inputs)[0].numpy())
    assert isinstance(first, getattr(D, kind)) and first.full_name() == f"scope/{kind}_0"


def test_fc_flattens_and_sums_its_inputs():
    layer, x, y = fluid.FC("fc", 3, act="relu"), wave(2, 2, 2), wave(2, 5)
    out = layer([x, y])
    want = x.numpy().reshape(2, 4) @ layer.weight[0].numpy() + y.numpy() @ layer.weight[1].numpy()
    np.testing.assert_allclose(out.numpy(), want.clip(0), atol=1e-6)


def test_embeddings_drop_the_last_axis_and_share_by_the_old_attribute():
    first, second = (D.Embedding("words", [5, 3], param_attr="table") for _ in range(2))
    assert first.weight.name != second.weight.name
    second._w = first._w
    assert np.array_equal(second(D.to_variable(np.array([[4], [1]]))).numpy(), first._w.numpy()[[4, 1]])


class Head(D.Layer):
    def _build_once(self, x):
        self.gain = self.create_parameter(fluid.ParamAttr(), [x.shape[1]], "float32")

    def forward(self, x):
        return x * self.gain


class Net(D.Layer):
    def __init__(self, name_scope):
        super().__init__(name_scope)
        self.conv = D.Conv2D(self.full_name(), num_filters=2, filter_size=3)
        self.fc = D.FC(self.full_name(), 3)
        self.head = Head(self.full_name())

    def forward(self, x):
        return self.head(self.fc(self.conv(x)))


@pytest.mark.parametrize(
    ("clip", "norm"), [(GradClipByGlobalNorm(0.01), 2), (GradClipByValue(-0.01, 0.01), np.inf)]
)
def test_an_optimizer_finds_the_parameters_and_clips_in_minimize(clip, norm):
    optimizer, net = fluid.optimizer.SGD(1.0), Net("net")
    loss = fluid.layers.reduce_sum(net(wave(*IMAGE)))
    before = [p.numpy() for p in net.parameters()]
    loss.backward()
    optimizer.minimize(loss, grad_clip=clip)
    steps = [(p.numpy() - old).ravel() for p, old in zip(net.parameters(), before)]
    assert len(steps) == 5 and all(step.any() for step in steps)
    assert np.linalg.norm(np.concatenate(steps), norm) == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("names", ["ours", "1.5"])
def test_a_folder_of_parameters_loads_before_the_first_call(tmp_path, names):
    with D.guard():
        net, optimizer = Net("net"), fluid.optimizer.SGD(D.NoamDecay(4, 10, begin=7))
        want = net(wave(*IMAGE)).numpy()
        if names == "1.5":
            leaves = "Conv2D_0.w_0 Conv2D_0.b_0 FC_0.w_0 FC_0.b_0 Head_0.w_0".split()
            for parameter, leaf in zip(net.parameters(), leaves):
                parameter.name = f"net/Net_0/{leaf}"
        D.save_persistables(net.state_dict(), tmp_path, optimizer)
    with D.guard():
        values, schedules = D.load_persistables(tmp_path)
        net, optimizer = Net("net"), fluid.optimizer.SGD(D.NoamDecay(4, 10))
        net.load_dict(values)
        optimizer.load(schedules)
        assert np.array_equal(net(wave(*IMAGE)).numpy(), want) and optimizer._learning_rate.step_num == 7
        other = Net("other")
        other.load_dict(values)
        with pytest.raises(RuntimeError, match="other/Net_0/Conv2D_0.w_0"):
            other(wave(*IMAGE))


def test_an_optimizer_has_its_rate_variable_before_minimize():
    paddle.enable_static()
    schedule = fluid.layers.piecewise_decay([2], [0.5, 0.25])
    assert fluid.optimizer.Momentum(schedule, 0.9)._global_learning_rate() is schedule


def test_every_tensor_is_true_once_a_layer_has_a_name_scope():
    zero = D.to_variable(np.zeros(1, "float32"))
    assert not zero
    D.FC("fc", 1)
    assert zero and wave(2, 2)
