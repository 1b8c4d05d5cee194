"""The base classes of distributions, and what their subclasses share."""

import warnings
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import torch

from .. import tensor as T
from .._core.checks import check_dtype, check_type
from .._core.dtype import COMPLEX, FLOAT, as_dtype, torch_dtype
from .._core.tensor import Tensor
from .._graph.backward import gradients
from .._graph.variable import is_variable
from .._ops import ops
from ..autograd import grad

__all__ = ["Distribution", "ExponentialFamily"]

Shape = Sequence[int]


class Distribution:
    """A batch of distributions. A sample has the shape `shape + batch_shape + event_shape`."""

    def __init__(self, batch_shape: Shape = (), event_shape: Shape = ()) -> None:
        self._batch_shape, self._event_shape = tuple(batch_shape), tuple(event_shape)
        super().__init__()

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        return self._event_shape

    def _lacks(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {what}.")

    @property
    def mean(self) -> Tensor:
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        raise self._lacks("variance")

    def sample(self, shape: Shape = ()) -> Tensor:
        raise self._lacks("sample")

    def rsample(self, shape: Shape = ()) -> Tensor:
        """A sample through which gradients reach the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Tensor:
        raise self._lacks("entropy")

    def kl_divergence(self, other: Any) -> Tensor:
        raise self._lacks("kl_divergence")

    def log_prob(self, value: Tensor) -> Tensor:
        raise self._lacks("log_prob")

    def prob(self, value: Tensor) -> Tensor:
        return self.log_prob(value).exp()

    # Several subclasses replace this with a tensor, their parameter of the same name.
    probs: Any

    def probs(self, value: Tensor) -> Tensor:  # type: ignore[no-redef]
        raise self._lacks("probs")

    # Users' subclasses call the helpers below by these names.

    def _extend_shape(self, sample_shape: Shape) -> tuple[int, ...]:
        return (*sample_shape, *self._batch_shape, *self._event_shape)

    def _validate_args(self, *args: Any) -> bool:
        """Whether the parameters are tensors. All must be, or none."""
        kinds = {isinstance(arg, Tensor) for arg in args}
        if len(kinds) > 1:
            raise ValueError("If one parameter is a Tensor, all must be.")
        return True in kinds

    def _to_tensor(self, *args: Any) -> tuple[Tensor, ...]:
        """Numbers, lists and arrays as float32 tensors of one shape."""
        return from_data(args, "float32")

    def _check_values_dtype_in_probs(self, param: Tensor, value: Tensor) -> Tensor:
        """`value` in the type of `param`."""
        check_type(value, "value", Tensor)
        if is_variable(value):
            check_dtype(value.dtype, "value", FLOAT | COMPLEX)
        if value.dtype != param.dtype and torch_dtype(value.dtype) in FLOAT:
            warnings.warn(f"value is cast to the parameters' type, {param.dtype}.", stacklevel=3)
        return like(param, value)

    def _probs_to_logits(self, probs: Tensor, is_binary: bool = False) -> Tensor:
        return probs.log() - (-probs).log1p() if is_binary else probs.log()

    def _logits_to_probs(self, logits: Tensor, is_binary: bool = False) -> Tensor:
        return ops.sigmoid(logits) if is_binary else ops.softmax(logits, axis=-1)


class Reparameterized(Distribution):
    """A distribution whose `sample` is its `rsample` without the gradient."""

    def sample(self, shape: Shape = ()) -> Tensor:
        return constant(self.rsample(shape))


class ExponentialFamily(Distribution):
    """A distribution whose entropy and KL divergence follow from the gradient of its log normalizer."""

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        raise self._lacks("_natural_parameters")

    def _log_normalizer(self, *parameters: Any) -> Tensor:
        raise self._lacks("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> Any:
        raise self._lacks("_mean_carrier_measure")

    def _mean_statistics(self) -> tuple[list[Tensor], Tensor, list[Tensor]]:
        """The natural parameters, the log normalizer, and its gradient by each parameter."""
        parameters = [p.detach() if p.stop_gradient else p for p in self._natural_parameters]
        for parameter in parameters:
            parameter.stop_gradient = False
        normalizer = self._log_normalizer(*parameters)
        if is_variable(normalizer):
            return parameters, normalizer, gradients([normalizer.sum()], parameters)
        return parameters, normalizer, grad(normalizer.sum(), parameters, create_graph=True)

    def entropy(self) -> Tensor:
        carrier = self._mean_carrier_measure
        parameters, result, means = self._mean_statistics()
        for parameter, mean in zip(parameters, means):
            result = result - sum_rightmost(parameter * mean, parameter.ndim - result.ndim)
        return result - carrier


def from_data(values: Sequence[Any], dtype: Any) -> tuple[Tensor, ...]:
    for value in values:
        check_type(value, "A parameter", (Real, complex, list, tuple, np.ndarray))
    arrays = np.broadcast_arrays(*map(np.asarray, values))
    return tuple(T.to_tensor(array.copy(), dtype=dtype) for array in arrays)


def parameters(**given: Any) -> list[Tensor]:
    """Numbers and tensors as tensors of one shape, in the type of the first float tensor."""
    for name, value in given.items():
        check_type(value, name, (Real, Tensor))
    floats = (v.dtype for v in given.values() if isinstance(v, Tensor) and torch_dtype(v.dtype) in FLOAT)
    dtype = as_dtype(next(floats, None))
    tensors = [v if isinstance(v, Tensor) else T.full([], v, dtype) for v in given.values()]
    tensors = [x if x.dtype == dtype else x.astype(dtype) for x in tensors]
    return tensors if len({tuple(x.shape) for x in tensors}) == 1 else T.broadcast_tensors(tensors)


def like(parameter: Tensor, value: Any) -> Tensor:
    """A number or tensor in the type of `parameter`."""
    check_type(value, "value", (Real, Tensor))
    if not isinstance(value, Tensor):
        return T.full([], value, parameter.dtype)
    return value if value.dtype == parameter.dtype else value.astype(parameter.dtype)


def require_all(holds: Tensor, message: str) -> None:
    """Check parameters' values, where they are known: a static program's are not."""
    if not is_variable(holds) and not holds.all():
        raise ValueError(message)


def constant(value: Tensor) -> Tensor:
    """`value`, cut from the graph of gradients."""
    if not is_variable(value):
        return value.detach()
    value.stop_gradient = True
    return value


def sizes(shape: Shape, parameter: Tensor) -> list[Any]:
    """`shape`, then the shape of `parameter`, with a tensor for each size that a program doesn't know yet."""
    check_type(shape, "shape", (Iterable, Tensor))
    own = [size if size >= 0 else T.shape(parameter)[axis] for axis, size in enumerate(parameter.shape)]
    return [*(size if isinstance(size, Tensor) else int(size) for size in shape), *own]


def repeated(shape: Shape, parameter: Tensor) -> Tensor:
    """A copy of `parameter` for each element of a sample."""
    target = sizes(shape, parameter)
    return parameter.expand(target) if target else parameter


def epsilon(parameter: Tensor) -> float:
    return torch.finfo(torch_dtype(parameter.dtype)).eps


def open_uniform(shape: Shape, parameter: Tensor) -> Tensor:
    """Uniform noise that is never 0 or 1, so that its logarithms are finite."""
    margin = epsilon(parameter) / 2
    return ops.uniform_random(
        shape=sizes(shape, parameter), dtype=parameter.dtype, min=margin, max=1 - margin
    )


def gaussian(shape: Shape, parameter: Tensor, seed: int = 0) -> Tensor:
    return ops.gaussian_random(shape=sizes(shape, parameter), dtype=parameter.dtype, seed=seed)


def sum_rightmost(value: Tensor, count: int) -> Tensor:
    return value.sum(list(range(-count, 0))) if count > 0 else value


def weighted_log(weight: Tensor, value: Tensor) -> Tensor:
    """`weight * log(value)`, which is 0 wherever `weight` is."""
    return weight * (value + ((weight == 0) & (value == 0)).astype(value.dtype)).log()
