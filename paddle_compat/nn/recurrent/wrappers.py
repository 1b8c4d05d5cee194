"""Running any cell along a sequence."""

from typing import Any

import torch

from ... import tensor as T
from ..._core.checks import check_type
from ..._core.errors import OpError
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from ..._ops.peeking import is_plain
from ...utils.nests import flatten, map_structure, pack_sequence_as
from ..base_layer import Layer
from .cells import GRUCell, LSTMCell, size_of
from .steps import repeat_while, stacked, swap_batch_and_time, where_rows

__all__ = ["RNN", "BiRNN", "birnn", "rnn"]

_MODES: dict[type, str] = {LSTMCell: "LSTM", GRUCell: "GRU"}
#: What a cell's step consists of, unless a program has replaced it.
_STEPS = {
    kind: {name: getattr(kind, name) for name in ("__call__", "forward", "_activation", "_gate_activation")}
    for kind in _MODES
}
_FEW_STEPS = 4


def _is_stock(cell: Any) -> bool:
    """Whether it is one of our cells, and nothing could tell that it isn't called at each step."""
    if type(cell) not in _MODES or getattr(cell, "proj_size", False) or state.convert:
        return False
    if any(
        name in vars(cell) or getattr(type(cell), name) is not own for name, own in _STEPS[type(cell)].items()
    ):
        return False
    twin = cell._twin
    hooks = twin._forward_pre_hooks, twin._forward_hooks, twin._backward_hooks
    return not (any(hooks) or cell._forward_pre_hooks or cell._forward_post_hooks)


def _as_one_op(cell: Any, x: Tensor, states: Any) -> tuple[Tensor, Any] | None:
    """The results of a stock cell along time-major steps, or None if they need the loop."""
    is_lstm = type(cell) is LSTMCell
    firsts = list(states) if is_lstm and isinstance(states, list | tuple) else [states]
    weights = [cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh]
    if len(firsts) != 1 + is_lstm or not all(isinstance(value, Tensor) for value in firsts + weights):
        return None
    values = [value._t for value in (x, *firsts, *weights)]
    if not is_plain(*values) or any(value.dtype is not torch.float32 for value in values):
        return None
    if x.ndim != 3 or x.shape[0] < _FEW_STEPS or 0 in x.shape:
        return None
    try:
        out, finals = ops.rnn(
            x, [T.unsqueeze(first, 0) for first in firsts], weights, mode=_MODES[type(cell)]
        )
    except (ValueError, OpError):  # The cell broadcasts some states, or says what is wrong.
        return None
    lasts = [T.squeeze(final, 0) for final in finals]
    return out, tuple(lasts) if is_lstm else lasts[0]


def rnn(
    cell: Any,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    is_reverse: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """The cell's outputs at each step, and its last states. Past its length, a sequence keeps its states."""
    for x in flatten(inputs) + flatten(() if initial_states is None else initial_states):
        check_type(x, "Each input and state", Tensor)
    check_type(sequence_length, "sequence_length", (Tensor, type(None)))
    states = initial_states
    if states is None:
        states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1 if time_major else 0)
    sequences = [x if time_major else swap_batch_and_time(x) for x in flatten(inputs)]
    count, width = size_of(sequences[0], 0), len(sequences)
    if sequence_length is not None:
        times = T.arange(0, count, dtype=sequence_length.dtype)
        sequences.append(T.unsqueeze(times, 1) < T.reshape(sequence_length, [1, -1]))
    if is_reverse:
        sequences = [T.flip(x, [0]) for x in sequences]

    def step(values: Any, old: Any) -> tuple[Any, Any]:
        outputs, new = cell(pack_sequence_as(inputs, values[:width]), old, **kwargs)
        if sequence_length is not None:
            new = map_structure(lambda after, before: where_rows(values[-1], after, before), new, old)
        return outputs, new

    is_simple = not (state.detour or kwargs) and isinstance(inputs, Tensor) and sequence_length is None
    if is_simple and is_plain() and _is_stock(cell) and (both := _as_one_op(cell, sequences[0], states)):
        outputs, states = both
    # A cell that is not a Layer may make parameters whenever it is called, so a program records it once.
    elif isinstance(count, int) and (isinstance(cell, Layer) or not sequences[0]._is_variable):
        steps = []
        for values in zip(*map(T.unbind, sequences)):
            latest, states = step(values, states)
            steps.append(latest)
        outputs = stacked(steps)
    else:
        outputs, states = repeat_while(
            lambda time, old: step([T.squeeze(T.gather(x, time), 0) for x in sequences], old),
            states,
            lambda time, _: time < (count if isinstance(count, int) else count.astype("int64")),
        )
        if isinstance(count, int):
            outputs = map_structure(lambda x: T.reshape(x, [count] + [0] * (x.ndim - 1)), outputs)
    if is_reverse:
        outputs = map_structure(lambda x: T.flip(x, [0]), outputs)
    return outputs if time_major else map_structure(swap_batch_and_time, outputs), states


def birnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Two cells in opposite directions, with their outputs side by side."""
    first_fw, first_bw = (None, None) if initial_states is None else initial_states
    out_fw, last_fw = rnn(cell_fw, inputs, first_fw, sequence_length, time_major, False, **kwargs)
    out_bw, last_bw = rnn(cell_bw, inputs, first_bw, sequence_length, time_major, True, **kwargs)
    return map_structure(lambda a, b: T.concat([a, b], -1), out_fw, out_bw), (last_fw, last_bw)


class RNN(Layer):
    def __init__(self, cell: Any, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Tensor | None = None, **kwargs: Any
    ) -> Any:
        return rnn(
            self.cell, inputs, initial_states, sequence_length, self.time_major, self.is_reverse, **kwargs
        )


class BiRNN(Layer):
    def __init__(self, cell_fw: Any, cell_bw: Any, time_major: bool = False) -> None:
        super().__init__()
        if cell_fw.input_size != cell_bw.input_size:
            raise ValueError(f"The cells' input sizes differ: {cell_fw.input_size} and {cell_bw.input_size}.")
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Tensor | None = None, **kwargs: Any
    ) -> Any:
        return birnn(
            self.cell_fw, self.cell_bw, inputs, initial_states, sequence_length, self.time_major, **kwargs
        )
