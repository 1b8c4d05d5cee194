"""Each op against a plain loop over the sequences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import fluid, ops
from paddle_compat._core.lod import lod_of, offsets_to_lengths
from paddle_compat.fluid import layers
from sample_table import wave

LENGTHS = st.lists(st.integers(0, 4), min_size=1, max_size=4).filter(any)


def packed(sequences):
    array = np.concatenate(sequences)
    return fluid.dygraph.to_variable(
        fluid.create_lod_tensor(array, [list(map(len, sequences))], fluid.CPUPlace())
    )


def make(lengths, width=2):
    return [wave(length, width, phase=i) for i, length in enumerate(lengths)]


def assert_sequences(got, want):
    assert offsets_to_lengths(lod_of(got._t)) == [list(map(len, want))]
    np.testing.assert_allclose(got.numpy(), np.concatenate(want), atol=1e-12)


def shifted(sequence, by):
    rows = [
        sequence[t + by] if 0 <= t + by < len(sequence) else 0 * sequence[t] for t in range(len(sequence))
    ]
    return np.reshape(rows, sequence.shape)


@given(LENGTHS)
def test_rearranging(lengths):
    parts, others = make(lengths), make(lengths[::-1])
    x, y = packed(parts), packed(others)
    assert_sequences(layers.sequence_reverse(x), [p[::-1] for p in parts])
    assert_sequences(layers.sequence_concat([x, y]), [np.concatenate(pair) for pair in zip(parts, others)])
    assert_sequences(layers.sequence_reshape(x, 1), [p.reshape(-1, 1) for p in parts])
    assert_sequences(layers.sequence_expand(x, y), [p for p, o in zip(parts, others) for _ in o])
    rows = wave(len(parts), 2)
    assert_sequences(
        layers.sequence_expand_as(paddle.to_tensor(rows), x), [0 * p + r for p, r in zip(parts, rows)]
    )
    halves = paddle.to_tensor(lengths) // 2
    assert_sequences(
        layers.sequence_slice(x, halves, halves), [p[len(p) // 2 :][: len(p) // 2] for p in parts]
    )
    padded, counts = layers.sequence_pad(x, paddle.to_tensor([9.0]), 5)
    want = [np.pad(p, ((0, 5 - len(p)), (0, 0)), constant_values=9) for p in parts]
    np.testing.assert_array_equal(padded.numpy(), want)
    assert_sequences(layers.sequence_unpad(padded, counts), parts)


@given(LENGTHS)
def test_windows_and_softmax(lengths):
    parts, weight = make(lengths), wave(6, 3)
    x = packed(parts)
    got = ops.sequence_conv(x, None, paddle.to_tensor(weight), contextLength=3, contextStart=-1)
    assert_sequences(got, [np.hstack([shifted(p, by) for by in (-1, 0, 1)]) @ weight for p in parts])
    filter = wave(2, 2)
    assert_sequences(
        ops.row_conv(x, paddle.to_tensor(filter)), [p * filter[0] + shifted(p, 1) * filter[1] for p in parts]
    )
    scores = make(lengths, 1)
    assert_sequences(
        layers.sequence_softmax(packed(scores)), [np.exp(s) / (np.exp(s).sum() or 1) for s in scores]
    )


def test_ids():
    ids = packed([np.array([[1], [2], [1]]), np.array([[3]])])
    assert layers.sequence_enumerate(ids, 2, 7).tolist() == [[1, 2], [2, 1], [1, 7], [3, 7]]
    assert_sequences(ops.sequence_erase(ids, tokens=[1]), [[[2]], [[3]]])
    added = layers.sequence_scatter(paddle.zeros([2, 4]), ids, paddle.ones([4, 1]))
    assert added.tolist() == [[0, 2, 1, 0], [0, 0, 0, 1]]


def test_changing_lod():
    x = packed(make([1, 3]))
    assert lod_of(layers.lod_reset(x, target_lod=[0, 2, 4])._t) == ((0, 2, 4),)
    assert lod_of(layers.lod_append(x, [0, 1, 2, 3, 4])._t) == ((0, 1, 4), (0, 1, 2, 3, 4))
    with pytest.raises(ValueError, match="4 rows"):
        layers.lod_reset(x, target_lod=[0, 3])
    with pytest.raises(ValueError, match="must have LoD"):
        layers.sequence_reverse(paddle.ones([2, 2]))
