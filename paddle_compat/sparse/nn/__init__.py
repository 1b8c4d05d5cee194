"""Layers for sparse tensors."""

from . import functional
from .layers import *
