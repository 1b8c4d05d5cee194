"""Layers that reshape, compare or pass on their inputs."""

from typing import Any

from .. import tensor as T
from . import functional as F
from .base_layer import Layer
from .function_layer import FunctionLayer

__all__ = ["CosineSimilarity", "Flatten", "Identity", "PairwiseDistance", "Unflatten"]


class Identity(Layer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Layer):
    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, input: Any) -> Any:
        return T.flatten(input, self.start_axis, self.stop_axis)


class Unflatten(Layer):
    def __init__(self, axis: int, shape: Any, name: str | None = None) -> None:
        super().__init__()
        self.axis, self.shape, self.name = axis, shape, name

    def forward(self, input: Any) -> Any:
        return T.unflatten(input, self.axis, self.shape)

    def extra_repr(self) -> str:
        return f"axis={self.axis}, shape={self.shape}{self._named(self.name)}"


class CosineSimilarity(FunctionLayer, calls=F.cosine_similarity): ...


class PairwiseDistance(FunctionLayer, calls=F.pairwise_distance):
    _prefix = ""

    def extra_repr(self) -> str:
        epsilon = "" if self.epsilon == 1e-6 else f", epsilon={self.epsilon}"
        return f"p={self.p}{epsilon}{', keepdim=True' if self.keepdim else ''}{self._named(self.name)}"
