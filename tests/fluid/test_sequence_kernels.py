"""The compiled loops over sequences, against the torch routes that GPUs and traces take."""

from unittest import mock

import numpy as np
import pytest
import torch
from both_routes import assert_routes_agree
from hypothesis import given, settings
from hypothesis import strategies as st

from paddle_compat import fluid
from paddle_compat._core.lod import carry_lod, flattened, lengths_to_offsets, with_lod
from paddle_compat._ops import find_op
from paddle_compat._ops.sequence import fusions

few = settings(max_examples=10)
seeds, flags = st.integers(0, 2**16), st.booleans()
batches = st.lists(st.integers(0, 5), min_size=1, max_size=4).filter(any)
widths = st.sampled_from([1, 6, 37])


def rows(values, lengths):
    return with_lod(values, lengths_to_offsets([lengths]))


def weights(*shape):
    return torch.randn(shape) / shape[0] ** 0.5


@few
@given(seeds, batches, widths, flags, flags)
def test_lod_lstm(seed, lengths, size, peepholes, is_reverse):
    torch.manual_seed(seed)
    x, states = rows(torch.randn(sum(lengths), 4 * size), lengths), torch.randn(2, len(lengths), size)
    inputs = x, *states, weights(size, 4 * size), torch.randn(1, (4 + 3 * peepholes) * size)
    assert_routes_agree("lstm", *inputs, orders=(0, 1, 2), use_peepholes=peepholes, is_reverse=is_reverse)


@few
@given(seeds, batches, widths, flags, flags, flags)
def test_lod_gru(seed, lengths, size, bare, is_reverse, origin_mode):
    torch.manual_seed(seed)
    x = rows(torch.randn(sum(lengths), 3 * size), lengths)
    h, bias = (None, None) if bare else (torch.randn(len(lengths), size), torch.randn(1, 3 * size))
    attrs = {"is_reverse": is_reverse, "origin_mode": origin_mode}
    assert_routes_agree("gru", x, h, weights(size, 3 * size), bias, orders=(0, 1, 2), **attrs)


def test_gates_saturate_and_pass_nan_on():
    x = torch.tensor([[-1e30, 500, 1e-20], [torch.inf, -torch.inf, -30], [torch.nan, 0, 0]])
    assert_routes_agree("gru", rows(x, [1, 1, 1]), torch.ones(3, 1), torch.ones(1, 3), None)


@pytest.mark.parametrize("mode, gates, kinds", [("GRU", 3, 1), ("LSTM", 4, 2)])
@few
@given(seed=seeds, lengths=batches, size=widths, layers=st.integers(1, 2), both_ways=flags, whole=flags)
def test_networks(mode, gates, kinds, seed, lengths, size, layers, both_ways, whole):
    torch.manual_seed(seed)
    ways = 1 + both_ways
    inputs = [3] * ways + [size * ways] * (ways * (layers - 1))
    matrices = [weights(n, gates * size).T.contiguous() for width in inputs for n in (width, size)]
    biases, states = (
        torch.randn(len(matrices), gates * size),
        torch.randn(kinds, len(inputs), len(lengths), size),
    )
    x, steps = torch.randn(5, len(lengths), 3), None if whole else torch.tensor(lengths)
    attrs = {"mode": mode, "num_layers": layers, "is_bidirec": both_ways}
    assert_routes_agree("rnn", x, list(states), [*matrices, *biases], steps, orders=(0, 1), **attrs)


def scores_and_labels(lengths, tags, is_padded):
    shape = (len(lengths), 5) if is_padded else (sum(lengths),)
    x, labels = torch.randint(-8, 8, (*shape, tags)) / 2, torch.randint(0, tags, (*shape, 1))
    return (
        (x, labels, torch.tensor(lengths)) if is_padded else (rows(x, lengths), rows(labels, lengths), None)
    )


@few
@given(seeds, batches, st.sampled_from([2, 19]), flags)
def test_crf(seed, lengths, tags, is_padded):
    torch.manual_seed(seed)
    x, labels, steps = scores_and_labels(lengths, tags, is_padded)
    moves = torch.randint(-4, 4, (tags + 2, tags)) / 2
    assert_routes_agree("linear_chain_crf", x, moves, labels, steps, orders=(0, 1), all_outputs=True)
    assert_routes_agree("crf_decoding", x, moves, None, steps)
    assert_routes_agree("crf_decoding", x, moves, labels, steps)
    if is_padded:
        assert_routes_agree("viterbi_decode", x, moves[2:], steps, include_bos_eos_tag=bool(seed % 2))


def test_a_crf_with_forbidden_moves_keeps_its_only_path():
    x, moves = rows(torch.tensor([[0.0, -900], [0, 0]]), [2]), torch.zeros(4, 2)
    moves[2] = -1e4
    loss = find_op("linear_chain_crf").fn(x, moves, torch.tensor([[1], [0]]), None)[-1]
    assert loss.item() == pytest.approx(0.693, abs=1e-3)


@given(seeds, batches, flags, st.sampled_from([(), (0, 2)]))
def test_edit_distance(seed, lengths, is_padded, ignored):
    torch.manual_seed(seed)
    (_, x, x_steps), (_, y, y_steps) = (
        scores_and_labels(own, 4, is_padded) for own in (lengths, lengths[::-1])
    )
    assert_routes_agree("edit_distance", x, y, x_steps, y_steps, ignored_tokens=ignored)


@few
@given(seeds, st.sampled_from([0.0, 0.1]))
def test_transducer_loss(seed, fastemit):
    torch.manual_seed(seed)
    x, labels = torch.randn(3, 4, 3, 5), torch.randint(0, 5, (3, 2))
    steps, lengths = torch.randint(1, 5, (3,)), torch.randint(0, 3, (3,))
    assert_routes_agree(
        "warprnnt", x, labels, steps, lengths, orders=(0, 1), blank=1, fastemit_lambda=fastemit
    )


def test_bad_indices_are_errors_and_never_reach_a_kernel():
    x, moves = rows(torch.zeros(2, 3), [2]), torch.zeros(5, 3)
    with pytest.raises((IndexError, RuntimeError), match="out of bounds"):
        find_op("linear_chain_crf").fn(x, moves, torch.tensor([[0], [3]]), None)
    with pytest.raises(RuntimeError, match="out of bounds"):
        find_op("gather_tree").fn(torch.zeros(2, 1, 2).long(), torch.full((2, 1, 2), 2))
    with pytest.raises(RuntimeError):
        find_op("crf_decoding").fn(rows(x, [9]), moves, None, None)


@pytest.mark.parametrize("lengths", [[2, 3, 1], [0, 6, 0]])
def test_hand_written_gradients_are_autograds(lengths):
    x, y, three = (
        rows(torch.randint(0, 3, (6, 2)).float(), lengths),
        rows(torch.rand(6, 1), lengths),
        torch.rand(3, 2),
    )
    ids, kinds = torch.tensor([[1], [2], [1]]), "SUM AVERAGE SQRT MAX FIRST LAST".split()
    cases = [
        *(("sequence_pool", [x], {"pooltype": kind, "pad_value": 2.0}) for kind in kinds),
        *(("lookup_table", [three, ids], {"padding_idx": n, "is_sparse": n > 1}) for n in (-1, 1, 2)),
        ("sequence_softmax", [y], {}),
        ("sequence_reverse", [x], {}),
        ("sequence_reshape", [x], {"new_dim": 1}),
        ("sequence_expand", [x, y], {}),
        ("sequence_expand", [three, y], {}),
        ("sequence_expand_as", [three, y], {}),
        ("sequence_pad", [x, torch.ones(1)], {"padded_length": 7}),
        ("sequence_unpad", [torch.rand(3, 6), torch.tensor(lengths)], {}),
        ("sequence_concat", [[x, rows(three, [1, 0, 2])]], {}),
    ]
    for op_type, inputs, attrs in cases:
        entry, leaves = find_op(op_type), [leaf.requires_grad_() for leaf in flattened(inputs[:1])]
        out = flattened([entry.fn(*inputs, **attrs)])[0]
        seed, first = torch.rand(out.shape), entry.outputs[0].name
        values = {slot.name: value for slot, value in zip(entry.inputs, inputs)}
        values |= {first: out, f"{first}@GRAD": seed, "X.shape": leaves[0].shape}
        with torch.no_grad():
            got = entry.gradient.fn([True], *(values[name] for name in entry.gradient.takes), **attrs)
        for own, wanted in zip(flattened(got[:1]), torch.autograd.grad(out, leaves, seed), strict=True):
            torch.testing.assert_close(own.to_dense(), wanted.to_dense())
    assert_routes_agree("sequence_pool", x, orders=(0, 1), pooltype="MAX")
    assert_routes_agree("sequence_softmax", carry_lod(y, y.detach() * 200))


@pytest.mark.cpu
@pytest.mark.parametrize(
    "attrs", [{}, {"is_reverse": True, "origin_mode": True}, {"candidate_activation": "relu"}]
)
def test_a_gru_takes_in_its_fc_unless_that_is_fetched(static, attrs):
    words = fluid.data("words", [None, 1, 5], lod_level=1)
    projected = fluid.layers.fc(words, 12, bias_attr=fluid.initializer.Uniform())
    first = fluid.layers.create_parameter([2, 4], "float32")
    out = fluid.layers.dynamic_gru(projected, 4, bias_attr=fluid.initializer.Uniform(), h_0=first, **attrs)
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    feed = {"words": fluid.create_lod_tensor(torch.randn(7, 1, 5).numpy(), [[3, 4]], fluid.CPUPlace())}
    with mock.patch.object(fusions, "wants_gradient", wraps=fusions.wants_gradient) as fused_calls:
        joined, apart = (
            executor.run(feed=feed, fetch_list=wanted, return_numpy=False)[0]
            for wanted in ([out], [out, projected])
        )
    assert fused_calls.call_count == ("candidate_activation" not in attrs)
    assert joined.lod() == apart.lod() == [[0, 3, 7]]
    np.testing.assert_allclose(np.array(joined), np.array(apart), atol=1e-6)


@pytest.mark.parametrize("offsets", [(0, 2, 2, 7), (0, 4, 6, 7), (0, 0, 0, 7)])
def test_remembered_orders_follow_the_lod(offsets):
    x, y = with_lod(torch.randn(7, 2), [offsets]), with_lod(torch.randn(4, 2), [(0, 1, 4, 4)])
    for _ in range(2):
        assert_routes_agree("sequence_reverse", x, orders=(0, 1))
        assert_routes_agree("sequence_concat", [x, y, x], orders=(0, 1))
        for width in -1, 9:
            assert_routes_agree("sequence_pad", x, torch.tensor([0.5, 2.0]), padded_length=width)
