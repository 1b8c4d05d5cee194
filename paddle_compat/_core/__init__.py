"""Tensors, types, places, API levels, the op table and its dispatch point."""

from . import clone_kernels, first_import
