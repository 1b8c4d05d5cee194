import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import static
from paddle_compat.nn import init
from sample_table import wave


@pytest.mark.parametrize(
    ("fill", "options", "spread"),
    [
        (init.kaiming_uniform_, {}, 0.141),
        (init.kaiming_normal_, {"a": 1, "mode": "fan_out"}, 0.0333),
        (init.xavier_uniform_, {}, 0.0447),
        (init.xavier_normal_, {"gain": 2.0}, 0.0894),
        (init.trunc_normal_, {"std": 5.0}, 1.142),
    ],
)
def test_spreads_are_those_of_paddle_3(fill, options, spread):
    assert fill(paddle.zeros([100, 900]), **options).std().item() == pytest.approx(spread, rel=0.01)


def test_fixed_values():
    assert init.eye_(paddle.zeros([2, 3])).tolist() == [[1, 0, 0], [0, 1, 0]]
    assert init.constant_(paddle.zeros([2]), 3).tolist() == [3, 3]


def test_the_top_level_softmax_has_torchs_implicit_axis():
    assert paddle.ones([2, 3, 4]).softmax()[0, 0, 0].item() == 0.5
    assert paddle.softmax(paddle.ones([2, 4]))[0, 0].item() == 0.25


@pytest.mark.usefixtures("static")
def test_weight_norm_starts_as_the_plain_weight_and_trains_its_length():
    v, x = wave(3, 2).astype("float32"), wave(4, 3, phase=2).astype("float32")
    attr = static.WeightNormParamAttr(1, "w", paddle.nn.initializer.Assign(v))
    out = static.nn.fc(static.data("x", [4, 3]), 2, weight_attr=attr, bias_attr=False)
    static.append_backward(out.sum())
    executor = static.Executor()
    executor.run(static.default_startup_program())
    got, slope = executor.run(feed={"x": x}, fetch_list=[out, "w_g@GRAD"])
    np.testing.assert_allclose(got, x @ v, atol=1e-6)
    np.testing.assert_allclose(slope[0], (x @ v).sum(0) / np.linalg.norm(v, axis=0), atol=1e-6)
