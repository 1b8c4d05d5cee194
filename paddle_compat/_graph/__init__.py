"""Static programs as lists of ops: building and differentiating them."""

from .._core.state import state
from .attach import attach_members
from .recorder import record

state.record = record
attach_members()
