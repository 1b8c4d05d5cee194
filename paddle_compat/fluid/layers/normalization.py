"""Normalization layers."""

from ...static import nn
from ..legacy import legacy

__all__ = ["batch_norm"]

batch_norm = legacy(nn.batch_norm)
