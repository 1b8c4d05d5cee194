"""One row of samples for each function drives its value, dtype, gradient and static-mode checks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat._core.state import state
from paddle_compat._executor.executor import Executor
from paddle_compat._graph.backward import gradients
from paddle_compat._graph.program import default_main_program

STEP = 1e-6


def wave(*shape, low=-1.0, high=1.0, phase=1.0):
    """Distinct float64 values in [low, high], the same on every run."""
    unit = (np.sin(phase + 1.7 * np.arange(int(np.prod(shape)))) + 1) / 2
    return (low + (high - low) * unit).reshape(shape)


@dataclass
class Sample:
    """`function(*args, **kwargs)` gives `want`. The arrays in `args`, also inside lists, become tensors."""

    function: Callable
    args: tuple
    #: The right result, dtype included, or a NumPy function of `args` that gives it.
    want: Any
    kwargs: dict = field(default_factory=dict)
    #: Compare the gradients of the float64 inputs with central differences.
    grad: bool = True
    static: bool = True
    rtol: float = 1e-6

    def arrays(self):
        return [x for x in _listed(self.args) if isinstance(x, np.ndarray)]

    def call(self, tensors):
        supply = iter(tensors)

        def filled(arg):
            if isinstance(arg, list):
                return [filled(x) for x in arg]
            return next(supply) if isinstance(arg, np.ndarray) else arg

        return _listed(self.function(*map(filled, self.args), **self.kwargs))

    def differentiates(self, array):
        return self.grad and array.dtype == np.float64


def each(samples):
    """Parametrize a test over a table: `@each(SAMPLES)`, then `def test_x(sample): check(sample)`."""
    return pytest.mark.parametrize("sample", samples, ids=lambda sample: sample.function.__name__)


def check(sample):
    arrays = sample.arrays()
    want = [
        np.asarray(x) for x in _listed(sample.want(*sample.args) if callable(sample.want) else sample.want)
    ]
    tensors = [paddle.to_tensor(x, stop_gradient=not sample.differentiates(x)) for x in arrays]
    outputs = sample.call(tensors)
    _assert_same([out.numpy() for out in outputs], want, sample.rtol)

    chosen = [i for i, x in enumerate(arrays) if sample.differentiates(x)]
    floats = [i for i, x in enumerate(want) if x.dtype == np.float64 and chosen]
    weights = {i: wave(*want[i].shape, phase=2.0 + i) for i in floats}
    grads = _check_gradients(sample, tensors, outputs, chosen, weights) if weights else {}
    if sample.static:
        _check_static(sample, want, grads, weights)


def _listed(value):
    return [x for item in value for x in _listed(item)] if isinstance(value, list | tuple) else [value]


def _assert_same(got, want, rtol):
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in want]
    for ours, right in zip(got, want):
        np.testing.assert_allclose(ours, right, rtol=rtol, atol=rtol / 10)


def _check_gradients(sample, tensors, outputs, chosen, weights):
    def loss(outs):
        return sum((outs[i]._t * paddle.to_tensor(w)._t).sum() for i, w in weights.items())

    def moved(i, direction):
        arrays = sample.arrays()
        arrays[i] = np.asarray(arrays[i] + direction)
        return loss(sample.call([paddle.to_tensor(x) for x in arrays])).item()

    loss(outputs).backward()
    grads = {i: tensors[i]._t.grad.to_dense().cpu().numpy() for i in chosen}
    for i, grad in grads.items():
        for phase in (3.0, 5.0):
            direction = wave(*grad.shape, phase=phase)
            slope = (moved(i, STEP * direction) - moved(i, -STEP * direction)) / (2 * STEP)
            np.testing.assert_allclose((grad * direction).sum(), slope, rtol=1e-5, atol=1e-7)
    return grads


def _check_static(sample, want, grads, weights):
    feed = {f"input_{i}": x for i, x in enumerate(sample.arrays())}
    with state.changed(static=True):
        block = default_main_program().global_block()
        variables = [
            block.create_var(name=n, shape=x.shape, dtype=x.dtype, is_data=True) for n, x in feed.items()
        ]
        outputs = sample.call(variables)
        seeds = [paddle.to_tensor(w) for w in weights.values()]
        slopes = (
            gradients([outputs[i] for i in weights], [variables[i] for i in grads], seeds) if grads else []
        )
        got = Executor().run(feed=feed, fetch_list=outputs + slopes)
    _assert_same(got, want + list(grads.values()), sample.rtol)
    for variable, right in zip(outputs, want):
        assert variable.dtype == paddle.to_tensor(right).dtype
        assert len(variable.shape) == right.ndim
        assert all(declared in (-1, size) for declared, size in zip(variable.shape, right.shape))
