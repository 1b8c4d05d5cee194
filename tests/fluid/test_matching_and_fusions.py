"""Each op against a plain loop over the sequences, or against the ops that it fuses."""

import numpy as np
import pytest
from scipy.signal import correlate

import paddle_compat as paddle
from paddle_compat import fluid, ops
from paddle_compat._core.lod import lod_of
from paddle_compat.fluid import contrib
from sample_table import wave

T = paddle.to_tensor


def packed(sequences):
    lengths = [list(map(len, sequences))]
    return fluid.dygraph.to_variable(
        fluid.create_lod_tensor(np.concatenate(sequences), lengths, fluid.CPUPlace())
    )


def given(value):
    return paddle.ParamAttr(initializer=paddle.nn.initializer.Assign(value))


XS, YS, WEIGHT = [wave(2, 3), wave(3, 3, phase=2)], [wave(4, 3, phase=3), wave(1, 3)], wave(3, 2, 3)
MAPS = [np.einsum("id,dce,je->cij", x, WEIGHT, y) for x, y in zip(XS, YS)]
X, Y, FLAT = packed(XS), packed(YS), packed([m.reshape(-1, 1) for m in MAPS])


def test_every_two_words_are_matched():
    out, _ = contrib.match_matrix_tensor(X, Y, 2, param_attr=given(WEIGHT), dtype="float64")
    np.testing.assert_allclose(out, FLAT)
    assert lod_of(out._t) == lod_of(FLAT._t)


def test_each_map_is_convolved_at_its_own_size():
    kernel = wave(2, 2, 3)
    out = contrib.var_conv_2d(FLAT, X, Y, 2, 1, [2, 3], [2, 1], given(kernel.reshape(1, -1)), dtype="float64")
    want = [correlate(np.pad(m, [(0, 0), (1, 0), (1, 1)]), kernel, "valid")[0, ::2].ravel() for m in MAPS]
    np.testing.assert_allclose(out.numpy().ravel(), np.concatenate(want))


def test_a_short_row_still_divides_by_k():
    rows = [-np.sort(-row) for m in MAPS for row in m.transpose(1, 0, 2)]
    want = [np.stack([row[:, 0], row[:, :3].sum(1) / 3], 1).ravel() for row in rows]
    np.testing.assert_allclose(contrib.sequence_topk_avg_pooling(FLAT, X, Y, [1, 3], 2), want)


def test_fused_networks_equal_their_parts():
    into, within, bias = T(wave(3, 8)), T(wave(2, 8)), T(wave(1, 14))
    want = ops.lstm(packed([x @ into.numpy() for x in XS]), None, None, within, bias)[0]
    np.testing.assert_allclose(ops.fusion_lstm(X, into, within, bias, None, None)[0], want)
    table, ids = X @ into + bias[:, :8], packed([np.arange(2)[:, None], np.arange(2, 5)[:, None]])
    np.testing.assert_allclose(ops.fused_embedding_fc_lstm(ids, table, within, bias, None, None)[0], want)
    want = ops.gru(packed([x @ wave(3, 6) for x in XS]), None, T(wave(2, 6)), None)[-1]
    np.testing.assert_allclose(ops.fusion_gru(X, None, T(wave(3, 6)), T(wave(2, 6)), None), want)


def test_fused_pools_and_products():
    sums = [np.r_[x.sum(0), y.sum(0)] for x, y in zip(XS, YS)]
    np.testing.assert_allclose(ops.fusion_seqpool_concat([X, Y]), sums)
    spread = np.c_[X.numpy(), wave(2, 1).repeat([2, 3], 0)] @ wave(4, 2)
    np.testing.assert_allclose(
        ops.fusion_seqexpand_concat_fc([X, T(wave(2, 1))], T(wave(4, 2)), None), spread
    )
    assert ops.fusion_squared_mat_sub(T([[1.0, 2]]), T([[3.0], [4]]), scalar=0.5).item() == 24
    assert (
        ops.fusion_repeated_fc_relu(T([[1.0]]), [T([[-1.0]]), T([[5.0]])], [T([3.0]), T([1.0])])[1].item()
        == 11
    )


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_bag_of_ids_leaves_out_padding(is_sparse):
    ids, table = packed([np.array([[0], [2], [1]]), np.array([[1]])]), wave(3, 2)
    out = contrib.fused_embedding_seq_pool(ids, [3, 2], is_sparse, -1, "sum", given(table), "float64")
    np.testing.assert_allclose(out, [table[0] + table[1], table[1]])


def test_a_tree_gives_children_and_negative_samples():
    tree = np.int32([[0, 0, 0, 1, 2], [0, 1, 0, 3, 0], [7, 1, 0, 0, 0], [8, 2, 1, 0, 0]])
    children, leaves = contrib.tdm_child(T([0, 1, 2]), 4, 2, given(tree))
    assert (children.tolist(), leaves.tolist()) == ([[0, 0], [3, 0], [0, 0]], [[0, 0], [1, 0], [0, 0]])
    tables = given(np.int32([[1, 3], [2, 0]])), given(np.int32([[1], [2], [3], [4]]))
    nodes, labels, mask = contrib.tdm_sampler(T([[0], [1]]), [1, 1], [2, 2], 2, *tables, output_list=False)
    assert nodes.tolist() == [[1, 2, 3, 4], [2, 1, 0, 0]]
    assert (labels.tolist(), mask.tolist()) == ([[1, 0, 1, 0], [1, 0, 0, 0]], [[1] * 4, [1, 1, 0, 0]])


def test_the_rate_warms_up_and_falls(static):
    rate, executor = contrib.layers.pow2_decay_with_linear_warmup(2, 4, 1.0, 0.0), fluid.Executor()
    executor.run(fluid.default_startup_program())
    assert [executor.run(fetch_list=[rate])[0].item() for _ in range(4)] == [0.5, 1, 0.25, 0]


def test_the_outer_function_comes_first():
    x, y = T([3.0, -5]), T([-1.0, 2])
    assert contrib.fused_elemwise_activation(x, y, "relu,elementwise_add").tolist() == [2, 0]
    assert contrib.fused_elemwise_activation(x, y, ["elementwise_add", "relu"]).tolist() == [3, -3]
