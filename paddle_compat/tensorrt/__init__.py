"""Paddle 3's way to prepare a model for TensorRT."""

from .export import *
