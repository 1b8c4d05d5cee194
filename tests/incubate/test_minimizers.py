import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.incubate.optimizer.functional import minimize_bfgs, minimize_lbfgs

START = np.array([-1.2, 1.0])
both = pytest.mark.parametrize("minimize", [minimize_bfgs, minimize_lbfgs])


def rosenbrock(x):
    return (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2


@both
def test_the_valley_is_followed_to_its_end(minimize):
    converged, _, x, value, *_ = minimize(rosenbrock, paddle.to_tensor(START), dtype="float64")
    assert converged and value < 1e-12
    np.testing.assert_allclose(x, [1, 1], rtol=1e-6)


@both
def test_a_program_holds_the_loops(minimize, static):
    x = minimize(rosenbrock, paddle.static.data("x", [2], "float64"), dtype="float64")[2]
    np.testing.assert_allclose(paddle.static.Executor().run(feed={"x": START}, fetch_list=x)[0], 1, rtol=1e-6)


@both
def test_an_indefinite_estimate_is_refused(minimize):
    with pytest.raises(ValueError, match="positive definite"):
        minimize(rosenbrock, paddle.ones([2]), initial_inverse_hessian_estimate=-paddle.eye(2))
