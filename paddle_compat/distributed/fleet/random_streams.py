"""Named random streams, so that the ranks of a split layer draw apart there, and alike elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ..._core.random import seed as set_seed
from ...tensor.random import get_rng_state, set_rng_state
from .topology import current_groups

__all__ = ["MODEL_PARALLEL_RNG", "RNGStatesTracker", "get_rng_state_tracker", "model_parallel_random_seed"]

MODEL_PARALLEL_RNG = "model_parallel_rng"


class RNGStatesTracker:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.states_: dict[str, Any] = {}
        self.seeds_: set[int] = set()

    def add(self, name: str, seed: int) -> None:
        if seed in self.seeds_:
            raise ValueError(f"Another random stream already has the seed {seed}.")
        if name in self.states_:
            raise ValueError(f"The random stream {name!r} already exists.")
        with streams_restored():
            set_seed(seed)
            first = get_rng_state()
        self.seeds_.add(seed)
        self.states_[name] = first

    def get_states_tracker(self) -> dict[str, Any]:
        return dict(self.states_)

    def set_states_tracker(self, states: dict[str, Any]) -> None:
        self.states_ = dict(states)

    @contextmanager
    def rng_state(self, name: str = MODEL_PARALLEL_RNG) -> Iterator[None]:
        """Inside, random ops draw from this stream."""
        if name not in self.states_:
            raise ValueError(
                f"There is no random stream {name!r}. Make it with the tracker's add, "
                "or with model_parallel_random_seed."
            )
        outside = get_rng_state()
        set_rng_state(self.states_[name])
        try:
            yield
        finally:
            self.states_[name] = get_rng_state()
            set_rng_state(outside)


_tracker = RNGStatesTracker()


def get_rng_state_tracker() -> RNGStatesTracker:
    return _tracker


@contextmanager
def streams_restored() -> Iterator[None]:
    """Afterwards, the usual streams and the named ones are where they were."""
    host, device, named = torch.get_rng_state(), get_rng_state(), _tracker.get_states_tracker()
    try:
        yield
    finally:
        set_rng_state(device)
        torch.set_rng_state(host)
        _tracker.set_states_tracker(named)


def model_parallel_random_seed(seed: int | None = None) -> None:
    """Seed the usual stream, and give each part of each stage a `model_parallel_rng` of its own."""
    hcg, seed = current_groups(), seed or int(np.random.randint(0, 10000))
    part = hcg.get_model_parallel_rank() * hcg.get_pipe_parallel_world_size() + hcg.get_stage_id()
    _tracker.reset()
    _tracker.add(MODEL_PARALLEL_RNG, seed + 1 + part)
    set_seed(seed)
