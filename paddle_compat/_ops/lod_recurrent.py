"""The recurrent ops of fluid: single steps, and networks over LoD tensors. Their input is already projected."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import FLOAT
from .._core.lod import lod_of
from .._core.op_table import Meta, op

#: By name and by the number that `gru_unit` uses.
_ACTIVATIONS: dict[Any, Callable[[Tensor], Tensor]] = {
    key: function
    for number, (name, function) in enumerate(
        {"identity": torch.positive, "sigmoid": torch.sigmoid, "tanh": torch.tanh, "relu": torch.relu}.items()
    )
    for key in (number, name)
}


def _scan(
    x: Tensor, states: Sequence[Tensor], is_reverse: bool, step: Callable[..., Sequence[Tensor]]
) -> tuple[list[Tensor], Tensor]:
    """Run `step(x, *states)`, whose results start with the new states, over all sequences at once.

    Returns its results in the order of computing (by time, longest sequence first), and the index that
    puts their rows in the order of `x`.
    """
    if not lod_of(x):
        raise ValueError("The input of a dynamic RNN must have a LoD.")
    spans = list(pairwise(lod_of(x)[-1]))
    order = sorted(range(len(spans)), key=lambda i: spans[i][0] - spans[i][1])
    starts, ends = torch.tensor([spans[i] for i in order]).unbind(1)
    times = torch.arange(int(ends[0] - starts[0])).unsqueeze(1)
    live = times < ends - starts
    rows = (ends - 1 - times if is_reverse else starts + times)[live].to(x.device)
    states, results = [state[order] for state in states], []
    for batch in x[rows].split(live.sum(1).tolist()):
        results.append(step(batch, *(state[: len(batch)] for state in states)))
        states = results[-1][: len(states)]
    return [torch.cat(parts) for parts in zip(*results)], rows.argsort()


def _first_state(given: Tensor | None, x: Tensor, width: int) -> Tensor:
    return x.new_zeros(len(lod_of(x)[-1]) - 1 if lod_of(x) else 0, width) if given is None else given


def _with_widths(x: Meta, *widths: int) -> tuple[Meta, ...]:
    return tuple(x._replace(shape=(x.shape[0], width)) for width in widths)


def _gru_step(
    x: Tensor, h: Tensor, weight: Tensor, activation: Any, gate_activation: Any, origin_mode: bool
) -> Any:
    """The weight's memory holds a `[D, 2D]` matrix for the gates, then a `[D, D]` one."""
    size, flat = len(weight), weight.reshape(-1)
    gates = _ACTIVATIONS[gate_activation](
        torch.addmm(x[:, : 2 * size], h, flat[: 2 * size * size].view(size, -1))
    )
    update, reset = gates[:, :size], gates[:, size:] * h
    new = _ACTIVATIONS[activation](
        torch.addmm(x[:, 2 * size :], reset, flat[2 * size * size :].view(size, size))
    )
    out = new + update * (h - new) if origin_mode else h + update * (new - h)
    return out, torch.cat([gates, new], 1), reset


@op("gru_unit", "Input HiddenPrev Weight Bias? -> Gate ResetHiddenPrev Hidden", dtypes=FLOAT)
def gru_unit(
    x: Tensor,
    h: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    *,
    activation: int = 2,
    gate_activation: int = 1,
    origin_mode: bool = False,
) -> Any:
    out, gates, reset = _gru_step(
        x if bias is None else x + bias, h, weight, activation, gate_activation, origin_mode
    )
    return gates, reset, out


@op(
    "gru",
    "Input H0? Weight Bias? -> BatchGate BatchResetHiddenPrev BatchHidden Hidden",
    dtypes=FLOAT,
    infer=lambda x, h, weight, bias, **_: _with_widths(x, weight.shape[1], *[weight.shape[0]] * 3),
)
def gru(
    x: Tensor,
    h0: Tensor | None,
    weight: Tensor,
    bias: Tensor | None,
    *,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    is_reverse: bool = False,
    origin_mode: bool = False,
) -> Any:
    def step(x: Tensor, h: Tensor) -> Any:
        return _gru_step(x if bias is None else x + bias, h, weight, activation, gate_activation, origin_mode)

    (out, gates, reset), rows = _scan(x, [_first_state(h0, x, len(weight))], is_reverse, step)
    return gates.detach(), reset.detach(), out.detach(), out[rows]


@op("lstm_unit", "X C_prev -> C H", dtypes=FLOAT)
def lstm_unit(x: Tensor, c: Tensor, *, forget_bias: float = 0.0) -> Any:
    enter, forget, leave, new = x.chunk(4, 1)
    c = c * torch.sigmoid(forget + forget_bias) + torch.sigmoid(enter) * torch.tanh(new)
    return c, torch.tanh(c) * torch.sigmoid(leave)


def _clipped(x: Tensor, bound: float) -> Tensor:
    return x.clamp(-bound, bound) if bound > 0 else x


@op(
    "lstmp",
    "Input H0? C0? Weight ProjWeight Bias -> Projection Cell",
    dtypes=FLOAT,
    infer=lambda x, h, c, weight, *_, **__: _with_widths(x, weight.shape[0], weight.shape[1] // 4),
)
def lstmp(
    x: Tensor,
    h0: Tensor | None,
    c0: Tensor | None,
    weight: Tensor,
    projection: Tensor | None,
    bias: Tensor,
    *,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    cell_clip: float = 0.0,
    proj_clip: float = 0.0,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    proj_activation: str = "tanh",
) -> Any:
    """The gates are in the order candidate, input, forget, output. The bias ends with the peephole weights."""
    size, gate = weight.shape[1] // 4, _ACTIVATIONS[gate_activation]
    bias, peepholes = bias.reshape(-1)[: 4 * size], bias.reshape(-1, size)[4:]

    def step(x: Tensor, h: Tensor, c: Tensor) -> Any:
        new, enter, forget, leave = torch.addmm(x + bias, h, weight).chunk(4, 1)
        if use_peepholes:
            enter, forget = enter + peepholes[0] * c, forget + peepholes[1] * c
        c = _clipped(gate(forget) * c + gate(enter) * _ACTIVATIONS[candidate_activation](new), cell_clip)
        h = gate(leave + peepholes[2] * c if use_peepholes else leave) * _ACTIVATIONS[cell_activation](c)
        return h if projection is None else _clipped(
            _ACTIVATIONS[proj_activation](h @ projection), proj_clip
        ), c

    (h, c), rows = _scan(x, [_first_state(h0, x, len(weight)), _first_state(c0, x, size)], is_reverse, step)
    return h[rows], c[rows]


@op(
    "lstm",
    "Input H0? C0? Weight Bias -> Hidden Cell",
    dtypes=FLOAT,
    infer=lambda x, h, c, weight, *_, **__: _with_widths(x, weight.shape[0], weight.shape[0]),
)
def lstm(
    x: Tensor,
    h0: Tensor | None,
    c0: Tensor | None,
    weight: Tensor,
    bias: Tensor,
    *,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
) -> Any:
    return lstmp(
        x, h0, c0, weight, None, bias,
        use_peepholes=use_peepholes,
        is_reverse=is_reverse,
        gate_activation=gate_activation,
        cell_activation=cell_activation,
        candidate_activation=candidate_activation,
    )  # fmt: skip
