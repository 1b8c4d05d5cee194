"""Static programs on torch.fx: building, differentiating, rewriting and running them."""

from .._core.state import state
from .attach import attach_members
from .recorder import record

state.record = record
attach_members()
