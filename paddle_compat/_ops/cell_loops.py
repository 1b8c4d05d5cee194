"""The kernels that run float32 LSTMs and GRUs over all the steps of a batch, and back.

The k-th piece of work takes the input row `rows[k]` and the state in row `before[k]`, and writes the state in row
`rows[k]`. The first states lie after the last input row. Step t is the work from `bounds[t]` to `bounds[t + 1]`.
"""

import numpy as np

from .native import Array, native, native_sums

_ONE, _TWO = np.float32(1), np.float32(2)
#: Past this a gate is open or shut, and its products would become denormal and slow.
_SATURATED = np.float32(40)


@native
def schedule(edges: Array, order: Array, is_reverse: bool) -> tuple[Array, ...]:
    """`rows`, `before`, `bounds` and the row of each last state, for sequences between `edges`, longest first."""
    total, longest, k = edges[-1], edges[order[0] + 1] - edges[order[0]], 0
    rows, before = np.empty(total, np.int64), np.empty(total, np.int64)
    bounds, last = np.zeros(longest + 1, np.int64), np.empty(len(order), np.int64)
    for i in order:
        last[i] = total + i
    for t in range(longest):
        for i in order:
            if t >= edges[i + 1] - edges[i]:
                break
            rows[k], before[k] = edges[i + 1] - 1 - t if is_reverse else edges[i] + t, last[i]
            last[i] = rows[k]
            k += 1
        bounds[t + 1] = k
    return rows, before, bounds, last


@native_sums
def _growth(size: np.float32) -> np.float32:
    """`expm1` of a number from 0 up, in arithmetic that vectors can do: a series for a 64th of it, doubled."""
    y = (_SATURATED if size > _SATURATED else size) * np.float32(1 / 64)
    tail = np.float32(1 / 24) + y * (np.float32(1 / 120) + y * np.float32(1 / 720))
    e = y * (_ONE + y * (np.float32(1 / 2) + y * (np.float32(1 / 6) + y * tail)))
    for _ in range(6):
        e *= e + _TWO
    return e


@native_sums
def _sigmoid(x: np.float32) -> np.float32:
    e = _growth(abs(x))
    return (e + _ONE if x > 0 else _ONE) / (e + _TWO)


@native_sums
def _tanh(x: np.float32) -> np.float32:
    e = _growth(abs(x + x))
    return (-e if x < 0 else e) / (e + _TWO)


@native_sums
def _add_products(
    out: Array, targets: Array, a: Array, sources: Array, first: int, stop: int, w: Array
) -> None:
    """`out[targets[k]] += a[sources[k]] @ w`. Two rows and four terms at a time share their loads."""
    depth, width = w.shape
    whole = depth - depth % 4
    for k in range(first, stop, 2):
        other = min(k + 1, stop - 1)
        p, q, r, s = max(targets[k], 0), max(targets[other], 0), sources[k], sources[other]
        for i in range(0, whole, 4):
            a0, a1, a2, a3 = a[r, i], a[r, i + 1], a[r, i + 2], a[r, i + 3]
            b0, b1, b2, b3 = a[s, i], a[s, i + 1], a[s, i + 2], a[s, i + 3]
            if other == k:
                for j in range(width):
                    out[p, j] += a0 * w[i, j] + a1 * w[i + 1, j] + a2 * w[i + 2, j] + a3 * w[i + 3, j]
            else:
                for j in range(width):
                    w0, w1, w2, w3 = w[i, j], w[i + 1, j], w[i + 2, j], w[i + 3, j]
                    out[p, j] += a0 * w0 + a1 * w1 + a2 * w2 + a3 * w3
                    out[q, j] += b0 * w0 + b1 * w1 + b2 * w2 + b3 * w3
    for k in range(first, stop):
        for i in range(whole, depth):
            for j in range(width):
                out[targets[k], j] += a[sources[k], i] * w[i, j]


@native_sums
def lstm_forward(
    gates: Array, h: Array, c: Array, w: Array, peepholes: Array, places: tuple[int, ...],
    rows: Array, before: Array, bounds: Array,
) -> None:  # fmt: skip
    """Activates `gates` in place. `places` says which part is the input, forget, candidate and output gate."""
    size = h.shape[1]
    enter, forget, new, leave = max(places[0], 0), max(places[1], 0), max(places[2], 0), max(places[3], 0)
    g = gates.reshape(len(gates), 4, size)
    for t in range(len(bounds) - 1):
        _add_products(gates, rows, h, before, bounds[t], bounds[t + 1], w)
        for k in range(bounds[t], bounds[t + 1]):
            r, p = rows[k], before[k]
            for j in range(size):
                g[r, enter, j] = _sigmoid(g[r, enter, j] + peepholes[0, j] * c[p, j])
            for j in range(size):
                g[r, forget, j] = _sigmoid(g[r, forget, j] + peepholes[1, j] * c[p, j])
            for j in range(size):
                g[r, new, j] = _tanh(g[r, new, j])
            for j in range(size):
                c[r, j] = g[r, forget, j] * c[p, j] + g[r, enter, j] * g[r, new, j]
            for j in range(size):
                g[r, leave, j] = _sigmoid(g[r, leave, j] + peepholes[2, j] * c[r, j])
            for j in range(size):
                h[r, j] = g[r, leave, j] * _tanh(c[r, j])


@native_sums
def lstm_backward(
    gates: Array, c: Array, w: Array, peepholes: Array, places: tuple[int, ...],
    out: Array, dh: Array, dc: Array, dpeepholes: Array, rows: Array, before: Array, bounds: Array,
) -> None:  # fmt: skip
    """`w` is transposed. `out` gets the gates' gradient, and the others are added to."""
    size = c.shape[1]
    enter, forget, new, leave = max(places[0], 0), max(places[1], 0), max(places[2], 0), max(places[3], 0)
    g, d = gates.reshape(len(gates), 4, size), out.reshape(len(gates), 4, size)
    for t in range(len(bounds) - 2, -1, -1):
        for k in range(bounds[t], bounds[t + 1]):
            r, p = rows[k], before[k]
            for j in range(size):
                squashed, gate, grad = _tanh(c[r, j]), g[r, leave, j], dh[r, j]
                d[r, leave, j] = slope = grad * squashed * gate * (_ONE - gate)
                dc[r, j] += grad * gate * (_ONE - squashed * squashed) + slope * peepholes[2, j]
            for j in range(size):
                gate, value, grad = g[r, enter, j], g[r, new, j], dc[r, j]
                d[r, enter, j] = grad * value * gate * (_ONE - gate)
                d[r, new, j] = grad * gate * (_ONE - value * value)
            for j in range(size):
                gate, grad = g[r, forget, j], dc[r, j]
                d[r, forget, j] = slope = grad * c[p, j] * gate * (_ONE - gate)
                dc[p, j] += grad * gate + d[r, enter, j] * peepholes[0, j] + slope * peepholes[1, j]
            for j in range(size):
                dpeepholes[0, j] += d[r, enter, j] * c[p, j]
                dpeepholes[1, j] += d[r, forget, j] * c[p, j]
                dpeepholes[2, j] += d[r, leave, j] * c[r, j]
        _add_products(dh, before, out, rows, bounds[t], bounds[t + 1], w)


@native_sums
def gru_forward(
    gates: Array, new: Array, side: Array, h: Array, for_gates: Array, for_new: Array,
    resets_first: bool, keeps: bool, rows: Array, before: Array, bounds: Array,
) -> None:  # fmt: skip
    """Activates the two `gates` and the candidate `new` in place.

    If it `resets_first`, the update gate comes first, and `side` gets the reset state. Otherwise the reset gate
    does, and applies to `side` plus the state's product. If it `keeps`, the update gate weighs the old state.
    """
    size = h.shape[1]
    g = gates.reshape(len(gates), 2, size)
    update, reset = (0, 1) if resets_first else (1, 0)
    for t in range(len(bounds) - 1):
        first, stop = bounds[t], bounds[t + 1]
        _add_products(gates, rows, h, before, first, stop, for_gates)
        if not resets_first:
            _add_products(side, rows, h, before, first, stop, for_new)
        for k in range(first, stop):
            r, p = rows[k], before[k]
            for j in range(2 * size):
                gates[r, j] = _sigmoid(gates[r, j])
            if resets_first:
                for j in range(size):
                    side[r, j] = g[r, reset, j] * h[p, j]
            else:
                for j in range(size):
                    new[r, j] += g[r, reset, j] * side[r, j]
        if resets_first:
            _add_products(new, rows, side, rows, first, stop, for_new)
        for k in range(first, stop):
            r, p = rows[k], before[k]
            for j in range(size):
                new[r, j] = _tanh(new[r, j])
            for j in range(size):
                share = _ONE - g[r, update, j] if keeps else g[r, update, j]
                h[r, j] = h[p, j] + share * (new[r, j] - h[p, j])


@native_sums
def projected_gru_states(
    x: Array, into: Array, bias: Array, weight: Array, h: Array, keeps: bool,
    rows: Array, before: Array, bounds: Array,
) -> None:  # fmt: skip
    """`gru_forward` on `x @ into + bias`. The flat `weight` holds the gates' matrix and then the candidate's."""
    count, size = len(x), h.shape[1]
    whole = np.zeros((count, 3 * size), x.dtype)
    _add_products(whole, rows, x, rows, bounds[0], bounds[-1], into)
    gates, new = np.empty((count, 2 * size), x.dtype), np.empty((count, size), x.dtype)
    for r in range(count):
        for j in range(2 * size):
            gates[r, j] = whole[r, j] + bias[j]
        for j in range(size):
            new[r, j] = whole[r, 2 * size + j] + bias[2 * size + j]
    for_gates, for_new = (
        weight[: 2 * size * size].reshape(size, 2 * size),
        weight[2 * size * size :].reshape(size, size),
    )
    side = np.empty((count, size), x.dtype)
    gru_forward(gates, new, side, h, for_gates, for_new, np.bool_(True), keeps, rows, before, bounds)


@native_sums
def gru_backward(
    gates: Array, new: Array, side: Array, h: Array, for_gates: Array, for_new: Array,
    resets_first: bool, keeps: bool, dgates: Array, dnew: Array, dside: Array, dh: Array,
    rows: Array, before: Array, bounds: Array,
) -> None:  # fmt: skip
    """The weights are transposed. `dside` starts as zeros, and `dh` is added to."""
    size = h.shape[1]
    g, d = gates.reshape(len(gates), 2, size), dgates.reshape(len(gates), 2, size)
    update, reset = (0, 1) if resets_first else (1, 0)
    for t in range(len(bounds) - 2, -1, -1):
        first, stop = bounds[t], bounds[t + 1]
        for k in range(first, stop):
            r, p = rows[k], before[k]
            for j in range(size):
                gate = g[r, update, j]
                slope = dh[r, j] * (new[r, j] - h[p, j]) * gate * (_ONE - gate)
                d[r, update, j] = -slope if keeps else slope
            for j in range(size):
                share, grad = _ONE - g[r, update, j] if keeps else g[r, update, j], dh[r, j]
                dnew[r, j] = grad * share * (_ONE - new[r, j] * new[r, j])
                dh[p, j] += grad * (_ONE - share)
        if resets_first:
            _add_products(dside, rows, dnew, rows, first, stop, for_new)
        for k in range(first, stop):
            r, p = rows[k], before[k]
            if resets_first:
                for j in range(size):
                    gate, grad = g[r, reset, j], dside[r, j]
                    d[r, reset, j] = grad * h[p, j] * gate * (_ONE - gate)
                    dh[p, j] += grad * gate
            else:
                for j in range(size):
                    gate, grad = g[r, reset, j], dnew[r, j]
                    d[r, reset, j] = grad * side[r, j] * gate * (_ONE - gate)
                    dside[r, j] = grad * gate
        if not resets_first:
            _add_products(dh, before, dside, rows, first, stop, for_new)
        _add_products(dh, before, dgates, rows, first, stop, for_gates)
