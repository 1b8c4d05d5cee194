import numpy as np
import pytest
from scipy.special import softmax

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat._core.state import state
from paddle_compat.nn import functional as F
from paddle_compat.nn.functional.flash_attention import flash_attention
from sample_table import Sample, check, each, wave

Q, K, V = (wave(2, 3, 2, 4, phase=n) for n in (1, 2, 4))
PAST = np.tril(np.ones((3, 3), bool))
X = wave(2, 3, 4).astype("float32")


def attended(q, k, v, keep=True):
    weights = softmax(np.where(keep, np.einsum("bqhd,bkhd->bhqk", q, k) / 2, -np.inf), -1)
    return np.einsum("bhqk,bkhd->bqhd", weights, v), weights


def unpadded(q, k, v, offsets):
    return F.flash_attn_unpadded(q, k, v, offsets, offsets, 3, 3, 0.5)[0]


def packed(qkv):
    return F.flash_attn_qkvpacked(qkv)[0]


SAMPLES = [
    Sample(F.scaled_dot_product_attention, (Q, K, V, PAST), attended(Q, K, V, PAST)[0]),
    Sample(
        F.scaled_dot_product_attention,
        (Q, K[:, :, :1], V[:, :, :1]),
        attended(Q, K[:, :, [0, 0]], V[:, :, [0, 0]])[0],
    ),
    Sample(flash_attention, (Q, K, V, 0.0, True, True), attended(Q, K, V, PAST)),
    Sample(packed, (np.stack([Q, K, V], 2),), attended(Q, K, V)[0]),
    Sample(
        unpadded,
        (*(x.reshape(6, 2, 4) for x in (Q, K, V)), np.array([0, 3, 6])),
        attended(Q, K, V)[0].reshape(6, 2, 4),
    ),
    Sample(
        F.sparse_attention,
        (
            *(x.swapaxes(1, 2) for x in (Q, K, V)),
            np.tile([0, 1, 3, 6], (2, 2, 1)),
            np.tile([0, 0, 1, 0, 1, 2], (2, 2, 1)),
        ),
        attended(Q, K, V, PAST)[0].swapaxes(1, 2),
    ),
]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


@pytest.mark.parametrize("place", ["cpu", "gpu"])
def test_multi_head_attention(place):
    with state.changed(virtual_gpus=int(place == "gpu")):
        layer = nn.MultiHeadAttention(4, 2)
        out = layer(paddle.to_tensor(X, place=place), attn_mask=paddle.to_tensor(PAST))
    q, k, v = ((X @ p.weight.numpy()).reshape(2, 3, 2, 2) for p in (layer.q_proj, layer.k_proj, layer.v_proj))
    want = attended(q * 2**0.5, k, v, PAST)[0].reshape(2, 3, 4) @ layer.out_proj.weight.numpy()
    np.testing.assert_allclose(out, want, atol=1e-5)


@pytest.mark.parametrize("normalize_before", [False, True])
def test_decoding_with_a_cache_equals_decoding_with_a_mask(normalize_before):
    model, x = nn.Transformer(4, 2, 2, 2, 8, normalize_before=normalize_before), paddle.to_tensor(X)
    model.eval()
    whole = model(x, x, tgt_mask=model.generate_square_subsequent_mask(3))
    memory = model.encoder(x)
    cache = model.decoder.gen_cache(memory)
    for t in range(3):
        out, cache = model.decoder(x[:, t : t + 1], memory, cache=cache)
        np.testing.assert_allclose(out[:, 0], whole[:, t], atol=1e-4)
