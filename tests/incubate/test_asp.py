import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.incubate import asp

WEIGHT = np.random.RandomState(0).randn(5, 6).astype("float32")


def close(found, from_paddle):
    np.testing.assert_allclose(found, from_paddle, rtol=1e-5)


@pytest.mark.parametrize(
    ("algo", "expected"),
    [
        ("MASK_1D", [5.74493, -2.30846, -2.10913, 2.65149, 5.9029, 0.999031]),
        ("MASK_2D_GREEDY", [4.9839, -2.18679, -2.10913, 2.65149, 4.89442, 1.94635]),
        ("MASK_2D_BEST", [3.53291, -0.0296822, 1.46836, 2.89451, 4.89442, 2.71847]),
    ],
)
def test_masks_are_paddles(algo, expected):
    close((asp.create_mask(WEIGHT, asp.MaskAlgo[algo]) * WEIGHT).sum(0), expected)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 7), min_size=1, max_size=4), st.sampled_from(list(asp.MaskAlgo)))
def test_a_masked_tensor_passes_its_check(shape, algo):
    x = np.random.RandomState(0).randn(*shape)
    assert asp.check_sparsity(x * asp.create_mask(x, algo), asp.CheckMethod.get_checking_method(algo))


def test_training_keeps_a_layer_sparse_also_after_resuming():
    net = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 2))
    asp.set_excluded_layers([net[1].full_name()])
    optimizer = asp.decorate(paddle.optimizer.Adam(0.1, parameters=net.parameters()))
    assert list(asp.prune_model(net)) == [net[0].weight.name]
    optimizer.set_state_dict(optimizer.state_dict())
    net(paddle.randn([4, 8])).square().mean().backward()
    optimizer.step()
    assert [asp.calculate_density(layer.weight.numpy()) for layer in net] == [0.5, 1]


def test_training_keeps_a_program_sparse(static):
    loss = paddle.static.nn.fc(paddle.static.data("x", [4, 8]), 8).square().mean()
    executor, program = paddle.static.Executor(), loss.block.program
    with pytest.raises(AssertionError, match="decorate"):
        asp.prune_model(program)
    asp.decorate(paddle.optimizer.SGD(0.1)).minimize(loss)
    executor.run(paddle.static.default_startup_program())
    asp.prune_model(program)
    (weight,) = executor.run(program, {"x": np.ones([4, 8], "float32")}, ["fc_0.w_0"])
    assert asp.check_sparsity(weight.T)
    assert asp.calculate_density(weight) == 0.5
