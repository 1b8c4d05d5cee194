import operator

import numpy as np
import pytest
from scipy import special

import paddle_compat as paddle
from paddle_compat import ops
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from sample_table import Sample, check, each, wave

X, Y, POSITIVE = wave(2, 3), wave(3, phase=2.5), wave(2, 3, low=0.5, high=3.0)
A, B = np.array([7, -7, 12, -8]), np.array([2, 2, -8, -3])
NANS = np.array([1.0, np.nan, 3.0]), np.array([np.nan, 2.0, 1.0])

SAMPLES = [
    Sample(paddle.add, (X, Y), np.add),
    Sample(paddle.add, (X, Y), X + 2 * Y, {"alpha": 2}),
    Sample(paddle.subtract, (Y, X), np.subtract),
    Sample(paddle.multiply, (X, Y), np.multiply),
    Sample(paddle.divide, (Y, POSITIVE), np.divide),
    Sample(paddle.divide, (A, B), np.array([3, -3, -1, 2])),
    Sample(paddle.divide, (A, B), A // B, {"rounding_mode": "floor"}),
    Sample(paddle.true_divide, (A, B), (A / B).astype("float32")),
    Sample(paddle.floor_divide, (A, B), np.floor_divide),
    Sample(paddle.remainder, (A, B), np.remainder),
    Sample(paddle.pow, (POSITIVE, Y), np.power),
    Sample(paddle.pow, (X, 3), np.power),
    Sample(paddle.maximum, (X, Y), np.maximum),
    Sample(paddle.minimum, (X, Y), np.minimum),
    Sample(paddle.fmax, NANS, np.fmax, grad=False),
    Sample(paddle.fmin, NANS, np.fmin, grad=False),
    Sample(paddle.heaviside, (np.array([-1.0, 0.0, 2.0]), Y), np.heaviside, grad=False),
    Sample(paddle.atan2, (X, Y), np.arctan2),
    Sample(paddle.hypot, (X, Y), np.hypot),
    Sample(paddle.logaddexp, (X, Y), np.logaddexp),
    Sample(paddle.copysign, (X, Y), np.copysign),
    Sample(paddle.ldexp, (X, A[:3]), np.ldexp),
    Sample(paddle.nextafter, (X, Y), np.nextafter, grad=False, rtol=0),
    Sample(paddle.gcd, (A, B), np.gcd),
    Sample(paddle.lcm, (A, B), np.lcm),
    Sample(paddle.gammainc, (POSITIVE, POSITIVE[0]), special.gammainc, grad=False),
    Sample(paddle.gammaincc, (POSITIVE, POSITIVE[0]), special.gammaincc, grad=False),
    Sample(paddle.lerp, (X, Y, 0.3), 0.7 * X + 0.3 * Y),
    Sample(paddle.lerp, (X, Y, POSITIVE), X + POSITIVE * (Y - X)),
    Sample(paddle.add_n, ([X, POSITIVE, X],), 2 * X + POSITIVE),
    Sample(ops.elementwise_mul, (X, Y[:2]), X * Y[:2, None], {"axis": 0}),
    Sample(ops.elementwise_sub, (Y[:2], X), Y[:2, None] - X, {"axis": 0}),
]
for name in "add sub mul truediv pow lt le gt ge eq ne".split():
    function = getattr(operator, name)
    for operands in ((POSITIVE, Y), (POSITIVE, 1.5), (2, POSITIVE)):
        SAMPLES.append(Sample(function, operands, function))
for name in "floordiv mod and_ or_ xor".split():
    function = getattr(operator, name)
    SAMPLES += [Sample(function, operands, function) for operands in ((A, B), (A, 3), (9, B))]
SAMPLES += [Sample(f, (A,), f) for f in (operator.neg, operator.abs, operator.invert)]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


def at(level):
    return state.changed(level=LEVELS[level])


@pytest.mark.parametrize(
    "level, left, right, want",
    [
        ("2.5", "float32", "float64", paddle.float32),
        ("2.6", "float32", "float64", paddle.float64),
        ("2.6", "int64", "float32", paddle.int64),
        ("2.6", "int32", "int64", paddle.int32),
        ("2.5", "float64", "complex64", paddle.complex128),
        ("3.3", "float16", "bfloat16", paddle.float32),
    ],
)
def test_promotion(level, left, right, want):
    with at(level):
        assert (paddle.ones([2], left) + paddle.ones([2], right)).dtype == want


def test_mixed_types_are_refused_by_functions_and_by_paddle_3():
    whole, real = paddle.to_tensor([1]), paddle.to_tensor([0.5])
    with pytest.raises(TypeError, match="int64 and float32"):
        paddle.add(whole, real)
    with at("3.3"), pytest.raises(TypeError, match="int64 and float32"):
        whole + real


def test_numbers_beside_integers():
    x = paddle.to_tensor([7])
    assert (x + 0.5).numpy().tolist() == [7.5]
    assert (x / 2).dtype == paddle.float32
    assert (x + (2**60 + 1)).numpy().tolist() == [2**60 + 8]
    assert (x > 6.5).numpy().tolist() == [True]


def test_numpy_operands_give_tensors_of_the_tensors_type():
    x = paddle.to_tensor([1.0, 2.0])
    for result in (np.array([2.0, 2.0]) * x, x * np.array([2.0, 2.0], "float32"), np.float64(2) * x):
        assert isinstance(result, paddle.Tensor)
        assert result.numpy().tolist() == [2.0, 4.0]
    assert (np.float64(2) * x).dtype == paddle.float32


def test_floor_division_truncates_in_2_4():
    with at("2.4"):
        assert (paddle.to_tensor(A) // paddle.to_tensor(B)).numpy().tolist() == [3, -3, -1, 2]


@pytest.mark.cpu
def test_integer_division_by_zero_is_an_error():
    with pytest.raises(ValueError, match="division by zero"):
        paddle.to_tensor([1]) // 0


@pytest.mark.parametrize("level, want", [("2.6", 0.0), ("3.3", 0.5)])
def test_gradient_of_maximum_at_a_tie(level, want):
    x = paddle.to_tensor([3.0], stop_gradient=False)
    with at(level):
        paddle.maximum(x, paddle.to_tensor([3.0])).backward()
    assert x.grad.numpy().tolist() == [want]


def test_shapes_that_do_not_broadcast_name_the_op():
    with pytest.raises(ValueError, match="elementwise_add"):
        paddle.ones([2]) + paddle.ones([3])


def test_in_place_forms_keep_the_shape():
    x = paddle.ones([2])
    assert x.add_(paddle.ones([1])) is x
    assert x.numpy().tolist() == [2.0, 2.0]
    with pytest.raises(ValueError, match="shape"):
        x.add_(paddle.ones([2, 2]))


def test_paddle_3_keywords():
    out = paddle.empty([1])
    assert paddle.subtract(input=paddle.full([1], 5), other=paddle.ones([1]), out=out) is out
    assert out.numpy().tolist() == [4.0]


def test_broadcast_shape():
    assert paddle.broadcast_shape([2, 1, 3], [-1, 3]) == [2, -1, 3]
    assert paddle.broadcast_shapes([2, 1], [3], []) == [2, 3]


def test_add_n_mixes_scalars_with_one_element_tensors():
    scalar, vector = paddle.to_tensor(1.0), paddle.to_tensor([2.0])
    assert paddle.add_n([scalar, vector, scalar]).tolist() == [4.0]
    with pytest.raises(ValueError, match="must be equal"):
        paddle.add_n([scalar, paddle.ones([2])])


def test_only_a_positive_tensor_is_true():
    values = [2.0, 1, True, 0.0, False, -0.5, -1, float("nan")]
    assert [bool(paddle.to_tensor([value])) for value in values] == [True] * 3 + [False] * 5
