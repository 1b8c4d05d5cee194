"""Updating all parameters at once gives what an op for each gives, which is how operator statistics see it."""

import pickle

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid, optimizer
from paddle_compat._core.state import state

NAMES = "SGD Momentum Adam AdamW Adamax Adagrad Adadelta RMSProp Lamb NAdam RAdam ASGD Rprop".split()
MAKERS = {
    name: lambda given, name=name: getattr(optimizer, name)(0.01, parameters=given) for name in NAMES
} | {
    "centered": lambda given: optimizer.RMSProp(0.01, momentum=0.5, centered=True, parameters=given),
    "window": lambda given: optimizer.ASGD(0.01, 3, given),
    "masters": lambda given: optimizer.Lamb(0.01, parameters=given, multi_precision=True),
    "lookahead": lambda given: paddle.incubate.LookAhead(optimizer.SGD(0.1, given), k=2),
    "average": lambda given: paddle.incubate.ModelAverage(0.5, given, 2, 3),
    "ftrl": lambda given: fluid.optimizer.Ftrl(0.01, 0.01, parameter_list=given),
    "decayed": lambda given: fluid.optimizer.DecayedAdagrad(0.01, parameter_list=given),
    "lars": lambda given: fluid.optimizer.LarsMomentum(0.01, 0.9, parameter_list=given),
}
#: More small parameters than one pack holds, one that goes alone, and several types.
SHAPES = [[3], [], [2, 3], *[[128, 128]] * 5, [129, 128], [1], [4], [2, 2], [5]]
DTYPES = ["float32"] * 10 + ["float64", "float16", "float16"]


def trained(make):
    random = np.random.default_rng(0)
    parameters = list(map(paddle.create_parameter, SHAPES, DTYPES))
    for parameter, dtype in zip(parameters, DTYPES):
        parameter.set_value(np.asarray(random.normal(size=parameter.shape), dtype))
    parameters[2].optimize_attr["learning_rate"] = 0.5
    made = make(parameters)
    for step in range(7):
        for parameter in parameters[step == 1 :]:  # The first falls a step behind.
            slope = np.asarray(random.uniform(0.5, 1, parameter.shape), "float32")
            (parameter.astype("float32") * paddle.to_tensor(slope)).sum().backward()
        made.step()
        made.clear_grad(set_to_zero=False)
    saved = made.state_dict()
    return {parameter.name: parameter for parameter in parameters} | saved.pop("master_weights", {}) | saved


@pytest.mark.parametrize("name", MAKERS)
def test_parameters_and_state_agree(name):
    runs, seen = [], []
    for observers in ((), (lambda op, *_: seen.append(op.type),)):
        with state.changed(observers=observers), paddle.utils.unique_name.guard():
            runs.append(trained(MAKERS[name]))
    assert runs[0].keys() == runs[1].keys()
    assert not any(type.startswith("merged_") for type in seen)
    for key, value in runs[0].items():
        precision = 2e-3 if value.dtype == paddle.float16 else 1e-5
        np.testing.assert_allclose(value, runs[1][key], rtol=precision, atol=precision / 10, err_msg=key)


def test_state_that_lies_side_by_side_is_saved_copied_and_replaced(tmp_path):
    def step(made):
        for parameter in made._parameters():
            parameter.square().sum().backward()
        made.step()
        made.clear_grad()

    first = optimizer.Adamax(0.1, parameters=[paddle.create_parameter([3], "float32") for _ in range(10)])
    step(first)
    paddle.save(first.state_dict(), str(tmp_path / "state"))
    loaded, copied = pickle.loads(pickle.dumps(first)), pickle.loads(pickle.dumps(first))
    for value in loaded.state_dict().values():
        value.data = paddle.zeros_like(value)
    loaded.set_state_dict(paddle.load(str(tmp_path / "state")))
    for made in (first, loaded, copied):
        step(made)
        for ours, expected in zip(made._parameters(), first._parameters(), strict=True):
            np.testing.assert_array_equal(ours, expected)
