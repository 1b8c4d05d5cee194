"""A parameter that an optimizer lists twice takes two updates a step. The values are real Paddle's."""

import numpy as np
import pytest

import paddle_compat as paddle


@pytest.mark.parametrize(
    ("name", "kind", "clip", "wanted"),
    [
        ("2.6", "Adam", None, [-0.1929, -0.1825, 0.0571, 0.0675]),
        ("2.6", "AdamW", None, [-0.1921, -0.1821, 0.0565, 0.0664]),
        ("2.6", "Adam", 0.5, [-0.136, -0.1696, 0.114, 0.0804]),
        ("3.3", "Adam", 0.5, [-0.0599, -0.1507, 0.1901, 0.0993]),
    ],
)
def test_three_steps(level, name, kind, clip, wanted):
    level(name)
    layer = paddle.nn.Linear(2, 2)
    layer.weight.set_value(np.float32([[0.125, 0.25], [0.375, 0.5]]))
    optimizer = getattr(paddle.optimizer, kind)(
        0.1,
        parameters=[layer.weight, layer.bias, layer.weight],
        grad_clip=clip and paddle.nn.ClipGradByGlobalNorm(clip),
    )
    for _ in range(3):
        (layer(paddle.to_tensor([[0.25, 0.5]])) ** 2).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
    np.testing.assert_allclose(layer.weight.numpy().ravel(), wanted, atol=1e-4)
