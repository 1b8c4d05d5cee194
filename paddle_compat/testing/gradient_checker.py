"""Checks of first, second and third derivatives in a static program, and of dygraph's against those."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .._core.arrays import to_numpy
from .._core.dtype import numpy_dtype
from .._core.place import CPUPlace
from .._core.tensor import Tensor
from .._core.unique_name import generate
from .._executor.executor import Executor
from .._graph.backward import gradients
from .._graph.operator import as_list
from .._graph.program import Program, default_main_program, default_startup_program, program_guard
from .._graph.scope import global_scope
from .._graph.variable import Variable
from ..fluid.dygraph import guard

__all__ = [
    "double_grad_check",
    "double_grad_check_for_dygraph",
    "grad_check",
    "triple_grad_check",
    "triple_grad_check_for_dygraph",
]

Feed = dict[str, np.ndarray]


def _start(
    program: Program | None, x: Any, y: Any, x_init: Any, place: Any
) -> tuple[Program, Feed, list[Any]]:
    """A copy of the program to work on, the inputs' values (`x_init`, or else the scope's), and its outputs."""
    copy = (program or default_main_program()).clone()
    block = copy.global_block()
    Executor(place or CPUPlace()).run(default_startup_program())
    variables, values = as_list(x), as_list(x_init)
    values = values or [to_numpy(global_scope().load(var.name)) for var in variables]
    if len(values) != len(variables):
        raise ValueError(f"There are {len(variables)} inputs, but {len(values)} values in x_init.")
    for var in variables:
        block.var(var.name).stop_gradient = False
    feed = {var.name: np.array(value, order="C") for var, value in zip(variables, values)}
    return copy, feed, [block.var(var.name) for var in as_list(y)]


def _seed_for(y: Variable) -> Variable:
    y.stop_gradient = False
    return y.block.create_var(name=generate(f"{y.name}@SEED"), shape=y.shape, dtype=y.dtype)


def _differentiate(
    program: Program, ys: Sequence[Variable], feed: Feed, fill: Callable[..., Any], given: Any = None
) -> list[Variable]:
    """The gradients of `ys` for all that is fed. Their seeds, from `fill(shape)` or the scope, join the feed."""
    seeds = [program.global_block().var(seed.name) for seed in as_list(given)] or [_seed_for(y) for y in ys]
    with program_guard(program):
        found = gradients(list(ys), [program.global_block().var(name) for name in feed], seeds)
    for seed in seeds:
        value = to_numpy(global_scope().load(seed.name)) if given else fill(seed.shape)
        feed[seed.name] = np.asarray(value, numpy_dtype(seed.dtype))
    return [var for var in found if var is not None]


def _check_jacobians(
    program: Program, ys: Sequence[Variable], feed: Feed, place: Any, eps: float, atol: float, rtol: float
) -> str | None:
    """What is wrong with the derivative of any of `ys` for anything fed, or None."""
    run = Executor(place or CPUPlace()).run
    numeric = {}
    for name, value in feed.items():
        flat, rows = value.reshape(-1), []
        for i, origin in enumerate(flat.copy()):
            flat[i] = origin + eps
            high, after = flat[i], run(program, feed, ys)
            flat[i] = origin - eps
            low, before = flat[i], run(program, feed, ys)
            flat[i] = origin
            rows.append([(a - b).reshape(-1) / ((high - low) or 2 * eps) for a, b in zip(after, before)])
        numeric[name] = [np.array(columns) for columns in zip(*rows)]
    for index, y in enumerate(ys):
        copy = program.clone()
        block = copy.global_block()
        seed = _seed_for(block.var(y.name))
        with program_guard(copy):
            found = gradients(block.var(y.name), [block.var(name) for name in feed], seed)
        reached = {name: var for name, var in zip(feed, found) if var is not None}
        analytic = {name: np.zeros_like(numeric[name][index]) for name in feed}
        for column in range(size := math.prod(y.shape)):
            unit = np.eye(1, size, column, dtype=numpy_dtype(y.dtype)).reshape(y.shape)
            for name, result in zip(reached, run(copy, feed | {seed.name: unit}, list(reached.values()))):
                analytic[name][:, column] = 0 if result is None else result.reshape(-1)
        for name, actual in analytic.items():
            if not np.allclose(actual, numeric[name][index], rtol, atol):
                error = np.abs(actual - numeric[name][index]).max()
                return f"The derivative of {y.name!r} for {name!r} is off the numeric one by up to {error}."
    return None


def _verdict(fault: str | None, raise_exception: bool) -> bool:
    if fault and raise_exception:
        raise RuntimeError(fault)
    return fault is None


def _check_order(
    given_seeds: Sequence[Any],
    x: Any,
    y: Any,
    x_init: Any = None,
    place: Any = None,
    program: Program | None = None,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
) -> bool:
    program, feed, ys = _start(program, x, y, x_init, place)
    for given in given_seeds:
        ys = _differentiate(program, ys, feed, np.random.random, given)
    return _verdict(_check_jacobians(program, ys, feed, place, eps, atol, rtol), raise_exception)


def grad_check(x: Any, y: Any, *args: Any, **options: Any) -> bool:
    """Compare the Jacobian of the variables `y` for `x` with central differences.

    The options are `x_init`, `place`, `program`, `eps`, `atol`, `rtol` and `raise_exception`.
    """
    return _check_order([], x, y, *args, **options)


def double_grad_check(
    x: Any, y: Any, x_init: Any = None, y_grads: Any = None, *args: Any, **options: Any
) -> bool:
    """`grad_check` of the gradients."""
    return _check_order([y_grads], x, y, x_init, *args, **options)


def triple_grad_check(
    x: Any,
    y: Any,
    x_init: Any = None,
    y_grads: Any = None,
    x_grads_grads: Any = None,
    *args: Any,
    **options: Any,
) -> bool:
    """`grad_check` of the gradients' gradients."""
    return _check_order([y_grads, x_grads_grads], x, y, x_init, *args, **options)


def _dygraph_derivatives(
    func: Callable[..., Any], order: int, xs: list[Variable], feed: Feed, seeds: list[Any]
) -> list[Any]:
    """The gradients of the last order, for the inputs and then the seeds of the orders before it."""
    tensors = {x.name: Tensor(feed[x.name], stop_gradient=False) for x in xs}
    inputs = [tensors[x.name] for x in xs]
    leaves, outs = [x._t for x in tensors.values()], [out._t for out in as_list(func(inputs))]
    weights = [Tensor(seed)._t.reshape(out.shape).requires_grad_() for seed, out in zip(seeds, outs)]
    for _ in range(order):
        pairs = [(out, weight) for out, weight in zip(outs, weights) if out.requires_grad]
        if not pairs:
            return []
        roots, used = zip(*pairs)
        found = torch.autograd.grad(roots, leaves, used, create_graph=True, allow_unused=True)
        leaves, outs = leaves + weights, [out for out in found if out is not None]
        weights = [torch.ones_like(out, requires_grad=True) for out in outs]
    return [to_numpy(out) for out in outs]


def _dygraph_check(order: int) -> Callable[..., bool]:
    def check(
        func: Callable[..., Any],
        x: Any,
        y: Any,
        x_init: Any = None,
        place: Any = None,
        atol: float = 1e-5,
        rtol: float = 1e-3,
        raise_exception: bool = True,
    ) -> bool:
        """Compare the derivatives of `func(inputs)` in dygraph with those of the variables `y` for `x`."""
        program, feed, ys = _start(None, x, y, x_init, place)
        count, seeds = len(feed), len(ys)
        for step in range(order):
            ys = ys and _differentiate(program, ys, feed, np.ones if step else np.random.random)
        values = list(feed.values())
        static = Executor(place or CPUPlace()).run(program, feed, ys)
        with guard(place):
            eager = _dygraph_derivatives(func, order, as_list(x), feed, values[count : count + seeds])
        # Either side may give zeros for a derivative that the other leaves out.
        static, eager = ([a for a in side if a is not None and a.any()] for side in (static, eager))
        same = len(static) == len(eager) and all(np.allclose(a, b, rtol, atol) for a, b in zip(static, eager))
        fault = f"The derivatives of order {order} differ: {static} in the program, {eager} in dygraph."
        return _verdict(None if same else fault, raise_exception)

    return check


double_grad_check_for_dygraph = _dygraph_check(2)
triple_grad_check_for_dygraph = _dygraph_check(3)
