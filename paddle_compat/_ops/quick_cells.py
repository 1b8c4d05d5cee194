"""LSTMs and GRUs on the CPU by kernels. Each function gives its results and their backward, for `shortcut`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, from_numpy

from .. import _torch_private as private
from .._core.lod import is_valid_lod, lod_of
from .cell_loops import gru_backward, gru_forward, lstm_backward, lstm_forward, projected_gru_states, schedule
from .native import Array, array_of

#: Past this many products in a step, torch's matrix routines and threads outrun the kernels.
_MOST_PRODUCTS = 2**23


class Plan(NamedTuple):
    """The order of work. See `cell_loops`."""

    rows: Array
    before: Array
    bounds: Array
    last: Array

    def earlier(self, states: Tensor) -> Tensor:
        """For each input row, the state that it met."""
        by_row = np.empty_like(self.rows)
        by_row[self.rows] = self.before
        return states.index_select(0, from_numpy(by_row))


@lru_cache(maxsize=64)
def lod_plan(offsets: tuple[int, ...], is_reverse: bool) -> Plan:
    """Each step takes the longest sequences first."""
    edges = np.array(offsets, np.int64)
    lengths = edges[1:] - edges[:-1]
    return Plan(*schedule(edges, (-lengths).argsort(kind="stable"), is_reverse))


def are_small_floats(batch: int, weight: Tensor, *others: Tensor | None) -> bool:
    """Whether a network with this recurrent weight is one for the kernels."""
    for x in (weight, *others):
        if x is not None and (x.dtype is not torch.float32 or not x.numel()):
            return False
    return batch * weight.numel() * torch.get_num_threads() <= _MOST_PRODUCTS and not private.may_autocast()


def _matrix(weight: Tensor) -> Array:
    """A copy. Memory that NumPy has seen can't be resized, as FSDP does to a weight's."""
    return weight.detach().clone(memory_format=torch.contiguous_format).numpy()


def _states(count: int, first: Tensor) -> Tensor:
    """Room for the state after each of `count` rows, and then the first states."""
    states = first.new_empty(count + first.shape[0], first.shape[1])
    states[count:] = first.detach()
    return states


def _seeded(states: Tensor, plan: Plan, of_rows: Tensor | None, of_last: Tensor | None = None) -> Tensor:
    grad = torch.zeros_like(states)
    if of_rows is not None:
        grad[: len(plan.rows)] = of_rows
    return grad if of_last is None else grad.index_add_(0, from_numpy(plan.last), of_last)


def _lstm(
    plan: Plan,
    places: tuple[int, ...],
    gates: Tensor,
    h0: Tensor,
    c0: Tensor,
    weight: Tensor,
    peepholes: Array,
) -> Any:
    """It overwrites `gates`, the projected input. The states that it gives are laid out as in `_states`."""
    count = gates.shape[0]
    h, c = _states(count, h0), _states(count, c0)
    lstm_forward(gates.numpy(), h.numpy(), c.numpy(), array_of(weight), peepholes, places, *plan[:3])

    def backward(dh: Tensor, dc: Tensor) -> tuple[Tensor, ...]:
        dgates, dpeepholes = torch.empty_like(gates), np.zeros_like(peepholes)
        saved = gates.numpy(), c.numpy(), _matrix(weight.T), peepholes, places
        lstm_backward(*saved, dgates.numpy(), dh.numpy(), dc.numpy(), dpeepholes, *plan[:3])
        return dgates, dh[count:], dc[count:], plan.earlier(h).T @ dgates, from_numpy(dpeepholes)

    return h, c, backward


def _gru(
    plan: Plan, form: tuple[bool, bool], parts: Sequence[Tensor], h0: Tensor, weights: Sequence[Tensor]
) -> Any:
    """It overwrites `parts`, which are `gru_forward`'s first three arguments."""
    count = parts[0].shape[0]
    h = _states(count, h0)
    arrays = [x.numpy() for x in (*parts, h)]
    gru_forward(*arrays, *map(array_of, weights), *form, *plan[:3])

    def backward(dh: Tensor) -> tuple[Tensor, ...]:
        dgates, dnew, dside = (
            torch.empty_like(parts[0]),
            torch.empty_like(parts[1]),
            torch.zeros_like(parts[2]),
        )
        grads = [x.numpy() for x in (dgates, dnew, dside, dh)]
        gru_backward(*arrays, *(_matrix(w.T) for w in weights), *form, *grads, *plan[:3])
        met = plan.earlier(h).T
        return dgates, dnew, dside, dh[count:], met @ dgates, parts[2].T @ dnew if form[0] else met @ dside

    return h, backward


def lod_lstm(plan: Plan, x: Tensor, h0: Tensor, c0: Tensor, weight: Tensor, bias: Tensor) -> Any:
    """A bias of seven parts ends with the peephole weights."""
    count, biases = x.shape[0], array_of(bias).reshape(-1, h0.shape[1])
    peepholes = biases[4:].copy() if len(biases) > 4 else np.zeros_like(biases[:3])
    gates = from_numpy(array_of(x) + biases[:4].reshape(-1))
    h, c, back = _lstm(plan, (1, 2, 0, 3), gates, h0, c0, weight, peepholes)

    def backward(dh: Tensor | None, dc: Tensor | None) -> Any:
        dgates, *rest, dpeepholes = back(_seeded(h, plan, dh), _seeded(c, plan, dc))
        return (
            dgates,
            *rest,
            torch.cat([dgates.sum(0), dpeepholes.flatten()])[: bias.numel()].view(bias.shape),
        )

    return [h[:count].clone(), c[:count].clone()], backward


def lod_gru(
    offsets: tuple[int, ...], is_reverse: bool, origin_mode: bool, x: Tensor, h0: Tensor, *rest: Any
) -> Any:
    """The states, and then in the order of work the gates, the reset states and the states again."""
    plan = lod_plan(offsets, is_reverse)
    (*weights, bias), count, size = rest, x.shape[0], h0.shape[1]
    given = array_of(x)
    shift = np.zeros(3 * size, np.float32) if bias is None else array_of(bias).reshape(-1)
    gates, new = given[:, : 2 * size] + shift[: 2 * size], given[:, 2 * size :] + shift[2 * size :]
    parts = [from_numpy(part) for part in (gates, new, np.empty_like(new))]
    h, back = _gru(plan, (True, origin_mode), parts, h0, weights)

    def backward(dh: Tensor, *_: Any) -> Any:
        dgates, dnew, _side, *others = back(_seeded(h, plan, dh))
        dx = torch.cat([dgates, dnew], 1)
        return dx, *others, None if bias is None else dx.sum(0).view(bias.shape)

    states, batched = h.numpy(), (np.concatenate([gates, new], 1), parts[2].numpy())
    results = states[:count].copy(), *(part.take(plan.rows, 0) for part in (*batched, states))
    return [from_numpy(result) for result in results], backward


@lru_cache(maxsize=256)
def _fits_projection(offsets: tuple[int, ...], *shapes: Any) -> bool:
    x, into, shift, within, bias, h0 = shapes
    if len(x) < 2 or len(within) != 2 or not is_valid_lod((offsets,), x[0]):
        return False
    width = 3 * within[0]
    fits = (
        into == (x[1:].numel(), width) and within[1] == width and h0 in (None, (len(offsets) - 1, within[0]))
    )
    return fits and all(shape is None or shape.numel() == width for shape in (shift, bias))


def projected_states(is_reverse: bool, origin_mode: bool, *inputs: Any) -> Tensor | None:
    """The op `projected_gru` with no gradient, in one call to a kernel. None if its arguments don't suit."""
    x, into, shift, within, bias, h0 = inputs
    lod = lod_of(x)
    if not (lod and _fits_projection(lod[-1], *[None if v is None else v.shape for v in inputs])):
        return None
    count, size, plan = x.shape[0], within.shape[0], lod_plan(lod[-1], is_reverse)
    if not are_small_floats(count, into, x, shift, within, bias, h0):
        return None
    h, shifts = np.zeros((count + len(plan.last), size), np.float32), np.zeros(3 * size, np.float32)
    if h0 is not None:
        h[count:] = array_of(h0)
    for part in shift, bias:
        if part is not None:
            shifts += array_of(part).ravel()
    projected_gru_states(
        array_of(x).reshape(count, -1),
        array_of(into),
        shifts,
        array_of(within).ravel(),
        h,
        origin_mode,
        *plan[:3],
    )
    return from_numpy(h[:count])


def _lstm_layer(plan: Plan, x: Tensor, firsts: Sequence[Tensor], weights: Sequence[Tensor]) -> Any:
    w_ih, w_hh, b_ih, b_hh = weights
    no_peepholes = np.zeros((3, w_hh.shape[1]), np.float32)
    *states, back = _lstm(
        plan,
        (0, 1, 2, 3),
        torch.addmm(b_ih + b_hh, x, w_ih.T),
        firsts[0],
        firsts[1],
        from_numpy(_matrix(w_hh.T)),
        no_peepholes,
    )

    def backward(dh: Tensor, dc: Tensor) -> Any:
        dgates, dh0, dc0, dweight, _ = back(dh, dc)
        dbias = dgates.sum(0)
        return dgates @ w_ih, [dh0, dc0], [dgates.T @ x, dweight.T, dbias, dbias.clone()]

    return states, backward


def _gru_layer(plan: Plan, x: Tensor, firsts: Sequence[Tensor], weights: Sequence[Tensor]) -> Any:
    size = firsts[0].shape[1]
    w_ih, w_hh, b_ih, b_hh = (whole.split_with_sizes([2 * size, size]) for whole in weights)
    gates, new = torch.addmm(b_ih[0] + b_hh[0], x, w_ih[0].T), torch.addmm(b_ih[1], x, w_ih[1].T)
    parts = gates, new, b_hh[1].expand_as(new).clone(memory_format=torch.contiguous_format)
    h, back = _gru(plan, (False, True), parts, firsts[0], [from_numpy(_matrix(w.T)) for w in w_hh])

    def backward(dh: Tensor) -> Any:
        dgates, dnew, dside, dh0, for_gates, for_new = back(dh)
        sums = dgates.sum(0)
        pairs = (
            (dgates.T @ x, dnew.T @ x),
            (for_gates.T, for_new.T),
            (sums, dnew.sum(0)),
            (sums, dside.sum(0)),
        )
        return (dgates @ w_ih[0]).addmm_(dnew, w_ih[1]), [dh0], [torch.cat(pair) for pair in pairs]

    return [h], backward


def network(is_lstm: bool, directions: int, lengths: Array, x: Tensor, *rest: Tensor) -> Any:
    """The `rnn` op, on the rows within the lengths. `rest` is the first states, then four weights for each cell."""
    (steps, batch, _), kinds = x.shape, 1 + is_lstm
    firsts, weights = [s.detach() for s in rest[:kinds]], [w.detach() for w in rest[kinds:]]
    live = from_numpy(np.arange(steps * batch).reshape(steps, batch).T[np.arange(steps) < lengths[:, None]])
    plans = [lod_plan((0, *lengths.cumsum().tolist()), bool(way)) for way in range(directions)]
    rows, cells = x.detach().flatten(0, 1).index_select(0, live), []
    for i in range(len(firsts[0])):
        layer = _lstm_layer if is_lstm else _gru_layer
        cells.append(layer(plans[i % directions], rows, [s[i] for s in firsts], weights[4 * i : 4 * i + 4]))
        if len(cells) % directions == 0:
            rows = torch.cat([states[0][: len(live)] for states, _ in cells[-directions:]], 1)
    lasts = [from_numpy(plan.last) for plan in plans]
    finals = [
        torch.stack([states[k].index_select(0, lasts[i % directions]) for i, (states, _) in enumerate(cells)])
        for k in range(kinds)
    ]

    def padded(values: Tensor) -> Tensor:
        out = values.new_zeros(steps, batch, values.shape[1])
        out.view(steps * batch, -1).index_put_((live,), values)
        return out

    def backward(dout: Tensor | None, *dfinals: Tensor | None) -> Any:
        above: Any = None if dout is None else dout.flatten(0, 1).index_select(0, live)
        dfirsts: list[Sequence[Tensor]] = []
        dweights: list[Tensor] = []
        for start in reversed(range(0, len(cells), directions)):
            parts, below = [None] * directions if above is None else above.chunk(directions, 1), []
            for way in reversed(range(directions)):
                states, back = cells[start + way]
                of_last = [None if grad is None else grad[start + way] for grad in dfinals]
                seeds = zip(states, (parts[way], None), of_last)
                dx, dfirst, dweight = back(*(_seeded(s, plans[way], *grads) for s, *grads in seeds))
                below.append(dx)
                dfirsts.insert(0, dfirst)
                dweights[:0] = dweight
            above = sum(below[1:], below[0])
        return padded(above), *map(torch.stack, zip(*dfirsts)), *dweights

    return [padded(rows), *finals], backward
