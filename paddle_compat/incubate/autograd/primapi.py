"""Paddle lowers ops to primitives for its compiler and for higher derivatives. Here neither needs that."""

from typing import Any

__all__ = ["to_prim"]


def to_prim(blocks: Any, blacklist: Any = frozenset(), whitelist: Any = frozenset()) -> None:
    """Leave the blocks as they are: they compute the same."""
