import numpy as np
import pytest
from scipy.special import expit

import paddle_compat as paddle
from paddle_compat import nn, ops
from paddle_compat._core.lod import with_lod
from paddle_compat._core.state import state
from paddle_compat._core.tensor import wrap
from paddle_compat.utils import flatten
from sample_table import wave

X, LENGTHS = wave(3, 4, 2).astype("float32"), np.array([2, 4, 0])


def filled(layer):
    layer.set_state_dict(
        {k: wave(*v.shape, phase=len(k)).astype("float32") for k, v in layer.state_dict().items()}
    )
    return layer


def test_an_lstm_step():
    cell, h, c = nn.LSTMCell(2, 2), X[:, 1], X[:, 2]
    w_ih, w_hh, b_ih, b_hh = (p.numpy() for p in cell.parameters())
    enter, forget, new, leave = np.split(X[:, 0] @ w_ih.T + b_ih + h @ w_hh.T + b_hh, 4, 1)
    want = expit(leave) * np.tanh(expit(forget) * c + expit(enter) * np.tanh(new))
    out, _ = cell(paddle.to_tensor(X[:, 0]), (paddle.to_tensor(h), paddle.to_tensor(c)))
    np.testing.assert_allclose(out, want, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(nn.LSTM, {}), (nn.LSTM, {"proj_size": 2}), (nn.GRU, {}), (nn.SimpleRNN, {"activation": "relu"})],
)
def test_the_fused_network_agrees_with_its_cells(kind, options):
    network, x, lengths = kind(2, 3, 2, "bidirect", **options), paddle.to_tensor(X), paddle.to_tensor(LENGTHS)
    out, finals = network(x, sequence_length=lengths)
    for layer in network:
        x, (_, backward) = layer(x, sequence_length=lengths)
    np.testing.assert_allclose(out, x.numpy() * (np.arange(4) < LENGTHS[:, None])[..., None], atol=1e-6)
    for final, want in zip(flatten(finals), flatten(backward)):
        np.testing.assert_allclose(final[-1], want, atol=1e-6)
    assert network.state_dict()["weight_hh_l1_reverse"] is network.state_dict()["1.cell_bw.weight_hh"]


def test_a_wrong_state_is_refused():
    with pytest.raises(ValueError, match="initial states"):
        nn.GRU(2, 3)(paddle.to_tensor(X), paddle.zeros([1, 2, 3]))


def in_both_modes(build):
    """The results of `build(x)`, which returns layers and a function, in dygraph and in a program of unknown sizes."""

    def results(x, before_filling):
        layers, compute = build()
        outputs = flatten(compute(x))
        before_filling()
        filled(layers)
        return outputs if x._is_variable else flatten(compute(x))

    eager = results(paddle.to_tensor(X), lambda: None)
    with state.changed(static=True):
        executor = paddle.static.Executor()
        outputs = results(
            paddle.static.data("x", [-1, -1, 2]),
            lambda: executor.run(paddle.static.default_startup_program()),
        )
        recorded = executor.run(feed={"x": X}, fetch_list=outputs)
    for got, want in zip(recorded, eager, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5)
    return recorded


@pytest.mark.parametrize("make", [lambda: nn.RNN(nn.GRUCell(2, 3), is_reverse=True), lambda: nn.LSTM(2, 3)])
def test_a_program_takes_any_length(make):
    def build():
        layer = make()
        return layer, lambda x: layer(x, sequence_length=paddle.to_tensor(LENGTHS))

    assert in_both_modes(build)[0].shape == (3, 4, 3)


def test_beam_search_in_a_program():
    def build():
        cell, embed, project = layers = nn.LayerList([nn.GRUCell(3, 2), nn.Embedding(5, 3), nn.Linear(2, 5)])
        decoder = nn.BeamSearchDecoder(cell, 0, 1, 2, embed, project)
        return layers, lambda x: nn.dynamic_decode(decoder, x[:, 0], 3, return_length=True)

    assert in_both_modes(build)[0].shape[::2] == (3, 2)


def test_beam_search_finds_the_path_that_greed_misses():
    chances = (
        paddle.to_tensor([[0, 0.6, 0.4, 0], [0, 0.3, 0.3, 0.4], [0, 0.05, 0.05, 0.9], [0, 0, 0, 1]]) + 1e-9
    )
    decoder = nn.BeamSearchDecoder(lambda ids, states: (chances[ids].log(), states), 0, 3, 2)
    ids, states, lengths = nn.dynamic_decode(decoder, paddle.zeros([1, 1]), return_length=True)
    assert (ids[0].T.tolist(), lengths.tolist()) == ([[2, 3], [1, 3]], [[2, 2]])
    assert states.log_probs[0].exp().tolist() == pytest.approx([0.36, 0.24])


def test_the_lod_gru_repeats_its_unit_over_each_sequence():
    rows, weight = paddle.to_tensor(wave(3, 6)), paddle.to_tensor(wave(2, 6, phase=2))
    out = ops.gru(wrap(with_lod(rows._t, [[0, 1, 3]])), None, weight, is_reverse=True)[-1]
    alone = ops.gru_unit(rows, paddle.zeros([3, 2], "float64"), weight)[-1]
    np.testing.assert_allclose(out, [alone[0], ops.gru_unit(rows[1:2], alone[2:], weight)[-1][0], alone[2]])
