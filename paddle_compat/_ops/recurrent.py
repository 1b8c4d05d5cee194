"""Whole recurrent networks, on torch's fused kernels."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .._core.checks import check_choice
from .._core.dtype import FLOAT
from .._core.op_table import Meta, op
from .native import array_of, shortcut, suits_native
from .quick_cells import are_small_floats, network

# cuDNN gathers the weights at each call, which is a small part of it. torch's advice is for its own modules.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous", module=__name__)

_KERNELS: dict[str, Any] = {
    "LSTM": torch.lstm,
    "GRU": torch.gru,
    "RNN_TANH": torch.rnn_tanh,
    "RNN_RELU": torch.rnn_relu,
}


def _rule(x: Meta, states: Sequence[Meta], *_: Any, is_bidirec: bool, **__: Any) -> Any:
    batch = x.shape[1] if x.shape[1] >= 0 else states[0].shape[1]
    finals = [Meta((state.shape[0], batch, state.shape[2]), x.dtype) for state in states]
    return Meta((x.shape[0], batch, states[0].shape[2] * (1 + is_bidirec)), x.dtype), finals


def by_cell(weights: Sequence[Tensor], cells: int) -> list[Tensor]:
    """Paddle lists every cell's two weights, then the biases, then any projections. torch goes cell by cell."""
    ordered = []
    for i in range(cells):
        ordered += [*weights[2 * i : 2 * i + 2], *weights[2 * (cells + i) : 2 * (cells + i) + 2]]
        ordered += [projection.T.contiguous() for projection in weights[4 * cells + i : 4 * cells + i + 1]]
    return ordered


@op(
    "rnn",
    "Input PreState* WeightList* SequenceLength? -> Out State*",
    dtypes=FLOAT,
    ignores="input_size hidden_size seed dropout_state_in",
    infer=_rule,
)
def rnn(
    x: Tensor,
    states: Sequence[Tensor],
    weights: Sequence[Tensor],
    lengths: Tensor | None,
    *,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    num_layers: int = 1,
    mode: str = "RNN_TANH",
    is_test: bool = False,
) -> Any:
    """`x` is `[time, batch, features]`. Past its length, a sequence keeps its state and gives zeros."""
    check_choice(mode, "mode", _KERNELS)
    cells = num_layers * (1 + is_bidirec)
    # torch's kernels leave these checks to their callers.
    widths = [weights[1].shape[1], len(weights[1]) // 4][: 1 + (mode == "LSTM")]
    if x.ndim != 3 or x.shape[2] != weights[0].shape[1]:
        raise ValueError(
            f"Expected an input with 3 dimensions and {weights[0].shape[1]} features, not {list(x.shape)}."
        )
    if (given := [list(s.shape) for s in states]) != (wanted := [[cells, x.shape[1], n] for n in widths]):
        raise ValueError(f"The initial states must have shapes {wanted}, not {given}.")
    ordered, dropout = by_cell(weights, cells), 0.0 if is_test else dropout_prob
    training = not is_test or torch.is_grad_enabled()  # cuDNN has a backward in training mode only.
    fused = partial(
        _fused, mode, (len(weights) > 2 * cells, num_layers, dropout, training, is_bidirec), lengths
    )
    # Without lengths, torch's LSTM is oneDNN's.
    is_slow = (mode == "GRU" or (mode == "LSTM" and lengths is not None)) and not (dropout and num_layers > 1)
    if is_slow and suits_native(x, lengths, *states, *weights) and _fits_kernel(x, states, ordered, lengths):
        steps = np.full(x.shape[1], x.shape[0]) if lengths is None else array_of(lengths).astype(np.int64)
        quick = partial(network, mode == "LSTM", 1 + bool(is_bidirec), steps.clip(0, x.shape[0]))
        out, *finals = shortcut(quick, fused, x, *states, *ordered)
    else:
        out, *finals = fused(x, *states, *ordered)
    return out, finals


def _fits_kernel(
    x: Tensor, states: Sequence[Tensor], ordered: Sequence[Tensor], lengths: Tensor | None
) -> bool:
    """It takes two biases for each cell, and no projection."""
    cells, batch, size = states[0].shape
    width = (2 + len(states)) * size
    shapes = [(width, size), (width,), (width,)]
    if len(ordered) != 4 * cells or any(w.shape != shapes[i % 4 - 1] for i, w in enumerate(ordered) if i % 4):
        return False
    if lengths is not None and (lengths.shape != (batch,) or not (lengths > 0).any()):
        return False
    fits = all(w.shape[0] == width for w in ordered[::4])
    return fits and are_small_floats(batch, ordered[1], x, *states, *ordered)


def _fused(mode: str, settings: tuple[Any, ...], lengths: Tensor | None, x: Tensor, *rest: Tensor) -> Any:
    """The output and the last states. `rest` is the first states, and then the weights in torch's order."""
    states, weights = rest[: 1 + (mode == "LSTM")], rest[1 + (mode == "LSTM") :]
    x = x.contiguous()  # Otherwise the rounding depends on whether gradients are on.
    if lengths is None:
        return _KERNELS[mode](x, states if mode == "LSTM" else states[0], weights, *settings, False)
    packed = pack_padded_sequence(x, lengths.cpu().clamp(1, len(x)), enforce_sorted=False)
    first = [state[:, packed.sorted_indices] for state in states]
    data, *finals = _KERNELS[mode](
        packed.data, packed.batch_sizes, first if mode == "LSTM" else first[0], weights, *settings
    )
    out, _ = pad_packed_sequence(packed._replace(data=data), total_length=len(x))
    ran = (lengths > 0).reshape(1, -1, 1)
    return out * ran, *(
        torch.where(ran, new[:, packed.unsorted_indices], old) for new, old in zip(finals, states)
    )


def packed_lstm_shapes(inputs: int, hidden: int, layers: int, directions: int) -> list[tuple[int, ...]]:
    """The parts of cuDNN's one flat weight, which are in the order of the `rnn` op's list."""
    widths = [inputs] * directions + [hidden * directions] * (directions * (layers - 1))
    matrices = [(4 * hidden, n) for width in widths for n in (width, hidden)]
    return [*matrices, *[(4 * hidden,)] * len(matrices)]


def unpacked_weights(packed: Tensor, inputs: int, hidden: int, layers: int, directions: int) -> list[Tensor]:
    shapes = packed_lstm_shapes(inputs, hidden, layers, directions)
    parts = packed.reshape(-1).split([torch.Size(shape).numel() for shape in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes)]


def _lstm_rule(x: Meta, h: Meta, c: Meta, *_: Any, is_bidirec: bool, **__: Any) -> Any:
    out, finals = _rule(x, [h, c], is_bidirec=is_bidirec)
    return out, *finals


@op(
    "cudnn_lstm",
    "Input InitH InitC W? WeightList*? SequenceLength? -> Out LastH LastC",
    dtypes={"Input": FLOAT, "InitH": FLOAT, "InitC": FLOAT},
    ignores="input_size seed",
    infer=_lstm_rule,
)
def cudnn_lstm(
    x: Tensor,
    h: Tensor,
    c: Tensor,
    packed: Tensor | None,
    weights: Sequence[Tensor] | None,
    lengths: Tensor | None,
    *,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    hidden_size: int = 100,
    num_layers: int = 1,
    is_test: bool = False,
) -> Any:
    if not weights:
        if packed is None:
            raise ValueError("cudnn_lstm needs W or WeightList.")
        weights = unpacked_weights(packed, x.shape[2], hidden_size, num_layers, 1 + is_bidirec)
    out, finals = rnn(
        *(x, [h, c], weights, lengths),
        dropout_prob=dropout_prob,
        is_bidirec=is_bidirec,
        num_layers=num_layers,
        mode="LSTM",
        is_test=is_test,
    )
    return out, *finals
