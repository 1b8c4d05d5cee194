"""The kernels that walk along sequences. Sequence i is `lengths[i]` rows from `starts[i]` on."""

import math

import numpy as np

from .native import Array, native, native_sums


@native
def edit_distances(x: Array, x_spans: Array, y: Array, y_spans: Array, out: Array) -> None:
    """Each pair's Levenshtein distance. Spans are a row of starts and a row of lengths."""
    row = np.empty(len(y) + 1, np.int64)
    for n in range(len(out)):
        start, length = y_spans[0, n], y_spans[1, n]
        for j in range(length + 1):
            row[j] = j
        for i in range(x_spans[1, n]):
            token, diagonal, left = x[x_spans[0, n] + i], i, i + 1
            for j in range(length):
                above = row[j + 1]
                left = min(min(above + 1, diagonal + (token != y[start + j])), left + 1)
                row[j + 1], diagonal = left, above
            row[0] = i + 1
        out[n] = row[length]


@native
def follow_beams(ids: Array, parents: Array, out: Array) -> bool:
    """Follows each final beam back through `[time, batch, beam]`. False if a parent is no beam."""
    steps, batch, width = ids.shape
    for n in range(batch):
        for last in range(width):
            beam = last
            for t in range(steps - 1, -1, -1):
                if not 0 <= beam < width:
                    return False
                out[t, n, last], beam = ids[t, n, beam], parents[t, n, beam]
    return True


@native
def _best_sum(scores: Array, row: int, moves: Array, column: int) -> int:
    """The first tag with the greatest sum of its score and its move."""
    best, most = 0, scores[row, 0] + moves[0, column]
    for i in range(1, len(moves)):
        total = scores[row, i] + moves[i, column]
        best, most = i if total > most else best, max(most, total)
    return best


@native
def best_paths(
    x: Array,
    moves: Array,
    start: Array,
    stop: Array,
    starts: Array,
    lengths: Array,
    totals: Array,
    path: Array,
) -> None:
    """Viterbi's algorithm. Only the scores are kept on the way out, and each choice is made again on the way back."""
    tags = len(moves)
    scores, ends = np.empty((len(x) + 1, tags), x.dtype), stop.reshape(tags, 1)
    for n in range(len(starts)):
        first, last = max(min(starts[n], len(x) - 1), 0), max(lengths[n] - 1, 0)
        for j in range(tags):
            scores[0, j] = x[first, j] + start[j]
        for t in range(last):
            for j in range(tags):
                scores[t + 1, j] = -np.inf
            for i in range(0, tags, 4):  # Four tags at a time. Near the end, one comes up again.
                p, q, r = min(i + 1, tags - 1), min(i + 2, tags - 1), min(i + 3, tags - 1)
                a, b, c, d = scores[t, i], scores[t, p], scores[t, q], scores[t, r]
                for j in range(tags):
                    most = max(max(a + moves[i, j], b + moves[p, j]), max(c + moves[q, j], d + moves[r, j]))
                    scores[t + 1, j] = max(scores[t + 1, j], most)
            for j in range(tags):
                scores[t + 1, j] += x[first + t + 1, j]
        tag = _best_sum(scores, last, ends, 0 * last)
        totals[n] = scores[last, tag] + stop[tag]
        for t in range(lengths[n] - 1, -1, -1):
            path[first + t] = tag
            if t:
                tag = _best_sum(scores, t - 1, moves, tag)


@native_sums
def crf_forward(
    logs: Array, exps: Array, moves: Array, weights: Array, labels: Array, starts: Array, lengths: Array,
    alpha: Array, losses: Array,
) -> None:  # fmt: skip
    """`exps` and `weights` are the exponentials of `logs` and `moves`. Each row of `alpha` adds up to 1."""
    tags = exps.shape[1]
    for n in range(len(starts)):
        first, end = max(starts[n], 0), starts[n] + lengths[n]
        for r in range(first, end):
            for i in range(tags if r > first else 0):
                share = alpha[r - 1, i]
                for j in range(tags):
                    alpha[r, j] += share * weights[2 + i, j]
            total = 0.0
            for j in range(tags):
                alpha[r, j] = (alpha[r, j] if r > first else weights[0, j]) * exps[r, j]
                total += alpha[r, j]
            for j in range(tags):
                alpha[r, j] *= 1 / total
            losses[n] += (
                math.log(total) - logs[r, labels[r]] - moves[2 + labels[r - 1] if r > first else 0, labels[r]]
            )
        if end > first:
            total = 0.0
            for j in range(tags):
                total += alpha[end - 1, j] * weights[1, j]
            losses[n] += math.log(total) - moves[1, labels[end - 1]]


@native_sums
def crf_backward(
    exps: Array, weights: Array, labels: Array, starts: Array, lengths: Array, alpha: Array, grad: Array,
    dx: Array, dmoves: Array,
) -> None:  # fmt: skip
    """Each gradient is an expected count less the labels' count. Both start as zeros."""
    tags = exps.shape[1]
    beta, ahead = np.empty(tags), np.empty(tags)
    for n in range(len(starts)):
        first, last = max(starts[n], 0), starts[n] + lengths[n] - 1
        for r in range(last, first - 1, -1):
            total = 0.0
            for i in range(tags):
                reach = weights[1, i] if r == last else 0.0
                for j in range(0 if r == last else tags):
                    reach += weights[2 + i, j] * ahead[j]
                beta[i] = reach
                total += alpha[r, i] * reach
            for i in range(tags):
                share = grad[n] * alpha[r, i] / total
                dx[r, i] = share * beta[i]
                for j in range(0 if r == last else tags):
                    dmoves[2 + i, j] += share * weights[2 + i, j] * ahead[j]
            for j in range(tags):
                ahead[j] = beta[j] * exps[r, j] / total
            dx[r, labels[r]] -= grad[n]
            if r < last:
                dmoves[2 + labels[r], labels[r + 1]] -= grad[n]
        for j in range(tags if last >= first else 0):
            dmoves[0, j] += dx[first, j]
            dmoves[1, j] += dx[last, j]


@native
def _either(a: float, b: float) -> float:
    """The logarithm of a sum of two exponentials."""
    return a if b == -np.inf else max(a, b) + math.log1p(math.exp(-abs(a - b)))


@native
def transducer(
    x: Array, labels: Array, steps: Array, lengths: Array, blank: int, boost: float, slopes: Array
) -> Array:
    """Each sequence's loss. `slopes` starts as zeros, and gets the gradient with that of emissions times `boost`."""
    losses, alpha, beta = np.empty(len(x)), np.empty(x.shape[1:3]), np.empty(x.shape[1:3])
    for n in range(len(x)):
        last, end = steps[n] - 1, lengths[n]
        for t in range(last + 1):
            for u in range(end + 1):
                stayed = alpha[t - 1, u] + x[n, t - 1, u, blank] if t else -np.inf if u else 0.0
                emitted = alpha[t, u - 1] + x[n, t, u - 1, labels[n, u - 1]] if u else -np.inf
                alpha[t, u] = _either(stayed, emitted)
        losses[n] = -(alpha[last, end] + x[n, last, end, blank])
        for t in range(last, -1, -1):
            for u in range(end, -1, -1):
                stays = x[n, t, u, blank] + (beta[t + 1, u] if t < last else -np.inf if u < end else 0.0)
                emits = x[n, t, u, labels[n, u]] + beta[t, u + 1] if u < end else -np.inf
                beta[t, u] = _either(stays, emits)
                slopes[n, t, u, blank] -= math.exp(alpha[t, u] + stays + losses[n])
                if u < end:
                    slopes[n, t, u, labels[n, u]] -= boost * math.exp(alpha[t, u] + emits + losses[n])
    return losses


@native
def chunk_ends(
    labels: Array, starts: Array, lengths: Array, opens: Array, closes: Array, counted: Array
) -> Array:
    """At the last token of each chunk of a `counted` type, a number for its start and type. Elsewhere -1.

    `opens` and `closes` say for each tag whether it always does that to a chunk.
    """
    out, tags = np.empty(len(labels), np.int64), len(opens)
    for r in range(len(out)):
        out[r] = -1
    for n in range(len(starts)):
        first, last = starts[n], starts[n] + lengths[n] - 1
        for r in range(starts[n], last + 1):
            kind = labels[r] // tags
            if (
                r == last
                or labels[r + 1] // tags != kind
                or opens[labels[r + 1] % tags]
                or closes[labels[r] % tags]
            ):
                if kind < 0 or counted[kind]:
                    out[r] = first * len(counted) + kind
                first = r + 1
    return out
