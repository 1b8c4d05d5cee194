"""Generating sequences: beam search on LoD tensors, and the decoders and helpers of `dynamic_decode`."""

from collections import namedtuple
from collections.abc import Callable
from typing import Any

from ... import tensor as T
from ..._core.dtype import VarType
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.functional import gather_tree
from ...nn.recurrent.decoding import BeamSearchDecoder, Decoder, dynamic_decode
from ...utils.nests import map_structure
from ..legacy import legacy

__all__ = [
    "BasicDecoder",
    "BeamSearchDecoder",
    "DecodeHelper",
    "Decoder",
    "GreedyEmbeddingHelper",
    "SampleEmbeddingHelper",
    "TrainingHelper",
    "beam_search",
    "beam_search_decode",
    "dynamic_decode",
    "gather_tree",
]


@legacy
def beam_search(
    pre_ids: Tensor,
    pre_scores: Tensor,
    ids: Tensor | None,
    scores: Tensor,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
    name: str | None = None,
    return_parent_idx: bool = False,
) -> tuple[Tensor, ...]:
    """One step: the ids and scores of each source's best candidates, and perhaps the rows of their prefixes."""
    selected = ops.beam_search(
        pre_ids,
        pre_scores,
        ids,
        scores,
        level=level,
        beam_size=beam_size,
        end_id=end_id,
        is_accumulated=is_accumulated,
    )
    return selected if return_parent_idx else selected[:2]


@legacy
def beam_search_decode(
    ids: Tensor, scores: Tensor, beam_size: int, end_id: int, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Whole sentences and their scores, from tensor arrays of each step's."""
    return ops.beam_search_decode(ids, scores, beam_size=beam_size, end_id=end_id)


class DecodeHelper:
    """Tells a BasicDecoder which token to pick and what to read next."""

    def initialize(self) -> Any:
        """Returns the first inputs, and which sequences have finished."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize.")

    def sample(self, time: Tensor, outputs: Any, states: Any) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define sample.")

    def next_inputs(self, time: Tensor, outputs: Any, states: Any, sample_ids: Tensor) -> Any:
        """Returns which sequences have finished, the next inputs and the next states."""
        raise NotImplementedError(f"{type(self).__name__} must define next_inputs.")


class TrainingHelper(DecodeHelper):
    """Reads given sequences, whatever the decoder picks."""

    def __init__(self, inputs: Any, sequence_length: Tensor, time_major: bool = False) -> None:
        self.inputs, self.sequence_length, self.time_major = inputs, sequence_length, time_major
        self._axis = axis = 0 if time_major else 1
        # The last step asks for one input more.
        self._padded = map_structure(
            lambda x: T.concat([x, T.zeros_like(T.slice(x, [axis], [0], [1]))], axis), inputs
        )

    def _at(self, time: Tensor) -> Any:
        return map_structure(
            lambda x: T.squeeze(T.index_select(x, time, self._axis), self._axis), self._padded
        )

    def initialize(self) -> Any:
        return self._at(T.zeros([1], "int64")), self.sequence_length == 0

    def sample(self, time: Tensor, outputs: Any, states: Any) -> Tensor:
        return T.argmax(outputs, -1)

    def next_inputs(self, time: Tensor, outputs: Any, states: Any, sample_ids: Tensor) -> Any:
        return self.sequence_length.astype(time.dtype) <= time + 1, self._at(time + 1), states


class GreedyEmbeddingHelper(DecodeHelper):
    """Reads back the likeliest token."""

    def __init__(self, embedding_fn: Callable[..., Any], start_tokens: Tensor, end_token: int) -> None:
        self.embedding_fn, self.start_tokens, self.end_token = embedding_fn, start_tokens, end_token

    def initialize(self) -> Any:
        finished = ops.fill_constant_batch_size_like(
            self.start_tokens, shape=[-1], dtype=VarType.BOOL, value=0
        )
        return self.embedding_fn(self.start_tokens), finished

    def sample(self, time: Tensor, outputs: Any, states: Any) -> Tensor:
        return T.argmax(outputs, -1)

    def next_inputs(self, time: Tensor, outputs: Any, states: Any, sample_ids: Tensor) -> Any:
        return sample_ids == self.end_token, self.embedding_fn(sample_ids), states


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Reads back a token drawn from the softmax of the outputs."""

    def __init__(
        self,
        embedding_fn: Callable[..., Any],
        start_tokens: Tensor,
        end_token: int,
        softmax_temperature: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding_fn, start_tokens, end_token)
        self.softmax_temperature, self.seed = softmax_temperature, seed

    def sample(self, time: Tensor, outputs: Any, states: Any) -> Tensor:
        logits = outputs if self.softmax_temperature is None else outputs / self.softmax_temperature
        return ops.sampling_id(ops.softmax(logits), seed=self.seed or 0).astype(self.start_tokens.dtype)


class BasicDecoder(Decoder):
    """Follows one hypothesis for each sequence."""

    OutputWrapper = namedtuple("OutputWrapper", "cell_outputs sample_ids")

    def __init__(self, cell: Any, helper: DecodeHelper, output_fn: Callable[..., Any] | None = None) -> None:
        self.cell, self.helper, self.output_fn = cell, helper, output_fn

    def initialize(self, initial_cell_states: Any) -> Any:
        inputs, finished = self.helper.initialize()
        return inputs, initial_cell_states, finished

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> Any:
        outputs, states = self.cell(inputs, states, **kwargs)
        if self.output_fn is not None:
            outputs = self.output_fn(outputs)
        ids = self.helper.sample(time=time, outputs=outputs, states=states)
        finished, inputs, states = self.helper.next_inputs(
            time=time, outputs=outputs, states=states, sample_ids=ids
        )
        return self.OutputWrapper(outputs, ids), states, inputs, finished
