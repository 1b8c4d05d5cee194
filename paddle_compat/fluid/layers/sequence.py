"""Layers on LoD tensors."""

from ...static import nn
from ..legacy import legacy

__all__ = ["sequence_first_step", "sequence_last_step", "sequence_pool"]

sequence_first_step = legacy(nn.sequence_first_step)
sequence_last_step = legacy(nn.sequence_last_step)
sequence_pool = legacy(nn.sequence_pool)
