"""Forms of the recurrent layers, for any length: ONNX's operators, torch's fused kernels, or else a loop."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._ops.lod_recurrent import gru_step, gru_weights, lstm_step
from ..._ops.recurrent import by_cell, unpacked_weights
from .forms import for_onnx, form, lengths_of, padded_rows, unpadded_rows, within
from .markers import repeat

Step = Callable[..., Sequence[Tensor]]

# torch traces its own recurrent ops step by step, which fixes the length. `pt2.py` puts them in place of this.
torch.library.define(
    "paddle_compat::rnn",
    "(str kernel, Tensor x, Tensor[] states, Tensor[] weights, bool has_biases, int layers, bool both_ways)"
    " -> Tensor[]",
)
RNN = torch.ops.paddle_compat.rnn.default

#: ONNX's operator, where torch has each of its gates, and its attributes.
_ONNX: dict[str, tuple[str, list[int], dict[str, int]]] = {
    "LSTM": ("LSTM", [0, 3, 1, 2], {}),
    "GRU": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "RNN_TANH": ("RNN", [0], {}),
    "RNN_RELU": ("RNN", [0], {}),
}


@torch.library.register_fake(RNN)
def _fake_rnn(kernel: str, x: Tensor, states: Sequence[Tensor], *rest: int) -> list[Tensor]:
    out = x.new_empty(x.shape[0], x.shape[1], states[0].shape[2] * (1 + rest[-1]))
    return [out, *(state.new_empty(state.shape) for state in states)]


def scan(
    step: Step, x: Tensor, live: Tensor, states: Sequence[Tensor], is_reverse: bool, traced: int = 1
) -> tuple[list[Tensor], list[Tensor]]:
    """Run `step(x[t], *states)` over `[time, batch, ...]`. A state stays as it is where `live` is false.

    Returns the first `traced` states at each time, with zeros where not live, and the last states.
    """

    def body(count: Tensor, *values: Tensor) -> list[Tensor]:
        t, old = x.shape[0] - 1 - count if is_reverse else count, values[traced:]
        new, goes_on = step(x[t].squeeze(0), *old), live[t].reshape(-1, 1)
        tables = [
            table.index_put((t,), torch.where(goes_on, y, 0)[None]) for table, y in zip(values[:traced], new)
        ]
        return tables + [torch.where(goes_on, a, b) for a, b in zip(new, old)]

    tables = [state.new_zeros(x.shape[0], *state.shape) for state in states[:traced]]
    results = repeat(x.shape[0], [*tables, *states], body)
    return results[:traced], results[traced:]


def _onnx_layer(
    operator: str, inputs: Sequence[Tensor | None], states: Sequence[Tensor], **attrs: int | str | list[str]
) -> tuple[Tensor, list[Tensor]]:
    """The inputs are the standard's: X, W, R, B, sequence_lens, the states, and P."""
    ways, batch, size = states[0].shape
    shapes = [[inputs[0].shape[0], ways, batch, size], *[[ways, batch, size]] * len(states)]  # type: ignore[union-attr]
    out, *finals = torch.onnx.ops.symbolic_multi_out(
        operator,
        inputs,
        {"hidden_size": size, **attrs},
        dtypes=[states[0].dtype] * len(shapes),
        shapes=shapes,
    )
    return out.transpose(1, 2).flatten(2), finals


def _regrouped(x: Tensor, order: Sequence[int]) -> Tensor:
    gates = x.chunk(len(order))
    return torch.cat([gates[i] for i in order])


def _by_onnx(
    mode: str, x: Tensor, states: list[Tensor], cells: list[list[Tensor]], lengths: Tensor | None
) -> tuple[Tensor, list[Tensor]]:
    operator, order, attrs = _ONNX[mode]
    w, r, *biases = (torch.stack([_regrouped(part, order) for part in parts]) for parts in zip(*cells))
    steps = None if lengths is None else lengths.clamp(1, x.shape[0]).int()
    out, finals = _onnx_layer(
        operator,
        [x, w, r, torch.cat(biases, 1) if biases else None, steps, *states],
        states,
        direction="bidirectional" if len(cells) == 2 else "forward",
        **attrs,
        **({"activations": ["Relu"] * len(cells)} if mode == "RNN_RELU" else {}),
    )
    if lengths is None:
        return out, finals
    ran = (lengths > 0).reshape(1, -1, 1)
    return torch.where(ran, out, 0), [torch.where(ran, new, old) for new, old in zip(finals, states)]


def _cell_step(mode: str, cell: Sequence[Tensor], x: Tensor, h: Tensor, *c: Tensor) -> list[Tensor]:
    """`x` is already projected."""
    own = F.linear(h, cell[1], cell[3] if len(cell) > 3 else None)
    if mode == "LSTM":
        enter, forget, new, leave = (x + own).chunk(4, 1)
        memory = forget.sigmoid() * c[0] + enter.sigmoid() * new.tanh()
        h = leave.sigmoid() * memory.tanh()
        return [F.linear(h, cell[-1]) if len(cell) % 2 else h, memory]
    if mode == "GRU":
        (reset, update, _), size = (x + own).sigmoid().chunk(3, 1), h.shape[1]
        new = (x[:, 2 * size :] + reset * own[:, 2 * size :]).tanh()
        return [new + update * (h - new)]
    return [(x + own).tanh() if mode == "RNN_TANH" else (x + own).relu()]


def _by_loop(
    mode: str, x: Tensor, states: list[Tensor], cells: list[list[Tensor]], lengths: Tensor | None
) -> tuple[Tensor, list[Tensor]]:
    live = within(torch.full([x.shape[1]], x.shape[0]) if lengths is None else lengths, x.shape[0]).T
    outs, finals = [], []
    for way, cell in enumerate(cells):
        projected = F.linear(x, cell[0], cell[2] if len(cell) > 3 else None)
        (out,), last = scan(
            partial(_cell_step, mode, cell), projected, live, [s[way] for s in states], way == 1
        )
        outs.append(out)
        finals.append(last)
    return torch.cat(outs, 2), [torch.stack(parts) for parts in zip(*finals)]


@form("rnn")
def rnn(
    x: Tensor,
    states: Sequence[Tensor],
    weights: Sequence[Tensor],
    lengths: Tensor | None,
    *,
    is_bidirec: bool,
    num_layers: int,
    mode: str,
    **_: object,
) -> tuple[Tensor, list[Tensor]]:
    ways = 1 + is_bidirec
    ordered = by_cell(weights, num_layers * ways)
    each = len(ordered) // (num_layers * ways)
    if lengths is None and not for_onnx.get():
        out, *finals = RNN(mode.lower(), x, list(states), ordered, each > 3, num_layers, is_bidirec)
        return out, finals
    layer = _by_onnx if for_onnx.get() and each % 2 == 0 and x.dtype is torch.float32 else _by_loop
    cells, lasts = [ordered[i : i + each] for i in range(0, len(ordered), each)], []
    for first in range(0, len(cells), ways):
        own = slice(first, first + ways)
        x, last = layer(mode, x, [state[own] for state in states], cells[own], lengths)
        lasts.append(last)
    return x, [torch.cat(parts) for parts in zip(*lasts)]


@form("cudnn_lstm")
def cudnn_lstm(
    x: Tensor,
    h: Tensor,
    c: Tensor,
    packed: Tensor,
    weights: Sequence[Tensor] | None,
    lengths: Tensor | None,
    *,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
    **_: object,
) -> tuple[Tensor, ...]:
    weights = weights or unpacked_weights(packed, x.shape[2], hidden_size, num_layers, 1 + is_bidirec)
    out, finals = rnn(x, [h, c], weights, lengths, is_bidirec=is_bidirec, num_layers=num_layers, mode="LSTM")
    return out, *finals


class _Sequences:
    """A LoD input by time, and the way back."""

    def __init__(self, x: Tensor, bias: Tensor | None) -> None:
        self.lengths, self.rows = lengths_of(x), x.shape[0]
        padded, live = padded_rows(x if bias is None else x + bias.reshape(-1)[: x.shape[1]], self.lengths)
        self.x, self.live = padded.transpose(0, 1), live.T

    def state(self, given: Tensor | None, width: int) -> Tensor:
        return self.x.new_zeros(self.lengths.shape[0], width) if given is None else given

    def in_rows(self, out: Tensor) -> Tensor:
        return unpadded_rows(out.transpose(0, 1), self.lengths, self.rows)

    def by_onnx(
        self,
        operator: str,
        selection: Tensor,
        weight: Tensor,
        states: Sequence[Tensor],
        peepholes: Sequence[Tensor],
        is_reverse: bool,
    ) -> Tensor:
        """The input is already projected, so W only selects from it."""
        states = [state[None] for state in states]
        steps = self.lengths.clamp(min=1).int()
        inputs = [self.x, selection[None], weight[None], None, steps, *states, *peepholes]
        return self.in_rows(
            _onnx_layer(operator, inputs, states, direction="reverse" if is_reverse else "forward")[0]
        )


def _suits_onnx(x: Tensor, gate: str, *activations: str) -> bool:
    return for_onnx.get() and x.dtype is torch.float32 and gate == "sigmoid" and set(activations) == {"tanh"}


@form("gru")
def gru(
    x: Tensor,
    h0: Tensor | None,
    weight: Tensor,
    bias: Tensor | None,
    *,
    activation: str,
    gate_activation: str,
    is_reverse: bool,
    origin_mode: bool,
) -> tuple[None, None, None, Tensor]:
    sequences, size = _Sequences(x, bias), weight.shape[0]
    h = sequences.state(h0, size)
    if _suits_onnx(x, gate_activation, activation):
        # ONNX's update gate keeps the old state, as `origin_mode` does. The other mode's is 1 minus that.
        signs = torch.where(torch.arange(3 * size) < size, 1.0 if origin_mode else -1.0, 1.0)[:, None]
        selection, own = torch.eye(3 * size) * signs, torch.cat(gru_weights(weight), 1).T * signs
        return None, None, None, sequences.by_onnx("GRU", selection, own, [h], [], is_reverse)
    step = gru_step(*gru_weights(weight), activation, gate_activation, origin_mode)
    (out,), _ = scan(step, sequences.x, sequences.live, [h], is_reverse)
    return None, None, None, sequences.in_rows(out)


@form("lstmp")
def lstmp(
    x: Tensor,
    h0: Tensor | None,
    c0: Tensor | None,
    weight: Tensor,
    projection: Tensor | None,
    bias: Tensor,
    *,
    is_reverse: bool,
    **attrs: str,
) -> tuple[Tensor, ...]:
    sequences = _Sequences(x, bias)
    states = [sequences.state(h0, weight.shape[0]), sequences.state(c0, weight.shape[1] // 4)]
    step = lstm_step(weight, projection, bias, **attrs)  # type: ignore[arg-type]
    return tuple(map(sequences.in_rows, scan(step, sequences.x, sequences.live, states, is_reverse, 2)[0]))


@form("lstm")
def lstm(
    x: Tensor, h0: Tensor | None, c0: Tensor | None, weight: Tensor, bias: Tensor, **attrs: str
) -> tuple[Tensor, ...]:
    """ONNX's LSTM doesn't give the cell at each step. The loop that does is dropped if nothing reads that."""
    hidden, cell = lstmp(x, h0, c0, weight, None, bias, **attrs)  # type: ignore[arg-type]
    if _suits_onnx(x, attrs["gate_activation"], attrs["cell_activation"], attrs["candidate_activation"]):
        sequences, size, order = _Sequences(x, bias), weight.shape[0], [1, 3, 2, 0]
        selection, own = _regrouped(torch.eye(4 * size), order), _regrouped(weight.T, order)
        peepholes = (
            [_regrouped(bias.reshape(-1)[4 * size :], [0, 2, 1])[None]] if attrs["use_peepholes"] else []
        )
        states = [sequences.state(h0, size), sequences.state(c0, size)]
        hidden = sequences.by_onnx("LSTM", selection, own, states, peepholes, bool(attrs["is_reverse"]))
    return hidden, cell
