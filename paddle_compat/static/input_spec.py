"""InputSpec: the shape, type and name of a model's input."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.checks import check_type
from .._core.dtype import as_dtype
from .._core.tensor import Tensor

__all__ = ["InputSpec"]


class InputSpec:
    """None or -1 in `shape` is a size that may vary."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: Any = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        check_type(shape, "shape", (list, tuple))
        if not all(size is None or isinstance(size, int | np.integer) for size in shape):
            raise ValueError(f"Each size in shape must be an int or None, not {list(shape)}.")
        self.shape = tuple(-1 if size is None or size < 0 else int(size) for size in shape)
        self.dtype, self.name, self.stop_gradient = as_dtype(dtype), name, stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> "InputSpec":
        check_type(tensor, "tensor", Tensor)
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: np.ndarray, name: str | None = None) -> "InputSpec":
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: Any) -> "InputSpec":
        """Add a batch axis in front, in place."""
        if isinstance(batch_size, list | tuple):
            if len(batch_size) != 1:
                raise ValueError(f"batch_size must hold one size, not {len(batch_size)}.")
            batch_size = batch_size[0]
        check_type(batch_size, "batch_size", int)
        self.shape = (batch_size, *self.shape)
        return self

    def unbatch(self) -> "InputSpec":
        if not self.shape:
            raise ValueError("A 0-D InputSpec has no batch axis to remove.")
        self.shape = self.shape[1:]
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype, self.stop_gradient))

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)}" for name in ("shape", "dtype", "name", "stop_gradient"))
        return f"InputSpec({', '.join(fields)})"
