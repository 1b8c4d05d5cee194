import numpy as np

import paddle_compat as paddle
from sample_table import Sample, check, each, wave

SAMPLES = [
    Sample(paddle.matmul, (wave(2, 3), wave(3, 4)), np.matmul),
    Sample(paddle.matmul, (wave(3), wave(3)), np.matmul),
    Sample(paddle.matmul, (wave(3), wave(2, 3, 4)), np.matmul),
    Sample(paddle.matmul, (wave(5, 2, 3), wave(3)), np.matmul),
    Sample(paddle.matmul, (wave(5, 2, 3), wave(1, 3, 4)), np.matmul),
    Sample(paddle.matmul, (wave(5, 1, 2, 3), wave(2, 3, 4)), np.matmul),
    Sample(paddle.matmul, (wave(3, 2), wave(4, 3), True, True), lambda x, y, *_: x.T @ y.T),
]


@each(SAMPLES)
def test_product(sample):
    check(sample)
