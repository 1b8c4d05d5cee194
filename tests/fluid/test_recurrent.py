"""Recurrent layers, decoders and taggers, against hand calculation and NumPy."""

import numpy as np
import pytest
from scipy.special import expit
from static_runs import Run

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.fluid import layers
from sample_table import wave


def gru_steps(x, weights, lengths):
    """The states of a BasicGRUUnit over `[batch, time, features]`."""
    gate_weight, new_weight, gate_bias, new_bias = weights
    h, states = np.zeros((len(x), len(new_bias))), []
    for t in range(x.shape[1]):
        reset, update = np.split(expit(np.hstack([x[:, t], h]) @ gate_weight + gate_bias), 2, 1)
        new = np.tanh(np.hstack([x[:, t], reset * h]) @ new_weight + new_bias)
        h = np.where(t < lengths[:, None], update * h + (1 - update) * new, h)
        states.append(h)
    return np.stack(states, 1)


def test_parameters_are_numbered_by_call():
    with Run() as run:
        x = run.data(wave(3, 6), [[2, 1]])
        layers.dynamic_gru(x, 2), layers.dynamic_gru(x, 2)
        assert list(run.parameters()) == ["gru_0.w_0", "gru_0.b_0", "gru_1.w_0", "gru_1.b_0"]


def test_basic_gru_keeps_the_state_of_a_finished_sequence():
    x, lengths = wave(2, 3, 2), np.array([3, 1])
    with Run() as run:
        out, last = run(fluid.contrib.layers.basic_gru(run.data(x), None, 4, 1, run.data(lengths)))
        want = gru_steps(x, run.parameters().values(), lengths)
    np.testing.assert_allclose(out, want, atol=1e-6)
    np.testing.assert_allclose(last[0], want[:, -1], atol=1e-6)


def test_a_cell_makes_its_parameters_once():
    class Cell(layers.RNNCell):
        state_shape = [2]

        def call(self, inputs, states):
            total = states + layers.fc(inputs, 2, bias_attr=False)
            return total, total

    x = wave(2, 3, 4)
    with Run() as run:
        out, _ = layers.rnn(Cell(), run.data(x))
        helper = layers.TrainingHelper(run.data(x), run.data([3, 2]))
        decoded, _, lengths = layers.dynamic_decode(
            layers.BasicDecoder(Cell(), helper), run.data(np.zeros((2, 2))), return_length=True
        )
        *outs, lengths = run([out, decoded.cell_outputs, lengths])
        for got, weight in zip(outs, run.parameters().values(), strict=True):
            np.testing.assert_allclose(got, (x @ weight).cumsum(1), atol=1e-5)
    assert out.shape == (2, 3, 2)
    assert lengths.tolist() == [3, 2]


def test_lstm_reads_its_flat_weight_as_cudnn_does():
    x, h, c = wave(1, 2, 3), wave(1, 2, 2, phase=1), wave(1, 2, 2, phase=2)
    with Run() as run:
        out, _, last_c = run(layers.lstm(*map(run.data, (x, h, c)), 1, 2, 1))
        w_x, w_h, b_x, b_h = np.split(*run.parameters().values(), [24, 40, 48])
    enter, forget, new, leave = np.split(x @ w_x.reshape(8, 3).T + h @ w_h.reshape(8, 2).T + b_x + b_h, 4, -1)
    cell = expit(forget) * c + expit(enter) * np.tanh(new)
    np.testing.assert_allclose([last_c, out], [cell, expit(leave) * np.tanh(cell)], atol=1e-6)


def test_beam_search_ends_a_source_and_traces_back():
    steps = [
        [[0.1, 0.6, 0.3], [0.5, 0.1, 0.4]],
        [[0.9, 0.05, 0.05], [0.8, 0.1, 0.1], [0.3, 0.3, 0.4], [0.1, 0.7, 0.2]],
        [[0.3, 0.3, 0.4], [0.3, 0.3, 0.4], [0.3, 0.3, 0.4], [0.2, 0.5, 0.3]],
    ]
    with Run() as run:
        ids, scores = run.data([[1], [1]], [[1, 1], [1, 1]]), run.data(np.zeros((2, 1)))
        arrays = layers.create_array("int64"), layers.create_array("float32")
        for t, step in enumerate(steps):
            chances = layers.lod_reset(run.data(step), ids)
            ids, scores = layers.beam_search(ids, scores, None, chances, 2, 0, is_accumulated=False)
            for x, array in zip((ids, scores), arrays):
                layers.array_write(x, layers.fill_constant([1], "int64", t), array)
        words, totals = run(layers.beam_search_decode(*arrays, 2, 0), return_numpy=False)
    assert words.recursive_sequence_lengths() == [[2, 2], [2, 2, 1, 3]]
    assert np.array(words).tolist() == [1, 0, 2, 0, 0, 2, 1, 1]
    np.testing.assert_allclose(
        np.exp(np.array(totals)), [0.6, 0.54, 0.3, 0.24, 0.5, 0.4, 0.28, 0.14], rtol=1e-5
    )


@pytest.mark.parametrize(
    ("scheme", "found", "true", "counts"),
    [
        ("IOB", [0, 1, 4, 2, 2, 3], [0, 1, 4, 2, 3, 3], [3, 2, 1]),
        ("IOE", [0, 1, 1, 4, 2, 3], [0, 0, 1, 4, 2, 3], [3, 2, 1]),
        ("IOBES", [0, 2, 3, 8, 7, 7], [0, 2, 3, 8, 4, 6], [4, 3, 2]),
        ("plain", [0, 0, 1, 2, 1, 1], [0, 0, 1, 1, 1, 1], [3, 2, 1]),
    ],
)
def test_chunk_eval(scheme, found, true, counts):
    tags = [paddle.to_tensor([[*row, 0]]) for row in (found, true)]
    got = [x.item() for x in layers.chunk_eval(*tags, scheme, 2, seq_length=paddle.to_tensor([6]))]
    metric = fluid.metrics.ChunkEvaluator()
    metric.update(*counts)
    assert got[3:] == counts
    assert got[:2] == pytest.approx([counts[2] / counts[0], counts[2] / counts[1]])
    assert got[:3] == pytest.approx(metric.eval())


def test_crf_decodes_the_likeliest_tags():
    paths = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    with Run() as run:
        x, lengths = run.data(np.tile(wave(1, 2, 2), (4, 1, 1))), run.data([[2]] * 4)
        loss = layers.linear_chain_crf(x, run.data(paths), "moves", lengths)
        loss, best = run([loss, layers.crf_decoding(x, fluid.ParamAttr("moves"), length=lengths)])
    assert np.exp(-loss).sum() == pytest.approx(1, rel=1e-5)
    assert best[0].tolist() == paths[loss.argmin()].tolist()


def test_ctc_decoding_and_edit_distance():
    scores = paddle.to_tensor(np.eye(3, dtype="float32")[[[1, 1, 0, 1, 2]]])
    tokens, lengths = layers.ctc_greedy_decoder(scores, 0, paddle.to_tensor([[5]]), -1)
    distance, count = layers.edit_distance(
        tokens, paddle.to_tensor([[1, 2]]), True, None, lengths, lengths - 1
    )
    assert (tokens.tolist(), distance.item(), count.item()) == ([[1, 1, 2, -1, -1]], 0.5, 1)
