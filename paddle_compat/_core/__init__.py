"""Tensors, types, places, API levels, the op table and its dispatch point."""
