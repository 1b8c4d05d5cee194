"""Dygraph calls that a traced function makes each time that it runs: training steps, hooks and PyLayers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeGuard, TypeVar

import torch

from ..._core.dtype import TO_TORCH
from ..._core.op_table import Meta
from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from ..._graph.variable import is_variable
from ..._ops import ops
from .values import each_leaf, leaves

T = TypeVar("T")


def _leaves(nest: object, wanted: Callable[[object], TypeGuard[T]]) -> list[T]:
    return list(filter(wanted, leaves(nest)))


def _replaced(nest: object, wanted: Callable[[object], bool], values: Iterable[Tensor | None]) -> Any:
    supply = iter(values)
    return each_leaf(lambda leaf: next(supply) if wanted(leaf) else leaf, nest)


def _is_tensor(value: object) -> TypeGuard[Tensor]:
    return isinstance(value, Tensor)


def _in_dygraph(
    function: Callable[..., T],
    arguments: tuple[tuple[object, ...], dict[str, object]],
    values: Iterable[torch.Tensor | None],
) -> T:
    args, kwargs = _replaced(arguments, is_variable, (x if x is None else wrap(x) for x in values))
    with state.changed(static=False, convert=None, tracing=False):
        return function(*args, **kwargs)


def at_run_time(function: Callable[..., object], results: object = None) -> Callable[..., Any]:
    """`function`, recorded as one op. It returns nothing, or a nest of tensors like `results`."""
    like = _leaves(results, _is_tensor)
    metas = [x._meta if x._is_variable else Meta(tuple(x.shape), TO_TORCH[x.dtype]) for x in like]

    def record(*args: object, **kwargs: object) -> object:
        def run(*values: torch.Tensor | None) -> Sequence[torch.Tensor | None]:
            returned = _in_dygraph(function, (args, kwargs), values)
            return [x._t for x in _leaves(returned, _is_tensor)] or [None] * len(metas) if metas else []

        outputs = ops.call_python(_leaves((args, kwargs), is_variable), function=run, results=lambda: metas)
        return _replaced(results, _is_tensor, outputs or ())

    return record


def with_trial(function: Callable[..., object]) -> Callable[..., object]:
    """Like `at_run_time`, for a function without side effects. Runs on ones tell what it returns."""

    def record(*args: object, **kwargs: object) -> object:
        def trial(unknown: int) -> object:
            metas = [x._meta for x in _leaves((args, kwargs), is_variable)]
            ones = [torch.ones([unknown if n < 0 else n for n in m.shape], dtype=m.dtype) for m in metas]
            with torch.no_grad(), torch.random.fork_rng([]):
                return _in_dygraph(function, (args, kwargs), ones)

        first, second = trial(2), trial(3)
        results = at_run_time(function, first)(*args, **kwargs)
        for var, a, b in zip(*(_leaves(nest, _is_tensor) for nest in (results, first, second))):
            var._shape = tuple(m if m == n else -1 for m, n in zip(a.shape, b.shape))
        return results

    return record


def gradient_at_run_time(x: Tensor) -> Tensor:
    return at_run_time(lambda x: x.grad, x)(x)
