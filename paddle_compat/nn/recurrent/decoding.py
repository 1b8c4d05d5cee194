"""Generating sequences step by step."""

from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ... import tensor as T
from ..._core.tensor import Tensor
from ...utils.nests import flatten, map_structure
from .. import functional as F
from .cells import size_of
from .steps import repeat_while, swap_batch_and_time, where_rows

__all__ = ["BeamSearchDecoder", "Decoder", "dynamic_decode"]

#: The log probability that stands for "impossible".
_NEVER = -1e9


class Decoder:
    """What `dynamic_decode` drives."""

    def initialize(self, inits: Any) -> Any:
        """Returns the first inputs, the first states and which sequences have finished."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize.")

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> Any:
        """Returns the outputs, the next states, the next inputs and which sequences have finished."""
        raise NotImplementedError(f"{type(self).__name__} must define step.")

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Tensor) -> Any:
        """Returns the final outputs and states."""
        return outputs, final_states

    @property
    def tracks_own_finished(self) -> bool:
        """True for a decoder that reorders its sequences, and so keeps their flags and lengths itself."""
        return False


class BeamSearchDecoder(Decoder):
    """States are `[batch, beam, ...]`. The cell sees `[batch * beam, ...]`."""

    OutputWrapper = namedtuple("OutputWrapper", "scores predicted_ids parent_ids")
    StateWrapper = namedtuple("StateWrapper", "cell_states log_probs finished lengths")

    def __init__(
        self,
        cell: Any,
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[..., Any] | None = None,
        output_fn: Callable[..., Any] | None = None,
    ) -> None:
        self.cell, self.start_token, self.end_token, self.beam_size = cell, start_token, end_token, beam_size
        self.embedding_fn, self.output_fn = embedding_fn, output_fn

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        """Each row of `x`, `beam_size` times over."""
        return T.flatten(T.tile(T.unsqueeze(x, 1), [1, beam_size] + [1] * (x.ndim - 1)), 0, 1)

    def _split_batch_beams(self, x: Tensor) -> Tensor:
        return T.reshape(x, [-1, self.beam_size, *(size_of(x, axis) for axis in range(1, x.ndim))])

    def _merge_batch_beams(self, x: Tensor) -> Tensor:
        return T.flatten(x, 0, 1)

    def _expand_to_beam_size(self, x: Tensor) -> Tensor:
        return T.tile(T.unsqueeze(x, 1), [1, self.beam_size] + [1] * (x.ndim - 1))

    def _gather(self, x: Tensor, indices: Tensor, batch_size: Any = None) -> Tensor:
        """`x[b, indices[b, k]]` for each row and beam."""
        rows = T.unsqueeze(T.arange(0, size_of(indices, 0), dtype=indices.dtype), 1)
        return T.gather_nd(x, T.stack([T.tile(rows, [1, self.beam_size]), indices], 2))

    def _embedded(self, ids: Tensor) -> Any:
        return ids if self.embedding_fn is None else self.embedding_fn(ids)

    def initialize(self, initial_cell_states: Any) -> Any:
        self.batch_size = size_of(flatten(initial_cell_states)[0], 0)
        shape = [self.batch_size, self.beam_size]
        # Only the first beam starts alive, or all of them would choose the same token.
        log_probs = T.zeros(shape) + (T.arange(self.beam_size) > 0).astype(T.zeros([1]).dtype) * _NEVER
        finished, cell_states = (
            T.zeros(shape, "bool"),
            map_structure(self._expand_to_beam_size, initial_cell_states),
        )
        states = self.StateWrapper(cell_states, log_probs, finished, T.zeros(shape, "int64"))
        return self._embedded(T.full(shape, self.start_token, "int64")), states, finished

    def _beam_search_step(self, time: Tensor, logits: Tensor, next_cell_states: Any, beam_state: Any) -> Any:
        self.vocab_size = words = logits.shape[-1]
        only_end = T.assign(np.where(np.arange(words) == self.end_token % words, 0, _NEVER)).astype(
            logits.dtype
        )
        gains = where_rows(beam_state.finished, T.zeros_like(logits) + only_end, F.log_softmax(logits))
        totals = gains + T.unsqueeze(beam_state.log_probs.astype(gains.dtype), 2)
        scores, best = T.topk(T.flatten(totals, 1), self.beam_size)
        parents, tokens = best // words, best % words
        cell_states, finished, lengths = map_structure(
            lambda x: self._gather(x, parents), [next_cell_states, beam_state.finished, beam_state.lengths]
        )
        lengths = lengths + T.logical_not(finished).astype("int64")
        states = self.StateWrapper(
            cell_states, scores, T.logical_or(finished, tokens == self.end_token), lengths
        )
        return self.OutputWrapper(scores, tokens, parents), states

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> Any:
        merged = map_structure(self._merge_batch_beams, [inputs, states.cell_states])
        logits, cell_states = map_structure(self._split_batch_beams, self.cell(*merged, **kwargs))
        if self.output_fn is not None:
            logits = self.output_fn(logits)
        outputs, states = self._beam_search_step(time, logits, cell_states, states)
        return outputs, states, self._embedded(outputs.predicted_ids), states.finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Tensor) -> Any:
        return F.gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states

    @property
    def tracks_own_finished(self) -> bool:
        return True


def dynamic_decode(
    decoder: Any,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> Any:
    """Step until every sequence has finished, or `max_step_num + 1` times."""

    def step(time: Tensor, carried: Any) -> tuple[Any, Any]:
        inputs, old, before, lengths = carried
        outputs, states, inputs, finished = decoder.step(time, inputs, old, **kwargs)
        if decoder.tracks_own_finished:
            return outputs, (inputs, states, finished, getattr(states, "lengths", lengths))
        finished = T.logical_or(finished, before)
        # Paddle counts the step that ends a sequence in static programs only.
        idle = before if before._is_variable else finished
        if impute_finished:
            states = map_structure(lambda new, kept: where_rows(idle, kept, new), states, old)
        return outputs, (inputs, states, finished, lengths + T.logical_not(idle).astype("int64"))

    def more(time: Tensor, carried: Any) -> Tensor:
        running = T.logical_not(T.all(carried[2]))
        return running if max_step_num is None else T.logical_and(running, time <= max_step_num)

    inputs, states, finished = decoder.initialize(inits)
    outputs, (_, states, _, lengths) = repeat_while(
        step, (inputs, states, finished, T.zeros_like(finished, "int64")), more
    )
    with suppress(NotImplementedError):
        outputs, states = decoder.finalize(outputs, states, lengths)
    if not output_time_major:
        outputs = map_structure(swap_batch_and_time, outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)
