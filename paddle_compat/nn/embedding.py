"""A table of vectors."""

from typing import Any

from .._core.parameter import Parameter
from .._core.tensor import Tensor
from . import functional as F
from .base_layer import Layer
from .functional.ids import padding_row

__all__ = ["Embedding"]


class Embedding(Layer):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        sparse: bool = False,
        weight_attr: Any = None,
        name: str | None = None,
        *,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        if num_embeddings <= 0 or embedding_dim <= 0:
            raise ValueError(f"The sizes must be positive, not {num_embeddings} and {embedding_dim}.")
        row = padding_row(padding_idx, num_embeddings)
        self._num_embeddings, self._embedding_dim, self._padding_idx = (
            num_embeddings,
            embedding_dim,
            padding_idx,
        )
        self._sparse, self._name, self._weight_attr = sparse, name, weight_attr
        self._size, self._is_distributed, self._remote_prefetch = (
            [num_embeddings, embedding_dim],
            False,
            False,
        )
        self._scaling = {
            "max_norm": max_norm,
            "norm_type": norm_type,
            "scale_grad_by_freq": scale_grad_by_freq,
        }
        self.padding_idx = padding_idx
        shape, dtype = [num_embeddings, embedding_dim], dtype if _weight is None else _weight.dtype
        self.weight = self.create_parameter(shape, weight_attr, dtype, device=device)
        if _freeze:
            self.weight.trainable = False
        if _weight is not None:
            self.weight.set_value(_weight)
        elif row != -1 and isinstance(self.weight, Parameter):
            self.weight._t.data[row] = 0

    def forward(self, x: Tensor) -> Tensor:
        return F.embedding(x, self.weight, self._padding_idx, self._sparse, **self._scaling)  # type: ignore[arg-type]

    def extra_repr(self) -> str:
        padding = "" if self._padding_idx is None else f", padding_idx={self._padding_idx}"
        return f"{self._num_embeddings}, {self._embedding_dim}{padding}, sparse={self._sparse}{self._named(self._name)}"
