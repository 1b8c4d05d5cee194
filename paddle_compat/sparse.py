"""Paddle's sparse tensors are not supported. Each name here says so."""

from typing import NoReturn


class SparseUnsupportedError(NotImplementedError, AttributeError):
    """Also an AttributeError, so that `hasattr` answers no."""


def __getattr__(name: str) -> NoReturn:
    raise SparseUnsupportedError(
        f"paddle.sparse.{name} is not supported: paddle_compat has no sparse tensors. "
        "Use dense tensors, or torch.sparse."
    )
