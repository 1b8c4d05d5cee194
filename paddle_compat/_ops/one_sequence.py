"""Loops over the steps of one sequence, as a tagger that serves single sentences runs them.

They use NumPy on the tensors' memory: with so few numbers in a step, its calls cost a fraction of torch's.
"""

from typing import Any

import numpy as np
import torch
from numpy import add, divide, exp, subtract, tanh
from torch import Tensor

from .._core.dtype import FLOAT32_64
from .peeking import can_peek


def suits_numpy(x: Tensor) -> bool:
    return can_peek(x) and x.dtype in FLOAT32_64 and x.numel() > 0


def gru_steps(x: Any, h: Any, for_gates: Any, for_new: Any, origin_mode: bool) -> tuple[Tensor, ...]:
    """The gates, the reset states and the states of a GRU with sigmoid and tanh. It takes arrays."""
    steps, size = len(x), len(h)
    # `both` holds 1 + exp(-z), and dividing by it applies a gate.
    both, new, kept, out = (np.empty((steps, n * size), x.dtype) for n in (2, 1, 1, 1))
    one = np.ones(2 * size, x.dtype)
    columns = -x[:, : 2 * size], x[:, 2 * size :], both, both[:, :size], both[:, size:], new, kept, out
    with np.errstate(all="ignore"):
        for minus_gates, given, gates, update, reset, fresh, held, following in zip(*columns):
            h.dot(for_gates, gates)
            subtract(minus_gates, gates, gates)
            exp(gates, gates)
            add(gates, one, gates)
            divide(h, reset, held).dot(for_new, fresh)
            add(fresh, given, fresh)
            tanh(fresh, fresh)
            start, end = (fresh, h) if origin_mode else (h, fresh)
            subtract(end, start, following)
            divide(following, update, following)
            h = add(following, start, following)
        return tuple(map(torch.from_numpy, (np.concatenate([1 / both, new], 1), kept, out)))


def best_tags(emission: Any, moves: Any) -> Tensor:
    """Viterbi's path, as a column. The first two rows of `moves` score the ends. It takes arrays."""
    into, tags = np.ascontiguousarray(moves[2:].T), emission.shape[1]
    score, history = emission[0] + moves[0], []
    reached, row_starts = np.empty_like(into), np.arange(tags) * tags
    with np.errstate(all="ignore"):
        for row in emission[1:]:
            previous = add(into, score, reached).argmax(1)
            score = reached.take(row_starts + previous) + row
            history.append(previous)
        path = [(score + moves[1]).argmax()]
    for previous in reversed(history):
        path.append(previous[path[-1]])
    return torch.from_numpy(np.array(path[::-1], "int64").reshape(-1, 1))
