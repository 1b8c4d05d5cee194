import subprocess
import sys

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat._core.op_table import TABLE
from paddle_compat.testing import OpTest, gradient_checker, op_test
from paddle_compat.testing.op import Operator

X = np.linspace(0.5, 2, 6).reshape(3, 2)
CPU = paddle.CPUPlace()


def case(base=OpTest, **fields):
    test = base()
    defaults = {"op_type": "scale", "inputs": {"X": X}, "attrs": {"scale": 2.0}, "outputs": {"Out": 2 * X}}
    vars(test).update(defaults | fields)
    return test


@pytest.fixture
def register():
    yield lambda function: paddle.register_op("trial", "X -> Out")(function)
    del TABLE["trial"]
    vars(paddle.ops).pop("trial", None)


def test_a_right_op_passes():
    test = case(python_api=lambda x, scale, bias=0.0: x * scale + bias)
    test.check_output()
    test.check_grad(["X"], "Out")
    case(inputs={"X": (X, [[2, 1]])}, outputs={"Out": (2 * X, [[2, 1]])}).check_output()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"outputs": {"Out": 2.0001 * X}}, "wrong in 6 of 6"),
        ({"outputs": {"Out": 2 * X.reshape(2, 3)}}, "has shape"),
        ({"outputs": {"Out": np.zeros(0)}}, "has shape"),
        ({"outputs": {"Out": X * np.nan}}, "wrong"),
        ({"inputs": {"X": (X, [[2, 1]])}, "outputs": {"Out": (2 * X, [[1, 2]])}}, "LoD"),
        ({"outputs": {"Out": 2 * X, "Mask": X}}, "no output 'Mask'"),
        ({"python_api": lambda x, scale: x}, "by python_api"),
    ],
)
def test_a_wrong_output_fails(fields, message):
    with pytest.raises(AssertionError, match=message):
        case(**fields).check_output()


def test_unchecked_and_shape_only_outputs():
    case(outputs={"Out": 2 * X, "Mask": X, "XShape": X}).check_output(no_check_set=["Mask"])


def test_lists_and_attributes_from_tensors():
    test = case(op_type="sum", inputs={"X": [("a", X), ("b", X)]}, attrs={})
    test.check_output()
    test.check_grad(["a", "b"], "Out")
    case(inputs={"X": X, "ScaleTensor": np.array([2.0])}, attrs={"scale": 9.0}).check_output()


@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-6), ("float32", 1e-2)])
def test_a_wrong_gradient_fails(register, dtype, error):
    register(lambda x: 2 * x + error * 2 * (x - x.detach()))
    test = case(op_type="trial", inputs={"X": X.astype(dtype)}, attrs={})
    test.check_output()
    with pytest.raises(AssertionError, match="gradient of 'X', by static mode"):
        test.check_grad(["X"], "Out")


def test_a_missing_gradient_fails():
    with pytest.raises(AssertionError, match="by python_api"):
        case(python_api=lambda x, scale: (x * scale).detach()).check_grad(["X"], "Out")


def test_the_tests_own_gradients():
    case().check_grad(["X"], "Out", user_defined_grads=[2 * X], user_defined_grad_outputs=[X])
    with pytest.raises(AssertionError, match="gradient"):
        case().check_grad(["X"], "Out", user_defined_grads=[X], user_defined_grad_outputs=[X])


def test_complex_gradients(register):
    register(lambda x: x * x)
    case(op_type="trial", inputs={"X": X + 1j * X[::-1]}, attrs={}).check_grad(["X"], "Out")


def test_before_2_5_python_api_needs_check_eager(level):
    level("2.4")
    test = case(op_test.OpTest, python_api=lambda x, scale: x)
    test.check_output()
    with pytest.raises(AssertionError, match="by python_api"):
        test.check_output(check_eager=True)


def test_bfloat16_bits():
    bits = op_test.convert_float_to_uint16(np.array([1.0, -2.0, 1.006]))
    assert bits.tolist() == [0x3F80, 0xC000, 0x3F80]
    assert op_test.convert_uint16_to_float(bits).tolist() == [1, -2, 1]


def test_operator_runs_on_a_scope_with_selected_rows():
    scope = paddle.static.Scope()
    rows = scope.var("x").get_selected_rows()
    rows.set_height(9)
    rows.set_rows([0, 4, 7])
    rows.get_tensor().set(X, CPU)
    out = scope.var("y").get_selected_rows()
    Operator("scale", X="x", Out="y", scale=2.0).run(scope, CPU)
    assert (out.rows(), out.height()) == ([0, 4, 7], 9)
    np.testing.assert_array_equal(out.get_tensor(), 2 * X)


def test_gradient_checker_passes_every_order(static):
    x = paddle.static.data("x", [3, 2], "float64")
    y = x * x * x
    for check in (
        gradient_checker.grad_check,
        gradient_checker.double_grad_check,
        gradient_checker.triple_grad_check,
    ):
        assert check([x], y, x_init=X)
    assert gradient_checker.triple_grad_check_for_dygraph(lambda xs: xs[0] ** 3, [x], y, X)
    with pytest.raises(RuntimeError, match="order 2"):
        gradient_checker.double_grad_check_for_dygraph(lambda xs: xs[0] ** 2, [x], y, X)


def test_gradient_checker_finds_a_wrong_second_derivative(static, register):
    register(lambda x: 2 * x * x.detach() - x.detach() ** 2)
    x = paddle.static.data("x", [3, 2], "float64")
    y = paddle.ops.trial(x)
    assert gradient_checker.grad_check(x, y, X)
    assert not gradient_checker.double_grad_check(x, y, X, raise_exception=False)


def test_install_wins_over_a_suites_own_files(tmp_path):
    (tmp_path / "op_test.py").write_text("raise SystemExit(3)")
    (tmp_path / "helper.py").write_text("VALUE = 4")
    script = """
import paddle_compat.testing as testing, numpy, unittest
testing.install(preload=False)
import op_test
from paddle.fluid.tests.unittests.helper import VALUE
assert op_test.OpTest is testing.OpTest and numpy.product([VALUE, 2]) == 8 and unittest.TestCase.assertEquals
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
