import numpy as np
import pytest
from scipy.special import expit, softmax

import paddle_compat as paddle
from paddle_compat import incubate, nn
from paddle_compat.incubate.nn import functional as F
from sample_table import Sample, check, each, wave

X, Y, SCALE = wave(2, 3, 4), wave(2, 3, 4, phase=3), wave(4, low=1, high=2)
TOTAL = X + Y
NORMED = (TOTAL - TOTAL.mean(2, keepdims=True)) / np.sqrt(TOTAL.var(2, keepdims=True) + 1e-5) * SCALE
PAST = np.tril(np.ones((3, 3), bool))
TURNED = (X[..., ::2] + 1j * X[..., 1::2]) * np.exp(1j * np.arange(3)[:, None] * [1, 0.01])


def rotary(x):
    return F.fused_rotary_position_embedding(x)[0]


def layer_norm(x, scale, residual):
    return F.fused_layer_norm(x, scale, None, 1e-5, begin_norm_axis=2, residual=residual)[:2]


SAMPLES = [
    Sample(incubate.softmax_mask_fuse, (X, Y), softmax(TOTAL, 2), grad=False),
    Sample(
        incubate.softmax_mask_fuse_upper_triangle,
        (X[..., :3],),
        softmax(np.where(PAST, X[..., :3], -np.inf), 2),
    ),
    Sample(incubate.identity_loss, (X, "sum"), X.sum()),
    Sample(F.fused_dropout_add, (X, Y, 0.5, False), TOTAL),
    Sample(F.fused_bias_dropout_residual_layer_norm, (X, Y, None, SCALE, None, 0.0), NORMED),
    Sample(layer_norm, (X, SCALE, Y), [NORMED, TOTAL]),
    Sample(
        F.fused_rms_norm,
        (X, SCALE, None, 0.0, 2, None, Y),
        [TOTAL / np.sqrt((TOTAL**2).mean(2, keepdims=True)) * SCALE, TOTAL],
    ),
    Sample(F.fused_bias_act, (X,), X[..., :2] * expit(X[..., :2]) * X[..., 2:], {"act_method": "swiglu"}),
    Sample(rotary, (X[:, :, None],), np.stack([TURNED.real, TURNED.imag], -1).reshape(2, 3, 1, 4)),
]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


@pytest.mark.parametrize("before", [False, True])
def test_the_fused_encoder_layer_equals_the_plain_one(before):
    fused = incubate.nn.FusedTransformerEncoderLayer(4, 2, 8, 0.0, normalize_before=before)
    plain = nn.TransformerEncoderLayer(4, 2, 8, 0.0, normalize_before=before)
    weights = [plain.self_attn.get_parameter(f"{part}_proj.weight").T for part in "qkv"]
    fused.fused_attn.qkv_weight.set_value(paddle.stack(weights).reshape([3, 2, 2, 4]))
    fused.fused_attn.linear_weight.set_value(plain.self_attn.out_proj.weight)
    fused.ffn._linear1_weight.set_value(plain.linear1.weight)
    fused.ffn._linear2_weight.set_value(plain.linear2.weight)
    x, mask = paddle.to_tensor(X, "float32"), paddle.to_tensor(PAST)
    np.testing.assert_allclose(fused(x, mask), plain(x, mask), atol=1e-4)


def test_a_stack_decodes_from_its_caches():
    stack, x = incubate.nn.FusedMultiTransformer(4, 2, 8, num_layers=2), paddle.to_tensor(X, "float32")
    mask, caches = (
        paddle.to_tensor(np.where(PAST, 0, -1e9), "float32"),
        [paddle.zeros([2, 2, 2, 5, 2]) for _ in range(2)],
    )
    with paddle.no_grad():
        stack(x[:, :2], mask[:2, :2], caches)
        last, _ = stack(x[:, 2:], None, caches, time_step=paddle.to_tensor([2]))
    np.testing.assert_allclose(last, stack(x, mask)[:, 2:], atol=1e-5)


def test_a_decoding_step_attends_to_the_cache_so_far():
    cache, qkv = paddle.to_tensor(np.stack([X, Y])[:, :, None]), wave(2, 3, 4, phase=5)
    out, _ = F.masked_multihead_attention(
        paddle.to_tensor(qkv.reshape(2, 12)), cache, sequence_lengths=paddle.to_tensor([[0], [1]])
    )
    weights = softmax(np.stack([X[1, 0], qkv[1, 1]]) @ qkv[1, 0] / 2)
    np.testing.assert_allclose(out, [qkv[0, 2], weights @ np.stack([Y[1, 0], qkv[1, 2]])])
    np.testing.assert_array_equal(cache[0, 1, 0], [X[1, 0], qkv[1, 1], X[1, 2]])


def test_each_expert_changes_the_token_that_it_chose():
    layer = incubate.nn.FusedEcMoe(2, 3, 2, "relu", nn.initializer.Constant(1.0))
    gate = np.zeros((1, 16, 2), "float32")
    gate[0, 4, 0] = gate[0, 9, 1] = 1
    out = layer(paddle.ones([1, 16, 2]), paddle.to_tensor(gate))
    np.testing.assert_allclose(out[0, :, 0], 1 + 6 * expit(1) * gate[0].sum(1), rtol=1e-6)


def test_an_unsupported_option_is_named():
    with pytest.raises(NotImplementedError, match="nranks"):
        incubate.nn.FusedFeedForward(4, 8, nranks=2)
