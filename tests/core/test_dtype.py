import numpy as np
import pytest

import paddle_compat as paddle


@pytest.mark.parametrize(
    ("dtype", "values", "bits"),
    [
        (paddle.float8_e4m3fn, [0.3125, 1.75, 96.0, 448.0, -448.0], [42, 62, 108]),
        (paddle.float8_e5m2, [0.3125, 1.75, 96.0, 1024.0, -57344.0], [53, 63, 86]),
    ],
)
def test_a_cast_to_float8_rounds_and_saturates(dtype, values, bits):
    small = paddle.to_tensor([0.3, 1.7, 100.0, 1000.0, -1e6]).astype(dtype)
    assert small.astype("float32").tolist() == values
    assert small.numpy().dtype == np.int8 and small.numpy()[:3].tolist() == bits
    assert "0.31250000" in repr(small)
    assert paddle.finfo(dtype).min == values[-1]


def test_uint16_is_a_type_of_its_own_but_its_name_means_bfloat16():
    x = paddle.to_tensor([1.7, 100.0])
    assert x.astype(paddle.uint16).tolist() == [1, 100]
    assert x.astype("uint16").dtype == paddle.bfloat16
    assert x.astype(paddle.uint32).numpy().dtype == np.uint32
    assert paddle.iinfo(paddle.uint32).max == 2**32 - 1
