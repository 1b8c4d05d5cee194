"""Transforms that act on whole vectors or tensors."""

import math
from collections.abc import Sequence

from .. import tensor as T
from .._core.checks import check_type
from .._core.tensor import Tensor
from .._ops import ops
from . import constraint, variable
from .base import Shape, sizes, sum_rightmost
from .transform_base import Transform, Type

__all__ = ["ReshapeTransform", "SoftmaxTransform", "StickBreakingTransform"]


def _with_event(shape: Shape, old: tuple[int, ...], new: tuple[int, ...]) -> tuple[int, ...]:
    batch = len(shape) - len(old)
    if batch < 0 or tuple(shape[batch:]) != old:
        raise ValueError(f"The shape {list(shape)} must end in {list(old)}.")
    return (*shape[:batch], *new)


class ReshapeTransform(Transform):
    _type = Type.BIJECTION

    def __init__(self, in_event_shape: Shape, out_event_shape: Shape) -> None:
        check_type(in_event_shape, "in_event_shape", Sequence)
        check_type(out_event_shape, "out_event_shape", Sequence)
        if math.prod(in_event_shape) != math.prod(out_event_shape):
            raise ValueError(
                f"The shapes {list(in_event_shape)} and {list(out_event_shape)} must have equal sizes."
            )
        self._in_event_shape, self._out_event_shape = tuple(in_event_shape), tuple(out_event_shape)

    @property
    def in_event_shape(self) -> tuple[int, ...]:
        return self._in_event_shape

    @property
    def out_event_shape(self) -> tuple[int, ...]:
        return self._out_event_shape

    @property
    def _domain(self) -> variable.Variable:
        return variable.Independent(variable.real, len(self._in_event_shape))

    @property
    def _codomain(self) -> variable.Variable:
        return variable.Independent(variable.real, len(self._out_event_shape))

    def _forward(self, x: Tensor) -> Tensor:
        return x.reshape([*sizes((), x)[: x.ndim - len(self._in_event_shape)], *self._out_event_shape])

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape([*sizes((), y)[: y.ndim - len(self._out_event_shape)], *self._in_event_shape])

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return sum_rightmost(T.zeros_like(x), len(self._in_event_shape))

    def _forward_shape(self, shape: Shape) -> Shape:
        return _with_event(shape, self._in_event_shape, self._out_event_shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return _with_event(shape, self._out_event_shape, self._in_event_shape)


class _OntoSimplex(Transform):
    _domain = variable.Independent(variable.real, 1)
    _codomain = variable.Variable(False, 1, constraint.simplex)
    #: How much longer the result's last axis is.
    _growth = 0

    def _resized(self, shape: Shape, change: int) -> Shape:
        if not shape:
            raise ValueError(f"{type(self).__name__} needs at least 1 dimension.")
        return (*shape[:-1], shape[-1] + change) if change else shape

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._resized(shape, self._growth)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._resized(shape, -self._growth)


class SoftmaxTransform(_OntoSimplex):
    _type = Type.OTHER

    def _forward(self, x: Tensor) -> Tensor:
        return ops.softmax(x, axis=-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


class StickBreakingTransform(_OntoSimplex):
    """Each of `n` numbers breaks a share off what is left of a stick. Zeros give `n + 1` equal pieces."""

    _type = Type.BIJECTION
    _growth = 1

    def _log_pieces_left(self, x: Tensor) -> Tensor:
        return T.arange(x.shape[-1], 0, -1, dtype=x.dtype).log()

    def _log_pieces(self, x: Tensor) -> Tensor:
        logits = x - self._log_pieces_left(x)
        zero = T.zeros_like(x[..., :1])
        left = T.concat([zero, ops.logsigmoid(-logits).cumsum(-1)], -1)
        return left + T.concat([ops.logsigmoid(logits), zero], -1)

    def _forward(self, x: Tensor) -> Tensor:
        return self._log_pieces(x).exp()

    def _inverse(self, y: Tensor) -> Tensor:
        broken = y[..., :-1]
        return broken.log() - (1 - broken.cumsum(-1)).log() + self._log_pieces_left(broken)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._log_pieces(x).sum(-1)
