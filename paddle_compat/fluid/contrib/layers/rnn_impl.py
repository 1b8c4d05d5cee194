"""Stacks of GRUs and LSTMs. Each direction is a stack of its own: they meet only in the output."""

from collections.abc import Callable, Sequence
from typing import Any

from .... import tensor as T
from ...._core.tensor import Tensor
from ....nn import functional as F
from ....nn.recurrent.cells import size_of
from ....nn.recurrent.steps import swap_batch_and_time, where_rows
from ....utils.nests import flatten
from ...layers.cells import Activation, BasicGRUUnit, BasicLSTMUnit, rnn, suffixed
from ...legacy import legacy

__all__ = ["BasicGRUUnit", "BasicLSTMUnit", "basic_gru", "basic_lstm"]


def _stacked_cell(units: Sequence[Any], drop: Callable[[Tensor], Tensor]) -> Callable[..., Any]:
    """Past its length, a sequence keeps its states, and they go on being its output."""

    def cell(inputs: Sequence[Tensor], states: Sequence[Any]) -> tuple[Tensor, list[Any]]:
        x, *live = inputs
        updated = []
        for unit, old in zip(units, states):
            new = flatten(unit(x, *old))
            updated.append([where_rows(live[0], *pair) for pair in zip(new, old)] if live else new)
            x = drop(updated[-1][0])
        return x, updated

    return cell


def _run(
    input: Tensor,
    firsts: Sequence[Tensor | None],
    stacks: Sequence[Sequence[Any]],
    lengths: Tensor | None,
    batch_first: bool,
    drop: Callable[[Tensor], Tensor],
) -> tuple[Tensor, ...]:
    """`firsts` has each kind of state, as `[layers * directions, batch, hidden]`."""
    inputs = [swap_batch_and_time(input) if batch_first else input]
    if lengths is not None:
        inputs.append(
            T.arange(0, size_of(inputs[0], 0), dtype=lengths.dtype).unsqueeze(1) < lengths.reshape([1, -1])
        )
    count, hidden = len(stacks) * len(stacks[0]), stacks[0][0]._hidden_size
    zeros = T.zeros([size_of(inputs[0], 1), hidden], input.dtype)
    states = list(
        zip(*([zeros] * count if x is None else T.unbind(x.reshape([count, -1, hidden])) for x in firsts))
    )
    outputs = []
    for i, units in enumerate(stacks):
        own = slice(i, None, len(stacks))
        out, states[own] = rnn(
            _stacked_cell(units, drop), inputs, list(map(list, states[own])), None, True, i == 1
        )
        outputs.append(out)
    out = T.concat(outputs, 2)
    return swap_batch_and_time(out) if batch_first else out, *(T.stack(list(kind)) for kind in zip(*states))


def _stacks(
    unit: type,
    name: str,
    layers: int,
    bidirectional: bool,
    hidden: int,
    param_attr: Any,
    bias_attr: Any,
    *rest: Any,
) -> list[list[Any]]:
    return [
        [
            unit(
                f"{name}{scope}_layers_{i}",
                hidden,
                suffixed(param_attr, f"_{way}_w_{i}"),
                suffixed(bias_attr, f"_{way}_b_{i}"),
                *rest,
            )
            for i in range(layers)
        ]
        for scope, way in [("", "fw"), ("_reverse", "bw")][: 1 + bidirectional]
    ]


def _dropping(rate: float | None, mode: str) -> Callable[[Tensor], Tensor]:
    return lambda x: F.dropout(x, rate, mode=mode) if rate else x


@legacy
def basic_gru(
    input: Tensor,
    init_hidden: Tensor | None,
    hidden_size: int,
    num_layers: int = 1,
    sequence_length: Tensor | None = None,
    dropout_prob: float | None = 0.0,
    bidirectional: bool = False,
    batch_first: bool = True,
    param_attr: Any = None,
    bias_attr: Any = None,
    gate_activation: Activation = None,
    activation: Activation = None,
    dtype: Any = "float32",
    name: str = "basic_gru",
) -> tuple[Tensor, ...]:
    """The output at each step, and the last hidden states."""
    settings = hidden_size, param_attr, bias_attr, gate_activation, activation, dtype
    stacks = _stacks(BasicGRUUnit, name, num_layers, bidirectional, *settings)
    drop = _dropping(dropout_prob, "downscale_in_infer")
    return _run(input, [init_hidden], stacks, sequence_length, batch_first, drop)


@legacy
def basic_lstm(
    input: Tensor,
    init_hidden: Tensor | None,
    init_cell: Tensor | None,
    hidden_size: int,
    num_layers: int = 1,
    sequence_length: Tensor | None = None,
    dropout_prob: float | None = 0.0,
    bidirectional: bool = False,
    batch_first: bool = True,
    param_attr: Any = None,
    bias_attr: Any = None,
    gate_activation: Activation = None,
    activation: Activation = None,
    forget_bias: float = 1.0,
    dtype: Any = "float32",
    name: str = "basic_lstm",
) -> tuple[Tensor, ...]:
    """The output at each step, and the last hidden states and cells."""
    settings = hidden_size, param_attr, bias_attr, gate_activation, activation, forget_bias, dtype
    stacks = _stacks(BasicLSTMUnit, name, num_layers, bidirectional, *settings)
    drop = _dropping(dropout_prob, "upscale_in_train")
    return _run(input, [init_hidden, init_cell], stacks, sequence_length, batch_first, drop)
