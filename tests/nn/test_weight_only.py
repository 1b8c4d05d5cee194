import zlib

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.nn import quant

WEIGHT = np.random.RandomState(0).randn(128, 64).astype("float16")


@pytest.mark.parametrize(
    ("kind", "arch", "group_size", "paddles_crc"),
    [
        ("int8", 80, -1, 2196894493),
        ("int4", 80, 64, 2042697564),
        ("int8", 70, 64, 2296067047),
        ("int4", 70, -1, 3843885070),
    ],
)
def test_the_bytes_are_paddles_and_give_the_weight_back(kind, arch, group_size, paddles_crc):
    stored, scale = quant.weight_quantize(paddle.to_tensor(WEIGHT), f"weight_only_{kind}", arch, group_size)
    assert zlib.crc32(stored.numpy().tobytes()) == paddles_crc
    restored = quant.weight_only_linear(paddle.eye(128), stored, None, scale, kind, arch, group_size)
    np.testing.assert_allclose(restored, WEIGHT, atol=0.51 * scale.numpy().max())


def test_llm_int8_keeps_large_features_exact():
    stored, scale = quant.weight_quantize(paddle.to_tensor(WEIGHT), "llm.int8")
    x = np.zeros((1, 128), "float32")
    x[0, :2] = 1000, 0.25
    want = x @ quant.weight_dequantize(stored, scale, "llm.int8").numpy()
    np.testing.assert_allclose(
        quant.llm_int8_linear(paddle.to_tensor(x), stored, None, scale), want, atol=1e-3
    )
