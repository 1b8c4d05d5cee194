"""The recurrent ops of fluid: single steps, and networks over LoD tensors. Their input is already projected."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import FLOAT
from .._core.lod import is_valid_lod, lod_of, with_lod
from .._core.op_table import Meta, op
from .bounds import clamp_closed
from .native import shortcut, suits_native
from .quick_cells import are_small_floats, lod_gru, lod_lstm, lod_plan

#: By name and by the number that `gru_unit` uses.
ACTIVATIONS: dict[Any, Callable[[Tensor], Tensor]] = {
    key: function
    for number, (name, function) in enumerate(
        {"identity": torch.positive, "sigmoid": torch.sigmoid, "tanh": torch.tanh, "relu": torch.relu}.items()
    )
    for key in (number, name)
}


@lru_cache(maxsize=8)
def _schedule(offsets: tuple[int, ...], is_reverse: bool, device: torch.device) -> Any:
    """The sequences, longest first; their rows, step by step; each step's size; and the inverse of the rows."""
    bounds = torch.tensor(offsets)
    lengths, order = bounds.diff().sort(descending=True, stable=True)
    times = torch.arange(int(lengths[0])).unsqueeze(1)
    live = times < lengths
    rows = (bounds[order] + (lengths - 1 - times if is_reverse else times))[live].to(device)
    return order.to(device), rows, live.sum(1).tolist(), rows.argsort()


def _scan(
    x: Tensor,
    bias: Tensor | None,
    states: Sequence[Tensor],
    is_reverse: bool,
    step: Callable[..., Sequence[Tensor]],
) -> tuple[list[Tensor], Tensor]:
    """Run `step(x + bias, *states)`, whose results start with the new states, over all sequences at once.

    Returns its results in the order of computing (by time, longest sequence first), and the index that
    puts their rows in the order of `x`.
    """
    if not lod_of(x):
        raise ValueError("The input of a dynamic RNN must have a LoD.")
    order, rows, sizes, inverse = _schedule(lod_of(x)[-1], is_reverse, x.device)
    x = x if bias is None else x + bias
    states, results = [state.index_select(0, order) for state in states], []
    for size, batch in zip(sizes, x.index_select(0, rows).split_with_sizes(sizes)):
        results.append(step(batch, *(state if state.shape[0] == size else state[:size] for state in states)))
        states = results[-1][: len(states)]
    return [torch.cat(parts) for parts in zip(*results)], inverse


def _first_state(given: Tensor | None, x: Tensor, width: int) -> Tensor:
    return x.new_zeros(len(lod_of(x)[-1]) - 1 if lod_of(x) else 0, width) if given is None else given


def _with_widths(x: Meta, *widths: int) -> tuple[Meta, ...]:
    return tuple(x._replace(shape=(x.shape[0], width)) for width in widths)


def gru_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The memory of the weight holds a `[D, 2D]` matrix for the gates, then a `[D, D]` one."""
    size = weight.shape[0]
    for_gates, for_new = weight.reshape(-1).split_with_sizes([2 * size**2, size**2])
    return for_gates.view(size, 2 * size), for_new.view(size, size)


def _fits_kernel(x: Tensor, weight: Tensor, parts: int, bias: Tensor | None, *states: Tensor) -> bool:
    lod, size = lod_of(x), weight.shape[0]
    if not lod or not is_valid_lod(lod[-1:], x.shape[0]):
        return False
    batch, width = len(lod[-1]) - 1, parts * size
    fits = x.shape[1:] == weight.shape[1:] == (width,) and all(s.shape == (batch, size) for s in states)
    return fits and are_small_floats(batch, weight, x, bias, *states)


def gru_step(
    for_gates: Tensor, for_new: Tensor, activation: Any, gate_activation: Any, origin_mode: bool
) -> Callable[..., Any]:
    size = for_new.shape[0]

    def step(x: Tensor, h: Tensor) -> Any:
        gates, new = x.split_with_sizes([2 * size, size], 1)
        update, reset = ACTIVATIONS[gate_activation](torch.addmm(gates, h, for_gates)).chunk(2, 1)
        kept = reset * h
        new = ACTIVATIONS[activation](torch.addmm(new, kept, for_new))
        return (
            new.lerp(h, update) if origin_mode else h.lerp(new, update),
            torch.cat([update, reset, new], 1),
            kept,
        )

    return step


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
    step = gru_step(*gru_weights(weight), activation, gate_activation, origin_mode)
    out, gates, reset = step(x if bias is None else x + bias, h)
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
    h, lod = _first_state(h0, x, weight.shape[0]), lod_of(x)

    def scanned(x: Tensor, h: Tensor, for_gates: Tensor, for_new: Tensor, bias: Tensor | None) -> Any:
        step = gru_step(for_gates, for_new, activation, gate_activation, origin_mode)
        (out, gates, reset), rows = _scan(with_lod(x, lod), bias, [h], is_reverse, step)
        return out[rows], gates.detach(), reset.detach(), out.detach()

    inputs = x, h, *gru_weights(weight), bias
    is_usual = (activation, gate_activation) == ("tanh", "sigmoid")
    if suits_native(x, h, weight, bias) and is_usual and _fits_kernel(x, weight, 3, bias, h):
        if bias is None or bias.numel() == x.shape[1]:
            out, *batched = shortcut(
                partial(lod_gru, lod[-1], bool(is_reverse), bool(origin_mode)), scanned, *inputs
            )
            return *(part.detach() for part in batched), out
    out, *batched = scanned(*inputs)
    return *batched, out


@op("lstm_unit", "X C_prev -> C H", dtypes=FLOAT)
def lstm_unit(x: Tensor, c: Tensor, *, forget_bias: float = 0.0) -> Any:
    enter, forget, leave, new = x.chunk(4, 1)
    c = c * torch.sigmoid(forget + forget_bias) + torch.sigmoid(enter) * torch.tanh(new)
    return c, torch.tanh(c) * torch.sigmoid(leave)


def _clipped(x: Tensor, bound: float) -> Tensor:
    return clamp_closed(x, -bound, bound) if bound > 0 else x


def lstm_step(
    weight: Tensor,
    projection: Tensor | None,
    bias: Tensor,
    use_peepholes: bool,
    gate_activation: str,
    cell_activation: str,
    candidate_activation: str,
    proj_activation: str = "tanh",
    cell_clip: float = 0.0,
    proj_clip: float = 0.0,
) -> Callable[..., Any]:
    size, gate = weight.shape[1] // 4, ACTIVATIONS[gate_activation]
    peepholes = bias.reshape(-1, size)[4:]

    def step(x: Tensor, h: Tensor, c: Tensor) -> Any:
        new, enter, forget, leave = torch.addmm(x, h, weight).chunk(4, 1)
        if use_peepholes:
            enter, forget = enter + peepholes[0] * c, forget + peepholes[1] * c
        c = _clipped(gate(forget) * c + gate(enter) * ACTIVATIONS[candidate_activation](new), cell_clip)
        h = gate(leave + peepholes[2] * c if use_peepholes else leave) * ACTIVATIONS[cell_activation](c)
        return h if projection is None else _clipped(
            ACTIVATIONS[proj_activation](h @ projection), proj_clip
        ), c

    return step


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
    step = lstm_step(
        weight, projection, bias, use_peepholes, gate_activation, cell_activation, candidate_activation,
        proj_activation, cell_clip, proj_clip,
    )  # fmt: skip
    size, bias = weight.shape[1] // 4, bias.reshape(-1)[: weight.shape[1]]
    (h, c), rows = _scan(
        x, bias, [_first_state(h0, x, len(weight)), _first_state(c0, x, size)], is_reverse, step
    )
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
    size, lod = weight.shape[0], lod_of(x)
    h, c = _first_state(h0, x, size), _first_state(c0, x, size)

    def scanned(x: Tensor, h: Tensor, c: Tensor, weight: Tensor, bias: Tensor) -> Any:
        return lstmp(
            with_lod(x, lod), h, c, weight, None, bias,
            use_peepholes=use_peepholes,
            is_reverse=is_reverse,
            gate_activation=gate_activation,
            cell_activation=cell_activation,
            candidate_activation=candidate_activation,
        )  # fmt: skip

    is_usual = (gate_activation, cell_activation, candidate_activation) == ("sigmoid", "tanh", "tanh")
    if suits_native(x, h, c, weight, bias) and is_usual and _fits_kernel(x, weight, 4, bias, h, c):
        if bias.numel() == (7 if use_peepholes else 4) * size:
            quick = partial(lod_lstm, lod_plan(lod[-1], bool(is_reverse)))
            return tuple(shortcut(quick, scanned, x, h, c, weight, bias))
    return scanned(x, h, c, weight, bias)
