"""Weights that a hook computes from other parameters before each call."""

from typing import Any

from ... import tensor as T
from ..._core.tensor import Tensor
from ..._graph.storage import initializing, new_state, write_to
from ..._ops import ops
from ..base_layer import Layer
from ..initializer import Constant

__all__ = ["remove_weight_norm", "spectral_norm", "weight_norm"]


class _Hook:
    def __init__(self, layer: Layer, name: str) -> None:
        if _find(layer, type(self), name) is not None:
            raise RuntimeError(f"The parameter {name!r} already has a {type(self).__name__} hook.")
        self.name = name

    def compute_weight(self, layer: Layer) -> Tensor:
        raise NotImplementedError

    def __call__(self, layer: Layer, inputs: Any) -> None:
        # As a plain attribute, the result stays out of the buffers that get copied and moved.
        vars(layer)[self.name] = self.compute_weight(layer)


def _find(layer: Layer, kind: type[_Hook], name: str) -> int | None:
    hooks = layer._forward_pre_hooks.items()
    return next((key for key, hook in hooks if type(hook) is kind and hook.name == name), None)


def _add_copy(layer: Layer, name: str, compute: Any, source: Any) -> None:
    """Add a parameter whose first value is `compute(source)`."""
    with initializing():
        value = compute(source)
    parameter = layer.create_parameter(value.shape, dtype=value.dtype, default_initializer=Constant(0.0))
    with initializing():
        write_to(parameter, value)
    layer.add_parameter(name, parameter)


class WeightNorm(_Hook):
    """`weight = g * v / |v|`, with a norm for each index of `dim`, or one for all if `dim` is -1."""

    dim: int

    def norm(self, v: Tensor, keepdim: bool = False) -> Tensor:
        axes = [axis for axis in range(v.ndim) if axis != self.dim]
        return T.sqrt((T.sum(v * v, axis=axes, keepdim=keepdim) if axes else v * v) + 1e-12)

    def compute_weight(self, layer: Layer) -> Tensor:
        v, g = getattr(layer, f"{self.name}_v"), getattr(layer, f"{self.name}_g")
        norm = self.norm(v, keepdim=True)
        return v * (T.reshape(g, norm.shape) / norm)


def weight_norm(layer: Layer, name: str = "weight", dim: int | None = 0) -> Layer:
    """Train a weight's length, `weight_g`, apart from its direction, `weight_v`."""
    hook, weight = WeightNorm(layer, name), layer._parameters[name]
    assert dim is None or -weight.ndim <= dim < weight.ndim, f"dim {dim} is out of range for {weight.shape}."
    hook.dim = -1 if dim in (None, -1) else dim % weight.ndim
    del layer._parameters[name]
    _add_copy(layer, f"{name}_v", ops.assign, weight)
    _add_copy(layer, f"{name}_g", hook.norm, weight)
    hook(layer, ())
    layer.register_forward_pre_hook(hook)
    return layer


def remove_weight_norm(layer: Layer, name: str = "weight") -> Layer:
    if (key := _find(layer, WeightNorm, name)) is None:
        raise ValueError(f"The parameter {name!r} has no weight norm.")
    delattr(layer, name)
    _add_copy(layer, name, layer._forward_pre_hooks.pop(key).compute_weight, layer)
    del layer._parameters[f"{name}_g"], layer._parameters[f"{name}_v"]
    return layer


class SpectralNorm(_Hook):
    """`weight = weight_orig / sigma`, where power iteration tracks the greatest singular value."""

    dim: int
    eps: float
    n_power_iterations: int

    def matrix(self, weight: Tensor) -> Tensor:
        return T.reshape(T.moveaxis(weight, self.dim, 0), [weight.shape[self.dim], -1])

    def unit(self, x: Tensor) -> Tensor:
        unit = x / T.clip(T.sqrt(T.sum(x * x)), min=self.eps)
        unit.stop_gradient = True
        return unit

    def compute_weight(self, layer: Layer) -> Tensor:
        weight, u, v = (getattr(layer, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        matrix = self.matrix(weight)
        for _ in range(self.n_power_iterations if layer.training else 0):
            write_to(v, self.unit(ops.matmul_v2(ops.assign(u), matrix)).astype(v.dtype))
            write_to(u, self.unit(ops.matmul_v2(matrix, v)).astype(u.dtype))
        # Copies, as the next call overwrites what this one's backward needs.
        return weight / T.sum(ops.assign(u) * ops.matmul_v2(matrix, ops.assign(v)))


def spectral_norm(
    layer: Layer,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> Layer:
    """Divide a weight by its greatest singular value. `dim` is its axis of outputs."""
    from .. import Conv1DTranspose, Conv2DTranspose, Conv3DTranspose, Linear

    if n_power_iterations <= 0:
        raise ValueError(f"n_power_iterations must be positive, not {n_power_iterations}.")
    if dim is None:
        dim = int(isinstance(layer, Conv1DTranspose | Conv2DTranspose | Conv3DTranspose | Linear))
    hook = SpectralNorm(layer, name)
    hook.dim, hook.eps, hook.n_power_iterations = dim, eps, n_power_iterations
    weight = layer.add_parameter(f"{name}_orig", layer._parameters.pop(name))

    def draw(shape: Any, dtype: Any) -> Tensor:
        return hook.unit(ops.gaussian_random(shape=shape, dtype=dtype))

    for part, size in zip("uv", hook.matrix(weight).shape):
        layer.register_buffer(f"{name}_{part}", new_state(None, [size], weight.dtype, draw))
    vars(layer)[name] = ops.assign(weight)
    layer.register_forward_pre_hook(hook)
    return layer
