"""Static programs as lists of ops: building and differentiating them."""

from .._core.state import state
from .desc import attach_descs
from .recorder import record

state.record = record
attach_descs()
