"""Attention over `[batch, time, heads, size]`, under a bias or a mask that is described and not stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ... import tensor as T
from ..._core.tensor import Tensor
from ..._ops import ops


class LowerTriangularMask:
    """Each query sees the keys up to its own position."""


@dataclass
class BlockDiagonalMask:
    """Time holds several sequences of these lengths, and each sees only itself."""

    q_seqlen: Sequence[int]
    kv_seqlen: Sequence[int]

    @classmethod
    def from_seqlens(
        cls, q_seqlen: Sequence[int], kv_seqlen: Sequence[int] | None = None
    ) -> "BlockDiagonalMask":
        return cls(list(q_seqlen), list(q_seqlen if kv_seqlen is None else kv_seqlen))

    def make_causal(self) -> "BlockDiagonalCausalMask":
        return BlockDiagonalCausalMask(self.q_seqlen, self.kv_seqlen)


class BlockDiagonalCausalMask(BlockDiagonalMask):
    """Also causal within each sequence."""


def memory_efficient_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_bias: Tensor | LowerTriangularMask | BlockDiagonalMask | None = None,
    p: float = 0.0,
    scale: float | None = None,
    training: bool = True,
) -> Tensor:
    causal = isinstance(attn_bias, LowerTriangularMask | BlockDiagonalCausalMask)
    options: dict[str, Any] = {"dropout": p, "causal": causal, "is_test": not training, "scale": scale}
    if not isinstance(attn_bias, BlockDiagonalMask):
        mask = None if isinstance(attn_bias, LowerTriangularMask) else attn_bias
        return ops.flash_attn(query, key, value, mask, **options)[0]
    lengths = attn_bias.q_seqlen, attn_bias.kv_seqlen, attn_bias.kv_seqlen
    runs = zip(*(T.split(x, own, 1) for x, own in zip((query, key, value), lengths)), strict=True)
    return T.concat([ops.flash_attn(*run, **options)[0] for run in runs], 1)
