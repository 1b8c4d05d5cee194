"""Seeding static programs."""

from .._core.namespace import lazy_names as _lazy_names
from .._core.random import seed as seed
from .._graph.program import default_main_program, default_startup_program


def _manual_program_seed(seed: int) -> None:
    """Set `random_seed` on both default programs, and on new ones."""
    default_startup_program().random_seed = seed
    default_main_program().global_seed(seed)


__getattr__ = _lazy_names(
    __name__, {"tensor": "get_cuda_rng_state get_rng_state set_cuda_rng_state set_rng_state"}
)
