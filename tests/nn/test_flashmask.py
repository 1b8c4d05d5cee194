import numpy as np
import pytest

import paddle_compat as paddle
import paddle_compat.nn.functional as F
from paddle_compat._ops import flashmask

Q, K, V = (
    np.random.RandomState(i).randn(1, 6, heads, 4).astype("float32") for i, heads in enumerate([4, 2, 2])
)
ROW, COLUMN = np.arange(6)[:, None], np.arange(6)
DOCUMENT, STARTS, ENDS = COLUMN // 3, COLUMN // 3 * 3, COLUMN // 3 * 3 + 3
SAME = DOCUMENT[:, None] == DOCUMENT


@pytest.mark.parametrize(
    ("bounds", "options", "seen"),
    [
        ([ENDS], {"causal": True}, SAME & (COLUMN <= ROW)),
        ([COLUMN + 1, COLUMN + 3], {"causal": True}, (ROW == COLUMN) | (ROW >= COLUMN + 3)),
        ([ENDS, STARTS], {}, SAME),
        ([ENDS, COLUMN * 0 + 6, COLUMN * 0, STARTS], {}, SAME),
        (None, {"window_size": (1, 2)}, (ROW - COLUMN <= 1) & (COLUMN - ROW <= 2)),
    ],
)
def test_flashmask_attention_is_masked_attention(bounds, options, seen, monkeypatch):
    monkeypatch.setattr(flashmask, "_RUN", 4)
    indices = bounds and paddle.to_tensor(np.stack(bounds, -1)[None, None], "int32")
    out, sums = F.flashmask_attention(
        *map(paddle.to_tensor, (Q, K, V)), indices, return_softmax_lse=True, **options
    )
    weights = np.exp(np.einsum("bqhd,bkhd->bhqk", Q, K.repeat(2, 2)) / 2) * seen
    want = np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), V.repeat(2, 2))
    np.testing.assert_allclose(out, want, atol=1e-5)
    np.testing.assert_allclose(sums, np.log(weights.sum(-1)), atol=1e-5)


def test_the_last_causal_query_sees_every_key():
    q, k, v = map(paddle.to_tensor, (Q, K, V))
    whole = F.flashmask_attention(q, k, v, causal=True)
    np.testing.assert_allclose(F.flashmask_attention(q[:, 4:], k, v, causal=True), whole[:, 4:], atol=1e-6)


def test_a_block_diagonal_mask_keeps_sequences_apart():
    from paddle_compat.incubate.nn import memory_efficient_attention as efficient

    q, k, v = map(paddle.to_tensor, (Q, K, V))
    want = F.scaled_dot_product_attention(q, k, v, paddle.to_tensor(SAME & (COLUMN <= ROW)))
    mask = efficient.BlockDiagonalCausalMask.from_seqlens([3, 3])
    np.testing.assert_allclose(efficient.memory_efficient_attention(q, k, v, mask), want, atol=1e-6)
