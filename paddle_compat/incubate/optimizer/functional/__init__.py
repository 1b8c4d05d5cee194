"""Minimizing a function of a vector by BFGS. The loops are `while_loop`s, so a program can hold them."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np

from .... import linalg
from .... import tensor as T
from ...._core.checks import check_choice, check_type
from ...._core.state import state
from ...._core.tensor import Tensor
from ....autograd import grad
from ....static.nn import while_loop

__all__ = ["minimize_bfgs", "minimize_lbfgs"]

Objective = Callable[[Tensor], Tensor]
#: How much a step must lower the value, and flatten the slope.
_DECREASE, _CURVATURE = 1e-4, 0.9


def _evaluate(objective: Objective, x: Tensor) -> tuple[Tensor, Tensor]:
    x = x.detach()
    x.stop_gradient = False
    with T.enable_grad():
        value = objective(x)
    return value.detach().reshape([1]), grad([value], [x])[0].detach()


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum().reshape([1])


def _line_search(
    objective: Objective, x: Tensor, value: Tensor, slope: Tensor, way: Tensor, first: float, tries: int
) -> list[Tensor]:
    """A step along `way` that meets the strong Wolfe conditions, or the best found; its value, gradient and cost."""
    start = _dot(slope, way)

    def narrow(
        calls: Any, _: Any, step: Any, far: Any, f_far: Any, best: Any, f_best: Any, g_best: Any
    ) -> Any:
        f, g = _evaluate(objective, x + step * way)
        rate = _dot(g, way)
        lower = T.isfinite(f) & (f <= value + _DECREASE * step * start) & (f < f_best)
        passed = lower & ((rate > 0) == (far > best))
        far = T.where(passed, best, T.where(lower, far, step))
        f_far = T.where(passed, f_best, T.where(lower, f_far, f))
        best, f_best, g_best = (
            T.where(lower, step, best),
            T.where(lower, f, f_best),
            T.where(lower, g, g_best),
        )
        # The next trial is the foot of the parabola through the two ends, kept away from both.
        fall = -_dot(g_best, way) * (far - best)
        share = T.nan_to_num(fall / (2 * (f_far - f_best + fall)), 0.5).clip(0.1, 0.9)
        step = T.where(T.isinf(far), 2 * step, best + share * (far - best))
        found = (lower & (rate.abs() <= -_CURVATURE * start)) | (step == best)
        return calls + 1, found, step, far, f_far, best, f_best, g_best

    step, far, f_far, best = (T.full([1], n, x.dtype) for n in (first, inf, inf, 0))
    loop = [T.zeros([1], "int64"), T.zeros([1], "bool"), step, far, f_far, best, value.clone(), slope.clone()]
    calls, *_, best, value, slope = while_loop(lambda n, found, *_: (n < tries) & ~found, narrow, loop)
    return [best, value, slope, calls]


def _minimize(
    objective: Objective,
    x: Tensor,
    memory: Sequence[Tensor],
    times: Callable[..., Tensor],
    learn: Callable[..., Sequence[Tensor]],
    max_iters: int,
    tolerances: tuple[float, float],
    search: tuple[float, int],
) -> list[Tensor]:
    """`times(gradient, *memory)` applies the inverse Hessian, and `learn(move, change, *memory)` improves it."""

    def step(k: Any, _: Any, __: Any, calls: Any, x: Any, value: Any, slope: Any, *memory: Any) -> Any:
        way = -times(slope, *memory)
        length, value, new_slope, cost = _line_search(objective, x, value, slope, way, *search)
        move, change = length * way, new_slope - slope
        curved = _dot(move, change) > 0
        memory = tuple(T.where(curved, new, old) for new, old in zip(learn(move, change, *memory), memory))
        flat, still = (v.abs().max().reshape([1]) < limit for v, limit in zip((new_slope, way), tolerances))
        return (
            k + 1,
            flat | still | (length == 0),
            flat | still,
            calls + cost,
            x + move,
            value,
            new_slope,
            *memory,
        )

    counters = [T.zeros([1], "int64"), T.zeros([1], "bool"), T.zeros([1], "bool"), T.ones([1], "int64")]
    loop = [*counters, x.detach().clone(), *_evaluate(objective, x), *memory]
    converged, calls, x, value, *rest = while_loop(lambda k, done, *_: (k < max_iters) & ~done, step, loop)[
        2:
    ]
    return [converged, calls, x, value.reshape([]) if state.level.zero_dim else value, *rest]


def _first_estimate(x: Tensor, estimate: Tensor | None, line_search_fn: str, dtype: str) -> Tensor | None:
    check_choice(dtype, "dtype", ("float32", "float64"))
    check_type(x, "initial_position", Tensor)
    if line_search_fn != "strong_wolfe":
        raise NotImplementedError(f"line_search_fn must be 'strong_wolfe', not {line_search_fn!r}.")
    if estimate is None:
        return None
    check_type(estimate, "initial_inverse_hessian_estimate", Tensor)
    if state.static:
        factor = linalg.cholesky(estimate)  # Fails at run time unless it is positive definite.
        return factor @ factor.t()
    values = estimate.numpy()
    if not np.array_equal(values, values.T) or np.linalg.eigvalsh(values).min() <= 0:
        raise ValueError("initial_inverse_hessian_estimate must be symmetric and positive definite.")
    return estimate.detach().clone()


def minimize_bfgs(
    objective_func: Objective,
    initial_position: Tensor,
    max_iters: int = 50,
    tolerance_grad: float = 1e-7,
    tolerance_change: float = 1e-9,
    initial_inverse_hessian_estimate: Tensor | None = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: str = "float32",
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Whether it converged, the number of calls, and the last position, value, gradient and inverse Hessian."""
    x = initial_position
    first = _first_estimate(x, initial_inverse_hessian_estimate, line_search_fn, dtype)
    identity = T.eye(x.shape[0], dtype=x.dtype)

    def learn(move: Tensor, change: Tensor, inverse: Tensor) -> list[Tensor]:
        scaled = move / _dot(move, change)
        projection = identity - T.outer(scaled, change)
        return [projection @ inverse @ projection.t() + T.outer(scaled, move)]

    memory = [identity.clone() if first is None else first]
    limits = max_iters, (tolerance_grad, tolerance_change), (initial_step_length, max_line_search_iters)
    return tuple(_minimize(objective_func, x, memory, lambda g, inverse: inverse @ g, learn, *limits))


def minimize_lbfgs(
    objective_func: Objective,
    initial_position: Tensor,
    history_size: int = 100,
    max_iters: int = 50,
    tolerance_grad: float = 1e-8,
    tolerance_change: float = 1e-8,
    initial_inverse_hessian_estimate: Tensor | None = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: str = "float32",
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """`minimize_bfgs` from the last `history_size` steps, with no inverse Hessian among the results."""
    x = initial_position
    first = _first_estimate(x, initial_inverse_hessian_estimate, line_search_fn, dtype)

    def times(slope: Tensor, moves: Tensor, changes: Tensor) -> Tensor:
        """The two-loop recursion, as two triangular systems. Rows not yet filled are zero."""
        products = T.triu(moves @ changes.t())
        curvatures = T.diagonal(products)
        products = products + T.diag((curvatures == 0).astype(x.dtype))
        shares = linalg.triangular_solve(products, (moves @ slope).unsqueeze(1)).squeeze(1)
        rest = slope - shares @ changes
        rest = rest if first is None else first @ rest
        owed = (curvatures * shares - changes @ rest).unsqueeze(1)
        return rest + linalg.triangular_solve(products, owed, transpose=True).squeeze(1) @ moves

    def learn(move: Tensor, change: Tensor, *history: Tensor) -> list[Tensor]:
        return [T.concat([rows, new.unsqueeze(0)])[1:] for rows, new in zip(history, (move, change))]

    memory = [T.zeros([max(min(history_size, max_iters), 1), x.shape[0]], x.dtype) for _ in range(2)]
    limits = max_iters, (tolerance_grad, tolerance_change), (initial_step_length, max_line_search_iters)
    return tuple(_minimize(objective_func, x, memory, times, learn, *limits)[:5])
