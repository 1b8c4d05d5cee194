"""What `x.shape` and `x.size` are from Paddle 3: a list and an int that also answer as torch's do."""

import math
from collections.abc import Sequence
from typing import Any


class Size(list[int]):
    def numel(self) -> int:
        return math.prod(self)

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return Size(found) if isinstance(key, slice) else found

    def __add__(self, other: Any) -> "Size":  # type: ignore[override]
        return Size([*self, *other])

    def __radd__(self, other: Any) -> "Size":
        return Size([*other, *self])

    def __eq__(self, other: object) -> bool:
        return super().__eq__(list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return super().__ne__(list(other) if isinstance(other, tuple) else other)

    def __repr__(self) -> str:
        return f"paddle.Size({list(self)})"


class ElementCount(int):
    """The number of elements. Called, it gives the shape, or one size."""

    _shape: Sequence[int]

    @classmethod
    def of(cls, shape: Sequence[int]) -> "ElementCount":
        count = cls(math.prod(shape))
        count._shape = shape
        return count

    def __call__(self, dim: int | None = None) -> Any:
        return Size(self._shape) if dim is None else self._shape[dim]
