"""Static programs on torch.fx: building, differentiating, rewriting and running them."""

from .._core.state import state
from .recorder import record

state.record = record
